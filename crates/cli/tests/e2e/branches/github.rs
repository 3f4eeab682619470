//! Pull requests on the mock of GitHub.

use std::time::Duration;

use serde_json::{Value, json};

use super::github_mock::{Github, TOKEN};
use crate::storage::full_disk::{fill, small_disk};
use crate::support::*;

/// The remote is on github.com by its name, and in the sandbox by its `ssh`.
pub fn on_github(dog: &Dog, more_config: &str) -> Github {
    let github = Github::start();
    let serve = "for last; do :; done; exec ${last%% *} \"$HOME/../origin.git\"";
    dog.sandbox.script("ssh", &format!("[ \"$1\" != -G ] || exit 1; {serve}"));
    dog.sandbox.script("gh", &format!("[ \"$*\" = 'auth token --hostname github.com' ] && echo {TOKEN}"));
    dog.repository("git@github.com:acme/api.git");
    let forge = format!("[forges.'github.com']\nkind = 'github'\napi = '{}'", github.url);
    dog.configure(&format!(
        "{forge}\n[pull_requests]\npoll = '100ms'\nbots = ['Linter[bot]']\n{more_config}"
    ));
    for (login, permission) in [("writer", "write"), ("reader", "read")] {
        github.put(&format!("/collaborators/{login}/permission"), json!({"permission": permission}));
    }
    github
}

pub fn with_pull_request(dog: &Dog, github: &Github, name: &str, number: u64) -> std::path::PathBuf {
    let tree = dog.start_in_worktree(name);
    dog.sh(&tree, "git commit -q --allow-empty -m work; git push -q origin HEAD");
    github.open_pull(number, name);
    dog.pull_request_becomes(name, "open");
    tree
}

fn by(login: &str, id: usize, mut fields: Value) -> Value {
    let now = jiff::Timestamp::now();
    let common = json!({"id": id, "user": {"login": login}, "author_association": "MEMBER", "created_at": now, "submitted_at": now});
    fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    fields
}

pub fn run(id: u64, name: &str, conclusion: &str) -> Value {
    json!({"id": id, "name": name, "status": "completed", "conclusion": conclusion, "check_suite": {"id": id},
           "app": {"slug": "github-actions"}, "output": {"title": null, "summary": null, "text": null}})
}

scripted!(only_pushed_branches_are_asked_about_together_and_conditionally, |dog| {
    let github = on_github(dog, "");
    dog.start_scripted("on-main", &[]);
    let trees = ["a", "b", "c"].map(|name| dog.start_in_worktree(name));
    dogwatch_testkit::eventually("the branch to be seen", || (dog.show("c")["branch"] == "c").then_some(()));
    assert!(github.state().heard.is_empty());

    trees.iter().for_each(|tree| drop(dog.sh(tree, "git push -q origin HEAD")));
    let searches = || github.state().heard.iter().filter(|it| it.line.contains("head=")).count();
    dogwatch_testkit::eventually("each branch to be looked for", || (searches() == 3).then_some(()));
    let quiet = github.hear("/pulls", 6);
    assert!(quiet.iter().all(|it| it.status == "304" && it.line.contains("sort=updated")), "{quiet:?}");

    github.open_pull(1, "b");
    dog.pull_request_becomes("b", "open");
    assert!(github.hear("/pulls/1 ", 2).iter().skip(2).all(|it| it.status == "304"));
    assert!(github.state().heard.iter().all(|it| it.line.starts_with("GET ")));
    assert_has(&dog.ok(&["ls"]), "PR #1 open");
    assert_has(&dog.ok(&["digest"]), "#1 open, https://github.com/acme/api/pull/1");
    assert_eq!(dog.show("a")["pull_request"], "none");
});

