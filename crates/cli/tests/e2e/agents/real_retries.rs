//! An agent that tries a failing request again says so, until a request succeeds.

use dogwatch_testkit::{Gate, Reply, eventually};
use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "kq7Zp2Xw9Lm4Rt8Vb3Nc6Yd1";

fn start(dog: &Dog, agent: &str, args: &[&str]) {
    dog.ok(&[&["run", agent, "--name", S, "--headless", "--"], args].concat());
}

/// Returns the session as it was shown while it retried.
fn retries(dog: &Dog, failure: Reply, words: &str) -> Value {
    dog.model().on("the job", failure);
    dog.ok(&["send", S, "the job"]);
    let shown = eventually("word of the retry", || {
        let session = dog.show(S);
        let detail = session["detail"].as_str().unwrap_or_default();
        (session["reason"] == "retrying" && detail.contains(words)).then_some(session)
    });
    assert_fits(&shown, json!({"state": "working", "needs_person": false}));
    assert_has(shown["detail"].as_str().unwrap(), " (attempt ");
    for command in [&["ls"][..], &["why", S]] {
        assert_has(&dog.ok(command), "working (retrying)");
    }

    let gate = Gate::new();
    dog.model().on("the job", Reply::gated("at last\n", &gate, "done"));
    eventually("the retry to be over", || {
        fits(&dog.show(S), &json!({"state": "working", "reason": null, "detail": null})).then_some(())
    });
    gate.open();
    dog.wait(S, "idle");
    assert_eq!(dog.statuses(S), ["answered"]);
    shown
}

real_in_both_modes!(claude_tells_of_a_bad_login_while_it_retries, |dog, mode| {
    dog.launch(S, mode, &["--env", &format!("GATEWAY_API_KEY={KEY}")]);
    // Its screen has only words of its own for a gateway's refusal.
    let words = if mode == Mode::Headless { "know the key [hidden]" } else { "Authentication failed" };
    let shown = retries(dog, Reply::KeyRefused(KEY.to_owned()), words);
    assert!(!shown.to_string().contains(KEY), "{shown}");
});

real!(codex_tells_of_a_bad_login_while_it_retries, |dog| {
    start(dog, "codex", &["-c", "model_providers.mock.stream_max_retries=20"]);
    retries(dog, Reply::Unauthorized, "401");
});

real!(opencode_tells_of_an_outage_while_it_retries, |dog| {
    start(dog, "opencode", &[]);
    retries(dog, Reply::Overloaded, "verloaded");
});

real!(opencode_2_tells_of_an_outage_while_it_retries, |dog| {
    dog.sandbox.use_opencode_2();
    start(dog, "opencode", &[]);
    retries(dog, Reply::Overloaded, "verloaded");
});

real!(gemini_tells_of_an_outage_while_it_retries, |dog| {
    start(dog, "gemini", &[]);
    retries(dog, Reply::ServerError, "broke down");
});
