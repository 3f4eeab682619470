//! Codex as people have it: its default sandbox, projects that it doesn't trust yet, a login, and `/model`.

use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_testkit::{Pane, Reply, Tmux, eventually};
use serde_json::{Value, json};

use crate::agents::real_codex::{enter, newest_turn_settings};
use crate::support::*;

fn config_file(dog: &Dog) -> PathBuf {
    dog.sandbox.home().join(".codex/config.toml")
}

fn config(dog: &Dog) -> String {
    fs::read_to_string(config_file(dog)).unwrap()
}

fn edit_config(dog: &Dog, from: &str, to: &str) {
    assert_has(&config(dog), from);
    dog.sandbox.write(config_file(dog), config(dog).replacen(from, to, 1));
}

fn use_default_sandbox(dog: &Dog) {
    edit_config(dog, "sandbox_mode = \"read-only\"\n", "");
}

fn git(dog: &Dog, folder: &Path, args: &str) {
    let output = dog.sandbox.command("git").current_dir(folder).args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

/// With a subfolder `sub`, and a worktree `../tree`. Codex's keys for settings are dotted, and so is its name.
fn untrusted_repository(dog: &Dog) -> PathBuf {
    let root = dog.sandbox.root().canonicalize().unwrap().join("new.repository");
    fs::create_dir_all(root.join("sub")).unwrap();
    for args in [
        "init -q",
        "-c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Start",
        "worktree add -q ../tree",
    ] {
        git(dog, &root, args);
    }
    root
}

/// Returns its warnings.
fn run_in(dog: &Dog, name: &str, folder: &Path, more: &[&str]) -> String {
    let output =
        dog.output(&[&["run", "codex", "--name", name, "--cwd", folder.to_str().unwrap()], more].concat());
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr)
}

/// What the person is told of why `S` waits. On a busy machine `run` returns before the agent has said.
fn run_into_obstacle(dog: &Dog, folder: &Path, more: &[&str]) -> String {
    let warning = run_in(dog, S, folder, more);
    dog.wait(S, "needs_input");
    if warning.contains("is still starting") { dog.ok(&["why", S]) } else { warning }
}

fn sandbox_of_newest_turn(dog: &Dog) -> Value {
    newest_turn_settings(dog)["sandbox_policy"]["type"].take()
}

real!(one_answer_trusts_a_repository_with_its_subfolders_and_worktrees, |dog| {
    use_default_sandbox(dog);
    let root = untrusted_repository(dog);
    let tree = root.with_file_name("tree");
    let warning = run_into_obstacle(dog, &tree, &["--headless", "-m", "hello"]);
    assert_has(&warning, &format!("needs_input (dialog): Trust {}?", root.display()));
    dog.ok(&["daemon", "restart"]);
    assert_eq!((dog.statuses(S), dog.model().requests().len()), (vec!["queued".to_owned()], 0));

    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    assert_eq!(
        (dog.statuses(S), sandbox_of_newest_turn(dog)),
        (vec!["answered".into()], json!("workspace-write"))
    );
    for (name, folder) in [("sub", root.join("sub")), ("trusted-before", dog.sandbox.work())] {
        run_in(dog, name, &folder, &["-d"]);
        assert_eq!(dog.wait(name, "idle,needs_input")["state"], "idle");
    }
});

real!(a_no_to_trust_saves_nothing_and_a_resume_does_not_ask_again, |dog| {
    use_default_sandbox(dog);
    let (root, before) = (untrusted_repository(dog), config(dog));
    run_in(dog, S, &root.join("sub"), &["-d"]);
    dog.wait(S, "needs_input");
    dog.ok(&["answer", S, "deny"]);
    assert_has(dog.wait(S, "failed")["detail"].as_str().unwrap(), "chose not to trust");

    dog.ok(&["resume", S]);
    dog.wait(S, "needs_input");
    dog.ok(&["answer", S, "2"]);
    // Before its first prompt, and after.
    for run in [3, 4] {
        kill(number(&dog.wait(S, "idle")["pid"]));
        dog.idle_in_run(S, run);
        dog.ask(S, "hello");
    }
    assert_eq!((sandbox_of_newest_turn(dog), config(dog)), (json!("read-only"), before));
});

real!(a_person_at_the_terminal_is_asked_to_trust_a_projects_own_settings, |dog| {
    let root = untrusted_repository(dog);
    dog.sandbox.write(root.join(".codex/config.toml"), "model = 'the-projects'");
    let command = format!("dogwatch run codex --name s --cwd {}", root.display());
    let pane = Tmux::start(dog.sandbox).open(250, 30, &command);
    assert_has(&pane.wait_for("Type a number"), "1. Trust it");
    for (answer, outcome) in [("yes please", "answer with one of its options"), ("1", "the-projects default")]
    {
        pane.type_text(answer);
        pane.press("Enter");
        pane.wait_for(outcome);
    }
});

