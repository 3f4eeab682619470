//! Two hosts and a hub on loopback.

use std::fs;

use dogwatch_testkit::{McpClient, NatsServer, Reply, eventually, process};
use serde_json::json;

use super::{BOTH, ON_LOOPBACK};
use crate::dashboards::Site;
use crate::support::teams::*;
use crate::support::*;

/// The test's own host is `a`, and has the team web. `b` has the session `S` and the team api.
fn with_two(a: &Dog, agent: &str, test: impl FnOnce(&Dog, &mut NatsServer)) {
    let (mut hub, sandbox) = (NatsServer::on_loopback(a.sandbox), a.sandbox.sibling());
    let b = &Dog::new(&sandbox);
    a.join("a", &format!("{ON_LOOPBACK}\n{BOTH}"), &a.team_table("web", agent));
    b.join("b", &format!("{ON_LOOPBACK}\n{BOTH}"), &b.team_table("api", agent));
    b.start_scripted(S, &[]);
    a.sees("ls", json!({"name": "s@b", "state": "idle", "stale": false}));
    b.reaches("a");
    test(b, &mut hub);
}

fn take_away(a: &Dog, b: &Dog) {
    b.ok(&["daemon", "stop"]);
    a.sees("inbox", json!({"session": "@b", "kind": "unreachable"}));
}

real!(another_hosts_sessions_are_seen_and_never_touched, |a| {
    with_two(a, "scripted", |b, _| {
        a.start_scripted(S, &[]);
        b.ask(S, "hello");
        let answered =
            a.sees("ls", json!({"name": "s@b", "state": "idle", "usage": b.wait(S, "idle")["usage"]}));
        assert_eq!(
            (&answered["last_words"], &b.show(S)["last_words"]),
            (&json!(null), &json!("done: hello"))
        );
        b.ok(&["send", S, "ask first"]);
        let with_file = json!({"text": "look", "attachments": ["some-file"]});
        for route in ["POST /sessions/s@b/messages", "POST /sessions/s@b/attachments"] {
            a.assert_refuses(route, &with_file, "invalid", "through the hub");
        }

        assert_has(&a.fails(&["send", "s@b", "--command", "/compact"]), "through the hub");
        let seen = a.wait("s@B", "needs_input");
        assert_fits(
            &seen,
            json!({"name": "s@b", "host": "b", "via": "fleet", "answerable": false, "pid": b.pid(S)}),
        );
        let item = a.sees("inbox", json!({"session": "s@b", "detail": "git push origin main"}));
        assert_has(words(&item["next"]), "on b: ");
        assert_eq!(
            a.json(&["ls"]).as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(),
            ["s@b", "s"]
        );
        assert_eq!(a.json(&["ls", "--host", "a"])[0], a.show("s@a"));
        assert_fits(&a.json(&["digest", "--host", "b"])[0], json!({"partial": true}));
        assert_has(&a.ok(&["team", "ls"]), "api@b");
        for act in [
            &["stop", "s@b"][..],
            &["answer", "s@b", "allow"],
            &["logs", "s@b"],
            &["run", "scripted", "--host", "b"],
        ] {
            assert_has(&a.fails(act), "hosts add b --ssh");
        }
        assert_has(&a.fails(&["show", "s@bb"]), "did you mean b?");
        assert_eq!(a.ok(&["stop", "--all"]), "s is stopped");

        b.ok(&["rename", S, "t"]);
        a.sees("ls", json!({"name": "t@b", "state": "needs_input"}));
        b.ok(&["rm", "-f", "t"]);
        eventually("it to go", || (a.json(&["ls", "--all", "--host", "b"]) == json!([])).then_some(()));
        assert_eq!(a.errors_logged(), [""; 0]);
    });
});

