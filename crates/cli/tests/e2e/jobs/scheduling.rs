//! Slots, budgets, limits and a failing base.

use serde_json::json;

use crate::support::*;

scripted!(on_a_failing_base_the_first_job_runs_alone_and_the_rest_build_on_its_fix, |dog| {
    dog.sandbox.write("broken", "");
    dog.repository_for_jobs();
    dog.add_job("fix", &format!("first: cat {}; rm broken", dog.gate("fix").display()), &[]);
    dog.add_job("feature", "first: test ! -e broken && touch feature", &[]);
    dog.job_becomes("feature", json!({"state": "waiting", "reason": "base_failing"}));

    dog.open_gate("fix");

    assert!(dog.jobs_settle());
    assert_fits(&dog.job("feature"), json!({"after": ["fix"], "rounds": 0}));
    assert_has(&dog.prompts_of("fix")[0], "test_it ... FAILED");
});

scripted!(a_job_that_waits_for_a_person_gives_up_its_slot_and_one_at_work_keeps_it, |dog| {
    dog.repository_for_jobs();
    dog.configure("[jobs]\nparallel = 1\ndeny_after = 'never'");
    dog.add_job("asks", "ask first\nfirst: touch asks", &[]);
    dog.add_job("slow", &format!("first: cat {}; touch slow", dog.gate("slow").display()), &[]);
    dog.add_job("last", "first: touch last", &[]);

    dog.job_becomes("slow", json!({"state": "running"}));
    assert_fits(&dog.job("asks"), json!({"state": "needs_you", "reason": "permission"}));
    assert_fits(&dog.job("last"), json!({"state": "waiting", "reason": "slot"}));
    dog.open_gate("slow");
    assert!(!dog.jobs_settle());

    dog.ok(&["answer", "asks", "allow"]);
    dog.job_becomes("asks", json!({"state": "ready"}));
    assert_eq!(dog.files_at("dogwatch/jobs"), "asks last slow");
});

scripted!(an_unanswered_permission_and_a_limit_cost_no_night, |dog| {
    dog.repository_for_jobs();
    dog.configure("[jobs]\ndeny_after = '1s'");
    dog.add_job("asks", "ask first\nfirst: touch asks", &[]);
    dog.add_job("limited", "use it all up\nfirst: touch limited", &[]);

    assert!(dog.jobs_settle());

    assert_eq!(dog.files_at("dogwatch/jobs"), "asks limited");
    dog.event(json!({"kind": "denied", "session": "asks"}));
    dog.event(json!({"kind": "turn", "session": "limited", "outcome": "failed"}));
});

scripted!(budgets_outlive_rounds_and_power_cuts_and_only_a_person_raises_them, |dog| {
    dog.repository_for_jobs();
    let restless = "first: touch broken\nthen: echo more >> broken";
    dog.add_job("greedy", restless, &["--max-tokens", "2000", "--batch-tokens", "3000", "--parallel", "1"]);
    // Its first turn uses up the batch's tokens, and never ends by itself.
    dog.add_job("second", "take your time\nfirst: touch second", &[]);
    dog.add_job("third", "first: touch third", &[]);
    assert!(!dog.jobs_settle());

    dog.cut_power();
    assert!(!dog.jobs_settle());

    let greedy = dog.job("greedy");
    assert_fits(&greedy, json!({"state": "needs_you", "reason": "budget"}));
    assert_eq!(greedy["usage"]["input_tokens"], 2000);
    assert_fits(&dog.job("second"), json!({"state": "waiting", "reason": "budget", "session": "second"}));
    assert_fits(&dog.job("third"), json!({"state": "waiting", "reason": "budget", "session": null}));
    assert_has(&dog.fails(&["job", "retry", "greedy"]), "--max-tokens");
    dog.ok(&["job", "retry", "third", "--batch-tokens", "9000"]);
    dog.ok(&["job", "wait", "second", "third"]);
    assert_eq!(dog.files_at("dogwatch/jobs"), "second third");
});

