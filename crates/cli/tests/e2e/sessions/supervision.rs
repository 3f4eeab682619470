//! The daemon's own behaviour, whatever the agent.

use dogwatch_testkit::{eventually, process};
use serde_json::json;

use crate::support::*;

scripted!(the_retry_cap_holds_across_daemon_restarts_and_a_person_can_go_on, |dog| {
    dog.configure("[recovery]\nmax_attempts = 2\nbackoff = \"10ms\"");
    dog.start_scripted(S, &["-m", "hello"]);
    for run in 1..=3 {
        dog.idle_in_run(S, run);
        dog.ok(&["daemon", "restart"]);
        kill(dog.pid(S));
    }
    assert_fits(&dog.wait(S, "failed"), json!({"reason": "retry_cap", "run": 3}));
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    assert_eq!(dog.events_like(&json!({"kind": "gave_up"})).len(), 1);
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": "s", "kind": "failed"}));

    dog.ok(&["resume", S]);
    dog.idle_in_run(S, 4);
    kill(dog.pid(S));
    dog.idle_in_run(S, 5);
});

scripted!(siblings_in_one_directory_all_come_back, |dog| {
    let names = ["work", "work-2", "work-3"];
    for name in names {
        assert_eq!(dog.ok(&["run", "scripted", "--headless", "-m", "hello"]), name);
        dog.wait(name, "idle");
    }
    names.map(|name| dog.pid(name)).into_iter().for_each(kill);
    for name in names {
        assert_eq!(dog.idle_in_run(name, 2)["run"], 2);
    }
});

scripted!(a_changed_config_is_in_force_at_once_and_a_bad_edit_is_not, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    dog.wait(S, "idle");
    std::os::unix::fs::symlink(dog.sandbox.work(), dog.sandbox.home().join("link")).unwrap();
    dog.configure("[recovery]\nexclude = [\"~/link/\"]");
    dog.event(json!({"kind": "notice", "detail": "the config was reloaded"}));
    dog.configure("[recovery]\nexclud = []");
    eventually("the bad edit to be seen", || {
        dog.json(&["daemon", "status"])["config_error"].as_str().map(drop)
    });
    assert_has(&text(&dog.output(&["ls"]).stderr), "line 2: unknown key `exclud`; did you mean `exclude`?");
    dog.ok(&["daemon", "restart"]);

    kill(dog.pid(S));

    dog.event(json!({"kind": "skipped", "reason": "excluded_directory"}));
    assert_has(&dog.ok(&["why", S]), "its directory is in recovery.exclude");
    dog.configure("");
    dog.idle_in_run(S, 2);
});

scripted!(a_holder_that_does_not_answer_is_a_doubt_until_it_does, |dog| {
    dog.start_scripted(S, &[]);
    dog.wait(S, "idle");
    let holder = dog.holder(S);
    process::signal(holder, process::Signal::STOP);
    let id = dog.ok(&["send", S, "hello"]);
    let doubted = dog.wait(S, "detecting");
    assert_fits(&doubted, json!({"reason": "probe_failed", "run": 1}));
    dog.ok(&["daemon", "restart"]);

    process::signal(holder, process::Signal::CONT);

    dog.event(json!({"id": id, "status": "answered"}));
    assert_fits(&dog.wait(S, "idle"), json!({"run": 1, "pid": doubted["pid"]}));
    assert_eq!(dog.ok(&["logs", S]).matches("> hello").count(), 1);
});

scripted!(leftovers_are_found_by_their_marker_when_the_holder_is_gone_too, |dog| {
    dog.start_scripted(S, &["-m", "take your time"]);
    let (tool, agent, holder) = (dog.tool_is_running(S, "sleep 3600"), dog.pid(S), dog.holder(S));
    dog.kill_daemon();
    kill(holder);
    kill(agent);
    dog.idle_in_run(S, 2);
    assert!(!process::is_alive(tool));
    assert_eq!(dog.ok(&["logs", S]).matches("> [dogwatch]").count(), 1);
});

