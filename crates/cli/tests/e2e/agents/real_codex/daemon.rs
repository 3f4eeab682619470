//! Plain `codex`, whose threads all run in Codex's own daemon.

use std::fs;

use dogwatch_testkit::{Gate, Pane, Reply, Tmux, eventually, process};
use serde_json::json;

use crate::support::by_hand::*;
use crate::support::*;

/// By default Codex takes a minute to close a thread that nobody has open, and to kill a busy daemon.
fn let_codex_start_its_daemon(dog: &Dog<'_>) {
    let file = dog.sandbox.home().join(".codex/config.toml");
    let config = fs::read_to_string(&file).unwrap().replace("auto_start = false", "auto_start = true");
    dog.sandbox.write(&file, format!("thread_unload_delay_secs = 1\n{config}"));
    dog.sandbox
        .write(file.with_file_name("app-server-daemon/settings.json"), r#"{"shutdownGraceSeconds": 1}"#);
}

fn tell_daemon(dog: &Dog<'_>, verb: &str) {
    let told = dog.sandbox.command("codex").args(["app-server", "daemon", verb]).output().unwrap();
    assert!(told.status.success(), "{}", text(&told.stderr));
}

fn escalated(command: &str) -> Reply {
    let call = json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "j"});
    Reply::tool("exec_command", call)
}

fn spawn(message: &str) -> Reply {
    Reply::tool("multi_agent_v1/spawn_agent", json!({"message": message}))
}

fn start_trickle(dog: &Dog<'_>, pane: &Pane, text: &str) -> Gate {
    let gate = Gate::new();
    dog.model().once(text, Reply::Trickle(gate.clone()));
    enter(pane, text);
    dog.model().wait_for(|request| request.text == text);
    gate
}

real!(real_codex_in_its_daemon_is_adopted_alone_and_resumed_when_that_crashes, |dog| {
    dog.configure(RESUME_FOUND);
    let_codex_start_its_daemon(dog);
    let (tmux, work) = (Tmux::start(dog.sandbox), dog.sandbox.work());
    let other = dog.start_by_hand(&tmux, "other", "codex -s read-only -m first hello");
    let pane = dog.start_by_hand(&tmux, S, "codex -s workspace-write -m picked hello");
    let daemon = dog.pid(S);
    assert_has(&text(&dog.output(&["doctor"]).stdout), "runs 2 of your sessions, which can be adopted");

    // Nothing that is done to one thread may reach the other.
    let others_gate = start_trickle(dog, &other, "the long way");
    start_trickle(dog, &pane, "before the adoption");
    dog.wait(S, "working");
    assert_has(&dog.ok(&["adopt", S]), "none\n");
    dog.ok(&["interrupt", S]);
    pane.wait_for("Conversation interrupted");
    dog.wait(S, "idle");
    for verb in ["stop", "restart", "sleep"] {
        let refusal = dog.fails(&[verb, S]);
        assert_has(&refusal, "can't be ended alone");
        assert_has(&refusal, "`codex --no-daemon`");
    }
    assert_fits(&dog.show("other"), json!({"state": "working", "origin": "found", "pid": daemon}));
    others_gate.open();

    pane.paste("my draft");
    pane.wait_for("my draft");
    assert_eq!(dog.ask(S, "from outside"), "ack: from outside");
    pane.wait_until("the reply and the draft", |it| {
        it.contains("ack: from outside") && it.contains("my draft")
    });

    // The request is still there for a dogwatch that returns.
    dog.model().once("make it", escalated("touch made"));
    dog.ok(&["send", S, "make it"]);
    assert_eq!(dog.wait(S, "needs_input")["reason"], "permission");
    pane.wait_for("Would you like to run");
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    eventually("the answer to be taken", || {
        dog.output(&["answer", S, "allow", "--request", "r2"]).status.success().then_some(())
    });
    eventually("the command to run", || work.join("made").exists().then_some(()));
    dog.wait(S, "idle");

    // The daemon tells every client of every subagent.
    dog.model().once("their errand", escalated("touch theirs"));
    dog.model().once("they delegate", spawn("their errand"));
    dog.wait("other", "idle");
    enter(&other, "they delegate");
    other.wait_for("$ touch theirs");
    dog.model().once("our errand", escalated("touch ours"));
    dog.model().once("we delegate", spawn("our errand"));
    dog.ok(&["send", S, "we delegate"]);
    dog.wait(S, "needs_input");
    assert_has(&dog.json(&["inbox"]).to_string(), "touch ours");
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert!(work.join("ours").exists() && !work.join("theirs").exists());

    // A worker with no flags would have the config's sandbox, and not this thread's.
    dog.model().once("get help", escalated(&format!("{PROGRAM} run codex --headless --name worker")));
    dog.ok(&["send", S, "get help"]);
    dog.wait(S, "needs_input");
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert_has(&dog.model().requests().pop().unwrap().tool_results.concat(), "profile");
    assert!(dog.everything().iter().all(|session| session["name"] != "worker"));

    dog.model().once("think", Reply::Hang);
    dog.ok(&["send", S, "think"]);
    dog.model().wait_for(|request| request.text == "think");
    kill(daemon);
    dog.model().wait_for(|request| request.text.contains("[dogwatch]"));
    assert!(dog.idle_in_run(S, 2)["holder_pid"].is_u64());
    assert_eq!(["think", "from outside", "make it"].map(|it| dog.times_in_history(it)), [1; 3]);
    // It has its own sandbox and model, and neither the config's nor those of the first interface.
    dog.model().once("write", Reply::tool("exec_command", json!({"cmd": "touch inside"})));
    dog.ask(S, "write");
    assert!(work.join("inside").exists());
    assert_eq!(dog.show(S)["model"], "picked");
    dog.assert_skipped("other", "managed_elsewhere");
});

