//! One conversation through the death of each process around it, with every token counted once.

use dogwatch_testkit::{Gate, Reply, process};
use serde_json::json;

use super::session::*;
use super::vendors::Vendor;
use crate::support::*;

const RESUME_AT_ONCE: &str = "[recovery]\nbackoff = '10ms'\nmax_attempts = 10\nper_tick = 10";

pub fn survives_crashes(dog: &Dog, vendor: &Vendor) {
    dog.configure(RESUME_AT_ONCE);
    start(dog, vendor, &[]);
    starts_afresh_if_never_prompted(dog);
    assert_usage_is_as_served(dog, vendor.price);
    outlives_the_daemon(dog);
    assert_usage_is_as_served(dog, vendor.price);
    sleeps_and_wakes(dog);
    assert_usage_is_as_served(dog, vendor.price);
    outlives_its_holder_or_is_resumed(dog);
    assert_usage_is_as_served(dog, vendor.price);
    is_resumed_after_a_crash(dog);
    assert_usage_is_as_served(dog, vendor.price);
    super::attachments::keeps_files_through_a_crash(dog, vendor.agent);
}

fn starts_afresh_if_never_prompted(dog: &Dog) {
    kill(dog.pid(S));
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    assert_eq!((dog.model().last_history(), &dog.show(S)["run"]), (vec!["hello".to_owned()], &json!(2)));
}

fn outlives_the_daemon(dog: &Dog) {
    let (since, agent, gate) = (Since::now(dog), dog.pid(S), Gate::new());
    send_to_model(dog, "first", Reply::gated("held ", &gate, "back"));
    dog.ok(&["send", S, "second"]);
    dog.kill_daemon();
    gate.open();
    assert_fits(&dog.wait(S, "idle"), json!({"run": since.run, "pid": agent}));
    assert_eq!(since.messages("reply")[0], "held back");
    since.assert_history_gained(&["first", "second"]);
}

fn sleeps_and_wakes(dog: &Dog) {
    let (since, agent) = (Since::now(dog), dog.pid(S));
    dog.ok(&["sleep", S]);
    assert!(!process::is_alive(agent));
    dog.ask(S, "awake");
    since.assert_history_gained(&["awake"]);
}

fn outlives_its_holder_or_is_resumed(dog: &Dog) {
    let (since, agent) = (Since::now(dog), dog.pid(S));
    // This is also how long an idle agent is watched once its holder is gone.
    dog.configure(&format!("{RESUME_AT_ONCE}\n[watch]\nwedge_after = '2s'"));
    kill(dog.holder(S));
    dog.event(json!({"run": since.run + 1, "kind": "started"}));
    dog.configure(RESUME_AT_ONCE);
    dog.idle_in_run(S, since.run + 1);
    assert!(!process::is_alive(agent));
    dog.ask(S, "remember this");
    since.assert_history_gained(&["remember this"]);
}

fn is_resumed_after_a_crash(dog: &Dog) {
    let since = Since::now(dog);
    send_to_model(dog, "the cut turn", Reply::Trickle(Gate::new()));
    dog.ok(&["send", S, "the queued one"]);
    let before = dog.show(S);
    kill(number(&before["pid"]));
    assert_eq!(dog.idle_in_run(S, since.run + 1)["conversation"], before["conversation"]);
    assert_each_once(dog, &["remember this", "the cut turn", "[dogwatch]", "the queued one"]);
    assert_eq!(since.messages("status"), ["answered"; 3]);

    let at_rest = Since::now(dog);
    kill(dog.pid(S));
    dog.idle_in_run(S, at_rest.run + 1);
    assert_eq!((at_rest.messages("status").len(), at_rest.requests()), (0, 0));
}
