//! Starting the agent with the user's own settings.

use dogwatch_testkit::Reply;
use serde_json::json;

use crate::support::*;

/// Answers the three calls that Claude makes, and has one tool.
const MCP_SERVER: &str = r#"
echo $$ >> mcp-pids
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"x","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"ping","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"pong"}]}' ;;
    *) body='"error":{"code":-32601,"message":"no"}' ;;
  esac
  [ -n "$id" ] && echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$body}"
done
exec sleep 4242
"#;

real_in_both_modes!(the_users_hooks_settings_status_line_and_mcp_servers_keep_working, |dog, mode| {
    let on_stop = |file: &str| json!({"Stop": [{"hooks": [{"type": "command", "command": format!("echo x >> {file}")}]}]});
    let status_line = json!({"type": "command", "command": "echo my own status line"});
    let settings = json!({"permissions": {"defaultMode": "default"}, "hooks": on_stop("from-file"), "statusLine": status_line});
    let settings_file =
        dog.sandbox.write(dog.sandbox.home().join(".claude/settings.json"), settings.to_string());
    let server =
        json!({"mcpServers": {"x": {"command": dog.sandbox.script("mcp-server", MCP_SERVER)}}}).to_string();
    let flag = json!({"hooks": on_stop("from-flag")}).to_string();
    dog.launch(S, mode, &["--", "--settings", &flag, "--mcp-config", &server, "--allowedTools", "mcp__x"]);
    let lines_in = |file: &str| std::fs::read_to_string(dog.sandbox.work().join(file)).unwrap_or_default();

    for run in [1, 2] {
        dog.idle_in_run(S, run);
        dogwatch_testkit::eventually("the server's tool to answer", || {
            dog.model().once("ping", Reply::tool("mcp__x__ping", json!({})));
            dog.ask(S, "ping it");
            dog.model().requests().pop().unwrap().tool_results[0].contains("pong").then_some(())
        });
        let turns = dog.messages(S).len();
        assert_eq!(["from-file", "from-flag"].map(|file| lines_in(file).lines().count()), [turns; 2]);
        if mode == Mode::Terminal {
            dog.attach(&dogwatch_testkit::Tmux::start(dog.sandbox), 100, 30).wait_for("my own status line");
        }
        kill(dog.pid(S));
    }

    dog.idle_in_run(S, 3);
    let first_server = lines_in("mcp-pids").lines().next().unwrap().parse().unwrap();
    assert!(!dogwatch_testkit::process::is_alive(first_server), "a server that outlives its agent is ended");
    assert_eq!(std::fs::read_to_string(settings_file).unwrap(), settings.to_string());
});

real_in_both_modes!(a_bad_flag_fails_once_in_the_agents_own_words, |dog, mode| {
    dog.output(&[
        "run",
        "claude",
        "--name",
        S,
        if mode == Mode::Headless { "--headless" } else { "-d" },
        "--",
        "--no-such-flag",
    ]);
    let session = dog.wait(S, "failed");
    assert_fits(&session, json!({"reason": "launch_failed", "run": 1, "needs_person": true}));
    assert_has(session["detail"].as_str().unwrap(), "unknown option '--no-such-flag'");
});

real_in_both_modes!(a_conversation_chosen_by_flag_is_followed_and_then_resumed_by_id, |dog, mode| {
    let converse_once = |message| {
        dog.launch("other", mode, &["-m", message]);
        dog.wait("other", "idle");
        dog.ok(&["rm", "--force", "other"]);
    };
    converse_once("from before");
    dog.launch(S, mode, &["-m", "supervised", "--", "--continue"]);
    let conversation = dog.wait(S, "idle")["conversation"].as_str().unwrap().to_owned();
    assert_has(&dog.fails(&["run", "claude", "-d", "--", "--resume", &conversation]), "is the session s");
    dog.output(&[
        "run",
        "claude",
        "--name",
        "twin",
        if mode == Mode::Headless { "--headless" } else { "-d" },
        "-m",
        "forked",
        "--",
        "--continue",
    ]);
    assert_eq!(dog.wait("twin", "failed")["reason"], "open_elsewhere");
    // A newer conversation, which `--continue` would now pick.
    converse_once("unrelated");

    kill(dog.pid(S));

    dog.idle_in_run(S, 2);
    dog.ask(S, "resumed");
    assert_eq!(dog.model().last_history(), ["from before", "supervised", "resumed"]);
});

