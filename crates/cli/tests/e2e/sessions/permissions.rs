//! `--unattended` and `watch.deny_after`, as far as they need no real agent.

use dogwatch_testkit::{Tmux, eventually};
use serde_json::json;

use crate::support::teams::assert_refused;
use crate::support::*;

fn plan(dog: &Dog, agent: &str, more: &[&str]) -> String {
    dog.sandbox.script(agent, "exit 1");
    dog.ok(&[&["run", agent, "--unattended", "--dry-run"], more].concat())
}

scripted!(a_dry_run_shows_each_vendor_s_settings_with_the_project_s_check, |dog| {
    dog.configure(&format!(
        "[projects.{:?}]\ncheck = 'scripts/lint && scripts/test all'",
        dog.sandbox.work()
    ));
    dog.sandbox.write("go.mod", "");
    let expected: [(&str, &[&str]); 6] = [
        (
            "claude",
            &["--permission-mode=acceptEdits", "Bash(go test *)", "Bash(scripts/lint *)", "Bash(tox *)"],
        ),
        ("codex", &["--sandbox=workspace-write", "--ask-for-approval=never"]),
        ("opencode", &[r#""bash":{"*":"ask","#, r#""scripts/test all *":"allow""#]),
        ("gemini", &["--approval-mode=auto_edit", ".gemini/policies", "scripts/test all["]),
        ("copilot", &["--allow-tool=write", "--allow-tool=shell(git commit:*)"]),
        ("qwen", &["--approval-mode=default", "Edit(./**)", "Bash(git commit *)"]),
    ];
    for (agent, settings) in expected {
        let shown = plan(dog, agent, &["--allow-command", "tox"]);
        settings.iter().for_each(|setting| assert_has(&shown, setting));
        for wider in ["cargo", "git push", "bypass", "dangerous", "yolo", "allow-all", "full-access"] {
            assert!(!shown.contains(wider), "{wider} is in {shown}");
        }
    }
    assert!(!plan(dog, "claude", &["--", "--permission-mode", "plan"]).contains("acceptEdits"));
    assert!(!plan(dog, "codex", &["--", "-s", "read-only"]).contains("workspace-write"));
    assert_has(&dog.fails(&["run", "kimi", "--unattended"]), "kimi can't run --unattended");
    assert_has(&dog.fails(&["run", "claude", "--unattended", "--allow-command", " "]), "1 to 4096 bytes");
    assert_eq!(dog.json(&["ls"]), json!([]));
});

scripted!(an_agent_gains_nothing_by_asking_for_unattended, |dog| {
    dog.configure("[profiles.helper]\nagent = 'claude'");
    dog.sandbox.script("claude", "exit 1");
    dog.start_scripted(S, &["--unattended"]);
    for more in [&["scripted"][..], &["helper"], &["helper", "--dry-run"]] {
        let command = dog.inside(S, &[&["run", "--unattended"], more].concat());
        assert_refused(command, "only a person can give --unattended");
    }
});

scripted!(a_denial_outlives_the_daemon_and_is_in_the_digest, |dog| {
    dog.start_scripted(S, &["--set", "watch.max_denials=1", "-m", "ask first"]);
    dog.wait(S, "needs_input");
    dog.configure("[watch]\ndeny_after = '1h'");
    let why = || dog.ok(&["why", S]);
    eventually("a denial to be due", || why().contains("it is denied (denial 1 of 1)").then_some(()));
    dog.configure("[watch]\ndeny_after = '200ms'");
    dog.event(json!({"kind": "denied", "request": "r1", "detail": "git push origin main"}));
    dog.kill_daemon();
    dog.ask(S, "hello");
    assert_has(
        dog.messages(S).iter().find(|it| it["from"] == "dogwatch").unwrap()["text"].as_str().unwrap(),
        "denied",
    );
    let digest = dog.ok(&["digest"]);
    assert_has(
        digest.lines().find(|line| line.trim_start().starts_with("denied")).unwrap(),
        "git push origin main",
    );

    // A person's message has refilled the budget.
    dog.ok(&["send", S, "ask first"]);
    dog.event(json!({"kind": "denied", "request": "r2"}));
});

real_in_both_modes!(nothing_is_denied_while_a_person_is_attached, |dog, mode| {
    dog.model().once("go", dogwatch_testkit::Reply::bash("touch sk-ant-not-a-key-only-for-the-mock-model"));
    dog.launch(S, mode, &["-m", "go"]);
    dog.wait(S, "needs_input");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.wait_for(if mode == Mode::Terminal { "Do you want" } else { "Type " });
    dog.configure("[watch]\ndeny_after = '1s'");
    dog.start_scripted("later", &["-m", "ask first"]);
    dog.event(json!({"session": "later", "kind": "denied"}));
    assert!(dog.events_like(&json!({"session": S, "kind": "denied"})).is_empty());

    pane.press("C-\\");
    let denied = dog.event(json!({"session": S, "kind": "denied"}));
    assert_fits(&denied, json!({"detail": "touch [hidden]", "rule": "Bash(touch [hidden])"}));
});
