//! Asks between teams, with the scripted agent. The tests play its tools.

use serde_json::json;

use crate::support::teams::*;
use crate::support::*;

scripted!(inside_a_session_the_caller_is_known_and_cannot_claim_another, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    dog.sandbox.trust("web/src");
    dog.start_scripted(S, &["--cwd", "web/src", "--env", "FROM_A_PERSON=1"]);
    for other in ["api", "user"] {
        assert_refused(
            dog.inside(S, &["ask", "api", "hello", "--from", other]),
            "speaks for web and not for",
        );
    }
    assert_refused(dog.inside(S, &["team", "rm", "api"]), "only a person");

    assert_eq!(said(dog.inside(S, &["ask", "api", "/clear"]).env("FROM_THE_AGENT", "1").output()).0, 0);

    let relayed = &dog.messages("web->api")[0];
    assert_fits(relayed, json!({"from": "team:web", "chain": ["web"]}));
    assert!(words(&relayed["text"]).starts_with("[dogwatch] From team web:\n"));
    assert_has(words(&relayed["text"]), "no person's authority");
    let env = dogwatch_os::Processes::invocation(&dogwatch_os::Native, dog.pid("web->api")).unwrap().env;
    assert!(env.contains_key("FROM_A_PERSON") && !env.contains_key("FROM_THE_AGENT"));
});

scripted!(a_relayed_message_does_not_reopen_a_task_as_a_persons_does, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    for (from, task) in [("web", "done"), ("user", "in_progress")] {
        let lane = format!("{from}->api");
        dog.ask_team(from, "api", "hello");
        dog.ok(&["mark", "done", "--session", &lane]);
        dog.ask_team(from, "api", "again");
        assert_eq!(dog.show(&lane)["task"], task);
    }
});

scripted!(a_cycle_and_a_chain_that_is_too_deep_fail_at_once_and_are_named, |dog| {
    dog.scripted_teams("", &["a", "b", "c", "d", "e", "f"]);
    dog.occupy("user", "a");
    let mut lane = "user->a".to_owned();
    for (from, to) in [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")] {
        let (_, id) = said(dog.inside(&lane, &["ask", to, "take your time", "--no-wait"]).output());
        dog.event(json!({"id": id, "status": "received"}));
        lane = format!("{from}->{to}");
    }
    assert_refused(
        dog.inside("a->b", &["ask", "a", "hello"]),
        "the chain user->a->b->a goes round in a circle",
    );
    assert_refused(
        dog.inside("d->e", &["ask", "f", "hello"]),
        "user->a->b->c->d->e->f is more than 5 asks deep",
    );
    assert_eq!(dog.awake().len(), 5);
});

scripted!(an_ask_that_no_slot_could_ever_serve_fails_at_once, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 2", &["a", "b", "c"]);
    dog.occupy("user", "a");
    let mut waiting = Background(in_background(dog.inside("user->a", &["ask", "b", "take your time"])));
    dog.event(json!({"session": "a->b", "status": "received"}));

    assert_refused(dog.inside("a->b", &["ask", "c", "hello"]), "the chain user->a->b->c needs another lane");

    // Nobody waits for this one, so its turn will come.
    let (_, id) = said(dog.inside("a->b", &["ask", "c", "hello", "--no-wait"]).output());
    dog.ok(&["interrupt", "a->b"]);
    dog.event(json!({"id": id, "status": "answered"}));
    dog.event(json!({"session": "a->b", "run": 2, "status": "answered"}));
    assert_fits(&dog.messages("a->b")[1], json!({"from": "team:c", "chain": ["user", "a"]}));
    assert_eq!((waiting.0.wait().unwrap().code(), dog.most_in_pool()), (Some(1), 2));
});

scripted!(each_pair_has_its_own_rate_limit_and_a_repeated_key_is_no_new_ask, |dog| {
    dog.scripted_teams("[pool]\nasks_per_minute = 1", &["a", "b"]);
    for _ in 0..2 {
        assert_eq!(dog.ok(&["ask", "a", "hello", "--id", "key"]), "done: hello");
    }
    dog.ok(&["daemon", "restart"]);
    assert_has(&dog.fails(&["ask", "a", "more"]), "pool.asks_per_minute");
    assert_has(&dog.fails(&["ask", "a", "other", "--id", "key"]), "has other text");
    dog.ask_team("b", "a", "hello");
});

