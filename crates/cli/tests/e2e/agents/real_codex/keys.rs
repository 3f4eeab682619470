//! An adopted Codex whose user has changed its keys.

use std::fs;

use dogwatch_testkit::{Gate, Reply, Tmux, eventually};
use serde_json::json;

use crate::conformance::session::send_to_model;
use crate::support::by_hand::enter;
use crate::support::*;

real!(one_interrupt_reaches_an_adopted_codex_in_vim_mode, |dog| {
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "codex --no-daemon hello");
    dog.ok(&["adopt", S]);
    enter(&pane, "/vim");
    pane.wait_until("vim mode", |screen| {
        screen.to_lowercase().contains("vim mode") && !screen.contains("/vim")
    });
    if !pane.screen().to_lowercase().contains("insert") {
        pane.press("i");
    }
    dog.model().once("stall", Reply::Stall);
    dog.ok(&["send", S, "stall"]);
    pane.wait_for("esc twice to interrupt");
    dog.wait(S, "working");
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "after"), "ack: after");
});

real!(an_adopted_codex_is_driven_by_the_keys_that_its_user_has_bound, |dog| {
    let config = dog.sandbox.home().join(".codex/config.toml");
    let keymap = "[tui.keymap]\ncomposer.submit = 'ctrl-enter'\neditor.insert_newline = 'enter'\n\
                  approval.decline = 'x'\nlist.accept = 'space'\nlist.cancel = 'q'\n";
    fs::write(&config, format!("{}\n{keymap}", fs::read_to_string(&config).unwrap())).unwrap();
    let command = "codex --no-daemon -c tui.keymap.chat.interrupt_turn=f9 hello";
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, command);
    dog.ok(&["adopt", S]);
    assert_eq!(dog.ask(S, "two\nlines"), "ack: two\nlines");

    send_to_model(dog, "go on and on", Reply::Trickle(Gate::new()));
    dog.ok(&["interrupt", S]);
    eventually("it to hang up on the model", || (!dog.model().is_replying()).then_some(()));

    for (answer, file) in [("allow", "allowed"), ("deny", "denied")] {
        send_to_model(dog, file, Reply::bash(format!("touch {file}")));
        dog.wait(S, "needs_input");
        dog.ok(&["answer", S, answer]);
        dog.wait(S, "idle");
        assert_eq!(dog.sandbox.work().join(file).exists(), answer == "allow");
    }
    assert_eq!(dog.ask(S, "after"), "ack: after");

    let gate = Gate::new();
    send_to_model(dog, "out of sight", Reply::Trickle(gate.clone()));
    let queued = dog.ok(&["send", S, "<queued>"]);
    // Its list of warnings takes the place of the prompt box.
    pane.press("F2");
    assert_eq!(dog.wait(S, "detecting")["reason"], "no_evidence");
    pane.press("q");
    dog.wait(S, "working");

    // In one step, since the daemon would read an empty file as the usual keys.
    let save = |text: &str| fs::rename(dog.sandbox.write("../draft.toml", text), &config).unwrap();
    let bound = fs::read_to_string(&config).unwrap();
    save(&bound.replace("'ctrl-enter'", "[]"));
    assert_has(&dog.fails(&["send", S, "never"]), "no key for composer.submit");
    gate.open();
    eventually("the turn to end", || (dog.show(S)["state"] == "idle").then_some(()));
    assert!(dog.events_like(&json!({"id": queued, "status": "sent"})).is_empty());
    save(&bound);
    dog.event(json!({"id": queued, "status": "answered"}));
    assert_eq!(dog.times_in_history("<queued>"), 1);
});
