//! What is refused as a command before any agent sees it, and the note on text that looks like one.

use serde_json::json;

use crate::support::teams::assert_refused;
use crate::support::*;

scripted!(a_command_needs_a_person_a_slash_and_an_agent_that_has_any, |dog| {
    let first = dog.output(&["run", "scripted", "--headless", "--name", S, "-m", "/compact"]);
    assert_eq!((first.status.success(), text(&first.stdout).trim()), (true, S));
    assert_has(&text(&first.stderr), "/compact goes to the model as text; with --command");
    for (words, is_noted) in [("/review it", true), ("/etc/hosts is wrong", false), ("/tmp is full", false)] {
        let sent = dog.output(&["send", S, words]);
        assert_eq!(
            (sent.status.success(), text(&sent.stderr).contains("--command")),
            (true, is_noted),
            "{words}"
        );
    }

    let run = ["run", "scripted", "--headless", "--command", "-m", "/compact"];
    for act in [&["send", S, "--command", "/compact"][..], &run] {
        assert_has(&dog.fails(act), "`scripted` has no commands");
        assert_refused(dog.inside(S, act), "only a person can run an agent's own commands");
    }
    assert_has(&dog.fails(&["send", S, "--command", "!ls"]), "a command is a slash and a name");
    let with_file = json!({"text": "/compact", "command": true, "attachments": ["some-file"]});
    dog.assert_refuses("POST /sessions/s/messages", &with_file, "invalid", "takes no attachments");
    assert_eq!(dog.json(&["ls", "--all"]).as_array().unwrap().len(), 1);
    assert_eq!(Vec::from_iter(dog.messages(S).iter().map(|it| it["command"].clone())), [false; 4]);
});
