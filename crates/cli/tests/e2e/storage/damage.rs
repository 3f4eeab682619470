//! Damaged, missing, newer and full storage.

use std::fs;
use std::io::Write;

use dogwatch_testkit::{eventually, process};
use serde_json::json;

use crate::support::*;

fn set_aside_in(folder: std::path::PathBuf) -> Vec<Vec<u8>> {
    let named_so = files_in(folder).into_iter().filter(|path| path.to_string_lossy().contains(".damaged-20"));
    named_so.map(|path| fs::read(path).unwrap()).collect()
}

scripted!(a_corrupt_database_is_moved_aside_and_live_sessions_are_adopted_with_auto_off, |dog| {
    for name in ["old", "resting"] {
        dog.start_scripted(name, &["-m", "hello"]);
        dog.wait(name, "idle");
    }
    dog.ok(&["rename", "old", S]);
    dog.ok(&["stop", "resting"]);
    let before = dog.show(S);
    dog.kill_daemon();
    fs::write(dog.state().join("dogwatch.db"), "not a database").unwrap();
    fs::remove_file(dog.state().join("dogwatch.db-wal")).unwrap();
    assert_has(&text(&dog.output(&["ls"]).stderr), "it is damaged");

    let after = dog.wait(S, "idle");

    assert_fits(&after, json!({"pid": before["pid"], "conversation": before["conversation"], "auto": false}));
    assert_has(after["health_detail"].as_str().unwrap(), "queued ones too, are lost");
    assert!(set_aside_in(dog.state()).contains(&b"not a database".to_vec()));
    assert_eq!(dog.wait("resting", "stopped")["reason"], "records_lost");
    assert_eq!(dog.ask(S, "still there?"), "done: still there?");
    kill(dog.pid(S));
    dog.event(json!({"kind": "skipped", "reason": "auto_off"}));
    dog.ok(&["auto", "on"]);
    assert_eq!(dog.idle_in_run(S, 2)["health"], "ok");
    assert_eq!(dog.show("resting")["state"], "stopped");
});

scripted!(a_corrupt_run_record_is_moved_aside_and_the_session_goes_on_with_auto_off, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    let before = dog.wait(S, "idle");
    dog.kill_daemon();
    for record in ["session.json", "1/holder.json", "1/launch.json"] {
        fs::write(dog.session_folder().join(record), "{\"format\":").unwrap();
    }

    assert_eq!(dog.ask(S, "still there?"), "done: still there?");

    assert_fits(&dog.show(S), json!({"pid": before["pid"], "auto": false, "health_reason": "records_lost"}));
    assert_eq!([".", "1"].map(|folder| set_aside_in(dog.session_folder().join(folder)).len()), [1, 2]);
    dog.ok(&["restart", S]);
    assert_eq!(dog.idle_in_run(S, 2)["conversation"], before["conversation"]);
});

