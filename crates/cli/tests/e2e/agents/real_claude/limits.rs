//! Limits and provider errors, on a subscription where that matters.

use dogwatch_testkit::{Reply, Tmux};
use serde_json::json;

use crate::support::*;

const SUBSCRIPTION: [&str; 4] = ["--env", "ANTHROPIC_API_KEY=", "--env", "CLAUDE_CODE_OAUTH_TOKEN=made-up"];
const NO_RETRIES: [&str; 2] = ["--env", "CLAUDE_CODE_MAX_RETRIES=0"];

fn in_seconds(seconds: u64) -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + seconds
}

fn start(dog: &Dog, name: &str, mode: Mode, more: &[&str]) {
    dog.launch(name, mode, &[&SUBSCRIPTION, more].concat());
    dog.wait(name, "idle");
}

/// Returns the time of the reset. It counts from the request, however long that takes to come.
fn run_into_limit(dog: &Dog, seconds: u64) -> jiff::Timestamp {
    let (tell, told) = std::sync::mpsc::channel();
    let mut first = Some(tell);
    dog.model().answer_with(move |_| {
        let Some(tell) = first.take() else { return Reply::text("done") };
        let resets_at = in_seconds(seconds);
        tell.send(resets_at).unwrap();
        Reply::UsageLimit { resets_at }
    });
    dog.ok(&["send", S, "the job"]);
    let resets_at = told.recv_timeout(TIMEOUT).expect("the model got no request");
    let until = jiff::Timestamp::from_second(resets_at.cast_signed()).unwrap();
    dog.event(json!({"state": "limited", "reason": "usage_limit", "until": until}));
    until
}

fn time_of(event: &serde_json::Value) -> jiff::Timestamp {
    event["at"].as_str().unwrap().parse().unwrap()
}

real_in_both_modes!(a_limit_is_waited_out_across_a_daemon_crash, |dog, mode| {
    dog.configure("[recovery]\nlimit_grace = '2s'");
    start(dog, S, mode, &[]);
    let until = run_into_limit(dog, 15);
    dog.ok(&["send", S, "and then this"]);
    assert_has(&dog.ok(&["why", S]), "You've hit your limit");
    assert_fits(&dog.json(&["limits"])[0], json!({"limited": true, "until": until, "waiting": [S]}));
    dog.kill_daemon();

    dog.wait(S, "idle");
    assert!(time_of(&dog.event(json!({"kind": "released"}))) > until);
    assert_eq!((dog.statuses(S), dog.model().requests().len()), (vec!["answered".to_owned(); 3], 3));
    assert_eq!(["the job", "[dogwatch]", "and then this"].map(|text| dog.times_in_history(text)), [1; 3]);
});

real!(the_vendors_own_continuation_goes_first_and_is_the_only_one, |dog| {
    start(dog, S, Mode::Terminal, &[]);
    run_into_limit(dog, 5);
    // It looks at the clock every half minute, and takes up to a minute and a half.
    dog.ok(&["wait", S, "--state", "idle", "--timeout", "150s"]);
    assert_eq!(
        (dog.statuses(S), dog.model().requests().len()),
        (vec!["answered".to_owned(), "cancelled".to_owned()], 2)
    );
    assert_eq!(dog.times_in_history("[dogwatch]"), 0);
});

