//! A session's worktree, and removing it. Git is slow, so that is done off the engine's thread.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dogwatch_core::{Goal, Reason, RemovalTrigger, SavedWork, Session, WorktreeOrder, WorktreeOutcome};
use dogwatch_git::{
    Checkout, Git, OnUnsavedWork, RemovalMode, RemovalOutcome, RemovalRequest, SavedContents,
};
use jiff::Timestamp;

use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// No list of files or refs in an event or a reply is longer.
const MAX_LISTED: usize = 100;

/// All that another thread needs to remove a worktree.
pub struct SessionWorktree {
    pub path: PathBuf,
    /// The name of a session that still needs it.
    used_by: Option<String>,
    env: BTreeMap<String, String>,
    merged: Option<String>,
    label: String,
}

#[derive(Clone)]
pub struct WorktreeResult {
    pub path: PathBuf,
    pub outcome: WorktreeOutcome,
    /// What a person can do about a worktree that was kept.
    pub remedy: &'static str,
}

impl SessionWorktree {
    /// `None` if the session has no worktree. Any of `sessions` may still need it.
    pub fn of<'a>(
        supervised: &Supervised,
        mut sessions: impl Iterator<Item = &'a Session>,
        occasion: RemovalTrigger,
    ) -> Option<Self> {
        let session = &supervised.session;
        let path = session.tracking().worktree.clone()?;
        let user = sessions.find(|other| other.keeps_worktree_of(session, &path, occasion));
        Some(Self {
            used_by: user.map(|user| user.name.clone()),
            env: supervised.setup().env,
            merged: session.tracking().merged_head().map(str::to_owned),
            label: label_of_removal(session),
            path,
        })
    }

    pub fn dispose(&self, order: WorktreeOrder, intent: RemovalMode) -> WorktreeResult {
        let if_work = if order == WorktreeOrder::SaveAndRemove {
            OnUnsavedWork::SaveUnderRef
        } else {
            OnUnsavedWork::KeepTree
        };
        let git = &Git::new(&self.path, &self.env);
        let disposal =
            RemovalRequest { git, merged: self.merged.as_deref(), if_work, intent, label: &self.label };
        // A removal that an earlier daemon began is finished, even if another session has come to use the worktree.

        let (outcome, remedy) = match self.used_by.as_ref().filter(|_| !disposal.has_begun()) {
            Some(user) => (WorktreeOutcome::InUse(format!("{user} is using it")), ""),
            None => match disposal.carry_out() {
                Ok(RemovalOutcome::Removed(remains)) => (WorktreeOutcome::Removed(salvage(remains)), ""),
                Ok(RemovalOutcome::Kept(work)) => {
                    (WorktreeOutcome::Kept(format!("it has {work}")), work.remedy())
                }
                Err(error) => (WorktreeOutcome::Kept(error.0), "put that right"),
            },
        };
        WorktreeResult { path: self.path.clone(), outcome, remedy }
    }
}

fn salvage(SavedContents { ignored, saved_as, abandoned, rescued, rescued_to }: SavedContents) -> SavedWork {
    let listed = |mut names: Vec<String>| {
        let more = names.drain(MAX_LISTED.min(names.len())..).count();
        names.extend((more > 0).then(|| format!("and {more} more")));
        names
    };
    SavedWork {
        ignored: listed(ignored),
        saved_as,
        abandoned: listed(abandoned),
        rescued: listed(rescued),
        rescued_to,
    }
}

/// Names one removal, and stays the same across its retries.
pub fn label_of_removal(session: &Session) -> String {
    let since = session.removal().map_or_else(Timestamp::now, |removal| removal.since);
    format!("{}-{}", since.strftime("%Y%m%d-%H%M%S"), session.id.short())
}

pub fn worktree_around(directory: &Path) -> Option<PathBuf> {
    Checkout::around(directory).filter(|checkout| checkout.made_for().is_some()).map(|checkout| checkout.root)
}

pub fn git_dir_of_worktree(directory: &Path) -> Option<PathBuf> {
    Checkout::around(directory).filter(|it| it.made_for().is_some()).map(|it| it.git_dir().to_owned())
}

/// Refuses to resume a session whose worktree was removed after its merge, since it could only fail.
pub fn check_not_cleaned_up(session: &Session) -> Result<(), Problem> {
    match &session.tracking().branch {
        Some(branch) if session.goal() == Goal::Rest(Reason::Merged) && !session.spec.cwd.exists() => {
            Err(Problem::Conflict(format!(
                "the worktree of {} was removed after the merge; `dogwatch run {} --worktree {}` makes it again",
                session.name,
                session.spec.agent,
                shlex::try_quote(branch).unwrap_or_default()
            ).into()))
        }
        _ => Ok(()),
    }
}
