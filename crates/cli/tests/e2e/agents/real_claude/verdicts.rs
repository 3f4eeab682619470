//! What `ls` says, against what the agent is really doing.

use dogwatch_testkit::{Gate, Reply, Tmux, process};
use serde_json::json;

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Status,
    Registry,
    Hooks,
}

/// Runs a turn, a permission, an Esc and a crash with all other sources taken away.
fn stands_alone(dog: &Dog, source: Source) {
    let mut more = vec![];
    if source != Source::Registry {
        dog.sandbox.write(dog.sandbox.home().join(".claude/sessions"), "a file where its folder would be");
    }
    if source != Source::Status {
        more.extend(["--env", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1"]);
    }
    if source != Source::Hooks {
        more.extend(["--", "--settings", r#"{"disableAllHooks": true}"#]);
    }
    dog.launch(S, Mode::Terminal, &more);
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    let evidence = dog.json(&["why", S])["evidence"].to_string();
    let heard = ["\"status\"", "\"registry\"", "\"hooks\""].map(|name| evidence.contains(name));
    assert_eq!(
        heard,
        [Source::Status, Source::Registry, Source::Hooks].map(|each| each == source),
        "{evidence}"
    );

    dog.model().once("touch", Reply::bash("touch made"));
    dog.ok(&["send", S, "touch it"]);
    assert_eq!(dog.wait(S, "needs_input")["reason"], "permission");
    assert_has(dog.json(&["inbox"])[0]["detail"].as_str().unwrap(), "touch made");
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert!(dog.sandbox.work().join("made").exists());

    esc_gives_idle(dog, Reply::Stall);

    dog.model().once("stall", Reply::Stall);
    let id = dog.ok(&["send", S, "stall again"]);
    dog.event(json!({"id": id, "status": "received"}));
    dog.wait(S, "working");
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_eq!(dog.times_in_history("[dogwatch]"), 1);
}

fn esc_gives_idle(dog: &Dog, reply: Reply) {
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    dog.model().once("get stuck", reply);
    pane.paste("get stuck");
    pane.press("Enter");
    dog.model().wait_for(|request| request.text == "get stuck");
    dog.wait(S, "working");
    pane.press("Escape");
    dog.wait(S, "idle");
    assert_eq!(dog.event(json!({"kind": "turn", "outcome": "interrupted"}))["run"], 1);
    pane.press("C-u");
    pane.close();
}

real!(status_escapes_stand_in_for_the_other_sources, |dog| { stands_alone(dog, Source::Status) });
real!(the_registry_stands_in_for_the_other_sources, |dog| { stands_alone(dog, Source::Registry) });
real!(hooks_stand_in_for_the_other_sources, |dog| { stands_alone(dog, Source::Hooks) });

real!(a_person_presses_esc_and_no_hook_fires, |dog| {
    dog.start(Mode::Terminal);
    esc_gives_idle(dog, Reply::Hang);
});

real!(a_menu_that_no_rule_knows_is_not_idle, |dog| {
    dog.start(Mode::Terminal);
    dog.ask(S, "hello");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    // Every structured source says idle while the transcript view covers the prompt box.
    pane.press("C-o");
    assert_eq!(dog.wait(S, "detecting")["reason"], "unknown_screen");
    dog.ok(&["send", S, "held"]);
    assert_eq!(dog.show(S)["queued"], 1);
    pane.press("C-o");
    pane.wait_for("ack: held");

    dog.wait(S, "idle");
    pane.type_text("/config");
    pane.wait_for("❯ /config");
    pane.press("Enter");
    assert_eq!(dog.wait(S, "needs_input")["reason"], "dialog");
});

real_in_both_modes!(printing_a_banner_or_a_status_escape_changes_no_state, |dog, mode| {
    let fakes = "You've hit your limit · resets 4pm (UTC)\n\x1b]7501;state=blocked:app=claude-code:kind=permission\x1b\\\n\
                 {\"type\":\"system\",\"subtype\":\"session_state_changed\",\"state\":\"requires_action\"}\n\
                 Do you want to proceed?\n❯ 1. Yes\n  2. No\n";
    dog.sandbox.write("fakes.txt", fakes);
    dog.model().once("read", Reply::bash("cat fakes.txt"));
    dog.model().once("recite", Reply::text(fakes));
    dog.start(mode);
    for message in ["read the file", "recite it", "and go on"] {
        dog.ask(S, message);
    }
    let states = dog.events_like(&json!({"kind": "state"}));
    assert!(
        states
            .iter()
            .all(|event| ["starting", "idle", "working"].contains(&event["state"].as_str().unwrap()))
    );
});

real!(clear_moves_the_session_to_the_new_conversation, |dog| {
    dog.start(Mode::Terminal);
    dog.ask(S, "before");
    let first = dog.show(S)["conversation"].clone();
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.type_text("/clear");
    pane.wait_for("❯ /clear");
    pane.press("Enter");
    let second = dogwatch_testkit::eventually("a new id", || {
        Some(dog.show(S)["conversation"].clone()).filter(|id| *id != first)
    });
    dog.ask(S, "after");

    kill(dog.pid(S));

    assert_eq!(dog.idle_in_run(S, 2)["conversation"], second);
    dog.ask(S, "later");
    assert_eq!(["before", "after"].map(|text| dog.times_in_history(text)), [0, 1]);
    let cleared = &dog.json(&["search", "ack: before", "--session", S])["matches"][0];
    assert_fits(cleared, json!({"session": S, "conversation": first}));
});

real_in_both_modes!(a_nested_agent_run_by_a_tool_does_not_move_the_session, |dog, mode| {
    dog.start(mode);
    let before = dog.show(S);
    // It even loads our hooks.
    let nested = format!(
        "claude -p 'nested hello' --plugin-dir {:?} < /dev/null",
        dog.session_folder().join("1/agent")
    );
    dog.model().once(
        "start another",
        Reply::bash(if mode == Mode::Terminal { &nested } else { "claude -p 'nested hello' < /dev/null" }),
    );
    assert_eq!(dog.ask(S, "start another"), "tool done");
    dog.model().wait_for(|request| request.text == "nested hello");
    assert_fits(&dog.show(S), json!({"conversation": before["conversation"], "pid": before["pid"]}));
    assert_eq!(dog.events_like(&json!({"kind": "conversation"})).len(), 1);
});

real_in_both_modes!(a_background_command_does_not_keep_it_working, |dog, mode| {
    dog.start(mode);
    dog.model()
        .once("serve", Reply::tool("Bash", json!({"command": "sleep 4242", "run_in_background": true})));
    dog.ask(S, "serve it");
    let server = dog.tool_is_running(S, "sleep 4242");
    assert_eq!(dog.ask(S, "hello"), "ack: hello");
    assert!(process::is_alive(server));
});

real_in_both_modes!(a_shell_that_outlives_the_agent_is_not_the_agent, |dog, mode| {
    dog.sandbox.script("claude", &format!("{:?} \"$@\"\nexec sleep 4242", dog.sandbox.claude()));
    dog.start(mode);
    let (shell, agent) = (number(&dog.event(json!({"kind": "started"}))["pid"]), dog.pid(S));
    assert_ne!(shell, agent);
    kill(agent);
    dog.event(json!({"kind": "state", "state": "dead"}));
    dog.idle_in_run(S, 2);
    assert!(!process::is_alive(shell));
});

real_in_both_modes!(a_signal_from_outside_is_a_death_whatever_the_exit_code, |dog, mode| {
    dog.start(mode);
    for (run, signal) in [(1, process::Signal::TERM), (2, process::Signal::INT)] {
        dog.model().once("think", Reply::gated("hm", &Gate::new(), ""));
        let id = dog.ok(&["send", S, &format!("think {run}")]);
        dog.event(json!({"id": id, "status": "received"}));
        dog.model().wait_for(|request| request.text == format!("think {run}"));
        process::signal(dog.pid(S), signal);
        dog.event(json!({"kind": "state", "state": "dead", "run": run}));
        dog.idle_in_run(S, run + 1);
        assert_eq!(dog.times_in_history("[dogwatch]"), run as usize);
    }
});

real!(a_conversation_handed_to_claudes_own_daemon_is_left_to_it, |dog| {
    dog.start(Mode::Terminal);
    dog.ask(S, "hello");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.wait_for("← for agents");
    pane.press("Left");
    dog.event(json!({"kind": "state", "state": "detecting", "reason": "open_elsewhere"}));
    let vendors = process::find("daemon run --origin");
    assert_eq!(vendors.len(), 1);

    dog.ok(&["stop", S]);

    assert!(process::is_alive(vendors[0]));
});
