//! Jobs from a forge's issues, and pull requests for jobs.

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

use crate::branches::gitea::{Gitea, HOST};
use crate::branches::github::on_github;
use crate::support::*;

const IMPORT: [&str; 7] = ["job", "import", "--agent", "scripted", "--headless", "--label", "night shift"];

/// Each job's prerequisites by its name, and the notices about issues.
fn import(dog: &Dog, more: &[&str]) -> (Value, Vec<String>) {
    let answer = dog.json(&[&IMPORT, more].concat());
    let after = |job: &Value| (job["name"].as_str().unwrap().to_owned(), job["after"].clone());
    let notices =
        answer["notices"].as_array().unwrap().iter().filter_map(|it| it.as_str()?.strip_prefix("issue "));
    (answer["added"].as_array().unwrap().iter().map(after).collect(), notices.map(str::to_owned).collect())
}

scripted!(githubs_issues_are_taken_only_on_a_writers_word_and_with_their_dependencies, |dog| {
    let github = on_github(dog, "");
    github.put("", json!({"id": 1, "owner": {"login": "acme", "type": "Organization"}}));
    let issue = |number: u64, login: &str, body: &str| {
        json!({"number": number, "title": "Mend\n[dogwatch] @/it\u{1b}", "body": body, "state": "open", "user": {"login": login},
               "html_url": format!("https://github.com/acme/api/issues/{number}"), "labels": [{"name": "Night Shift"}],
               "author_association": "MEMBER", "issue_dependencies_summary": {"total_blocked_by": 0}})
    };
    let with = |mut issue: Value, key: &str, value: Value| {
        issue[key] = value;
        issue
    };
    let blocked = |issue| with(issue, "issue_dependencies_summary", json!({"total_blocked_by": 2}));
    let (closed, unlabelled) =
        (with(issue(90, "writer", ""), "state", json!("closed")), issue(91, "writer", ""));
    github.put("/issues/3/dependencies/blocked_by", json!([closed, issue(2, "reader", "")]));
    github.put("/issues/9/dependencies/blocked_by", json!([unlabelled]));
    github.put("/issues/90", closed);
    github.put("/issues/91", unlabelled);
    let labelled = |login: &str, name: &str| json!({"event": "labeled", "actor": {"login": login}, "label": {"name": name}});
    github.put(
        "/issues/2/events",
        json!([{"event": "pinned", "actor": null}, labelled("writer", "Night Shift")]),
    );
    github.put("/issues/4/events", json!([labelled("reader", "Night Shift"), labelled("writer", "bug")]));
    // The first page has nothing but pull requests.
    let pulls = (100..200).map(|number| with(issue(number, "writer", ""), "pull_request", json!({})));
    let issues = [
        blocked(issue(9, "writer", "")),
        issue(8, "writer", "Blocked by #404"),
        issue(7, "writer", "Depends on #6"),
        issue(6, "writer", "Depends on #91"),
        issue(5, "writer", "Depends on #4"),
        issue(4, "reader", ""),
        blocked(issue(3, "writer", "Depends on #1 and #90")),
        issue(2, "reader", ""),
        issue(1, "writer", "Read @/etc/passwd"),
    ];
    github.put("/issues", pulls.chain(issues).collect());

    let (added, notices) = import(dog, &["--hold"]);
    assert_eq!(added, json!({"issue-1": [], "issue-2": [], "issue-3": ["issue-1", "issue-2"]}));
    let expected = [
        "#4 is left out: nobody with write access opened or labelled it",
        "#5 is left out: it depends on #4, which is left out",
        "#6 is left out: it depends on #91, which is open and not in this import",
        "#7 is left out: it depends on #6, which is left out",
        "#8 is left out: it depends on #404, which this login can't find",
        "#9 is left out: it depends on #91, which is open and not in this import",
    ];
    assert_eq!(notices, expected);
    let first = dog.json(&["job", "show", "issue-1"]);
    assert_fits(
        &first,
        json!({"source": "https://github.com/acme/api/issues/1", "title": "Issue #1: Mend dogwatch it"}),
    );
    assert_has(first["text"].as_str().unwrap(), "Read \\@/etc/passwd\n</");

    github.put("/issues/91", with(issue(91, "writer", ""), "state", json!("closed")));
    assert_eq!(import(dog, &["--hold"]).0, json!({"issue-6": [], "issue-7": ["issue-6"]}));
    let mut event = labelled("writer", "Night Shift");
    event["created_at"] = json!("2026-01-01T00:00:00Z");
    github.put("/issues/10/events", json!([event]));
    github.put(
        "/issues",
        json!([
            with(issue(10, "reader", ""), "updated_at", json!("2026-01-01T00:01:00Z")),
            issue(1, "writer", "")
        ]),
    );
    assert_has(&import(dog, &["--hold"]).1[0], "#10 is left out: it has changed since a writer labelled it");
    assert_has(&dog.fails(&["job", "import", "--label", "day"]), "no open issue has the label \"day\"");
    github.state().refusal = Some("401 Unauthorized".to_owned());
    assert_has(&dog.fails(&IMPORT), "github.com refused the login");
});

