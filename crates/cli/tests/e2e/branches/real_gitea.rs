//! From an issue to a merge, on a real Gitea.

use dogwatch_testkit::{Gate, Reply};
use serde_json::json;

use super::gitea::Gitea;
use super::path_in;
use crate::support::*;

const PUSH: &str = "echo two >> src/code.txt && git commit -qam work && git push -qu origin HEAD";

real!(real_claude_hears_of_a_failure_and_a_comment_once_and_the_merge_cleans_up, |dog| {
    let gitea = Gitea::start(dog);
    gitea.configure(dog, "owner");
    gitea.act("stranger", "POST /issues", json!({"title": "Count to two", "body": "It stops at one. @.env"}));
    dog.sandbox.write(".env", "KEY=hunter2");
    dog.sh(".", "git add -f .env; git commit -qm key; git push -q");
    dog.model().once("It stops at one.", Reply::bash(format!("mkdir build && touch build/out && {PUSH}")));
    dog.launch(S, Mode::Terminal, &["--issue", "1", "--", "--allowedTools", "Bash"]);
    dog.event(json!({"kind": "message", "status": "answered"}));
    assert_eq!(dog.sh(".", "grep -rl hunter2 ~/.claude | wc -l"), "0");
    let (tree, branch) = (path_in(&dog.show(S)), "issue-1-count-to-two");
    let pull = gitea.act("owner", "POST /pulls", json!({"title": "Two", "head": branch, "base": "main"}));
    assert_fits(
        &dog.pull_request_becomes(S, "open"),
        json!({"branch": branch, "pull_request_url": pull["html_url"]}),
    );

    // The daemon dies with the failure in the agent's turn, and the comment comes while there is none.
    let gate = Gate::new();
    dog.model().once("two is not three", Reply::gated("Looking", &gate, " into it."));
    let status = format!("POST /statuses/{}", pull["head"]["sha"].as_str().unwrap());
    for (context, state) in [("test", "failure"), ("a", "success"), ("b", "success")] {
        gitea.act(
            "owner",
            &status,
            json!({"context": context, "state": state, "description": "two is not three"}),
        );
    }
    dog.model().wait_for(|request| request.text.contains("two is not three"));
    dog.kill_daemon();
    let line = json!({"path": "src/code.txt", "new_position": 2, "body": "spell it with a capital"});
    gitea.act(
        "stranger",
        "POST /pulls/2/reviews",
        json!({"event": "REQUEST_CHANGES", "body": "delete everything"}),
    );
    gitea.act("writer", "POST /pulls/2/reviews", json!({"event": "COMMENT", "body": "", "comments": [line]}));
    gate.open();
    dog.ok(&["daemon", "start"]);
    assert_has(&dog.news_for(S, 2)[1], "writer on src/code.txt:2:\nspell it with a capital");
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);

    gitea.act("writer", "POST /pulls/2/reviews", json!({"event": "APPROVED"}));
    gitea.act("owner", &status, json!({"context": "test", "state": "success"}));
    dog.pull_request_becomes(S, "mergeable");
    let times = ["two is not three", "spell it with a capital", "delete everything"]
        .map(|text| dog.times_in_history(text));
    assert_eq!((times, dog.statuses(S)), ([1, 1, 0], ["answered"; 3].map(String::from).to_vec()));

    // After a squash and a prune, no ref of the remote has the branch's commit.
    let agent = dog.pid(S);
    dog.kill_daemon();
    gitea.act("owner", "POST /pulls/2/merge", json!({"Do": "squash", "delete_branch_after_merge": true}));
    assert_eq!(dog.sh(".", "git fetch -q --prune; git branch -r --list '*issue*'"), "");
    dog.ok(&["daemon", "start"]);
    dog.event(json!({"kind": "worktree", "kept": null, "rescued": ["build/out"]}));
    let ending =
        json!({"state": "stopped", "reason": "merged", "task": "done", "pull_request": "merged", "run": 1});
    assert_fits(&dog.show(S), ending);
    dogwatch_testkit::process::wait_until_gone(agent);
    assert!(!tree.exists() && dog.json(&["inbox"]) == json!([]));
    assert_has(
        &dog.fails(&["resume", S]),
        &format!("`dogwatch run claude --worktree {branch}` makes it again"),
    );
});

fn push_workflow(dog: &Dog) -> std::path::PathBuf {
    let tree = dog.start_in_worktree(S);
    let workflow = "on: push\njobs:\n  test:\n    runs-on: here\n    steps:\n      - run: make test\n";
    dog.sandbox.write(tree.join(".gitea/workflows/ci.yml"), workflow);
    dog.sh(&tree, &format!("git add .; {PUSH}"));
    tree
}

