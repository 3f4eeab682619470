//! An adopted session is looked after through its pane, with the checks that a holder would make.

use dogwatch_testkit::process::{self, Signal};
use dogwatch_testkit::{Gate, Pane, Reply, Tmux, eventually};
use serde_json::json;

use crate::support::by_hand::*;
use crate::support::*;

fn adopted(dog: &Dog, tmux: &Tmux) -> Pane {
    let pane = dog.start_by_hand(tmux, S, "claude hello");
    dog.ok(&["adopt", S]);
    pane
}

fn wait_until_held(dog: &Dog) {
    eventually("the message to be held", || dog.show(S)["detail"].as_str()?.contains("held").then_some(()));
}

real!(messages_go_through_its_pane_past_no_draft_or_dialog_until_it_is_released, |dog| {
    let pane = dog.start_by_hand(
        &Tmux::start(dog.sandbox),
        S,
        r#"claude hello --name a-name --settings '{"env":{"K":"hunter2hunter2"}}'"#,
    );
    let (pid, recorded) = (dog.pid(S), dog.ok(&["adopt", "--all"]));
    for told in [&dog.sandbox.work().display().to_string(), "--settings", "variables", "typed into its pane"]
    {
        assert_has(&recorded, told);
    }
    assert!(!recorded.contains("hello") && !recorded.contains("hunter2") && !recorded.contains("sk-ant"));
    let text = format!("!touch ran; #{{pane_id}} \"$(x)\" 😀\n{}end;\\", "line\n".repeat(400));
    dog.ask(S, &text);
    assert_eq!(dog.model().requests().pop().unwrap().text, format!("Message: {text}"));

    pane.type_text("my draft");
    pane.wait_for("my draft");
    dog.ok(&["send", S, "after the draft"]);
    wait_until_held(dog);
    dog.model().once("my draft", Reply::bash("touch made"));
    pane.press("Enter");
    dog.wait(S, "needs_input");
    assert_fits(&dog.json(&["inbox"])[0], json!({"detail": "touch made", "directory": dog.sandbox.work()}));
    dog.ok(&["daemon", "restart"]);
    assert_eq!(
        (dog.statuses(S), dog.sandbox.work().join("made").exists()),
        (vec!["answered".into(), "queued".into()], false)
    );
    eventually("the answer to be taken", || {
        dog.output(&["answer", S, "allow"]).status.success().then_some(())
    });
    assert_fits(&dog.wait(S, "idle"), json!({"pid": pid, "run": 1}));
    assert!(dog.sandbox.work().join("made").exists() && !dog.sandbox.work().join("ran").exists());
    assert_eq!(dog.model().last_history()[2..], ["my draft", "after the draft"]);

    pane.type_text("again");
    pane.wait_for("again");
    dog.ok(&["send", S, "never"]);
    dog.ok(&["release", S]);
    assert_eq!(dog.statuses(S)[2], "cancelled");
    assert_has(&dog.fails(&["send", S, "hi"]), "only watched");
    kill(pid);
    dog.assert_skipped(S, "auto_off");
});

real!(no_crash_of_the_daemon_doubles_a_message, |dog| {
    let pane = adopted(dog, &Tmux::start(dog.sandbox));
    let written = dog.session_folder().join("1/written.json");
    let writes = || std::fs::read_to_string(&written).unwrap_or_default();
    for (round, status) in ["sent", "typed", "received"].into_iter().enumerate() {
        let (text, before) = (format!("<{round}>"), writes());
        let id = dog.ok(&["send", S, &text]);
        match status {
            "typed" => eventually("the write to begin", || (writes() != before).then_some(())),
            _ => drop(dog.event(json!({"id": id, "status": status}))),
        }
        dog.kill_daemon();
        dog.ok(&["daemon", "start"]);
        // It is unconfirmed if the crash came between noting the write and making it.
        let is_settled = |status: &String| status == "answered" || status == "unconfirmed";
        let status = eventually("the ledger to settle", || dog.statuses(S).pop().filter(is_settled));
        assert_eq!(dog.times_in_history(&text), usize::from(status == "answered"));
        assert!(status == "answered" || !pane.screen().contains(&text));
    }
});

