//! What only Codex has: a launcher, a server with other clients and threads, a queue, and a lock on each thread.

mod daemon;
mod found;
mod keys;
mod setups;

use std::path::PathBuf;

use dogwatch_os::{Native, Processes};
use dogwatch_testkit::{Gate, Pane, Reply, Tmux, eventually, process};
use serde_json::{Value, json};

use crate::conformance::{CODEX, assert_usage_is_as_served};
use crate::support::*;

const MCP_SERVER: &str = r#"exec node -e '
const results = {
  initialize: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "x", version: "1"}},
  "tools/list": {tools: [{name: "y", inputSchema: {type: "object"}}]},
  "tools/call": {content: [{type: "text", text: "it ran"}]},
};
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result: results[method] ?? {}}));
});'"#;

fn start(dog: &Dog, args: &[&str]) -> Value {
    dog.ok(&[&["run", "codex", "--name", S, "-d", "--"], args].concat());
    dog.wait(S, "idle")
}

fn send_to_model(dog: &Dog, text: &str, reply: Reply) {
    dog.model().once(text, reply);
    let id = dog.ok(&["send", S, text]);
    dog.model().wait_for(|request| request.text == text);
    dog.event(json!({"id": id, "status": "received"}));
}

fn attach(dog: &Dog, tmux: &Tmux) -> Pane {
    let pane = dog.attach(tmux, 120, 40);
    pane.wait_for(" default · ");
    pane
}

pub fn enter(pane: &Pane, text: &str) {
    pane.paste(text);
    pane.wait_for(&format!("› {text}"));
    pane.press("Enter");
}

fn conversation(dog: &Dog) -> String {
    dog.show(S)["conversation"].as_str().unwrap().to_owned()
}

fn rollout(dog: &Dog) -> PathBuf {
    let (id, sessions) = (conversation(dog), dog.sandbox.home().join(".codex/sessions"));
    let files = (0..4).fold(vec![sessions], |paths, _| paths.into_iter().flat_map(files_in).collect());
    files.into_iter().rfind(|path| path.to_string_lossy().contains(&id)).unwrap()
}