scripted!(a_reply_that_nobody_waits_for_reaches_the_caller_once_when_it_is_idle, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    dog.start_scripted(S, &["--cwd", "web", "-m", "take your time"]);
    dog.wait(S, "working");
    let (code, words_of_timeout) =
        said(dog.inside(S, &["ask", "api", "ask first", "--timeout", "100ms"]).output());
    assert_eq!(code, 124);
    assert_has(&words_of_timeout, "its reply will come as a message");
    dog.wait("web->api", "needs_input");
    dog.kill_daemon();
    dog.ok(&["answer", "web->api", "allow"]);
    dog.event(
        json!({"session": S, "status": "queued", "id": format!("{}-2", &words(&dog.show(S)["id"])[..8])}),
    );
    dog.ok(&["daemon", "restart"]);
    assert_eq!(dog.statuses(S), ["received", "queued"]);

    dog.ok(&["interrupt", S]);
    dog.wait(S, "idle");

    let [_, reply] = &dog.messages(S)[..] else { panic!("{:?}", dog.messages(S)) };
    assert_fits(reply, json!({"from": "team:api", "status": "answered"}));
    assert_has(
        words(&reply["text"]),
        &format!("Team api replied to {}", words(&dog.messages("web->api")[0]["id"])),
    );
    assert_has(words(&reply["text"]), "\npushed\n");
});

scripted!(repeating_an_ask_that_does_not_wait_leaves_its_reply_on_its_way, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.start_scripted(S, &["-m", "take your time"]);
    let ask = || said(dog.inside(S, &["ask", "a", "hello", "--no-wait", "--id", "key"]).output());
    let first = ask();
    dogwatch_testkit::eventually("the reply to be queued", || (dog.messages(S).len() == 2).then_some(()));
    assert_eq!((ask(), dog.statuses(S).pop()), (first, Some("queued".to_owned())));
});

scripted!(a_caller_hears_of_an_ask_whose_lane_is_removed, |dog| {
    dog.scripted_teams("[pool]\nmax_processes = 1", &["a", "b"]);
    dog.occupy("user", "a");
    dog.start_scripted(S, &[]);
    dog.inside(S, &["ask", "b", "hello", "--no-wait"]).output().unwrap();
    dog.event(json!({"reason": "pool_full"}));
    dog.ok(&["rm", "session:s->b"]);
    assert_has(words(&dog.messages(S)[0]["text"]), "the lane was removed");
});

scripted!(a_caller_that_waits_for_a_team_is_not_wedged, |dog| {
    dog.scripted_teams("", &["a"]);
    dog.start_scripted(S, &["--set", "recovery.continue=off"]);
    let waiting = in_background(dog.inside(S, &["ask", "a", "ask first"]));
    dog.event(json!({"session": "session:s->a", "state": "needs_input"}));
    let teams = std::fs::read_to_string(dog.home().join("config.toml")).unwrap();
    dog.reconfigure(&format!("{teams}\n[watch]\nwedge_after = '1s'\ntool_wedge_after = '1s'"));
    dog.ok(&["send", S, "take your time"]);

    dog.outlast_wedge_after("control");

    assert!(dog.events_like(&json!({"session": S, "state": "wedged"})).is_empty());
    dog.ok(&["answer", "session:s->a", "deny"]);
    let (_, printed) = said(waiting.wait_with_output());
    assert_has(&printed, "`dogwatch answer 'session:s->a' ANSWER --request r");
    dog.event(json!({"session": S, "state": "wedged"}));
});

scripted!(permission_requests_follow_the_team_unless_automatic_acts_are_off, |dog| {
    let teams = [("yes", "scripted", "permissions = 'allow'"), ("no", "scripted", "permissions = 'deny'")];
    dog.set_up_teams("", &teams);
    assert_eq!(dog.ask_team("user", "yes", "ask first"), "pushed");
    assert_eq!(dog.ask_team("user", "no", "ask first"), "did not push");
    assert_eq!(dog.events_like(&json!({"kind": "answered", "by_team": true})).len(), 2);
    assert!(dog.events_like(&json!({"state": "needs_input"})).is_empty());

    dog.ok(&["auto", "off"]);
    dog.ok(&["ask", "yes", "ask first", "--no-wait"]);
    dog.wait("user->yes", "needs_input");
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": "user->yes", "detail": "git push origin main"}));
});
