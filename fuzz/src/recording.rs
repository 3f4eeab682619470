//! The input of the targets that play an agent: a heading such as `codex resumed`, then lines of JSON.

use dogwatch_agents::Driver;
use dogwatch_agents::relay::{Act, Dialect, Out, RelayArgs};
use dogwatch_core::ConversationId;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

/// The one that the recordings of Claude and Codex are in.
pub const CONVERSATION: &str = "00000000-0000-4000-8000-000000000000";
/// About when the recordings were made.
pub const START: Timestamp = Timestamp::constant(1_798_196_000, 0);

pub struct Recording<'a> {
    pub heading: &'a str,
    pub driver: &'static dyn Driver,
    pub lines: Vec<&'a [u8]>,
}

impl<'a> Recording<'a> {
    pub fn read(input: &'a [u8]) -> Option<Self> {
        let mut lines = input.split(|&byte| byte == b'\n');
        let heading = str::from_utf8(lines.next()?).ok()?;
        let driver = dogwatch_agents::driver(heading.split(' ').next()?)?;
        Some(Self { heading, driver, lines: lines.collect() })
    }

    pub fn is(&self, word: &str) -> bool {
        self.heading.split(' ').any(|it| it == word)
    }

    /// The vendor's side of a relay, just opened.
    pub fn dialect(&self) -> Option<Box<dyn Dialect>> {
        let conversation = |word| self.is(word).then(|| ConversationId(CONVERSATION.into()));
        let brief = RelayArgs {
            cwd: "/project".into(),
            command: vec![self.driver.name().into()],
            resume: conversation("resumed"),
            fork: conversation("forked"),
            is_restart: self.is("restarted"),
            ..RelayArgs::default()
        };
        let mut dialect = self.driver.relay()?.dialect(&brief);
        dialect.open(&mut Out { now: START, acts: Vec::new() });
        Some(dialect)
    }
}

/// A line is `{"told": …}` from the daemon, `null` for a silence, or a frame: bare or as `{"frame": …}`.
pub fn play(dialect: &mut dyn Dialect, line: &Value, now: Timestamp) -> Vec<Act> {
    let mut out = Out { now, acts: Vec::new() };
    match Deserialize::deserialize(&line["told"]) {
        Ok(told) => dialect.apply_command(told, &mut out),
        Err(_) if line.is_null() && dialect.idle_timeout().is_some() => dialect.handle_silence(&mut out),
        Err(_) => dialect.handle(line.get("frame").unwrap_or(line), &mut out),
    }
    out.acts
}