real!(a_silent_host_is_unreachable_and_is_told_of_once_across_a_restart, |a| {
    with_two(a, "scripted", |b, _| {
        take_away(a, b);
        a.is_told("host b is unreachable");
        let seen = a.show("s@b");
        assert_fits(&seen, json!({"state": "idle", "stale": true, "attention": "trouble"}));
        assert_has(&a.ok(&["ls"]), "last seen");
        assert_eq!((a.ok(&["status"]), a.json(&["plan"])), ("1 unreachable".to_owned(), json!([])));
        assert_eq!(a.output(&["wait", "s@b", "--state", "idle", "--timeout", "0"]).status.code(), Some(124));

        a.event(json!({"kind": "notified", "title": "host b is unreachable"}));
        let times = a.times_told("host b is unreachable");
        a.kill_daemon();
        assert_eq!(a.show("s@b"), seen);
        // The heartbeat that the hub has kept must not pass for a new one.
        a.ok(&["run", "command", "--name", "last", "--", "true"]);
        a.is_told("last has finished");
        assert_eq!((a.show("s@b"), a.times_told("host b is unreachable")), (seen, times));

        assert_has(&a.ok(&["hosts", "rm", "b"]), "b removed");
        a.ok(&["daemon", "restart"]);
        assert_has(&a.fails(&["show", "s@b"]), "no host named");
        assert_eq!((a.json(&["inbox"]), a.json(&["ls"])), (json!([]), json!([])));
        b.ok(&["daemon", "start"]);
        assert_fits(
            &a.sees("ls", json!({"name": "s@b", "stale": false})),
            json!({"seen_at": null, "run": 1}),
        );
    });
});

real!(an_outage_is_one_error_and_one_incident_and_the_mirror_catches_up, |a| {
    with_two(a, "scripted", |b, hub| {
        hub.wipe();
        b.is_told("host b is cut off from its hub");
        b.start_scripted("new", &[]);
        b.ok(&["rm", "-f", S]);
        assert_eq!(b.ask("new", "hello"), "done: hello");
        assert_fits(&a.sees("ls", json!({"name": "s@b", "stale": true})), json!({"state": "idle"}));

        hub.start();

        a.sees("ls", json!({"name": "new@b", "state": "idle", "stale": false}));
        assert_eq!(a.json(&["ls", "--all"]).as_array().unwrap().len(), 1);
        b.event(json!({"kind": "hub", "error": null}));
        assert_eq!((b.errors_logged().len(), b.events_like(&json!({"kind": "hub"})).len()), (1, 2));
        assert_eq!(
            (b.times_told("host a is unreachable"), b.times_told("host b is cut off from its hub")),
            (0, 1)
        );
    });
});

real!(only_the_receivers_accept_lets_a_remote_message_in, |a| {
    with_two(a, "scripted", |b, _| {
        assert_eq!(a.ask("s@b", "hello"), "done: hello");
        assert_fits(&b.messages(S)[0], json!({"from": "user@a", "text": "hello"}));
        assert_has(
            &a.fails(&["send", "x@b", "hello", "--id", "key"]),
            "on b: there is no session named \"x\"",
        );
        assert_has(&a.fails(&["ask", "x@b", "hello"]), "the teams are api");
        assert_eq!(a.json(&["inbox"]), json!([]));

        // Its sender last heard that it takes both.
        take_away(a, b);
        let [sent, _] = [["send", "s@b", "--id=1"], ["ask", "api@b", "--no-wait"]]
            .map(|it| a.ok(&[&it[..], &["late"]].concat()));
        b.join("b", &format!("{ON_LOOPBACK}\naccept = ['ask']"), &b.team_table("api", "scripted"));

        let item = a.sees("inbox", json!({"kind": "undelivered", "message": sent, "detail": "late"}));
        assert_has(words(&item["next"]), "b doesn't accept \"send\"");
        a.is_told("s@b didn't get a message");
        a.reaches("b");
        assert_has(&a.fails(&["send", "s@b", "again"]), "doesn't accept");
        assert_eq!(a.ok(&["ask", "api@b", "now"]), "done: now");
        assert_eq!(
            (b.texts_from_afar(S), b.texts_from_afar("user@a->api").join(" ")),
            (vec!["hello".into()], "late now".into())
        );
        assert_eq!(a.ok(&["unsend", &sent]), format!("{sent} dismissed"));
    });
});

real!(the_page_sends_an_undelivered_message_again_or_dismisses_it_and_forgets_a_host, |a| {
    with_two(a, "scripted", |b, _| {
        take_away(a, b);
        for text in ["wanted", "stale"] {
            a.ok(&["send", "s@b", text, "--id", text]);
        }
        b.join("b", &format!("{ON_LOOPBACK}\naccept = ['ask']"), "");
        let site = Site::start(a, &[]);
        let page = site.browse(a);
        page.click(".card[data-kind=undelivered]:has-text('stale') button:text-is('Dismiss')");
        page.wait_until_gone(".card:has-text('stale')");
        let again = ".card[data-kind=undelivered]:has-text('wanted') button:text-is('Send again')";
        page.click(again);
        page.see(".toast:has-text('accept')");

        take_away(a, b);
        b.join("b", &format!("{ON_LOOPBACK}\n{BOTH}"), "");
        a.reaches("b");
        page.wait_until_gone(".card[data-kind=unreachable]");
        page.double_click(again);
        page.see("text=Nothing needs you");
        b.event(json!({"kind": "message", "status": "answered"}));
        assert_eq!(b.texts_from_afar(S), ["wanted"]);

        take_away(a, b);
        page.click(".card[data-kind=unreachable] button:text-is('Forget')");
        page.see("text=No sessions yet");
    });
});

