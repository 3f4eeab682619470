//! Claude ends a turn by a rule of its own, with the work undone.

use dogwatch_testkit::Reply;
use serde_json::json;

use crate::support::*;

fn fails_and_calls_a_person(dog: &Dog, why: &str) {
    dog.model().once("work", Reply::bash("true"));
    let id = dog.ok(&["send", S, "work"]);
    assert_has(dog.event(json!({"id": id, "status": "failed"}))["detail"].as_str().unwrap(), why);
    assert_has(&dog.ok(&["inbox"]), why);
    assert!(!dog.ok(&["events"]).contains("full disk"));
}

real!(a_limit_among_its_own_flags_fails_the_turn, |dog| {
    for (limit, why) in
        [("--max-turns=1", "maximum number of turns"), ("--max-budget-usd=0.000001", "maximum budget")]
    {
        dog.launch(S, Mode::Headless, &["--", limit, "--allowedTools", "Bash"]);
        fails_and_calls_a_person(dog, why);
        dog.ok(&["rm", "--force", S]);
    }
});

real_in_both_modes!(a_hook_that_stops_it_fails_the_turn, |dog, mode| {
    let command = r#"echo '{"continue": false, "stopReason": "lint failed"}'"#;
    let settings = json!({"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": command}]}]}});
    dog.launch(S, mode, &["--", "--allowedTools", "Bash", "--settings", &settings.to_string()]);
    fails_and_calls_a_person(dog, "a hook stopped it: lint failed");
});