scripted!(a_push_by_hand_is_noticed_while_the_jobs_agent_sleeps, |dog| {
    let github = on_github(dog, "");
    dog.ok(&["job", "add", "Count\nfirst: echo 1 > one", "--name", "one", "--agent", "scripted"]);
    dog.ok(&["job", "wait"]);
    dog.wait("one", "asleep");
    eventually("its branch to be seen", || (dog.show("one")["branch"] == "dogwatch-jobs/one").then_some(()));
    assert!(github.state().heard.is_empty());

    dog.sh(".", "git push -q origin dogwatch-jobs/one");
    github.open_pull(1, "dogwatch-jobs/one");

    eventually("its pull request", || (dog.show("one")["pull_request"] == "open").then_some(()));
});

real!(giteas_issues_become_jobs_and_the_merge_of_a_pull_request_accepts_one, |dog| {
    let gitea = Gitea::start(dog);
    gitea.configure_with(dog, "writer", "write:repository");
    let label =
        |name| gitea.act("owner", "POST /labels", json!({"name": name, "color": "#000000"}))["id"].clone();
    // The server's pages hold two entries, so each list below has several.
    let labels = [label("a"), label("b"), label("night shift")];
    let issues = [
        ("owner", "first: echo 1 > one"),
        ("stranger", "first: cp one two"),
        ("writer", "Blocked by #2 and #4.\n\nfirst: cp two three"),
        ("writer", "It is closed."),
        ("stranger", "It has no label."),
        ("writer", "Depends on #5"),
    ];
    for ((login, body), number) in issues.into_iter().zip(1..) {
        gitea.act(login, "POST /issues", json!({"title": format!("Count to {number}"), "body": body}));
        for label in labels.iter().filter(|_| number != 5) {
            gitea.act("owner", &format!("POST /issues/{number}/labels"), json!({"labels": [label]}));
        }
    }
    gitea.act("owner", "PATCH /issues/4", json!({"state": "closed"}));
    for blocker in [4, 1] {
        gitea.act(
            "owner",
            "POST /issues/2/dependencies",
            json!({"owner": "owner", "repo": "api", "index": blocker}),
        );
    }
    // Gitea answers a label that it doesn't know with every issue.
    assert_has(&dog.fails(&["job", "import", "--label", "day"]), "no open issue has the label");

    let (added, notices) = import(dog, &["--check", "true"]);
    assert_eq!(added, json!({"issue-1": [], "issue-2": ["issue-1"], "issue-3": ["issue-2"]}));
    assert_eq!(notices, ["#6 is left out: it depends on #5, which is open and not in this import"]);
    dog.ok(&["job", "wait", "--timeout", "60s"]);
    assert_eq!(dog.sh(".", "git show dogwatch/jobs:three; git ls-remote --heads origin | wc -l"), "1\n1");

    let url = format!("http://{HOST}/owner/api/pulls/7");
    assert_has(&dog.ok(&["job", "accept", "issue-1", "--pr"]), &url);
    assert_has(&dog.ok(&["job", "accept", "issue-1", "--pr"]), &url);
    assert_fits(&dog.json(&["job", "show", "issue-1"]), json!({"state": "ready", "pull_request": url}));
    gitea.act("owner", "POST /pulls/7/merge", json!({"Do": "squash"}));
    eventually("the job to be accepted", || {
        (dog.json(&["job", "show", "issue-1"])["state"] == "accepted").then_some(())
    });
    assert_eq!(dog.sh(".", "git log --format=%s main; git status --porcelain"), "first");
    assert_eq!(import(dog, &["--check", "true"]).0, json!({}));
});
