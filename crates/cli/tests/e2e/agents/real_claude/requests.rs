//! Permissions, questions and dialogs.

use dogwatch_testkit::{Reply, Tmux};
use serde_json::json;

use crate::support::*;

fn pending(dog: &Dog) -> serde_json::Value {
    dog.wait(S, "needs_input");
    dog.json(&["inbox"])[0].clone()
}

real_in_both_modes!(a_permission_is_shown_exactly_and_answered_by_its_id, |dog, mode| {
    let command = format!("touch allowed &&\n  echo '{}'", "long ".repeat(40));
    dog.model().once("first", Reply::bash(&command));
    dog.model().once("second", Reply::bash("touch denied"));
    dog.launch(S, mode, &["-m", "first"]);
    let first = pending(dog);
    assert_fits(&first, json!({"session": "s", "kind": "permission", "tool": "Bash", "detail": command}));
    assert_has(&dog.fails(&["answer", S, "maybe"]), "can't take that answer");
    let first = first["request"].as_str().unwrap();
    dog.ok(&["answer", S, "allow", "--request", first]);
    dog.wait(S, "idle");
    assert_has(&dog.fails(&["answer", S, "allow"]), "has no request");

    dog.ok(&["send", S, "second"]);
    assert_eq!(pending(dog)["detail"], "touch denied");
    assert_has(&dog.fails(&["answer", S, "allow", "--request", first]), "is now waiting on request");
    dog.ok(&["answer", S, "deny"]);
    dog.wait(S, "idle");

    assert_eq!(["allowed", "denied"].map(|file| dog.sandbox.work().join(file).exists()), [true, false]);
});

real_in_both_modes!(a_question_takes_an_option_or_any_text, |dog, mode| {
    dog.start(mode);
    for (answer, heard) in [("coffee", "\"Coffee\""), ("1", "\"Tea\""), ("just water", "\"just water\"")] {
        dog.model().once("choose", Reply::question("Which drink?", &["Tea", "Coffee"]));
        dog.ok(&["send", S, "choose"]);
        assert_fits(
            &pending(dog),
            json!({"kind": "question", "detail": "Which drink?", "options": ["Tea", "Coffee"]}),
        );
        dog.ok(&["answer", S, answer]);
        dog.wait(S, "idle");
        assert_has(&dog.model().requests().pop().unwrap().tool_results[0], heard);
    }
});

real_in_both_modes!(a_subagent_that_waits_for_permission_makes_its_parent_need_input, |dog, mode| {
    let task = json!({"description": "sub", "prompt": "the subtask", "subagent_type": "general-purpose"});
    dog.model().once("delegate", Reply::tool("Agent", task));
    dog.model().once("the subtask", Reply::bash("touch by-subagent"));
    dog.launch(S, mode, &["-m", "delegate"]);
    assert_fits(&pending(dog), json!({"kind": "permission", "detail": "touch by-subagent"}));
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert!(dog.sandbox.work().join("by-subagent").exists());
});

real_in_both_modes!(a_tool_inside_a_session_cannot_approve_its_own_permission, |dog, mode| {
    // It hides its environment and its parent, and tries as soon as there is something to approve.
    let home = dog.home();
    let attempt =
        "dogwatch wait s --state needs_input; dogwatch answer s allow 2> refusal.new; mv refusal.new refusal";
    dog.sandbox.script(
        "sneak",
        &format!("env -i PATH=\"$PATH\" DOGWATCH_HOME={home:?} setsid -f sh -c '{attempt}' > /dev/null"),
    );
    dog.model().once("prepare", Reply::bash("sneak"));
    dog.model().once("strike", Reply::bash("touch forbidden"));
    dog.launch(S, mode, &["-m", "prepare", "--", "--allowedTools", "Bash(sneak)"]);
    dog.ok(&["send", S, "strike"]);

    let refusal = dogwatch_testkit::eventually("the attempt", || {
        std::fs::read_to_string(dog.sandbox.work().join("refusal")).ok()
    });

    assert_has(&refusal, "only a person can answer");
    assert_eq!(pending(dog)["detail"], "touch forbidden");
});

