//! Plays recordings to a driver that speaks the Agent Client Protocol.
//!
//! A line is `{"told": …}` from the daemon or `{"frame": …}` from the agent.

use dogwatch_agents::relay::{Act, Dialect, Out, RelayArgs};
use dogwatch_core::ConversationId;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

pub const SESSION: &str = "00000000-session";

pub struct Player(pub Box<dyn Dialect>);

impl Player {
    pub fn new(driver: &str, resumes: bool) -> Self {
        let resume = resumes.then(|| ConversationId(SESSION.into()));
        let brief = RelayArgs { cwd: "/work".into(), resume, ..RelayArgs::default() };
        let mut dialect = dogwatch_agents::driver(driver).unwrap().relay().unwrap().dialect(&brief);
        dialect.open(&mut Out::default());
        Self(dialect)
    }

    pub fn play(&mut self, line: &Value) -> Vec<Act> {
        let mut out = Out::default();
        match serde_json::from_value(line["told"].clone()) {
            Ok(told) => self.0.apply_command(told, &mut out),
            Err(_) => self.0.handle(&line["frame"], &mut out),
        }
        out.acts
    }
}

pub fn lines(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn shown(act: &Act) -> String {
    match act {
        Act::Say(said) => format!("say {}", json!(said)),
        Act::Keep(kept) => format!("keep {}", json!(kept)),
        Act::Send(frame) => format!("send {frame}"),
        other => format!("{other:?}"),
    }
}

pub fn seeded() -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, cases: 64, ..ProptestConfig::default() }
}

/// The recording with some fields of the wrong kind. Few enough that most plays get past the opening.
pub fn damaged(recording: &str) -> impl Strategy<Value = Vec<Value>> + use<> {
    let retry = format!("[Retry {}/0] é. Retrying in {}s", u32::MAX, u64::MAX);
    let odd = json!([null, u64::MAX, -1, "", "é".repeat(40_000), retry, [], {}, [[1]]]);
    let change = (any::<Index>(), any::<Index>(), prop::sample::select(odd.as_array().unwrap().clone()));
    let whole = lines(recording);
    prop::collection::vec(change, 1..25).prop_map(move |changes| {
        let mut lines = whole.clone();
        for (line, place, value) in changes {
            let line = line.get_mut(&mut lines);
            let pointer = place.get(&pointers(line)).clone();
            *line.pointer_mut(&pointer).unwrap() = value;
        }
        lines
    })
}

fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let below = |(name, child): (String, &Value)| {
        pointers(child).into_iter().map(move |rest| format!("/{name}{rest}"))
    };
    children.into_iter().flat_map(below).chain([String::new()]).collect()
}
