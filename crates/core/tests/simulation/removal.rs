//! Removing sessions and the worktrees that they share, while people go on waking them.

use std::path::Path;

use dogwatch_core::*;

use crate::coverage::Reached;
use crate::night::Night;
use crate::person::Deed;

/// The directory that is a worktree. A session in it either has it as its own, or was merely started there.
pub const WORKTREE: &str = "/web";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Worktree {
    #[default]
    Whole,
    /// Its work has been looked for, so whatever is written there now is lost.
    BeingDeleted,
    Gone,
}

impl Night {
    pub fn is_directory_whole(&self, at: usize) -> bool {
        self.worktree == Worktree::Whole || self.seats[at].session.spec.cwd != Path::new(WORKTREE)
    }

    /// A session that has the worktree goes first. Its neighbours are put to rest, and woken at about that time.
    pub fn remove(&mut self, at: usize) {
        let sharers: Vec<usize> = (0..self.seats.len()).filter(|&at| self.is_in_worktree(at)).collect();
        let has_it = |&at: &usize| self.seats[at].session.tracking().worktree.is_some();
        let at = sharers.iter().copied().find(has_it).unwrap_or(at);
        for &other in sharers.iter().filter(|&&other| other != at) {
            let deed = self.dice.pick(&[Deed::Sleep, Deed::Stop, Deed::Stop]);
            self.act_as_person(other, deed);
        }
        let deed = self.dice.pick(&[Deed::Sleep, Deed::Stop, Deed::Stop]);
        self.act_as_person(at, deed);
        use WorktreeOrder::*;
        let (order, delay) =
            (self.dice.pick(&[Keep, RemoveIfClean, SaveAndRemove]), self.dice.seconds(0..10));
        self.after(delay, move |night| night.command(at, Command::Remove(order)));
        for other in sharers.into_iter().chain([at]) {
            let (deed, later) = (self.dice.pick(&[Deed::Send, Deed::Resume]), self.dice.seconds(0..20));
            self.after(delay + later, move |night| night.act_as_person(other, deed));
        }
    }

    fn is_in_worktree(&self, at: usize) -> bool {
        !self.seats[at].is_forgotten && self.seats[at].session.spec.cwd == Path::new(WORKTREE)
    }

    pub fn remove_worktree(&mut self, at: usize) {
        let owner = &self.seats[at].session;
        let Some(&Removal { occasion, order, .. }) = owner.removal() else { return };
        let mut seats = self.seats.iter().filter(|seat| !seat.is_forgotten);
        let outcome = match self.worktree {
            Worktree::Whole
                if seats.any(|seat| seat.session.keeps_worktree_of(owner, Path::new(WORKTREE), occasion)) =>
            {
                WorktreeOutcome::InUse("another session is in it".to_owned())
            }
            Worktree::Whole if order == WorktreeOrder::RemoveIfClean && self.dice.one_in(2) => {
                WorktreeOutcome::Kept("it holds work".to_owned())
            }
            _ => {
                let is_used =
                    (0..self.seats.len()).any(|at| self.is_in_worktree(at) && self.seats[at].agent.is_some());
                self.check(at, !is_used, "no worktree is deleted under an agent");
                self.worktree = Worktree::BeingDeleted;
                WorktreeOutcome::Removed(SavedWork::default())
            }
        };
        let span = self.dice.seconds(0..15);
        self.in_daemon_after(at, span, move |night| {
            if matches!(outcome, WorktreeOutcome::Removed(_)) {
                night.coverage.insert(Reached::WorktreeRemoved);
                night.worktree = Worktree::Gone;
            }
            night.seats[at].supervised.pending.push(Input::Worktree(outcome));
            night.refresh(at);
        });
    }

    pub fn forget(&mut self, at: usize) {
        self.tell(at, format_args!("is forgotten"));
        self.coverage.insert(Reached::SessionRemoved);
        let seat = &mut self.seats[at];
        let (is_gone, is_asked_for) = (seat.agent.is_none(), seat.tally.has_asked_for_removal);
        (seat.is_forgotten, seat.tally.resumed_at, seat.tally.released_at) = (true, Vec::new(), None);
        self.check(
            at,
            is_gone && is_asked_for,
            "only a session without an agent is removed, and only on request",
        );
        self.withdraw_summary(at);
    }
}
