//! Carrying out a removal that the core has committed, and telling those who wait for it.

use std::path::Path;

use dogwatch_core::{
    Actor, Command, Input, Occasion, Salvage, Session, SessionId, WorktreeOrder, WorktreeOutcome,
};
use dogwatch_git::Intent;
use tokio::sync::oneshot;

use super::worktrees::{Fate, SessionWorktree};
use crate::engine::Engine;
use crate::engine::report::Report;
use crate::engine::step::RETRY;
use crate::problem::Problem;

/// The session as it was last, and what became of its worktree.
pub type Removed = Result<(Session, Option<Fate>), Problem>;

/// The requests that wait for one session's removal. It goes on without them.
#[derive(Default)]
pub struct Waiting {
    replies: Vec<oneshot::Sender<Removed>>,
    fate: Option<Fate>,
}

/// What became of the worktree of a session that is being removed.
pub struct RemovalReport {
    session: SessionId,
    fate: Fate,
}

impl Engine {
    /// Committed when this returns. The receiver fires once the removal is finished or called off.
    pub fn order_removal(
        &mut self,
        actor: &Actor,
        name: &str,
        order: WorktreeOrder,
    ) -> Result<oneshot::Receiver<Removed>, Problem> {
        let id = self.command_named(actor, name, Command::Remove(order))?;
        let (reply, removed) = oneshot::channel();
        self.removals.entry(id).or_default().replies.push(reply);
        Ok(removed)
    }

    pub fn plan_removal(
        &self,
        name: &str,
        force: bool,
    ) -> Result<(Session, Option<SessionWorktree>), Problem> {
        let session = &self.named(name)?.session;
        if let Some(refusal) = session.bar_to_removal().filter(|_| !force) {
            return Err(Problem::Conflict(format!("{} {refusal}", session.name)));
        }
        Ok((session.clone(), self.tree_of(&session.id, Occasion::Rm)))
    }

    pub fn remove_worktree(&mut self, id: &SessionId) {
        let Some(removal) = self.session(id).ok().and_then(|session| session.removal.clone()) else { return };
        let Some(tree) = self.tree_of(id, removal.occasion) else { return };
        let (handle, id) = (self.handle.clone(), id.clone());
        self.runtime.spawn_blocking(move || {
            let fate = tree.dispose(removal.order, Intent::Remove);
            handle.report(Report::Removal(RemovalReport { session: id, fate }));
        });
    }

    pub fn note_fate(&mut self, RemovalReport { session, fate }: RemovalReport) {
        let id = &session;
        if let WorktreeOutcome::Removed(salvage) = &fate.outcome {
            self.tell_sharers(id, &fate.path, salvage);
        }
        let Some(supervised) = self.sessions.get_mut(id) else {
            return self.end_waiting(id, Err(Problem::removed()));
        };
        supervised.pending.push(Input::Worktree(fate.outcome.clone()));
        let is_called_off = matches!(fate.outcome, WorktreeOutcome::Kept(_));
        self.removals.entry(id.clone()).and_modify(|waiting| waiting.fate = Some(fate));
        match self.refresh(id) {
            Ok(()) if is_called_off => self.end_waiting(id, self.session(id).cloned()),
            Ok(()) => {}
            Err(problem) => self.end_waiting(id, Err(delayed(&problem))),
        }
    }

    fn tell_sharers(&mut self, owner: &SessionId, path: &Path, salvage: &Salvage) {
        for (id, supervised) in &mut self.sessions {
            if id != owner && supervised.session.tracking.worktree.as_deref() == Some(path) {
                supervised.pending.push(Input::Worktree(WorktreeOutcome::Removed(salvage.clone())));
                self.due.insert(id.clone());
            }
        }
    }

    pub fn finish_removal(&mut self, id: &SessionId) {
        let Some(folder) = self.sessions.get(id).map(|supervised| supervised.folder.clone()) else {
            return self.end_waiting(id, Err(Problem::removed()));
        };
        let forgotten = self.return_pending_replies(id).and_then(|()| {
            // Before its record, since a new daemon makes a session again of a folder that has none.
            let _ = folder.remove();
            self.forget(id)
        });
        match forgotten {
            Err(problem) if self.sessions.contains_key(id) => {
                self.end_waiting(id, Err(delayed(&problem)));
                self.report_after(RETRY, Report::Forget(id.clone()));
            }
            forgotten => self.end_waiting(id, forgotten),
        }
    }

    fn end_waiting(&mut self, id: &SessionId, result: Result<Session, Problem>) {
        let Waiting { replies, fate } = self.removals.remove(id).unwrap_or_default();
        for reply in replies {
            let _ = reply.send(result.clone().map(|session| (session, fate.clone())));
        }
    }
}

fn delayed(problem: &Problem) -> Problem {
    let cause = problem.to_string().replace(dogwatch_api::NOTHING_DONE, "");
    Problem::Unavailable(format!(
        "the removal goes on by itself, and `dogwatch events` will tell of it: {cause}"
    ))
}
