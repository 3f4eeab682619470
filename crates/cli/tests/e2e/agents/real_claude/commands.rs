//! What only Claude's terminal does with a command.

use dogwatch_testkit::Reply;
use serde_json::json;

use crate::support::*;

real!(a_command_opens_a_dialog_outlasts_no_crash_and_ends_the_agent, |dog| {
    dog.configure("[recovery]\nbackoff = '10ms'\n[profiles.claude]\nmessage = '/context'\ncommand = true");
    dog.sandbox.write(
        ".claude/skills/aside/SKILL.md",
        "---\nname: aside\ndescription: Apart\ncontext: fork\n---\nLook\n",
    );
    dog.launch(S, Mode::Terminal, &[]);
    dog.event(json!({"kind": "message", "status": "answered"}));
    assert_has(dog.messages(S)[0]["reply"].as_str().unwrap(), "Context usage");

    dog.ok(&["send", S, "--command", "/model"]);
    dog.ok(&["send", S, "behind the dialog"]);
    assert_fits(&dog.wait(S, "needs_input"), json!({"reason": "dialog", "needs_person": true}));
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "more"), "ack: more");
    assert_has(dog.messages(S)[1]["reply"].as_str().unwrap(), "Kept model");

    assert_ne!(dog.ok(&["send", S, "--command", "--wait", "/aside"]), "");

    dog.model().once("only the plan", Reply::Hang);
    dog.ok(&["send", S, "--command", "/compact only the plan"]);
    dog.model().wait_for(|request| request.text.contains("only the plan"));
    kill(dog.pid(S));
    assert_eq!(dog.ask(S, "still there"), "ack: still there");
    assert_eq!(dog.model().requests().iter().filter(|it| it.text.contains("only the plan")).count(), 1);

    dog.ok(&["send", S, "--command", "--wait", "/exit"]);
    assert_fits(&dog.wait(S, "stopped"), json!({"reason": "left", "run": 2}));
    assert_eq!(dog.statuses(S), [&["answered"; 5][..], &["unconfirmed", "answered", "answered"]].concat());
});
