//! What each release stored still opens whole. A release that changes a format adds a folder of its own.

use dogwatch_testkit::{Gate, Reply};
use serde_json::{Value, json};

use crate::support::*;

/// A driver that can't read its memory starts from nothing, which no view would show.
#[test]
fn a_drivers_memory_and_a_session_folder_of_version_5_are_read() {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch(include_str!("version-5/dogwatch.sql")).unwrap();
    let stored = "SELECT id, progress ->> 'memory' FROM sessions WHERE name = 'claude'";
    let (id, memory): (String, String) = database.query_row(stored, [], |row| row.try_into()).unwrap();
    let sessions = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/version-5/home/dogwatch/state/sessions");
    let manifest = std::fs::read_to_string(format!("{sessions}/{id}/session.json")).unwrap();
    let [manifest, memory]: [Value; 2] = [manifest, memory].map(|json| serde_json::from_str(&json).unwrap());
    let setup = serde_json::from_value(manifest["setup"].clone()).unwrap();

    let kept = dogwatch_agents::driver("claude").unwrap().follow(&setup, memory.clone()).memory();

    for field in ["/history/offset", "/terminal/motion/hook"] {
        assert_eq!(kept.pointer(field).unwrap(), memory.pointer(field).unwrap());
    }
}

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
    for read in [&["ls", "--all"][..], &["digest", "--since", "3650d"]] {
        assert_has(&dog.ok(read), "cut");
    }
    assert_eq!(dog.json(&["jobs"]), json!([]));
    dog.ok(&["inbox"]);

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
