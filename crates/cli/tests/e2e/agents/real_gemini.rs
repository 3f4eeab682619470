//! Gemini CLI's own hazards: prompts that it drops or acts on itself, and its launcher.

use dogwatch_testkit::{Gate, Reply, eventually, process};
use serde_json::json;

use crate::conformance::{GEMINI, assert_usage_is_as_served};
use crate::support::*;

fn start(dog: &Dog, tries: u32) {
    dog.sandbox.write(".gemini/settings.json", json!({"general": {"maxAttempts": tries}}).to_string());
    dog.ok(&["run", "gemini", "--name", S, "--", "--yolo"]);
    dog.wait(S, "idle");
}

fn send_to_model(dog: &Dog, text: &str, reply: Reply) {
    dog.model().once(text, reply);
    let id = dog.ok(&["send", S, text]);
    dog.model().wait_for(|request| request.text == text);
    dog.event(json!({"id": id, "status": "received"}));
}

real!(commands_as_text_and_a_subagents_tokens_outlast_a_load, |dog| {
    start(dog, 1);
    let texts = ["/about", " $memory show", "\u{feff}/help", "?why"];
    texts.iter().for_each(|text| drop(dog.ask(S, text)));
    let task = json!({"agent_name": "codebase_investigator", "prompt": "the errand"});
    dog.model().once("delegate", Reply::tool("invoke_agent", task));
    dog.ask(S, "delegate");
    dog.model().wait_for(|request| request.text.contains("the errand"));
    kill(dog.pid(S));
    dog.ask(S, "last");
    assert_eq!(dog.model().last_history()[..4], texts.map(|text| format!("Message: {text}")));
    assert_usage_is_as_served(dog, GEMINI.price);
});

real!(a_prompt_that_hangs_is_received_and_outlasts_a_crash_or_a_restart, |dog| {
    start(dog, 1);
    send_to_model(dog, "the job", Reply::Hang);
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    assert_eq!((dog.times_in_history("the job"), dog.statuses(S)), (1, vec!["answered".to_owned(); 2]));

    send_to_model(dog, "another", Reply::Hang);
    dog.ok(&["restart", S]);
    dog.idle_in_run(S, 3);
    assert_eq!((dog.times_in_history("another"), dog.times_in_history("[dogwatch]")), (1, 2));
});

real!(a_prompt_is_sent_again_only_after_the_failures_that_drop_it, |dog| {
    dog.configure("[recovery]\nbackoff = '10ms'");
    start(dog, 1);
    // Gemini ends this turn as if all were well.
    dog.model().once("the job", Reply::Cut);
    assert_eq!(dog.ask(S, "the job"), "ack: the job");
    assert_eq!(dog.model().last_history(), ["the job"]);

    let after_a_tool = |text: &str, reply| {
        dog.model().once("", reply);
        dog.model().once(text, Reply::bash("echo ran"));
        dog.ask(S, text);
        assert_eq!(dog.times_in_history(text), 1);
        dog.model().requests().pop().unwrap().text
    };
    assert_has(&after_a_tool("first job", Reply::ServerError), "[dogwatch]");
    dog.configure("[watch]\nwedge_after = '5s'");
    assert_eq!(after_a_tool("second job", Reply::Hang), "second job");
    assert_eq!(dog.times_in_history("It had already used tools"), 1);
    assert_usage_is_as_served(dog, GEMINI.price);
});

real!(the_note_about_its_tools_outlasts_a_second_try_that_is_dropped_too, |dog| {
    start(dog, 1);
    let mut replies = [Reply::bash("echo ran"), Reply::Hang, Reply::Cut].into_iter();
    dog.model().answer_with(move |_| replies.next().unwrap_or(Reply::text("done")));
    dog.ok(&["send", S, "the job"]);
    dog.model().wait_for(|request| !request.tool_results.is_empty());
    dog.configure("[recovery]\nbackoff = '10ms'\n[watch]\nwedge_after = '5s'");
    dog.event(json!({"status": "answered"}));
    dog.wait(S, "idle");
    assert_eq!((dog.times_in_history("the job"), dog.times_in_history("It had already used tools")), (1, 1));
    assert_eq!(dog.ask(S, "the job"), "done");
    assert_eq!((dog.times_in_history("the job"), dog.times_in_history("It had already used tools")), (2, 1));
});

