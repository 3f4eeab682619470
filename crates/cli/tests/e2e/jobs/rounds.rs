//! What becomes of an agent's word that it is done.

use serde_json::json;

use crate::support::*;

scripted!(a_false_claim_goes_back_with_the_log_and_only_a_pass_of_the_very_commit_is_ready, |dog| {
    dog.repository_for_jobs();
    let base = dog.sh(".", "git rev-parse HEAD");
    dog.add_job("parser", "first: touch parser broken\nthen: rm broken", &[]);

    assert!(dog.jobs_settle());

    let (job, commit) = (dog.job("parser"), dog.sh(".", "git rev-parse dogwatch-jobs/parser"));
    assert_fits(
        &job,
        json!({"batch": "jobs", "state": "ready", "reason": null, "session": "parser", "branch": "dogwatch-jobs/parser",
            "batch_branch": "dogwatch/jobs", "base_commit": base, "commit": commit, "rounds": 1, "flags": [],
            "check": {"result": "passed", "command": "sh check.sh", "commit": commit, "exit_code": 0},
            "usage": {"input_tokens": 2000, "output_tokens": 200, "cost_usd": 0.02}}),
    );
    let false_claim = dog.sh(".", "git rev-parse dogwatch-jobs/parser~");
    assert_eq!(dog.checked(), [(base.clone(), true), (false_claim, false), (commit.clone(), true)]);
    assert_has(&dog.prompts_of("parser")[1], "test_it ... FAILED");
    assert_eq!(
        dog.sh(".", "git rev-parse dogwatch/jobs HEAD; git status --short"),
        format!("{commit}\n{base}")
    );
    dog.wait("parser", "asleep");
});

scripted!(work_that_never_passes_ends_with_a_true_reason_and_holds_only_its_dependants, |dog| {
    dog.repository_for_jobs();
    dog.configure("[jobs]\nmax_rounds = 2");
    dog.add_job("same", "first: touch broken", &[]);
    dog.add_job("restless", "first: touch broken\nthen: echo more >> broken", &[]);
    dog.add_job("idle", "first: true", &[]);
    dog.add_job("blocked", "first: true\nreply: I need the key.\nreply: dogwatch mark blocked", &[]);
    dog.add_job("dependant", "first: touch dependant", &["--after", "same"]);
    dog.add_job("free", "first: touch free", &[]);

    assert!(!dog.jobs_settle());

    assert_fits(&dog.job("same"), json!({"state": "needs_you", "reason": "check_failed", "rounds": 1}));
    assert_fits(&dog.job("restless"), json!({"state": "needs_you", "reason": "check_failed", "rounds": 2}));
    assert_fits(
        &dog.job("idle"),
        json!({"state": "needs_you", "reason": "no_changes", "flags": ["no_changes"]}),
    );
    assert_fits(&dog.job("blocked"), json!({"state": "needs_you", "reason": "blocked"}));
    assert_fits(&dog.job("dependant"), json!({"state": "waiting", "reason": "after", "session": null}));
    assert_eq!(dog.files_at("dogwatch/jobs"), "free");

    dog.ok(&["job", "revise", "same", "Mend it\nfirst: mv broken mended"]);
    dog.ok(&["job", "wait", "dependant"]);
    assert_eq!(dog.files_at("dogwatch/jobs"), "dependant free mended");
});

scripted!(a_conflict_and_a_red_merge_go_back_to_the_later_job_which_then_depends_on_the_earlier, |dog| {
    dog.repository_for_jobs();
    dog.add_job("one", "first: echo uno > src/code.txt", &["--parallel", "1"]);
    dog.add_job("left", "first: touch left", &[]);
    dog.add_job(
        "two",
        "first: echo dos > src/code.txt\nthen: grep '<<<' src/code.txt && echo both > src/code.txt",
        &[],
    );
    dog.add_job("right", "first: touch right\nthen: test -e left && mv right centre", &[]);

    assert!(dog.jobs_settle());

    assert_fits(&dog.job("two"), json!({"after": ["one"], "rounds": 1}));
    assert_fits(
        &dog.job("right"),
        json!({"after": ["one", "left", "two"], "rounds": 1, "files": ["centre"]}),
    );
    assert_eq!(dog.sh(".", "git show dogwatch/jobs:src/code.txt"), "both");
    assert_eq!(dog.files_at("dogwatch/jobs"), "centre left");
    assert!(dog.checked().contains(&(dog.sh(".", "git rev-parse dogwatch/jobs"), true)));
});

