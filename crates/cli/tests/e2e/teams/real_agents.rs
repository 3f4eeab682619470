//! Real agents that ask each other, through the MCP server that dogwatch gives them.

use std::fs;

use dogwatch_testkit::{Reply, eventually};
use serde_json::{Value, json};

use crate::support::teams::*;
use crate::support::*;

const CLAUDES: &str = "mcp__dogwatch__";

fn ask(team: &str, message: &str) -> Value {
    json!({"toTeam": team, "message": message, "timeout": 0})
}

/// The session `S`, in the directory of the team web, calls `tool` and has its model told the team's reply.
#[track_caller]
fn assert_asks(dog: &Dog, tool: &str, question: &str) {
    let (prompt, reply) =
        (format!("find out {}", question.len()), format!("the answer has {}", question.len()));
    dog.model().on(&prompt, Reply::tool(tool, ask("api", question)));
    dog.model().on(question, Reply::text(&reply));
    assert_eq!(dog.ask(S, &prompt), "tool done");
    dog.model().wait_for(|request| request.tool_results.iter().any(|result| result.contains(&reply)));
    let relayed = dog.model().wait_for(|request| request.text.contains(question));
    assert_has(&relayed.text, "[dogwatch] From team web:");
}

fn start_in_web(dog: &Dog, agent: &str, asked: &str, more: &[&str]) {
    dog.set_up_teams("", &[("web", "claude", ""), ("api", asked, "")]);
    dog.ok(&[&["run", agent, "--name", S, "--cwd", "web", "-d"], more].concat());
    dog.wait(S, "idle");
}

real!(real_claude_asks_a_real_codex_that_stays_warm_and_remembers, |dog| {
    start_in_web(dog, "claude", "codex", &[]);
    assert_asks(dog, &format!("{CLAUDES}ask_message"), "which port?");
    let warm = dog.show("web->api");
    assert_asks(dog, &format!("{CLAUDES}send_message"), "and on which host?");

    assert_fits(&dog.show("web->api"), json!({"agent": "codex", "pid": warm["pid"]}));
    assert_has(
        &dog.model().wait_for(|request| request.text.contains("which host")).history[0],
        "which port?",
    );
    assert!(dog.events_like(&json!({"kind": "request"})).is_empty());
});

real!(real_opencode_asks_a_real_claude_and_keeps_the_users_inline_config, |dog| {
    let inline = r#"OPENCODE_CONFIG_CONTENT={"tools": {"webfetch": false}, "mcp": {}}"#;
    start_in_web(dog, "opencode", "claude", &["--env", inline]);
    assert_asks(dog, "dogwatch_ask_message", "which port?");
    assert!(!dog.model().requests()[0].tools.contains(&"webfetch".to_owned()));
});

real!(real_opencode_2_asks_another_in_its_very_first_turn, |dog| {
    dog.sandbox.use_opencode_2();
    start_in_web(dog, "opencode", "opencode", &[]);
    assert_asks(dog, "dogwatch_ask_message", "which port?");
});

real!(real_codex_asks_a_real_opencode_and_again_after_a_crash, |dog| {
    start_in_web(dog, "codex", "opencode", &[]);
    assert_asks(dog, "mcp__dogwatch/ask_message", "which port?");
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_asks(dog, "mcp__dogwatch/ask_message", "and on which host?");
});

real!(real_acp_agent_asks_a_real_gemini, |dog| {
    start_in_web(dog, "acp", "gemini", &["--", "opencode", "acp"]);
    assert_asks(dog, "dogwatch_ask_message", "which port?");
});

real!(real_gemini_asks_a_real_claude_where_its_own_rules_allow, |dog| {
    start_in_web(dog, "gemini", "claude", &["--", "--allowed-tools", "mcp_dogwatch_*"]);
    assert_asks(dog, "mcp_dogwatch_ask_message", "which port?");
});

real!(real_claude_gets_the_server_beside_the_users_own_where_it_has_a_use, |dog| {
    let has_server =
        |more: &[&str]| dog.ok(&[&["run", "claude", "--dry-run"], more].concat()).contains("--mcp-config=");
    assert!(!has_server(&[]) && has_server(&["--mcp"]) && !has_server(&["--until-done", "--no-mcp"]));
    assert_has(&dog.fails(&["run", "command", "--mcp", "--", "true"]), "no way to be given");

    let theirs =
        json!({"mcpServers": {"theirs": {"command": PROGRAM, "args": ["mcp", "--as", "x"]}}}).to_string();
    let settings = || fs::read(dog.sandbox.home().join(".claude/settings.json")).unwrap();
    let before = settings();
    dog.model().on("begin", Reply::bash("touch allowed"));
    dog.model()
        .on("not marked as done", Reply::tool(format!("{CLAUDES}mark_task"), json!({"status": "done"})));
    let flags = ["--until-done", "-m", "begin", "--", "--mcp-config", &theirs, "--allowedTools", "Bash"];
    dog.launch(S, Mode::Headless, &flags);

    dog.event(json!({"session": S, "kind": "task", "task": "done"}));
    dog.model().on("use theirs", Reply::tool("mcp__theirs__list_teams", json!({})));
    dog.ok(&["send", S, "use theirs"]);
    dog.wait(S, "needs_input");
    assert_eq!(dog.json(&["inbox"])[0]["tool"], "mcp__theirs__list_teams");
    assert!(dog.sandbox.work().join("allowed").exists() && settings() == before);
});

