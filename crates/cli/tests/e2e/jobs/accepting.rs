//! The way into the person's branch.

use serde_json::json;

use crate::support::*;

scripted!(accept_takes_the_named_jobs_with_their_prerequisites_and_leaves_uncommitted_work_alone, |dog| {
    dog.repository_for_jobs();
    dog.add_job("lexer", "first: touch lexer", &[]);
    dog.add_job("parser", "first: touch parser", &["--after", "lexer"]);
    dog.add_job("code", "first: echo theirs > src/code.txt", &[]);
    assert!(dog.jobs_settle());
    dog.sandbox.write("src/code.txt", "mine\n");

    dog.ok(&["job", "accept", "parser"]);
    let refused = dog.output(&["job", "accept", "--all"]);

    assert_has(&text(&refused.stderr), "src/code.txt");
    assert_eq!(
        (refused.status.code(), dog.sh(".", "cat src/code.txt; ls | xargs").as_str()),
        (Some(1), "mine\ncheck.sh lexer parser src")
    );
    assert_eq!(
        ["lexer", "parser", "code"].map(|name| dog.job(name)["state"].clone()),
        ["accepted", "accepted", "ready"]
    );

    dog.sh(".", "git checkout -q src");
    dog.ok(&["job", "accept", "--all"]);
    assert_eq!(dog.sh(".", "cat src/code.txt; git status --short"), "theirs");
    assert!(dog.checked().contains(&(dog.sh(".", "git rev-parse HEAD"), true)));
});

scripted!(a_branch_that_has_moved_is_checked_with_the_jobs_first, |dog| {
    dog.repository_for_jobs();
    dog.add_job("right", "first: touch right", &[]);
    assert!(dog.jobs_settle());
    let moved = dog.sh(".", "touch left; git add .; git commit -qm left; git rev-parse HEAD");

    let refused = dog.output(&["job", "accept", "right"]);

    assert_has(&text(&refused.stderr), "test_it ... FAILED");
    assert_eq!((refused.status.code(), dog.sh(".", "git rev-parse HEAD")), (Some(1), moved));
    assert_fits(&dog.job("right"), json!({"state": "ready"}));
});

scripted!(a_job_that_was_merged_by_hand_is_accepted_and_the_next_batch_starts_from_there, |dog| {
    dog.repository_for_jobs();
    dog.add_job("watched", "first: touch watched", &[]);
    dog.add_job("unwatched", "first: touch unwatched", &[]);
    assert!(dog.jobs_settle());

    dog.sh(".", "git merge -q dogwatch-jobs/watched");
    dog.job_becomes("watched", json!({"state": "accepted"}));
    dog.kill_daemon();
    dog.sh(".", "git merge -q --no-edit dogwatch-jobs/unwatched; git pack-refs --all");
    dog.ok(&["daemon", "start"]);
    dog.job_becomes("unwatched", json!({"state": "accepted"}));

    dog.add_job("next", "first: touch next", &[]);
    assert!(dog.jobs_settle());
    assert_fits(&dog.job("next"), json!({"batch": "jobs", "base_commit": dog.sh(".", "git rev-parse HEAD")}));
    assert_eq!(dog.files_at("dogwatch/jobs"), "next unwatched watched");
});

scripted!(a_job_that_was_squashed_or_picked_is_accepted_too, |dog| {
    dog.repository_for_jobs();
    dog.sh(".", "seq 20 > src/code.txt; git commit -qam longer");
    dog.add_job("picked", "first: touch picked", &[]);
    dog.add_job("top", "first: sed -i 1d src/code.txt", &[]);
    dog.add_job("bottom", "first: sed -i 20d src/code.txt", &[]);
    assert!(dog.jobs_settle());

    dog.sh(".", "git commit -q --allow-empty -m mine; git cherry-pick dogwatch-jobs/picked");
    dog.job_becomes("picked", json!({"state": "accepted"}));
    assert_fits(&dog.job("top"), json!({"state": "ready"}));

    dog.sh(".", "git merge -q --squash dogwatch/jobs; git commit -qm night");
    dog.job_becomes("top", json!({"state": "accepted"}));
    dog.job_becomes("bottom", json!({"state": "accepted"}));
});

scripted!(accept_goes_to_the_branch_that_a_job_was_added_on_and_brings_back_no_dropped_commit, |dog| {
    dog.repository_for_jobs();
    dog.sh(".", "touch leaked; git add .; git commit -qm 'a mistake'");
    dog.add_job("on-main", "first: touch one", &[]);
    dog.sh(".", "git switch -qc feature");
    dog.add_job("on-feature", "first: touch two", &[]);
    assert!(dog.jobs_settle());
    dog.sh(".", "git branch -f main main~");

    dog.ok(&["job", "accept", "on-feature"]);
    let refused = dog.output(&["job", "accept", "on-main"]);

    assert_has(&text(&refused.stderr), "a mistake");
    assert_eq!([dog.files_at("main"), dog.files_at("feature")], ["", "leaked two"]);
});

scripted!(a_conflict_with_the_persons_own_commit_goes_back_to_the_agent_on_request, |dog| {
    dog.repository_for_jobs();
    dog.add_job(
        "code",
        "first: echo theirs > src/code.txt\nthen: grep mine src/code.txt && echo both > src/code.txt",
        &[],
    );
    dog.add_job("docs", "first: touch docs", &["--after", "code"]);
    assert!(dog.jobs_settle());
    dog.sh(".", "echo mine > src/code.txt; git commit -qam mine");
    assert_has(&text(&dog.output(&["job", "accept", "--all"]).stderr), "dogwatch job retry code --base main");

    dog.ok(&["job", "retry", "code", "--base", "main"]);

    assert!(dog.jobs_settle());
    dog.ok(&["job", "accept", "--all"]);
    assert_eq!(dog.sh(".", "cat src/code.txt; ls docs"), "both\ndocs");
});
