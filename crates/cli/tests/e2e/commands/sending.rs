//! `send`, to several sessions, with files, and to those that can't reply.

use std::process::Stdio;

use dogwatch_testkit::eventually;
use dogwatch_testkit::process::{self, Signal};

use crate::support::*;

scripted!(a_message_goes_to_all_of_several_sessions_or_to_none, |dog| {
    assert_has(
        &dog.fails(&["run", "scripted", "--headless", "-n", "a", "--attach", "missing"]),
        "no such file",
    );
    dog.start_scripted("a", &[]);
    dog.start_scripted("b", &[]);
    dog.ok(&["run", "command", "-d", "--name", "plain", "--", "sleep", "600"]);
    dog.sandbox.write("folder/empty", "");
    dog.sandbox.write("notes.txt", "x".repeat(3 << 19));
    std::fs::File::create(dog.sandbox.work().join("huge")).unwrap().set_len((20 << 20) + 1).unwrap();
    let refused: [(&[&str], &str); 7] = [
        (&["a", "fix", "the", "tests"], "needs quotes"),
        (&["a", "nobody", "b", "hello"], "no session named \"nobody\""),
        (&["a", "hello", "--attach", "missing"], "can't attach missing: there is no such file"),
        (&["a", "hello", "--attach", "folder"], "it is a folder"),
        (&["a", "hello", "--attach", "folder/empty"], "it is empty"),
        (&["a", "hello", "--attach", "notes.txt", "--attach", "huge"], "20 MiB"),
        (&["a", "plain", "hello", "--attach", "notes.txt"], "takes only text"),
    ];
    for (args, cause) in refused {
        assert_has(&dog.fails(&[&["send"], args].concat()), cause);
    }
    assert_has(&dog.misused(&["send", "a", "b", "plain"]), "put the text last");
    assert!(dog.messages("a").is_empty());

    let once = ["send", "a", "b", "a", "look", "--id", "k", "--attach", "notes.txt"];
    let ids = dog.ok(&once);
    assert_eq!(dog.ok(&once), ids);
    let only_message = |name| {
        let [message] = &dog.messages(name)[..] else { panic!("not one message") };
        assert_eq!(message["attachments"][0]["size"], 3 << 19);
        format!("{name} {}", message["id"].as_str().unwrap())
    };
    assert_eq!(ids, ["a", "b"].map(only_message).join("\n"));
    assert_eq!(dog.json(&["send", "a", "--attach", "notes.txt", "--wait"])[0]["text"], "");

    dog.start_scripted("c", &["-m", "first", "--attach", "notes.txt"]);
    let first = &dog.messages("c")[0];
    assert!(first["text"] == "first" && first["attachments"][0]["name"] == "notes.txt", "{first}");

    assert_eq!(dog.ask("a", "b"), "done: b");
    assert_has(&dog.outcome(&["send", "a", "b"]).2, "the last word is the text");

    let replies = dog.ok(&["send", "a", "b", "hi\nb:", "--wait"]);
    ["a:\n  done: hi\n  b:", "b:\n  done: hi\n  b:"].iter().for_each(|reply| assert_has(&replies, reply));
    dog.ok(&["send", "b", "get stuck"]);
    assert_eq!(dog.outcome(&["send", "a", "b", "next", "--wait", "--timeout", "0"]).0, 124);
});

scripted!(nobody_waits_for_the_reply_of_a_stopped_session, |dog| {
    dog.start_scripted("a", &[]);
    dog.start_scripted("b", &[]);
    dog.ok(&["stop", "b"]);
    let (code, replies, said) = dog.outcome(&["send", "a", "b", "hello", "--wait"]);
    assert_eq!((code, replies.as_str()), (1, "a:\n  done: hello\n"));
    ["b is stopped", "`dogwatch resume b`", "stays queued"].iter().for_each(|words| assert_has(&said, words));
    dog.ok(&["resume", "b"]);
    dog.wait("b", "idle");
    assert_eq!(dog.statuses("b"), ["answered"]);

    for (name, ending, cause) in [("a", &["stop"][..], "stopped"), ("b", &["rm", "-f"], "b was removed")] {
        dog.ok(&["send", name, "get stuck"]);
        let sending =
            dog.command(&["send", name, "behind it", "--wait"]).stderr(Stdio::piped()).spawn().unwrap();
        eventually("it to be queued", || (dog.messages(name).len() == 3).then_some(()));
        // Or it might look between the stop and the removal.
        process::signal(sending.id(), Signal::STOP);
        dog.ok(&[ending, &[name]].concat());
        process::signal(sending.id(), Signal::CONT);
        let output = sending.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_has(&text(&output.stderr), cause);
    }
});
