//! A resume needs nobody, and gives the session what it had.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::{Value, json};

use crate::agents::real_requests::{ask_claude, heard, question};
use crate::support::by_hand::*;
use crate::support::*;

/// Kills the agent, and waits for the next run. Nobody may be called on the way.
fn crash(dog: &Dog) {
    let calls = || dog.events_like(&json!({"session": S, "state": "needs_input"})).len();
    let (before, run) = (calls(), number(&dog.show(S)["run"]));
    kill(dog.pid(S));
    dog.idle_in_run(S, run + 1);
    assert_eq!(calls(), before);
}

/// The mock names the model that it was asked for, and Claude saves that.
fn model_of_next_turn(dog: &Dog) -> String {
    dog.ask(S, "which model");
    let saved = fs::read_to_string(dog.transcript()).unwrap();
    let mut records = saved.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let reply = records.find(|record| record["type"] == "assistant").unwrap();
    reply["message"]["model"].as_str().unwrap().to_owned()
}

fn may_read(dog: &Dog, folder: &Path) -> bool {
    let file = dog.sandbox.write(folder.join("note"), "what the note says");
    dog.model().once("read it", Reply::tool("Read", json!({"file_path": file})));
    dog.ok(&["send", S, "read it"]);
    if dog.wait(S, "idle,needs_input")["state"] == "needs_input" {
        dog.ok(&["answer", S, "deny"]);
        dog.wait(S, "idle");
        return false;
    }
    assert_has(&dog.model().requests().pop().unwrap().tool_results.concat(), "what the note says");
    true
}

#[track_caller]
fn answer_dialog(dog: &Dog, about: &str, answer: &str) {
    let asks = |item: &Value| item["request"].is_string() && item["detail"].to_string().contains(about);
    eventually(about, || asks(&dog.json(&["inbox"])[0]).then_some(()));
    dog.ok(&["answer", S, answer]);
}

real!(the_model_that_a_person_switched_to_outlives_a_crash_and_goes_to_a_fork, |dog| {
    dog.launch(S, Mode::Terminal, &["--", "--model", "sonnet"]);
    let first = model_of_next_turn(dog);
    assert!(first.contains("sonnet") && dog.json(&["ls"])[0]["model"] == first);
    let pane = dog.attach(&Tmux::start(dog.sandbox), 100, 30);

    // With no prompt after it, only the command itself tells of the switch.
    enter(&pane, "/model haiku");
    pane.answer_dialog("Switch model?", "Enter");
    pane.wait_for("Set model to");
    eventually("the switch to show", || (dog.show(S)["model"] == "haiku").then_some(()));
    pane.close();
    crash(dog);
    assert_has(&model_of_next_turn(dog), "haiku");
    assert_has(&dog.ok(&["show", S]), "haiku");

    dog.ok(&["fork", S, "--name", "copy"]);
    dog.ask("copy", "and here");
    assert_has(dog.show("copy")["model"].as_str().unwrap(), "haiku");
});

real!(a_switch_from_before_a_session_was_found_outlives_a_crash, |dog| {
    let pane = shell(&Tmux::start(dog.sandbox));
    enter(&pane, "claude --model sonnet hello");
    pane.wait_for("ack: hello");
    // The picker's own key leaves no command in the transcript.
    pane.press("M-p");
    pane.answer_dialog("Select model", "5");
    pane.wait_until("the switch", |screen| {
        screen.contains("Switch model?") || screen.contains("Model set to")
    });
    pane.press("Enter");
    pane.wait_for("Model set to");
    enter(&pane, "second");
    pane.wait_for("ack: second");

    dog.ok(&["daemon", "start"]);
    dog.name_found(S);
    dog.ok(&["adopt", S]);
    dog.wait(S, "idle");
    crash(dog);
    assert_has(&model_of_next_turn(dog), "haiku");
});

