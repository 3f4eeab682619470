//! Lanes and the pool, with the scripted agent.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::teams::*;
use crate::support::*;

scripted!(the_same_pair_has_one_process_and_different_pairs_have_their_own, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    let asks: Vec<_> =
        (0..8).map(|n| in_background(dog.command(&["ask", "api", &format!("hello {n}")]))).collect();
    for (n, ask) in asks.into_iter().enumerate() {
        assert_eq!(said(ask.wait_with_output()), (0, format!("done: hello {n}")));
    }
    let first = dog.show("user->api");
    assert_fits(&first, json!({"run": 1, "mode": "headless", "lane": {"from": "user", "to": "api"}}));

    dog.ask_team("user", "API", "again");
    dog.ask_team("web", "api", "hello");

    let (same, other) = (dog.show("user->api"), dog.show("web->api"));
    assert_eq!(same["pid"], first["pid"]);
    assert!(other["pid"] != same["pid"] && other["conversation"] != same["conversation"]);
    assert_eq!(dog.events_like(&json!({"kind": "started"})).len(), 2);
});

scripted!(an_unknown_team_is_named_with_the_known_ones, |dog| {
    assert_has(&dog.fails(&["ask", "api", "hello"]), "`dogwatch team add`");
    dog.scripted_teams("", &["api", "web"]);
    for args in [&["ask", "billing", "hello"][..], &["ask", "api", "hello", "--from", "billing"]] {
        assert_has(&dog.fails(args), r#"no team named "billing"; the teams are api, web"#);
    }
    assert_eq!(dog.json(&["pool"])["lanes"], json!([]));
});

scripted!(a_full_pool_puts_its_least_recently_used_idle_lane_to_sleep, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 2", &["a", "b", "c"]);
    for team in ["a", "b", "a", "c"] {
        dog.ask_team("user", team, "hello");
        dog.wait(&format!("user->{team}"), "idle");
    }
    assert_eq!(dog.awake(), ["user->a", "user->c"]);
    let evicted = dog.show("user->b");
    assert_fits(&evicted, json!({"state": "asleep", "reason": "evicted"}));
    dog.event(json!({"session": "user->b", "kind": "pool", "joined": false, "processes": 1}));

    assert_eq!(dog.ask_team("user", "b", "back"), "done: back");
    assert_fits(&dog.show("user->b"), json!({"run": 2, "conversation": evicted["conversation"]}));
    assert_eq!((dog.awake(), dog.most_in_pool()), (vec!["user->b".to_owned(), "user->c".to_owned()], 2));
});

scripted!(a_message_waits_while_all_lanes_are_busy_across_a_daemon_crash_too, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 1", &["a", "b"]);
    dog.occupy("user", "a");
    let busy = dog.pid("user->a");
    let waiting = in_background(dog.command(&["ask", "b", "hello"]));
    dog.event(json!({"session": "user->b", "state": "asleep", "reason": "pool_full"}));
    assert_has(&dog.ok(&["why", "user->b"]), "waits for a slot");

    dog.kill_daemon();
    assert_eq!(dog.wait("user->a", "working")["pid"], busy);
    dog.ok(&["interrupt", "user->a"]);

    assert_eq!(said(waiting.wait_with_output()), (0, "done: hello".to_owned()));
    assert_eq!((dog.statuses("user->b"), dog.most_in_pool()), (vec!["answered".to_owned()], 1));
});

scripted!(a_lane_that_crashes_leaves_the_pool_and_comes_back_when_it_has_work, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.ask_team("user", "a", "hello");
    let conversation = dog.show("user->a")["conversation"].clone();
    kill(dog.pid("user->a"));
    assert_eq!(dog.wait("user->a", "asleep")["reason"], "killed");
    dog.event(json!({"kind": "pool", "joined": false, "processes": 0}));
    assert_eq!(dog.json(&["pool"])["processes"], 0);

    let waiting = in_background(dog.command(&["ask", "a", "take your time"]));
    dog.event(json!({"run": 2, "kind": "message", "status": "received"}));
    // A session that is made after the death would supersede any other.
    dog.ok(&["auto", "off", "user->a"]);
    kill(dog.pid("user->a"));
    dogwatch_testkit::eventually("a person to be called", || {
        (dog.json(&["inbox"])[0]["kind"] == "dead").then_some(())
    });
    dog.start_scripted("sibling", &["--cwd", "a"]);
    dog.ok(&["auto", "on", "user->a"]);

    let (code, reply) = said(waiting.wait_with_output());
    assert!(code == 0 && reply.starts_with("done: [dogwatch] Your process was cut off"), "{reply}");
    assert_fits(&dog.show("user->a"), json!({"run": 3, "conversation": conversation}));
});

scripted!(a_teams_idle_timeout_outranks_the_pools, |dog| {
    dog.set_up_teams("", &[("brief", "scripted", "idle_timeout = '200ms'"), ("lasting", "scripted", "")]);
    dog.ask_team("user", "lasting", "hello");
    dog.ask_team("user", "brief", "hello");
    assert_eq!(dog.wait("user->brief", "asleep")["reason"], "unused");
    assert_eq!(dog.awake(), ["user->lasting"]);
});

