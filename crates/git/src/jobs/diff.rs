//! A job's changes, for a person to read. Nothing is written, and no program of the repository's is run for it.

use std::path::Path;

use super::{JobTrees, records};
use crate::{Diff, Error};

impl JobTrees {
    /// `longest` is in bytes. Binary files are in it unless they would crowd out the rest.
    pub fn diff(&self, start: &str, commit: &str, longest: usize) -> Result<Diff, Error> {
        self.git.diff_of_commits(start, commit, longest)
    }

    /// What the worktree has now, committed or not, but for its imported files. `None` if it is gone.
    pub fn diff_so_far(&self, worktree: &Path, start: &str, longest: usize) -> Result<Option<Diff>, Error> {
        let Some(checkout) = self.job_at(worktree) else { return Ok(None) };
        let git = records::git_in(&self.git, &checkout);
        // A new start may not have been merged yet, and what it adds would show as deleted.
        let base = git.fork_point(&checkout, start)?;
        git.diff_of_files(base.as_deref().unwrap_or(start), &checkout.imports(), longest).map(Some)
    }
}