real!(a_resume_has_the_directories_that_a_person_accepted_and_no_other, |dog| {
    let [taken, refused] = ["taken one", "refused"].map(|name| dog.sandbox.root().join(name));
    [&taken, &refused].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    dog.ok(&["run", "claude", "--name", S, "-d", "--", "--add-dir", "../refused", "../taken one"]);
    answer_dialog(dog, "refused", "deny");
    // Claude starts itself again without the one, and asks again about the other.
    answer_dialog(dog, "No, start without it", "allow");
    answer_dialog(dog, "No, exit", "Yes, add it");
    dog.wait(S, "idle");

    // First with nothing in its transcript yet.
    for _ in 0..2 {
        crash(dog);
        assert_eq!((may_read(dog, &taken), may_read(dog, &refused)), (true, false));
    }
    assert_has(&dog.ok(&["events"]), "is answered as the session was");
});

real!(a_person_answers_the_question_of_trust_once_even_in_the_home_folder, |dog| {
    let mut run = dog.command(&["run", "claude", "--name", S, "-d", "-m", "hello"]);
    assert!(run.current_dir(dog.sandbox.home()).output().unwrap().status.success());
    answer_dialog(dog, "Trust this folder?", "yes");
    dog.model().wait_for(|request| request.text == "hello");
    dog.wait(S, "idle");
    crash(dog);
    assert_eq!((dog.ask(S, "again"), dog.times_in_history("hello")), ("ack: again".to_owned(), 1));

    // The agent's own question is for a person, whatever its words.
    let labels = ["Resume from summary (instant)", "Resume full session as-is"];
    ask_claude(dog, &[question("This session is 5h old. Yes lasts for this session only.", &labels, false)]);
    dog.ok(&["answer", S, "1"]);
    assert_has(&heard(dog), labels[0]);
});

/// Puts the session to sleep, and returns its transcript.
fn make_long_and_old(dog: &Dog, name: &str) -> PathBuf {
    dog.ok(&["sleep", name]);
    let project = files_in(dog.sandbox.home().join(".claude/projects")).remove(0);
    let transcript = project.join(format!("{}.jsonl", dog.show(name)["conversation"].as_str().unwrap()));
    let aged = fs::read_to_string(&transcript).unwrap().lines().fold(String::new(), |aged, line| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        if let Some(at) = record["timestamp"].as_str().and_then(|at| at.parse::<jiff::Timestamp>().ok()) {
            record["timestamp"] = (at - jiff::SignedDuration::from_hours(5)).to_string().into();
        }
        if record["type"] == "assistant" {
            record["message"]["usage"]["input_tokens"] = 160_000.into();
        }
        format!("{aged}{record}\n")
    });
    dog.sandbox.write(transcript, aged)
}

real!(a_subscribers_long_session_wakes_whole, |dog| {
    let state = dog.sandbox.home().join(".claude.json");
    let mut all: Value = serde_json::from_slice(&fs::read(&state).unwrap()).unwrap();
    all["cachedGrowthBookFeatures"] = ["gleaming_fair", "gleaming_fair_reuse", "sepia_moth", "amber_packet"]
        .map(|name| (format!("tengu_{name}"), true))
        .into_iter()
        .collect();
    dog.sandbox.write(state, all.to_string());
    // With the user's own threshold the menu can't be avoided.
    for (name, threshold) in [("avoided", ""), (S, "1")] {
        let mut run = dog.command(&["run", "claude", "--name", name, "-d"]);
        run.env_remove("ANTHROPIC_API_KEY").envs([
            ("CLAUDE_CODE_OAUTH_TOKEN", "made-up"),
            ("CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF", "1"),
            ("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000"),
            ("CLAUDE_CODE_RESUME_THRESHOLD_MINUTES", threshold),
        ]);
        assert!(run.output().unwrap().status.success());
        ["one", "two", "three"].iter().for_each(|text| drop(dog.ask(name, text)));
        // The menu offers a summary that Claude has made beforehand, in a turn near the end of its context.
        let transcript = make_long_and_old(dog, name);
        dog.ask(name, "four");
        let summary = transcript.with_extension("").join("precompact.json");
        eventually("the summary", || summary.exists().then_some(()));
        make_long_and_old(dog, name);

        dog.ask(name, "morning");
        let history =
            dog.model().requests().into_iter().rfind(|request| request.text == "morning").unwrap().history;
        assert_eq!(history, ["one", "two", "three", "four", "morning"]);
        let answers = dog.events_like(&json!({"session": name, "kind": "answered", "by_resume": true}));
        assert_eq!(answers.len(), usize::from(name == S));
    }
    assert!(dog.events_like(&json!({"state": "needs_input"})).is_empty());
});
