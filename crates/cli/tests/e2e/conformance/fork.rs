//! A fork of a session that is in mid-turn, and crashes before and after its own first prompt.

use dogwatch_testkit::{Gate, Reply};
use serde_json::{Value, json};

use super::session::*;
use super::vendors::{Forks, Price, Vendor};
use crate::support::*;

const FORK: &str = "copy";

pub fn is_forked(dog: &Dog, vendor: &Vendor) {
    dog.configure("[recovery]\nbackoff = '10ms'");
    let source = start(dog, vendor, &[])["conversation"].clone();
    dog.ask(S, "shared");
    let gate = Gate::new();
    send_to_model(dog, "under way", Reply::gated("held ", &gate, "back"));
    dog.ok(&["fork", S, "-n", FORK, "-d"]);
    dog.wait(FORK, "idle");
    assert_has_done_nothing(dog);
    gate.open();
    dog.ask(S, "in the source");

    kill(dog.pid(FORK));
    dog.idle_in_run(FORK, 2);
    assert_has_done_nothing(dog);
    assert_eq!(dog.ask(FORK, "one in the fork"), "ack: one in the fork");
    assert_each_once(dog, &["shared", "under way", "one in the fork"]);
    dog.ask(S, "last");
    assert_eq!(dog.model().last_history(), ["shared", "under way", "in the source", "last"]);

    let copy = dog.show(FORK)["conversation"].clone();
    kill(dog.pid(FORK));
    dog.ask(FORK, "two in the fork");
    assert_each_once(dog, &["shared", "under way", "one in the fork", "two in the fork"]);
    let copies_again = usize::from(vendor.forks == Forks::AtItsFirstPrompt);
    assert_eq!(["in the source", "last"].map(|text| dog.times_in_history(text)), [copies_again, 0]);

    assert_ne!(copy, source);
    for (name, conversation, run, replies) in [(S, source, 1, 4), (FORK, copy, 3, 2)] {
        let session = dog.wait(name, "idle");
        assert_fits(&session, json!({"conversation": conversation, "run": run}));
        assert_eq!(dog.statuses(name), vec!["answered"; replies]);
        assert_usage(&session["usage"], replies as u64, vendor.price);
    }
    assert_eq!(dog.model().served(), 6);
}

#[track_caller]
fn assert_has_done_nothing(dog: &Dog) {
    assert_usage(&dog.show(FORK)["usage"], 0, Price::Untold);
    for kind in ["turn", "message"] {
        assert_eq!(dog.events_like(&json!({"session": FORK, "kind": kind})), [] as [Value; 0]);
    }
}
