//! Carrying out a removal that the core has committed, and telling those who wait for it.

use std::path::Path;

use dogwatch_core::{
    Actor, Command, Input, Occasion, Salvage, Session, SessionId, WorktreeOrder, WorktreeOutcome,
};
use tokio::sync::oneshot;

use super::deletion;
use crate::engine::Engine;
use crate::engine::report::Report;
use crate::engine::schedule::RETRY;
use crate::engine::session_table::SessionTable;
use crate::problem::Problem;
use crate::workspace::removals::{RemovalReport, Removed};
use crate::workspace::worktrees::SessionWorktree;

impl Engine {
    /// Committed when this returns. The receiver fires once the removal is finished or called off.
    pub fn order_removal(
        &mut self,
        actor: &Actor,
        name: &str,
        order: WorktreeOrder,
    ) -> Result<oneshot::Receiver<Removed>, Problem> {
        let id = self.command_named(actor, name, Command::Remove(order))?;
        Ok(self.removals.wait_for(id))
    }

    pub fn remove_worktree(&mut self, id: &SessionId) {
        if let Some(supervised) = self.sessions.get(id)
            && let Some(removal) = supervised.session.removal()
            && let Some(tree) = SessionWorktree::of(supervised, self.sessions.sessions(), removal.occasion)
        {
            self.removals.remove_worktree(id.clone(), tree, removal.order);
        }
    }

    pub fn take_removal_report(&mut self, RemovalReport { session, fate }: RemovalReport) {
        let id = &session;
        if let WorktreeOutcome::Removed(salvage) = &fate.outcome {
            self.tell_sharers(id, &fate.path, salvage);
        }
        let Some(supervised) = self.sessions.get_mut(id) else {
            return self.removals.answer(id, Err(Problem::removed()));
        };
        supervised.pending.push(Input::Worktree(fate.outcome.clone()));
        let is_called_off = matches!(fate.outcome, WorktreeOutcome::Kept(_));
        self.removals.note_fate(id, fate);
        match self.refresh(id) {
            Ok(()) if is_called_off => self.removals.answer(id, self.session(id).cloned()),
            Ok(()) => {}
            Err(problem) => self.removals.answer(id, Err(delayed(&problem))),
        }
    }

    fn tell_sharers(&mut self, owner: &SessionId, path: &Path, salvage: &Salvage) {
        for supervised in self.sessions.values_mut() {
            let id = &supervised.session.id;
            if id != owner && supervised.session.tracking().worktree.as_deref() == Some(path) {
                supervised.pending.push(Input::Worktree(WorktreeOutcome::Removed(salvage.clone())));
                self.schedule.mark_due(id.clone());
            }
        }
    }

    pub fn finish_removal(&mut self, id: &SessionId) {
        match deletion::delete(self, id) {
            Err(problem) if self.sessions.contains_key(id) => {
                self.removals.answer(id, Err(delayed(&problem)));
                self.handle.report_after(RETRY, Report::Forget(id.clone()));
            }
            forgotten => self.removals.answer(id, forgotten),
        }
    }
}

/// What a removal would act on, unless it would be refused.
pub fn plan(
    sessions: &SessionTable,
    name: &str,
    force: bool,
) -> Result<(Session, Option<SessionWorktree>), Problem> {
    let supervised = sessions.named(name)?;
    let session = &supervised.session;
    if let Some(refusal) = session.bar_to_removal().filter(|_| !force) {
        return Err(Problem::Conflict(format!("{} {refusal}", session.name)));
    }
    Ok((session.clone(), SessionWorktree::of(supervised, sessions.sessions(), Occasion::Rm)))
}

fn delayed(problem: &Problem) -> Problem {
    let cause = problem.to_string().replace(dogwatch_api::NOTHING_DONE, "");
    Problem::Unavailable(format!(
        "the removal goes on by itself, and `dogwatch events` will tell of it: {cause}"
    ))
}
