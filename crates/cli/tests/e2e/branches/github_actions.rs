//! What GitHub Actions and the merge queue don't show as a failed check, on the mock of GitHub.

use serde_json::{Value, json};

use super::github::{on_github, run, with_pull_request};
use super::github_mock::Github;
use crate::support::*;

const TIMED_OUT: &str = "The job has exceeded the maximum execution time of 15m0s";
const QUEUE: &str = "github-merge-queue[bot]";

fn at(minute: u64) -> String {
    format!("2020-01-01T00:{minute:02}:00Z")
}

fn with(mut thing: Value, fields: Value) -> Value {
    thing.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    thing
}

/// Its id is also its check suite's, and the minute in which it began.
fn workflow(id: u64, commit: &str, conclusion: Option<&str>) -> Value {
    json!({"id": id, "check_suite_id": id, "workflow_id": id, "event": "pull_request", "head_sha": commit,
           "conclusion": conclusion, "created_at": at(id), "path": format!(".github/workflows/{id}.yml")})
}

/// Pull request 1, on commit `a1`, which nobody has to approve.
fn green(dog: &Dog) -> Github {
    let github = on_github(dog, "[reactions]\nmax_ci_failed = 9");
    with_pull_request(dog, &github, S, 1);
    github.put("/log", json!("running test_slow"));
    github.put("/commits/a1/check-runs", json!([run(1, "test", "success")]));
    github.change_pull(1, json!({"mergeable": true, "mergeable_state": "clean"}));
    dog.pull_request_becomes(S, "mergeable");
    github
}

/// The session, once all that the mock holds now has been read.
fn after_a_poll(dog: &Dog, github: &Github) -> Value {
    github.hear("/pulls/1 ", 3);
    dog.show(S)
}

scripted!(a_job_that_timed_out_reaches_the_agent_and_one_that_was_cancelled_does_not, |dog| {
    let github = green(dog);
    assert_has(&dog.ok(&["inbox"]), "#1 is green and needs no approval");
    let cancelled = |id, name, why| {
        github.put(&format!("/check-runs/{id}/annotations"), json!([{"message": why}]));
        with(run(id, name, "cancelled"), json!({"completed_at": at(9), "output": {"annotations_count": 1}}))
    };
    let mut runs = vec![
        cancelled(1, "by hand", "The run was canceled by @writer."),
        with(run(4, "all green", "failure"), json!({"check_suite": {"id": 1}, "started_at": at(10)})),
        cancelled(2, "by a push", "Canceling since a higher priority waiting request for ci exists"),
    ];
    github.put("/actions/runs", json!([workflow(1, "a1", Some("cancelled"))]));
    after_a_poll(dog, &github);
    github.put("/commits/a1/check-runs", json!(runs));
    assert_fits(&after_a_poll(dog, &github), json!({"pull_request": "open", "pull_request_error": null}));

    runs.push(cancelled(3, "slow", TIMED_OUT));
    github.put("/commits/a1/check-runs", json!(runs));
    let news = dog.news_for(S, 1).concat();
    assert_has(&news, &format!("Failed: slow\n{TIMED_OUT}\nThe end of its log:\nrunning test_slow"));
    assert_eq!(news.matches("Failed:").count(), 1, "{news}");
    github.hear("/pulls/1 ", 2);
    assert_eq!(github.state().heard.iter().filter(|it| it.line.contains("/annotations")).count(), 3);
});

scripted!(a_token_that_may_not_read_why_a_job_was_cancelled_says_so_unless_the_log_tells, |dog| {
    let github = on_github(dog, "");
    github.state().forbidden = vec!["/check-runs"];
    github.put("/log", json!("##[error]The operation was canceled."));
    github.put("/actions/runs/1/jobs", json!([{"id": 1, "name": "test", "conclusion": "cancelled"}]));
    github.put("/actions/runs", json!([workflow(1, "a1", Some("cancelled"))]));
    with_pull_request(dog, &github, S, 1);
    assert_has(dog.show(S)["pull_request_error"].as_str().unwrap(), "whether it timed out");

    github.put("/log", json!(format!("##[error]{TIMED_OUT}\n##[error]The operation was canceled.")));
    github.put("/actions/runs/1/jobs", json!([{"id": 2, "name": "test", "conclusion": "cancelled"}]));
    assert_has(&dog.news_for(S, 1)[0], TIMED_OUT);
});

