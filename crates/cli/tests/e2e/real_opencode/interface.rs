//! A person in OpenCode's own interface.

use std::net::TcpListener;

use dogwatch_testkit::{Pane, Tmux, eventually};

use super::*;

fn attach(tmux: &Tmux) -> Pane {
    let pane = tmux.open(100, 40, "dogwatch attach s");
    pane.wait_for("mock-model");
    pane
}

fn submit(pane: &Pane, text: &str) {
    pane.type_text(text);
    pane.wait_for(text);
    pane.press("Enter");
}

fn run_a_shell_command(dog: &Dog) -> Pane {
    let pane = attach(&Tmux::start(dog.sandbox));
    pane.type_text("!");
    pane.wait_for("Shell");
    submit(&pane, "echo by-$((6 * 7))");
    eventually("its output", || dog.ok(&["logs", S]).contains("by-42").then_some(()));
    pane
}

real!(a_persons_prompts_answers_and_aborts_are_seen, |dog| {
    start(dog, &[]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    assert!(process::find(&password(dog)).is_empty());
    dog.ask(S, "from outside");
    pane.wait_for("ack: from outside");

    dog.model().once("make it", Reply::bash("touch made"));
    submit(&pane, "make it");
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
});

real!(the_session_follows_a_person_into_a_new_conversation, |dog| {
    let first = start(dog, &[])["conversation"].clone();
    dog.ask(S, "old");
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    pane.press("C-x");
    pane.press("n");
    pane.wait_for("Ask anything");
    submit(&pane, "fresh");
    eventually("the move", || (dog.show(S)["conversation"] != first).then_some(()));
    dog.wait(S, "idle");
    kill(dog.pid(S));
    dog.ask(S, "later");
    assert_eq!(dog.model().last_history(), ["fresh", "later"]);
});

real!(a_persons_shell_command_and_compaction_leave_it_ready, |dog| {
    start(dog, &[]);
    dog.ask(S, "hello");
    let pane = run_a_shell_command(dog);
    let used = dog.wait(S, "idle")["usage"].clone();
    pane.press("C-x");
    pane.press("c");
    eventually("the summary", || (dog.show(S)["usage"] != used).then_some(()));
    assert_eq!(dog.ask(S, "next"), "ack: next");
    assert_eq!(dog.statuses(S), ["answered"; 2]);
});

real!(a_persons_shell_command_after_a_failed_turn_settles_nothing, |dog| {
    start(dog, &[]);
    send(dog, "the job", Reply::Unauthorized);
    dog.wait(S, "needs_input");
    let statuses = dog.statuses(S);
    run_a_shell_command(dog);
    assert_eq!(dog.wait(S, "needs_input")["reason"], "login");
    assert_eq!(dog.statuses(S), statuses);
});

real!(an_open_interface_keeps_the_session_awake_and_ends_with_a_killed_attach, |dog| {
    start(dog, &[]);
    let tmux = Tmux::start(dog.sandbox);
    let _pane = attach(&tmux);
    assert_has(&dog.fails(&["sleep", S]), "a person is attached");
    let client = || process::find("attach http://");
    assert!(!client().is_empty());
    process::find("dogwatch attach s").into_iter().for_each(kill);
    eventually("the interface to end", || client().is_empty().then_some(()));
    dog.ok(&["sleep", S]);
});

real!(the_interface_starts_with_the_chosen_agent, |dog| {
    dog.sandbox.write("opencode.json", r#"{"agent": {"reader": {"permission": {"bash": "deny"}}}}"#);
    start(dog, &["--", "--agent=reader"]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    pane.wait_for("Reader");
    submit(&pane, "hello");
    assert!(!dog.model().wait_for(|request| request.text == "hello").tools.contains(&"bash".to_owned()));
});

real!(no_proxy_variable_diverts_the_relay_or_the_interface, |dog| {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let names = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let flags = names.map(|name| format!("--env={name}=http://{}", proxy.local_addr().unwrap()));
    let others = ["--env=NO_PROXY=example.invalid", "--env=no_proxy="];
    start(dog, &flags.iter().map(String::as_str).chain(others).collect::<Vec<_>>());
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(&tmux);
    submit(&pane, "hello");
    pane.wait_for("ack: hello");
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
});
