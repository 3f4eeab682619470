//! A person in OpenCode's own interface.

use std::net::TcpListener;

use dogwatch_testkit::{Pane, Tmux, eventually};

use super::*;

pub fn attach(tmux: &Tmux) -> Pane {
    let pane = tmux.open(100, 40, "dogwatch attach s");
    pane.wait_for("mock-model");
    pane
}

pub fn submit(pane: &Pane, text: &str) {
    pane.type_text(text);
    pane.wait_for(text);
    pane.press("Enter");
}

/// The other model costs twice as much, which tells where a request went.
pub fn switches_model_for_good(dog: &Dog, pane: &Pane, has_variants: bool) {
    dog.wait(S, "idle");
    pane.press("C-x");
    pane.press("m");
    pane.wait_for("Select model");
    pane.type_text("dear");
    pane.wait_until("the list to be filtered", |screen| {
        screen.lines().any(|line| line.trim() == "dear" || line.contains(" dear "))
    });
    pane.press("Enter");
    if has_variants {
        pane.answer_dialog("Select variant", "Enter");
    }
    pane.wait_until("the list to close", |screen| !screen.contains("Select "));
    submit(pane, "switched");
    dog.model().wait_for(|request| request.text == "switched");
    pane.wait_for("ack: switched");
    let before = dog.wait(S, "idle");
    assert_eq!(before["model"], "mock/dear-model");
    kill(dog.pid(S));
    dog.ask(S, "later");
    let after = dog.wait(S, "idle");
    let [then, now] = [&before, &after].map(|session| session["usage"]["cost_usd"].as_f64().unwrap());
    assert_eq!((&after["model"], ((now - then) * 1e6).round()), (&before["model"], 4800.0));
}

fn run_a_shell_command(dog: &Dog, pane: &Pane) {
    pane.type_text("!");
    pane.wait_for("Shell");
    submit(pane, "echo by-$((6 * 7))");
    eventually("its output", || dog.ok(&["logs", S]).contains("by-42").then_some(()));
}

real!(what_a_person_does_in_the_interface_is_seen, |dog| {
    start(dog, &[]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    assert!(process::find(&password(dog)).is_empty());
    prompts_answers_and_aborts_are_seen(dog, &pane);
    a_shell_command_and_compaction_leave_it_ready(dog, &pane);
    it_keeps_the_session_awake_and_ends_with_a_killed_attach(dog);
});

fn prompts_answers_and_aborts_are_seen(dog: &Dog, pane: &Pane) {
    dog.ask(S, "from outside");
    pane.wait_for("ack: from outside");

    dog.model().once("make it", Reply::bash("touch made"));
    submit(pane, "make it");
    assert_eq!(pending(dog)["detail"], "touch made");
    pane.answer_dialog("Allow once", "Enter");
    dog.wait(S, "idle");
    assert_has(&dog.ok(&["logs", S]), "> make it");
    assert!(dog.sandbox.work().join("made").exists());

    let id = send(dog, "go on and on", Reply::Stall);
    dog.model().wait_for(|request| request.text == "go on and on");
    let screen = pane.wait_for("interrupt");
    assert!(screen.find("tool done") < screen.find("go on and on"), "{screen}");
    pane.press("Escape");
    pane.wait_for("again to interrupt");
    pane.press("Escape");
    dog.event(json!({"id": id, "status": "cancelled"}));
    assert_eq!(dog.ask(S, "next"), "ack: next");
}

fn a_shell_command_and_compaction_leave_it_ready(dog: &Dog, pane: &Pane) {
    pane.wait_for("ack: next");
    run_a_shell_command(dog, pane);
    let used = dog.wait(S, "idle")["usage"].clone();
    pane.press("C-x");
    pane.press("c");
    eventually("the summary", || (dog.show(S)["usage"] != used).then_some(()));
    eventually("the old figure to go", || dog.show(S)["context"].is_null().then_some(()));
    assert_eq!(dog.ask(S, "go on"), "ack: go on");
    assert_eq!(dog.statuses(S), ["answered", "cancelled", "answered", "answered"]);
}

fn it_keeps_the_session_awake_and_ends_with_a_killed_attach(dog: &Dog) {
    assert_has(&dog.fails(&["sleep", S]), "a person is attached");
    let client = || process::find("attach http://");
    assert!(!client().is_empty());
    process::find("dogwatch attach s").into_iter().for_each(kill);
    eventually("the interface to end", || client().is_empty().then_some(()));
    dog.ok(&["sleep", S]);
}

real!(a_persons_shell_command_after_a_failed_turn_settles_nothing, |dog| {
    start(dog, &[]);
    send(dog, "the job", Reply::Unauthorized);
    dog.wait(S, "needs_input");
    let statuses = dog.statuses(S);
    run_a_shell_command(dog, &attach(&Tmux::start(dog.sandbox)));
    assert_eq!(dog.wait(S, "needs_input")["reason"], "login");
    assert_eq!(dog.statuses(S), statuses);
});

real!(the_interface_has_the_chosen_agent_uses_no_proxy_and_takes_the_session_along, |dog| {
    dog.sandbox.write("opencode.json", r#"{"agent": {"reader": {"permission": {"bash": "deny"}}}}"#);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let names = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let flags = names.map(|name| format!("--env={name}=http://{}", proxy.local_addr().unwrap()));
    let others =
        ["--env=NO_PROXY=example.invalid", "--env=no_proxy=", "--", "--agent=reader", "-m=mock/mock-model"];
    start(dog, &flags.iter().map(String::as_str).chain(others).collect::<Vec<_>>());
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    pane.wait_for("Reader");
    submit(&pane, "hello");
    assert!(!dog.model().wait_for(|request| request.text == "hello").tools.contains(&"bash".to_owned()));
    pane.wait_for("ack: hello");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
    the_session_follows_into_a_new_conversation(dog, &pane);
});

fn the_session_follows_into_a_new_conversation(dog: &Dog, pane: &Pane) {
    let first = dog.wait(S, "idle")["conversation"].clone();
    pane.press("C-x");
    pane.press("n");
    pane.wait_for("Ask anything");
    submit(pane, "fresh");
    eventually("the move", || (dog.show(S)["conversation"] != first).then_some(()));
    pane.wait_for("ack: fresh");
    switches_model_for_good(dog, pane, false);
    assert_eq!(dog.model().last_history(), ["fresh", "switched", "later"]);
}
