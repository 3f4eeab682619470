//! Frames of the Agent Client Protocol in, acts out. The recording is of `opencode acp` 1.19.5.

mod acp_player;

use acp_player::*;
use dogwatch_agents::Setup;
use dogwatch_agents::relay::journal::JournalEntry;
use dogwatch_agents::relay::{Act, Out};
use dogwatch_core::{Mode, TurnEnd};
use proptest::prelude::*;
use serde_json::{Value, json};

const RECORDING: &str = include_str!("recordings/acp.jsonl");

impl Player {
    fn initialized(resumes: bool, capabilities: Value) -> Self {
        let mut player = Self::new("acp", resumes);
        player.hears(json!({"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": capabilities}}));
        player
    }

    /// Its prompt is request 3.
    fn working() -> Self {
        let mut player = Self::initialized(false, json!({"loadSession": true}));
        player.hears(json!({"id": 2, "result": {"sessionId": SESSION}}));
        player.is_told(prompt("first"));
        player
    }

    fn hears(&mut self, frame: Value) -> String {
        self.play(&json!({"frame": frame})).iter().map(shown).collect::<Vec<_>>().join("\n")
    }

    fn is_told(&mut self, told: Value) -> String {
        self.play(&json!({"told": told})).iter().map(shown).collect::<Vec<_>>().join("\n")
    }
}

fn prompt(text: &str) -> Value {
    json!({"type": "prompt", "id": text, "text": text})
}

fn chunk(text: &str) -> Value {
    let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
    json!({"method": "session/update", "params": {"sessionId": SESSION, "update": update}})
}

fn permission(id: &str, kind: &str) -> Value {
    let options = json!([{"optionId": "chosen", "name": "Yes", "kind": kind}]);
    json!({"id": id, "method": "session/request_permission", "params": {"sessionId": SESSION, "options": options}})
}

#[test]
fn a_running_cost_counts_only_as_it_rises_and_only_in_dollars() {
    let mut player = Player::working();
    let mut news = |amount: f64, currency: &str| {
        let update =
            json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}});
        let frame = json!({"method": "session/update", "params": {"sessionId": SESSION, "update": update}});
        match player.play(&json!({"frame": frame}))[..] {
            [Act::Keep(JournalEntry::Spent { more, .. })] => more.dollars(),
            _ => 0.0,
        }
    };
    let totals = [(2.0, "USD"), (2.0, "USD"), (9.0, "EUR"), (5.0, "USD"), (1.0, "USD"), (1.5, "USD")];
    assert_eq!(totals.map(|(amount, currency)| news(amount, currency)), [2.0, 0.0, 0.0, 3.0, 0.0, 0.5]);
}

#[test]
fn a_recording() {
    let mut player = Player::new("acp", false);
    let acts: Vec<String> =
        lines(RECORDING).iter().flat_map(|line| player.play(line)).map(|act| shown(&act)).collect();
    insta::assert_snapshot!(acts.join("\n"));
}