real!(a_key_makes_a_repeat_harmless_and_unsend_recalls_a_remote_message_wherever_it_is, |a| {
    with_two(a, "scripted", |b, _| {
        let busy = a.ok(&["send", "s@b", "take your time", "--id", "key"]);
        assert_eq!(a.ok(&["send", "s@b", "take your time", "--id", "key"]), busy);
        assert_has(&a.fails(&["send", "s@b", "other", "--id", "key"]), "other text");
        a.event(json!({"kind": "letter", "id": busy, "status": "received"}));
        assert_has(&a.fails(&["unsend", &busy]), "already received");
        let queued_there = a.ok(&["send", "s@b", "queued there"]);
        a.ok(&["unsend", &queued_there]);
        a.event(json!({"kind": "letter", "id": queued_there, "status": "cancelled"}));

        take_away(a, b);
        let on_the_hub = a.ok(&["send", "s@b", "on the hub"]);
        let last = a.ok(&["send", "s@b", "last"]);
        a.sees("hosts", json!({"name": "b", "outbox": 2}));
        a.ok(&["unsend", &on_the_hub]);
        b.ok(&["interrupt", S]);

        a.event(json!({"kind": "letter", "id": last, "status": "answered"}));
        a.event(json!({"kind": "letter", "id": on_the_hub, "status": "cancelled"}));
        assert_eq!(a.statuses("s@b"), ["cancelled", "cancelled", "cancelled", "answered"]);
        assert!(!b.ok(&["logs", S]).contains("the hub"));
    });
});

real!(a_recipient_that_has_lost_its_records_takes_no_old_message_again, |a| {
    with_two(a, "scripted", |b, _| {
        take_away(a, b);
        let id = a.ok(&["send", "s@b", "perhaps it had this already"]);
        for file in files_in(b.state()).iter().filter(|file| file.to_string_lossy().contains("dogwatch.db")) {
            fs::remove_file(file).unwrap();
        }

        b.ok(&["daemon", "start"]);

        assert_has(
            words(&a.sees("inbox", json!({"kind": "unconfirmed", "message": id}))["next"]),
            "lost its records",
        );
        a.reaches("b");
        assert_eq!(a.ask("s@b", "new"), "done: new");
        assert_eq!(b.texts_from_afar(S), ["new"]);
    });
});

real!(a_second_machine_with_the_same_name_stays_out, |a| {
    with_two(a, "scripted", |b, _| {
        let sandbox = a.sandbox.sibling();
        let twin = &Dog::new(&sandbox);
        twin.join("b", &format!("{ON_LOOPBACK}\n{BOTH}"), "");
        twin.start_scripted(S, &[]);

        twin.is_kept_out("another machine is on the hub as b");

        assert_eq!(a.ask("s@b", "hello"), "done: hello");
        assert_eq!((a.pid("s@b"), twin.messages(S).len(), b.errors_logged().len()), (b.pid(S), 0, 0));
    });
});

real!(a_machine_with_a_copy_of_anothers_records_gives_way_to_it, |a| {
    with_two(a, "scripted", |b, _| {
        let sandbox = a.sandbox.sibling();
        let twin = &Dog::new(&sandbox);
        twin.ok(&["daemon", "start"]);
        twin.ok(&["daemon", "stop"]);
        let database = rusqlite::Connection::open(twin.state().join("dogwatch.db")).unwrap();
        database.execute("UPDATE instance SET id = ?1", [words(&b.json(&["hosts"])[0]["instance"])]).unwrap();
        drop(database);

        twin.join("b", &format!("{ON_LOOPBACK}\n{BOTH}"), "");

        twin.is_kept_out("another machine is on the hub as b");
        // The twin's empty index has taken this away, until `b` has written it again.
        a.sees("ls", json!({"name": "s@b", "stale": false}));
        assert_eq!((a.ask("s@b", "hello"), b.errors_logged().len()), ("done: hello".to_owned(), 0));
    });
});