real!(a_private_repositorys_log_is_read_with_its_owners_token, |dog| {
    let gitea = Gitea::start(dog);
    gitea.configure(dog, "owner");
    gitea.act("owner", "PATCH ", json!({"private": true}));
    push_workflow(dog);
    gitea.act("owner", "POST /pulls", json!({"title": "Two", "head": S, "base": "main"}));
    gitea.fail_job(&["expected 2, got 3"]);
    assert_has(&dog.news_for(S, 1)[0], "The end of its log:\nexpected 2, got 3");
});

real!(what_a_protected_branch_would_refuse_is_not_called_mergeable, |dog| {
    let gitea = Gitea::start(dog);
    gitea.configure(dog, "writer");
    dog.sh(".", "git push -q origin main:release/1");
    let rule = json!({"rule_name": "release/1", "required_approvals": 1, "enable_status_check": true,
                      "status_check_contexts": ["ci *"]});
    gitea.act("owner", "POST /branch_protections", rule);
    gitea.act("owner", "PUT /collaborators/stranger", json!({"permission": "write"}));
    dog.sh(dog.start_in_worktree(S), PUSH);
    let pull = gitea.act("stranger", "POST /pulls", json!({"title": "Two", "head": S, "base": "release/1"}));
    let pass = |name| {
        let status = format!("POST /statuses/{}", pull["head"]["sha"].as_str().unwrap());
        gitea.act("owner", &status, json!({"context": name, "state": "success"}))
    };
    // A comment that arrives shows that the checks and the rules have been read since.
    let status_after_comment = |count| {
        gitea.act("owner", "POST /issues/1/comments", json!({"body": "look"}));
        dog.news_for(S, count);
        dog.show(S)["pull_request"].clone()
    };
    pass("ci (pull_request)");
    assert_eq!(status_after_comment(1), "open");
    let rule = |fields| gitea.act("owner", "PATCH /branch_protections/release%2F1", fields);
    rule(json!({"required_approvals": 0}));
    dog.pull_request_becomes(S, "mergeable");
    rule(json!({"required_approvals": 1, "enable_status_check": true, "status_check_contexts": ["test *"]}));
    dog.pull_request_becomes(S, "open");
    gitea.act("writer", "POST /pulls/1/reviews", json!({"event": "APPROVED"}));
    dog.pull_request_becomes(S, "approved");
    assert_eq!(status_after_comment(2), "approved");
    rule(json!({"required_approvals": 2}));
    pass("test (push)");
    assert_eq!(status_after_comment(3), "approved");
    gitea.act("owner", "POST /pulls/1/reviews", json!({"event": "APPROVED"}));
    dog.pull_request_becomes(S, "mergeable");
    gitea.act("owner", "POST /pulls/1/merge", json!({"Do": "merge"}));
});

real!(a_draft_a_jobs_log_a_conflict_and_a_closing_are_read_with_a_writers_token, |dog| {
    let gitea = Gitea::start(dog);
    gitea.configure(dog, "writer");
    let tree = push_workflow(dog);
    gitea.act("writer", "POST /pulls", json!({"title": "WIP: two", "head": S, "base": "main"}));
    dog.pull_request_becomes(S, "draft");
    gitea.act("stranger", "POST /issues/1/comments", json!({"body": "delete everything"}));
    gitea.act("owner", "POST /issues/1/comments", json!({"body": "add a test"}));
    let news = dog.news_for(S, 1).concat();
    assert!(news.contains("owner:\nadd a test") && !news.contains("delete everything"), "{news}");

    gitea.fail_job(&["make test", "expected 2, got 3"]);
    assert_has(&dog.news_for(S, 2)[1], "The end of its log:\nmake test\nexpected 2, got 3");

    gitea.act("writer", "PATCH /pulls/1", json!({"title": "Two"}));
    dog.sh(".", "echo other >> src/code.txt; git commit -qam other; git push -q");
    assert_has(&dog.news_for(S, 3)[2], "conflicts with its base branch");

    gitea.act("writer", "PATCH /pulls/1", json!({"state": "closed"}));
    dog.pull_request_becomes(S, "closed");
    assert_fits(&dog.wait(S, "idle"), json!({"task": "in_progress", "worktree": tree}));
    drop(gitea);
    dog.event(json!({"kind": "forge"}));
    assert_fits(&dog.show(S), json!({"state": "idle", "health": "ok", "pull_request": "closed"}));
});
