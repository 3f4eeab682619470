//! The refs that sessions leave in a repository: the branches that dogwatch made for them, and their saved work.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::branches::full_ref;
use crate::worktree::{ABANDONED_REFS, SAVED_REFS, SAVED_TIME, lock_repository};
use crate::{Checkout, Error, JobTrees};

#[derive(Clone, Debug, PartialEq)]
pub struct MergedBranch {
    pub name: String,
    pub commit: String,
    /// The short name of a branch that has its work.
    pub into: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedRef {
    /// In full.
    pub name: String,
    pub commit: String,
    pub saved_at: Timestamp,
}

impl JobTrees {
    /// Those that dogwatch made for sessions, and whose work another branch has.
    pub fn merged_branches(&self) -> Result<Vec<MergedBranch>, Error> {
        let mut merged = Vec::new();
        for (name, commit) in self.git.tips_of(&self.git.made_branches()?)? {
            if let Some(into) = self.git.merged_into(&self.main, Some(&name), &commit)? {
                merged.push(MergedBranch { name, commit, into });
            }
        }
        Ok(merged)
    }

    /// The checkout that is on the branch or was made for it. Git still counts one whose folder is missing.
    pub fn user_of(&self, branch: &str) -> Result<Option<PathBuf>, Error> {
        let (listed, line) = (self.git.text(&["worktree", "list", "--porcelain"])?, full_ref(branch));
        let uses_it = |entry: &str| {
            let root = PathBuf::from(entry.lines().next()?.strip_prefix("worktree ")?);
            let is_on_it = entry.lines().any(|it| it.strip_prefix("branch ") == Some(&line));
            let made_for = Checkout::at(&root).and_then(|checkout| checkout.made_for());
            (is_on_it || made_for.as_deref() == Some(branch)).then_some(root)
        };
        listed.split("\n\n").find_map(uses_it).map_or_else(|| self.checkout_of(branch), |it| Ok(Some(it)))
    }

    /// Refuses one that has moved or been checked out since it was listed.
    pub fn delete_merged(&self, MergedBranch { name, commit, .. }: &MergedBranch) -> Result<(), Error> {
        // A launch may be making a worktree for it.
        let _turn = lock_repository(&self.main.common)?;
        self.delete_branch(name, commit)?;
        let forgotten = self.git.text(&["config", "--local", "--remove-section", &format!("branch.{name}")]);
        // Its settings would claim the next branch of that name.
        forgotten.map(drop).or_else(|error| {
            self.git
                .text(&["update-ref", "--no-deref", &full_ref(name), commit, ""])
                .map_or(Ok(()), |_| Err(error))
        })
    }

    /// What removals have saved: uncommitted work, and commits that no branch had.
    pub fn saved_refs(&self) -> Result<Vec<SavedRef>, Error> {
        let format = "--format=%(refname) %(objectname)";
        let listed = self.git.text(&["for-each-ref", format, SAVED_REFS, ABANDONED_REFS])?;
        let read = |line: &str| {
            let (name, commit) = line.split_once(' ')?;
            // A commit may be much older than its ref, so one of unknown age stays.
            let saved_at = time_in(name).or_else(|| self.last_written(name))?;
            Some(SavedRef { name: name.to_owned(), commit: commit.to_owned(), saved_at })
        };
        Ok(listed.lines().filter_map(read).collect())
    }

    pub fn delete_saved(&self, SavedRef { name, commit, .. }: &SavedRef) -> Result<(), Error> {
        self.git.text(&["update-ref", "--no-deref", "-d", name, commit]).map(drop)
    }

    fn last_written(&self, name: &str) -> Option<Timestamp> {
        let newest = ["log", "--no-show-signature", "-1", "--walk-reflogs", "--date=unix", "--format=%gd"];
        let entry = self.git.text(&[&newest[..], &[name, "--"]].concat()).ok()?;
        Timestamp::from_second(entry.rsplit_once("@{")?.1.strip_suffix('}')?.parse().ok()?).ok()
    }
}

/// The time that ends a saved ref's name.
fn time_in(name: &str) -> Option<Timestamp> {
    let name = name.strip_prefix(SAVED_REFS)?;
    let end = name.get(name.len().checked_sub("20270102-030405".len())?..)?;
    TimeZone::UTC.to_timestamp(DateTime::strptime(SAVED_TIME, end).ok()?).ok()
}
