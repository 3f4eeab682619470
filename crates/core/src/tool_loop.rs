//! An agent that makes the same tool call, with the same result, over and over.
//!
//! It may be polling on purpose, so a person is told and the turn is left to go on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{Event, Incident, IncidentKind, News, Phase, Reading, Reason, Session, Turn, as_typed};

const REPEATS_TO_TELL: u32 = 20;
/// The agent and its subagents. Beyond this many, the one that has been quiet the longest is forgotten.
const MOST_CALLERS: usize = 64;

/// A tool call that has returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The driver's name for the subagent that made it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The same for calls with the same tool, input and result.
    pub fingerprint: u64,
    /// A short description for a person.
    pub subject: String,
}

/// A caller's newest call, and how often it has made that in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streak {
    call: ToolCall,
    pub count: u32,
    pub since: Timestamp,
}

impl Streak {
    /// It leaves out the count, so that the inbox doesn't change with every call.
    pub fn detail(&self) -> String {
        let who = if self.call.subagent.is_some() { "a subagent" } else { "it" };
        format!(
            "{who} has made one tool call {REPEATS_TO_TELL} or more times in a row, with the same result: {}",
            self.call.subject
        )
    }
}

impl Session {
    /// The oldest, if there are several. One that a cap holds isn't going on.
    pub fn tool_loop(&self) -> Option<&Streak> {
        let goes_on = self.run.phase == Phase::Live && self.status.reason != Some(Reason::Budget);
        let streaks = self.run.streaks.iter().filter(|_| goes_on);
        streaks.filter(|streak| streak.count >= REPEATS_TO_TELL).min_by_key(|streak| streak.since)
    }

    pub fn way_out_of_tool_loop(&self) -> String {
        let name = as_typed(&self.name);
        let way = match self.turn {
            _ if self.is_only_watched() => "interrupt it where it runs".to_owned(),
            Turn::Open { .. } => format!("`dogwatch interrupt {name}`"),
            // An interrupt needn't reach a subagent that has outlasted its turn.
            Turn::None | Turn::Over(_) => format!("`dogwatch restart {name}`"),
        };
        format!("it is left to go on, since it may be polling; to end that, {way}")
    }

    pub(crate) fn tool_loop_incident(&self) -> Option<Incident> {
        let streak = self.tool_loop()?;
        let news =
            News::new(IncidentKind::Stuck, "keeps repeating a tool call", streak.detail(), streak.since)
                .with_way_out(self.way_out_of_tool_loop());
        Some(Incident { key: format!("{}/repeating/{}", self.id, streak.since), news: Some(news) })
    }
}

impl Step<'_> {
    pub(crate) fn note_tool_call(&mut self, call: ToolCall, at: Timestamp) {
        let streaks = &mut self.session.run.streaks;
        let place = streaks.iter().position(|streak| streak.call.subagent == call.subagent);
        let streak = match place.map(|place| streaks.remove(place)) {
            Some(last) if last.call.fingerprint == call.fingerprint => {
                Streak { count: last.count.saturating_add(1), ..last }
            }
            _ => Streak { call, count: 1, since: at },
        };
        let news = (streak.count == REPEATS_TO_TELL).then(|| streak.detail());
        streaks.truncate(MOST_CALLERS - 1);
        streaks.insert(0, streak);
        if let Some(detail) = news {
            self.log(Event::Notice { detail });
        }
    }

    /// `None` is the agent itself, whose subagents may outlast its turn.
    pub(crate) fn end_streak(&mut self, subagent: Option<&str>) {
        self.session.run.streaks.retain(|streak| streak.call.subagent.as_deref() != subagent);
    }

    /// A subagent that is cut off may never say that it has ended.
    pub(crate) fn end_streaks_at_rest(&mut self) {
        let run = &self.session.run;
        if run.evidence.reading == Reading::Idle && !run.has_background_work && !self.turn_is_open() {
            self.session.run.streaks.clear();
        }
    }
}
