//! After the merge: the task is done, the session stops, and its worktree goes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::reaction::may_react;
use super::removal::begin_removal;
use super::tracking::{PullAlertKind, call_person};
use super::worktree_users::RemovalTrigger;
use crate::model::{
    Event, Goal, Guard, PromptBox, Pull, Reaction, Reason, WorkStatus, WorktreeOrder, WorktreeOutcome,
};
use crate::session::work::MarkedBy;
use crate::session::{Session, Step, lifecycle, verdict, work};

/// Nothing tells when an attached person leaves.
const LOOK_AGAIN: Duration = Duration::from_secs(10);
pub(super) const MERGED: &str = "/merged";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WindDown {
    /// Version 0.2.0 stored a removal under way here. It begins anew.
    #[serde(alias = "removing")]
    AwaitingRest,
    Over,
}

impl Session {
    pub(crate) fn is_winding_down(&self) -> bool {
        self.workspace.tracking.wind_down == Some(WindDown::AwaitingRest)
    }

    /// One in a person's own terminal would vanish before their eyes.
    fn can_stop_unnoticed(&self) -> bool {
        match self.is_settled() {
            true => self.is_left_down() || (self.goal() == Goal::Sleep && !self.has_message_to_take()),
            false => {
                self.run.external.is_none()
                    && self.run.prompt_box() == PromptBox::Clear
                    && self.why_in_use().is_none()
            }
        }
    }
}

pub(super) fn react_to_merge(step: &mut Step, pull: &Pull) {
    let (number, key) = (pull.number, format!("{}{MERGED}", pull.number));
    let guard = step.policy.reactions.merged.guard().or((!step.session.auto()).then_some(Guard::AutoOff));
    if step.session.workspace.tracking.told.contains(&key)
        || !may_react(step, Reaction::Merged, number, std::slice::from_ref(&key), "merged", guard)
    {
        return;
    }
    let tracking = &mut step.session.workspace.tracking;
    let over = [format!("{number}/"), format!("{}/", pull.head)];
    tracking.told.retain(|key| !over.iter().any(|start| key.starts_with(start)));
    tracking.told.insert(key);
    let (stage, detail) = if tracking.newest_open > number {
        (None, format!("merged, but the session has gone on to #{}", tracking.newest_open))
    } else if tracking.prompted_at.zip(pull.ended_at).is_some_and(|(prompt, merge)| prompt >= merge) {
        (Some(WindDown::Over), "merged, but a person has gone on since".to_owned())
    } else {
        (Some(WindDown::AwaitingRest), "merged, so the task is done".to_owned())
    };
    tracking.wind_down = stage;
    if stage.is_some() {
        tracking.spent.clear();
    }
    step.log(Event::Reaction { reaction: Reaction::Merged, number, detail, skipped: None });
    if step.session.is_winding_down() {
        work::mark(
            step,
            WorkStatus::Done,
            Some(format!("pull request #{number} was merged")),
            MarkedBy::Forge,
        );
    }
}

/// A merge doesn't end a session that has moved to another pull request before it could be stopped.
pub(super) fn note_open(step: &mut Step, number: u64) {
    let tracking = &mut step.session.workspace.tracking;
    tracking.newest_open = tracking.newest_open.max(number);
    let is_stopping = matches!(step.session.goal(), Goal::Rest(_));
    if step.session.is_winding_down() && !is_stopping {
        step.session.workspace.tracking.wind_down = None;
        if step.session.task() == WorkStatus::Done && step.session.marking().is_some_and(|it| !it.by_person) {
            work::mark(
                step,
                WorkStatus::InProgress,
                Some(format!("pull request #{number} is open")),
                MarkedBy::Forge,
            );
        }
    }
}

pub(crate) fn wind_down(step: &mut Step) {
    if !step.session.is_winding_down() {
        return;
    }
    // A person's prompt reopens the task, and the session is theirs again.
    if step.session.task() == WorkStatus::InProgress {
        return step.session.workspace.tracking.wind_down = Some(WindDown::Over);
    }
    if !step.session.auto() || step.session.is_only_watched() {
        return;
    }
    if !step.session.can_stop_unnoticed() {
        if step.session.run.has_client() {
            step.elapsed(step.now, LOOK_AGAIN);
        }
    } else if !matches!(step.session.goal(), Goal::Rest(_)) {
        if step.session.task() != WorkStatus::Done {
            work::mark(
                step,
                WorkStatus::Done,
                Some("its pull request was merged".to_owned()),
                MarkedBy::Forge,
            );
        }
        lifecycle::set_goal(step, Goal::Rest(Reason::Merged), Reason::Merged, "its pull request was merged");
        verdict::judge(step);
    }
    if step.session.is_settled() && matches!(step.session.goal(), Goal::Rest(_)) {
        match step.session.workspace.tracking.worktree {
            None => step.session.workspace.tracking.wind_down = Some(WindDown::Over),
            Some(_) => begin_removal(step, RemovalTrigger::Merge, WorktreeOrder::RemoveIfClean),
        }
    }
}

pub(super) fn end_wind_down(step: &mut Step, outcome: &WorktreeOutcome) {
    let tracking = &mut step.session.workspace.tracking;
    tracking.wind_down = tracking.wind_down.map(|_| WindDown::Over);
    if let WorktreeOutcome::Kept(why) = outcome {
        call_person(
            step,
            PullAlertKind::WorktreeKept,
            format!("its worktree was kept after the merge: {why}"),
        );
    }
}
