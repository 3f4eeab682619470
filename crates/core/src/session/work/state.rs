//! The task's status, and the budgets of dogwatch's own prompts.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::denial::DenialTimer;
use super::follow_up::FollowUp;
use super::marks::Marking;
use super::prompts::Unfinished;
use crate::model::{AttachedFile, Cause, Guard, WorkStatus};
use crate::session::{Run, Session, StoredRun, StoredSession};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompting {
    /// Since a turn last succeeded.
    pub continues: u32,
    pub nudges: u32,
    /// The last completed turn has had its nudge, or has been denied one.
    pub nudged: bool,
    /// What the open turn's newest reply ends by marking the task as.
    pub mark_in_reply: Option<WorkStatus>,
    pub withdrawn: Option<WithdrawnPrompt>,
    /// When the error came that the queued prompt is backing off from.
    pub pause_from: Option<Timestamp>,
    /// Why the queued prompt waits, and lets other messages by.
    pub held: Option<Guard>,
    pub unfinished: Option<Unfinished>,
}

/// The last turn's prompt, if it was one that we delivered and the agent has dropped it.
#[derive(Clone, Debug, PartialEq)]
pub struct WithdrawnPrompt {
    pub text: Arc<str>,
    pub attachments: Vec<AttachedFile>,
    pub has_used_tools: bool,
}

/// The last turn's failure, while only a person can get the next past it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub cause: Cause,
}

/// The status of a session's task, and dogwatch's own prompts about it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SessionWork {
    pub(super) task: WorkStatus,
    pub(super) marking: Option<Marking>,
    pub(super) follow_up: Option<FollowUp>,
    pub(super) prompting: Prompting,
    /// By `watch.deny_after`, since a person last answered, prompted or resumed the session.
    pub(super) denials: u32,
}

impl SessionWork {
    pub(crate) fn new() -> Self {
        Self {
            task: WorkStatus::InProgress,
            marking: None,
            follow_up: None,
            prompting: Prompting::default(),
            denials: 0,
        }
    }

    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self {
            task: stored.task,
            marking: stored.marking.clone(),
            follow_up: stored.follow_up.clone(),
            prompting: (&stored.prompting).into(),
            denials: stored.denials,
        }
    }

    /// Something has come that may get the work going again, or it is no longer wanted.
    pub(crate) fn clear_unfinished(&mut self) {
        self.prompting.unfinished = None;
    }

    pub(crate) fn restore_unfinished(&mut self, unfinished: Option<Unfinished>) {
        self.prompting.unfinished = unfinished;
    }

    /// For a handoff. Only a person's refills the budgets.
    pub(crate) fn forget_agent(&mut self, refills: bool) {
        let Prompting { continues, nudges, .. } = std::mem::take(&mut self.prompting);
        if refills {
            self.denials = 0;
        } else {
            (self.prompting.continues, self.prompting.nudges) = (continues, nudges);
        }
    }

    pub(crate) fn refill_continues(&mut self) {
        self.prompting.continues = 0;
    }

    pub(crate) fn refill_nudges(&mut self) {
        self.prompting.nudges = 0;
    }

    pub(crate) fn refill_denials(&mut self) {
        self.denials = 0;
    }

    pub(crate) fn allow_another_nudge(&mut self) {
        self.prompting.nudged = false;
    }

    pub(crate) fn back_off_from(&mut self, error_at: Timestamp) {
        self.prompting.pause_from = Some(error_at);
    }

    /// `prompt` is `None` if it wasn't one that we delivered.
    pub(crate) fn note_withdrawn(&mut self, prompt: Option<WithdrawnPrompt>) {
        self.prompting.withdrawn = prompt;
    }

    pub(crate) fn note_turn_moved(&mut self) {
        let prompting = &mut self.prompting;
        (prompting.unfinished, prompting.mark_in_reply, prompting.withdrawn) = (None, None, None);
    }

    pub(crate) fn note_turn_succeeded(&mut self) {
        (self.prompting.continues, self.prompting.nudged) = (0, false);
        self.marking.iter_mut().for_each(|marking| marking.is_overtaken = false);
    }
}

impl Session {
    pub fn task(&self) -> WorkStatus {
        self.work.task
    }

    pub fn marking(&self) -> Option<&Marking> {
        self.work.marking.as_ref()
    }

    pub fn denials(&self) -> u32 {
        self.work.denials
    }

    pub fn prompting(&self) -> &Prompting {
        &self.work.prompting
    }
}

/// What keeps one run from working.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunWork {
    /// The last turn's failure, while only a person can get the next past it.
    pub(super) obstacle: Option<Obstacle>,
    pub(super) denial_timer: Option<DenialTimer>,
    /// The open turn has had a denial of ours that couldn't say why.
    pub(super) has_unexplained_denial: bool,
}

impl RunWork {
    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self {
            obstacle: stored.obstacle.clone(),
            denial_timer: stored.denial_timer.clone(),
            has_unexplained_denial: stored.has_unexplained_denial,
        }
    }

    pub(crate) fn set_obstacle(&mut self, obstacle: Option<Obstacle>) {
        self.obstacle = obstacle;
    }
}

impl Run {
    pub fn obstacle(&self) -> Option<&Obstacle> {
        self.work.obstacle.as_ref()
    }

    pub(crate) fn denial_timer(&self) -> Option<&DenialTimer> {
        self.work.denial_timer.as_ref()
    }

    pub(crate) fn has_unexplained_denial(&self) -> bool {
        self.work.has_unexplained_denial
    }
}
