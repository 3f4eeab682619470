//! Sessions that people start through a wrapper. The matrix of set-ups has those that dogwatch starts.

use std::fs;

use dogwatch_testkit::{Reply, Tmux, eventually};
use serde_json::json;

use crate::support::by_hand::enter;
use crate::support::*;

/// A wrapper that gives Claude a home of that name, and one more flag.
fn wrap(dog: &Dog, name: &str, home: &str, exec: &str) {
    let (usual, home) = (dog.sandbox.home(), dog.sandbox.root().join(home));
    dog.sandbox.write(home.join(".claude.json"), fs::read(usual.join(".claude.json")).unwrap());
    dog.sandbox.write(home.join("settings.json"), fs::read(usual.join(".claude/settings.json")).unwrap());
    let (home, claude) = (home.display(), dog.sandbox.claude());
    dog.sandbox
        .script(name, &format!("CLAUDE_CONFIG_DIR={home} {exec} {} --verbose \"$@\"", claude.display()));
}

fn is_adopted_and_resumed_as_it_was(dog: &Dog, command: &str) {
    // The daemon is there first, and has never heard of that home.
    let _pane = dog.start_by_hand(&Tmux::start(dog.sandbox), S, &format!("{command} --model haiku hello"));
    dog.ok(&["adopt", S]);
    kill(dog.pid(S));
    // A shell keeps the modes of a terminal whose wrapper left in good order, and then takes no command.
    dog.event(json!({"kind": "resume"}));
    assert_eq!(dog.ask(S, "again"), "ack: again");
    assert_eq!(dog.model().last_history(), ["hello", "again"]);
    let words = fs::read_to_string(format!("/proc/{}/cmdline", dog.pid(S))).unwrap();
    assert_eq!((words.matches("--verbose").count(), words.matches("haiku").count()), (1, 1), "{words:?}");
}

real!(one_that_stays_is_run_again_where_and_how_it_was, |dog| {
    dog.sandbox.trust("app");
    wrap(dog, "claude", "work-home", "");
    let script = fs::read_to_string(dog.sandbox.bin().join("claude")).unwrap();
    dog.sandbox.script("claude", &format!("cd app || exit\n{script}"));
    is_adopted_and_resumed_as_it_was(dog, "claude");
    assert_has(&text(&dog.output(&["doctor"]).stdout), "is a wrapper");
});

real!(one_of_two_that_exec_is_not_taken_for_the_other, |dog| {
    wrap(dog, "claude", "own-home", "exec");
    wrap(dog, "claude-work", "work-home", "exec");
    is_adopted_and_resumed_as_it_was(dog, "claude-work");
});

real!(a_key_that_a_wrapper_fetches_names_the_account_and_stays_off_the_disk, |dog| {
    dog.launch("plain", Mode::Headless, &[]);
    let secret = "fetched-from-a-vault";
    dog.sandbox.script(
        "claude",
        &format!(
            "DOCKER_AUTH_CONFIG={secret} ANTHROPIC_AUTH_TOKEN={secret} {} \"$@\"",
            dog.sandbox.claude().display()
        ),
    );
    dog.launch(S, Mode::Headless, &[]);
    dog.ask(S, "hello");
    assert_ne!(dog.show(S)["account"], dog.show("plain")["account"]);
    assert_fits(&dog.show(S), json!({"state": "idle", "run": 1}));
    let search =
        dog.sandbox.command("grep").args(["-r", "-D", "skip", secret]).arg(dog.state()).output().unwrap();
    assert_eq!(search.status.code(), Some(1), "{}", text(&search.stdout));
});

real!(a_wrapper_that_switches_the_transcript_off_fails_the_launch, |dog| {
    let claude = dog.sandbox.claude();
    dog.sandbox
        .script("claude", &format!("CLAUDE_CODE_SKIP_PROMPT_HISTORY=1 exec {} \"$@\"", claude.display()));
    dog.output(&["run", "claude", "--name", S, "-d"]);
    assert_has(dog.wait(S, "failed")["detail"].as_str().unwrap(), "without a transcript");
});

real!(the_flags_that_a_wrapper_gives_codex_hold_or_are_refused, |dog| {
    let wrap = |flags: &str| {
        dog.sandbox.script("codex", &format!("exec {} {flags} \"$@\"", dog.sandbox.agent("codex").display()))
    };
    wrap("-m of-the-wrapper --sandbox read-only");
    dog.ok(&["run", "codex", "--name", S, "--headless"]);
    dog.model().on("write", Reply::tool("exec_command", json!({"cmd": "touch made"})));
    dog.ask(S, "write");
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    dog.ask(S, "write again");
    assert!(!dog.sandbox.work().join("made").exists());
    assert_has(&dog.model().requests().pop().unwrap().tool_results.concat(), "Read-only");
    assert_eq!(dog.show(S)["model"], "of-the-wrapper");

    wrap("--oss");
    dog.output(&["run", "codex", "--name", "other", "--headless"]);
    assert_has(dog.wait("other", "failed")["detail"].as_str().unwrap(), "a wrapper adds");
});

real!(a_wrappers_last_model_outranks_a_restored_one_and_that_is_told, |dog| {
    dog.sandbox.script("claude", &format!("exec {} \"$@\" --model sonnet", dog.sandbox.claude().display()));
    dog.launch(S, Mode::Terminal, &[]);
    let pane = dog.attach(&Tmux::start(dog.sandbox), 100, 30);
    dog.ask(S, "hello");
    enter(&pane, "/model haiku");
    pane.answer_dialog("Switch model?", "Enter");
    eventually("the switch to show", || (dog.show(S)["model"] == "haiku").then_some(()));
    kill(dog.pid(S));
    assert_has(dog.event(json!({"kind": "notice"}))["detail"].as_str().unwrap(), "with sonnet, not haiku");
    assert_eq!(dog.show(S)["model"], "sonnet");
    assert_has(&dog.ok(&["why", S]), "with sonnet, not haiku");
});