real!(commands_in_the_sandbox_name_it_as_the_cause_and_the_nudge_names_ways_past_it, |dog| {
    use_default_sandbox(dog);
    let commands = ["mark done", "ls", "daemon status", "daemon stop", "send s hi", "doctor"];
    let each = commands.map(|command| format!("dogwatch {command} 2>&1 | grep -i 'daemon'; echo ==="));
    // By default Codex returns the output so far after ten seconds, which a busy machine can need for these.
    let call = json!({"cmd": each.join("; "), "login": false, "yield_time_ms": 30_000});
    dog.model().once("the job", Reply::tool("exec_command", call));
    dog.model()
        .once("call the mark_task tool", Reply::tool("mcp__dogwatch/mark_task", json!({"status": "done"})));
    dog.ok(&["run", "codex", "--name", S, "--headless", "--until-done", "-m", "the job"]);
    dog.event(json!({"kind": "task", "task": "done"}));
    let said = dog.model().requests()[1].tool_results.concat();
    let causes = said.split("===").filter(|said| said.contains("a sandbox"));
    assert!(causes.count() == commands.len() && !said.contains("not running"), "{said}");
});

/// Takes the first model that Codex offers and its second level of effort, for this session alone.
fn switch_model(pane: &Pane) {
    enter(pane, "/model");
    pane.wait_for("Select Model");
    pane.press("1");
    pane.wait_for("Select Reasoning Level");
    pane.press("Down");
    pane.wait_for("› 2.");
    pane.press("s");
    pane.wait_for("Model changed to");
}

fn model_of_next_turn(dog: &Dog) -> [Value; 2] {
    dog.ask(S, "which model?");
    let settings = newest_turn_settings(dog);
    ["model", "effort"].map(|key| settings[key].clone())
}

real!(a_crash_keeps_the_model_that_a_person_chose_over_the_flags, |dog| {
    dog.ok(&[
        "run",
        "codex",
        "--name",
        S,
        "-d",
        "--",
        "-c",
        "model=flag",
        "-c",
        "model_reasoning_effort=xhigh",
    ]);
    assert_eq!(dog.wait(S, "idle")["model"], "flag");
    let pane = dog.attach(&Tmux::start(dog.sandbox), 120, 40);
    pane.wait_for("flag xhigh");
    switch_model(&pane);
    let chosen = eventually("the new model", || Some(dog.show(S)["model"].take()).filter(|it| it != "flag"));
    pane.close();
    // Before its first prompt, and after.
    for run in [2, 3] {
        kill(dog.pid(S));
        assert_eq!(dog.idle_in_run(S, run)["model"], chosen);
        assert_eq!(model_of_next_turn(dog), [chosen.clone(), json!("medium")]);
    }
});

real!(a_crash_in_a_pane_keeps_the_model_that_a_person_chose_over_a_profile, |dog| {
    dog.sandbox.write(
        dog.sandbox.home().join(".codex/work.config.toml"),
        "model = 'profile'\nmodel_reasoning_effort = 'xhigh'",
    );
    let pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, "codex --no-daemon -p work hello");
    assert_eq!(dog.show(S)["model"], "profile");
    dog.ok(&["adopt", S]);
    switch_model(&pane);
    let chosen =
        eventually("the new model", || Some(dog.show(S)["model"].take()).filter(|it| it != "profile"));
    kill(dog.pid(S));
    assert!(dog.idle_in_run(S, 2)["holder_pid"].is_null());
    assert_eq!(model_of_next_turn(dog), [chosen, json!("medium")]);
});

real!(logged_out_it_waits_for_a_login_and_a_subscriber_is_resumed_with_nobody_there, |dog| {
    dog.sandbox.log_codex_out();
    assert_has(&run_into_obstacle(dog, &dog.sandbox.work(), &["-d", "-m", "hello"]), "Run `codex login`");
    assert_fits(&dog.show(S), json!({"state": "needs_input", "reason": "login", "queued": 1}));

    dog.sandbox.log_codex_in_as_subscriber("the-login");
    let pid = number(&dog.wait(S, "idle")["pid"]);
    assert_eq!(dog.model().credentials(), ["the-login"]);
    kill(pid);
    dog.idle_in_run(S, 2);
    dog.ask(S, "resumed");
    assert_eq!(dog.model().last_history(), ["hello", "resumed"]);
    assert!(dog.events_like(&json!({"run": 2, "state": "needs_input"})).is_empty());
    dog.attach(&Tmux::start(dog.sandbox), 120, 40).wait_for("ack: resumed");
});
