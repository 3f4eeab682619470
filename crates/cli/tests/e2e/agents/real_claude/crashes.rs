//! Killing the agent, the daemon and the holder.

use std::io::Write;

use dogwatch_testkit::{Gate, Reply, eventually, process};
use serde_json::json;

use crate::support::*;

const REORIENTATION: &str = "[dogwatch]";

/// Leaves `S` inside a tool call, and returns the tool's pid.
fn start_a_long_tool(dog: &Dog) -> u32 {
    dog.model().once("the long job", Reply::bash("sleep 4242"));
    dog.ok(&["send", S, "do the long job"]);
    dog.tool_is_running(S, "sleep 4242")
}

fn start_a_gated_turn(dog: &Dog) -> Gate {
    let gate = Gate::new();
    dog.model().once("the slow job", Reply::gated("first half, ", &gate, "second half"));
    let id = dog.ok(&["send", S, "do the slow job"]);
    dog.event(json!({"id": id, "status": "received"}));
    dog.model().wait_for(|request| request.text.contains("the slow job"));
    gate
}

real_in_both_modes!(killed_inside_a_tool_call_it_comes_back_in_the_same_conversation, |dog, mode| {
    dog.start(mode);
    let before = dog.show(S);
    let tool = start_a_long_tool(dog);

    kill(dog.pid(S));

    dog.event(json!({"kind": "state", "state": "dead", "reason": "killed", "run": 1}));
    let after = dog.idle_in_run(S, 2);
    assert_fits(&after, json!({"run": 2, "conversation": before["conversation"], "health": "ok"}));
    assert!(!process::is_alive(tool));
    let ended = dog.event(json!({"kind": "leftovers"}));
    assert!(number(&ended["seq"]) < number(&dog.event(json!({"kind": "started", "run": 2}))["seq"]));
    assert_eq!(dog.ask(S, "anything else?"), "ack: anything else?");
    assert_eq!((dog.times_in_history("do the long job"), dog.times_in_history(REORIENTATION)), (1, 1));
    assert_eq!(dog.statuses(S), ["answered"; 3]);
});

real_in_both_modes!(killed_while_idle_it_comes_back_with_its_settings_and_no_prompt, |dog, mode| {
    let elsewhere = dog.sandbox.write("sub/file", "").parent().unwrap().to_owned();
    dog.sandbox.trust(&elsewhere);
    dog.launch(
        S,
        mode,
        &["--cwd", "sub", "--env", "COLOUR=teal", "-m", "hello", "--", "--allowedTools", "Bash"],
    );
    dog.wait(S, "idle");
    // The new daemon has never seen the environment, so it must come from disk.
    dog.ok(&["daemon", "restart"]);

    kill(dog.pid(S));

    dog.idle_in_run(S, 2);
    assert_eq!(dog.model().requests().len(), 1);
    dog.model().once("where", Reply::bash("echo $COLOUR $DOGWATCH_SESSION $(pwd)"));
    dog.ask(S, "where are you?");
    let told = dog.model().wait_for(|request| !request.tool_results.is_empty());
    assert_has(&told.tool_results[0], &format!("teal s {}", elsewhere.display()));
    assert_eq!(told.history, ["hello", "where are you?"]);
});

real!(killed_before_its_first_prompt_it_starts_afresh_with_its_queue, |dog| {
    dog.start(Mode::Headless);
    dog.ok(&["auto", "off"]);
    kill(dog.pid(S));
    dog.wait(S, "dead");
    dog.ok(&["send", S, "first"]);
    dog.ok(&["auto", "on"]);
    dog.idle_in_run(S, 2);
    dog.event(json!({"kind": "resume", "afresh": true}));
    assert_eq!(dog.model().last_history(), ["first"]);
});

