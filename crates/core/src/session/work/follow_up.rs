//! A person's prompt to a finished `--until-done` session, which may be only a question.
//!
//! The task keeps its mark until the agent takes up work: it marks the task otherwise, or files change while it uses
//! tools. The files are asked, and not the calls, since a shell command or a subagent may read or write.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::marks::{MarkedBy, mark, reopen_task};
use crate::model::{Effect, Event, Message, MessageStatus, Phase, RunNumber, Sender, Turn, WorkStatus};
use crate::session::{Session, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FollowUp {
    /// Changes from before this are not its own.
    since: Timestamp,
    has_used_tools: bool,
    is_look_due: bool,
    /// The run in which a look is under way.
    looking_in: Option<RunNumber>,
    /// The agent has repeated its mark, which is news only if it has also done work.
    is_marked_again: bool,
    note: Option<String>,
}

impl FollowUp {
    fn awaits_look(&self) -> bool {
        self.is_look_due || self.looking_in.is_some()
    }
}

impl Session {
    /// The task is marked, but a prompt that could take the mark away is yet to be taken, or to be seen through.
    pub fn task_may_reopen(&self) -> bool {
        let Some(marking) = self.marking().filter(|_| self.work.task != WorkStatus::InProgress) else {
            return false;
        };
        let could_reopen = |message: &Message| {
            matches!(message.status, MessageStatus::Queued | MessageStatus::Sent)
                && matches!(message.sender, Sender::Person | Sender::Forge | Sender::Job)
                && !marking.outranks_message(message.number)
        };
        self.is_in_follow_up() || self.messages().iter().any(could_reopen)
    }

    pub(super) fn is_in_follow_up(&self) -> bool {
        let goes_on = self.turn_is_open() || self.own_prompt().is_some() || self.awaits_brief();
        self.work.follow_up.as_ref().is_some_and(|follow_up| goes_on || follow_up.awaits_look())
    }

    pub(crate) fn follow_up(&self) -> Option<&FollowUp> {
        self.work.follow_up.as_ref()
    }

    /// A prompt to a blocked agent unblocks it. A job and a merge have rules of their own for a person's prompt.
    fn takes_follow_ups(&self) -> bool {
        let is_finished = !matches!(self.work.task, WorkStatus::InProgress | WorkStatus::Blocked);
        is_finished && self.options.until_done && self.options.job.is_none() && !self.is_winding_down()
    }
}

/// For a person's prompt, which the agent had no sooner than `taken_at`.
pub(crate) fn follow_up_or_reopen(
    step: &mut Step,
    written_at: Timestamp,
    message: Option<u64>,
    taken_at: Timestamp,
) {
    if !step.session.takes_follow_ups() {
        return reopen_task(step, written_at, message);
    }
    let work = &mut step.session.work;
    let Some(marking) = work.marking.as_mut().filter(|it| !it.outranks_prompt(written_at, message, step.now))
    else {
        return;
    };
    marking.is_overtaken = true;
    let fresh = FollowUp {
        since: taken_at,
        has_used_tools: false,
        is_look_due: false,
        looking_in: None,
        is_marked_again: false,
        note: None,
    };
    work.follow_up = Some(match work.follow_up.take().filter(FollowUp::awaits_look) {
        Some(earlier) => FollowUp { is_marked_again: false, note: None, ..earlier },
        None => fresh,
    });
}

pub(crate) fn note_tool_use(step: &mut Step) {
    if let Some(follow_up) = &mut step.session.work.follow_up {
        (follow_up.has_used_tools, follow_up.is_look_due) = (true, true);
    }
}

/// A command or a subagent in the background may have written since the last tool returned.
pub(crate) fn note_turn_end(step: &mut Step) {
    if let Some(follow_up) = &mut step.session.work.follow_up {
        follow_up.is_look_due |= follow_up.has_used_tools;
    }
}

/// An agent that was told to end its work with a mark often ends an answer with it too.
pub(crate) fn take_agents_mark(step: &mut Step, task: WorkStatus, note: Option<String>) {
    let work = &mut step.session.work;
    let is_same = task == work.task;
    let Some((follow_up, marking)) = work.follow_up.as_mut().zip(work.marking.as_mut()).filter(|_| is_same)
    else {
        return mark(step, task, note, MarkedBy::Agent);
    };
    (follow_up.is_marked_again, marking.is_overtaken) = (true, false);
    if note.is_some() {
        follow_up.note.clone_from(&note);
        if std::mem::replace(&mut marking.note, note.clone()) != note {
            step.log(Event::Task { task, note });
        }
    }
}

pub(crate) fn take_mark_from_reply(step: &mut Step) {
    let work = &mut step.session.work;
    let is_news = |task: &WorkStatus| *task != work.task || work.follow_up.is_some();
    if let Some(task) = work.prompting.mark_in_reply.take().filter(is_news) {
        take_agents_mark(step, task, None);
    }
}

pub(crate) fn note_changes(step: &mut Step, since: Timestamp, have_changed: bool) {
    let Some(follow_up) = step.session.work.follow_up.as_mut().filter(|it| it.since == since) else { return };
    follow_up.looking_in = None;
    if !have_changed {
        return;
    }
    let (is_marked_again, note, task) =
        (follow_up.is_marked_again, follow_up.note.take(), step.session.task());
    mark(step, WorkStatus::InProgress, None, MarkedBy::Person);
    if is_marked_again {
        mark(step, task, note, MarkedBy::Agent);
    }
}

/// A new daemon knows of no look.
pub(crate) fn repeat_look(step: &mut Step) {
    if let Some(follow_up) = &mut step.session.work.follow_up {
        follow_up.is_look_due |= follow_up.looking_in.take().is_some();
    }
}

/// Looks once the tools have returned, one look at a time, and ends the follow-up when nothing more can come of it.
pub(crate) fn review_follow_up(step: &mut Step) {
    let (run, is_live) = (step.session.run.number, step.session.run.phase == Phase::Live);
    let is_in_tool = is_live && matches!(step.session.turn(), Turn::Open { in_tool: true, .. });
    let Some(follow_up) = &mut step.session.work.follow_up else { return };
    // A report to an earlier run is dropped.
    follow_up.is_look_due |= follow_up.looking_in.take_if(|asked_in| *asked_in != run).is_some();
    if follow_up.is_look_due && follow_up.looking_in.is_none() && !is_in_tool {
        (follow_up.is_look_due, follow_up.looking_in) = (false, Some(run));
        let since = follow_up.since;
        step.act(Effect::LookForChanges(since));
    }
    let may_wake = is_live && step.session.run.has_background_work();
    // A hook can send it back to work until its message is settled.
    if !step.session.is_in_follow_up() && !may_wake && step.session.in_flight().is_none() {
        step.session.work.follow_up = None;
    }
}
