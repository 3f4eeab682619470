//! What happens while no daemon runs, or behind the agent's back, is judged as if it had been watched.

use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::json;

use crate::support::*;

/// Starts `S` with a Stop hook that runs for two seconds and then until the file `go` exists.
fn start_with_slow_stop_hook(dog: &Dog, mode: Mode) {
    let command = "[ -e go ] || sleep 2; touch in-hook; until [ -e go ]; do sleep 0.05; done";
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
    dog.launch(S, mode, &["-m", "hello", "--", "--settings", &settings.to_string()]);
    dog.event(json!({"status": "received"}));
}

fn wait_for_file(dog: &Dog, name: &str) {
    eventually(name, || dog.sandbox.work().join(name).exists().then_some(()));
}

/// Waits until the holder has recorded that the agent is idle again.
fn wait_for_spooled_idle(dog: &Dog) {
    let is_status =
        |line: &&str| line.contains("\"status\",\"report\"") || line.contains("session_state_changed");
    eventually("the agent to be idle", || {
        let spool = std::fs::read_to_string(dog.session_folder().join("1/spool.1")).unwrap();
        spool.lines().rfind(is_status).filter(|line| line.contains("idle") || line.contains("done")).map(drop)
    });
}

fn prompt_by_hand(dog: &Dog, prompt: &str) {
    let conversation = dog.show(S)["conversation"].as_str().unwrap().to_owned();
    assert!(
        dog.sandbox
            .command("claude")
            .args(["-p", prompt, "--resume", &conversation])
            .output()
            .unwrap()
            .status
            .success()
    );
}

real_in_both_modes!(killed_in_a_stop_hook_it_is_reoriented, |dog, mode| {
    start_with_slow_stop_hook(dog, mode);
    let agent = dog.pid(S);
    dog.kill_daemon();
    wait_for_file(dog, "in-hook");
    kill(agent);
    dog.sandbox.write("go", "");
    dog.idle_in_run(S, 2);
    assert_eq!(dog.times_in_history("[dogwatch]"), 1);
});

real_in_both_modes!(killed_once_its_stop_hook_was_over_it_is_not, |dog, mode| {
    start_with_slow_stop_hook(dog, mode);
    wait_for_file(dog, "in-hook");
    let agent = dog.pid(S);
    dog.kill_daemon();
    dog.sandbox.write("go", "");
    wait_for_spooled_idle(dog);
    kill(agent);
    dog.idle_in_run(S, 2);
    assert_eq!((dog.messages(S).len(), &dog.messages(S)[0]["reply"]), (1, &json!("ack: hello")));
});

real!(a_prompt_that_a_person_took_back_is_not_taken_up_again, |dog| {
    dog.model().once("hang", Reply::Hang);
    dog.launch(S, Mode::Terminal, &["-m", "hang"]);
    dog.event(json!({"status": "received"}));
    let (tmux, agent) = (Tmux::start(dog.sandbox), dog.pid(S));
    let pane = dog.attach(&tmux, 100, 30);
    dog.kill_daemon();
    pane.press("Escape");
    wait_for_spooled_idle(dog);
    kill(agent);
    pane.close();
    dog.idle_in_run(S, 2);
    assert_eq!(dog.statuses(S), ["cancelled"]);
});

real!(a_cut_turn_that_a_person_went_on_with_by_hand_is_left_to_them, |dog| {
    for holder_dies_too in [false, true] {
        dog.start(Mode::Headless);
        dog.model().once("long job", Reply::bash("sleep 4242"));
        let id = dog.ok(&["send", S, "a long job"]);
        dog.event(json!({"id": id, "status": "received"}));
        dog.tool_is_running(S, "sleep 4242");
        let (agent, holder) = (dog.pid(S), dog.holder(S));
        dog.kill_daemon();
        [holder].into_iter().filter(|_| holder_dies_too).chain([agent]).for_each(kill);
        prompt_by_hand(dog, "something else");

        dog.wait(S, "dead");
        eventually("the verdict", || dog.ok(&["why", S]).contains("left to the other process").then_some(()));

        assert_fits(&dog.messages(S)[0], json!({"status": "failed", "reply": null}));
        assert_eq!(dog.show(S)["run"], 1);
        dog.ok(&["rm", "--force", S]);
    }
});

real_in_both_modes!(a_prompt_from_a_process_that_has_come_and_gone_is_not_forked_away, |dog, mode| {
    dog.start(mode);
    dog.ask(S, "one");
    prompt_by_hand(dog, "two");
    dog.ok(&["send", S, "three"]);
    eventually("the verdict", || dog.ok(&["why", S]).contains("they would fork it").then_some(()));
    dog.ok(&["restart", S]);
    dog.idle_in_run(S, 2);
    assert_eq!(dog.model().last_history(), ["one", "two", "three"]);
});

real!(its_own_tool_in_the_conversation_is_a_leftover_and_no_rival, |dog| {
    dog.start(Mode::Headless);
    let conversation = dog.show(S)["conversation"].as_str().unwrap().to_owned();
    let nested = format!(
        "sleep 4242 | claude -p --input-format stream-json --output-format stream-json --verbose -r {conversation}"
    );
    dog.ask(S, "hello");
    dog.model().once("nest", Reply::bash(&nested));
    dog.ok(&["send", S, "nest"]);
    dog.tool_is_running(S, "sleep 4242");
    let is_entry = |path: &std::path::PathBuf| path.extension().is_some_and(|extension| extension == "json");
    let registered =
        || files_in(dog.sandbox.home().join(".claude/sessions")).into_iter().filter(is_entry).count();
    eventually("it to register", || (registered() == 2).then_some(()));
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
});
