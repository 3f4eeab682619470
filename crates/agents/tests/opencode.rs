//! Recorded frames of OpenCode 1.19.5 in, acts out.
//!
//! The recording has a turn, the same prompt again, a subagent's permission, a question with a reopened stream
//! and an abort, a cut stream, an aborted retry, an overflow and a bad login.

use std::fmt::Write;

use dogwatch_agents::relay::journal::JournalEntry;
use dogwatch_agents::relay::wire::FromRelay;
use dogwatch_agents::relay::{Act, Dialect, Out, RelayArgs};
use dogwatch_agents::{Billing, Driver, Setup};
use dogwatch_core::{Activity, ConversationId, Fault, Mode, TurnEnd};
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use serde_json::{Value, json};

const RECORDING: &str = include_str!("recordings/opencode.jsonl");
const NOW: Timestamp = Timestamp::constant(1_798_196_000, 0);

fn driver() -> &'static dyn Driver {
    dogwatch_agents::driver("opencode").unwrap()
}

fn recording() -> Vec<Value> {
    RECORDING.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn setup(args: &[&str], env: &[(&str, &str)]) -> Setup {
    Setup {
        mode: Mode::Headless,
        cwd: "/nowhere".into(),
        args: args.iter().map(ToString::to_string).collect(),
        env: env.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect(),
        wrapped: [].into(),
        handoff: 0,
        has_new_model: false,
        folder: "/nowhere".into(),
    }
}

struct Player {
    dialect: Box<dyn Dialect>,
    now: Timestamp,
}

impl Player {
    fn new() -> Self {
        let command = ["opencode", "serve", "--pure", "--model=mock/m"].map(str::to_owned).into();
        let brief = RelayArgs { command, secret: "secret".into(), ..RelayArgs::default() };
        Self { dialect: driver().relay().unwrap().dialect(&brief), now: NOW }
    }

    /// In the conversation `ses`, with a person's prompt stored and taken up.
    fn in_a_turn() -> Self {
        let mut player = Self::new();
        player.play(&json!({"tag": "session", "status": 200, "body": {"id": "ses"}}));
        player.play(&json!({"tag": "baseline", "status": 200, "body": []}));
        player.prompt("first");
        player.status("busy");
        player
    }

    fn play(&mut self, line: &Value) -> Vec<Act> {
        let mut out = Out { now: self.now, acts: Vec::new() };
        match serde_json::from_value(line["told"].clone()) {
            Ok(told) => self.dialect.apply_command(told, &mut out),
            Err(_) => self.dialect.handle(line, &mut out),
        }
        out.acts
    }

    fn event(&mut self, kind: &str, mut properties: Value) -> Vec<Act> {
        properties["sessionID"] = json!("ses");
        self.play(&json!({"type": kind, "properties": properties}))
    }

    fn status(&mut self, status: &str) -> Vec<Act> {
        self.event("session.status", json!({"status": {"type": status}}))
    }

    fn text(&mut self, message: &str, text: &str) -> Vec<Act> {
        let part = json!({"id": "prt", "messageID": message, "type": "text", "text": text});
        self.event("message.part.updated", json!({"part": part}))
    }

    fn prompt(&mut self, text: &str) -> Vec<Act> {
        self.event("message.updated", json!({"info": {"id": text, "role": "user"}}));
        self.text(text, text)
    }

    fn round(&mut self, id: &str, parent: &str, text: &str, finish: &str) -> Vec<Act> {
        let mut info = json!({"id": id, "role": "assistant", "parentID": parent});
        let mut acts = self.event("message.updated", json!({"info": info}));
        acts.extend(self.text(id, text));
        acts.extend(
            self.event("message.part.delta", json!({"messageID": id, "partID": "prt", "delta": text})),
        );
        (info["finish"], info["time"]) = (json!(finish), json!({"completed": 1}));
        [acts, self.event("message.updated", json!({"info": info}))].concat()
    }
}

fn kept(acts: Vec<Act>) -> Vec<JournalEntry> {
    acts.into_iter().filter_map(|act| if let Act::Keep(kept) = act { Some(kept) } else { None }).collect()
}

#[test]
fn a_recording() {
    let (mut player, mut shown) = (Player::new(), String::new());
    for act in recording().iter().flat_map(|line| player.play(line)) {
        let _ = match act {
            Act::Say(said) => writeln!(shown, "say  {}", json!(said)),
            Act::Keep(kept) => writeln!(shown, "keep {}", json!(kept)),
            Act::Send(frame) => writeln!(shown, "send {frame}"),
            other => writeln!(shown, "{other:?}"),
        };
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn a_message_that_is_complete_when_it_is_announced_loses_nothing() {
    let (timely, mut late) = (recording(), recording());
    let last_update = |id: &Value| {
        let is_its =
            |line: &Value| line["type"] == "message.updated" && line["properties"]["info"]["id"] == *id;
        timely.iter().rfind(|line| is_its(line)).cloned()
    };
    for line in &mut late {
        let info = &line["properties"]["info"];
        if info["role"] == "assistant" {
            *line = last_update(&info["id"]).unwrap();
        }
    }
    assert_ne!(late, timely);
    let journal = |lines: &[Value]| {
        let mut player = Player::new();
        kept(lines.iter().flat_map(|line| player.play(line)).collect())
    };
    assert_eq!(journal(&late), journal(&timely));
}

#[test]
fn an_update_of_a_message_from_before_the_run_begins_nothing() {
    let time = json!({"created": 5, "completed": 6});
    let old = json!({"info": {"id": "old", "role": "assistant", "finish": "stop", "time": time}});
    let mut player = Player::new();
    player.play(&json!({"tag": "session", "status": 200, "body": {"id": "ses"}}));
    player.play(&json!({"tag": "baseline", "status": 200, "body": [old]}));
    assert_eq!(player.event("message.updated", old), []);
}

#[test]
fn a_fork_drops_the_events_of_its_copying_and_keeps_the_agent_of_its_last_prompt() {
    let fork = Some(ConversationId("source".into()));
    let mut player = Player {
        dialect: driver().relay().unwrap().dialect(&RelayArgs { fork, ..RelayArgs::default() }),
        now: NOW,
    };
    let mut responds = |tag, body| player.play(&json!({"tag": tag, "status": 200, "body": body}));
    let calls = |acts: &[Act], path| matches!(acts, [Act::Send(call)] if call["path"] == path);
    assert!(calls(&responds("agents", json!([])), "/session/source/fork"));
    let forked = responds("fork", json!({"id": "ses"}));
    assert_eq!(forked[1..], [Act::Keep(JournalEntry::Copied), Act::Send(json!({"flow": "reopen"}))]);
    assert!(calls(&responds("agents", json!([])), "/session/ses"));
    responds("session", json!({"id": "ses"}));
    let reply = |agent, is_summary| json!({"info": {"id": "msg", "role": "assistant", "agent": agent, "summary": is_summary, "providerID": "p", "modelID": "m"}});
    assert_eq!(kept(responds("baseline", json!([reply("plan", false), reply("compaction", true)]))), []);

    player.play(&json!({"told": {"type": "prompt", "id": "1", "text": "go"}}));
    let [Act::Send(post)] = &player.play(&json!({"tag": "lookup", "status": 404}))[..] else {
        panic!("no prompt")
    };
    assert_eq!([&post["body"]["agent"], &post["body"]["model"]["modelID"]], ["plan", "m"]);

    let args = setup(&["-s", "one", "--pure", "--session=two", "--agent", "plan"], &[]).args;
    assert_eq!(driver().reusable_args(&args), ["--pure", "--agent", "plan"]);
}

#[test]
fn a_loop_of_cut_streams_is_no_progress_however_slow_until_one_gets_further() {
    let mut player = Player::in_a_turn();
    for round in ["a", "b", "c"] {
        assert_eq!(kept(player.round(round, "first", "word", "unknown")), []);
    }
    assert_eq!(player.round("d", "first", "word", "unknown"), [Act::Say(FromRelay::Request)]);
    let further = Act::Say(FromRelay::Output { text: "more words".into() });
    assert!(player.round("e", "first", "more words", "stop").contains(&further));
}

#[test]
fn a_prompt_in_mid_turn_leaves_the_first_its_own_reply() {
    let mut player = Player::in_a_turn();
    let acts = [
        player.prompt("second"),
        player.round("a", "first", "one", "stop"),
        player.round("b", "second", "two", "stop"),
        player.status("idle"),
    ];
    let (reply, end) = (
        |text: &str| JournalEntry::Reply { text: text.into() },
        JournalEntry::End { end: TurnEnd::Completed },
    );
    let second = JournalEntry::Prompt { id: None, text: "second".into() };
    assert_eq!(kept(acts.concat()), [reply("one"), end.clone(), second, reply("two"), end]);
}

#[test]
fn a_message_that_is_never_completed_does_not_keep_an_idle_agent_working() {
    let mut player = Player::in_a_turn();
    player.event("message.updated", json!({"info": {"id": "a", "role": "assistant"}}));
    assert_eq!(player.status("idle"), []);
    player.now += SignedDuration::from_secs(10);
    let acts = player.play(&json!({"type": "server.heartbeat"}));
    assert_eq!(acts.last(), Some(&Act::Say(FromRelay::State { activity: Activity::Idle })));
}

#[test]
fn an_abort_waits_until_the_first_request_has_gone_out() {
    let mut player = Player::in_a_turn();
    assert_eq!(player.play(&json!({"told": {"type": "interrupt"}})), []);
    player.event("message.updated", json!({"info": {"id": "a", "role": "assistant"}}));
    assert!(matches!(&player.status("busy")[..], [Act::Send(call)] if call["path"] == "/session/ses/abort"));
}

#[test]
fn a_prompt_is_work_from_its_offer_and_an_interrupt_waits_for_it_to_be_stored() {
    let mut player = Player::in_a_turn();
    player.round("a", "first", "one", "stop");
    player.status("idle");
    let acts = player.play(&json!({"told": {"type": "prompt", "id": "m-1", "text": "next"}}));
    let [Act::Send(lookup), Act::Say(FromRelay::State { activity: Activity::Working })] = &acts[..] else {
        panic!("{acts:?}")
    };
    assert_eq!(player.play(&json!({"told": {"type": "interrupt"}})), []);
    player.prompt(lookup["path"].as_str().unwrap().rsplit('/').next().unwrap());
    player.event("message.updated", json!({"info": {"id": "b", "role": "assistant"}}));
    assert!(matches!(&player.status("busy")[..], [Act::Send(call)] if call["path"] == "/session/ses/abort"));
}

#[test]
fn without_a_prompt_only_a_round_of_the_models_own_is_a_turn() {
    let error = json!({"name": "APIError", "data": {"statusCode": 500}});
    for is_summary in [true, false] {
        let mut player = Player::in_a_turn();
        player.status("idle");
        let mut info = json!({"id": "a", "role": "assistant", "summary": is_summary});
        player.event("message.updated", json!({"info": info}));
        (info["error"], info["time"]) = (error.clone(), json!({"completed": 1}));
        player.event("message.updated", json!({"info": info}));
        assert_eq!(kept(player.status("idle")).is_empty(), is_summary);
    }
}

#[test]
fn a_request_of_an_unknown_kind_still_needs_a_person() {
    let acts = Player::in_a_turn().event("permission.v2.asked", json!({"id": "per"}));
    assert!(matches!(&acts[..], [Act::Say(FromRelay::Asks { asks })] if !asks[0].answerable), "{acts:?}");
}

#[test]
fn errors_are_told_apart_by_their_fields_and_then_by_their_words() {
    let body = |error: Value| json!({"error": error}).to_string();
    let limit = body(json!({"type": "usage_limit_reached", "resets_at": NOW.as_second() + 90}));
    for (data, fault, seconds) in [
        (json!({"statusCode": 401}), Fault::Login, None),
        (json!({"statusCode": 400, "message": "Your credit balance is too low"}), Fault::Billing, None),
        (
            json!({"statusCode": 429, "responseBody": body(json!({"code": "insufficient_quota"}))}),
            Fault::Billing,
            None,
        ),
        (json!({"statusCode": 429, "responseBody": limit}), Fault::UsageLimit, Some(90)),
        (json!({"message": "Usage limit reached; try again in 2 minutes."}), Fault::UsageLimit, Some(120)),
        (json!({"statusCode": 429, "responseHeaders": {"retry-after": "7"}}), Fault::Throttle, Some(7)),
        (json!({"statusCode": 429, "responseHeaders": {"retry-after": "1e300"}}), Fault::Throttle, None),
        (json!({"statusCode": 529}), Fault::Transient, None),
        (json!({"message": "Cannot connect to API", "isRetryable": true}), Fault::Transient, None),
        (json!({"message": "Model not found: mock/none."}), Fault::Other, None),
    ] {
        let mut player = Player::in_a_turn();
        player.event("session.error", json!({"error": {"name": "APIError", "data": data}}));
        let detail = data["message"].as_str().unwrap_or("APIError").to_owned();
        let until = seconds.map(|seconds| NOW + SignedDuration::from_secs(seconds));
        assert_eq!(
            kept(player.status("idle")),
            [JournalEntry::End { end: TurnEnd::Failed { fault, detail, until } }]
        );
    }
}

#[test]
fn an_account_is_a_provider_and_its_credential() {
    let home = tempfile::tempdir().unwrap();
    let logins = home.path().join("opencode/auth.json");
    std::fs::create_dir_all(logins.parent().unwrap()).unwrap();
    std::fs::write(&logins, r#"{"openai": {"type": "oauth", "access": "token"}}"#).unwrap();
    let data = home.path().to_str().unwrap();
    let on = |model, key| setup(&["-m", model], &[("XDG_DATA_HOME", data), ("ANTHROPIC_API_KEY", key)]);
    let account = |model, key| driver().account(&on(model, key)).unwrap();

    assert_eq!(account("anthropic/a", "one"), account("anthropic/b", "one"));
    assert_ne!(account("anthropic/a", "one"), account("anthropic/a", "two"));
    assert_eq!(driver().account(&setup(&[], &[])), None);
    assert_eq!(driver().billing(&on("anthropic/a", "one")), Some(Billing::Key("ANTHROPIC_API_KEY".into())));
    assert_eq!(
        driver().billing(&on("openai/a", "one")),
        Some(Billing::Subscription(logins.display().to_string()))
    );
}

fn pointers(value: &Value, here: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| pointers(field, format!("{here}/{name}"), found))
        }
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(item, place)| pointers(item, format!("{here}/{place}"), found))
        }
        _ => {}
    }
    found.push(here);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn odd_and_misplaced_frames_cause_no_panic(
        changes in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index, prop::sample::Index)>(), 1..80),
        swaps in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 0..4),
    ) {
        let odd = [json!(null), json!(u64::MAX), json!(i64::MIN), json!(""), json!("é".repeat(999)), json!([[1]]), json!({})];
        let mut lines = recording();
        let count = lines.len();
        for (line, place, kind) in changes {
            let (line, mut found) = (&mut lines[line.index(count)], Vec::new());
            pointers(line, String::new(), &mut found);
            *line.pointer_mut(place.get::<String>(&found)).unwrap() = kind.get(&odd).clone();
        }
        swaps.iter().for_each(|(one, other)| lines.swap(one.index(count), other.index(count)));
        let mut player = Player::new();
        lines.iter().for_each(|line| drop(player.play(line)));
    }

    #[test]
    fn odd_arguments_and_settings_cause_no_panic(
        args in prop::collection::vec("(-m|--model|--agent|-s|--pure|--|é|a/b)?(=|=é/|=/)?", 0..5),
        config in r#"(\{|\}|"model":|"provider":|"é/"|//|\n|\[\]){0,8}"#,
    ) {
        let setup = Setup { args, ..setup(&[], &[("OPENCODE_CONFIG_CONTENT", &config)]) };
        let _ = (driver().check(&setup), driver().account(&setup), driver().billing(&setup));
    }
}

#[test]
fn a_reply_that_the_models_limit_cut_off_is_no_answer() {
    let mut player = Player::in_a_turn();
    let acts = [player.round("a", "first", "half of", "length"), player.status("idle")].concat();
    assert!(matches!(kept(acts).last(), Some(JournalEntry::End { end: TurnEnd::Failed { .. } })));
}
