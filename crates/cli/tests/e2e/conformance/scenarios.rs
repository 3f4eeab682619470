//! Each is judged by what the model received and by the process table, as well as by dogwatch's own word.

use dogwatch_testkit::{Gate, Reply, eventually, process};
use serde_json::{Value, json};

use super::vendors::Vendor;
use crate::support::*;

const TOOL: &str = "touch started; sleep 4242";

fn start(dog: &Dog, vendor: &Vendor) -> Value {
    vendor.files.iter().for_each(|(path, contents)| drop(dog.sandbox.write(path, contents)));
    dog.ok(&[&["run", vendor.agent, "--name", S, "-d"], vendor.flags, &["--"], vendor.args].concat());
    dog.wait(S, "idle")
}

/// Returns once the model has the message, and the agent has saved it.
fn send_to_model(dog: &Dog, text: &str, reply: Reply) -> String {
    dog.model().once(text, reply);
    let id = dog.ok(&["send", S, text]);
    dog.model().wait_for(|request| request.text.contains(text));
    dog.event(json!({"id": id, "status": "received"}));
    id
}

fn pending(dog: &Dog) -> Value {
    dog.wait(S, "needs_input");
    dog.json(&["inbox"])[0].clone()
}

fn start_tool(dog: &Dog) {
    send_to_model(dog, "a long job", Reply::bash(TOOL));
    pending(dog);
    dog.ok(&["answer", S, "allow"]);
    eventually("the tool to run", || dog.sandbox.work().join("started").exists().then_some(()));
    dog.wait(S, "working");
}

fn assert_each_once(dog: &Dog, texts: &[&str]) {
    for text in texts {
        assert_eq!(dog.times_in_history(text), 1, "{text:?} in {:?}", dog.model().last_history());
    }
}

fn tool_is_gone() -> bool {
    process::find("sleep 4242").is_empty()
}

pub fn checks_in(dog: &Dog, vendor: &Vendor) {
    let session = start(dog, vendor);
    assert_fits(&session, json!({"agent": vendor.agent, "health": "ok", "run": 1}));
    assert!(session["conversation"].is_string() && process::is_alive(number(&session["pid"])));
    assert_eq!(dog.model().requests(), []);
}

pub fn replies_with_any_text(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    for text in ["/help me", "!touch never", "two\nlines \"é\" 🐕 $HOME \\"] {
        dog.ask(S, text);
        assert_each_once(dog, &[text]);
    }
    assert!(!dog.sandbox.work().join("never").exists());
    assert_has(&dog.ok(&["logs", S]), "> hello\n\n● ack: hello");
    assert!(dog.show(S)["usage"]["output_tokens"].as_u64() > Some(0));
}

pub fn queues_in_order(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    let gate = Gate::new();
    send_to_model(dog, "first", Reply::gated("held ", &gate, "back"));
    ["second", "third"].iter().for_each(|text| drop(dog.ok(&["send", S, text])));
    assert_fits(&dog.show(S), json!({"state": "working", "queued": 2}));
    gate.open();
    dog.wait(S, "idle");
    let replies: Vec<Value> = dog.messages(S).iter().map(|message| message["reply"].clone()).collect();
    assert_eq!(replies, ["held back", "ack: second", "ack: third"]);
    assert_eq!(dog.model().last_history(), ["first", "second", "third"]);
}

pub fn asks_for_permission(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    for (answer, file) in [("allow", "allowed"), ("deny", "denied")] {
        send_to_model(dog, &format!("make {file}"), Reply::bash(format!("touch {file}")));
        let asked = pending(dog);
        assert_eq!(asked["kind"], "permission");
        assert_has(asked["detail"].as_str().unwrap(), &format!("touch {file}"));
        assert_has(&dog.fails(&["answer", S, "maybe"]), "can't take that answer");
        dog.ok(&["answer", S, answer, "--request", asked["request"].as_str().unwrap()]);
        dog.wait(S, "idle");
        assert_eq!(dog.sandbox.work().join(file).exists(), answer == "allow");
    }
    assert_eq!(dog.messages(S).len(), 2);
}

pub fn asks_a_question(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    send_to_model(dog, "choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
    assert_fits(
        &pending(dog),
        json!({"kind": "question", "detail": "Which drink?", "options": ["Tea", "Coffee"]}),
    );
    dog.ok(&["answer", S, "2"]);
    dog.wait(S, "idle");
    assert_has(&dog.model().requests().pop().unwrap().tool_results[0], "Coffee");
}

pub fn is_interrupted(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    send_to_model(dog, "go on and on", Reply::Trickle(Gate::new()));
    dog.ok(&["interrupt", S]);
    dog.wait(S, "idle");
    send_to_model(dog, "make a file", Reply::bash("touch never"));
    pending(dog);
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "next"), "ack: next");
    assert_eq!(dog.statuses(S), ["cancelled", "cancelled", "answered"]);
    assert!(!dog.sandbox.work().join("never").exists());
}

pub fn waits_out_a_limit(dog: &Dog, vendor: &Vendor) {
    dog.configure("[recovery]\nlimit_grace = '1s'");
    start(dog, vendor);
    // Far enough off that an agent doesn't just sit it out in silence.
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 40;
    send_to_model(dog, "the job", Reply::UsageLimit { resets_at });
    let until: jiff::Timestamp = dog.wait(S, "limited")["until"].as_str().unwrap().parse().unwrap();
    assert!(until.as_second().abs_diff(resets_at.cast_signed()) <= 5, "{until}");
    dog.ok(&["send", S, "then this"]);
    assert_eq!(dog.model().requests().len(), 1);
    dog.wait(S, "idle");
    assert_each_once(dog, &["the job", "then this"]);
    assert_eq!((dog.statuses(S)[0].as_str(), dog.model().requests().len()), ("answered", 3));
}

