//! An agent that makes the same tool call, with the same result, over and over.
//!
//! It may be polling on purpose, so a person is told and the turn is left to go on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Event, Phase, Reading, Reason, ToolCall};
use crate::session::{Session, Step};

const REPEATS_TO_TELL: u32 = 20;
/// The agent and its subagents. Beyond this many, the one that has been quiet the longest is forgotten.
const MOST_CALLERS: usize = 64;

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
        let streaks = self.run.wedge.streaks.iter().filter(|_| goes_on);
        streaks.filter(|streak| streak.count >= REPEATS_TO_TELL).min_by_key(|streak| streak.since)
    }
}

pub(crate) fn note_tool_call(step: &mut Step, call: ToolCall, at: Timestamp) {
    let streaks = &mut step.session.run.wedge.streaks;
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
        step.log(Event::Notice { detail });
    }
}

/// `None` is the agent itself, whose subagents may outlast its turn.
pub(crate) fn end_streak(step: &mut Step, subagent: Option<&str>) {
    step.session.run.wedge.streaks.retain(|streak| streak.call.subagent.as_deref() != subagent);
}

/// A subagent that is cut off may never say that it has ended.
pub(crate) fn end_streaks_at_rest(step: &mut Step) {
    let run = &step.session.run;
    if run.evidence().reading == Reading::Idle && !run.has_background_work() && !step.session.turn_is_open() {
        step.session.run.wedge.streaks.clear();
    }
}
