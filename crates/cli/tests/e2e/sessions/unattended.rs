//! The daemon's part in a night, with the scripted agent: switches, settings and faults of the observer.

use dogwatch_testkit::eventually;
use dogwatch_testkit::process::{self, Signal};
use serde_json::json;

use crate::support::*;

fn start_idle(dog: &Dog, name: &str, more: &[&str]) {
    dog.start_scripted(name, more);
    dog.wait(name, "idle");
}

scripted!(auto_off_covers_later_sessions_and_plan_tells_what_recovery_would_do, |dog| {
    dog.ok(&["auto", "off"]);
    dog.kill_daemon();
    start_idle(dog, S, &["--set", "recovery.resume=dry-run"]);
    assert_eq!(dog.json(&["plan"]), json!([]));
    kill(dog.pid(S));
    dog.event(json!({"kind": "skipped", "reason": "auto_off"}));
    assert_fits(&dog.json(&["plan"])[0], json!({"session": S, "action": "skip", "reason": "auto_off"}));

    dog.ok(&["auto", "on"]);
    dog.event(json!({"kind": "skipped", "reason": "dry_run"}));
    let events = dog.events().len();
    assert_fits(&dog.json(&["plan"])[0], json!({"action": "resume", "reason": "killed"}));
    assert_eq!((dog.events().len(), &dog.show(S)["run"]), (events, &json!(1)));
});

scripted!(set_applies_to_one_session_and_outlives_the_daemon_and_a_config_edit, |dog| {
    start_idle(dog, "patient", &[]);
    start_idle(dog, S, &["--set", " watch.wedge_after = 1s "]);
    dog.configure("[watch]\nwedge_after = '1h'");
    dog.kill_daemon();
    dog.ok(&["send", "patient", "get stuck"]);
    assert_has(&dog.ask(S, "get stuck"), "[dogwatch]");
    assert_fits(&dog.show("patient"), json!({"state": "working", "health": "ok"}));
});

scripted!(a_bad_setting_or_mark_gets_one_sentence_and_leaves_nothing, |dog| {
    let cases = [
        ("watch.wedge_aftr=1h", "did you mean watch.wedge_after?"),
        ("wedge_after=1h", "did you mean watch.wedge_after?"),
        ("watch.wedge_after=5", "is not a duration"),
        ("recovery.max_nudges=many", "a whole number"),
        ("recovery.reserve=101", "more than 100"),
        ("recovery.per_tick=9", "belongs in config.toml"),
    ];
    for (setting, cause) in cases {
        assert_has(&dog.fails(&["run", "scripted", "--headless", "--set", setting]), cause);
    }
    assert_eq!(dog.json(&["ls", "--all"]), json!([]));
    start_idle(dog, S, &[]);
    assert_has(&dog.fails(&["mark", "dne", "--session", S]), "did you mean done?");
    assert_has(&dog.fails(&["mark", "done", "--session", S, "--note", &"x".repeat(5000)]), "limit of 4 KiB");
    assert_eq!(dog.command(&["mark", "done"]).current_dir("/").output().unwrap().status.code(), Some(2));
    assert_eq!(dog.ok(&["mark", "User-Review", "--session", S]), "s: task user_review");
});

scripted!(stop_at_and_sleep_after_fire_by_themselves, |dog| {
    dog.start_scripted("dozes", &["--set", "watch.sleep_after=500ms", "-m", "hello"]);
    dog.start_scripted("stops", &["--stop-at", "5s", "-m", "take your time"]);
    assert_eq!(dog.wait("stops", "stopped")["reason"], "stop_at");
    assert_eq!(dog.wait("dozes", "asleep")["reason"], "unused");
    assert_eq!(dog.ask("dozes", "again"), "done: again");
});

scripted!(the_host_is_kept_awake_only_while_a_session_works, |dog| {
    let until_awake = |wanted| {
        eventually("the hold", || (dog.sandbox.home().join("awake").exists() == wanted).then_some(()))
    };
    dog.start_scripted(S, &["-m", "take your time"]);
    until_awake(true);
    dog.configure("[watch]\nkeep_awake = false");
    until_awake(false);
    dog.configure("");
    until_awake(true);
    dog.ok(&["interrupt", S]);
    until_awake(false);
});

scripted!(a_session_started_after_a_power_cut_supersedes_the_one_that_had_its_directory, |dog| {
    start_idle(dog, S, &["--set", "recovery.resume=dry-run"]);
    dog.cut_power();
    start_idle(dog, "newer", &[]);
    eventually("the verdict", || (dog.json(&["plan"])[0]["reason"] == "superseded").then_some(()));
});

scripted!(after_a_power_cut_the_window_counts_from_when_the_host_was_last_up, |dog| {
    start_idle(dog, "recent", &[]);
    start_idle(dog, "old", &["--set", "recovery.window=1s"]);
    dog.cut_power();
    let cut_at = std::time::Instant::now();
    eventually("the window to pass", || (cut_at.elapsed().as_millis() > 1100).then_some(()));
    dog.idle_in_run("recent", 2);
    dog.event(json!({"session": "old", "kind": "skipped", "reason": "outside_window"}));
});

scripted!(time_in_which_the_daemon_stood_still_counts_against_no_session, |dog| {
    dog.start_scripted(S, &["--set", "watch.wedge_after=5s", "-m", "get stuck"]);
    dog.event(json!({"status": "received"}));
    let daemon = number(&dog.json(&["daemon", "status"])["pid"]);
    process::signal(daemon, Signal::STOP);
    let stopped_at = std::time::Instant::now();
    eventually("wedge_after to pass", || (stopped_at.elapsed().as_secs() >= 7).then_some(()));
    process::signal(daemon, Signal::CONT);
    let [noticed, wedged] =
        [json!({"kind": "notice"}), json!({"state": "wedged"})].map(|pattern| dog.event(pattern));
    assert_has(noticed["detail"].as_str().unwrap(), "unobserved");
    let [from, to] =
        [noticed, wedged].map(|event| event["at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert!(to.duration_since(from).as_millis() >= 4900, "{from} {to}");
});