scripted!(a_workflow_without_jobs_is_not_green_and_a_broken_one_reaches_the_agent, |dog| {
    let github = green(dog);
    for waiting in [None, Some("action_required")] {
        github.put("/actions/runs", json!([workflow(2, "a1", waiting)]));
        assert_eq!(after_a_poll(dog, &github)["pull_request"], "open", "{waiting:?}");
    }
    let mut runs = vec![
        workflow(2, "a1", Some("startup_failure")),
        with(workflow(3, "a1", Some("success")), json!({"workflow_id": 2})),
        with(workflow(4, "a1", Some("failure")), json!({"event": "dynamic"})),
        workflow(5, "older", Some("failure")),
    ];
    github.put("/actions/runs", json!(runs));
    dog.pull_request_becomes(S, "mergeable");

    runs.extend([workflow(6, "a1", Some("failure")), workflow(7, "a1", Some("startup_failure"))]);
    github.put("/actions/runs", json!(runs));
    let news = dog.news_for(S, 1).concat();
    assert_has(&news, "Failed: .github/workflows/6.yml\nThis workflow failed although none of its jobs did");
    assert_has(&news, "Failed: .github/workflows/7.yml");
    assert_eq!(news.matches("Failed:").count(), 2, "{news}");
});

scripted!(each_failure_in_the_merge_queue_reaches_the_agent_once, |dog| {
    let github = green(dog);
    let mut runs = Vec::new();
    for (minute, number, job, conclusion) in [
        (11, 1, "before a reshuffle", "failure"),
        (12, 1, "test", "failure"),
        (13, 12, "of another", "failure"),
        (21, 1, "test", "failure"),
        (31, 1, "test", "cancelled"),
    ] {
        let (commit, branch) = (format!("c{minute}"), format!("gh-readonly-queue/main/pr-{number}-b"));
        let in_queue = json!({"event": "merge_group", "head_branch": branch});
        runs.push(with(workflow(minute, &commit, Some(conclusion)), in_queue));
        github.put(&format!("/commits/{commit}/check-runs"), json!([run(minute, job, conclusion)]));
    }
    github.put("/actions/runs", json!(runs));
    let mut timeline = Vec::new();
    let mut happen = |events: &[(&str, u64, &str)]| {
        for (event, minute, login) in events {
            timeline.push(json!({"event": event, "created_at": at(*minute), "actor": {"login": login}}));
        }
        github.put("/issues/1/timeline", json!(timeline));
    };
    let (added, removed) = ("added_to_merge_queue", "removed_from_merge_queue");

    happen(&[(added, 10, "writer")]);
    assert_fits(&dog.pull_request_becomes(S, "open"), json!({"needs_person": false}));
    happen(&[(removed, 15, QUEUE)]);
    let news = dog.news_for(S, 1).concat();
    assert_has(&news, "Failed: test (merge queue)\n");
    assert!(news.contains("running test_slow") && news.matches("Failed:").count() == 1, "{news}");
    happen(&[(added, 20, "writer"), (removed, 25, QUEUE)]);
    assert_has(&dog.news_for(S, 2)[1], "Failed: test (merge queue, attempt 2)\n");

    // A person cancels its run, and next time takes it out.
    for (minute, by) in [(30, QUEUE), (36, "writer")] {
        happen(&[(added, minute, "writer"), (removed, minute + 2, by)]);
        assert_eq!(after_a_poll(dog, &github)["pull_request"], "mergeable");
    }
    happen(&[(added, 40, "writer"), (removed, 45, QUEUE)]);
    assert_has(&dog.news_for(S, 3)[2], "The merge queue dropped this pull request");

    // The fix was committed before all this, so the timeline has nothing new.
    runs.push(workflow(50, "a2", Some("success")));
    github.put("/actions/runs", json!(runs));
    github.put("/commits/a2/check-runs", json!([run(50, "test", "success")]));
    let head = github.state().things["/pulls/1"]["head"].clone();
    github.change_pull(1, json!({"head": with(head, json!({"sha": "a2"}))}));
    dog.pull_request_becomes(S, "mergeable");

    happen(&[(added, 51, "writer"), (removed, 55, QUEUE), ("merged", 55, "writer")]);
    dog.pull_request_becomes(S, "open");
    assert_eq!(dog.messages(S).len(), 3);
});