scripted!(a_subscriber_gets_the_pool_at_each_change_and_at_its_interval, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 3", &["a"]);
    let follow = |more: &[&str]| {
        let mut command = dog.command(&[&["pool", "-f", "--json"], more].concat());
        let mut following = Background(command.stdout(Stdio::piped()).spawn().unwrap());
        let lines = BufReader::new(following.0.stdout.take().unwrap()).lines();
        (following, lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()))
    };
    let (_following, mut changes) = follow(&[]);
    assert_fits(&changes.next().unwrap(), json!({"processes": 0, "max_processes": 3, "lanes": []}));

    dog.occupy("user", "a");
    let pid = dog.pid("user->a");
    dog.ok(&["rm", "-f", "user->a"]);

    let seen: Vec<Value> = changes.take_while(|pool| pool["lanes"] != json!([])).collect();
    assert!(seen.windows(2).all(|pair| pair[0] != pair[1]));
    let mut states: Vec<&str> = seen.iter().map(|pool| words(&pool["lanes"][0]["state"])).collect();
    states.dedup();
    assert_eq!(states, ["asleep", "starting", "idle", "working", "stopped"]);
    assert!(seen.iter().any(|pool| pool["processes"] == 1 && pool["lanes"][0]["pid"] == pid));

    let (_following, ticks) = follow(&["--interval", "100ms"]);
    assert!(ticks.take(3).filter(|pool| pool["processes"] == 0).count() == 3);
    assert_has(&dog.fails(&["pool", "--interval", "1ms"]), "from 100 ms");
});

scripted!(a_lane_follows_its_teams_arguments_and_refuses_to_answer_for_another_directory, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.ask_team("user", "a", "hello");
    dog.set_up_teams("[recovery]\nbackoff = '0'", &[("a", "scripted", "args = ['--unknown']")]);
    assert_refused(dog.command(&["ask", "a", "hello"]), "--unknown");
    assert_has(&dog.ok(&["inbox"]), "`dogwatch resume 'user->a'`");

    dog.scripted_teams("", &["a"]);
    assert_eq!(dog.ask_team("user", "a", "mended"), "done: mended");

    dog.configure(&format!("[teams.a]\npath = {}\nagent = 'scripted'", json!(dog.sandbox.home())));
    assert_has(&dog.fails(&["ask", "a", "hello"]), "its team has changed since; `dogwatch rm -f 'user->a'`");
    assert_has(&dog.fails(&["rename", "user->a", "other"]), "is a lane");
});

scripted!(new_arguments_reach_a_busy_lane_before_its_next_ask, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.occupy("user", "a");
    dog.set_up_teams("", &[("a", "scripted", "args = ['--']")]);
    let id = dog.ok(&["ask", "a", "next", "--no-wait"]);
    dog.ok(&["interrupt", "user->a"]);
    assert_eq!(dog.event(json!({"id": id, "status": "sent"}))["run"], 2);
});

scripted!(a_person_is_called_when_only_lanes_that_cannot_sleep_fill_the_pool, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 1\n[watch]\ndetect_deadline = '100ms'", &["a", "b"]);
    dog.ask_team("user", "a", "hello");
    dog.ok(&["auto", "off", "user->a"]);
    let id = dog.ok(&["ask", "b", "hello", "--no-wait"]);
    dog.event(json!({"session": "user->b", "kind": "notice"}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": "user->b", "kind": "pool_full"}));
    dog.ok(&["auto", "on"]);
    dog.event(json!({"id": id, "status": "answered"}));
    assert_eq!(dog.json(&["inbox"]), json!([]));
});

scripted!(a_lane_that_a_person_stopped_turns_its_asks_away_and_only_a_person_brings_it_back, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.start_scripted(S, &[]);
    let first = in_background(dog.inside(S, &["ask", "a", "take your time"]));
    dog.event(json!({"session": "session:s->a", "status": "received"}));
    let second = in_background(dog.inside(S, &["ask", "a", "next"]));
    dog.event(json!({"session": "session:s->a", "id": format!("{}-2", &words(&dog.show("session:s->a")["id"])[..8])}));

    dog.ok(&["stop", "session:s->a"]);

    for ask in [first, second] {
        assert_has(&said(ask.wait_with_output()).1, "is cancelled");
    }
    assert_refused(
        dog.inside(S, &["ask", "a", "again"]),
        "a person can run `dogwatch resume 'session:s->a'`",
    );
    dog.ok(&["sleep", "session:s->a"]);
    assert_eq!(said(dog.inside(S, &["ask", "a", "again"]).output()).0, 0);

    dog.ask_team("user", "a", "hello");
    dog.ok(&["stop", "user->a"]);
    assert_eq!(dog.ask_team("user", "a", "again"), "done: again");
});

scripted!(a_lane_is_still_one_after_the_database_is_lost, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.ask_team("user", "a", "hello");
    let pid = dog.pid("user->a");
    dog.kill_daemon();
    for suffix in ["", "-wal", "-shm"] {
        std::fs::remove_file(dog.state().join(format!("dogwatch.db{suffix}"))).unwrap();
    }
    assert_eq!(dog.ask_team("user", "a", "again"), "done: again");
    assert_fits(&dog.json(&["pool"])["lanes"][0], json!({"name": "user->a", "pid": pid}));
});