pub fn asks_for_a_login(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    dog.model().on("", Reply::Unauthorized);
    dog.ok(&["send", S, "the job"]);
    dog.ok(&["send", S, "then this"]);
    assert_eq!(pending(dog)["kind"], "login");
    dog.event(json!({"kind": "message", "status": "failed"}));
    assert_eq!(dog.statuses(S), ["failed", "queued"]);

    dog.model().on("", Reply::text("welcome back"));
    dog.ok(&["resume", S]);
    dog.wait(S, "idle");
    assert_each_once(dog, &["the job", "then this"]);

    dog.model().on("", Reply::Forbidden);
    dog.ok(&["send", S, "one more"]);
    assert_eq!(pending(dog)["kind"], "login");
}

pub fn is_healed_of_a_stall(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    // The first turn of some agents is slow to begin.
    dog.ask(S, "hello");
    dog.configure("[watch]\nwedge_after = '5s'");
    for (text, reply) in [("a stall", Reply::Stall), ("a hang", Reply::Hang)] {
        dog.model().once(text, reply);
        dog.ask(S, text);
        assert_each_once(dog, &[text]);
    }
    assert_eq!(dog.events_like(&json!({"state": "wedged", "reason": "stalled"})).len(), 2);
    assert_fits(&dog.show(S), json!({"health": "ok", "run": 1}));
}

pub fn is_left_alone_when_slow(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    let gate = Gate::new();
    send_to_model(dog, "slowly", Reply::Trickle(gate.clone()));
    dog.configure("[watch]\nwedge_after = '4s'");
    dog.outlast_wedge_after("during-stream");
    gate.open();
    dog.wait(S, "idle");
    start_tool(dog);
    dog.outlast_wedge_after("during-tool");
    assert!(dog.events_like(&json!({"session": S, "state": "wedged"})).is_empty());
}

pub fn is_resumed_after_a_crash(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    dog.ask(S, "remember this");
    send_to_model(dog, "the cut turn", Reply::Trickle(Gate::new()));
    dog.ok(&["send", S, "the queued one"]);
    let before = dog.show(S);
    kill(number(&before["pid"]));
    assert_eq!(dog.idle_in_run(S, 2)["conversation"], before["conversation"]);
    assert_each_once(dog, &["remember this", "the cut turn", "[dogwatch]", "the queued one"]);
    assert_eq!(dog.statuses(S), ["answered"; 4]);

    let requests = dog.model().requests().len();
    kill(dog.pid(S));
    dog.idle_in_run(S, 3);
    assert_eq!((dog.messages(S).len(), dog.model().requests().len()), (4, requests));
}

pub fn starts_afresh_if_never_prompted(dog: &Dog, vendor: &Vendor) {
    kill(number(&start(dog, vendor)["pid"]));
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    assert_eq!((dog.model().last_history(), &dog.show(S)["run"]), (vec!["hello".to_owned()], &json!(2)));
}

pub fn outlives_the_daemon(dog: &Dog, vendor: &Vendor) {
    let agent = start(dog, vendor)["pid"].clone();
    let gate = Gate::new();
    send_to_model(dog, "first", Reply::gated("held ", &gate, "back"));
    dog.ok(&["send", S, "second"]);
    dog.kill_daemon();
    gate.open();
    assert_fits(&dog.wait(S, "idle"), json!({"run": 1, "pid": agent}));
    assert_eq!(dog.messages(S)[0]["reply"], "held back");
    assert_eq!(dog.model().last_history(), ["first", "second"]);
}

pub fn outlives_its_holder_or_is_resumed(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    dog.ask(S, "before");
    let agent = dog.pid(S);
    kill(dog.holder(S));
    dog.idle_in_run(S, 2);
    assert!(!process::is_alive(agent));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "after"]);
}

pub fn leaves_nothing_behind(dog: &Dog, vendor: &Vendor) {
    start(dog, vendor);
    start_tool(dog);
    kill(dog.pid(S));
    dog.event(json!({"run": 2, "kind": "started"}));
    assert!(tool_is_gone());

    let id = dog.idle_in_run(S, 2)["id"].as_str().unwrap().to_owned();
    dog.ok(&["stop", S]);
    let is_of_session = |folder: &std::path::PathBuf| {
        std::fs::read(folder.join("environ")).is_ok_and(|variables| text(&variables).contains(&id))
    };
    assert_eq!(files_in("/proc".into()).into_iter().find(is_of_session), None);
}

pub fn sleeps_and_wakes(dog: &Dog, vendor: &Vendor) {
    let agent = number(&start(dog, vendor)["pid"]);
    dog.ask(S, "before");
    dog.ok(&["sleep", S]);
    assert!(!process::is_alive(agent));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "after"]);
}

pub fn passes_smoke(dog: &Dog, vendor: &Vendor) {
    let smoke = [&["smoke", vendor.agent, "--turn"], vendor.flags, &["--"], vendor.args].concat();
    assert_has(&dog.ok(&smoke), "replied: ack: This is a smoke test");
    let refused = dog.output(&[&smoke[..], &["--no-such-flag"]].concat());
    assert_eq!(refused.status.code(), Some(1));
    // Some read `--no-` as a negation, and name the rest.
    assert_has(&text(&refused.stderr), "such-flag");
    assert!(!dog.home().exists() && process::find("dogwatch").is_empty());
}
