//! Sleep, unattended work, and the power cut.

use dogwatch_testkit::{Gate, Reply, Tmux, process};
use serde_json::json;

use crate::support::*;

real_in_both_modes!(a_sleeper_has_no_process_and_wakes_with_its_history, |dog, mode| {
    dog.start(mode);
    dog.ask(S, "one");
    let (agent, holder) = (dog.pid(S), dog.holder(S));
    assert_eq!(dog.ok(&["sleep", S]), "s is asleep");
    assert!(!process::is_alive(agent) && !process::is_alive(holder));
    dog.ask(S, "two");
    assert_eq!(dog.model().last_history(), ["one", "two"]);

    dog.ok(&["sleep", S]);
    let tmux = Tmux::start(dog.sandbox);
    dog.attach(&tmux, 100, 30).wait_for("ack: two");
    assert_eq!(dog.show(S)["run"], 3);
});

real_in_both_modes!(work_in_the_background_keeps_it_awake, |dog, mode| {
    dog.model()
        .once("serve", Reply::tool("Bash", json!({"command": "sleep 4242", "run_in_background": true})));
    dog.start(mode);
    dog.ask(S, "serve");
    assert_has(&dog.fails(&["sleep", S]), "in the background");
});

real_in_both_modes!(until_done_nudges_until_the_agent_marks_itself_done, |dog, mode| {
    dog.configure("[recovery]\nbackoff = '100ms'");
    dog.model().once("[dogwatch]", Reply::bash("dogwatch mark done --note 'all green'"));
    dog.model().once("[dogwatch]", Reply::text("not yet"));
    dog.launch(S, mode, &["--until-done", "-m", "the job", "--", "--allowedTools", "Bash"]);
    dog.event(json!({"kind": "task", "task": "done"}));
    assert_fits(&dog.wait(S, "idle"), json!({"task": "done", "task_note": "all green"}));
    assert_eq!((dog.messages(S).len(), dog.times_in_history("`dogwatch mark done`")), (3, 2));
});

real_in_both_modes!(a_power_cut_brings_every_session_back_as_it_should_be, |dog, mode| {
    dog.configure("[recovery]\nper_tick = 2\ntick = '1h'");
    let resets_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    dog.model().once("I am limited", Reply::UsageLimit { resets_at });
    dog.model().once("I am asking", Reply::bash("touch file"));
    dog.model().once("I am working", Reply::Trickle(Gate::new()));
    dog.model().once("I am parked", Reply::Trickle(Gate::new()));
    dog.model().once("where", Reply::bash("printenv PWD MINE"));
    let cast = [
        ("idle", "idle", "idle"),
        ("limited", "limited", "limited"),
        ("asleep", "idle", "asleep"),
        ("stopped", "idle", "stopped"),
        ("parked", "working", "idle"),
        ("asking", "needs_input", "idle"),
        ("working", "working", "idle"),
    ];
    for (name, before, _) in cast {
        dog.sandbox.trust(name);
        let (first, mine) = (format!("I am {name}"), format!("MINE={name}"));
        let env = ["--env", "ANTHROPIC_API_KEY=", "--env", "CLAUDE_CODE_OAUTH_TOKEN=made-up", "--env", &mine];
        let rest = ["--cwd", name, "-m", &first, "--", "--allowedTools", "Bash(printenv:*)"];
        dog.launch(name, mode, &[&env[..], &rest].concat());
        dog.event(json!({"session": name, "status": "received"}));
        dog.model().wait_for(|request| request.text.contains(&first));
        dog.wait(name, before);
    }
    for command in [&["sleep", "asleep"][..], &["stop", "stopped"], &["mark", "done", "--session", "parked"]]
    {
        dog.ok(command);
    }
    dog.ok(&["send", "working", "where are you?"]);
    let before = dog.model().requests().len();
    dog.cut_power();

    dog.ok(&["daemon", "start"]);
    for name in ["asking", "parked"] {
        dog.event(json!({"session": name, "kind": "resume"}));
    }
    for name in ["idle", "working", "limited"] {
        dog.event(json!({"session": name, "kind": "skipped", "reason": "deferred"}));
    }
    dog.configure("[recovery]\nper_tick = 2\ntick = '2s'");
    for (name, _, after) in cast {
        if after == "idle" || after == "limited" {
            dog.event(json!({"session": name, "run": 2, "kind": "checked_in"}));
        }
        dog.wait(name, after);
    }
    let mut prompted: Vec<String> = dog.model().requests()[before..]
        .iter()
        .filter(|request| request.text.starts_with("[dogwatch]"))
        .map(|request| request.history[0].clone())
        .collect();
    prompted.sort();
    assert_eq!(
        (prompted, dog.model().requests().len() - before),
        (vec!["I am asking".to_owned(), "I am working".to_owned()], 4)
    );
    let place = format!("{}\nworking", dog.sandbox.work().join("working").display());
    dog.model().wait_for(|request| request.tool_results == [place.clone()]);
    let resumes = dog.events_like(&json!({"kind": "resume"}));
    let mut order: Vec<&str> = resumes.iter().map(|event| event["session"].as_str().unwrap()).collect();
    // The two that share a tick may start in either order.
    order.chunks_mut(2).for_each(<[_]>::sort);
    assert_eq!(order, ["asking", "parked", "idle", "working", "limited"]);
});