real!(a_remote_message_to_an_id_never_reaches_the_heir_of_its_name, |a| {
    with_two(a, "scripted", |b, hub| {
        let id = a.show("s@b")["id"].clone();
        hub.wipe();
        a.sees("ls", json!({"name": "s@b", "stale": true}));
        let sent = a.ok(&["send", words(&id), "for the first"]);
        b.ok(&["rm", "-f", S]);
        b.start_scripted(S, &[]);

        hub.start();

        a.sees("inbox", json!({"kind": "undelivered", "message": sent}));
        assert_eq!(b.messages(S).len(), 0);
    });
});

real!(text_for_a_plain_program_raises_no_alarm_at_its_sender, |a| {
    with_two(a, "scripted", |b, _| {
        b.ok(&["run", "command", "-d", "--name", "plain", "--", "cat"]);
        let sent = a.ok(&["send", "plain@b", "hello"]);
        a.event(json!({"kind": "letter", "id": sent, "status": "unconfirmed"}));
        assert_eq!(a.json(&["inbox"]), json!([]));
    });
});

real!(a_config_that_is_empty_for_a_moment_costs_nothing_that_was_last_seen, |a| {
    with_two(a, "scripted", |b, hub| {
        take_away(a, b);
        hub.wipe();
        let (seen, path) = (a.show("s@b"), a.home().join("config.toml"));
        let settings = fs::read(&path).unwrap();
        fs::write(&path, "").unwrap();
        eventually("it to go", || (a.json(&["ls"]) == json!([])).then_some(()));
        fs::write(&path, settings).unwrap();
        assert_eq!(a.sees("ls", json!({"name": "s@b"})), seen);
    });
});

real!(a_burst_over_the_rate_limit_waits_its_turn_and_a_long_text_gets_through, |a| {
    with_two(a, "scripted", |b, _| {
        take_away(a, b);
        let texts: Vec<String> = (0..62).map(|number| format!("ask {number}")).collect();
        let ids: Vec<String> = texts.iter().map(|text| a.ok(&["ask", "api@b", text, "--no-wait"])).collect();
        b.ok(&["daemon", "start"]);
        a.event(json!({"kind": "letter", "id": ids[61], "status": "answered"}));
        assert_eq!(b.texts_from_afar("user@a->api"), texts);

        let long = "é".repeat(256 << 10);
        a.ok_with_input(&["send", "s@b", "-", "--wait"], &long);
        assert_eq!(b.texts_from_afar(S), [long]);
        let refused = a.output_with_input(&["send", "s@b", "-"], "\u{1}".repeat(300 << 10));
        assert_has(&text(&refused.stderr), "over the hub's limit");
    });
});

real!(an_agents_ask_comes_back_to_its_session_and_cannot_go_round_in_a_circle, |a| {
    with_two(a, "scripted", |b, _| {
        a.start_scripted("caller", &["--cwd", "web"]);
        let mut client =
            McpClient::start(a.sandbox, &["dogwatch", "mcp"], &[("DOGWATCH_RUN", &a.marker("caller").1)]);
        assert_eq!(client.call("list_teams", json!({}))["teams"][1]["name"], "api@b");
        let answered = client.call("ask_message", json!({"toTeam": "api@b", "message": "which port?"}));
        assert_has(words(&answered["reply"]), "From team web on host a");
        assert_eq!(client.call("session_report", json!({"team": "api@b"}))["total"], 1);
        assert_eq!(said(a.inside("caller", &["ask", "x@b", "hello", "--no-wait"]).output()).0, 0);
        let refusal = eventually("word of the refusal", || a.messages("caller").pop());
        assert_has(words(&refusal["text"]), "the teams are api");
        assert_has(&client.refusal("team_wake", json!({"team": "api@b"})), "can only be asked");

        let id = client.call("quick_message", json!({"toTeam": "api@b", "message": "take your time"}))["id"]
            .clone();
        a.event(json!({"kind": "letter", "id": id, "status": "received"}));
        assert_refused(b.inside("web@a->api", &["ask", "web@a", "and back"]), "goes round in a circle");
        assert_refused(b.inside(S, &["hosts", "rm", "a"]), "only a person");
        a.kill_daemon();
        b.ok(&["interrupt", "web@a->api"]);
        a.ok(&["daemon", "start"]);

        let told = || a.messages("caller").split_off(1);
        let reply = eventually("word of it", || told().pop());
        assert_eq!((&reply["from"], told().len()), (&json!("team:api@b"), 1));
        assert_has(words(&reply["text"]), "which is cancelled");
        assert_eq!(said(a.inside("caller", &["send", "s@b", "hi", "--wait"]).output()).0, 0);
        assert_has(&b.texts_from_afar(S)[0], "From session caller on host a");
    });
});

