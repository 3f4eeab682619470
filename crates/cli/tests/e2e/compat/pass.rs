//! The six steps. Each is judged by what the model received, by files and by the process table.

use std::fs;

use dogwatch_testkit::{Gate, Reply, eventually, process};
use serde_json::json;

use super::row::{Expect, Row};
use super::stage;
use crate::conformance::session::*;
use crate::support::*;

type Step = (&'static str, fn(&Dog));

pub const STEPS: [Step; 6] = [
    ("start", starts),
    ("send", sends),
    ("permission", asks_for_permission),
    ("interrupt", is_interrupted),
    ("crash", is_resumed_after_a_crash),
    ("resume", sleeps_and_wakes),
];

/// Panics at the first thing that is wrong. `begin` hears the name of each step before it is taken.
pub fn run(dog: &Dog, row: &Row, mut begin: impl FnMut(&'static str)) {
    dog.configure("[recovery]\nbackoff = '10ms'");
    let run = stage::set_up(dog, row);
    let run: Vec<&str> = run.iter().map(String::as_str).collect();
    match row.expect {
        Expect::Refusal(cause) => is_refused(dog, &run, cause),
        Expect::Pass => {
            dog.ok(&run);
            for (name, step) in STEPS {
                begin(name);
                step(dog);
            }
        }
    }
    (row.verify)(dog);
}

fn is_refused(dog: &Dog, run: &[&str], cause: &str) {
    let output = dog.output(run);
    // On a busy machine `run` stops waiting before the agent has said anything.
    if output.status.success() {
        assert_has(dog.wait(S, "failed")["detail"].as_str().unwrap(), cause);
    } else {
        assert_has(&text(&output.stderr), cause);
    }
    assert_eq!(dog.model().requests(), []);
}

fn starts(dog: &Dog) {
    let session = dog.wait(S, "idle");
    assert_fits(&session, json!({"health": "ok", "run": 1}));
    assert!(process::is_alive(number(&session["pid"])));
    assert_eq!(dog.model().requests(), []);
}

fn sends(dog: &Dog) {
    const AWKWARD: &str = "two\nlines \"é\" $HOME";
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    dog.ask(S, AWKWARD);
    assert_each_once(dog, &["hello", AWKWARD]);
    assert_eq!(dog.model().requests().len(), 2);
}

fn asks_for_permission(dog: &Dog) {
    for (answer, file) in [("allow", "allowed"), ("deny", "denied")] {
        let is_made = || dog.sandbox.work().join(file).exists();
        send_to_model(dog, &format!("make {file}"), Reply::bash(format!("touch {file}")));
        let asked = pending(dog);
        assert_eq!((&asked["kind"], is_made()), (&json!("permission"), false));
        assert_has(asked["detail"].as_str().unwrap(), &format!("touch {file}"));
        dog.ok(&["answer", S, answer]);
        dog.wait(S, "idle");
        assert_eq!(is_made(), answer == "allow");
    }
}

fn is_interrupted(dog: &Dog) {
    let since = Since::now(dog);
    send_to_model(dog, "go on and on", Reply::Trickle(Gate::new()));
    assert!(dog.model().is_replying());
    dog.ok(&["interrupt", S]);
    eventually("the agent to hang up on the model", || (!dog.model().is_replying()).then_some(()));
    dog.wait(S, "idle");
    assert_eq!(dog.ask(S, "next"), "ack: next");
    assert_eq!((since.requests(), number(&dog.show(S)["run"])), (2, since.run));
}

fn is_resumed_after_a_crash(dog: &Dog) {
    let since = Since::now(dog);
    send_to_model(dog, "the cut turn", Reply::Trickle(Gate::new()));
    dog.ok(&["send", S, "the queued one"]);
    let agent = dog.pid(S);
    let family = with_descendants(agent);
    kill(agent);
    dog.idle_in_run(S, since.run + 1);
    assert_each_once(dog, &["hello", "the cut turn", "[dogwatch]", "the queued one"]);
    assert_are_gone(&family);
    eventually("the model to lose the cut turn's client", || (!dog.model().is_replying()).then_some(()));
}

fn sleeps_and_wakes(dog: &Dog) {
    let (since, family) = (Since::now(dog), with_descendants(dog.pid(S)));
    dog.ok(&["sleep", S]);
    assert_are_gone(&family);
    dog.ok(&["resume", S]);
    dog.idle_in_run(S, since.run + 1);
    assert_eq!(dog.ask(S, "awake"), "ack: awake");
    since.assert_history_gained(&["awake"]);
    assert_eq!(since.requests(), 1);
}

/// Behind a launcher or a wrapper, the real agent is one of these.
fn with_descendants(pid: u32) -> Vec<u32> {
    let threads = files_in(format!("/proc/{pid}/task").into());
    let children: String =
        threads.iter().filter_map(|thread| fs::read_to_string(thread.join("children")).ok()).collect();
    let descendants = children.split_whitespace().flat_map(|child| with_descendants(child.parse().unwrap()));
    descendants.chain([pid]).collect()
}

#[track_caller]
fn assert_are_gone(pids: &[u32]) {
    assert_eq!(pids.iter().find(|&&pid| process::is_alive(pid)), None, "a process outlived its run");
}
