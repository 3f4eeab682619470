//! What would be lost with a worktree.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::furnish::is_only_furniture;
use super::inner;
use crate::{Checkout, Error, Git};

const HALF_DONE: &[&str] =
    &["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];
const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub uncommitted: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// Commits that no remote and no other branch has.
    pub unpushed: usize,
    /// A rebase, a merge or the like.
    pub is_half_done: bool,
    /// Repositories inside it, with work of their own that no ref of this one could save.
    pub nested: Vec<PathBuf>,
    /// No work, but they go too.
    pub ignored: Vec<PathBuf>,
    /// Untracked, and the same as in the project.
    pub(super) furniture: Vec<PathBuf>,
    pub(super) has_submodules: bool,
}

impl Work {
    pub fn is_none(&self) -> bool {
        // Every field is named, so that a new kind of work can't be deleted unseen.
        let Self {
            uncommitted,
            untracked,
            unpushed,
            is_half_done,
            nested,
            ignored: _,
            furniture: _,
            has_submodules: _,
        } = self;
        uncommitted.is_empty() && untracked.is_empty() && nested.is_empty() && *unpushed == 0 && !is_half_done
    }

    /// `merged` is a commit that the forge is known to have.
    pub(super) fn in_checkout(git: &Git, checkout: &Checkout, merged: Option<&str>) -> Result<Self, Error> {
        let mut work = Self {
            unpushed: unpushed(git, merged)?,
            is_half_done: HALF_DONE.iter().any(|name| checkout.own.join(name).exists()),
            ..Self::default()
        };
        for record in status(git)? {
            let (code, path) = split(&record, 3);
            let is_furniture =
                || is_only_furniture(&checkout.root.join(&path), &checkout.project().join(&path));
            match code {
                b"!! " if is_furniture() => {}
                b"!! " => work.ignored.push(path),
                b"?? " if is_furniture() => work.furniture.push(path),
                // Git lists every untracked file, and a folder only if it is a repository.
                b"?? " if record.as_bytes().ends_with(b"/") => work.nested.push(path),
                b"?? " => work.untracked.push(path),
                _ => work.uncommitted.push(path),
            }
        }
        work.add_hidden_changes(git)?;
        work.nested.extend(inner::with_work(git, checkout, &work.ignored)?);
        work.has_submodules = inner::has_submodules(git, checkout)?;
        Ok(work)
    }

    /// `status` takes a person's word that a file is unchanged.
    fn add_hidden_changes(&mut self, git: &Git) -> Result<(), Error> {
        for path in hidden_files(git)? {
            let name = path.to_string_lossy();
            if git.text(&["hash-object", "--", &name])? != git.text(&["rev-parse", &format!(":0:{name}")])? {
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

pub(super) fn unpushed(git: &Git, merged: Option<&str>) -> Result<usize, Error> {
    let Some(head) = git.commit("HEAD")? else { return Ok(0) };
    let own = git.branch()?.map(|branch| format!("--exclude={branch}"));
    let merged = merged.map(|commit| git.commit(commit)).transpose()?.flatten();
    let mut arguments = vec!["rev-list", "--count", &head, "--not", "--remotes"];
    arguments.extend(own.as_deref().into_iter().chain(["--branches"]).chain(merged.as_deref()).chain(["--"]));
    git.text(&arguments)?.parse().map_err(|_| Error("git rev-list gave no count".to_owned()))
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
            self.is_half_done.then(|| "a rebase, merge or bisect under way".to_owned()),
            files("work in a repository inside it", &self.nested),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