real!(real_claude_asks_a_real_claude_on_another_host_which_gets_none_of_its_keys, |a| {
    with_two(a, "claude", |b, _| {
        let question = json!({"toTeam": "api@b", "message": "which port?", "timeout": 0});
        a.model().on("find out", Reply::tool("mcp__dogwatch__ask_message", question));
        b.model().on("which port?", Reply::text("8080"));
        a.launch("caller", Mode::Headless, &["--cwd", "web", "--env", "ONLY_ON_A=1"]);

        a.ask("caller", "find out");

        a.model().wait_for(|request| request.tool_results.iter().any(|result| result.contains("8080")));
        assert_eq!(b.times_in_history("From team web on host a"), 1);
        let lane = b.pid("web@a->api");
        assert!(
            process::is_alive(lane)
                && !text(&fs::read(format!("/proc/{lane}/environ")).unwrap()).contains("ONLY_ON_A")
        );
    });
});

scripted!(without_other_hosts_there_is_no_warning_and_nothing_is_kept_for_them, |dog| {
    dog.start_scripted(S, &[]);
    assert_eq!(dog.output(&["ls"]).stderr, b"");
    assert_fits(
        &dog.json(&["hosts"])[0],
        json!({"via": "local", "state": "reachable", "health": "ok", "sessions": 1}),
    );
    assert_eq!(dog.show("s@localhost"), dog.show(S));
    assert_has(&dog.fails(&["send", "s@box", "hello"]), "no host named \"box\"");
    dog.ok(&["daemon", "stop"]);
    let log = fs::read_to_string(dog.state().join("daemon.log")).unwrap();
    assert!(!log.contains("WARN") && !log.contains("ERROR"), "{log}");
    assert!(
        files_in(dog.state())
            .iter()
            .all(|file| !file.ends_with("hosts") && file.extension().is_none_or(|it| it != "json"))
    );
});

scripted!(a_hosts_health_has_the_first_reason_for_as_long_as_that_session_is_degraded, |dog| {
    dog.configure("[watch]\nwedge_after = '1s'\n[recovery]\ncontinue = 'off'");
    let first = || dog.json(&["hosts"])[0]["health_detail"].as_str().map(|detail| detail[..1].to_owned());
    for name in ["z", "a"] {
        dog.start_scripted(name, &["-m", "get stuck"]);
        dog.wait(name, "wedged");
    }
    for name in ["z", "a"] {
        assert_eq!(first().as_deref(), Some(name));
        dog.ok(&["interrupt", name]);
        dog.ask(name, "hello");
    }
    assert_fits(&dog.json(&["hosts"])[0], json!({"health": "ok", "health_reason": null}));
});

real!(another_hosts_jobs_are_seen_through_the_hub_and_are_stale_once_it_is_silent, |a| {
    with_two(a, "scripted", |b, _| {
        b.work_through_a_night();
        a.sees("jobs", json!({"name": "red@b", "reason": "check_failed", "stale": false}));
        let item = a.sees("inbox", json!({"job": "good@b", "kind": "job_ready"}));
        assert_has(words(&item["next"]), "on b: ");
        let has_all = || a.ok(&["digest"]).contains("2 jobs ready, 2 need you, 0 still running, 1 waiting");
        eventually("the digest to have them all", || has_all().then_some(()));
        assert_has(&a.fails(&["job", "accept", "good@b"]), "hosts add b --ssh");

        b.ok(&["job", "accept", "good"]);
        eventually("the status to follow", || {
            a.ok(&["status"]).contains("2 need you, 1 ready").then_some(())
        });
        take_away(a, b);
        a.sees("jobs", json!({"name": "weak@b", "state": "ready", "stale": true}));
        assert_eq!((a.times_told("batch jobs is over"), a.errors_logged()), (0, Vec::new()));
    });
});