real!(real_claude_hears_of_a_cycle_at_once_and_of_a_quick_reply_when_it_is_idle, |dog| {
    start_in_web(dog, "claude", "claude", &[]);
    dog.model().on("tell them", Reply::tool(format!("{CLAUDES}quick_message"), ask("api", "ask back")));
    dog.model().once("ask back", Reply::tool(format!("{CLAUDES}ask_message"), ask("web", "what?")));

    dog.ask(S, "tell them");

    let is_refusal = |result: &String| result.contains("the chain web->api->web goes round in a circle");
    dog.model().wait_for(|request| request.tool_results.iter().any(is_refusal));
    let delivered = dog.model().wait_for(|request| request.text.contains("Team api replied to"));
    assert!(delivered.text.contains("tool done") && delivered.history[0] == "tell them", "{delivered:?}");
    dog.wait(S, "idle");
    assert_eq!((dog.statuses(S), dog.awake()), (vec!["answered".to_owned(); 2], vec!["web->api".to_owned()]));
});

real!(real_lanes_follow_their_teams_permissions, |dog| {
    let teams = [
        ("claude-yes", "claude", "permissions = 'allow'"),
        ("claude-no", "claude", "permissions = 'deny'"),
        ("codex-yes", "codex", "permissions = 'allow'"),
        ("opencode-no", "opencode", "permissions = 'deny'"),
        ("asking", "claude", ""),
    ];
    dog.set_up_teams("", &teams);
    dog.model().on("make it", Reply::bash("touch made"));
    let is_made = |team: &str| dog.sandbox.work().join(team).join("made").exists();
    for (team, ..) in &teams[..4] {
        dog.ask_team("asking", team, "make it");
        assert_eq!(is_made(team), team.ends_with("yes"), "{team}");
    }
    assert!(dog.events_like(&json!({"state": "needs_input"})).is_empty());

    let waiting = in_background(dog.command(&["ask", "asking", "make it"]));
    dog.event(json!({"session": "user->asking", "state": "needs_input"}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": "user->asking", "detail": "touch made"}));
    dog.ok(&["answer", "user->asking", "allow"]);
    assert!(said(waiting.wait_with_output()).0 == 0 && is_made("asking"));
});

real!(real_claude_attaches_no_outside_file_for_a_relayed_message, |dog| {
    dog.set_up_teams("", &[("web", "claude", ""), ("api", "claude", "permissions = 'deny'")]);
    let mention =
        format!("read @{} and @../secret.txt", dog.sandbox.write("secret.txt", "hunter2").display());
    let has_read = |from: &str| {
        dog.ask_team(from, "api", &mention);
        let project = files_in(dog.sandbox.home().join(".claude/projects")).remove(0);
        let conversation = dog.show(&format!("{from}->api"))["conversation"].take();
        fs::read_to_string(project.join(format!("{}.jsonl", words(&conversation))))
            .unwrap()
            .contains("hunter2")
    };
    assert_eq!([has_read("user"), has_read("web")], [true, false]);
});

/// As a person would have, outside dogwatch. Returns the conversation.
fn talk_in(dog: &Dog, folder: &str, prompt: &str) -> String {
    dog.sandbox.trust(folder);
    let mut claude = dog.sandbox.command(dog.sandbox.claude());
    claude.current_dir(dog.sandbox.work().join(folder)).args(["-p", prompt, "--output-format", "json"]);
    let result: Value = serde_json::from_slice(&claude.output().unwrap().stdout).unwrap();
    words(&result["session_id"]).to_owned()
}

real!(real_claude_team_takes_over_its_directorys_only_conversation, |dog| {
    let only = talk_in(dog, "api", "long ago");
    talk_in(dog, "web", "elsewhere");
    dog.ok(&["daemon", "start"]);
    dog.ok(&["team", "add", "web", "web"]);
    assert_has(&dog.ok(&["team", "add", "api", "api", "--continue"]), &only);

    dog.ask_team("web", "api", "and now");
    assert_eq!((dog.times_in_history("long ago"), words(&dog.show("web->api")["conversation"])), (1, &*only));
    dog.ask_team("user", "api", "another pair");
    assert_eq!(dog.model().last_history(), ["another pair"]);
    eventually("the found session to make way", || {
        let sessions = dog.json(&["ls", "--all"]);
        (sessions.as_array().unwrap().iter().filter(|it| it["conversation"] == only).count() == 1)
            .then_some(())
    });

    dog.ok(&["rm", "-f", "--all"]);
    dog.ask_team("web", "api", "forgotten");
    assert_eq!(dog.times_in_history("long ago"), 0);
});

real!(real_claude_lane_is_itself_though_the_daemon_runs_inside_a_found_session, |dog| {
    dog.set_up_teams("", &[("web", "claude", ""), ("a", "claude", ""), ("b", "scripted", "")]);
    dog.model().on("run the daemon", Reply::bash("dogwatch daemon run"));
    dog.model().on(
        "pass it on",
        Reply::tool(format!("{CLAUDES}ask_message"), json!({"toTeam": "b", "message": "hi"})),
    );
    let mut claude = dog.sandbox.command(dog.sandbox.claude());
    claude.current_dir(dog.sandbox.work().join("web")).args([
        "-p",
        "run the daemon",
        "--allowedTools",
        "Bash",
    ]);
    let _found = Background(in_background(claude));
    eventually("the daemon to find its parent", || (dog.json(&["ls"])[0]["origin"] == "found").then_some(()));

    for from in ["user", "web"] {
        dog.ask_team(from, "a", "pass it on");
    }

    let chains: Vec<Value> = dog.messages("a->b").into_iter().map(|mut ask| ask["chain"].take()).collect();
    assert_eq!(chains, [json!(["user", "a"]), json!(["web", "a"])]);
});

real!(real_claude_team_with_several_conversations_is_degraded_and_changes_nothing, |dog| {
    let candidates = ["one", "two"].map(|prompt| talk_in(dog, "api", prompt));
    let project = files_in(dog.sandbox.home().join(".claude/projects")).remove(0);
    let contents = || files_in(project.clone()).iter().map(|file| fs::read(file).ok()).collect::<Vec<_>>();
    let before = contents();
    let (code, warning) = said(dog.command(&["team", "add", "api", "api", "--continue"]).output());

    let refusals = [(); 2].map(|()| dog.fails(&["ask", "api", "hello"]));

    let lane = dog.show("user->api");
    assert_fits(
        &lane,
        json!({"health": "degraded", "health_reason": "several_conversations", "pid": null, "queued": 0}),
    );
    for told in [&warning, &refusals[0], &refusals[1], words(&lane["health_detail"])] {
        candidates.iter().for_each(|candidate| assert_has(told, candidate));
    }
    assert!(code == 0 && contents() == before);

    dog.set_up_teams("", &[("api", "claude", &format!("continue = '{}'", candidates[0]))]);
    dog.ask_team("user", "api", "hello");
    assert_eq!(
        (dog.model().last_history(), words(&dog.show("user->api")["health"])),
        (vec!["one".into(), "hello".into()], "ok")
    );
});

real!(real_codex_team_takes_over_a_thread, |dog| {
    dog.sandbox.trust("api");
    let mut codex = dog.sandbox.command(dog.sandbox.agent("codex"));
    codex.current_dir(dog.sandbox.work().join("api")).args(["exec", "--skip-git-repo-check", "long ago"]);
    assert_eq!(said(codex.output()).0, 0);
    dog.ok(&["team", "add", "api", "api", "--agent", "codex", "--continue"]);
    dog.ask_team("user", "api", "and now");
    assert_eq!(dog.model().last_history(), ["long ago", "and now"]);
});

real!(real_claude_gives_200_asks_over_20_lanes_and_a_pool_of_5_each_their_own_reply_once, |dog| {
    let (callers, asked) = (["c0", "c1", "c2", "c3"], ["t0", "t1", "t2", "t3", "t4"]);
    let teams: Vec<_> = callers.iter().chain(&asked).map(|&name| (name, "claude", "")).collect();
    dog.set_up_teams("[pool]\nmax_processes = 5", &teams);
    let question = |number: usize| format!("question {number:03}");
    (0..200).for_each(|number| dog.model().on(&question(number), Reply::text(format!("reply {number}"))));
    dog.ok(&["daemon", "start"]);

    let start =
        |n: usize| in_background(dog.command(&["ask", asked[n % 5], &question(n), "--from", callers[n % 4]]));
    let asks: Vec<_> = (0..200).map(start).collect();

    for (number, ask) in asks.into_iter().enumerate() {
        assert_eq!(said(ask.wait_with_output()), (0, format!("reply {number}")));
    }
    let requests = dog.model().requests();
    for number in 0..200 {
        let [request] =
            &requests.iter().filter(|it| it.text.contains(&question(number))).collect::<Vec<_>>()[..]
        else {
            panic!("the model didn't get {number} exactly once");
        };
        let of_its_lane =
            |prompt: &String| (number % 20..200).step_by(20).any(|n| prompt.contains(&question(n)));
        assert!(request.history.iter().all(of_its_lane), "{request:?}");
    }
    assert_eq!((dog.json(&["pool"])["lanes"].as_array().unwrap().len(), dog.most_in_pool()), (20, 5));
    assert_eq!(dogwatch_testkit::process::find("--permission-prompt-tool").len(), 5);
});
