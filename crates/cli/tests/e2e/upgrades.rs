//! What each release stored still opens whole. A release that changes a format adds a folder of its own.

use dogwatch_testkit::{Gate, Reply};
use serde_json::{Value, json};

use crate::support::*;

scripted!(the_records_of_version_1_open_whole, |dog| {
    dog.configure("[history]\nkeep = 'forever'");
    std::fs::create_dir_all(dog.state()).unwrap();
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    database.execute_batch(include_str!("version-1/dogwatch.sql")).unwrap();
    let stored =
        "SELECT id, progress ->> 'memory', (SELECT count(*) FROM events) FROM sessions WHERE name = 'asking'";
    let (id, memory, events): (String, String, u32) =
        database.query_row(stored, [], |row| row.try_into()).unwrap();
    let manifest = include_str!("version-1/session.json");
    dog.sandbox.write(dog.state().join("sessions").join(id).join("session.json"), manifest);
    drop(database);

    // Its process is from an earlier boot, and its directory is gone.
    assert_fits(&dog.wait("asking", "failed"), json!({"reason": "directory_gone", "auto": true, "run": 1}));

    assert_eq!(dog.show("failed")["reason"], "retry_cap");
    assert_eq!(dog.show("stopped")["reason"], "requested");
    assert_eq!(dog.statuses("failed"), ["received", "queued"]);
    assert_fits(
        &dog.messages("asking")[0],
        json!({"text": "hello", "reply": "ack: hello", "status": "answered"}),
    );
    assert_fits(&dog.messages("asking")[2], json!({"key": "key", "status": "queued"}));
    assert!(dog.events().len() > events as usize && dog.events_like(&json!({"kind": "notice"})).is_empty());
    dog.ok(&["logs", "asking"]);
    let used = dog.json(&["usage", "--since", "3650d", "--session", "asking"]);
    assert_eq!(used[0]["input_tokens"].as_u64().unwrap(), dog.show("asking")["usage"]["input_tokens"]);

    // A driver that can't read its memory starts from nothing, which no view would show.
    let (manifest, memory): (Value, Value) =
        (serde_json::from_str(manifest).unwrap(), serde_json::from_str(&memory).unwrap());
    let setup = serde_json::from_value(manifest["setup"].clone()).unwrap();
    let kept = dogwatch_agents::driver("claude").unwrap().follow(&setup, memory.clone()).memory();
    assert_eq!(kept["history"]["offset"].as_u64().unwrap(), memory["history"]["offset"]);
});

scripted!(the_records_of_version_2_open_whole, |dog| {
    dog.configure("[history]\nkeep = 'forever'\n[pool]\nmax_processes = 0\nidle_timeout = '0'");
    std::fs::create_dir_all(dog.state()).unwrap();
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    database.execute_batch(include_str!("version-2/dogwatch.sql")).unwrap();
    drop(database);

    dog.ok(&["daemon", "start"]);

    assert_fits(&dog.show("asleep"), json!({"state": "asleep", "lane": null, "auto": true}));
    assert_fits(
        &dog.show("stopped"),
        json!({"state": "stopped", "until_done": true, "max_tokens": 1_000_000}),
    );
    assert_fits(&dog.messages("asleep")[0], json!({"reply": "done: hello", "from": "user", "chain": []}));
    assert_eq!(dog.statuses("stopped"), ["cancelled", "queued"]);
    assert_eq!((dog.json(&["inbox"]), dog.events_like(&json!({"kind": "notice"}))), (json!([]), Vec::new()));
});

scripted!(the_records_of_version_4_open_whole, |dog| {
    dog.configure("[history]\nkeep = 'forever'");
    std::fs::create_dir_all(dog.state()).unwrap();
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    database.execute_batch(include_str!("version-4/dogwatch.sql")).unwrap();
    drop(database);

    dog.ok(&["daemon", "start"]);

    assert_fits(&dog.show("web->api"), json!({"state": "asleep", "lane": {"from": "web", "to": "api"}}));
    assert_fits(&dog.messages("web->api")[0], json!({"from": "team:web", "key": "key", "chain": ["web"]}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"notification": "n1", "detail": "the tests are green"}));
    assert_fits(&dog.json(&["hosts"])[0], json!({"health": "degraded", "health_reason": "stalled"}));
    assert!(dog.events_like(&json!({"kind": "notice"})).is_empty());
});

// Both agents were killed while no daemon ran, so only their run folders tell how they ended.
real!(the_records_and_run_folders_of_version_5_open_whole, |dog| {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/version-5");
    // A history that has just been written would seem to be in use.
    let lay_out = r#"cp -r "$0"/{api,home} /tmp && touch -d @1 /tmp/api/* && ln -s /tmp/home/dogwatch ~"#;
    assert!(dog.sandbox.command("bash").args(["-c", lay_out, fixture]).status().unwrap().success());
    dog.configure("[history]\nkeep = 'forever'\n[recovery]\nresume = 'off'\n[hosts.box]\nssh = '127.0.0.1'");
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    database.execute_batch(include_str!("version-5/dogwatch.sql")).unwrap();
    drop(database);

    dog.ok(&["daemon", "start"]);

    for name in ["claude", "cut"] {
        assert_eq!(dog.event(json!({"session": name, "kind": "ended"}))["reason"], "killed");
    }
    // Claude's transcript is the vendor's file, and no part of the fixture.
    assert_eq!(dog.wait("claude", "failed")["reason"], "transcript_gone");
    assert_fits(&dog.messages("claude")[0], json!({"status": "answered", "reply": "ack: hello"}));
    assert_has(&dog.fails(&["unsend", "bf003c1ed7beda3d@box"]), "answered");
    dog.ok(&["unsend", "b62f89909625b565@box"]);

    dog.ok(&["resume", "cut"]);
    assert_eq!(dog.ok(&["send", "cut", "--wait", "--id", "key", "and then this"]), "done: and then this");
    assert_eq!(dog.ok(&["logs", "cut"]).matches("take your time").count(), 1);
    assert!(dog.events_like(&json!({"kind": "notice"})).is_empty());
});

real_in_both_modes!(real_claude_works_on_while_both_programs_are_replaced, |dog, mode| {
    let folder = dog.sandbox.root().join("installed");
    let in_shell = |script: &str| {
        let mut shell = dog.sandbox.command("bash");
        assert!(shell.args(["-ec", script, PROGRAM]).arg(&folder).status().unwrap().success());
    };
    let install = r#"mkdir -p "$1"; cp --remove-destination "$0" "$0-holder" "$1""#;
    in_shell(install);
    in_shell(r#""$1/dogwatch" daemon start"#);
    dog.start(mode);
    let (before, gate) = (dog.show(S), Gate::new());
    dog.model().once("first", Reply::gated("held ", &gate, "back"));
    dog.ok(&["send", S, "first"]);
    dog.model().wait_for(|request| request.text == "first");

    in_shell(install);
    dog.start_scripted("by-the-old-daemon", &[]);
    in_shell(r#""$1/dogwatch" daemon restart"#);
    gate.open();

    assert_eq!(dog.ask(S, "second"), "ack: second");
    assert_eq!(dog.model().last_history(), ["first", "second"]);
    assert_eq!(dog.messages(S)[0]["reply"], "held back");
    assert_fits(&dog.show(S), json!({"run": 1, "pid": before["pid"], "holder_pid": before["holder_pid"]}));
    assert_eq!(dog.wait("by-the-old-daemon", "idle")["run"], 1);
});