#[test]
fn a_prompt_waits_for_the_open_one_even_after_a_cancel_and_a_repeat_is_dropped() {
    let mut player = Player::working();
    player.is_told(json!({"type": "interrupt"}));
    for text in ["first", "second", "second"] {
        assert_eq!(player.is_told(prompt(text)), "");
    }
    assert_eq!(player.hears(json!({"id": 2, "result": {}})), "");
    assert!(
        player.hears(json!({"id": 3, "result": {"stopReason": "cancelled"}})).contains(r#""text":"second""#)
    );
    assert!(!player.hears(json!({"id": 4, "result": {"stopReason": "end_turn"}})).contains("send"));
}

#[test]
fn many_messages_are_a_loop_only_if_they_say_the_same() {
    let requests = |texts: [&str; 5]| {
        let mut player = Player::working();
        let heard = texts.iter().zip(0..).map(|(text, id)| {
            let mut frame = chunk(text);
            frame["params"]["update"]["messageId"] = json!(id.to_string());
            player.hears(frame)
        });
        heard.filter(|acts| acts.contains(r#""type":"request""#)).count()
    };
    assert_eq!((requests(["a", "b", "c", "d", "e"]), requests(["a"; 5])), (1, 4));
}

#[test]
fn an_agent_that_offers_to_resume_is_not_asked_to_load_and_is_ready_at_its_reply() {
    for can_load in [true, false] {
        let mut player = Player::new("acp", true);
        let offers = json!({"loadSession": can_load, "sessionCapabilities": {"resume": {}}});
        let acts = player.hears(json!({"id": 1, "result": {"agentCapabilities": offers}}));
        assert!(acts.starts_with("send") && acts.contains("session/resume"), "{acts}");
        assert!(player.hears(json!({"id": 2, "result": {}})).contains("idle"));
    }
}

#[test]
fn a_release_is_refused_only_if_it_is_known_to_be_too_old() {
    let is_refused = |version: &str| {
        let hello = json!({"id": 1, "result": {"agentInfo": {"version": version}}});
        matches!(Player::new("gemini", false).play(&json!({"frame": hello}))[..], [Act::Fail(_)])
    };
    assert_eq!(["0.9.0", "0.71.9"].map(is_refused), [true; 2]);
    assert_eq!(["0.72.0-nightly.1", "0.100.0", "1.0.0", "", "dev"].map(is_refused), [false; 5]);
}

#[test]
fn a_preset_refuses_arguments_that_cannot_be_supervised() {
    let is_taken = |line: &str| {
        let mut words = line.split(' ').map(str::to_owned);
        let driver = dogwatch_agents::driver(&words.next().unwrap()).unwrap();
        let (cwd, env, wrapped, folder) = Default::default();
        driver
            .check(&Setup {
                handoff: 0,
                has_new_model: false,
                mode: Mode::Headless,
                args: words.collect(),
                cwd,
                env,
                wrapped,
                folder,
            })
            .is_ok()
    };
    for line in ["kimi", "copilot --model x --allow-tool write shell --yolo", "qwen -m x --allowed-tools a b"]
    {
        assert!(is_taken(line), "{line}");
    }
    for line in
        ["kimi --yolo", "copilot --resume=x", "copilot login", "qwen -c", "qwen --allowed-tools a -y hi"]
    {
        assert!(!is_taken(line), "{line}");
    }
}

#[test]
fn a_replay_is_neither_output_nor_a_receipt_whenever_it_comes() {
    let mut player = Player::initialized(true, json!({"loadSession": true}));
    assert_eq!(player.hears(chunk("old")), "");
    assert_eq!(player.hears(json!({"id": 2, "result": null})), "");
    assert_eq!(player.is_told(prompt("new")) + &player.hears(chunk("old")), "");

    assert!(player.0.idle_timeout().is_some());
    let mut out = Out::default();
    player.0.handle_silence(&mut out);
    assert!(out.acts.contains(&Act::Keep(JournalEntry::Offered)) && player.0.idle_timeout().is_none());
    assert!(player.hears(chunk("fresh")).starts_with(r#"keep {"id":"new""#));
}

#[test]
fn a_failed_load_is_called_gone_only_on_the_agents_word() {
    let opaque = json!({"id": 2, "error": {"code": -32603, "message": "Internal error"}});
    let load = |capabilities, error: &Value| {
        let mut player = Player::initialized(true, capabilities);
        (player.hears(error.clone()), player)
    };
    let missing = json!({"id": 2, "error": {"code": -32002, "message": "Resource not found"}});
    assert!(load(json!({"loadSession": true}), &missing).0.contains("conversation_gone"));
    assert!(load(json!({"loadSession": true}), &opaque).0.starts_with("Fail"));
    for (listed, is_gone) in [
        (json!({"sessions": []}), true),
        (json!({"sessions": [], "nextCursor": "more"}), false),
        (json!({"sessions": [{"sessionId": SESSION}]}), false),
    ] {
        let (_, mut player) =
            load(json!({"loadSession": true, "sessionCapabilities": {"list": {}}}), &opaque);
        assert_eq!(player.hears(json!({"id": 3, "result": listed})).contains("conversation_gone"), is_gone);
    }
}

#[test]
fn what_is_not_offered_is_refused() {
    let acts = Player::working().hears(json!({"id": "a", "method": "fs/read_text_file", "params": {}}));
    assert!(acts.starts_with(r#"send {"error":{"code":-32601,"#) && acts.contains(r#""id":"a""#), "{acts}");
}

#[test]
fn a_cancel_answers_requests_that_are_open_or_come_late() {
    let mut player = Player::working();
    player.hears(permission("a", "allow_once"));
    player.hears(permission("b", "allow_once"));
    let acts = player.is_told(json!({"type": "interrupt"})) + &player.hears(permission("c", "allow_once"));
    assert!(acts.lines().next().unwrap().contains("session/cancel") && acts.contains(r#""asks":[]"#));
    assert_eq!(acts.matches(r#"{"outcome":"cancelled"}"#).count(), 3);
}

#[test]
fn allow_never_chooses_a_standing_permission() {
    let mut player = Player::working();
    player.hears(permission("a", "allow_always"));
    let acts = player.is_told(json!({"type": "answer", "key": "permission-1", "answer": "allow"}));
    assert!(!acts.contains("send") && acts.contains("permission-2"), "{acts}");
    let answer = json!({"type": "answer", "key": "permission-2", "answer": {"text": "Yes"}});
    assert!(player.is_told(answer).contains(r#""optionId":"chosen""#));
}

#[test]
fn errors_are_told_apart_by_their_codes_and_then_by_their_words() {
    let errors = [
        (-32000, "Authentication required"),
        (-32603, "Internal error: invalid x-api-key"),
        (-32603, "Internal error: Your credit balance is too low"),
        (-32603, "Internal error: Rate limit reached for this API key"),
        (-32603, "You've hit your usage limit. Try again in 2 hours."),
        (-32603, "Internal error: Overloaded"),
        (-32602, "Invalid params"),
        (400, r#"{"error":{"message":"API key not valid."}}"#),
        (400, "prompt is too long"),
        (429, "You exceeded your current quota, check your billing details. Please retry in 34s."),
        (429, "You have exhausted your daily quota on this model."),
        (503, "The model is busy"),
    ];
    let told = errors.map(|(code, message)| {
        let acts =
            Player::working().play(&json!({"frame": {"id": 3, "error": {"code": code, "message": message}}}));
        let Act::Keep(JournalEntry::End { end: TurnEnd::Failed { fault, detail, until } }) = &acts[1] else {
            panic!("{acts:?}")
        };
        format!("{fault} {until:?}: {detail}")
    });
    insta::assert_snapshot!(told.join("\n"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_frames_cause_no_panic_and_no_second_open_prompt(lines in damaged(RECORDING)) {
        let (mut player, mut is_open) = (Player::new("acp", false), false);
        for act in lines.iter().flat_map(|line| player.play(line)) {
            match act {
                Act::Send(frame) if frame["method"] == "session/prompt" => {
                    prop_assert!(!std::mem::replace(&mut is_open, true));
                }
                Act::Keep(JournalEntry::End { .. }) => is_open = false,
                _ => {}
            }
        }
    }
}