real_in_both_modes!(killing_the_daemon_in_each_state_leaves_the_agent_alone, |dog, mode| {
    let survives = |state: &str| {
        let before = dog.show(S);
        assert_eq!(before["state"], state);
        dog.kill_daemon();
        assert_fits(&dog.show(S), json!({"state": state, "stale": true}));
        dog.ok(&["daemon", "start"]);
        let same = ["state", "since", "pid", "holder_pid", "run"]
            .map(|field| (field.to_owned(), before[field].clone()));
        assert_fits(&dog.show(S), same.into_iter().collect());
        assert!(process::is_alive(number(&before["pid"])));
    };
    let go = dog.sandbox.work().join("go");
    let claude = dog.sandbox.claude();
    dog.sandbox
        .script("claude", &format!("until [ -e {go:?} ]; do sleep 0.05; done\nexec {claude:?} \"$@\""));
    dog.launch(S, mode, &[]);
    survives("starting");
    std::fs::write(go, "").unwrap();
    dog.wait(S, "idle");
    survives("idle");

    dog.model().once("touch", Reply::bash("touch made"));
    dog.ok(&["send", S, "touch it"]);
    dog.wait(S, "needs_input");
    let request = dog.json(&["inbox"])[0]["request"].clone();
    survives("needs_input");
    dog.ok(&["answer", S, "allow", "--request", request.as_str().unwrap()]);
    dog.wait(S, "idle");
    assert!(dog.sandbox.work().join("made").exists());

    let gate = start_a_gated_turn(dog);
    dog.wait(S, "working");
    survives("working");

    let pid = dog.pid(S);
    dog.kill_daemon();
    gate.open();
    eventually("the turn to end", || dog.ok(&["logs", S]).contains("second half").then_some(()));
    assert_fits(&dog.wait(S, "idle"), json!({"pid": pid, "run": 1}));
    assert_fits(&dog.messages(S)[1], json!({"status": "answered", "reply": "first half, second half"}));
    assert_eq!(dog.events_like(&json!({"kind": "turn", "outcome": "completed"})).len(), 2);
});

real_in_both_modes!(an_agent_that_died_while_the_daemon_was_away_is_resumed, |dog, mode| {
    dog.start(mode);
    let (tool, agent) = (start_a_long_tool(dog), dog.pid(S));
    dog.kill_daemon();
    kill(agent);
    dog.idle_in_run(S, 2);
    assert!(!process::is_alive(tool));
    assert_eq!(dog.times_in_history(REORIENTATION), 1);
});

real_in_both_modes!(a_killed_holder_never_leads_to_two_processes_on_one_conversation, |dog, mode| {
    // Each launch first notes whether an earlier one is still running.
    let claude = dog.sandbox.claude();
    let check = "for pid in $(cat pids 2>/dev/null); do grep -qs 'State:.[^Z]' /proc/$pid/status && echo $pid >> twice; done";
    dog.sandbox.script("claude", &format!("{check}\necho $$ >> pids\nexec {claude:?} \"$@\""));
    dog.start(mode);
    let tool = start_a_long_tool(dog);

    kill(dog.holder(S));
    dog.configure("[watch]\ntool_wedge_after = \"2s\"");

    dog.idle_in_run(S, 2);
    assert!(!dog.sandbox.work().join("twice").exists());
    assert!(!process::is_alive(tool));
    assert_eq!((dog.times_in_history("do the long job"), dog.times_in_history(REORIENTATION)), (1, 1));
});

real!(the_holder_is_killed_and_the_agent_lives_so_no_second_copy_starts, |dog| {
    dog.start(Mode::Headless);
    let (gate, agent) = (start_a_gated_turn(dog), dog.pid(S));

    kill(dog.holder(S));

    dog.event(json!({"kind": "state", "state": "detecting", "reason": "holder_gone"}));
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    assert_fits(&dog.show(S), json!({"state": "detecting", "run": 1, "pid": agent, "holder_pid": null}));
    gate.open();
    dog.idle_in_run(S, 2);
    assert_fits(&dog.messages(S)[0], json!({"status": "answered", "reply": "first half, second half"}));
    assert_eq!(dog.model().requests().len(), 1, "its turn was finished, so it needed no prompt");
});

real_in_both_modes!(a_transcript_with_a_cut_line_and_nul_bytes_is_resumed_and_readable, |dog, mode| {
    dog.start(mode);
    dog.ask(S, "remember the walrus");
    dog.ok(&["stop", S]);
    let mut transcript = std::fs::OpenOptions::new().append(true).open(dog.transcript()).unwrap();
    transcript.write_all(b"\0\0\0\n{\"type\":\"user\",\"mess").unwrap();
    dog.ok(&["resume", S]);
    dog.ask(S, "and the carpenter");
    assert_eq!(dog.model().last_history(), ["remember the walrus", "and the carpenter"]);
    assert_has(&dog.ok(&["logs", S]), "walrus\n\n> and the carpenter");
});