scripted!(no_check_in_after_the_launch_grace_degrades_and_recovers, |dog| {
    dog.start_scripted(S, &["--", "--silent"]);
    assert_fits(&dog.show(S), json!({"state": "starting", "health": "ok"}));
    let first = dog.pid(S);
    dog.configure("[watch]\nlaunch_grace = \"200ms\"\n[recovery]\nmax_attempts = 1");
    assert_fits(
        &dog.wait(S, "failed"),
        json!({"run": 2, "health": "degraded", "health_reason": "no_check_in"}),
    );
    assert!(!process::is_alive(first));
});

scripted!(a_directory_that_is_gone_fails_the_session_with_that_cause, |dog| {
    let directory = dog.sandbox.write("gone/file", "").parent().unwrap().to_owned();
    dog.start_scripted(S, &["--cwd", "gone"]);
    dog.wait(S, "idle");
    std::fs::remove_dir_all(directory).unwrap();
    kill(dog.pid(S));
    assert_eq!(dog.wait(S, "failed")["reason"], "directory_gone");
});

scripted!(many_clients_at_once_get_one_daemon_and_no_session_lost_or_doubled, |dog| {
    let spawn = |name: &str| {
        let mut command = dog.command(&["run", "scripted", "--headless", "--name", name]);
        command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    let clients: Vec<_> = (0..16).map(|client| spawn(&format!("s{}", client / 2))).collect();
    let successes = clients
        .into_iter()
        .map(|mut client| client.wait().unwrap())
        .filter(|status| status.success())
        .count();

    assert_eq!((successes, dog.json(&["ls"]).as_array().unwrap().len()), (8, 8));
    assert_eq!(files_in(dog.state().join("sessions")).len(), 8);
    eventually("one daemon", || (process::find("daemon run").len() == 1).then_some(()));
    assert_eq!(process::find("scripted-agent").len(), 8);
});

scripted!(polling_writes_nothing_and_reads_start_nothing, |dog| {
    let reads: [&[&str]; 8] = [
        &["ls"],
        &["status"],
        &["show", S],
        &["why", S],
        &["messages", S],
        &["inbox"],
        &["events"],
        &["logs", S],
    ];
    reads.iter().for_each(|read| drop(dog.output(read)));
    assert!(!dog.home().exists());

    dog.start_scripted(S, &[]);
    let before = dog.wait(S, "idle");
    let stored =
        || ["dogwatch.db", "dogwatch.db-wal"].map(|file| std::fs::read(dog.state().join(file)).unwrap());
    let (bytes, events) = (stored(), dog.events());
    // Frozen, so any probe would be a doubt and any write would hang.
    process::signal(dog.holder(S), process::Signal::STOP);
    for _ in 0..10 {
        reads.iter().for_each(|read| drop(dog.ok(read)));
    }
    assert_eq!((dog.show(S), dog.events()), (before, events));

    dog.kill_daemon();
    for read in reads {
        let output = dog.output(read);
        assert!(output.status.success());
        assert_has(&text(&output.stderr), "may be stale");
    }
    assert_has(&dog.ok(&["status"]), "1 idle (stale)");
    assert!(stored() == bytes && process::find("daemon run").is_empty());
});

scripted!(a_wait_outlives_a_daemon_crash, |dog| {
    dog.start_scripted(S, &["-m", "ask first"]);
    dog.wait(S, "needs_input");
    let mut sending = dog.command(&["send", S, "then this", "--wait", "--timeout", "60s"]);
    let sending = sending.stdout(std::process::Stdio::piped()).spawn().unwrap();
    eventually("it to be queued", || (dog.show(S)["queued"] == 1).then_some(()));
    dog.kill_daemon();
    dog.ok(&["answer", S, "allow"]);
    assert_eq!(text(&sending.wait_with_output().unwrap().stdout), "done: then this\n");
    assert_eq!(dog.statuses(S), ["answered"; 2]);
});

scripted!(a_caller_inside_a_run_acts_as_that_session_and_starts_no_daemon, |dog| {
    dog.start_scripted(S, &["-m", "ask first"]);
    dog.wait(S, "needs_input");
    let marker = format!("{}.1", dog.session_folder().file_name().unwrap().display());
    let inside =
        |args: &[&str]| text(&dog.command(args).env("DOGWATCH_RUN", &marker).output().unwrap().stderr);
    for args in [&["answer", S, "allow"][..], &["attach", S], &["auto", "off"], &["daemon", "stop"]] {
        assert_has(&inside(args), "only a person can");
    }
    assert_has(&inside(&["restart", S]), "can't restart itself");
    inside(&["send", S, "a note to self"]);
    assert_eq!(dog.messages(S)[1]["from"], "session:s");
    dog.ok(&["daemon", "stop"]);
    assert_has(&inside(&["send", S, "again"]), "a session can't start it");
});

scripted!(a_daemon_whose_home_is_deleted_ends, |dog| {
    dog.ok(&["daemon", "start"]);
    let pid = number(&dog.json(&["daemon", "status"])["pid"]);
    // A change to the folder itself must not cost it the watch.
    std::fs::set_permissions(dog.state(), dog.state().metadata().unwrap().permissions()).unwrap();
    dog.configure("[watch]\nlaunch_grace = \"1m\"");
    dog.event(json!({"kind": "notice"}));
    std::fs::remove_file(dog.state().join("daemon.lock")).unwrap();
    process::wait_until_gone(pid);
    assert_eq!(dog.output(&["daemon", "status"]).status.code(), Some(1));
});

scripted!(a_stop_that_a_restart_overtakes_says_so, |dog| {
    dog.start_scripted(S, &[]);
    dog.wait(S, "idle");
    // With its holder frozen, ending the run takes long enough for the second command to arrive.
    process::signal(dog.holder(S), process::Signal::STOP);
    let mut stop = dog.command(&["stop", S]);
    let stop =
        stop.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    dog.event(json!({"kind": "ending"}));
    dog.ok(&["restart", S]);
    let stop = stop.wait_with_output().unwrap();
    match stop.status.success() {
        true => assert!(!dog.events_like(&json!({"state": "stopped"})).is_empty()),
        false => assert_has(&text(&stop.stderr), "s is "),
    }
    dog.idle_in_run(S, 2);
});

scripted!(a_pid_that_now_belongs_to_another_process_is_dead_and_never_signalled, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    let before = dog.wait(S, "idle");
    dog.ok(&["daemon", "stop"]);
    ["holder_pid", "pid"].into_iter().map(|field| number(&before[field])).for_each(kill);
    let newcomer = Background(dog.sandbox.command("sleep").arg("4242").spawn().unwrap());
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    let reuse =
        "UPDATE sessions SET session = json_set(session, '$.run.agent.pid', ?1, '$.run.agent.started', 1)";
    database.execute(reuse, [newcomer.0.id()]).unwrap();

    dog.idle_in_run(S, 2);

    dog.event(json!({"kind": "state", "state": "dead", "reason": "process_gone"}));
    assert!(process::is_alive(newcomer.0.id()));
});

scripted!(a_linked_config_whose_target_is_away_for_a_while_is_not_the_defaults, |dog| {
    let target =
        dog.sandbox.write(dog.sandbox.home().join("dotfiles/config.toml"), "[recovery]\nresume = \"off\"");
    std::fs::create_dir(dog.home()).unwrap();
    std::os::unix::fs::symlink(&target, dog.home().join("config.toml")).unwrap();
    dog.ok(&["daemon", "start"]);
    let error = || dog.json(&["daemon", "status"])["config_error"].clone();

    std::fs::rename(&target, target.with_extension("away")).unwrap();
    eventually("an error", || error().as_str().map(drop));
    std::fs::rename(target.with_extension("away"), &target).unwrap();
    eventually("no error", || error().as_null());

    assert!(dog.events_like(&json!({"detail": "the config was reloaded"})).is_empty());
});
