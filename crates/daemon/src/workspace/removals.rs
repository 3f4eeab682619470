//! The removals that are under way, and the requests that wait for them.

use std::collections::HashMap;
use std::path::PathBuf;

use dogwatch_core::{Session, SessionId, WorktreeOrder};
use dogwatch_git::RemovalMode;
use jiff::Timestamp;
use tokio::sync::oneshot;

use super::worktrees::{SessionWorktree, WorktreeResult, label_of_removal};
use crate::problem::Problem;
use crate::report::ReportSender;

/// The session as it was last, and what became of its worktree.
pub type Removed = Result<(Session, Option<WorktreeResult>), Problem>;

/// What became of the worktree of a session that is being removed.
pub struct RemovalReport {
    pub session: SessionId,
    pub worktree: WorktreeResult,
}

pub struct Removals {
    worktrees: PathBuf,
    waiting: HashMap<SessionId, Waiting>,
    runtime: tokio::runtime::Handle,
    reports: ReportSender<RemovalReport>,
}

/// The requests that wait for one session's removal. It goes on without them.
#[derive(Default)]
struct Waiting {
    replies: Vec<oneshot::Sender<Removed>>,
    worktree: Option<WorktreeResult>,
}

impl Removals {
    pub fn new(worktrees: PathBuf, reports: ReportSender<RemovalReport>) -> Self {
        Self { worktrees, waiting: HashMap::new(), runtime: tokio::runtime::Handle::current(), reports }
    }

    /// The receiver fires once the removal is finished or called off.
    pub fn wait_for(&mut self, id: SessionId) -> oneshot::Receiver<Removed> {
        let (reply, removed) = oneshot::channel();
        self.waiting.entry(id).or_default().replies.push(reply);
        removed
    }

    pub fn remove_worktree(&self, session: SessionId, tree: SessionWorktree, order: WorktreeOrder) {
        let reports = self.reports.clone();
        self.runtime.spawn_blocking(move || {
            reports.send(RemovalReport { session, worktree: tree.dispose(order, RemovalMode::Remove) });
        });
    }

    pub fn note_worktree(&mut self, id: &SessionId, worktree: WorktreeResult) {
        if let Some(waiting) = self.waiting.get_mut(id) {
            waiting.worktree = Some(worktree);
        }
    }

    /// Answers all who wait for this session.
    pub fn answer(&mut self, id: &SessionId, result: Result<Session, Problem>) {
        let Waiting { replies, worktree } = self.waiting.remove(id).unwrap_or_default();
        for reply in replies {
            let _ = reply.send(result.clone().map(|session| (session, worktree.clone())));
        }
    }

    /// Deletes the files that removals before `oldest` rescued, but for those that are still under way.
    pub fn expire_rescued_files<'a>(&self, sessions: impl Iterator<Item = &'a Session>, oldest: Timestamp) {
        let under_way: Vec<_> = sessions.filter(|it| it.removal().is_some()).map(label_of_removal).collect();
        let home = self.worktrees.clone();
        self.runtime.spawn_blocking(move || {
            for error in dogwatch_git::expire_rescued(&home, oldest, &under_way) {
                tracing::error!(%error, "can't delete the old files of a removed worktree");
            }
        });
    }
}