real!(a_refused_first_prompt_outlives_a_crash_though_its_empty_conversation_does_not, |dog| {
    start(dog, 1);
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    send_to_model(dog, "the job", Reply::UsageLimit { resets_at });
    dog.wait(S, "limited");
    kill(dog.pid(S));
    dog.event(json!({"state": "dead"}));
    dog.ok(&["resume", S]);
    dog.idle_in_run(S, 2);
    assert_eq!(
        (dog.model().last_history(), dog.statuses(S)[0].as_str()),
        (vec!["the job".to_owned()], "answered")
    );
});

real!(an_unprompted_session_stays_resumable_when_a_sibling_deletes_its_chat, |dog| {
    start(dog, 1);
    let id = dog.show(S)["conversation"].as_str().unwrap()[..8].to_owned();
    dog.ok(&["run", "gemini", "--name", "sibling"]);
    dog.wait("sibling", "idle");
    let chats =
        files_in(dog.sandbox.home().join(".gemini/tmp")).into_iter().map(|project| project.join("chats"));
    let is_there = || chats.clone().flat_map(files_in).any(|chat| chat.to_string_lossy().contains(&id));
    eventually("the chat to be deleted", || (!is_there()).then_some(()));
    dog.ask(S, "before");
    kill(dog.pid(S));
    dog.ask(S, "after");
    assert_eq!(dog.model().last_history(), ["before", "after"]);
});

real!(two_sessions_with_empty_chats_leave_each_other_alone_during_a_limit, |dog| {
    start(dog, 1);
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    send_to_model(dog, "the job", Reply::UsageLimit { resets_at });
    dog.wait(S, "limited");
    dog.ok(&["run", "gemini", "--name", "sibling"]);
    dog.wait("sibling", "idle");
    assert_fits(&dog.show(S), json!({"state": "limited", "run": 1}));
    dog.ok(&["resume", S]);
    dog.idle_in_run(S, 2);
    assert_eq!((dog.times_in_history("the job"), dog.statuses(S)[0].as_str()), (1, "answered"));
});

real!(its_own_long_retry_is_a_throttle_and_no_wedge, |dog| {
    start(dog, 10);
    send_to_model(dog, "the job", Reply::Throttled { retry_after: 90 });
    assert_eq!(dog.wait(S, "limited")["reason"], "throttled");
});

real!(a_signal_cuts_its_turn_and_the_death_of_its_launcher_does_not, |dog| {
    start(dog, 1);
    let (agent, gate) = (dog.pid(S), Gate::new());
    let status = std::fs::read_to_string(format!("/proc/{agent}/status")).unwrap();
    let launcher = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok()).unwrap();
    assert!(!text(&std::fs::read(format!("/proc/{launcher}/cmdline")).unwrap()).contains("relay"));
    send_to_model(dog, "first", Reply::gated("held ", &gate, "back"));
    kill(launcher);
    gate.open();
    assert_fits(&dog.wait(S, "idle"), json!({"run": 1, "pid": agent}));

    send_to_model(dog, "second", Reply::bash("touch started; sleep 4242"));
    eventually("the tool to run", || dog.sandbox.work().join("started").exists().then_some(()));
    // As it exits it ends the tool, and may get as far as telling the model.
    dog.model().on("", Reply::Hang);
    dog.model().on("[dogwatch]", Reply::text("taken up"));
    process::signal(agent, process::Signal::TERM);
    dog.idle_in_run(S, 2);
    assert_eq!((dog.times_in_history("[dogwatch]"), dog.statuses(S)), (1, vec!["answered".to_owned(); 3]));
});

real!(a_missing_key_or_chat_is_named, |dog| {
    start(dog, 1);
    dog.ask(S, "hello");
    std::fs::remove_dir_all(dog.sandbox.home().join(".gemini/tmp")).unwrap();
    kill(dog.pid(S));
    assert_eq!(dog.wait(S, "failed")["reason"], "transcript_gone");

    dog.output(&["run", "gemini", "--name", "keyless", "--env=GEMINI_API_KEY="]);
    assert_has(dog.wait("keyless", "failed")["detail"].as_str().unwrap(), "needs authentication");
});
