//! The MCP server, through the official TypeScript client.

use dogwatch_os::{Native, Processes};
use dogwatch_testkit::{Gate, McpClient, Reply};
use serde_json::{Value, json};

use crate::support::teams::*;
use crate::support::*;

fn client(dog: &Dog, flags: &[&str]) -> McpClient {
    McpClient::start(dog.sandbox, &[&[PROGRAM, "mcp"], flags].concat(), &[])
}

fn client_inside(dog: &Dog, session: &str) -> McpClient {
    let (name, marker) = dog.marker(session);
    McpClient::start(dog.sandbox, &[PROGRAM, "mcp"], &[(name, &marker)])
}

real!(the_official_client_lists_and_calls_every_tool_on_a_real_claude, |dog| {
    dog.set_up_teams(
        "",
        &[("api", "claude", "description = 'Bills'"), ("web", "scripted", ""), ("x", "scripted", "")],
    );
    let mut mcp = client(dog, &["--as", "web"]);
    let mut unused: Vec<Value> = mcp.tools().into_iter().map(|mut tool| tool["name"].take()).collect();
    assert_eq!(unused.len(), 19);
    let mut call = |tool: &str, input: Value| {
        unused.retain(|name| name != tool);
        mcp.call(tool, input)
    };
    let (api, to_api) =
        (json!({"team": "api", "fromTeam": "web"}), json!({"toTeam": "api", "fromTeam": "web"}));
    let message = |text: &str, timeout: i32| json!({"toTeam": "api", "message": text, "timeout": timeout});

    dog.local_repository();
    let proposed = call("propose_job", json!({"text": "Add an index"}))["job"].take();
    assert_fits(&proposed, json!({"name": "add-index", "state": "held"}));
    assert_eq!(call("list_jobs", json!({})), json!({"total": 1, "jobs": [proposed]}));
    assert_fits(&call("list_teams", json!({}))["teams"][0], json!({"name": "api", "description": "Bills"}));
    assert_fits(&call("team_sleep", api.clone()), json!({"awake": false, "lane": null}));
    let woken = call("team_wake", api.clone())["lane"].take();
    assert_fits(&woken, json!({"name": "web->api", "state": "idle"}));
    assert_eq!(call("team_status", api.clone())["teams"][0]["lane"]["pid"], woken["pid"]);
    let all = call("team_wake_all", json!({}));
    assert_eq!(all["teams"].as_array().unwrap().iter().filter(|team| team["awake"] == true).count(), 2);

    dog.model().on("the port", Reply::text("8080"));
    assert_fits(
        &call("ask_message", message("the port?", 0)),
        json!({"status": "answered", "reply": "8080"}),
    );
    let gate = Gate::new();
    dog.model().on("slowly", Reply::gated("so far", &gate, ", and the rest"));
    let slow = call("send_message", message("slowly", 200));
    dogwatch_testkit::eventually("the first words", || {
        (call("get_reply", json!({"id": slow["id"], "timeout": 50}))["text_so_far"] == "so far").then_some(())
    });
    let queued = call("quick_message", json!({"toTeam": "api", "message": "never mind"}));
    assert_eq!(call("session_cancel", json!({"team": "api", "id": queued["id"]}))["status"], "cancelled");
    gate.open();
    assert_eq!(call("get_reply", json!({"id": slow["id"], "timeout": 0}))["reply"], "so far, and the rest");

    dog.model().on("for ever", Reply::Stall);
    dog.event(json!({"id": call("send_message", message("for ever", -1))["id"], "status": "received"}));
    call("session_cancel", api.clone());
    dog.wait("web->api", "idle");
    let report = call("session_report", api.clone());
    let statuses: Vec<&str> =
        report["messages"].as_array().unwrap().iter().map(|it| words(&it["status"])).collect();
    assert_eq!(statuses, ["answered", "answered", "cancelled", "cancelled"]);
    assert_fits(
        &call("session_report", json!({"team": "api", "limit": 0})),
        json!({"total": 4, "messages": []}),
    );

    let fork = call("session_fork", to_api.clone());
    dog.ask(words(&fork["session"]["name"]), "in the copy");
    assert_eq!(dog.times_in_history("the port?"), 1);
    assert_eq!(call("mark_task", json!({"status": "done", "session": "web-to-api-fork"}))["task"], "done");
    assert_eq!(call("list_sessions", json!({}))["sessions"].as_array().unwrap().len(), 3);

    assert_eq!(call("team_sleep", api.clone())["lane"]["state"], "asleep");
    call("ask_message", message("awake again", 0));
    assert_eq!(dog.times_in_history("the port?"), 1);
    assert_eq!(call("session_reboot", to_api.clone())["awake"], true);
    call("ask_message", message("afresh", 0));
    assert_eq!(dog.model().last_history().len(), 1);
    assert_eq!(call("session_delete", to_api)["deleted"], true);
    assert_eq!(dog.awake(), ["web->x"]);

    call("notify_user", json!({"message": "the build is \u{1b}[31mred"}));
    assert_fits(
        &dog.json(&["inbox"])[0],
        json!({"session": "web", "kind": "notification", "notification": "n1"}),
    );
    assert_has(&dog.ok(&["inbox"]), "the build is \\u{1b}[31mred");
    dog.ok(&["dismiss", "n1"]);
    assert_eq!((dog.json(&["inbox"]), unused), (json!([]), Vec::new()));
});

