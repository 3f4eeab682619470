//! What `rm` is to do about a worktree, and what came of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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

/// What came of [`Effect::RemoveWorktree`].
#[derive(Clone, Debug, PartialEq)]
pub enum WorktreeOutcome {
    Removed(SavedWork),
    /// Another session is using it, and will see to it.
    InUse(String),
    /// It holds work, or git refused. Nothing in it was changed.
    Kept(String),
}

/// Where the contents of a removed worktree went.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SavedWork {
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

impl SavedWork {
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