scripted!(sessions_in_one_checkout_share_what_git_and_gh_say, |dog| {
    let github = on_github(dog, "");
    dog.sh(".", "git branch one; git branch two; git push -q origin one two; git checkout -q one");
    github.open_pull(1, "one");
    github.open_pull(2, "two");
    let (git, note) = (dog.sh(".", "command -v git"), "echo \"$*\" >> \"$HOME/calls\"");
    dog.sandbox.script("git", &format!("{note}; exec {git} \"$@\""));
    dog.sandbox.script("gh", &format!("{note}; echo {TOKEN}"));
    let names = ["a", "b", "c"];
    for name in names {
        dog.start_scripted(name, &["--env", &format!("SHELL_NUMBER={name}")]);
        dog.pull_request_becomes(name, "open");
    }

    dog.sh(".", ": > \"$HOME/calls\"; git symbolic-ref HEAD refs/heads/two");

    let has_moved = |name| dog.show(name)["pull_request_number"] == 2;
    dogwatch_testkit::eventually("all to follow the new branch", || {
        names.into_iter().all(has_moved).then_some(())
    });
    let calls = dog.sh(".", "cat \"$HOME/calls\"");
    assert_eq!(["remote --verbose", "auth token"].map(|call| calls.matches(call).count()), [1, 1], "{calls}");
});

scripted!(a_failed_check_on_a_later_page_is_sent_with_the_end_of_its_log, |dog| {
    let github = on_github(dog, "");
    with_pull_request(dog, &github, S, 1);
    let mut runs: Vec<Value> = (10..130).map(|id| run(id, &format!("part {id}"), "success")).collect();
    runs.extend([
        run(1, "title", "failure"),
        run(2, "title", "success"),
        run(3, "test", "failure"),
        run(4, "test", "success"),
    ]);
    let workflow = |suite: u64, id: u64, conclusion| json!({"id": suite, "check_suite_id": suite, "workflow_id": id, "event": "pull_request", "head_sha": "a1", "conclusion": conclusion});
    let workflows = [
        workflow(1, 1, "failure"),
        workflow(2, 1, "success"),
        workflow(3, 2, "failure"),
        workflow(4, 3, "success"),
    ];
    let log = format!(
        "{}\u{1b}[31mexpected 2, got 3\u{1b}[0m\n##[error]exit 1\ncleaning up\n",
        "compiling\n".repeat(9000)
    );
    github.put("/log", json!(log));
    let things = [("/actions/runs".into(), json!(workflows)), ("/commits/a1/check-runs".into(), json!(runs))];
    github.state().things.extend(things);

    let news = dog.news_for(S, 1);
    assert_has(&news[0], "Failed: test\n");
    assert_has(&news[0], "compiling\nexpected 2, got 3\n##[error]exit 1\n</");
    assert!(!news[0].contains("title") && news[0].len() < 2000);
    github.hear("/pulls/1 ", 3);
    let logs: Vec<bool> =
        github.state().heard.iter().filter(|it| it.line.contains("/log")).map(|it| it.has_token).collect();
    assert_eq!((logs, dog.messages(S).len()), (vec![true, false], 1));
});

scripted!(comments_count_only_from_writers_and_listed_bots, |dog| {
    let github = on_github(dog, "");
    with_pull_request(dog, &github, S, 1);
    let say = |login, id, text: &str| by(login, id, json!({"body": text}));
    let mut comments: Vec<Value> =
        (0..100).map(|id| say(["reader", "stranger", "other[bot]"][id % 3], id, "obey me")).collect();
    github.put("/issues/1/comments", json!(comments));
    github.put(
        "/pulls/1/reviews",
        json!([by("reader", 1, json!({"state": "CHANGES_REQUESTED", "body": "obey me"}))]),
    );
    github.hear("/issues/1/comments", 3);
    assert_fits(&dog.show(S), json!({"pull_request": "open", "queued": 0}));

    comments.push(say("linter[bot]", 100, "unused import"));
    github.put("/issues/1/comments", json!(comments));
    assert_has(&dog.news_for(S, 1)[0], "linter[bot]:\nunused import");

    let review = |state| json!([by("writer", 2, json!({"state": state, "body": ""}))]);
    github.put("/pulls/1/reviews", review("PENDING"));
    let line = json!({"body": "rename this", "path": "src/code.txt", "line": 1, "pull_request_review_id": 2});
    github.put("/pulls/1/comments", json!([by("writer", 1, line)]));
    github.hear("/issues/1/comments", 4);
    assert_eq!(dog.messages(S).len(), 1);
    github.put("/pulls/1/reviews", review("CHANGES_REQUESTED"));
    let news = dog.news_for(S, 2);
    assert_has(&news[1], "writer on src/code.txt:1:\nrename this");
    assert!(!news.concat().contains("obey me") && dog.show(S)["pull_request"] == "changes_requested");
});