real!(sleeping_touches_only_the_callers_own_lane_and_a_busy_one_only_by_force, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    dog.ask_team("user", "api", "hello");
    let (theirs, mut mcp) = (dog.pid("user->api"), client(dog, &[]));
    let api = |force: bool| json!({"team": "api", "fromTeam": "web", "force": force});
    assert_eq!(mcp.call("team_sleep", api(true))["lane"], Value::Null);

    dog.occupy("web", "api");
    assert_has(&mcp.refusal("team_sleep", api(false)), "is working");
    assert_eq!(mcp.call("team_sleep", api(true))["lane"]["state"], "asleep");

    assert_eq!((dog.statuses("web->api"), dog.pid("user->api")), (vec!["cancelled".to_owned()], theirs));
    dog.ok(&["stop", "web->api"]);
    for tool in ["team_wake", "session_reboot", "session_delete"] {
        assert_has(&mcp.refusal(tool, api(true)), "a person can run");
    }
});

real!(the_daemon_does_not_descend_from_a_server_that_starts_it, |dog| {
    let mut mcp = client(dog, &[]);
    mcp.call("list_teams", json!({}));
    let lineage = Native.lineage(number(&dog.json(&["daemon", "status"])["pid"]));
    let servers = dogwatch_testkit::process::find("dogwatch mcp");
    assert!(!servers.is_empty() && lineage.iter().all(|process| !servers.contains(&process.pid)));
});

real!(a_long_wait_sends_progress_and_outlasts_the_daemon, |dog| {
    dog.scripted_teams("", &["api"]);
    let mut mcp = client(dog, &[]);
    let call = mcp.begin("ask_message", json!({"toTeam": "api", "message": "ask first", "timeout": 0}));
    assert!(mcp.progress(call)["progress"].as_f64().unwrap() > 0.0);
    dog.wait("user->api", "needs_input");
    let listed = client(dog, &[]).call("list_sessions", json!({}));
    assert_eq!(listed["sessions"][0]["request"]["detail"], "git push origin main");
    dog.kill_daemon();
    dog.ok(&["answer", "user->api", "allow"]);
    assert_eq!(mcp.result(call)["structuredContent"]["reply"], "pushed");
    let [only] = &dog.messages("user->api")[..] else { panic!("it was doubled") };
    assert_has(words(&only["text"]), "From an agent of no team");
});