real!(a_person_who_cancels_the_vendors_continuation_cancels_ours_too, |dog| {
    start(dog, S, Mode::Terminal, &[]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    run_into_limit(dog, 3600);
    pane.wait_for("Continuing automatically");
    pane.press("Escape");
    dog.event(json!({"status": "cancelled", "detail": "a person cancelled the continuation"}));
});

real!(in_a_limit_menu_that_offers_an_upgrade_nothing_is_chosen, |dog| {
    start(dog, S, Mode::Terminal, &["--", "--settings", r#"{"autoContinueAtUsageLimit":false}"#]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    run_into_limit(dog, 8);
    pane.wait_for("Stop and wait for limit to reset");
    pane.close();
    dog.idle_in_run(S, 2);
    let spool = std::fs::read_to_string(dog.session_folder().join("1/spool.1")).unwrap();
    assert_eq!((spool.matches("\"wrote\"").count(), dog.statuses(S)), (1, vec!["answered".to_owned(); 2]));
    assert!(dog.events_like(&json!({"state": "needs_input"})).is_empty());
});

real!(one_session_tries_for_the_account_and_the_rest_follow_by_priority, |dog| {
    let names = [("low", "-1"), ("high", "5"), ("usual", "0")];
    names
        .into_iter()
        .for_each(|(name, priority)| start(dog, name, Mode::Headless, &["--priority", priority]));
    dog.model().on("job", Reply::UsageLimit { resets_at: in_seconds(8) });
    dog.model().once("[dogwatch]", Reply::UsageLimit { resets_at: in_seconds(14) });
    names.into_iter().for_each(|(name, _)| drop(dog.ok(&["send", name, &format!("job {name}")])));
    dog.event(json!({"session": "low", "status": "answered"}));
    let tries: Vec<String> =
        dog.model().requests()[3..].iter().map(|request| request.history[0].trim().to_owned()).collect();
    assert_eq!(tries, ["job high", "job high", "job usual", "job low"]);
});

real_in_both_modes!(a_models_own_limit_holds_only_its_session_until_its_reset, |dog, mode| {
    dog.configure("[recovery]\nlimit_grace = '1s'");
    start(dog, S, mode, &["--priority", "1", "--", "--model", "fable"]);
    start(dog, "other", Mode::Headless, &[]);
    let resets_at = in_seconds(3 * 86400);
    let headers = vec![
        ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
        ("anthropic-ratelimit-unified-representative-claim", "seven_day_overage_included".to_owned()),
        ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
    ];
    let error = json!({"type": "rate_limit_error", "message": "No usage left"});
    dog.model().once("[dogwatch]", Reply::Refusal { status: 429, headers, error });

    // Both wait for the account's reset, and the first to try then meets its model's limit.
    let until = run_into_limit(dog, 8);
    dog.model().once("job", Reply::UsageLimit { resets_at: until.as_second().cast_unsigned() + 3 });
    dog.ok(&["send", "other", "another job"]);
    dog.event(json!({"session": "other", "status": "answered"}));
    let until = jiff::Timestamp::from_second(resets_at.cast_signed()).unwrap();
    assert_fits(&dog.wait(S, "limited"), json!({"reason": "model_limit", "until": until}));
});

real!(a_subscription_or_a_cloud_login_that_cannot_be_used_asks_a_person, |dog| {
    let message = "OAuth authentication is currently not allowed for this organization.";
    let error = json!({"type": "permission_error", "message": message});
    dog.model().on("job", Reply::Refusal { status: 403, headers: Vec::new(), error });
    let bedrock = ["CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true"];
    let bedrock = bedrock.map(|variable| ["--env", variable]).concat();
    for (name, login, words) in [(S, &SUBSCRIPTION[..], "subscription"), ("aws", &bedrock, "AWS credentials")]
    {
        dog.launch(name, Mode::Headless, &[login, &NO_RETRIES].concat());
        dog.ok(&["send", name, "the job"]);
        let session = dog.wait(name, "needs_input");
        assert_eq!(session["reason"], "login");
        assert_has(session["detail"].as_str().unwrap(), words);
    }
});

real_in_both_modes!(the_reserve_is_left_alone_by_automatic_prompts, |dog, mode| {
    dog.model().on("", Reply::Metered { percent: 93, resets_at: in_seconds(3 * 86400) });
    start(dog, S, mode, &[]);
    dog.ask(S, "hello");
    dogwatch_testkit::eventually("the headroom", || {
        (dog.json(&["limits"])[0]["week"]["used_percent"] == 93).then_some(())
    });
    start(dog, "eager", Mode::Headless, &["--until-done", "--set", "recovery.reserve=10"]);
    dog.model().on("", Reply::text("with no word of the allowance"));
    dog.ask("eager", "a person's message");
    dog.event(json!({"session": "eager", "kind": "skipped", "reason": "reserve"}));
    assert_eq!(dog.model().requests().len(), 2);
    assert_has(&dog.ok(&["limits"]), "7% left");
});

real_in_both_modes!(a_transient_error_is_continued_up_to_the_cap, |dog, mode| {
    dog.configure("[recovery]\nbackoff = '100ms'\nmax_continues = 2");
    dog.launch(S, mode, &NO_RETRIES);
    dog.model().once("once", Reply::ServerError);
    assert_has(&dog.ask(S, "fail once"), "ack: [dogwatch]");

    dog.model().on("", Reply::ServerError);
    dog.ok(&["send", S, "fail always"]);
    dog.event(json!({"kind": "skipped", "reason": "continue_cap"}));
    assert_eq!(
        (dog.times_in_history("[dogwatch]"), &dog.json(&["inbox"])[0]["kind"]),
        (3, &json!("unfinished"))
    );
});

real!(a_throttle_with_no_time_is_probed_with_backoff, |dog| {
    dog.configure("[recovery]\nbackoff = '250ms'");
    dog.model().once("job", Reply::Throttled { retry_after: 3600 });
    dog.launch(S, Mode::Headless, &[]);
    assert_has(&dog.ask(S, "the job"), "ack: [dogwatch]");
    dog.event(json!({"state": "limited", "reason": "throttled", "until": null}));
});

real_in_both_modes!(a_bad_login_asks_once_and_refresh_env_brings_the_new_key, |dog, mode| {
    dog.model().once("job", Reply::Unauthorized);
    dog.model().once("key", Reply::bash("echo $MADE_UP_KEY $CLAUDE_CODE_MAX_RETRIES"));
    dog.launch(S, mode, &[&NO_RETRIES[..], &["-m", "the job", "--", "--allowedTools", "Bash"]].concat());
    assert_eq!(dog.wait(S, "needs_input")["reason"], "login");
    dog.ok(&["send", S, "which key?"]);
    kill(dog.pid(S));
    dog.event(json!({"run": 2, "state": "needs_input", "reason": "login"}));
    assert_eq!(dog.model().requests().len(), 1);

    let elsewhere = dog
        .command(&["restart", S, "--refresh-env"])
        .env("CLAUDE_CONFIG_DIR", "/tmp/other")
        .output()
        .unwrap();
    assert_has(&text(&elsewhere.stderr), "would not find the conversation");
    assert!(
        dog.command(&["restart", S, "--refresh-env"]).env("MADE_UP_KEY", "new").status().unwrap().success()
    );
    dog.model().wait_for(|request| request.tool_results == ["new 0"]);
});
