//! What the agent or a person says of the work, and nudging an agent until it says something.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{Event, Guard, Policy, Sender, Session, State, Turn, TurnEnd, WorkStatus, wording};

/// How `task` came to have its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marking {
    pub note: Option<String>,
    pub at: Timestamp,
    pub by_person: bool,
    /// When the agent first gave it this value, if it has only said so again.
    #[serde(default)]
    pub repeats: Option<Timestamp>,
    /// A message has come since, and its turn is looked after like any other.
    #[serde(default)]
    pub is_overtaken: bool,
    /// The number of the session's newest message then, which keeps its order when the clock is set back.
    #[serde(default)]
    pub after_message: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MarkedBy {
    Person,
    Agent,
    /// What became of a pull request.
    Forge,
}

impl Marking {
    /// A person who parks a task after writing a prompt has had the last word.
    fn outranks_prompt(&self, written_at: Timestamp, message: Option<u64>, now: Timestamp) -> bool {
        let is_later = match self.after_message.zip(message) {
            Some((newest, number)) => number <= newest,
            None => written_at < self.at && self.at <= now,
        };
        self.by_person && is_later
    }

    /// An agent saves a prompt a moment after it takes it, so its word on that prompt can be heard first.
    fn answers_prompt(&self, taken_at: Timestamp, now: Timestamp) -> bool {
        !self.by_person && taken_at < self.at && self.at <= now
    }
}

impl Session {
    /// It gets none of dogwatch's own prompts.
    pub(crate) fn is_parked(&self) -> bool {
        self.task != WorkStatus::InProgress
            && !self.marking.as_ref().is_some_and(|marking| marking.is_overtaken)
    }

    /// The agent has parked its task until a person has looked.
    pub fn calls_for_person(&self) -> Option<&Marking> {
        let waits = matches!(self.task, WorkStatus::Blocked | WorkStatus::UserReview)
            && self.status.state != State::Stopped;
        self.marking.as_ref().filter(|marking| waits && !marking.by_person)
    }

    pub(crate) fn is_due_a_nudge(&self) -> bool {
        self.status.state == State::Idle && self.lacks_a_nudge()
    }

    pub(crate) fn lacks_a_nudge(&self) -> bool {
        self.options.until_done
            && !self.is_only_watched()
            && self.task == WorkStatus::InProgress
            && self.turn == Turn::Over(TurnEnd::Completed)
            && !self.prompting.nudged
            && !self.has_message_to_take()
            && self.own_prompt().is_none()
    }

    /// Work in the background wakes the agent when it ends, so it gets as long as a tool does.
    pub(crate) fn pause_before_nudge(&self, policy: &Policy) -> Duration {
        if self.run.has_background_work {
            policy.tool_wedge_after
        } else {
            policy.pause_after(self.prompting.nudges)
        }
    }
}

impl Step<'_> {
    pub(crate) fn mark(&mut self, task: WorkStatus, note: Option<String>, by: MarkedBy) {
        self.log(Event::Task { task, note: note.clone() });
        let same = self.session.marking.take().filter(|last| task == self.session.task && !last.by_person);
        let repeats = same.map(|last| last.repeats.unwrap_or(last.at));
        self.session.task = task;
        self.session.marking = Some(Marking {
            note,
            at: self.now,
            by_person: by == MarkedBy::Person,
            repeats,
            is_overtaken: false,
            after_message: Some(self.session.counters.messages),
        });
        (self.session.prompting.unfinished, self.session.prompting.nudged) = (None, false);
    }

    pub(crate) fn is_marked_since(&self, taken_at: Timestamp) -> bool {
        self.session.marking.as_ref().is_some_and(|marking| marking.answers_prompt(taken_at, self.now))
    }

    pub(crate) fn overtake_mark(&mut self, written_at: Timestamp, message: u64) {
        if let Some(marking) = &mut self.session.marking {
            marking.is_overtaken = !marking.outranks_prompt(written_at, Some(message), self.now);
        }
    }

    pub(crate) fn reopen_task(&mut self, written_at: Timestamp, message: Option<u64>) {
        let stands = |marking: &Marking| marking.outranks_prompt(written_at, message, self.now);
        if self.session.task != WorkStatus::InProgress && !self.session.marking.as_ref().is_some_and(stands) {
            self.mark(WorkStatus::InProgress, None, MarkedBy::Person);
        }
    }

    /// Running the command could need a permission that nobody is there to give.
    pub(crate) fn note_mark_in_reply(&mut self, reply: &str) {
        self.session.prompting.mark_in_reply = mark_in(reply).filter(|_| self.session.options.until_done);
    }

    pub(crate) fn take_mark_from_reply(&mut self) {
        if let Some(task) =
            self.session.prompting.mark_in_reply.take().filter(|&task| task != self.session.task)
        {
            self.mark(task, None, MarkedBy::Agent);
        }
    }

    pub(crate) fn nudge(&mut self) {
        if !self.session.is_due_a_nudge() {
            return;
        }
        if self.session.prompting.nudges >= self.policy.max_nudges {
            self.session.prompting.nudged = true;
            self.leave_unprompted(Guard::NudgeCap);
        } else if self.elapsed(self.session.status.since, self.session.pause_before_nudge(self.policy)) {
            self.session.prompting.nudged = true;
            self.enqueue(wording::nudge(), None, Sender::Nudge);
            self.review_own_prompt();
        }
    }
}

fn mark_in(reply: &str) -> Option<WorkStatus> {
    let is_markup = |character: char| character.is_whitespace() || "`*$.".contains(character);
    let last_line = reply.lines().map(|line| line.trim_matches(is_markup)).rfind(|line| !line.is_empty())?;
    let word = last_line.strip_prefix("dogwatch mark ")?.split_whitespace().next()?;
    WorkStatus::ALL.iter().copied().find(|task| task.as_str() == word)
}