real!(a_hung_tmux_is_doubt_and_a_stopped_agent_gets_nothing_typed_at_its_shell, |dog| {
    let pane = adopted(dog, &Tmux::start(dog.sandbox));
    let server = pane.format("#{pid}").parse().unwrap();
    process::signal(server, Signal::STOP);
    dog.ok(&["send", S, "one"]);
    assert_fits(&dog.wait(S, "detecting"), json!({"reason": "probe_failed", "run": 1}));
    assert_has(&dog.ok(&["why", S]), "tmux doesn't answer");
    process::signal(server, Signal::CONT);
    pane.wait_for("ack: one");
    dog.wait(S, "idle");

    pane.press("C-z");
    pane.wait_for("Stopped");
    dog.ok(&["send", S, "touch ran"]);
    eventually("the stop to be seen", || dog.ok(&["why", S]).contains("suspended").then_some(()));
    enter(&pane, "fg");
    pane.wait_for("ack: touch ran");
    assert!(
        !dog.sandbox.work().join("ran").exists() && dog.events_like(&json!({"state": "dead"})).is_empty()
    );
    assert_eq!((dog.times_in_history("one"), dog.times_in_history("touch ran")), (1, 1));
});

real!(it_resumes_in_a_holder_unless_its_pane_sits_at_an_empty_prompt, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let names = ["busy", "typed", "gone", "vi"];
    let commands = ["claude hello; cat", "claude hello", "exec claude hello", "set -o vi; claude hello"];
    let panes = [0, 1, 2, 3].map(|at| dog.start_by_hand(&tmux, names[at], commands[at]));
    dog.ok(&["adopt", "--all"]);
    dog.ok(&["auto", "off"]);
    for name in names {
        kill(dog.pid(name));
        dog.wait(name, "dead");
    }
    enter(&panes[1], "reset");
    panes[1].wait_until("a clean prompt", |screen| screen.trim() == "me$");
    panes[1].type_text("touch precious > ");
    panes[1].wait_for("precious");
    panes[3].press("Escape");
    dog.ok(&["resume", "vi"]);
    dog.ok(&["auto", "on"]);

    for (name, run) in names.into_iter().zip([2, 2, 2, 3]) {
        let back = dog.idle_in_run(name, run);
        assert!(back["holder_pid"].is_u64() && back["pane"].is_null(), "{back}");
    }
    assert_eq!(panes[1].screen().trim(), "me$ touch precious >");
    assert!(!panes[0].screen().contains("dogwatch"));
    assert_has(&dog.ok(&["why", "typed"]), "not at an empty shell prompt");
    assert_eq!((dog.ask("gone", "again"), dog.times_in_history("hello")), ("ack: again".to_owned(), 1));
});

real!(what_its_pane_showed_before_is_kept_and_is_no_draft, |dog| {
    // As a pager does, this leaves tmux with a place for the cursor to go back to.
    let rows = r"printf '\e[?1049h\e[?1049l'; yes '  an old row' | head -20";
    let command = format!("{rows}; CLAUDE_CODE_NO_FLICKER=0 claude hello");
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, &command);
    dog.ok(&["adopt", S]);
    dog.ok(&["restart", S]);

    assert_fits(&dog.idle_in_run(S, 2), json!({"holder_pid": null}));
    assert_eq!(dog.ask(S, "again"), "ack: again");
    assert_eq!(pane.history().lines().filter(|row| row.trim_end() == "  an old row").count(), 20);
});

real!(it_outlasts_the_loss_of_its_tmux_but_not_a_persons_exit, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let (pane, left) = (adopted(dog, &tmux), dog.start_by_hand(&tmux, "left", "claude hello"));
    dog.ok(&["adopt", "left"]);
    dog.ok(&["restart", "left"]);
    assert_fits(&dog.idle_in_run("left", 2), json!({"holder_pid": null}));
    enter(&left, "/exit");
    dog.wait("left", "stopped");

    process::signal(pane.format("#{pid}").parse().unwrap(), Signal::TERM);
    assert!(dog.idle_in_run(S, 2)["holder_pid"].is_u64());
    assert_fits(&dog.show("left"), json!({"state": "stopped", "run": 2}));
});

real!(adopting_a_session_that_an_error_has_stopped_has_it_go_on, |dog| {
    dog.configure("[recovery]\nbackoff = '0.1s'");
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "CLAUDE_CODE_MAX_RETRIES=0 claude hello");
    dog.model().on("the job", Reply::ServerError);
    enter(&pane, "the job");
    dog.event(json!({"kind": "turn", "outcome": "failed"}));
    dog.wait(S, "idle");
    assert_eq!(dog.statuses(S), ["queued"]);
    dog.ok(&["adopt", S]);
    dog.model().wait_for(|request| request.text.contains("[dogwatch]"));
    dog.wait(S, "idle");
    assert_eq!(dog.statuses(S), ["answered"]);
});

