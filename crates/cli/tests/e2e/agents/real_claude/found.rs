//! Sessions that a person started by hand are listed and judged, and nothing more is done unasked.

use dogwatch_testkit::{Gate, Reply, Tmux, eventually, process};
use serde_json::json;

use crate::support::by_hand::*;
use crate::support::*;

real!(it_is_listed_dies_and_comes_back_to_its_pane_only_under_on, |dog| {
    let pane = shell(&Tmux::start(dog.sandbox));
    enter(&pane, "MARK=kept claude --allowedTools=Bash hello");
    pane.wait_for("ack: hello");
    assert_has(&dog.ok(&["ls"]), "`dogwatch daemon start` finds and watches");
    assert!(!dog.state().exists());

    dog.ok(&["daemon", "start"]);
    let [found] = &dog.everything()[..] else { panic!("not one session") };
    assert_fits(found, json!({"origin": "found", "cwd": dog.sandbox.work(), "holder_pid": null}));
    assert!(found["name"].as_str().unwrap().starts_with("work-"));
    dog.name_found(S);
    eventually("its pane to be named", || dog.ok(&["ls"]).contains("found in 0:0.0").then_some(()));
    for act in [&["send", S, "hi"][..], &["stop", S], &["interrupt", S], &["restart", S], &["rm", "-f", S]] {
        assert_has(&dog.fails(act), "only watched");
    }
    dog.ok(&["stop", "--all"]);

    dog.model().once("long job", Reply::bash("sleep 1000"));
    enter(&pane, "long job");
    let tool = dog.tool_is_running(S, "sleep 1000");
    eventually("its tool to be listed", || dog.ok(&["ls"]).contains("▸ Bash: sleep 1000").then_some(()));
    kill(number(&dog.wait(S, "working")["pid"]));
    assert_fits(&dog.wait(S, "dead"), json!({"tool": null}));
    dog.assert_skipped(S, "auto_off");
    dog.configure("[recovery]\nresume_found = 'dry-run'");
    dog.event(json!({"kind": "skipped", "reason": "dry_run"}));
    dog.ok(&["daemon", "restart"]);
    assert_fits(&dog.json(&["plan"])[0], json!({"action": "resume"}));
    assert_fits(&dog.show(S), json!({"state": "dead", "run": 1}));
    assert!(process::is_alive(tool));

    dog.model().once("[dogwatch]", Reply::bash("echo $MARK $TMUX_PANE"));
    dog.configure(RESUME_FOUND);
    assert_fits(
        &dog.idle_in_run(S, 2),
        json!({"origin": "found", "holder_pid": null, "conversation": found["conversation"]}),
    );
    dog.model().wait_for(|request| request.tool_results == ["kept %0"]);
    pane.wait_for("tool done");
    assert_eq!((dog.times_in_history("hello"), dog.times_in_history("[dogwatch]")), (1, 1));
    assert!(!process::is_alive(tool) && !pane.history().contains("sk-ant") && dog.everything().len() == 1);
});

real!(its_environment_is_on_disk_only_while_it_is_adopted, |dog| {
    let _pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "MARK=of-its-shell claude hello");
    let is_on_disk = || {
        let mut grep = dog.sandbox.command("grep");
        grep.args(["-rqF", "-D", "skip", "of-its-shell"]).arg(dog.state()).status().unwrap().success()
    };
    assert!(!is_on_disk());
    dog.ok(&["daemon", "restart"]);
    dog.ok(&["adopt", S]);
    assert!(is_on_disk());
    dog.ok(&["release", S]);
    assert!(!is_on_disk());

    let pid = dog.pid(S);
    dog.kill_daemon();
    kill(pid);
    dog.configure(RESUME_FOUND);
    dog.assert_skipped(S, "settings_unknown");
    assert_has(&dog.fails(&["resume", S]), "--refresh-env");
});

