//! Dialogs and adopted panes under settings that change Claude's keys or its screen. The matrix of set-ups
//! has the rest.

#[cfg(target_os = "linux")]
use dogwatch_testkit::process::{self, Signal};
use dogwatch_testkit::{Reply, Tmux};
use serde_json::json;

use crate::agents::real_requests::{ask_claude, heard, provoke, question};
use crate::support::*;

fn rebind_every_key(dog: &Dog) {
    let bindings = json!({"bindings": [
        {"context": "Chat", "bindings": {
            "enter": "chat:newline", "ctrl+x enter": null, "ctrl+enter": "chat:submit", "escape": null,
        }},
        {"context": "Select", "bindings": {
            "enter": null, "escape": null, "down": null, "ctrl+o": "select:accept", "ctrl+g": "select:cancel",
        }},
        {"context": "Confirmation", "bindings": {
            "enter": null, "escape": null, "ctrl+o": "confirm:yes", "ctrl+g": "confirm:no",
        }},
        {"context": "Tabs", "bindings": {"right": null}},
    ]});
    dog.sandbox.write(dog.sandbox.home().join(".claude/keybindings.json"), bindings.to_string());
}

fn every_dialog_can_be_answered(dog: &Dog, args: &[&str]) {
    let untrusted = dog.sandbox.root().join("untrusted");
    std::fs::create_dir(&untrusted).unwrap();
    let mut run = dog.command(&[&["run", "claude", "--name", S, "-d", "--"], args].concat());
    assert!(run.current_dir(&untrusted).output().unwrap().status.success());
    dog.event(json!({"kind": "request"}));
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");

    for (answer, is_made) in [("deny", false), ("allow", true)] {
        assert_eq!(provoke(dog, Reply::bash("touch made"))["detail"], "touch made");
        dog.ok(&["answer", S, answer]);
        dog.wait(S, "idle");
        assert_eq!(untrusted.join("made").exists(), is_made);
    }
    let [parts, which] = [("Which parts?", true), ("Which?", false)]
        .map(|(text, multiple)| question(text, &["api", "web", "db"], multiple));
    ask_claude(dog, &[parts.clone(), which.clone()]);
    for answer in ["1,db", "my own", "Submit answers"] {
        dog.ok(&["answer", S, answer]);
    }
    assert_has(&heard(dog), r#""Which parts?"="api, db", "Which?"="my own""#);
    ask_claude(dog, &[parts]);
    dog.ok(&["answer", S, "--option", "2", "--text", "docs"]);
    assert_has(&heard(dog), "=\"web, docs\"");

    ask_claude(dog, &[which]);
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.statuses(S).pop().unwrap(), "cancelled");
    assert_eq!(dog.ask(S, "after"), "ack: after");
}

real!(dialogs_are_answered_with_the_users_own_keys, |dog| {
    rebind_every_key(dog);
    every_dialog_can_be_answered(dog, &[]);
});

real!(dialogs_are_answered_in_the_layout_for_screen_readers, |dog| {
    every_dialog_can_be_answered(dog, &["--ax-screen-reader"]);
});

real!(an_adopted_pane_gets_the_users_own_keys, |dog| {
    rebind_every_key(dog);
    let _pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "claude hello");
    dog.ok(&["adopt", S]);
    assert_eq!(dog.ask(S, "two\nlines"), "ack: two\nlines");
    dog.model().once("stall", Reply::Stall);
    dog.ok(&["send", S, "stall"]);
    dog.model().wait_for(|request| request.text == "stall");
    dog.wait(S, "working");
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "after"), "ack: after");
    assert_has(&text(&dog.output(&["doctor"]).stdout), "keybindings.json moves chat:submit, chat:cancel");
});

#[cfg(target_os = "linux")]
real_in_both_modes!(an_interrupt_that_takes_no_effect_is_an_error, |dog, mode| {
    dog.start(mode);
    dog.model().once("stall", Reply::Stall);
    dog.ok(&["send", S, "stall"]);
    dog.event(json!({"kind": "message", "status": "received"}));
    let pid = dog.pid(S);
    let _hung = process::hang(pid);
    assert_has(&dog.fails(&["interrupt", S]), "is still in its turn");
    process::signal(pid, Signal::KILL);
});
