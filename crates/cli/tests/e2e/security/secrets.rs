//! A key that an agent or its provider repeats is in nothing that dogwatch stores, shows or sends.

use dogwatch_testkit::{Reply, eventually};
use serde_json::json;

use crate::support::*;

/// It has no vendor's prefix, and no variable's name gives it away, so only its value can.
const KEY: &str = "gw8Hq2LmZ04xTbVn61RkWc";

fn notify_into_a_file(dog: &Dog, more: &str) -> impl Fn() -> String + use<> {
    let file = dog.sandbox.home().join("notified");
    let command = json!(["sh", "-c", format!("cat >>{}", file.display())]);
    dog.configure(&format!("{more}\n[[notify]]\nkind = 'exec'\ncommand = {command}"));
    move || std::fs::read_to_string(&file).unwrap_or_default()
}

#[track_caller]
fn assert_key_is_nowhere(dog: &Dog, names: &[&str], notified: &str) {
    let mut shown = vec![notified.to_owned(), dog.ok(&["events", "--json"])];
    shown.extend(["ls", "inbox", "limits", "digest"].map(|command| dog.json(&[command]).to_string()));
    for name in names {
        shown.extend(["why", "messages", "logs"].map(|command| text(&dog.output(&[command, name]).stdout)));
    }
    let files = files_in(dog.state()).into_iter().filter(|file| file.is_file());
    shown.extend(files.map(|file| text(&std::fs::read(file).unwrap_or_default())));
    for line in shown.iter().flat_map(|text| text.lines()) {
        assert!(!line.contains(&KEY[4..14]), "{line}");
    }
}

real!(a_key_that_a_gateway_repeats_is_blanked_for_every_vendor, |dog| {
    let notified = notify_into_a_file(dog, "");
    dog.model().on("", Reply::KeyRefused(KEY.to_owned()));
    let (agents, header) = (["claude", "codex", "gemini", "opencode"], format!("--env=EXTRA=X-Gate: {KEY}"));
    for agent in agents {
        let cwd = format!("--cwd={}", dog.directory(agent).display());
        let no_retries = "--env=CLAUDE_CODE_MAX_RETRIES=0";
        dog.ok(&["run", agent, "--headless", "--name", agent, &cwd, &header, no_retries, "-m", "work"]);
    }
    for agent in agents {
        let ended = dog.event(json!({"session": agent, "kind": "turn", "outcome": "failed"}));
        assert_has(ended["detail"].as_str().unwrap(), "doesn't know the key [hidden]");
    }
    let notified = eventually("a notification", || Some(notified()).filter(|text| text.contains("[hidden]")));
    assert_key_is_nowhere(dog, &agents, &notified);
});

scripted!(a_key_in_a_crash_message_is_blanked_and_its_cause_is_not, |dog| {
    let notified = notify_into_a_file(dog, "[recovery]\nmax_attempts = 0");
    let (script, address) = ("echo \"refused by $1\"; exit 3", format!("https://app:{KEY}@db.example/app"));
    dog.output(&["run", "command", "--name", S, "--", "sh", "-c", script, "sh", &address]);
    let failed = dog.wait(S, "failed");
    assert_has(failed["detail"].as_str().unwrap(), "refused by https://[hidden]@db.example/app");
    let notified = eventually("a notification", || Some(notified()).filter(|text| text.contains("[hidden]")));
    assert_key_is_nowhere(dog, &[S], &notified);
});

scripted!(keys_in_arguments_are_blanked_in_the_config_a_dry_run_and_a_refusal, |dog| {
    for agent in ["claude", "opencode"] {
        dog.sandbox.script(agent, "exit 1");
    }
    let settings = json!({"env": {"GATE": KEY}, "model": "claude-sonnet-4-5-20250929"}).to_string();
    let (args, work) = (json!(["--settings", settings]), dog.sandbox.work());
    dog.local_repository();
    dog.configure(&format!(
        "[profiles.p]\nagent = 'claude'\nargs = {args}\n[teams.t]\npath = '/'\nargs = {args}\n\
         [projects.{work:?}]\nsetup = 'GATE={KEY} npm ci'"
    ));
    let dry_run = |mode| dog.ok(&["run", "p", mode, "--dry-run"]);
    assert_has(&dry_run("--worktree"), "npm ci");
    for shown in [dog.ok(&["config", "show"]), dry_run("-d"), dry_run("--headless"), dry_run("--worktree")] {
        assert!(!shown.contains(KEY) && shown.contains("[hidden]"), "{shown}");
        assert_has(&shown, "claude-sonnet-4-5-20250929");
    }
    assert_has(&dog.fails(&["run", "opencode", "--", KEY]), r#"would take "[hidden]" as a command"#);

    dog.configure(&format!("[profiles.p]\nagent = 'claude'\nargs = '--gate {KEY}'"));
    assert_has(&dog.fails(&["config", "check"]), "--gate [hidden]");
});