real!(a_key_in_its_flags_is_not_stored_and_it_is_not_resumed_without_those_flags, |dog| {
    const KEY: &str = "q7Lm2xVb9TzR4pWc";
    let command = format!(r#"claude hello --disallowedTools Bash --settings '{{"env":{{"GATE":"{KEY}"}}}}'"#);
    let _pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, &command);
    let pid = dog.pid(S);
    dog.kill_daemon();
    kill(pid);
    let mut grep = dog.sandbox.command("grep");
    assert_eq!(grep.args(["-rqF", "-D", "skip", KEY]).arg(dog.state()).status().unwrap().code(), Some(1));
    for launch in [&["resume", S, "--refresh-env"], &["fork", S, "-d"]] {
        assert_has(&dog.fails(launch), "a key in its flags");
    }
});

real!(a_clean_end_is_stopped_and_a_cut_turn_is_dead, |dog| {
    let tmux = Tmux::start(dog.sandbox);
    let left = dog.start_by_hand(&tmux, "left", "claude hello");
    let closed = dog.start_by_hand(&tmux, "closed", "claude hello");
    let cut = dog.start_by_hand(&tmux, "cut", "claude hello");
    dog.model().on("think", Reply::Hang);

    // The prompt that Esc takes back stays in the transcript, as an open turn.
    enter(&left, "think");
    dog.wait("left", "working");
    left.press("Escape");
    dog.wait("left", "idle");
    left.press("C-u");
    enter(&left, "/exit");
    for (name, pane) in [("cut", &cut), ("closed", &closed)] {
        enter(pane, "think more");
        eventually("the prompt to be saved", || dog.ok(&["logs", name]).contains("think more").then_some(()));
        dog.wait(name, "working");
    }
    closed.close();
    process::signal(dog.pid("cut"), process::Signal::TERM);

    for name in ["left", "closed"] {
        assert_fits(&dog.wait(name, "stopped,dead"), json!({"state": "stopped", "reason": "left"}));
    }
    assert_has(dog.wait("cut", "dead")["detail"].as_str().unwrap(), "in the middle of a turn");
    assert_eq!(dog.json(&["ls"]).as_array().unwrap().len(), 1);
    assert!(dog.show("left")["usage"]["cost_usd"].as_f64().unwrap() > 0.0);
});

real!(nothing_is_listed_twice, |dog| {
    let pane =
        dog.start_by_hand(&Tmux::start(dog.sandbox), "theirs", "claude --allowedTools=Bash,Agent hello");
    let task = json!({"description": "d", "prompt": "inner", "subagent_type": "general-purpose"});
    dog.model().once("delegate", Reply::tool("Agent", task));
    enter(&pane, "delegate");
    dog.model().wait_for(|request| request.text == "inner");
    pane.wait_for("finished");
    dog.wait("theirs", "idle");
    let tokens = |name| dog.show(name)["usage"]["input_tokens"].as_u64().unwrap();
    eventually("the subagent to be counted", || {
        (tokens("theirs") == 120 * dog.model().requests().len() as u64).then_some(())
    });

    let gate = Gate::new();
    dog.model().once("nest", Reply::bash("claude -p helper </dev/null"));
    dog.model().once("helper", Reply::Trickle(gate.clone()));
    enter(&pane, "nest");
    dog.model().wait_for(|request| request.text == "helper");
    dog.start(Mode::Terminal);
    dog.ask(S, "ours");
    gate.open();
    dog.wait("theirs", "idle");
    let before = dog.show("theirs")["conversation"].clone();
    enter(&pane, "/clear");
    eventually("it to move", || (dog.show("theirs")["conversation"] != before).then_some(()));
    assert_fits(&dog.show("theirs"), json!({"context": null, "last_words": null}));
    assert_eq!(dog.everything().len(), 2);

    dog.ok(&["rm", "-f", S]);
    dog.ok(&["daemon", "restart"]);
    let [only] = &dog.everything()[..] else { panic!("not one session") };
    assert_fits(only, json!({"name": "theirs", "run": 1}));
});

