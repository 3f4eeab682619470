//! Carrying out a removal that the core has committed, and telling those who wait for it.

use std::path::Path;

use dogwatch_core::{
    Actor, Command, Input, RemovalTrigger, SavedWork, Session, SessionId, WorktreeOrder, WorktreeOutcome,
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

/// Committed when this returns. The receiver fires once the removal is finished or called off.
pub fn order(
    engine: &mut Engine,
    actor: &Actor,
    name: &str,
    order: WorktreeOrder,
) -> Result<oneshot::Receiver<Removed>, Problem> {
    let id = engine.command_named(actor, name, Command::Remove(order))?;
    Ok(engine.removals.wait_for(id))
}

pub fn remove_worktree(engine: &mut Engine, id: &SessionId) {
    if let Some(supervised) = engine.sessions.get(id)
        && let Some(removal) = supervised.session.removal()
        && let Some(tree) = SessionWorktree::of(supervised, engine.sessions.sessions(), removal.occasion)
    {
        engine.removals.remove_worktree(id.clone(), tree, removal.order);
    }
}

pub fn take_report(engine: &mut Engine, RemovalReport { session, worktree }: RemovalReport) {
    let id = &session;
    if let WorktreeOutcome::Removed(salvage) = &worktree.outcome {
        tell_sharers(engine, id, &worktree.path, salvage);
    }
    let Some(supervised) = engine.sessions.get_mut(id) else {
        return engine.removals.answer(id, Err(Problem::removed()));
    };
    supervised.pending.push(Input::Worktree(worktree.outcome.clone()));
    let is_called_off = matches!(worktree.outcome, WorktreeOutcome::Kept(_));
    engine.removals.note_worktree(id, worktree);
    match engine.refresh(id) {
        Ok(()) if is_called_off => engine.removals.answer(id, engine.session(id).cloned()),
        Ok(()) => {}
        Err(problem) => engine.removals.answer(id, Err(delayed(&problem))),
    }
}

fn tell_sharers(engine: &mut Engine, owner: &SessionId, path: &Path, salvage: &SavedWork) {
    for supervised in engine.sessions.values_mut() {
        let id = &supervised.session.id;
        if id != owner && supervised.session.tracking().worktree.as_deref() == Some(path) {
            supervised.pending.push(Input::Worktree(WorktreeOutcome::Removed(salvage.clone())));
            engine.schedule.mark_due(id.clone());
        }
    }
}

pub fn finish(engine: &mut Engine, id: &SessionId) {
    match deletion::delete(engine, id) {
        Err(problem) if engine.sessions.contains_key(id) => {
            engine.removals.answer(id, Err(delayed(&problem)));
            engine.handle.report_after(RETRY, Report::Forget(id.clone()));
        }
        forgotten => engine.removals.answer(id, forgotten),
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
    if let Some(refusal) = session.why_not_removable().filter(|_| !force) {
        return Err(Problem::Conflict(format!("{} {refusal}", session.name).into()));
    }
    Ok((session.clone(), SessionWorktree::of(supervised, sessions.sessions(), RemovalTrigger::Rm)))
}

fn delayed(problem: &Problem) -> Problem {
    let cause = problem.to_string().replace(dogwatch_api::NOTHING_DONE, "");
    Problem::Unavailable(format!(
        "the removal goes on by itself, and `dogwatch events` will tell of it: {cause}"
    ))
}