pub fn newest_turn_settings(dog: &Dog) -> Value {
    let records = std::fs::read_to_string(rollout(dog)).unwrap();
    let newest = records.lines().rfind(|line| line.contains(r#""type":"turn_context""#)).unwrap();
    serde_json::from_str::<Value>(newest).unwrap()["payload"].take()
}

fn parent(pid: u32) -> u32 {
    Native.get(pid).unwrap().unwrap().parent
}

real!(a_person_prompts_answers_and_interrupts_in_an_interface_opened_before_the_first_turn, |dog| {
    // Deeper than a socket's address can be.
    let deep = dog.sandbox.home().join("deep folder ".repeat(10));
    std::fs::create_dir_all(&deep).unwrap();
    std::os::unix::fs::symlink(&deep, dog.home()).unwrap();
    let before = start(dog, &[]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = attach(dog, &tmux);

    dog.model().once("make it", Reply::bash("touch made"));
    enter(&pane, "make it");
    dog.wait(S, "needs_input");
    pane.answer_dialog("Yes, proceed", "y");
    dog.event(json!({"kind": "turn", "outcome": "completed"}));
    assert!(dog.sandbox.work().join("made").exists());

    send_to_model(dog, "go on and on", Reply::Trickle(Gate::new()));
    pane.wait_for("› go on and on");
    pane.press("Escape");
    assert_fits(&dog.wait(S, "idle"), json!({"run": 1, "conversation": before["conversation"]}));
    assert_eq!(dog.statuses(S), ["cancelled"]);

    pane.press("C-\\");
    pane.wait_for("detached from s");
    assert_eq!(dog.ask(S, "still there"), "ack: still there");
    assert_eq!(dog.model().last_history(), ["make it", "go on and on", "still there"]);
    assert_eq!(dog.events_like(&json!({"state": "detecting"})), [] as [Value; 0]);
});

real!(the_session_follows_a_person_to_a_new_thread_and_back_and_keeps_its_permissions, |dog| {
    start(dog, &["--sandbox", "workspace-write", "-a", "never"]);
    dog.ask(S, "in the first");
    let (first, tmux) = (conversation(dog), Tmux::start(dog.sandbox));
    let pane = attach(dog, &tmux);
    enter(&pane, "/new");
    eventually("the move", || (conversation(dog) != first).then_some(()));
    pane.wait_until("an empty thread", |screen| {
        !screen.contains("in the first") && screen.contains(" default · ")
    });
    assert_eq!(dog.ask(S, "in the second"), "ack: in the second");
    pane.wait_for("ack: in the second");
    assert_eq!(dog.model().last_history(), ["in the second"]);
    enter(&pane, "by hand");
    pane.wait_for("ack: by hand");
    dog.wait(S, "idle");
    let settings = newest_turn_settings(dog);
    assert_eq!(
        [&settings["approval_policy"], &settings["sandbox_policy"]["type"]],
        ["never", "workspace-write"]
    );

    enter(&pane, &format!("/resume {first}"));
    pane.wait_for("ack: in the first");
    enter(&pane, "back again");
    eventually("the move back", || (conversation(dog) == first).then_some(()));
    dog.ask(S, "and on");
    assert_eq!(dog.model().last_history(), ["in the first", "back again", "and on"]);
});

real!(receipts_go_on_after_a_person_has_taken_the_thread_back_to_an_earlier_prompt, |dog| {
    start(dog, &[]);
    ["kept", "dropped"].iter().for_each(|text| drop(dog.ask(S, text)));
    let (old_file, tmux) = (rollout(dog), Tmux::start(dog.sandbox));
    let pane = attach(dog, &tmux);
    pane.wait_for("ack: dropped");
    pane.press("Escape");
    pane.wait_for("esc again");
    pane.press("Escape");
    pane.wait_until("a prompt to be picked", |screen| !screen.contains("esc again"));
    pane.press("Enter");
    pane.wait_until("the turn to go", |screen| !screen.contains("ack: dropped"));
    eventually("a new rollout", || (rollout(dog) != old_file).then_some(()));

    assert_eq!(dog.ask(S, "instead"), "ack: instead");
    kill(dog.pid(S));
    assert_eq!(dog.ask(S, "resumed"), "ack: resumed");
    assert_eq!(dog.model().last_history(), ["kept", "instead", "resumed"]);
    ["> kept", "> resumed"].iter().for_each(|line| assert_has(&dog.ok(&["logs", S]), line));
});

real!(flags_hold_in_every_run_and_in_a_thread_that_began_without_them, |dog| {
    start(dog, &[]);
    dog.ask(S, "hello");
    assert_fits(
        &newest_turn_settings(dog),
        json!({"approval_policy": "on-request", "sandbox_policy": {"type": "read-only"}}),
    );
    let thread = conversation(dog);
    dog.ok(&["stop", S]);
    dog.ok(&["rm", S]);

    let more = dog.sandbox.write("../more/file", "").parent().unwrap().canonicalize().unwrap();
    let flags = "-m other -sworkspace-write --ask-for-approval=never -c model_reasoning_effort=low --search";
    let flags: Vec<&str> =
        flags.split(' ').chain(["--add-dir", more.to_str().unwrap(), "resume", &thread]).collect();
    start(dog, &flags);
    for text in ["adopted", "resumed"] {
        dog.ask(S, text);
        let settings = newest_turn_settings(dog);
        assert_fits(&settings, json!({"model": "other", "approval_policy": "never", "effort": "low"}));
        assert_fits(
            &settings["sandbox_policy"],
            json!({"type": "workspace-write", "writable_roots": [more]}),
        );
        kill(dog.pid(S));
    }
    assert_eq!(dog.model().last_history(), ["hello", "adopted", "resumed"]);
});

real!(an_unknown_flag_or_thread_fails_in_the_words_of_codex, |dog| {
    for (name, args, words) in [
        ("flag", ["--bogus", "value"], "unexpected argument '--bogus'"),
        ("value", ["--sandbox", "bogus"], "invalid value 'bogus'"),
        ("thread", ["resume", "00000000-0000-4000-8000-000000000000"], "no rollout found"),
    ] {
        dog.output(&[&["run", "codex", "--name", name, "-d", "--"], &args[..]].concat());
        assert_eq!(dog.wait(name, "failed")["run"], 1);
        assert_has(&dog.ok(&["why", name]), words);
    }
});

real!(a_codex_home_of_its_own_is_honoured_and_its_config_is_left_alone, |dog| {
    let (usual, home) = (dog.sandbox.home().join(".codex"), dog.sandbox.home().join("elsewhere"));
    std::fs::rename(&usual, &home).unwrap();
    let config = || std::fs::read_to_string(home.join("config.toml")).unwrap();
    let (before, variable) = (config(), format!("--env=CODEX_HOME={}", home.display()));
    let untrusted = tempfile::tempdir().unwrap();
    let cwd = format!("--cwd={}", untrusted.path().display());
    dog.ok(&["run", "codex", "--name", S, "--headless", &variable, &cwd, "--", "-s", "workspace-write"]);
    dog.ask(S, "before");
    kill(dog.pid(S));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "after"]);
    assert_eq!((config(), usual.exists()), (before, false));
});

/// Node 22 replaces the launcher with Codex. Node 20 keeps it as Codex's parent.
fn use_lasting_launcher(dog: &Dog) {
    dog.sandbox.use_release("node-older");
}

real!(the_server_works_on_without_its_launcher_and_is_ended_without_its_relay, |dog| {
    use_lasting_launcher(dog);
    let server = number(&start(dog, &[])["pid"]);
    let launcher = parent(server);
    let relay = parent(launcher);
    assert_eq!(parent(relay), dog.holder(S));
    kill(launcher);
    dog.ask(S, "before");
    assert_fits(&dog.show(S), json!({"run": 1, "pid": server}));
    kill(relay);
    dog.idle_in_run(S, 2);
    assert!(!process::is_alive(server));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "after"]);
});

