//! Removing a session or its worktree. It is committed before anything is deleted, and excludes every launch
//! in that directory until it is finished or called off.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::command::CommandKind;
use crate::step::Step;
use crate::{Actor, Command, Effect, Event, Occasion, Refusal, Session};

/// What `rm` does about the session's worktree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeOrder {
    Keep,
    /// Work in it calls the removal off.
    RemoveIfClean,
    /// Work in it is saved under a git ref first.
    SaveAndRemove,
}

/// A removal that is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub occasion: Occasion,
    pub order: WorktreeOrder,
    pub since: Timestamp,
    pub by: Actor,
    /// The worktree, until it has been dealt with. After that, only the session is left to forget.
    pub worktree: Option<PathBuf>,
}

/// What came of [`Effect::RemoveWorktree`].
#[derive(Clone, Debug, PartialEq)]
pub enum WorktreeOutcome {
    Removed(Salvage),
    /// Another session is using it, and will see to it.
    InUse(String),
    /// It holds work, or git refused. Nothing in it was changed.
    Kept(String),
}

/// Where the contents of a removed worktree went.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Salvage {
    /// The ignored files that were deleted, since they can be made again.
    pub ignored: Vec<String>,
    /// The git ref that holds its uncommitted and unpushed work.
    pub saved_as: Option<String>,
    /// The git refs that hold the commits which only its own records led to.
    pub abandoned: Vec<String>,
    /// The files that were kept, and the folder that has them now.
    pub rescued: Vec<String>,
    pub rescued_to: Option<PathBuf>,
}

impl Salvage {
    /// Clauses that follow "its worktree was removed".
    pub(crate) fn clauses(&self) -> String {
        let list = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
        let moved =
            |folder: &PathBuf| format!("; moved to {}: {}", folder.display(), self.rescued.join(", "));
        let clauses = [
            list(&self.ignored).map(|names| format!(", with these ignored files: {names}")),
            self.saved_as.as_ref().map(|name| format!("; its work is saved as {name}")),
            list(&self.abandoned).map(|names| format!("; its abandoned commits are saved as {names}")),
            self.rescued_to.as_ref().map(moved),
        ];
        clauses.into_iter().flatten().collect()
    }
}

impl Session {
    /// Why [`Command::Remove`] has to wait for the session to end.
    pub fn bar_to_removal(&self) -> Option<Refusal> {
        let refusal = if self.is_only_watched() { Refusal::WouldBeFoundAgain } else { Refusal::Running };
        (!self.is_settled()).then_some(refusal)
    }

    pub(crate) fn worktree_being_removed(&self) -> Option<&Path> {
        self.removal.as_ref()?.worktree.as_deref()
    }
}

impl Step<'_> {
    pub(crate) fn order_removal(&mut self, order: WorktreeOrder) -> Result<(), Refusal> {
        self.session.bar_to_removal().map_or(Ok(()), Err)?;
        if self.session.removal.is_none() {
            self.begin_removal(Occasion::Rm, order);
        }
        Ok(())
    }

    pub(crate) fn begin_removal(&mut self, occasion: Occasion, order: WorktreeOrder) {
        let worktree = self.session.tracking.worktree.clone().filter(|_| order != WorktreeOrder::Keep);
        self.session.removal =
            Some(Removal { occasion, order, since: self.now, by: self.actor.clone(), worktree });
        self.repeat_removal();
    }

    pub(crate) fn repeat_removal(&mut self) {
        match self.session.removal {
            Some(Removal { worktree: Some(_), .. }) => self.act(Effect::RemoveWorktree),
            Some(Removal { worktree: None, .. }) => self.act(Effect::Forget),
            None => {}
        }
    }

    /// Each session that shared a removed worktree hears of it too.
    pub(crate) fn note_worktree(&mut self, outcome: WorktreeOutcome) {
        let removal = self.session.removal.take_if(|removal| removal.worktree.is_some());
        match removal {
            Some(Removal { occasion: Occasion::Rm, .. }) if matches!(outcome, WorktreeOutcome::Kept(_)) => {}
            Some(removal @ Removal { occasion: Occasion::Rm, .. }) => {
                self.session.removal = Some(Removal { worktree: None, ..removal });
                self.repeat_removal();
            }
            Some(Removal { occasion: Occasion::Merge, .. }) | None => self.end_wind_down(&outcome),
        }
        let tracking = &mut self.session.tracking;
        let Some(path) = tracking.worktree.clone() else { return };
        let (kept, salvage) = match outcome {
            WorktreeOutcome::Removed(salvage) => {
                (tracking.worktree, tracking.calls) = (None, Vec::new());
                tracking.rescued_to.clone_from(&salvage.rescued_to);
                (None, salvage)
            }
            WorktreeOutcome::InUse(why) | WorktreeOutcome::Kept(why) => (Some(why), Salvage::default()),
        };
        self.log(Event::Worktree { path, kept, salvage });
    }

    /// Only what starts nothing and promises nothing is taken during a removal.
    pub(crate) fn admit_during_removal(&mut self, command: &Command) -> Result<(), Refusal> {
        let is_allowed = match command {
            Command::Remove(order) if let Some(removal) = &self.session.removal => {
                removal.occasion == Occasion::Rm && removal.order == *order
            }
            Command::Remove(_) | Command::Wake => false,
            other => other.kind() == CommandKind::Records,
        };
        match self.removal_in_the_way() {
            Some(refusal) if !is_allowed => Err(refusal),
            _ => Ok(()),
        }
    }

    /// Its own removal, or that of the worktree it lies in. A session with a process keeps that worktree instead.
    pub(crate) fn removal_in_the_way(&mut self) -> Option<Refusal> {
        match &self.session.removal {
            Some(Removal { occasion: Occasion::Rm, .. }) => Some(Refusal::BeingRemoved),
            Some(Removal { occasion: Occasion::Merge, .. }) => Some(Refusal::WorktreeBeingRemoved),
            None if self.session.is_settled() => self.check_directory_stays().err(),
            None => None,
        }
    }

    pub(crate) fn check_directory_stays(&mut self) -> Result<(), Refusal> {
        let mut going = self.host.peers_of(&self.session.id).filter_map(|peer| peer.removes.as_ref());
        if !going.any(|worktree| self.session.spec.cwd.starts_with(worktree)) {
            return Ok(());
        }
        // Only now, so that a session at rest isn't stepped whenever another changes.
        self.peers();
        Err(Refusal::WorktreeBeingRemoved)
    }
}
