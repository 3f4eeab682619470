//! A model that makes the same tool call over and over.

use dogwatch_testkit::{Gate, Reply, eventually};
use serde_json::json;

use super::follow_up;
use super::vendors::Vendor;
use crate::support::*;

pub fn is_told_of_a_tool_loop(dog: &Dog, vendor: &Vendor) {
    follow_up::starts_finished(dog, vendor);
    let gate = Gate::new();
    dog.model().once("", Reply::gated("it has ", &gate, "come"));
    (0..20).for_each(|_| dog.model().once("", Reply::bash("echo same")));
    dog.ok(&["send", S, "poll"]);
    assert_loop_is_told(dog, "it has made");
    assert!(dog.events_like(&json!({"kind": "interrupt"})).is_empty());
    gate.open();
    dog.wait(S, "idle");
    assert_eq!((dog.json(&["inbox"]), dog.statuses(S)), (json!([]), vec!["answered".to_owned(); 2]));
    follow_up::is_still_done(dog, vendor);
    follow_up::shows_its_tool_and_is_nudged_for_new_work(dog);
}

/// Allows each call of `echo same` that the agent asks about.
#[track_caller]
pub fn assert_loop_is_told(dog: &Dog, words: &str) {
    let item = eventually("the loop to be in the inbox", || {
        let item = dog.json(&["inbox"])[0].clone();
        if let Some(request) = item["request"].as_str() {
            dog.output(&["answer", S, "allow", "--request", request]);
        }
        (item["kind"] == "repeating").then_some(item)
    });
    assert_has(item["detail"].as_str().unwrap(), "echo same");
    assert_has(&dog.ok(&["ls"]), words);
    assert_has(&dog.ok(&["why", S]), "20 identical calls");
}