scripted!(a_reviewers_objection_is_a_round_and_its_silence_is_no_approval, |dog| {
    dog.repository_for_jobs();
    let review = "review: touch scribble; test -e docs && echo VERDICT: approve || printf 'No docs.\\nVERDICT: changes'";
    dog.add_job("api", &format!("first: touch api\nthen: touch docs\n{review}"), &["--review", "scripted"]);
    dog.add_job("mute", "first: touch mute\nreview: echo Looks fine", &["--review", "scripted"]);

    assert!(!dog.jobs_settle());

    let api = dog.job("api");
    assert_fits(&api, json!({"state": "ready", "rounds": 1}));
    assert_eq!(api["usage"]["input_tokens"], 4000);
    assert_has(&dog.prompts_of("api")[1], "No docs.");
    assert_fits(&dog.job("mute"), json!({"state": "needs_you", "reason": "no_verdict"}));
    assert_eq!(dog.files_at("dogwatch/jobs"), "api docs");
});

scripted!(revising_or_cancelling_a_ready_job_rebuilds_the_branch_and_rechecks_its_dependants, |dog| {
    dog.repository_for_jobs();
    dog.add_job("lexer", "first: touch lexer", &[]);
    dog.add_job("parser", "first: test -e lexer && touch parser", &["--after", "lexer"]);
    dog.add_job("docs", "first: touch docs", &[]);
    assert!(dog.jobs_settle());
    assert_has(&dog.prompts_of("parser")[0], "lexer: Do lexer");

    dog.ok(&[
        "job",
        "revise",
        "lexer",
        "Rename it\nfirst: git mv lexer scanner && git commit -q --amend -m again",
    ]);
    assert!(dog.jobs_settle());

    assert_eq!(dog.files_at("dogwatch-jobs/parser"), "parser scanner");
    assert!(dog.checked().contains(&(dog.sh(".", "git rev-parse dogwatch-jobs/parser"), true)));
    assert_eq!(
        (dog.files_at("dogwatch/jobs").as_str(), dog.prompts_of("parser").len()),
        ("docs parser scanner", 1)
    );

    dog.ok(&["job", "cancel", "lexer"]);
    assert!(!dog.jobs_settle());
    assert_fits(&dog.job("parser"), json!({"state": "waiting", "reason": "after"}));
    assert_eq!([dog.files_at("dogwatch/jobs"), dog.files_at("dogwatch-jobs/lexer")], ["docs", "scanner"]);
});

scripted!(a_later_commit_voids_a_pass, |dog| {
    dog.repository_for_jobs();
    dog.configure("[jobs]\nmax_rounds = 0");
    dog.add_job("parser", "first: touch parser", &[]);
    assert!(dog.jobs_settle());

    dog.sh(dog.job("parser")["worktree"].as_str().unwrap(), "touch broken; git add .; git commit -qm oops");

    dog.job_becomes("parser", json!({"state": "needs_you", "reason": "check_failed"}));
    dog.jobs_settle();
    assert_eq!(dog.files_at("dogwatch/jobs"), "");
});

scripted!(a_merge_is_judged_by_each_jobs_check_in_its_own_folder_and_a_key_in_one_stays_private, |dog| {
    dog.sandbox.write(
        "web/test",
        "test ! -e ../src/clash && test \"$API_TOKEN\" = k3y-0f-the-ch3ck-42 && echo $API_TOKEN",
    );
    dog.sandbox.write("src/test", "true");
    dog.repository_for_jobs();
    let add = |folder: &str, script: &str, check: &str| {
        let text = format!("Do it\n{script}");
        dog.ok(&[
            "job", "add", &text, "--name", folder, "--cwd", folder, "--agent", "scripted", "--check", check,
        ]);
        assert!(dog.jobs_settle());
    };

    add("web", "first: touch page", "API_TOKEN=k3y-0f-the-ch3ck-42 sh ./test");
    add("src", "first: touch clash\nthen: mv clash code", "sh ./test");

    assert_fits(&dog.job("src"), json!({"rounds": 1, "files": ["src/code"]}));
    assert_eq!(dog.job("web")["check"]["command"], "cd web && API_TOKEN=[hidden] sh ./test");
    let shown = [dog.job("web").to_string(), dog.prompts_of("web").concat(), dog.prompts_of("src").concat()];
    assert!(!shown.concat().contains("k3y-0f"), "{shown:?}");
    dog.sh(dog.state(), "! grep -l k3y-0f dogwatch.db*");
});
