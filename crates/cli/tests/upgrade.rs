//! An upgrade from a real earlier release under live sessions. `scripts/check-upgrade` builds that release
//! and runs this.

// It needs only a part of the end-to-end tests' support.
#![allow(dead_code, unused_macros)]

#[macro_use]
#[path = "e2e/support/mod.rs"]
mod support;

use std::path::Path;

use dogwatch_testkit::{Gate, Reply, Tmux, eventually, process};
use serde_json::{Value, json};
use support::teams::{said, words};
use support::*;

const OLD_PROGRAM: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/old-release/debug/dogwatch");
const RESUME_AT_ONCE: &str = "[recovery]\nbackoff = '10ms'\nper_tick = 10";
/// What `show` must say of each session after the upgrade, as it did before.
const UNCHANGED: [&str; 10] =
    ["id", "state", "since", "health", "run", "pid", "holder_pid", "conversation", "queued", "lane"];

/// Puts `program` and its holder on the sandbox's `PATH`, in the place of any that are there.
fn install(dog: &Dog, program: &str) {
    assert!(Path::new(program).exists(), "{program} is missing; run scripts/check-upgrade");
    let mut copy = dog.sandbox.command("cp");
    copy.args(["--remove-destination", program, &format!("{program}-holder")]).arg(dog.sandbox.bin());
    assert!(copy.status().unwrap().success());
}

/// The result runs whichever release is installed at the time.
fn with_old_release<'a>(dog: &Dog<'a>) -> Dog<'a> {
    install(dog, OLD_PROGRAM);
    dog.using(dog.sandbox.bin().join("dogwatch"))
}

fn fields(value: &Value, names: &[&str]) -> Value {
    names.iter().map(|&name| (name.to_owned(), value[name].clone())).collect()
}

fn each(list: &Value, names: &[&str]) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| fields(item, names)).collect()
}

/// The sessions with their messages, and the inbox.
fn records(dog: &Dog, sessions: &[&str]) -> Value {
    let session = |name: &&str| {
        let messages = each(&dog.json(&["messages", name]), &["id", "from", "text", "status"]);
        json!([fields(&dog.show(name), &UNCHANGED), messages])
    };
    let inbox = each(&dog.json(&["inbox"]), &["session", "kind", "request", "detail"]);
    json!({"sessions": sessions.iter().map(session).collect::<Vec<_>>(), "inbox": inbox})
}

/// Installs this build, whose first command replaces the daemon, and checks that nothing else has changed.
fn upgrade(dog: &Dog, sessions: &[&str]) {
    let daemon = || number(&dog.json(&["daemon", "status"])["pid"]);
    let events = || each(&dog.events().into(), &["seq", "at", "kind", "session"]);
    let (old_daemon, old_records, old_events) = (daemon(), records(dog, sessions), events());

    install(dog, PROGRAM);
    assert_has(&text(&dog.output(&["ls"]).stderr), "the daemon was replaced");

    assert_ne!(daemon(), old_daemon);
    process::wait_until_gone(old_daemon);
    assert_eq!(records(dog, sessions), old_records);
    assert_eq!(events()[..old_events.len()], old_events);
    for name in sessions {
        let session = dog.show(name);
        for pid in [&session["pid"], &session["holder_pid"]].into_iter().filter(|pid| !pid.is_null()) {
            assert!(process::is_alive(number(pid)), "{name} lost process {pid}");
        }
    }
}

/// A notice is how the daemon tells of a record that it couldn't read.
#[track_caller]
fn assert_no_notice(dog: &Dog) {
    assert_eq!(dog.events_like(&json!({"kind": "notice"})), [] as [Value; 0]);
}

