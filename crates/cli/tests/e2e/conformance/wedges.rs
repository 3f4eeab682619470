//! Telling a stall from slow work, and ending work that is left over.

use dogwatch_testkit::{Gate, Reply, process};
use serde_json::json;

use super::session::*;
use super::vendors::Vendor;
use crate::support::*;

const TOOL: &str = "sleep 4242";

pub fn is_healed_only_when_wedged(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor, &[]);
    // The first turn of some agents is slow to begin.
    dog.ask(S, "hello");
    is_healed_of_a_stall(dog);
    is_left_alone_when_slow(dog);
    leaves_nothing_behind(dog);
}

fn wedge_after(dog: &Dog, span: &str) {
    dog.reconfigure(&format!("[watch]\nwedge_after = '{span}'"));
}

fn is_healed_of_a_stall(dog: &Dog) {
    wedge_after(dog, "4s");
    for (text, reply) in [("a stall", Reply::Stall), ("a hang", Reply::Hang)] {
        dog.model().once(text, reply);
        dog.ask(S, text);
        assert_each_once(dog, &[text]);
    }
    assert_eq!(dog.events_like(&json!({"state": "wedged", "reason": "stalled"})).len(), 2);
    assert_fits(&dog.show(S), json!({"health": "ok", "run": 1}));
}

/// Leaves the tool running.
fn is_left_alone_when_slow(dog: &Dog) {
    let wedges = || dog.events_like(&json!({"session": S, "state": "wedged"}));
    let (before, gate) = (wedges(), Gate::new());
    send_to_model(dog, "slowly", Reply::Trickle(gate.clone()));
    wedge_after(dog, "3s");
    dog.outlast_wedge_after("during-stream");
    wedge_after(dog, "1h");
    gate.open();
    dog.wait(S, "idle");
    start_tool(dog, TOOL);
    dog.wait(S, "working");
    // Nothing moves from here on, so a busy machine changes nothing.
    wedge_after(dog, "1s");
    dog.outlast_wedge_after("during-tool");
    assert_eq!(wedges(), before);
}

fn leaves_nothing_behind(dog: &Dog) {
    let others = ["during-stream-1", "during-stream-2", "during-tool-1", "during-tool-2"];
    others.iter().for_each(|name| drop(dog.ok(&["stop", name])));
    dog.configure("[recovery]\nper_tick = 100");
    assert!(!process::find(TOOL).is_empty());
    kill(dog.pid(S));
    dog.event(json!({"session": S, "run": 2, "kind": "started"}));
    assert!(process::find(TOOL).is_empty());

    let id = dog.idle_in_run(S, 2)["id"].as_str().unwrap().to_owned();
    dog.ok(&["stop", S]);
    let is_of_session = |folder: &std::path::PathBuf| {
        std::fs::read(folder.join("environ")).is_ok_and(|variables| text(&variables).contains(&id))
    };
    assert_eq!(files_in("/proc".into()).into_iter().find(is_of_session), None);
}