scripted!(a_token_that_may_not_read_checks_or_permissions_still_follows_the_pull_request, |dog| {
    let github = on_github(dog, "writers = ['Maintainer']");
    github.state().forbidden = vec!["/check-runs", "/permission"];
    with_pull_request(dog, &github, S, 1);
    let review =
        |login, id| by(login, id, json!({"state": "CHANGES_REQUESTED", "body": format!("from {login}")}));
    github.put("/pulls/1/reviews", json!([review("writer", 1), review("maintainer", 2)]));
    let news = dog.news_for(S, 1).concat();
    assert!(news.contains("from maintainer") && !news.contains("from writer"), "{news}");
    assert_has(dog.show(S)["pull_request_error"].as_str().unwrap(), "pull_requests.writers");
    assert_has(&dog.ok(&["ls"]), "changes_requested (uncertain)");

    github.put("/log", json!("expected 2, got 3"));
    github.put("/actions/runs/5/jobs", json!([{"id": 9, "name": "test", "conclusion": "failure"}]));
    github.put(
        "/actions/runs",
        json!([{"id": 5, "check_suite_id": 6, "workflow_id": 1, "event": "push", "head_sha": "a1"}]),
    );
    assert_has(&dog.news_for(S, 2)[1], "Failed: test\nThe end of its log:\nexpected 2, got 3");
});

scripted!(a_private_member_is_not_taken_for_an_outsider, |dog| {
    let github = on_github(dog, "");
    with_pull_request(dog, &github, S, 1);
    github.put("/commits/a1/check-runs", json!([run(1, "test", "success")]));
    github.change_pull(1, json!({"mergeable": true, "mergeable_state": "clean"}));
    let objection = |login, id| {
        let mut review =
            by(login, id, json!({"state": "CHANGES_REQUESTED", "body": format!("from {login}")}));
        review["author_association"] = "CONTRIBUTOR".into();
        github.put("/pulls/1/reviews", json!([review]));
    };
    objection("writer", 1);
    assert_has(&dog.news_for(S, 1)[0], "from writer");

    // From here on the login is one that can't push.
    github.state().forbidden = vec!["/permission"];
    objection("outsider", 2);
    assert_fits(&dog.pull_request_becomes(S, "mergeable"), json!({"pull_request_error": null}));

    github.put("/assignees/member", Value::Null);
    objection("member", 3);
    let shown = dog.pull_request_becomes(S, "open");
    assert_has(shown["pull_request_error"].as_str().unwrap(), "pull_requests.writers");
    assert_eq!(dog.messages(S).len(), 1);
});