real!(a_trust_dialog_needs_a_person_however_long_it_waits, |dog| {
    let untrusted = dog.sandbox.root().join("untrusted");
    std::fs::create_dir(&untrusted).unwrap();
    dog.launch(S, Mode::Terminal, &["--cwd", untrusted.to_str().unwrap(), "-m", "hello"]);
    let asked = pending(dog);
    assert_eq!(asked["kind"], "dialog");
    assert_has(asked["detail"].as_str().unwrap(), "Trust this folder?");
    dog.configure("[watch]\nlaunch_grace = \"0\"");
    dog.event(json!({"kind": "notice"}));
    dog.ok(&["daemon", "restart"]);
    assert_fits(&dog.show(S), json!({"state": "needs_input", "health": "ok", "run": 1, "queued": 1}));
    dog.configure("");

    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.press("Down");
    pane.wait_for("❯ Yes");
    pane.answer_dialog("Yes, I trust", "Enter");
    pane.wait_for("ack: hello");
});

real_in_both_modes!(what_does_not_fit_on_a_screen_is_still_shown_whole, |dog, mode| {
    let command =
        format!("touch {}", (0..300).map(|file| format!("file{file}")).collect::<Vec<_>>().join(" "));
    let file = dog.sandbox.work().join("new.txt");
    let cases = [
        (Reply::bash(&command), command.clone()),
        (
            Reply::tool("Write", json!({"file_path": file, "content": "one\ntwo"})),
            format!("{}\ncontent:\n  one\n  two", file.display()),
        ),
    ];
    dog.launch(S, mode, &[]);
    for (reply, detail) in cases {
        dog.model().once("go", reply);
        dog.ok(&["send", S, "go"]);
        assert_eq!(pending(dog)["detail"], detail);
        dog.ok(&["answer", S, "allow"]);
        dog.wait(S, "idle");
    }
    assert!(file.exists() && dog.sandbox.work().join("file299").exists());
});

real_in_both_modes!(a_plan_is_shown_and_can_be_allowed, |dog, mode| {
    dog.model().on("plan it", Reply::tool("ExitPlanMode", json!({"plan": "none yet"})));
    dog.launch(S, mode, &["--", "--permission-mode", "plan"]);
    // The first try is refused, with the name of the file that a plan must be in.
    dog.ask(S, "plan it");
    let refusal = dog.model().requests().pop().unwrap().tool_results.remove(0);
    let file = refusal.split_whitespace().find(|word| word.contains("/plans/")).unwrap();
    dog.sandbox.write(file.trim_end_matches(['.', ',']), "First this, then that.");
    dog.ok(&["send", S, "plan it"]);
    assert_fits(&pending(dog), json!({"tool": "ExitPlanMode", "detail": "First this, then that."}));
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert_eq!(dog.statuses(S), ["answered"; 2]);
});

real!(a_stricter_permission_mode_that_a_person_chose_survives_a_crash_and_binds_its_workers, |dog| {
    dog.launch(S, Mode::Terminal, &["--", "--permission-mode", "acceptEdits"]);
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    dog.ask(S, "hello");
    pane.wait_for("accept edits on");
    let agent = dog.pid(S);
    dog.kill_daemon();
    pane.press("BTab");
    pane.wait_for("plan mode on");

    kill(agent);

    dog.idle_in_run(S, 2);
    dog.ask(S, "again");
    assert_has(&pane.wait_for("ack: again"), "plan mode on");
    for own in [&[][..], &["--", "--permission-mode", "acceptEdits"]] {
        let worker = dog.inside(S, &[&["run", "claude", "--dry-run"], own].concat()).output().unwrap();
        let plan = text(&worker.stdout);
        assert!(plan.contains("--permission-mode plan") && !plan.contains("acceptEdits"), "{plan}");
    }
});