scripted!(a_database_from_a_newer_release_is_refused_untouched, |dog| {
    dog.ok(&["daemon", "start"]);
    dog.ok(&["daemon", "stop"]);
    let path = dog.state().join("dogwatch.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = fs::read(&path).unwrap();
    assert_has(&dog.fails(&["run", "scripted", "--headless"]), "written by a newer dogwatch");
    assert_has(&text(&dog.output(&["ls"]).stderr), "written by a newer dogwatch");
    assert_eq!(fs::read(&path).unwrap(), before);
});

scripted!(a_missing_run_folder_degrades_the_session_until_a_new_run_checks_in, |dog| {
    dog.start_scripted(S, &["-m", "take your time"]);
    dog.tool_is_running(S, "sleep 3600");
    let (agent, folder) = (dog.pid(S), dog.session_folder().join("1"));

    fs::remove_dir_all(&folder).unwrap();

    let doubted = dog.wait(S, "detecting");
    assert_fits(&doubted, json!({"health": "degraded", "health_reason": "folder_missing", "pid": agent}));
    assert_has(doubted["health_detail"].as_str().unwrap(), &format!("{}, is missing", folder.display()));
    dog.configure("[watch]\ntool_wedge_after = \"1ms\"");
    assert_eq!(dog.idle_in_run(S, 2)["health"], "ok");
    assert!(!process::is_alive(agent));
});

scripted!(a_half_written_spool_record_is_not_evidence, |dog| {
    dog.start_scripted(S, &["--", "--silent"]);
    dog.kill_daemon();
    let spool = files_in(dog.session_folder().join("1"))
        .into_iter()
        .find(|path| path.to_string_lossy().contains("spool"));
    let mut spool = fs::OpenOptions::new().append(true).open(spool.unwrap()).unwrap();
    write!(
        spool,
        "{}",
        json!({"seq": 2, "at": 0, "kind": "line", "text": r#"{"type":"state","activity":"idle"}"#})
    )
    .unwrap();

    dog.ok(&["daemon", "start"]);
    assert_eq!(dog.show(S)["state"], "starting");

    writeln!(spool).unwrap();
    dog.ok(&["daemon", "restart"]);
    dog.wait(S, "idle");
});

scripted!(a_new_daemon_keeps_the_runs_evidence_and_reads_on_from_its_mark, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    dog.wait(S, "idle");
    let (why, events) = (dog.json(&["why", S]), dog.events());
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    assert_eq!((dog.json(&["why", S]), dog.events()), (why, events));
    dog.ask(S, "again");
    assert_eq!(dog.events_like(&json!({"kind": "turn"})).len(), 2);
});

scripted!(a_hook_with_no_run_or_from_an_older_one_changes_nothing, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    dog.wait(S, "idle");
    dog.ok(&["restart", S]);
    dog.idle_in_run(S, 2);
    let events = dog.events();
    for folder in [dog.session_folder().join("1"), dog.sandbox.root().join("no such run")] {
        let hook = dog
            .sandbox
            .command(env!("CARGO_BIN_EXE_dogwatch-holder"))
            .arg("hook")
            .arg(folder)
            .output()
            .unwrap();
        assert!(hook.status.success() && hook.stdout.is_empty() && hook.stderr.is_empty());
    }
    dog.ok(&["daemon", "restart"]);
    assert_eq!(dog.events(), events);
});

real_in_both_modes!(on_a_full_disk_no_agent_is_harmed_and_work_goes_on_when_space_returns, |dog, mode| {
    fs::create_dir_all(dog.home()).unwrap();
    dog.sandbox.small_disk(dog.home(), 16 << 20);
    dog.start(mode);
    let gate = dogwatch_testkit::Gate::new();
    dog.model().once("think", dogwatch_testkit::Reply::gated("first, ", &gate, "last"));
    let id = dog.ok(&["send", S, "think"]);
    dog.event(json!({"id": id, "status": "received"}));
    let agent = dog.pid(S);
    let filler = dog.home().join("filler");
    assert!(fs::write(&filler, vec![0; 32 << 20]).is_err());

    let refused = dog.output(&["send", S, &"unsaved ".repeat(4000)]);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(1), 0));
    assert_has(&text(&refused.stderr), "the disk is full");
    assert!(!dog.output(&["run", "claude", "--headless"]).status.success());
    gate.open();
    eventually("the turn to end", || dog.ok(&["logs", S]).contains("last").then_some(()));
    eventually("views to admit it", || (dog.show(S)["stale"] == true).then_some(()));

    fs::remove_file(filler).unwrap();

    assert_eq!(dog.ask(S, "and now?"), "ack: and now?");
    assert_fits(&dog.show(S), json!({"pid": agent, "run": 1, "stale": false}));
    assert_eq!(dog.model().last_history(), ["think", "and now?"]);
    assert_eq!(
        (dog.statuses(S), files_in(dog.state().join("sessions")).len()),
        (vec!["answered".to_owned(); 2], 1)
    );
});

scripted!(one_unreadable_row_costs_only_its_own_session_its_records, |dog| {
    for name in [S, "other"] {
        dog.start_scripted(name, &["-m", "ask first"]);
        dog.wait(name, "needs_input");
    }
    dog.ok(&["send", "other", "still queued"]);
    dog.ok(&["daemon", "stop"]);
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    database.execute("UPDATE sessions SET session = '{' WHERE name = 's'", []).unwrap();

    assert_fits(&dog.wait(S, "needs_input"), json!({"auto": false, "health_reason": "records_lost"}));

    assert_fits(&dog.show("other"), json!({"auto": true, "health": "ok", "queued": 1}));
    assert_eq!(set_aside_in(dog.state()).len(), 1);
});

scripted!(a_row_that_a_newer_release_wrote_is_left_whole_and_taken_up_again, |dog| {
    for name in [S, "other"] {
        dog.start_scripted(name, &["-m", "ask first"]);
        dog.wait(name, "needs_input");
    }
    dog.ok(&["send", S, "still queued"]);
    let pid = dog.show(S)["pid"].clone();
    dog.ok(&["daemon", "stop"]);
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    let row = || -> String {
        database.query_row("SELECT session FROM sessions WHERE name = 's'", [], |row| row.get(0)).unwrap()
    };
    let original = row();

    for newer in [
        "json_set(?1, '$.status.state', 'hibernating')",
        "json_set(?1, '$.format', 2)",
        "json_remove(json_set(?1, '$.format', 2), '$.run')",
    ] {
        database
            .execute(&format!("UPDATE sessions SET session = {newer} WHERE name = 's'"), [&original])
            .unwrap();
        let written = row();
        dog.ok(&["daemon", "start"]);

        assert_fits(&dog.show("other"), json!({"auto": true, "health": "ok"}));
        let inbox = dog.json(&["inbox"]);
        let item = inbox.as_array().unwrap().iter().find(|item| item["session"] == S).unwrap();
        assert_fits(item, json!({"kind": "newer_record"}));
        assert_has(&dog.fails(&["stop", S]), "a newer dogwatch wrote");
        assert_has(&dog.fails(&["run", "scripted", "--headless", "--name", S]), "is taken");
        dog.ok(&["daemon", "stop"]);
        assert_eq!((row(), set_aside_in(dog.state()).len()), (written, 0));
    }

    let with_unknown_field = "UPDATE sessions SET session = json_set(?1, '$.later', 1) WHERE name = 's'";
    database.execute(with_unknown_field, [&original]).unwrap();
    dog.ok(&["daemon", "start"]);
    assert_fits(&dog.wait(S, "needs_input"), json!({"auto": true, "health": "ok", "queued": 1, "pid": pid}));
});