real!(scripted_sessions_keep_their_queues_requests_and_pending_replies, |dog| {
    let dog = &with_old_release(dog);
    dog.scripted_teams(RESUME_AT_ONCE, &["api", "web"]);
    dog.start_scripted("caller", &["--cwd", "web", "-m", "take your time"]);
    dog.event(json!({"session": "caller", "status": "received"}));
    dog.ok(&["send", "caller", "--id", "key", "the queued one"]);
    let ask =
        || said(dog.inside("caller", &["ask", "api", "ask first", "--no-wait", "--id", "ask"]).output());
    let (_, asked) = ask();
    dog.wait("web->api", "needs_input");
    for (name, command) in [("asleep", "sleep"), ("stopped", "stop")] {
        dog.start_scripted(name, &[]);
        dog.ask(name, "before");
        dog.wait(name, "idle");
        dog.ok(&[command, name]);
    }
    dog.ok(&["run", "command", "-d", "--name", S, "--", "sh", "-c", "echo before; sed -u 's/^/got /'"]);
    dog.wait(S, "alive");
    let (request, tool) = (dog.json(&["inbox"])[0]["request"].clone(), process::find("sleep 3600"));

    upgrade(dog, &["caller", "web->api", "asleep", "stopped", S]);

    // The old keys still mark these as repeats.
    dog.ok(&["send", "caller", "--id", "key", "the queued one"]);
    assert_eq!(ask(), (0, asked.clone()));
    assert_eq!((process::find("sleep 3600"), tool.len()), (tool, 1));

    dog.ok(&["answer", "web->api", "allow", "--request", words(&request)]);
    eventually("the reply", || (dog.messages("caller").len() > 2).then_some(()));
    dog.ok(&["daemon", "restart"]);
    dog.ok(&["interrupt", "caller"]);
    dog.ask("caller", "last");
    assert_eq!(dog.statuses("caller"), ["cancelled", "answered", "answered", "answered"]);
    let reply = &dog.messages("caller")[2];
    assert_eq!(reply["from"], "team:api");
    assert_has(words(&reply["text"]), &format!("Team api replied to {asked}"));
    assert_has(words(&reply["text"]), "\npushed\n");
    assert_eq!(dog.ok(&["logs", "caller"]).matches("> the queued one").count(), 1);
    dog.ask_team("web", "api", "hello");
    assert_eq!(dog.statuses("web->api"), ["answered"; 2]);

    dog.ok(&["resume", "stopped"]);
    for name in ["asleep", "stopped"] {
        assert_eq!(dog.ask(name, "after"), "done: after");
        assert_eq!(dog.ok(&["logs", name]).matches("> before").count(), 1);
    }
    let pane = dog.attach(&Tmux::start(dog.sandbox), 100, 30);
    pane.wait_for("before");
    pane.type_text("after\r");
    pane.wait_for("got after");
    for name in ["caller", "web->api", S] {
        assert_eq!(dog.show(name)["run"], 1, "{name}");
    }
    assert_no_notice(dog);
});

/// One session is in the middle of a turn, and another waits for a permission. Each has a message queued.
fn carries_on(dog: &Dog, run: &[&str]) {
    let dog = &with_old_release(dog);
    dog.configure(RESUME_AT_ONCE);
    let gate = Gate::new();
    let cases = [
        ("asking", Reply::bash("echo once >> allowed"), "needs_input"),
        ("working", Reply::gated("held ", &gate, "back"), "working"),
    ];
    for (name, reply, state) in cases {
        dog.ok(&[&["run"], run, &["--name", name]].concat());
        dog.ask(name, "hello");
        let job = format!("the job of {name}");
        dog.model().once(&job, reply);
        let id = dog.ok(&["send", name, &job]);
        dog.model().wait_for(|request| request.text == job);
        dog.event(json!({"id": id, "status": "received"}));
        dog.wait(name, state);
        dog.ok(&["send", name, "the queued one"]);
    }
    let request = dog.json(&["inbox"])[0]["request"].clone();

    upgrade(dog, &["asking", "working"]);

    gate.open();
    dog.ok(&["answer", "asking", "allow", "--request", words(&request)]);
    for name in ["asking", "working"] {
        assert_fits(&dog.wait(name, "idle"), json!({"run": 1, "health": "ok"}));
        assert_eq!(dog.statuses(name), ["answered"; 3]);
    }
    assert_eq!(dog.messages("working")[1]["reply"], "held back");
    assert_eq!(std::fs::read_to_string(dog.sandbox.work().join("allowed")).unwrap(), "once\n");

    // The new programs resume it from what the old ones stored.
    kill(dog.pid("working"));
    dog.idle_in_run("working", 2);
    for name in ["asking", "working"] {
        assert_eq!(dog.ask(name, "last"), "ack: last");
        assert_eq!(
            dog.model().last_history(),
            ["hello", &format!("the job of {name}"), "the queued one", "last"]
        );
    }
    if run[0] != "claude" {
        assert_has(&dog.fails(&["send", "asking", "--command", "--wait", "/compact"]), "restart the session");
    }
    assert_no_notice(dog);
}

real!(real_claude_carries_on_in_a_terminal, |dog| { carries_on(dog, &["claude", "--detach"]) });
real!(real_claude_carries_on_headless, |dog| { carries_on(dog, &["claude", "--headless"]) });
real!(real_codex_carries_on, |dog| { carries_on(dog, &["codex", "--detach"]) });
real!(real_opencode_carries_on, |dog| { carries_on(dog, &["opencode", "--detach"]) });
real!(real_gemini_carries_on, |dog| { carries_on(dog, &["gemini", "--detach"]) });
