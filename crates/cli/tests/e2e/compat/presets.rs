//! The presets of the Agent Client Protocol's driver.

use dogwatch_testkit::Reply;
use serde_json::json;

use super::row::Release::{Apart, Newest, Older};
use super::row::*;
use crate::conformance::session::*;
use crate::conformance::{WITHOUT_FORKS, WITHOUT_FORKS_OR_LOOPS, runs_its_built_in_commands, vendors};
use crate::support::*;

const WRAPPED: &str = "A wrapper that sets the agent's home, and stays";

pub const COPILOT: Row = Row {
    env: &[
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_MODEL", "mock-model"),
        ("COPILOT_PROVIDER_API_KEY", "not-a-key"),
        ("COPILOT_PROVIDER_BASE_URL", "{model}/v1"),
        ("COPILOT_PROVIDER_TYPE", "openai"),
    ],
    verify: tells_the_truth,
    ..Row::plain("Copilot CLI", "@github/copilot", vendors::COPILOT)
};

pub const QWEN: Row = Row {
    env: &[
        ("OPENAI_API_KEY", "not-a-key"),
        ("OPENAI_BASE_URL", "{model}/v1"),
        ("OPENAI_MODEL", "mock-model"),
    ],
    // Its memory and its suggestions make requests after each turn, which the mock model would take for prompts.
    home: &[(
        ".qwen/settings.json",
        r#"{"security": {"auth": {"selectedType": "openai"}}, "privacy": {"usageStatisticsEnabled": false},
            "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
            "ui": {"enableFollowupSuggestions": false},
            "model": {"skipLoopDetection": true, "generationConfig": {"maxRetries": 0, "modalities": {"image": true}}}}"#,
    )],
    verify: tells_the_truth,
    ..Row::plain("Qwen Code", "@qwen-code/qwen-code", vendors::QWEN)
};

const KIMI: Row = Row {
    env: &[
        ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
        ("KIMI_DISABLE_TELEMETRY", "1"),
        ("KIMI_MODEL_API_KEY", "not-a-key"),
        ("KIMI_MODEL_BASE_URL", "{model}/v1"),
        ("KIMI_MODEL_NAME", "mock-model"),
        ("KIMI_MODEL_PROVIDER_TYPE", "openai"),
    ],
    verify: tells_the_truth,
    ..Row::plain("Kimi Code", "@moonshot-ai/kimi-code", vendors::KIMI)
};

rows! {
    matrix copilot_older: Row { about: OLDER, release: Older("1.0.83"), ..COPILOT };
    ci copilot_pinned: Row { about: PINNED, release: Apart("copilot"), suite: WITHOUT_FORKS, ..COPILOT };
    matrix copilot_newest: Row { about: NEWEST, release: Newest, ..COPILOT };
    matrix copilot_wrapper: Row {
        about: WRAPPED,
        release: Apart("copilot"),
        wrapper: Some(r#"COPILOT_HOME={home}/moved {real} "$@"; exit $?"#),
        ..COPILOT
    };
    matrix qwen_older: Row { about: OLDER, release: Older("0.21.10"), ..QWEN };
    ci qwen_pinned: Row { about: PINNED, release: Apart("qwen"), suite: WITHOUT_FORKS, ..QWEN };
    matrix qwen_newest: Row { about: NEWEST, release: Newest, ..QWEN };
    matrix kimi_older: Row { about: OLDER, release: Older("0.43.0"), ..KIMI };
    ci kimi_pinned: Row { about: PINNED, release: Apart("kimi"), suite: WITHOUT_FORKS_OR_LOOPS, ..KIMI };
    matrix kimi_newest: Row { about: NEWEST, release: Newest, ..KIMI };
    matrix kimi_wrapper: Row {
        about: WRAPPED,
        release: Apart("kimi"),
        wrapper: Some(r#"KIMI_CODE_HOME={home}/moved {real} "$@"; exit $?"#),
        ..KIMI
    };
}

/// What these agents' own frames get wrong: tokens, a long command, and the end of a failed turn.
fn tells_the_truth(dog: &Dog) {
    assert_usage_is_as_served(dog, vendors::Price::Untold);

    let command = format!("touch {}; touch the-end", "long-".repeat(40));
    send_to_model(dog, "a long command", Reply::bash(&command));
    assert_eq!(pending(dog)["detail"], command);
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");

    dog.model().once("quote it", Reply::text("Error: only a quotation"));
    assert_eq!(dog.ask(S, "quote it"), "Error: only a quotation");

    runs_its_built_in_commands(dog);

    dog.model().on("", Reply::OutOfCredit);
    let id = dog.ok(&["send", S, "the unpaid job"]);
    let turn = dog.event(json!({"kind": "turn", "outcome": "failed"}));
    assert_has(turn["detail"].as_str().unwrap(), "exceeded your current quota");
    assert_eq!(pending(dog)["kind"], "billing");
    assert!(dog.events_like(&json!({"id": id, "status": "answered"})).is_empty());
}
