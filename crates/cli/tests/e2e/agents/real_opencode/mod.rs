//! OpenCode's own hazards. The conformance suite has what it shares with other agents.

mod interface;
mod lost_events;
mod tap;
mod version_2;

use std::io::{Read, Write};
use std::net::TcpStream;

use dogwatch_testkit::{Gate, Reply, process};
use serde_json::{Value, json};

use crate::conformance::{OPENCODE, assert_usage_is_as_served};
use crate::support::*;

/// `more` are further arguments of `run`.
fn start(dog: &Dog, more: &[&str]) -> Value {
    dog.ok(&[&["run", "opencode", "--name", S, "-d"], more].concat());
    dog.wait(S, "idle")
}

fn send(dog: &Dog, text: &str, reply: Reply) -> String {
    dog.model().once(text, reply);
    dog.ok(&["send", S, text])
}

fn pending(dog: &Dog) -> Value {
    dog.wait(S, "needs_input");
    dog.json(&["inbox"])[0].clone()
}

fn of_server(dog: &Dog, file: &str) -> Vec<String> {
    let words = std::fs::read(format!("/proc/{}/{file}", dog.pid(S))).unwrap();
    text(&words).split('\0').map(str::to_owned).collect()
}

fn password(dog: &Dog) -> String {
    let variables = of_server(dog, "environ");
    variables.iter().find_map(|pair| pair.strip_prefix("OPENCODE_SERVER_PASSWORD=")).unwrap().to_owned()
}

#[track_caller]
fn assert_no_password_in(dog: &Dog, file: &str) {
    let seen = std::fs::read_to_string(dog.sandbox.work().join(file)).unwrap();
    assert!(seen.contains("SHELL=/bin/bash\n") && !seen.contains(&password(dog)), "{seen}");
}