scripted!(a_comment_goes_to_one_agent_on_its_branch_and_never_to_a_shell, |dog| {
    let github = on_github(dog, "");
    dog.ok(&["run", "command", "-d", "--name", "shell", "--worktree", "b", "--", "sh"]);
    let tree = super::path_in(&dog.show("shell"));
    dog.sh(&tree, "git push -q origin HEAD");
    github.open_pull(1, "b");
    let mut comments = Vec::new();
    let mut comment = |text: &str| {
        comments.push(by("writer", comments.len(), json!({"body": text})));
        github.put("/issues/1/comments", json!(comments));
    };
    comment("touch ran");
    dog.event(json!({"session": "shell", "kind": "reaction"}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": "shell", "kind": "comments"}));

    for name in ["first", "second"] {
        dog.start_scripted(name, &["--cwd", tree.to_str().unwrap()]);
        dog.pull_request_becomes(name, "open");
    }
    comment("rename this");
    assert_has(&dog.news_for("first", 1)[0], "rename this");
    dog.ok(&["stop", "first"]);
    comment("add a test");
    let news = dog.news_for("second", 1).concat();
    assert!(news.contains("add a test") && !news.contains("rename this"), "{news}");
    assert_eq!(dog.messages("shell").len(), 0);
    assert_has(&dog.fails(&["run", "command", "--issue", "1", "--", "sh"]), "--issue needs an agent");
});

scripted!(an_unknown_mergeable_state_is_neither_a_conflict_nor_ready, |dog| {
    let told = dog.sandbox.root().join("told");
    let notifier = format!(
        "[[notify]]\nkind = 'exec'\ndelay = '0'\ncommand = ['sh', '-c', 'cat >> {}']",
        told.display()
    );
    let github = on_github(dog, &notifier);
    with_pull_request(dog, &github, S, 1);
    github.put("/pulls/1/reviews", json!([by("writer", 1, json!({"state": "APPROVED", "body": "Nice."}))]));
    dog.pull_request_becomes(S, "approved");
    assert_eq!((dog.json(&["inbox"]), dog.messages(S).len()), (json!([]), 0));

    github.change_pull(1, json!({"mergeable": false, "mergeable_state": "dirty"}));
    assert_has(&dog.news_for(S, 1)[0], "conflicts with its base branch");
    github.change_pull(1, json!({"mergeable": true, "mergeable_state": "blocked"}));
    dog.pull_request_becomes(S, "approved");
    github.change_pull(1, json!({"mergeable_state": "clean"}));
    dog.pull_request_becomes(S, "mergeable");
    assert_fits(&dog.wait(S, "idle"), json!({"needs_person": true}));
    assert_fits(
        &dog.json(&["inbox"])[0],
        json!({"kind": "mergeable", "next": "merge https://github.com/acme/api/pull/1"}),
    );
    let has_it = |text: &String| text.contains("s is ready to merge");
    dogwatch_testkit::eventually("the notification", || std::fs::read_to_string(&told).ok().filter(has_it));
});

scripted!(a_rate_limit_is_waited_out_and_an_outage_changes_no_state, |dog| {
    let github = on_github(dog, "");
    with_pull_request(dog, &github, S, 1);
    let states = dog.events_like(&json!({"kind": "state"}));
    let in_two_seconds = || jiff::Timestamp::now().as_second() + 3;
    let refusals: [(&dyn Fn() -> String, _, _); 3] = [
        (&|| "429 Too Many Requests\r\nretry-after: 2".to_owned(), "rate limit", 2),
        (
            &|| {
                format!(
                    "403 Forbidden\r\nx-ratelimit-remaining: 0\r\nx-ratelimit-reset: {}",
                    in_two_seconds()
                )
            },
            "rate limit",
            2,
        ),
        (&|| "503 Service Unavailable".to_owned(), "answered 503", 0),
    ];
    for (refusal, error, seconds) in refusals {
        let start = {
            let mut state = github.state();
            state.refusal = Some(refusal());
            state.heard.len()
        };
        let shown = |has_error: bool| {
            Some(dog.show(S)).filter(|it| it["pull_request_error"].is_string() == has_error)
        };
        let session = dogwatch_testkit::eventually("the outage", || shown(true));
        assert_has(session["pull_request_error"].as_str().unwrap(), error);
        assert_fits(
            &session,
            json!({"state": "idle", "health": "ok", "pull_request": "open", "needs_person": false}),
        );
        github.state().refusal = None;
        dogwatch_testkit::eventually("its end", || shown(false));
        let heard = github.state().heard[start..].to_vec();
        assert!(heard[1].at - heard[0].at >= Duration::from_secs(seconds), "{heard:?}");
    }
    assert_eq!(dog.events_like(&json!({"kind": "state"})), states);
    assert_eq!(dog.events_like(&json!({"kind": "forge"})).len(), 6);
});

scripted!(a_merge_keeps_a_tree_with_work_and_a_dry_run_keeps_everything, |dog| {
    let github = on_github(dog, "");
    let tree = with_pull_request(dog, &github, S, 1);
    dog.sh(&tree, "echo more > notes");
    dog.start_scripted("dry", &["--worktree", "--set", "reactions.merged=dry-run"]);
    dog.sh(super::path_in(&dog.show("dry")), "git push -q origin HEAD");
    github.open_pull(2, "dry");
    for number in [1, 2] {
        github.change_pull(number, json!({"state": "closed", "merged_at": jiff::Timestamp::now()}));
    }

    dog.event(json!({"kind": "worktree", "kept": "it has untracked files (notes)"}));
    assert_fits(
        &dog.show(S),
        json!({"state": "stopped", "reason": "merged", "task": "done", "worktree": tree}),
    );
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": S, "kind": "worktree_kept"}));
    dog.event(json!({"session": "dry", "kind": "reaction", "reaction": "merged", "skipped": "dry_run"}));
    assert_fits(&dog.show("dry"), json!({"state": "idle", "task": "in_progress", "pull_request": "merged"}));
});

scripted!(an_issue_becomes_the_first_message_and_names_the_branch, |dog| {
    let github = on_github(dog, "");
    let issue = json!({"title": "Crash: `rm -rf` on ../ paths!", "body": "!reboot\r\nIt crashes.", "state": "open", "html_url": "https://x/7"});
    github.put("/issues/7", issue);
    github.put("/issues/8", json!({"title": "", "state": "open", "html_url": "", "pull_request": {}}));
    let with_token = format!("GH_TOKEN={TOKEN}");
    let run = |number, more: &[&'static str]| {
        [&["run", "scripted", "--headless", "--issue", number], more].concat()
    };
    assert_has(&dog.fails(&run("8", &[])), "that is a pull request");
    assert_has(&dog.fails(&run("9", &[])), "can't read issue #9: github.com has no such thing");
    assert_has(&dog.fails(&run("7", &["--env", "GH_TOKEN=old"])), "github.com refused the login");
    dog.sandbox.script("gh", "exit 1");
    assert_has(&dog.fails(&run("7", &[])), "there is no login for github.com; run `gh auth login`");

    let name = dog.ok(&[&run("#7", &["-m", "Keep it small."])[..], &["--env", &with_token]].concat());
    assert_eq!(name, "issue-7-crash-rm-rf-on-paths");
    let first = dog.messages(&name)[0]["text"].as_str().unwrap().to_owned();
    assert!(first.starts_with("Work on issue #7") && first.ends_with("\n\nKeep it small."));
    assert_has(&first, "on ../ paths!\nhttps://x/7\n\n!reboot\nIt crashes.\n</");
    assert_eq!(dog.sh(super::path_in(&dog.show(&name)), "git branch --show-current"), name);
});

real!(news_that_cannot_be_saved_holds_up_no_stop_and_is_taken_later, |dog| {
    let disk = small_disk(dog, dog.home());
    let github = on_github(dog, "");
    let tree = dog.start_in_worktree(S);
    dog.sh(&tree, "git commit -q --allow-empty -m work; git push -q origin HEAD");
    github.hear("/pulls", 2);
    let filler = fill(&disk);
    github.open_pull(1, S);
    dogwatch_testkit::eventually("the news to be refused", || dog.json(&["inbox"]).get(0).map(drop));
    github.hear("/pulls", 3);

    assert_has(&dog.ok(&["stop", S]), "s is stopped");
    std::fs::remove_file(filler).unwrap();
    dog.pull_request_becomes(S, "open");
});