real!(a_signal_leaves_the_turn_cut_and_not_interrupted, |dog| {
    let server = number(&start(dog, &[])["pid"]);
    send_to_model(dog, "the job", Reply::Trickle(Gate::new()));
    // At the first signal it would see the turn through.
    eventually("the server to give in", || {
        process::signal(server, process::Signal::TERM);
        (!process::is_alive(server)).then_some(())
    });
    dog.idle_in_run(S, 2);
    assert_eq!(dog.statuses(S), ["answered"; 2]);
    assert_eq!((dog.times_in_history("the job"), dog.times_in_history("[dogwatch]")), (1, 1));
});

real!(its_own_queue_runs_once_after_a_crash_and_ours_does_too, |dog| {
    let server = number(&start(dog, &[])["pid"]);
    send_to_model(dog, "the cut turn", Reply::Hang);
    let words = text(&std::fs::read(format!("/proc/{server}/cmdline")).unwrap());
    let address = words.split('\0').find_map(|word| word.strip_prefix("--listen=")).unwrap();
    let queue = ["queue", "--remote", address, "--thread", &conversation(dog), "--message", "in its queue"];
    assert!(dog.sandbox.command("codex").args(queue).status().unwrap().success());
    dog.ok(&["send", S, "in our queue"]);
    kill(server);
    dog.idle_in_run(S, 2);
    dog.ask(S, "last");
    for text in ["the cut turn", "in its queue", "in our queue"] {
        assert_eq!(dog.times_in_history(text), 1, "{text}");
    }
    assert!(dog.statuses(S).iter().all(|status| status != "unconfirmed"));
});

real!(a_long_retry_after_is_a_limit_and_no_wedge, |dog| {
    start(dog, &[]);
    send_to_model(dog, "the job", Reply::Throttled { retry_after: 3600 });
    assert_eq!(dog.wait(S, "limited")["reason"], "throttled");
    dog.configure("[watch]\nwedge_after = '1s'");
    dog.outlast_wedge_after("meanwhile");
    assert!(dog.events_like(&json!({"session": S, "state": "wedged"})).is_empty());
    assert_eq!(dog.model().requests().len(), 1);
    dog.ok(&["interrupt", S]);
    assert_eq!(dog.ask(S, "next"), "ack: next");
});

real!(a_snapshot_of_the_rate_limits_shows_as_headroom, |dog| {
    start(dog, &[]);
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 86_400;
    dog.model().once("hello", Reply::Metered { percent: 83, resets_at });
    dog.ask(S, "hello");
    let limits = dog.ok(&["limits"]);
    ["codex key", "17% left"].iter().for_each(|words| assert_has(&limits, words));
});