real!(a_lost_transcript_fails_the_session_and_never_gives_an_empty_conversation, |dog| {
    dog.start(Mode::Headless);
    dog.ask(S, "hello");
    std::fs::remove_file(dog.transcript()).unwrap();
    kill(dog.pid(S));
    assert_fits(&dog.wait(S, "failed"), json!({"reason": "transcript_gone", "run": 1}));
    assert_has(&dog.fails(&["resume", S]), "record of the conversation is gone");
});

real!(a_conversation_that_a_person_has_resumed_by_hand_is_left_to_them, |dog| {
    dog.start(Mode::Headless);
    dog.ask(S, "hello");
    let (agent, conversation) = (dog.pid(S), dog.show(S)["conversation"].as_str().unwrap().to_owned());
    dog.kill_daemon();
    kill(agent);
    let tmux = dogwatch_testkit::Tmux::start(dog.sandbox);
    let by_hand = tmux.open(100, 30, &format!("claude --resume {conversation}"));
    by_hand.wait_for("? for shortcuts");

    assert_fits(&dog.wait(S, "detecting"), json!({"reason": "open_elsewhere", "run": 1}));
    assert!(dog.events_like(&json!({"state": "dead"})).is_empty());
    assert_has(&dog.fails(&["resume", S]), "has the conversation open");

    by_hand.close();
    dog.wait(S, "dead");
    assert_has(&dog.ok(&["why", S]), "it is left to the other process");
    dog.ok(&["resume", S]);
    dog.idle_in_run(S, 2);
});

real_in_both_modes!(stop_ends_the_tools_too_and_resume_sends_no_prompt, |dog, mode| {
    dog.start(mode);
    let (tool, agent, holder) = (start_a_long_tool(dog), dog.pid(S), dog.holder(S));
    assert_eq!(dog.ok(&["stop", S]), "s is stopped");
    assert!([tool, agent, holder].iter().all(|&pid| !process::is_alive(pid)));
    assert_eq!(dog.statuses(S), ["cancelled"]);
    dog.ok(&["resume", S]);
    dog.ask(S, "hello again");
    assert_eq!((dog.times_in_history("do the long job"), dog.times_in_history(REORIENTATION)), (1, 0));

    start_a_long_tool(dog);
    dog.ok(&["restart", S]);
    dog.idle_in_run(S, 3);
    assert_eq!(dog.times_in_history("restarted on request"), 1);
});

real_in_both_modes!(a_prompt_whose_tool_ran_is_not_sent_again_though_no_transcript_has_it, |dog, mode| {
    dog.model().on("count", Reply::bash("echo x >> count; sleep 4242"));
    // With a file in the place of their folder, no transcript can be written.
    dog.sandbox.write(dog.sandbox.home().join(".claude/projects"), "");
    dog.launch(S, mode, &["-m", "count", "--", "--allowedTools", "Bash"]);
    eventually("the tool to run", || dog.sandbox.work().join("count").exists().then_some(()));
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_eq!((dog.statuses(S), dog.model().requests().len()), (vec!["unconfirmed".to_owned()], 1));
});

real!(a_receipt_that_a_power_cut_took_back_is_unconfirmed, |dog| {
    dog.start(Mode::Headless);
    dog.ask(S, "hello");
    let synced = dog.transcript().metadata().unwrap().len();
    let processes = [start_a_long_tool(dog), dog.pid(S), dog.holder(S)];
    dog.event(json!({"id": dog.messages(S)[1]["id"], "status": "received"}));
    dog.kill_daemon();
    processes.into_iter().rev().for_each(kill);
    std::fs::OpenOptions::new().write(true).open(dog.transcript()).unwrap().set_len(synced).unwrap();

    dog.idle_in_run(S, 2);

    assert_eq!(dog.statuses(S), ["answered", "unconfirmed"]);
});

real!(a_tmux_server_that_a_tool_started_is_not_a_leftover, |dog| {
    dog.start(Mode::Headless);
    dog.model().once("start tmux", Reply::bash("tmux -L shared new-session -d 'exec sleep 4242'"));
    dog.ask(S, "start tmux");
    let pane = dog.tool_is_running(S, "sleep 4242");
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert!(process::is_alive(pane));
});
