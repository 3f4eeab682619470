//! Work that is owed always has an owner: the agent, a timed act of ours, or a person.
//!
//! Only the first two have to be recognised. Whatever else leaves work standing is a stall, and calls a person.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Event, Goal, Guard, Message, Mutation, Phase, Reason, Sender, Stage, State, Turn, WorkStatus, broken,
    words,
};
use crate::session::{Session, Step};

/// A session that is left down isn't about to move, so it waits no longer than this.
const WHILE_DOWN: Duration = Duration::from_secs(10);
/// A person who is attached can see the hold, but may have walked away.
const TIMES_WHILE_ATTACHED: u32 = 5;
/// A timer that is set to `never` is no act.
const LONGEST_TIMER: Duration = Duration::from_hours(1);

words! {
    OwedWork {
        /// One that has yet to be answered.
        Message = "message",
        /// One that is open, or was cut and is to be taken up.
        Turn = "turn",
        /// An unfinished `--until-done`.
        Task = "task",
        /// One that is due, and can't be launched.
        Resume = "resume",
    }
}

words! {
    WorkOwner {
        Agent = "agent",
        /// It has a next act with a time, if only to call a person.
        Dogwatch = "dogwatch",
        Person = "person",
    }
}

/// Work is owed, and neither the agent nor a timed act is on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stall {
    pub since: Timestamp,
    /// `None` while a person is attached.
    unattended_since: Option<Timestamp>,
    is_reported: bool,
}

impl Session {
    pub fn owed_work(&self) -> Option<OwedWork> {
        // Whoever ends a session, or runs one that is only watched, has the say over its turn and its task.
        let is_ended = matches!(self.goal(), Goal::Rest(reason) if reason != Reason::RecordsLost);
        let is_ours = !is_ended && !self.is_only_watched();
        let takes_up_turn = |message: &Message| {
            message.is_on_its_way() && matches!(message.sender, Sender::Reorientation | Sender::Continuation)
        };
        let has_begun = self.has_history() || self.run.is_in_mended_copy();
        if self.open_messages() > 0 {
            Some(OwedWork::Message)
        } else if !is_ours {
            None
        } else if matches!(*self.turn(), Turn::Open { .. })
            || (self.run.obstacle().is_some() && !broken(Mutation::OweNothingAtLogin))
            || self.messages().iter().any(takes_up_turn)
        {
            Some(OwedWork::Turn)
        } else if self.options.until_done && self.task() == WorkStatus::InProgress && has_begun {
            Some(OwedWork::Task)
        } else {
            self.missing_program().map(|_| OwedWork::Resume)
        }
    }

    /// `None` if no work is owed.
    pub fn work_owner(&self) -> Option<WorkOwner> {
        let work = self.owed_work()?;
        Some(if self.is_with_person(work) || self.reported_stall().is_some() {
            WorkOwner::Person
        } else if self.is_with_agent(work) {
            WorkOwner::Agent
        } else {
            WorkOwner::Dogwatch
        })
    }

    /// Those that can still be answered, without dogwatch's own prompts.
    pub(crate) fn open_messages(&self) -> usize {
        // A job answers for the prompts that wait in its stopped session.
        let is_left_to_job = |it: &Message| it.sender == Sender::Job && matches!(self.goal(), Goal::Rest(_));
        let is_owed = |it: &&Message| it.is_on_its_way() && !it.sender.is_dogwatch() && !is_left_to_job(it);
        self.messages().iter().filter(is_owed).count()
    }

    pub(crate) fn reported_stall(&self) -> Option<&Stall> {
        self.ownership.stall.as_ref().filter(|stall| stall.is_reported)
    }

    fn is_with_agent(&self, work: OwedWork) -> bool {
        let is_at_work = match self.status.state {
            State::Working => true,
            State::Limited => self.run.throttle().is_some(),
            State::Alive => work != OwedWork::Message,
            _ => false,
        };
        is_at_work && self.run.phase == Phase::Live && !self.run.is_suspended()
    }

    /// A call about something else, such as a pull request, doesn't tell them that this work stands still.
    fn is_with_person(&self, work: OwedWork) -> bool {
        self.state_needs_person()
            || (self.unfinished().is_some() && self.status.state != State::Stopped)
            || (work == OwedWork::Task && self.messages().iter().any(Message::needs_person))
    }
}

/// The last rule of a step, since it judges what all the others have left.
pub(crate) fn review_ownership(step: &mut Step) {
    let is_owned = step.session.owed_work().is_none_or(|work| {
        step.session.is_with_agent(work) || step.session.is_with_person(work) || has_timed_act(step)
    });
    if is_owned {
        return step.session.ownership.stall = None;
    }
    let (now, is_attended) = (step.now, step.session.run.is_attended());
    let fresh = Stall { since: now, unattended_since: None, is_reported: false };
    let mut stall = step.session.ownership.stall.unwrap_or(fresh);
    stall.unattended_since = (!is_attended).then(|| stall.unattended_since.unwrap_or(now));
    let timeout = match step.session.is_settled() && step.session.is_left_down() {
        true => step.policy.stall_after.min(WHILE_DOWN),
        false => step.policy.stall_after,
    };
    let is_news = !stall.is_reported
        && (stall.unattended_since.is_some_and(|since| step.waited(since, timeout))
            || step.waited(stall.since, timeout.saturating_mul(TIMES_WHILE_ATTACHED)));
    stall.is_reported |= is_news;
    step.session.ownership.stall = Some(stall);
    if is_news && let Some(report) = step.session.stall_report() {
        step.log(Event::Stalled { detail: report.detail });
    }
}

/// Each is bounded: at its time the work moves, a person is called, or it no longer counts here.
fn has_timed_act(step: &mut Step) -> bool {
    let session = &step.session;
    if session.is_only_watched() || matches!(session.goal(), Goal::Rest(_)) {
        return false;
    }
    // `watch_deadline` calls a person. But an agent behind an unknown screen has said that it is idle.
    if session.status.state == State::Detecting {
        return session.status.reason != Some(Reason::UnknownScreen);
    }
    // The reserve lets other messages by, so it isn't what holds those.
    let is_reserved = session.prompting().held == Some(Guard::Reserve)
        && session.next_message().is_none()
        && session.in_flight().is_none();
    let waits_for_provider = session.awaits_release()
        || is_reserved
        || session.holding_limit().is_some_and(|limit| step.now < limit.retry_at);
    match &session.run.phase {
        Phase::Live => waits_for_provider || has_timer_in_run(step),
        Phase::Ending { .. } => false,
        Phase::Over(_) if session.goal() == Goal::Sleep => waits_for_provider,
        Phase::Over(ended) => {
            matches!(
                ended.stage,
                Stage::Waiting { guard: None | Some(Guard::Deferred) } | Stage::AwaitingSlot
            )
        }
    }
}

fn has_timer_in_run(step: &mut Step) -> bool {
    let (session, run) = (&step.session, &step.session.run);
    let is_backing_off = session.prompting().pause_from.is_some() && session.prompting().held.is_none();
    if run.checked_in().is_none() || is_backing_off || session.is_due_a_nudge() {
        return true;
    }
    // A frozen turn is healed as a wedge.
    let watch = run.watch().filter(|_| session.status.state == State::Working);
    let healing = watch.map(|watch| (watch.moved_at, session.timeout(step.policy).min(LONGEST_TIMER)));
    let receipt = session.receipt_timer().filter(|_| !run.is_suspended());
    healing.into_iter().chain(receipt).any(|(start, span)| !step.waited(start, span))
}
