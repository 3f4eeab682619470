//! What would be lost with a worktree.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::inner;
use super::inventory::MOST_RESCUED;
use super::untracked::is_unchanged_import;
use crate::{Checkout, Error, Git};

const IN_PROGRESS_MARKERS: &[&str] =
    &["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];
const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub uncommitted: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// Commits that no remote and no other branch has, unless all their work has been squashed or rebased into one.
    pub unpushed: usize,
    /// A rebase, a merge or the like.
    pub has_operation_in_progress: bool,
    /// Repositories inside it, with work of their own that no ref of this one could save.
    pub nested: Vec<PathBuf>,
    /// The ignored files and folders that would have to be rescued, largest first, if they are too large for that.
    pub oversized: Vec<PathBuf>,
    /// Ignored files count as work only if they are oversized.
    pub(super) ignored: Vec<PathBuf>,
}

impl Work {
    pub fn is_none(&self) -> bool {
        // Every field is named, so that a new kind of work can't be deleted unseen.
        let Self {
            uncommitted,
            untracked,
            unpushed,
            has_operation_in_progress,
            nested,
            oversized,
            ignored: _,
        } = self;
        [uncommitted, untracked, nested, oversized].iter().all(|paths| paths.is_empty())
            && *unpushed == 0
            && !has_operation_in_progress
    }

    pub(super) fn fits_under_a_ref(&self) -> bool {
        self.nested.is_empty() && self.oversized.is_empty()
    }

    /// What a person can do so that `rm` goes ahead.
    pub fn remedy(&self) -> &'static str {
        if !self.nested.is_empty() {
            "push or move what is in that inner repository, counting its stashes and commits that only its reflog has"
        } else if !self.oversized.is_empty() {
            "move or delete those ignored files"
        } else {
            "add --force to save that under a git ref first"
        }
    }

    /// `merged` is a commit that the forge is known to have.
    pub(super) fn in_checkout(git: &Git, checkout: &Checkout, merged: Option<&str>) -> Result<Self, Error> {
        let mut work = Self {
            unpushed: unpushed(git, checkout, merged)?,
            has_operation_in_progress: IN_PROGRESS_MARKERS
                .iter()
                .any(|name| checkout.own.join(name).exists()),
            ..Self::default()
        };
        for record in status(git)? {
            let (code, path) = split(&record, 3);
            match code {
                b"!! " => work.ignored.push(path),
                b"?? " if is_unchanged_import(checkout, &path) => {}
                // Git lists every untracked file, and a folder only if it is a repository.
                b"?? " if record.as_bytes().ends_with(b"/") => work.nested.push(path),
                b"?? " => work.untracked.push(path),
                _ => work.uncommitted.push(path),
            }
        }
        work.add_hidden_changes(git)?;
        work.nested.extend(inner::with_work(git, checkout, &work.ignored)?);
        work.ignored.extend(ignored_in_submodules(git)?);
        Ok(work)
    }

    /// `status` doesn't look at a file that a person has marked as unchanged.
    fn add_hidden_changes(&mut self, git: &Git) -> Result<(), Error> {
        for path in hidden_files(git)? {
            let mut staged = OsString::from(":0:");
            staged.push(&path);
            if git.text_about(&["hash-object", "--"], &path)? != git.text_about(&["rev-parse"], &staged)? {
                self.uncommitted.push(path);
            }
        }
        Ok(())
    }
}

/// Files that are marked `assume-unchanged` or `skip-worktree`, and are there.
pub(super) fn hidden_files(git: &Git) -> Result<Vec<PathBuf>, Error> {
    let entries = git.records(&["ls-files", "-z", "-v"])?;
    let hidden =
        entries.iter().map(|entry| split(entry, 2)).filter(|(tag, _)| matches!(*tag, b"h " | b"s " | b"S "));
    let is_there =
        |path: &PathBuf| git.directory().join(path).symlink_metadata().is_ok_and(|it| it.is_file());
    Ok(hidden.map(|(_, path)| path).filter(is_there).collect())
}

pub(super) fn status(git: &Git) -> Result<Vec<OsString>, Error> {
    let all = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=none", "--no-renames"];
    git.records(&[&["status", "--porcelain", "-z"], &all[..]].concat())
}

/// Relative to the checkout, and with those of its submodules.
pub(super) fn ignored_paths(git: &Git) -> Result<Vec<PathBuf>, Error> {
    let records = status(git)?;
    let ignored = records.iter().map(|record| split(record, 3)).filter(|(code, _)| *code == b"!! ");
    Ok(ignored.map(|(_, path)| path).chain(ignored_in_submodules(git)?).collect())
}

fn ignored_in_submodules(git: &Git) -> Result<Vec<PathBuf>, Error> {
    let mut ignored = Vec::new();
    for folder in inner::submodules(git)?.iter().filter(|folder| Checkout::at(folder).is_some()) {
        let place = inner::within(folder, git.directory());
        ignored.extend(ignored_paths(&git.at(folder))?.iter().map(|path| place.join(path)));
    }
    Ok(ignored)
}

fn unpushed(git: &Git, checkout: &Checkout, merged: Option<&str>) -> Result<usize, Error> {
    let Some(head) = git.commit("HEAD")? else { return Ok(0) };
    let branch = git.branch()?;
    let own = branch.as_ref().map(|branch| format!("--exclude={branch}"));
    let merged = merged.map(|commit| git.commit(commit)).transpose()?.flatten();
    let mut arguments = vec!["rev-list", "--count", &head, "--not", "--remotes"];
    arguments.extend(own.as_deref().into_iter().chain(["--branches"]).chain(merged.as_deref()).chain(["--"]));
    let count = git.text(&arguments)?.parse().map_err(|_| Error("git rev-list gave no count".to_owned()))?;
    Ok(if count > 0 && git.merged_into(checkout, branch.as_deref(), &head)?.is_some() { 0 } else { count })
}

pub(super) fn split(record: &OsStr, at: usize) -> (&[u8], PathBuf) {
    let (code, path) = record.as_bytes().split_at_checked(at).unwrap_or_default();
    (code, Path::new(OsStr::from_bytes(path)).to_owned())
}

/// "1 unpushed commit; untracked files (a, b)", or nothing.
impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = |what: &str, paths: &[PathBuf]| {
            let named: Vec<_> = paths.iter().take(MOST_NAMED).map(|path| path.to_string_lossy()).collect();
            let more = paths.len() - named.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            (!paths.is_empty()).then(|| format!("{what} ({}{more})", named.join(", ")))
        };
        let commits = if self.unpushed == 1 { "commit" } else { "commits" };
        let parts = [
            files("uncommitted changes", &self.uncommitted),
            files("untracked files", &self.untracked),
            (self.unpushed > 0).then(|| format!("{} unpushed {commits}", self.unpushed)),
            self.has_operation_in_progress.then(|| "a rebase, merge or bisect under way".to_owned()),
            files("work in a repository inside it", &self.nested),
            files(&format!("over {} GiB of ignored files to keep", MOST_RESCUED >> 30), &self.oversized),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
