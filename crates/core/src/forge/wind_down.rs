//! After the merge: the task is done, the session stops, and its worktree goes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::task::MarkedBy;
use crate::{
    CallKind, Event, Goal, Guard, Occasion, PromptBox, Pull, Reaction, Reason, Session, WorkStatus,
    WorktreeOrder, WorktreeOutcome,
};

/// Nothing tells when an attached person leaves.
const LOOK_AGAIN: Duration = Duration::from_secs(10);
pub(super) const MERGED: &str = "/merged";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WindDown {
    /// Version 0.2.0 stored a removal under way here. It begins anew.
    #[serde(alias = "removing")]
    AwaitingRest,
    Over,
}

impl Session {
    pub(crate) fn is_winding_down(&self) -> bool {
        self.tracking.wind_down == Some(WindDown::AwaitingRest)
    }

    /// One in a person's own terminal would vanish before their eyes.
    fn can_stop_unnoticed(&self) -> bool {
        match self.is_settled() {
            true => self.is_left_down() || (self.goal == Goal::Sleep && !self.has_message_to_take()),
            false => {
                self.run.external.is_none()
                    && self.run.prompt_box == PromptBox::Clear
                    && self.use_of_it().is_none()
            }
        }
    }
}

impl Step<'_> {
    pub(super) fn react_to_merge(&mut self, pull: &Pull) {
        let (number, key) = (pull.number, format!("{}{MERGED}", pull.number));
        let guard = self.policy.reactions.merged.guard().or((!self.session.auto).then_some(Guard::AutoOff));
        if self.session.tracking.told.contains(&key)
            || !self.may_react(Reaction::Merged, number, std::slice::from_ref(&key), "merged", guard)
        {
            return;
        }
        let tracking = &mut self.session.tracking;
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
        self.log(Event::Reaction { reaction: Reaction::Merged, number, detail, skipped: None });
        if self.session.is_winding_down() {
            self.mark(WorkStatus::Done, Some(format!("pull request #{number} was merged")), MarkedBy::Forge);
        }
    }

    /// A merge doesn't end a session that has moved to another pull request before it could be stopped.
    pub(super) fn note_open(&mut self, number: u64) {
        let tracking = &mut self.session.tracking;
        tracking.newest_open = tracking.newest_open.max(number);
        let is_stopping = matches!(self.session.goal, Goal::Rest(_));
        if self.session.is_winding_down() && !is_stopping {
            self.session.tracking.wind_down = None;
            if self.session.task == WorkStatus::Done
                && self.session.marking.as_ref().is_some_and(|it| !it.by_person)
            {
                self.mark(
                    WorkStatus::InProgress,
                    Some(format!("pull request #{number} is open")),
                    MarkedBy::Forge,
                );
            }
        }
    }

    pub(crate) fn wind_down(&mut self) {
        if !self.session.is_winding_down() {
            return;
        }
        // A person's prompt reopens the task, and the session is theirs again.
        if self.session.task == WorkStatus::InProgress {
            return self.session.tracking.wind_down = Some(WindDown::Over);
        }
        if !self.session.auto || self.session.is_only_watched() {
            return;
        }
        if !self.session.can_stop_unnoticed() {
            if self.session.run.has_client {
                self.elapsed(self.now, LOOK_AGAIN);
            }
        } else if !matches!(self.session.goal, Goal::Rest(_)) {
            if self.session.task != WorkStatus::Done {
                self.mark(WorkStatus::Done, Some("its pull request was merged".to_owned()), MarkedBy::Forge);
            }
            self.aim_at(Goal::Rest(Reason::Merged), Reason::Merged, "its pull request was merged");
            self.judge();
        }
        if self.session.is_settled() && matches!(self.session.goal, Goal::Rest(_)) {
            match self.session.tracking.worktree {
                None => self.session.tracking.wind_down = Some(WindDown::Over),
                Some(_) => self.begin_removal(Occasion::Merge, WorktreeOrder::RemoveIfClean),
            }
        }
    }

    pub(crate) fn end_wind_down(&mut self, outcome: &WorktreeOutcome) {
        let tracking = &mut self.session.tracking;
        tracking.wind_down = tracking.wind_down.map(|_| WindDown::Over);
        if let WorktreeOutcome::Kept(why) = outcome {
            self.call_person(CallKind::WorktreeKept, format!("its worktree was kept after the merge: {why}"));
        }
    }
}