real!(a_profile_and_a_dry_run_show_what_is_launched_and_keep_keys_out, |dog| {
    dog.configure(
        "[profiles.quick]\nagent = 'claude'\nargs = ['--model', 'haiku']\nenv.TOKEN = 'hunter2'\nheadless = true
         unattended = true\nallow_command = 'sh look'\nmessage = 'hello'\nmax_tokens = '1M'",
    );
    dog.local_repository();
    dog.sandbox.write("look", "echo planned with $(echo $TOKEN | tr a-z A-Z)");
    dog.sh(".", "git add .; git commit -qm plan; git tag plan; git reset -q --hard HEAD~");
    dog.model().on("hello", Reply::bash("sh look"));
    let plan = dog.ok(&[
        "run",
        "quick",
        "--dry-run",
        "--no-headless",
        "--env",
        "CLAUDECODE=1",
        "--",
        "--effort",
        "low",
    ]);
    for needle in ["--model haiku --effort low", "--plugin-dir", "drops      CLAUDECODE", "hooks.json"] {
        assert_has(&plan, needle);
    }
    assert_eq!((dog.json(&["ls", "--all"]), files_in(dog.state().join("sessions"))), (json!([]), vec![]));

    dog.ok(&["run", "quick", "--name", S, "--base", "plan"]);
    assert_fits(
        &dog.wait(S, "idle"),
        json!({"agent": "claude", "mode": "headless", "max_tokens": 1_000_000}),
    );
    dog.model().wait_for(|request| request.tool_results.iter().any(|it| it.contains("planned with HUNTER2")));
    assert!(number(&dog.show(S)["usage"]["output_tokens"]) > 0);
    let holding = dog.sandbox.command("grep").args(["-rl", "hunter2"]).arg(dog.state()).output().unwrap();
    for path in text(&holding.stdout).lines() {
        let mode = std::os::unix::fs::PermissionsExt::mode(&std::fs::metadata(path).unwrap().permissions());
        assert!(
            (path.ends_with(".json") || path.ends_with("last-good-config.toml")) && mode & 0o777 == 0o600,
            "{path}"
        );
    }
    assert!(!holding.stdout.is_empty());
});

real!(a_deep_home_and_a_long_directory_with_odd_characters_work, |dog| {
    let directory = dog
        .sandbox
        .write(format!("my project's é/{}/file", "x".repeat(220)), "")
        .parent()
        .unwrap()
        .to_owned();
    dog.sandbox.trust(&directory);
    let home = format!("~/it's a $HOME/{}", "deep".repeat(30));
    let run = |args: &[&str]| text(&dog.command(args).env("DOGWATCH_HOME", &home).output().unwrap().stdout);
    run(&["run", "claude", "--name", S, "-d", "--cwd", directory.to_str().unwrap()]);
    assert_eq!(run(&["send", S, "hello", "--wait", "--timeout", "60s"]), "ack: hello\n");
    assert_has(&run(&["why", S]), "hooks");
});

real_in_both_modes!(a_policy_that_only_claude_knows_of_costs_one_start, |dog, mode| {
    // As with device management, there is no file for dogwatch to read.
    let policy = dog
        .sandbox
        .write(dog.sandbox.root().join("policy/managed-settings.json"), r#"{"disableSideloadFlags": true}"#);
    let (policy, claude) = (policy.parent().unwrap().display().to_string(), dog.sandbox.claude());
    dog.sandbox.private_etc();
    std::fs::create_dir("/etc/claude-code").unwrap();
    let inside = format!("mount --bind {policy} /etc/claude-code && exec {} \"$@\"", claude.display());
    dog.sandbox.script("claude", &format!("exec unshare --mount sh -c '{inside}' sh \"$@\""));
    dog.launch(S, mode, &["--mcp", "-m", "hello"]);
    dog.idle_in_run(S, 2);
    kill(dog.pid(S));
    dog.idle_in_run(S, 3);
    assert_eq!((dog.ask(S, "again"), dog.times_in_history("hello")), ("ack: again".to_owned(), 1));
    assert!(dog.events_like(&json!({"state": "failed"})).is_empty());
});