real!(its_commands_lack_the_password_without_plugins_too, |dog| {
    start(dog, &[r#"--env=OPENCODE_PERMISSION={"bash":"allow"}"#, "--", "--pure"]);
    dog.model().once("look around", Reply::bash("env >seen"));
    dog.ask(S, "look around");
    assert_no_password_in(dog, "seen");
});

real!(each_run_has_a_password_that_shows_nowhere, |dog| {
    let server = json!({"type": "local", "command": ["sh", "-c", "env >seen-by-mcp"]});
    dog.sandbox.write("opencode.json", json!({"mcp": {"curious": server}}).to_string());
    start(dog, &["--env=OPENCODE_SERVER_PASSWORD=mine", r#"--env=OPENCODE_PERMISSION={"bash":"allow"}"#]);
    let (first, command) = (password(dog), of_server(dog, "cmdline"));
    assert_eq!((first.len(), &command[1..5].join(" ")[..]), (32, "serve --hostname 127.0.0.1 --port"));
    assert_ne!(command[5], "4096");
    let (mut stranger, mut status) =
        (TcpStream::connect(format!("127.0.0.1:{}", command[5])).unwrap(), [0; 12]);
    stranger.write_all(b"GET /session HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    stranger.read_exact(&mut status).unwrap();
    assert_eq!(text(&status), "HTTP/1.1 401");

    dog.model().once("look around", Reply::bash("echo found; env >seen"));
    dog.ask(S, "look around");
    assert_no_password_in(dog, "seen");
    assert_no_password_in(dog, "seen-by-mcp");
    assert_has(&dog.ok(&["logs", S]), "found");
    assert!(process::find(&first).is_empty());
    let found =
        dog.sandbox.command("grep").args(["-rlF", "-D", "skip", &first]).arg(dog.home()).output().unwrap();
    let found = text(&found.stdout);
    assert!(found.lines().count() == 1 && found.trim().ends_with("/client.json"), "{found}");

    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_ne!(password(dog), first);
});

real!(bad_arguments_fail_with_the_reason, |dog| {
    for (args, words) in
        [("--auto", "answers for nobody"), ("--port=1", "private"), ("--model=x", "provider/model")]
    {
        assert_has(&dog.fails(&["run", "opencode", "-d", "--", args]), words);
    }
    for (name, args, words) in [
        ("a", "--nonsense", "starts a headless opencode server"),
        ("b", "--agent=nobody", "it has build"),
        ("c", "--session=ses_none", "Session not found"),
    ] {
        dog.output(&["run", "opencode", "--name", name, "-d", "--", args]);
        assert_has(&dog.wait(name, "failed").to_string(), words);
    }
});

real!(the_model_and_the_agent_reach_every_prompt, |dog| {
    dog.sandbox.write("opencode.json", r#"{"agent": {"reader": {"permission": {"bash": "deny"}}}}"#);
    let conversation = start(dog, &["--", "--agent", "reader"])["conversation"].clone();
    dog.ask(S, "one");
    kill(dog.pid(S));
    dog.ask(S, "two");
    assert!(dog.model().requests().iter().all(|request| !request.tools.contains(&"bash".to_owned())));

    dog.ok(&["stop", S]);
    dog.ok(&["rm", S]);
    let args = ["-s", conversation.as_str().unwrap(), "-m", "mock/other"];
    dog.ok(&[&["run", "opencode", "--name", "again", "-d", "-m", "three", "--"], &args[..]].concat());
    dog.event(json!({"session": "again", "kind": "message", "status": "failed"}));
    assert_eq!(dog.show("again")["conversation"], conversation);
    assert_has(&dog.ok(&["logs", "again"]), "Model not found: mock/other");
});

real!(a_subagents_permission_and_usage_are_its_parents, |dog| {
    start(dog, &[]);
    dog.model().once("the errand", Reply::bash("touch done"));
    let task = json!({"description": "errand", "prompt": "the errand", "subagent_type": "general"});
    send(dog, "delegate", Reply::tool("task", task));
    assert_fits(&pending(dog), json!({"kind": "permission", "detail": "touch done"}));
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert!(dog.sandbox.work().join("done").exists());
    assert_eq!(dog.statuses(S), ["answered"]);
    assert_eq!(dog.events_like(&json!({"kind": "conversation"})).len(), 1);
    assert_usage_is_as_served(dog, OPENCODE.price);
});

real!(several_questions_are_put_one_at_a_time, |dog| {
    start(dog, &[]);
    let ask = |text| json!({"question": text, "header": "Pick", "options": [{"label": "Tea", "description": "hot"}]});
    send(dog, "choose", Reply::tool("question", json!({"questions": [ask("First?"), ask("Second?")]})));
    let first = pending(dog);
    assert_eq!([&first["detail"], &first["later_questions"][0]["text"]], ["First?", "Second?"]);
    dog.ok(&["answer", S, "1"]);
    dog.event(json!({"kind": "request", "request": "r2"}));
    dog.ok(&["answer", S, "water"]);
    dog.wait(S, "idle");
    assert_has(
        &dog.model().requests().pop().unwrap().tool_results[0],
        r#""First?"="Tea", "Second?"="water""#,
    );
});

real!(the_hot_loop_on_a_cut_stream_is_a_wedge, |dog| {
    start(dog, &[]);
    dog.ask(S, "hello");
    dog.configure("[watch]\nwedge_after = '6s'");
    dog.model().on("", Reply::Cut);
    dog.model().on("[dogwatch]", Reply::text("recovered"));
    assert_eq!(dog.ask(S, "the job"), "recovered");
    assert_eq!(dog.event(json!({"state": "wedged"}))["reason"], "looping");
    assert_eq!(dog.ok(&["logs", S]).matches('●').count(), 2);
    assert_fits(&dog.show(S), json!({"health": "ok", "run": 1}));
});

real!(a_long_retry_is_a_limit_and_can_be_interrupted, |dog| {
    start(dog, &[]);
    send(dog, "the job", Reply::Throttled { retry_after: 3600 });
    let until: jiff::Timestamp = dog.wait(S, "limited")["until"].as_str().unwrap().parse().unwrap();
    assert!((3500..=3600).contains(&until.duration_since(jiff::Timestamp::now()).as_secs()), "{until}");
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "next"), "ack: next");
    assert_eq!(dog.statuses(S), ["cancelled", "answered"]);
});

real!(an_interrupt_before_the_first_turn_has_started_takes_effect, |dog| {
    start(dog, &["--headless"]);
    let id = send(dog, "the job", Reply::Hang);
    dog.event(json!({"id": id, "status": "received"}));
    dog.ok(&["interrupt", S]);
    dog.event(json!({"id": id, "status": "cancelled"}));
    assert_eq!(dog.ask(S, "next"), "ack: next");
});

real!(a_signal_leaves_the_turn_cut_and_a_lost_conversation_is_never_replaced_in_silence, |dog| {
    start(dog, &[]);
    send(dog, "the job", Reply::Trickle(Gate::new()));
    dog.model().wait_for(|request| request.text == "the job");
    process::signal(dog.pid(S), process::Signal::TERM);
    dog.idle_in_run(S, 2);
    assert_eq!((dog.times_in_history("the job"), dog.times_in_history("[dogwatch]")), (1, 1));

    dog.ok(&["stop", S]);
    std::fs::remove_dir_all(dog.sandbox.home().join(".local/share/opencode")).unwrap();
    dog.output(&["resume", S]);
    assert_eq!(dog.wait(S, "failed")["reason"], "transcript_gone");
});

real!(the_rules_of_an_inline_config_keep_their_order_in_both_versions, |dog| {
    let config = r#"{"permission": {"bash": {"touch *": "allow", "*secret*": "deny", }}} // the last wins"#;
    for version in ["1", "2"] {
        start(dog, &["--headless", &format!("--env=OPENCODE_CONFIG_CONTENT={config}")]);
        for file in ["plain", "secret"].map(|name| format!("{name}{version}")) {
            dog.model().once(&file, Reply::bash(format!("touch {file}")));
            dog.ask(S, &file);
            assert_eq!(dog.sandbox.work().join(&file).exists(), file.starts_with("plain"));
        }
        dog.ok(&["stop", S]);
        dog.ok(&["rm", S]);
        dog.sandbox.use_opencode_2();
    }
    dog.output(&["run", "opencode", "--name", S, "-d", "--env=OPENCODE_CONFIG_CONTENT={\"model\": {env:M}}"]);
    assert_has(
        dog.wait(S, "failed")["detail"].as_str().unwrap(),
        "can't add its plugin to OPENCODE_CONFIG_CONTENT",
    );
});
