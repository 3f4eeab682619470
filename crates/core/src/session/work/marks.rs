//! What the agent or a person says of the work.

use jiff::Timestamp;

use serde::{Deserialize, Serialize};

use crate::model::{Event, State, WorkStatus};

use crate::session::{Session, Step};

const MARK_COMMAND: &str = "dogwatch mark ";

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
    pub(super) fn outranks_prompt(
        &self,
        written_at: Timestamp,
        message: Option<u64>,
        now: Timestamp,
    ) -> bool {
        let is_later = match self.after_message.zip(message) {
            Some((newest, number)) => number <= newest,
            None => written_at < self.at && self.at <= now,
        };
        self.by_person && is_later
    }

    pub(super) fn outranks_message(&self, number: u64) -> bool {
        self.by_person && self.after_message.is_some_and(|newest| number <= newest)
    }

    /// An agent saves a prompt a moment after it takes it, so its word on that prompt can be heard first.
    fn answers_prompt(&self, taken_at: Timestamp, now: Timestamp) -> bool {
        !self.by_person && taken_at < self.at && self.at <= now
    }
}

impl Session {
    /// It gets none of dogwatch's own prompts.
    pub(crate) fn is_parked(&self) -> bool {
        self.work.task != WorkStatus::InProgress
            && !self.work.marking.as_ref().is_some_and(|marking| marking.is_overtaken)
    }

    /// The agent has parked its task until a person has looked.
    pub fn calls_for_person(&self) -> Option<&Marking> {
        // For a job, that is a claim to be done.
        let is_for_review = self.work.task == WorkStatus::UserReview && self.options.job.is_none();
        let waits =
            (self.work.task == WorkStatus::Blocked || is_for_review) && self.status.state != State::Stopped;
        self.work.marking.as_ref().filter(|marking| waits && !marking.by_person && !self.is_in_follow_up())
    }
}

pub(crate) fn mark(step: &mut Step, task: WorkStatus, note: Option<String>, by: MarkedBy) {
    step.log(Event::Task { task, note: note.clone() });
    let same =
        step.session.work.marking.take().filter(|last| task == step.session.work.task && !last.by_person);
    let repeats = same.map(|last| last.repeats.unwrap_or(last.at));
    (step.session.work.task, step.session.work.follow_up) = (task, None);
    step.session.work.marking = Some(Marking {
        note,
        at: step.now,
        by_person: by == MarkedBy::Person,
        repeats,
        is_overtaken: false,
        after_message: Some(step.session.counters().messages),
    });
    (step.session.work.prompting.unfinished, step.session.work.prompting.nudged) = (None, false);
}

pub(crate) fn is_marked_since(step: &Step, taken_at: Timestamp) -> bool {
    step.session.work.marking.as_ref().is_some_and(|marking| marking.answers_prompt(taken_at, step.now))
}

pub(crate) fn overtake_mark(step: &mut Step, written_at: Timestamp, message: u64) {
    if let Some(marking) = &mut step.session.work.marking {
        marking.is_overtaken = !marking.outranks_prompt(written_at, Some(message), step.now);
    }
}

pub(crate) fn reopen_task(step: &mut Step, written_at: Timestamp, message: Option<u64>) {
    let stands = |marking: &Marking| marking.outranks_prompt(written_at, message, step.now);
    if step.session.work.task != WorkStatus::InProgress
        && !step.session.work.marking.as_ref().is_some_and(stands)
    {
        mark(step, WorkStatus::InProgress, None, MarkedBy::Person);
    }
}

/// Running the command could need a permission that nobody is there to give.
pub(crate) fn note_mark_in_reply(step: &mut Step, reply: &str) {
    let was_told_how = step.session.options.until_done || step.session.work.denials > 0;
    step.session.work.prompting.mark_in_reply = mark_in(reply).filter(|_| was_told_how);
}

/// A reply without the last line by which it marks the task, which is meant for dogwatch.
pub fn without_mark(reply: &str) -> &str {
    match mark_in(reply).and(reply.rfind(MARK_COMMAND)) {
        Some(at) => {
            let above = reply[..at].rsplit_once('\n').map_or("", |(above, _)| above).trim_end();
            // The mark may have had a code block to itself.
            let is_in_block = above.matches("```").count() % 2 == 1;
            above.strip_suffix("```").filter(|_| is_in_block).map_or(above, str::trim_end)
        }
        None => reply,
    }
}

fn mark_in(reply: &str) -> Option<WorkStatus> {
    let is_markup = |character: char| character.is_whitespace() || "`*$.".contains(character);
    let last_line = reply.lines().map(|line| line.trim_matches(is_markup)).rfind(|line| !line.is_empty())?;
    let word = last_line.strip_prefix(MARK_COMMAND)?.split_whitespace().next()?;
    WorkStatus::ALL.iter().copied().find(|task| task.as_str() == word)
}