real!(a_moved_home_is_honoured_and_a_given_name_is_kept, |dog| {
    let (tmux, home) = (Tmux::start(dog.sandbox), dog.sandbox.home());
    let start_in = |name: &str| {
        dog.sandbox
            .write(home.join(name).join(".claude.json"), std::fs::read(home.join(".claude.json")).unwrap());
        let pane = shell(&tmux);
        enter(
            &pane,
            &format!("CLAUDE_CONFIG_DIR=~/{name} claude --permission-mode manual --name {name} hello"),
        );
        pane.wait_for("ack: hello");
        pane
    };
    let (told, _aliased) = (start_in("told"), start_in("aliased"));
    let conversation = files_in(files_in(home.join("told/projects")).remove(0)).remove(0);
    told.close();
    eventually("it to leave", || files_in(home.join("told/sessions")).is_empty().then_some(()));
    assert!(
        dog.command(&["daemon", "start"])
            .env("CLAUDE_CONFIG_DIR", home.join("told"))
            .status()
            .unwrap()
            .success()
    );

    assert_fits(&dog.wait("aliased", "idle"), json!({"origin": "found"}));
    let ended = dog.name_found(S);
    assert_has(
        &conversation.to_string_lossy(),
        &dog.wait(S, "stopped")["conversation"].as_str().unwrap()[..8],
    );
    assert_has(&dog.ok(&["logs", S]), "ack: hello");
    assert_fits(&dog.json(&["search", "ack: hello", "--session", S])["matches"][0], json!({"session": S}));
    assert_eq!((dog.everything().len(), &ended["pid"]), (2, &json!(null)));
});

real!(a_wedge_is_told_but_not_healed_and_never_called_without_a_pane, |dog| {
    dog.model().on("stall", Reply::Stall);
    let tmux = Tmux::start(dog.sandbox);
    // `script` gives it a terminal of its own, which the pane's variables don't describe.
    let hidden = dog.start_by_hand(&tmux, "hidden", "script -qc 'claude hello' /dev/null");
    let seen = dog.start_by_hand(&tmux, S, "claude hello");
    enter(&hidden, "stall");
    dog.wait("hidden", "working");
    enter(&seen, "stall");
    let stalls = || dog.model().requests().iter().filter(|request| request.text.contains("stall")).count();
    eventually("both to stall", || (stalls() == 2).then_some(()));
    dog.configure("[watch]\nwedge_after = '3s'");
    dog.event(json!({"session": S, "kind": "skipped", "reason": "not_adopted"}));
    assert_fits(&dog.show(S), json!({"state": "wedged", "needs_person": true}));
    assert_fits(&dog.show("hidden"), json!({"state": "working", "pane": null}));
    assert_has(&dog.ok(&["adopt", "hidden"]), "can't reach it outside tmux");
    assert_has(&dog.fails(&["send", "hidden", "hi"]), "no tmux pane");

    dog.ok(&["adopt", S]);
    dog.model().wait_for(|request| request.text.contains("[dogwatch]"));
    assert_fits(&dog.wait(S, "idle"), json!({"health": "ok", "holder_pid": null}));
    assert_fits(&dog.show("hidden"), json!({"state": "working", "run": 1}));
});

real!(a_stopped_session_of_ours_that_is_opened_by_hand_is_live_and_counted_once, |dog| {
    dog.launch(S, Mode::Headless, &["-m", "ours", "--", "--model", "sonnet"]);
    let conversation = dog.wait(S, "idle")["conversation"].as_str().unwrap().to_owned();
    dog.ok(&["stop", S]);
    let (tmux, tokens) = (Tmux::start(dog.sandbox), |name| dog.show(name)["usage"]["input_tokens"].clone());
    let visitor = shell(&tmux);
    enter(&visitor, &format!("claude --resume {conversation}"));
    assert_fits(&dog.wait(S, "idle"), json!({"origin": "started", "only_watched": true, "run": 2}));
    enter(&visitor, "visit");
    visitor.wait_for("ack: visit");
    enter(&visitor, "/exit");
    dog.wait(S, "stopped");

    let theirs = dog.start_by_hand(&tmux, "theirs", "claude hello");
    enter(&theirs, &format!("/resume {conversation}"));
    eventually("it to move", || (dog.show("theirs")["conversation"] == *conversation).then_some(()));
    enter(&theirs, "moved");
    eventually("its turn to be counted", || (tokens("theirs") == 240).then_some(()));
    enter(&theirs, "/exit");
    dog.wait("theirs", "stopped");
    dog.ok(&["daemon", "restart"]);
    assert_eq!(tokens(S), 240);
});
