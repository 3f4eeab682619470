//! What `run` tells of a launch when it doesn't attach.

use serde_json::json;

use crate::support::*;

scripted!(run_returns_once_the_agent_is_ready_or_has_taken_its_first_message, |dog| {
    dog.start_scripted("ready", &[]);
    assert_eq!(dog.show("ready")["state"], "idle");
    dog.start_scripted(S, &["-m", "get stuck"]);
    assert_eq!((&dog.show(S)["state"], dog.statuses(S)), (&json!("working"), vec!["received".to_owned()]));
});

scripted!(run_fails_with_the_cause_of_a_launch_that_fails_late_and_has_no_flags, |dog| {
    // Slower than a mistyped flag is refused, as an agent is that first asks its provider.
    dog.sandbox.script("codex", "sleep 2; echo 'this account is on hold' >&2; exit 1");
    assert_has(&dog.fails(&["run", "codex", "-d"]), "this account is on hold");
});

scripted!(run_fails_for_an_agent_that_crashes_and_warns_of_one_that_stays_silent, |dog| {
    dog.configure("[recovery]\nresume = 'off'");
    dog.sandbox.script("codex", "kill -KILL $$");
    let silent = std::thread::scope(|scope| {
        let silent = scope.spawn(|| dog.output(&["run", "scripted", "--name", S, "--", "--silent"]));
        assert_has(&dog.fails(&["run", "codex", "--headless"]), "signal 9");
        silent.join().unwrap()
    });
    assert_eq!((silent.status.code(), text(&silent.stdout).trim()), (Some(0), S));
    assert_has(&text(&silent.stderr), "s is still starting");
});

real!(run_warns_of_a_trust_dialog, |dog| {
    let untrusted = dog.sandbox.root().join("untrusted");
    std::fs::create_dir(&untrusted).unwrap();
    let output = dog.output(&["run", "claude", "-d", "--name", S, "--cwd", untrusted.to_str().unwrap()]);
    assert_eq!((output.status.code(), text(&output.stdout).trim()), (Some(0), S));
    assert_has(&text(&output.stderr), "s is needs_input (dialog)");
});

real!(run_tells_of_a_missing_login_that_shows_only_at_the_first_message, |dog| {
    let output =
        dog.output(&["run", "claude", "--headless", "--name", S, "--env=ANTHROPIC_API_KEY=", "-m", "hello"]);
    assert_has(&text(&output.stderr), "s is needs_input (login)");
});
