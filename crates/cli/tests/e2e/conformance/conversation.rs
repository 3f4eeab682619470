//! Messages, requests, interrupts and the provider's refusals.

use dogwatch_testkit::{Gate, Reply, process};
use serde_json::json;

use super::commands;
use super::reading;
use super::session::*;
use super::vendors::Vendor;
use crate::support::*;

pub fn converses(dog: &Dog, vendor: &Vendor) {
    dog.configure("[recovery]\nlimit_grace = '1s'");
    reading::leave_work_uncommitted(dog);
    commands::install(dog, vendor);
    checks_in(dog, vendor);
    replies_with_any_text(dog);
    queues_in_order(dog);
    streams_its_reply(dog);
    reading::is_searched_and_read(dog);
    asks_for_permission(dog);
    if vendor.asks_questions {
        asks_a_question(dog);
    }
    is_interrupted(dog);
    if vendor.tells_of_limits {
        waits_out_a_limit(dog);
    }
    commands::runs_its_commands(dog, vendor);
    asks_for_a_login(dog);
}

fn checks_in(dog: &Dog, vendor: &Vendor) {
    let session = start(dog, vendor, &[]);
    assert_fits(&session, json!({"agent": vendor.agent, "health": "ok", "run": 1}));
    assert!(session["conversation"].is_string() && process::is_alive(number(&session["pid"])));
    assert_eq!(dog.model().requests(), []);
}

fn replies_with_any_text(dog: &Dog) {
    assert_eq!(dog.ok(&["send", "hello", "--wait", "--timeout", "60s"]), "ack: hello");
    for text in ["/help me", "!touch never", "two\nlines \"é\" 🐕 $HOME \\"] {
        dog.ask(S, text);
        assert_each_once(dog, &[text]);
    }
    assert!(!dog.sandbox.work().join("never").exists());
    assert_has(&dog.ok(&["logs", S]), "> hello\n\n● ack: hello");
    assert!(dog.show(S)["usage"]["output_tokens"].as_u64() > Some(0));
}

fn queues_in_order(dog: &Dog) {
    let (since, gate) = (Since::now(dog), Gate::new());
    send_to_model(dog, "first", Reply::gated("held ", &gate, "back"));
    ["second", "third"].iter().for_each(|text| drop(dog.ok(&["send", S, text])));
    assert_fits(&dog.show(S), json!({"state": "working", "queued": 2}));
    gate.open();
    dog.wait(S, "idle");
    assert_eq!(since.messages("reply"), ["held back", "ack: second", "ack: third"]);
    since.assert_history_gained(&["first", "second", "third"]);
}

/// Each piece of the reply is shown once: as `partial`, until it is an entry.
fn streams_its_reply(dog: &Dog) {
    let (mut page, gate) = (dog.newest_entries(0), Gate::new());
    send_to_model(dog, "tell me", Reply::gated("A **bold** start\n", &gate, "and an end"));
    while page.partial.as_deref().map(str::trim) != Some("A **bold** start") {
        page = dog.page_after(&page);
    }
    gate.open();
    while !page.entries.iter().any(|entry| entry.text == "A **bold** start\nand an end") {
        assert!(page.partial.as_ref().is_none_or(|text| text.starts_with("A **bold** start")), "{page:?}");
        page = dog.page_after(&page);
    }
    assert_eq!((page.partial, dog.newest_entries(0).partial), (None, None));
    dog.wait(S, "idle");
}

fn asks_for_permission(dog: &Dog) {
    let since = Since::now(dog);
    for (answer, file) in [("allow", "allowed"), ("deny", "denied")] {
        send_to_model(dog, &format!("make {file}"), Reply::bash(format!("touch {file}")));
        let asked = pending(dog);
        assert_eq!(asked["kind"], "permission");
        assert_has(asked["detail"].as_str().unwrap(), &format!("touch {file}"));
        assert_has(&dog.fails(&["answer", S, "maybe"]), "can't take that answer");
        dog.ok(&["answer", S, answer, "--request", asked["request"].as_str().unwrap()]);
        dog.wait(S, "idle");
        assert_eq!(dog.sandbox.work().join(file).exists(), answer == "allow");
        let (call, result) = dog.last_call();
        assert_has(&call.text, &format!("touch {file}"));
        assert_eq!(result.failed, answer == "deny", "{result:?}");
    }
    assert_eq!(since.messages("status").len(), 2);
}

fn asks_a_question(dog: &Dog) {
    send_to_model(dog, "choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
    assert_fits(
        &pending(dog),
        json!({"kind": "question", "detail": "Which drink?", "options": ["Tea", "Coffee"]}),
    );
    dog.ok(&["answer", S, "2"]);
    dog.wait(S, "idle");
    assert_has(&dog.model().requests().pop().unwrap().tool_results[0], "Coffee");
}

fn is_interrupted(dog: &Dog) {
    let since = Since::now(dog);
    send_to_model(dog, "go on and on", Reply::Trickle(Gate::new()));
    dog.ok(&["interrupt", S]);
    dog.wait(S, "idle");
    send_to_model(dog, "make a file", Reply::bash("touch never"));
    pending(dog);
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "next"), "ack: next");
    assert_eq!(since.messages("status"), ["cancelled", "cancelled", "answered"]);
    assert!(!dog.sandbox.work().join("never").exists());
}

fn waits_out_a_limit(dog: &Dog) {
    let since = Since::now(dog);
    // Far enough off that an agent's own wait for it is no short retry.
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 12;
    send_to_model(dog, "the refused job", Reply::UsageLimit { resets_at });
    let until: jiff::Timestamp = dog.wait(S, "limited")["until"].as_str().unwrap().parse().unwrap();
    assert!(until.as_second().abs_diff(resets_at.cast_signed()) <= 5, "{until}");
    dog.ok(&["send", S, "after the reset"]);
    assert_eq!(since.requests(), 1);
    dog.wait(S, "idle");
    assert_each_once(dog, &["the refused job", "after the reset"]);
    assert_eq!((&since.messages("status")[0], since.requests()), (&json!("answered"), 3));
}

fn asks_for_a_login(dog: &Dog) {
    let since = Since::now(dog);
    dog.model().on("", Reply::Unauthorized);
    let id = dog.ok(&["send", S, "the job"]);
    dog.ok(&["send", S, "then this"]);
    assert_eq!(pending(dog)["kind"], "login");
    dog.event(json!({"id": id, "status": "failed"}));
    assert_eq!(since.messages("status"), ["failed", "queued"]);

    dog.model().on("", Reply::text("welcome back"));
    dog.ok(&["resume"]);
    assert_eq!(dog.ok(&["wait", "--timeout", "60s"]), S);
    assert_each_once(dog, &["the job", "then this"]);

    dog.model().on("", Reply::Forbidden);
    dog.ok(&["send", S, "one more"]);
    assert_eq!(pending(dog)["kind"], "login");
}