real!(real_codex_in_its_daemon_outlasts_a_wedge_and_a_restart_and_stops_when_it_is_left, |dog| {
    let_codex_start_its_daemon(dog);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.start_by_hand(&tmux, S, "codex hello");
    dog.ok(&["adopt", S]);
    let daemon = dog.pid(S);

    // The second wedge would get any other session a restart.
    dog.configure("[watch]\nwedge_after = '2s'");
    dog.model().once("think", Reply::Hang);
    dog.model().once("[dogwatch]", Reply::Hang);
    dog.ok(&["send", S, "think"]);
    dog.event(json!({"kind": "skipped", "act": "restart", "reason": "managed_elsewhere"}));
    assert_fits(&dog.show(S), json!({"state": "wedged", "needs_person": true, "pid": daemon}));
    dog.configure("");
    dog.ok(&["interrupt", S]);
    dog.wait(S, "idle");

    // As at an update. The interface opens the thread again.
    tell_daemon(dog, "restart");
    dog.event(json!({"kind": "found", "run": 2}));
    let back = dog.wait(S, "idle");
    assert_fits(&back, json!({"origin": "adopted", "holder_pid": null}));
    assert_eq!(dog.ask(S, "again"), "ack: again");

    // A later thread of that daemon isn't adopted with it.
    let later = dog.start_by_hand(&tmux, "later", "codex hello");
    assert_eq!(dog.show("later")["origin"], "found");

    // Without the socket, a message waits and nothing more can be adopted.
    dog.kill_daemon();
    let last = shell(&tmux);
    enter(&last, "codex hello");
    last.wait_for("ack: hello");
    let link = dog.sandbox.home().join(".codex/app-server-control/app-server-control.sock");
    fs::rename(&link, link.with_extension("away")).unwrap();
    dog.ok(&["daemon", "start"]);
    dog.name_found("last");
    assert_has(&dog.fails(&["adopt", "last"]), "`codex --no-daemon`");
    dog.wait(S, "detecting");
    assert_has(&dog.ok(&["why", S]), "can't reach the agent's own daemon");
    dog.ok(&["send", S, "patience"]);
    fs::rename(link.with_extension("away"), &link).unwrap();
    pane.wait_for("ack: patience");
    dog.wait(S, "idle");
    assert_eq!(dog.times_in_history("patience"), 1);

    let gate = start_trickle(dog, &pane, "slowly");
    dog.wait(S, "working");
    pane.close();
    gate.open();
    assert_fits(&dog.wait(S, "stopped,dead"), json!({"state": "stopped", "reason": "left", "run": 2}));
    dog.ok(&["resume", S]);
    assert!(dog.idle_in_run(S, 3)["holder_pid"].is_u64() && process::is_alive(number(&back["pid"])));

    // This ends in a kill, and is no crash.
    dog.ok(&["adopt", "later"]);
    start_trickle(dog, &later, "for ever");
    dog.wait("later", "working");
    tell_daemon(dog, "stop");
    assert_fits(&dog.wait("later", "stopped,dead"), json!({"state": "stopped", "run": 1}));
});

real!(a_daemon_that_another_program_started_outlives_that_session, |dog| {
    let_codex_start_its_daemon(dog);
    let script = "codex app-server daemon start && touch started; sleep 600";
    dog.ok(&["run", "command", "--name", S, "-d", "--", "sh", "-c", script]);
    eventually("the daemon to start", || dog.sandbox.work().join("started").exists().then_some(()));
    dog.ok(&["stop", S]);
    assert_eq!((process::find("--managed-daemon").len(), process::find("sleep 600").len()), (1, 0));
});
