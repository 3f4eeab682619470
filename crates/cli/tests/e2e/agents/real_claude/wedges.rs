//! Wedges are healed, and slow work is left alone.

use dogwatch_testkit::process::{self, Signal};
use dogwatch_testkit::{Gate, Reply, Tmux, eventually};
use serde_json::{Value, json};

use crate::support::*;

const SHORT_TIMEOUTS: &str = "[watch]\nwedge_after = '4s'";

fn remedies(dog: &Dog) -> Vec<Value> {
    dog.events_like(&json!({"kind": "healing"})).iter().map(|event| event["remedy"].clone()).collect()
}

/// Not before the model has the request, or a slow start would be the wedge.
fn be_impatient_with(dog: &Dog, prompt: &str) {
    dog.model().wait_for(|request| request.text.contains(prompt));
    dog.configure(SHORT_TIMEOUTS);
}

fn assert_left_alone(dog: &Dog) {
    assert_fits(&dog.show(S), json!({"state": "working", "health": "ok", "run": 1}));
}

real_in_both_modes!(a_stall_is_interrupted_and_continued, |dog, mode| {
    dog.configure(SHORT_TIMEOUTS);
    let gate = Gate::new();
    dog.model().once("stall", Reply::Stall);
    dog.model().once("[dogwatch]", Reply::Trickle(gate.clone()));
    dog.start(mode);
    dog.ok(&["send", S, "stall"]);
    dog.event(json!({"state": "wedged", "reason": "stalled"}));
    dog.model().wait_for(|request| request.text.contains("[dogwatch]"));
    assert_fits(&dog.wait(S, "working"), json!({"health": "degraded", "health_reason": "stalled"}));
    let why = dog.ok(&["why", S]);
    assert_has(&why, "the model sent nothing for 4s");
    assert_has(&why, "healing: interrupting the turn");

    gate.open();
    assert_fits(&dog.wait(S, "idle"), json!({"health": "ok", "run": 1}));
    assert_eq!((dog.statuses(S), dog.times_in_history("stall")), (vec!["answered".to_owned(); 2], 1));
});

real_in_both_modes!(a_hang_is_healed_with_the_prompt_in_the_history_once, |dog, mode| {
    dog.model().once("hang", Reply::Hang);
    dog.start(mode);
    dog.ok(&["send", S, "hang\non\nmany\nlines"]);
    be_impatient_with(dog, "hang");
    dog.event(json!({"status": "answered"}));
    dog.wait(S, "idle");
    assert_eq!((remedies(dog), dog.times_in_history("hang\non")), (vec![json!("interrupt")], 1));
    assert_eq!(dog.times_in_history("[dogwatch]"), usize::from(mode == Mode::Headless));
    assert_eq!(dog.show(S)["health"], "ok");
});

real!(a_hang_on_a_typed_prompt_is_healed_without_touching_the_box, |dog| {
    dog.model().once("hang", Reply::Hang);
    dog.start(Mode::Terminal);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.type_text("hang");
    pane.wait_for("hang");
    pane.press("Enter");
    be_impatient_with(dog, "hang");
    dog.idle_in_run(S, 2);
    assert_eq!((remedies(dog), dog.times_in_history("hang")), (vec![json!("restart")], 1));
});

real_in_both_modes!(a_frozen_process_is_restarted_and_resumed, |dog, mode| {
    dog.configure(SHORT_TIMEOUTS);
    dog.model().once("work", Reply::Trickle(Gate::new()));
    dog.start(mode);
    dog.ok(&["send", S, "work"]);
    dog.event(json!({"status": "received"}));
    let agent = dog.pid(S);
    process::signal(agent, Signal::STOP);
    dog.event(json!({"state": "wedged", "reason": "frozen"}));
    assert_eq!(dog.idle_in_run(S, 2)["health"], "ok");
    assert_eq!((process::is_alive(agent), dog.times_in_history("[dogwatch]")), (false, 1));
    assert_has(&dog.ok(&["why", S]), "frozen");
});

real_in_both_modes!(a_wedge_that_nothing_heals_ends_in_failed, |dog, mode| {
    dog.model().on("", Reply::Stall);
    dog.launch(S, mode, &["-m", "stall"]);
    be_impatient_with(dog, "stall");
    assert_fits(&dog.wait(S, "failed"), json!({"reason": "stalled", "pid": null, "needs_person": true}));
    assert_eq!(
        (remedies(dog), dog.model().requests().len()),
        (vec![json!("interrupt"), json!("restart"), json!("give_up")], 3)
    );
    assert_has(&dog.ok(&["inbox"]), "even after a restart");
});

real_in_both_modes!(a_silent_tool_is_left_alone_even_after_another_beside_it_has_ended, |dog, mode| {
    dog.configure(SHORT_TIMEOUTS);
    dog.model().once("tools", Reply::Bashes(vec!["true".into(), "sleep 4242".into()]));
    dog.start(mode);
    dog.ok(&["send", S, "tools"]);
    dog.tool_is_running(S, "sleep 4242");
    dog.outlast_wedge_after("clock");
    assert_left_alone(dog);
});

real_in_both_modes!(a_tool_is_wedged_only_once_it_neither_works_nor_prints, |dog, mode| {
    dog.configure("[watch]\nwedge_after = '4s'\ntool_wedge_after = '4s'");
    dog.model().once("tool", Reply::bash("until [ -e quiet ]; do echo .; sleep 0.5; done; sleep 4242"));
    dog.start(mode);
    dog.ok(&["send", S, "tool"]);
    eventually("the tool", || dog.ok(&["logs", S]).contains("quiet").then_some(()));
    dog.outlast_wedge_after("clock");
    assert_left_alone(dog);
    dog.sandbox.write("quiet", "");
    dog.event(json!({"session": S, "state": "wedged", "reason": "tool_stalled"}));
    assert_fits(&dog.wait(S, "idle"), json!({"health": "ok", "run": 1}));
    eventually("the tool to end", || process::find("sleep 4242").is_empty().then_some(()));
});

real_in_both_modes!(waiting_for_the_providers_retry_is_no_wedge, |dog, mode| {
    dog.configure(SHORT_TIMEOUTS);
    dog.model().once("busy", Reply::Throttled { retry_after: 40 });
    dog.launch(S, mode, &["-m", "busy"]);
    dog.event(json!({"status": "received"}));
    dog.outlast_wedge_after("clock");
    assert_left_alone(dog);
});