scripted!(a_held_job_stops_and_goes_on_in_the_same_conversation_after_a_power_cut, |dog| {
    dog.repository_for_jobs();
    let script = format!(
        "first: test -e begun || {{ touch begun; cat {}; }}; touch slow",
        dog.gate("never").display()
    );
    dog.add_job("slow", &script, &[]);
    dog.job_becomes("slow", json!({"session": "slow"}));
    let begun = std::path::Path::new(dog.job("slow")["worktree"].as_str().unwrap()).join("begun");
    dogwatch_testkit::eventually("the agent to begin", || begun.exists().then_some(()));

    dog.ok(&["job", "hold", "slow"]);
    let conversation = dog.wait("slow", "stopped")["conversation"].clone();
    dog.cut_power();
    assert_fits(&dog.job("slow"), json!({"state": "held"}));
    dog.ok(&["job", "release", "slow"]);

    assert!(dog.jobs_settle());
    assert_eq!(
        (dog.files_at("dogwatch/jobs").as_str(), &dog.show("slow")["conversation"]),
        ("begun slow", &conversation)
    );
    assert_eq!(dog.prompts_of("slow").iter().filter(|prompt| prompt.contains("Do slow")).count(), 1);
});

scripted!(stopping_all_sessions_starts_no_other_job, |dog| {
    dog.repository_for_jobs();
    dog.add_job("slow", "take your time\nfirst: touch slow", &["--parallel", "1"]);
    dog.add_job("next", "first: touch next", &[]);
    dog.job_becomes("slow", json!({"session": "slow"}));
    dog.tool_is_running("slow", "sleep 3600");

    dog.ok(&["stop", "--all"]);

    assert!(!dog.jobs_settle());
    assert_fits(&dog.job("next"), json!({"state": "held", "session": null}));
    dog.ok(&["job", "release", "--all"]);
    assert!(dog.jobs_settle());
});

scripted!(a_ticked_job_that_is_only_ready_is_still_built_on_and_another_file_may_reuse_its_name, |dog| {
    dog.repository_for_jobs();
    let import = |file: &str, list: &str| {
        dog.sandbox.write(format!("../{file}"), list);
        dog.ok(&["job", "import", &format!("../{file}"), "--agent", "scripted"]);
        assert!(dog.jobs_settle());
    };
    import("one.md", "- [ ] T001 Lex\n  first: touch lexer\n");

    import("one.md", "- [x] T001 Lex\n- [ ] T002 Parse (after T001)\n  first: cp lexer parser\n");
    import("two.md", "- [ ] T001 Write\n  first: touch docs\n");

    assert_eq!(
        [dog.files_at("dogwatch-jobs/T002"), dog.files_at("dogwatch-jobs/T001-2")],
        ["lexer parser", "docs"]
    );
    dog.ok(&["job", "cancel", "T001"]);
    let inbox = dog.json(&["inbox"]);
    let stranded = inbox.as_array().unwrap().iter().find(|item| item["job"] == "T002").unwrap();
    assert_has(stranded["next"].as_str().unwrap(), "dogwatch job retry T001");
});

scripted!(a_mistyped_check_is_refused_and_a_base_that_the_person_mends_frees_the_batch, |dog| {
    dog.sandbox.write("broken", "");
    dog.repository_for_jobs();
    assert_has(
        &dog.fails(&["job", "add", "x", "--agent", "scripted", "--check", "shh check.sh"]),
        "shh is not on the PATH",
    );
    dog.add_job("one", "first: touch one", &[]);
    dog.add_job("two", "first: touch two", &[]);
    assert!(!dog.jobs_settle());
    assert_fits(&dog.job("one"), json!({"state": "needs_you", "reason": "base_failing"}));

    dog.sh(".", "git rm -q broken; git commit -qm mended");
    dog.ok(&["job", "retry", "--all", "--base", "main"]);

    assert!(dog.jobs_settle());
    assert_eq!(dog.files_at("dogwatch/jobs"), "one two");
});