real!(a_reply_is_fetched_or_delivered_and_never_both, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    dog.start_scripted(S, &["--cwd", "web", "-m", "take your time"]);
    dog.wait(S, "working");
    let mut mcp = client_inside(dog, S);
    assert_has(&mcp.refusal("team_status", json!({"fromTeam": "api"})), "speaks for web and not for api");

    let early = mcp.call("quick_message", json!({"toTeam": "api", "message": "first"}));
    assert_has(words(&early["note"]), "will come to you as a message");
    dogwatch_testkit::eventually("the reply to be queued", || (dog.show(S)["queued"] == 1).then_some(()));
    assert_eq!(mcp.call("get_reply", json!({"id": early["id"]}))["status"], "answered");

    let late = mcp.call("quick_message", json!({"toTeam": "api", "message": "ask first"}));
    let fetching = mcp.begin("get_reply", json!({"id": late["id"], "timeout": 0}));
    mcp.progress(fetching);
    dog.wait("web->api", "needs_input");
    dog.ok(&["answer", "web->api", "allow"]);
    assert_eq!(mcp.result(fetching)["structuredContent"]["reply"], "pushed");

    // A person's Esc cancels the call, and must not be followed by a prompt.
    let cancelled = mcp.begin("ask_message", json!({"toTeam": "api", "message": "ask first", "timeout": 0}));
    dog.event(json!({"session": "web->api", "request": "r2"}));
    mcp.cancel(cancelled);
    dog.ok(&["answer", "web->api", "deny"]);
    dog.wait("web->api", "idle");

    assert_eq!(dog.statuses(S), ["received", "cancelled"]);
    assert_eq!(mcp.call("mark_task", json!({"status": "blocked", "note": "why"}))["session"], S);
    assert_fits(&dog.json(&["inbox"])[0], json!({"kind": "blocked", "detail": "why"}));
});

real!(bad_calls_are_refused_with_the_cause, |dog| {
    dog.scripted_teams("", &["api", "web"]);
    let mut mcp = client(dog, &["--as", "web"]);
    let cases = [
        ("ask_message", json!({"toTeam": "api"}), "missing field `message`"),
        ("ask_message", json!({"toTeam": "a/b", "message": "x"}), "the teams are api, web"),
        ("ask_message", json!({"toTeam": " ", "message": "x"}), "1 to 256 bytes"),
        ("ask_message", json!({"toTeam": "api", "message": " "}), "empty"),
        ("ask_message", json!({"toTeam": "api", "message": "x".repeat(600 << 10)}), "512 KiB"),
        ("ask_message", json!({"toTeam": "api", "message": "x".repeat(6 << 20)}), "over the limit"),
        ("ask_message", json!({"toTeam": "api", "message": "x", "timeout": -2}), "is not -1, 0"),
        ("ask_message", json!({"toTeam": "api", "message": "x", "timeout": 1e30}), "is not -1, 0"),
        ("ask_message", json!({"toTeam": "api", "message": "x", "fromTeam": "api"}), "speaks for web"),
        ("ask_message", json!({"toTeam": "web", "message": "x"}), "web->web leads from a team to itself"),
        ("get_reply", json!({"id": "none"}), "no message"),
        ("session_fork", json!({"toTeam": "api"}), "no conversation"),
        ("mark_task", json!({"status": "done"}), "from no session"),
        ("notify_user", json!({"message": "x".repeat(5000)}), "4 KiB"),
    ];
    for (tool, input, why) in cases {
        assert_has(&mcp.refusal(tool, input), why);
    }
    let unknown = mcp.begin("team_dance", json!({}));
    assert_has(words(&mcp.result(unknown)["failure"]), "no tool named");
    for number in (0..20).chain([0]) {
        mcp.call("notify_user", json!({"message": number.to_string()}));
    }
    assert_has(&mcp.refusal("notify_user", json!({"message": "one more"})), "which is the limit");
    assert_eq!(dog.json(&["pool"])["lanes"], json!([]));
});

real!(an_agents_proposal_is_held_and_takes_no_check, |dog| {
    dog.repository_for_jobs();
    dog.start_scripted(S, &[]);
    let mut mcp = client_inside(dog, S);
    assert_has(
        &mcp.refusal("propose_job", json!({"text": "Tidy up", "check": "true"})),
        "unknown field `check`",
    );
    mcp.call("propose_job", json!({"text": "Tidy up\nfirst: touch tidy", "name": "tidy"}));
    mcp.call("propose_job", json!({"text": "Tidy more", "after": ["tidy"]}));
    assert_fits(&dog.job("tidy"), json!({"state": "held", "agent": "scripted", "added_by": "session:s"}));

    dog.ok(&["job", "release", "tidy"]);
    dog.job_becomes("tidy", json!({"state": "ready"}));
    let listed = mcp.call("list_jobs", json!({"limit": 1}));
    assert_eq!((&listed["total"], listed["jobs"].as_array().unwrap().len()), (&json!(2), 1));
    assert_fits(&listed["jobs"][0], json!({"name": "tidy", "flags": ["unchecked"]}));
});
