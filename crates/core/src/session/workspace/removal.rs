//! Removing a session or its worktree. It is committed before anything is deleted, and excludes every launch
//! in that directory until it is finished or called off.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::wind_down::end_wind_down;
use super::worktree_users::RemovalTrigger;
use crate::model::{
    Actor, Command, CommandKind, Effect, Event, Mutation, Refusal, SavedWork, WorktreeOrder, WorktreeOutcome,
    broken,
};
use crate::session::{Session, Step};

/// A removal that is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub occasion: RemovalTrigger,
    pub order: WorktreeOrder,
    pub since: Timestamp,
    pub by: Actor,
    /// The worktree, until it has been dealt with. After that, only the session is left to forget.
    pub worktree: Option<PathBuf>,
}

impl Session {
    /// Why [`Command::Remove`] has to wait for the session to end.
    pub fn why_not_removable(&self) -> Option<Refusal> {
        let refusal = if self.is_only_watched() { Refusal::WouldBeFoundAgain } else { Refusal::Running };
        (!self.is_settled() && !broken(Mutation::RemoveWhileRunning)).then_some(refusal)
    }

    pub(crate) fn worktree_being_removed(&self) -> Option<&Path> {
        self.workspace.removal.as_ref()?.worktree.as_deref()
    }
}

pub(crate) fn order_removal(step: &mut Step, order: WorktreeOrder) -> Result<(), Refusal> {
    step.session.why_not_removable().map_or(Ok(()), Err)?;
    if step.session.workspace.removal.is_none() {
        begin_removal(step, RemovalTrigger::Rm, order);
    }
    Ok(())
}

pub(super) fn begin_removal(step: &mut Step, occasion: RemovalTrigger, order: WorktreeOrder) {
    let worktree = step.session.workspace.tracking.worktree.clone().filter(|_| order != WorktreeOrder::Keep);
    step.session.workspace.removal =
        Some(Removal { occasion, order, since: step.now, by: step.actor.clone(), worktree });
    repeat_removal(step);
}

pub(crate) fn remove_retired_lane(step: &mut Step) {
    if let Some(retirement) = step.session.retirement().filter(|_| step.session.is_settled()) {
        let (occasion, order, by) = (RemovalTrigger::Rm, WorktreeOrder::Keep, retirement.by.clone());
        step.session.workspace.removal =
            Some(Removal { occasion, order, since: step.now, by, worktree: None });
        repeat_removal(step);
    }
}

pub(crate) fn repeat_removal(step: &mut Step) {
    match step.session.workspace.removal {
        Some(Removal { worktree: Some(_), .. }) => step.act(Effect::RemoveWorktree),
        Some(Removal { worktree: None, .. }) => step.act(Effect::Forget),
        None => {}
    }
}

/// Each session that shared a removed worktree hears of it too.
pub(crate) fn note_worktree(step: &mut Step, outcome: WorktreeOutcome) {
    let removal = step.session.workspace.removal.take_if(|removal| removal.worktree.is_some());
    match removal {
        Some(Removal { occasion: RemovalTrigger::Rm, .. }) if matches!(outcome, WorktreeOutcome::Kept(_)) => {
        }
        Some(removal @ Removal { occasion: RemovalTrigger::Rm, .. }) => {
            step.session.workspace.removal = Some(Removal { worktree: None, ..removal });
            repeat_removal(step);
        }
        Some(Removal { occasion: RemovalTrigger::Merge, .. }) | None => end_wind_down(step, &outcome),
    }
    let tracking = &mut step.session.workspace.tracking;
    let Some(path) = tracking.worktree.clone() else { return };
    let (kept, salvage) = match outcome {
        WorktreeOutcome::Removed(salvage) => {
            (tracking.worktree, tracking.calls) = (None, Vec::new());
            tracking.rescued_to.clone_from(&salvage.rescued_to);
            (None, salvage)
        }
        WorktreeOutcome::InUse(why) | WorktreeOutcome::Kept(why) => (Some(why), SavedWork::default()),
    };
    step.log(Event::Worktree { path, kept, salvage });
}

/// Only what starts nothing and promises nothing is taken during a removal.
pub(crate) fn check_removal(step: &mut Step, command: &Command) -> Result<(), Refusal> {
    let is_allowed = match command {
        Command::Remove(order) if let Some(removal) = &step.session.workspace.removal => {
            removal.occasion == RemovalTrigger::Rm && removal.order == *order
        }
        Command::Remove(_) | Command::Wake => false,
        Command::Stop if step.session.retirement().is_some() => step.session.workspace.removal.is_none(),
        other => other.kind() == CommandKind::Records,
    };
    match blocking_removal(step).or(step.session.retirement().map(|_| Refusal::BeingRemoved)) {
        Some(refusal) if !is_allowed => Err(refusal),
        _ => Ok(()),
    }
}

/// Its own removal, or that of the worktree it lies in. A session with a process keeps that worktree instead.
pub(crate) fn blocking_removal(step: &mut Step) -> Option<Refusal> {
    match &step.session.workspace.removal {
        Some(Removal { occasion: RemovalTrigger::Rm, .. }) => Some(Refusal::BeingRemoved),
        Some(Removal { occasion: RemovalTrigger::Merge, .. }) => Some(Refusal::WorktreeBeingRemoved),
        None if step.session.is_settled() && !broken(Mutation::LaunchBesideRemoval) => {
            check_directory_stays(step).err()
        }
        None => None,
    }
}

pub(crate) fn check_directory_stays(step: &mut Step) -> Result<(), Refusal> {
    let mut going = step.host.peers_of(&step.session.id).filter_map(|peer| peer.removes.as_ref());
    if !going.any(|worktree| step.session.spec.cwd.starts_with(worktree)) {
        return Ok(());
    }
    // Only now, so that a session at rest isn't stepped whenever another changes.
    step.peers();
    Err(Refusal::WorktreeBeingRemoved)
}
