//! One session through every vendor, by fallbacks and by hand, judged by what the model received.

use std::time::{SystemTime, UNIX_EPOCH};

use dogwatch_testkit::{Reply, Tmux, eventually, process};
use serde_json::json;

use crate::support::*;

const SUBSCRIBER: &[&str] =
    &["--env=ANTHROPIC_API_KEY=", "--env=CLAUDE_CODE_OAUTH_TOKEN=made-up", "--env=CLAUDE_CODE_MAX_RETRIES=0"];
const BRIEF: &str = "You take over work from another agent";

fn in_five_hours() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 5 * 3600
}

fn limit_of_one_model() -> Reply {
    let headers = vec![
        ("anthropic-ratelimit-unified-representative-claim", "seven_day_opus".into()),
        ("anthropic-ratelimit-unified-status", "rejected".into()),
        ("anthropic-ratelimit-unified-reset", in_five_hours().to_string()),
    ];
    Reply::Refusal {
        status: 429,
        headers,
        error: json!({"type": "rate_limit_error", "message": "No usage left"}),
    }
}

fn last_model(dog: &Dog) -> String {
    dog.model().last_body()["model"].as_str().unwrap().to_owned()
}

/// The only prompt of the new agent's conversation.
#[track_caller]
fn brief_from(dog: &Dog, agent: &str) -> String {
    let request = dog.model().wait_for(|request| request.text.contains(&format!("{BRIEF} ({agent})")));
    assert_eq!(request.history.len(), 1, "{:?}", request.history);
    request.text
}

real!(a_handoff_spares_a_draft_and_a_failed_one_leads_back, |dog| {
    dog.launch(S, Mode::Terminal, &["--", "--append-system-prompt", "the first arguments"]);
    dog.ask(S, "the request");
    let tmux = Tmux::start(dog.sandbox);
    let pane = dog.attach(&tmux, 100, 30);
    pane.type_text("my draft");
    pane.wait_for("my draft");
    let handoff = ["handoff", S, "--to", "claude", "-d"];
    eventually("the draft to be in the way", || {
        let plan = dog.output(&[&handoff[..], &["--dry-run"]].concat());
        text(&plan.stderr).contains("prompt box would be lost").then_some(())
    });
    dog.ok(&["stop", S]);

    dog.output(&[&handoff[..], &["--", "--modle", "opus"]].concat());
    dog.wait(S, "failed");
    dog.ok(&handoff);
    assert_has(&brief_from(dog, "claude"), "the request");
    assert_has(&dog.model().last_body()["system"].to_string(), "the first arguments");
});

real!(a_session_goes_through_every_vendor, |dog| {
    let configure = |of_codex: &str| {
        dog.configure(&format!(
            "[profiles.work]\nagent = 'claude'\nargs = ['--model', 'opus', '--append-system-prompt', 'avoid WebFetch']\n\
             fallback = {{ after = '1h', model = 'sonnet', to = 'spare' }}\n\
             [profiles.spare]\nagent = 'codex'\nargs = [{of_codex}]\nfallback = {{ to = 'work' }}\n\
             [profiles.open]\nagent = 'opencode'\nfallback = {{ model = 'mock/dear-model' }}"
        ))
    };
    configure("'--yolo'");
    let made = dog.sandbox.command("git").args(["init", "-q"]).status().unwrap();
    assert!(made.success());
    dog.ok(&[&["run", "work", "--name", S, "--headless"], SUBSCRIBER].concat());
    dog.ask(S, "the original request");
    dog.sandbox.write("notes.txt", "a line of the work\n");
    dog.sandbox.write(".env", "WORD=swordfish\n");
    let conversation = dog.show(S)["conversation"].clone();
    assert_has(&last_model(dog), "opus");

    let plan = dog.ok(&["handoff", S, "--to", "claude", "--dry-run", "--", "--model", "haiku"]);
    assert!(plan.contains("WebFetch") && plan.contains("haiku") && !plan.contains("opus"), "{plan}");

    // In place: the same conversation, in another model.
    dog.model().once("too much for one model", limit_of_one_model());
    assert_has(&dog.ask(S, "too much for one model"), "ack: [dogwatch]");
    assert_has(&last_model(dog), "sonnet");
    assert_eq!(
        (dog.times_in_history("the original request"), &dog.show(S)["conversation"]),
        (1, &conversation)
    );

    // To another vendor, but not with more permissions.
    dog.model().once("too much for the account", Reply::UsageLimit { resets_at: in_five_hours() });
    let cut = dog.ok(&["send", S, "too much for the account"]);
    dog.event(json!({"kind": "handoff_skipped"}));
    for command in [&["why", S][..], &["plan"]] {
        assert_has(
            &dog.ok(command),
            "no fallback to spare: by its arguments and settings it may run commands",
        );
    }
    let claude = dog.pid(S);
    dog.ok(&["send", S, "queued behind the limit"]);
    configure("");
    let brief = brief_from(dog, "claude");
    process::wait_until_gone(claude);
    for text in
        ["the original request", "too much for the account", "ack: the original", "+a line of the work"]
    {
        assert_has(&brief, text);
    }
    assert!(!brief.contains("swordfish") && !brief.contains("queued behind"), "{brief}");
    dog.event(json!({"id": cut, "status": "answered"}));
    assert_fits(&dog.wait(S, "idle"), json!({"agent": "codex", "run": 3}));
    assert_eq!(dog.model().last_history()[1..], ["queued behind the limit"]);
    assert_has(&dog.ok(&["digest"]), "fell back from claude to codex");
    assert_has(&dog.ok(&["ls"]), "fell back from claude");
    assert_has(&dog.ok(&["limits"]), "limited (usage_limit)");

    // Never back again.
    dog.model().once("too much for codex", Reply::UsageLimit { resets_at: in_five_hours() });
    dog.ok(&["send", S, "too much for codex"]);
    let no_loop = "no fallback to work: a fallback has left it before, and only `dogwatch handoff` goes back";
    dog.event(json!({"kind": "handoff_skipped", "detail": no_loop}));

    dog.ok(&["handoff", S, "--to", "open", "-m", "my own words"]);
    assert!(brief_from(dog, "codex").trim_end().ends_with("my own words"));
    dog.wait(S, "idle");
    // OpenCode sits a limit out in its turn, and remembers its conversation's model.
    dog.model().once("too fast", Reply::Throttled { retry_after: 5 * 3600 });
    dog.ask(S, "too fast");
    assert_eq!((last_model(dog).as_str(), dog.times_in_history("my own words")), ("dear-model", 1));

    dog.ok(&["handoff", S, "--to", "gemini"]);
    let brief = brief_from(dog, "opencode");
    let asked = brief.split("Its last replies").next().unwrap();
    for text in ["the original request", "queued behind the limit", "my own words", "too fast", "[dogwatch]"]
    {
        assert_eq!(asked.matches(text).count(), 1, "{text:?} in {brief}");
    }
    assert_eq!(dog.ask(S, "last"), "ack: last");
    let found = dog.ok(&["search", "ack: queued behind", "--json"]);
    assert!(found.contains("\"codex\"") && found.contains("\"s\""), "{found}");
    let earlier = dog.show(S)["earlier_agents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["agent"].clone())
        .collect::<Vec<_>>();
    assert_eq!(earlier, ["claude", "codex", "opencode"]);
});