real!(attach_jumps_to_the_pane_from_outside_tmux_and_from_inside, |dog| {
    let (theirs, terminal) = (Tmux::start(dog.sandbox), Tmux::start(dog.sandbox));
    let (pane, other) = (dog.start_by_hand(&theirs, S, "claude hello"), shell(&theirs));
    let window = shell(&terminal);
    enter(&window, "dogwatch attach s");
    window.wait_for("ack: hello");
    window.press("C-b");
    window.press(")");
    window.wait_until("the other pane", |screen| screen.trim() == "me$");
    enter(&other, "dogwatch attach s");
    window.wait_for("ack: hello");
    enter(&window, "typed there");
    pane.wait_for("ack: typed there");
});

#[cfg(target_os = "linux")]
real!(what_a_hung_agent_has_not_read_is_never_run_by_its_shell, |dog| {
    // This shell knows no bracketed paste, so it runs every line that has an end.
    let pane = Tmux::start(dog.sandbox).open(100, 30, "PS1='me$ ' dash");
    pane.wait_for("me$");
    dog.ok(&["daemon", "start"]);
    enter(&pane, "claude hello");
    pane.wait_for("ack: hello");
    dog.name_found(S);
    dog.ok(&["adopt", S]);
    dog.wait(S, "idle");
    // A debugger's stop leaves it in the foreground, as a hang would.
    let tracer = process::hang(dog.pid(S));
    dog.ok(&["send", S, "first; touch ran\ntouch second\nthe end"]);
    let device = pane.format("#{pane_tty}");
    eventually("the text to wait there", || {
        (dogwatch_os::tty::unread(device.as_ref()).unwrap() > 0).then_some(())
    });
    process::kill9(dog.pid(S));
    drop(tracer);
    eventually("the message to go out again", || (dog.statuses(S) == ["answered"]).then_some(()));
    dog.ok(&["stop", S]);
    // Whatever the shell still holds of a line would run now.
    pane.send_bytes(b"\ntouch last\n");
    eventually("the shell to go on", || dog.sandbox.work().join("last").exists().then_some(()));
    assert_eq!(["ran", "second"].map(|file| dog.sandbox.work().join(file).exists()), [false; 2]);
    assert_eq!(dog.times_in_history("touch ran\ntouch second\nthe end"), 1);
});

real!(another_server_on_its_socket_is_doubt_and_exit_in_mid_turn_is_meant, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let (_first, pane) = (shell(&tmux), adopted(dog, &tmux));
    let (socket, server) = (pane.format("#{socket_path}"), pane.format("#{pid}").parse().unwrap());
    std::fs::remove_file(&socket).unwrap();
    let tmux =
        |words: &[&str]| dog.sandbox.command("tmux").args(["-S", &socket]).args(words).status().unwrap();
    assert!(tmux(&["new-session", "-d"]).success());
    dog.model().once("slowly", Reply::Trickle(Gate::new()));
    dog.ok(&["send", S, "slowly"]);
    assert_has(dog.wait(S, "detecting")["detail"].as_str().unwrap(), "another server has its socket");
    assert!(tmux(&["kill-server"]).success());
    eventually("its own server to listen again", || {
        process::signal(server, Signal::USR1);
        tmux(&["has-session", "-t", "1"]).success().then_some(())
    });

    dog.wait(S, "working");
    eventually("the prompt to be saved", || (dog.statuses(S) == ["received"]).then_some(()));
    enter(&pane, "/exit");
    assert_fits(&dog.wait(S, "stopped,dead"), json!({"state": "stopped", "run": 1}));
});

real!(a_crash_ends_no_other_session_and_restores_no_mode_that_was_given_up, |dog| {
    let command = "claude --allowedTools=Bash --permission-mode acceptEdits hello";
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, command);
    dog.ok(&["adopt", S]);
    // As an editor would be, in whose terminal a person then starts another.
    let editor = "env -u CLAUDECODE -u CLAUDE_CODE_CHILD_SESSION setsid -f sh -c 'sleep 999 | script -qc claude /dev/null' >/dev/null 2>&1";
    dog.model().once("edit", Reply::bash(editor));
    dog.ask(S, "edit");
    let other = number(&dog.name_found("other")["pid"]);
    dog.wait(S, "idle");
    dog.ok(&["daemon", "stop"]);
    pane.press("BTab");
    pane.wait_for("plan mode on");
    kill(dog.pid(S));

    let back = number(&dog.idle_in_run(S, 2)["pid"]);
    assert_has(&text(&std::fs::read(format!("/proc/{back}/cmdline")).unwrap()), "--permission-mode\0plan");
    assert_fits(&dog.wait("other", "idle"), json!({"pid": other, "run": 1}));
});