real!(a_subagent_keeps_the_session_working_and_its_permission_and_tokens_are_the_sessions, |dog| {
    let thread = start(dog, &[])["conversation"].clone();
    dog.model().once("the errand", Reply::bash("touch errand"));
    send_to_model(
        dog,
        "delegate",
        Reply::tool("multi_agent_v1/spawn_agent", json!({"message": "the errand"})),
    );
    dog.wait(S, "needs_input");
    dog.ok(&["answer", S, "allow"]);
    assert_eq!(dog.wait(S, "idle")["conversation"], thread);
    assert!(dog.sandbox.work().join("errand").exists());
    assert_usage_is_as_served(dog, CODEX.price);
});

real!(a_thread_that_another_codex_has_open_is_left_to_it, |dog| {
    start(dog, &[]);
    dog.ask(S, "before");
    let (thread, server, gate) = (conversation(dog), dog.pid(S), Gate::new());
    dog.kill_daemon();
    kill(server);
    dog.model().once("by hand", Reply::Trickle(gate.clone()));
    let by_hand = ["exec", "--skip-git-repo-check", "resume", &thread, "by hand"];
    let mut rival = Background(dog.sandbox.command("codex").args(by_hand).spawn().unwrap());
    dog.model().wait_for(|request| request.text == "by hand");

    assert_fits(&dog.wait(S, "detecting"), json!({"reason": "open_elsewhere", "run": 1}));
    assert_has(&dog.ok(&["why", S]), "has the conversation open");
    gate.open();
    rival.0.wait().unwrap();
    eventually("the rollout to fall quiet", || dog.output(&["resume", S]).status.success().then_some(()));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "by hand", "after"]);
});

real!(a_call_to_an_mcp_server_and_a_wish_for_more_permissions_wait_for_an_answer, |dog| {
    dog.sandbox.script("mcp-server", MCP_SERVER);
    start(dog, &["-c", "mcp_servers.x.command=mcp-server", "--enable", "request_permissions_tool"]);
    let network = json!({"permissions": {"network": {"enabled": true}}});
    for (tool, input, shown, granted) in [
        ("mcp__x/y", json!({"what": "this"}), r#"{"what":"this"}"#, "it ran"),
        ("request_permissions", network, "network", r#""enabled":true"#),
    ] {
        for answer in ["allow", "deny"] {
            send_to_model(dog, &format!("{answer} {tool}"), Reply::tool(tool, input.clone()));
            dog.wait(S, "needs_input");
            assert_has(dog.json(&["inbox"])[0]["detail"].as_str().unwrap(), shown);
            dog.ok(&["answer", S, answer]);
            dog.wait(S, "idle");
            let result = dog.model().requests().pop().unwrap().tool_results.concat();
            assert_eq!(result.contains(granted), answer == "allow", "{result}");
        }
    }
});

real!(whoever_waits_for_a_reply_hears_that_it_waits_for_them, |dog| {
    start(dog, &["--enable", "request_permissions_tool"]);
    let network = json!({"permissions": {"network": {"enabled": true}}});
    dog.model().once("the job", Reply::tool("request_permissions", network));
    let pane = Tmux::start(dog.sandbox).open(200, 24, "dogwatch send s 'the job' --wait");
    pane.wait_for("s is needs_input (permission)");
    dog.ok(&["answer", S, "deny"]);
    assert_eq!(pane.wait_for_exit(), Some(0));
});

real!(a_command_that_outlives_its_turn_keeps_the_session_awake, |dog| {
    start(dog, &["--sandbox", "danger-full-access"]);
    let command = json!({"cmd": "sleep 4242", "login": false, "yield_time_ms": 250});
    send_to_model(dog, "the job", Reply::tool("exec_command", command));
    eventually("the model to poll it", || dog.ok(&["logs", S]).contains("write_stdin").then_some(()));
    let tool = dog.tool_is_running(S, "sleep 4242");
    dog.ok(&["interrupt", S]);
    dog.ask(S, "next");
    assert_has(&dog.fails(&["sleep", S]), "background");
    process::kill9(tool);
    eventually("it to be free to sleep", || dog.output(&["sleep", S]).status.success().then_some(()));
});
