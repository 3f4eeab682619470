//! Agents that agents start: their tokens are the session's, once each, and so are their loops.

use dogwatch_testkit::{Gate, MockModel, Reply, Tmux, eventually};
use serde_json::json;

use crate::conformance::assert_loop_is_told;
use crate::support::by_hand::enter;
use crate::support::*;

const WORKFLOW: &str = "export const meta = { name: 'pair', description: 'two agents' }
await parallel([() => agent('the first part'), () => agent('the second part')])";

#[track_caller]
fn wait_until_all_is_counted(dog: &Dog, replies: u64) {
    eventually("every reply to be counted once", || {
        let (served, counted) = (dog.model().served(), dog.show(S)["usage"]["input_tokens"].as_u64()?);
        (served >= replies && counted == served * MockModel::TOKENS[0]).then_some(())
    });
}

/// The agent with this prompt makes the call twenty times, and ends when the gate opens.
fn loops(dog: &Dog, prompt: &'static str, call: Reply, gate: &Gate) {
    let (gate, mut calls) = (gate.clone(), 0);
    dog.model().answer_with(move |request| {
        if !request.history.iter().any(|text| text.trim() == prompt) {
            return Reply::text("fine");
        }
        calls += 1;
        if calls <= 20 { call.clone() } else { Reply::gated("it has ", &gate, "come") }
    });
}

real!(a_claudes_fork_and_workflow_count_once_and_reach_its_cap, |dog| {
    let flags = ["--env=CLAUDE_CODE_FORK_SUBAGENT=1", "--", "--settings", r#"{"enableWorkflows":true}"#];
    dog.launch(S, Mode::Terminal, &[&flags[..], &["--allowedTools", "Workflow,Agent,Bash"]].concat());
    let fork = json!({"description": "a copy", "prompt": "carry on", "subagent_type": "fork"});
    dog.model().once("split up", Reply::tool("Agent", fork));
    dog.ask(S, "split up");
    dog.wait(S, "idle");
    wait_until_all_is_counted(dog, 3);

    // The parent's two replies and one of the workflow's. Nothing else happens that would bring a look.
    let (replies, gate) = (dog.model().served() + 3, Gate::new());
    dog.ok(&["resume", S, "--max-tokens", &(replies * MockModel::TOKENS.iter().sum::<u64>()).to_string()]);
    dog.model().once("the first part", Reply::gated("one ", &gate, "done"));
    dog.model().once("the second part", Reply::Hang);
    dog.model().once("fan out", Reply::tool("Workflow", json!({"script": WORKFLOW})));
    dog.ok(&["send", S, "fan out"]);
    wait_until_all_is_counted(dog, replies - 1);
    gate.open();
    dog.event(json!({"state": "needs_input", "reason": "budget"}));
    dog.kill_daemon();
    dog.ok(&["daemon", "start"]);
    wait_until_all_is_counted(dog, replies);
});

real!(a_loop_of_a_claudes_subagent_is_told_until_that_ends, |dog| {
    dog.start(Mode::Headless);
    let gate = Gate::new();
    loops(dog, "the errand", Reply::bash("echo same"), &gate);
    let task = json!({"description": "d", "prompt": "the errand", "subagent_type": "general-purpose"});
    dog.model().once("delegate", Reply::tool("Agent", task));
    dog.ok(&["send", S, "delegate"]);
    assert_loop_is_told(dog, "a subagent has made");
    gate.open();
    assert_eq!(dog.wait(S, "idle")["needs_person"], false);
    eventually("the subagent's reply to be found", || {
        text(&dog.output(&["search", "it has come", "--session", S]).stdout)
            .contains("\tagent\t")
            .then_some(())
    });
});

real!(the_subagents_of_a_found_codex_count_once_at_any_depth_from_before_and_after_it_was_found, |dog| {
    let spawn = |message: &str| Reply::tool("multi_agent_v1/spawn_agent", json!({"message": message}));
    dog.configure("[watch]\ndiscover = false");
    dog.model().once("the early errand", spawn("the early detail"));
    dog.model().once("begin", spawn("the early errand"));
    let pane = crate::support::by_hand::shell(&Tmux::start(dog.sandbox));
    enter(&pane, "codex --no-daemon -s read-only -a on-request -c agents.max_depth=2 begin");
    eventually("all three to answer", || (dog.model().served() >= 5).then_some(()));
    dog.configure("");
    dog.ok(&["daemon", "start"]);
    dog.name_found(S);
    wait_until_all_is_counted(dog, 5);

    let (before, gate) = (dog.model().served(), Gate::new());
    loops(dog, "the late detail", Reply::tool("exec_command", json!({"cmd": "echo same"})), &gate);
    dog.model().once("the late errand", spawn("the late detail"));
    dog.model().once("once more", spawn("the late errand"));
    dog.wait(S, "idle");
    enter(&pane, "once more");
    assert_loop_is_told(dog, "a subagent has made");
    assert_eq!(dog.show(S)["state"], "working");
    gate.open();
    wait_until_all_is_counted(dog, before + 25);
    assert_eq!(dog.wait(S, "idle")["needs_person"], false);
});
