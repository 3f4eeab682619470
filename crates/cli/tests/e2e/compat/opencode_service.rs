//! OpenCode 2's background service, which continues whatever work it finds claimed when it starts.

use std::process::Stdio;

use dogwatch_testkit::{Gate, Reply, eventually};
use serde_json::json;

use crate::conformance::session::*;
use crate::support::*;

const ITS_NOTICE: &str = "The server restarted";

pub fn leaves_a_session_alone(dog: &Dog) {
    abandon_a_turn(dog, "left behind");
    let (subtask, turn) = (Gate::new(), Gate::new());
    dog.model().once("another session.\nthe errand", Reply::Trickle(subtask.clone()));
    let task =
        json!({"description": "errand", "prompt": "the errand", "agent": "general", "background": true});
    dog.model().once("delegate", Reply::tool("subagent", task));
    dog.ask(S, "delegate");
    dog.model().wait_for(|request| request.text.ends_with("the errand"));
    send_to_model(dog, "the long turn", Reply::Trickle(turn.clone()));

    let started = dog.sandbox.command("opencode").args(["service", "start"]).output().unwrap();
    assert!(started.status.success(), "{started:?}");
    dog.model()
        .wait_for(|request| request.text.contains(ITS_NOTICE) && request.history[0].contains("left behind"));
    subtask.open();
    turn.open();
    eventually("the errand's result", || dog.ok(&["logs", S]).contains("ack: <subagent").then_some(()));
    assert_eq!(dog.ask(S, "afterwards"), "ack: afterwards");

    let mut continued = dog.model().requests();
    continued.retain(|request| request.history.iter().any(|text| text.contains(ITS_NOTICE)));
    assert_eq!(continued.len(), 1, "{continued:#?}");
}

/// The user's own, which the service is right to continue.
fn abandon_a_turn(dog: &Dog, text: &str) {
    dog.model().once(text, Reply::Trickle(Gate::new()));
    let mut command = dog.sandbox.command("opencode");
    let mut client = command.args(["run", "--standalone", text]).stdin(Stdio::null()).spawn().unwrap();
    dog.model().wait_for(|request| request.text.contains(text));
    client.kill().unwrap();
    client.wait().unwrap();
    eventually("its server to end", || (!dog.model().is_replying()).then_some(()));
}
