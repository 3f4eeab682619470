//! Repositories inside a worktree, whose work no ref of the outer one could save.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::abandoned;
use super::work::{split, status};
use crate::{Checkout, Error, Git};

/// How the reflog begins an entry that made no commit.
const MOVES: &[&str] = &["clone", "checkout", "reset", "pull: Fast-forward"];

/// Submodules, and clones or worktrees at any depth of an ignored folder.
pub fn with_work(git: &Git, outer: &Checkout, ignored: &[PathBuf]) -> Result<BTreeSet<PathBuf>, Error> {
    let mut found: BTreeSet<_> =
        below(git, outer, ignored)?.iter().map(|it| within(it, &outer.root)).collect();
    found.extend(modules_with_commits(git, &outer.own)?);
    Ok(found)
}

/// A submodule's commits are among the worktree's own records, and stay there after `git rm`.
pub fn modules_with_commits(git: &Git, own: &Path) -> Result<Vec<PathBuf>, Error> {
    let (modules, mut found) = (own.join("modules"), Vec::new());
    let is_records = |folder: &Path| folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let mut folders = vec![modules.clone()];
    while let Some(folder) = folders.pop() {
        for records in topmost(&folder, is_records)? {
            if has_own_commits(&git.at(&records).with("GIT_DIR", &records).with("GIT_WORK_TREE", &records))? {
                found.push(within(&records, &modules));
            }
            folders.push(records.join("modules"));
        }
    }
    Ok(found)
}

pub fn within(path: &Path, folder: &Path) -> PathBuf {
    path.strip_prefix(folder).unwrap_or(path).to_owned()
}

fn below(git: &Git, outer: &Checkout, ignored: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut folders = submodules(git)?;
    for path in ignored {
        folders.extend(topmost(&git.directory().join(path), |folder| Checkout::at(folder).is_some())?);
    }
    let mut found = Vec::new();
    for folder in folders {
        let has_work = match Checkout::at(&folder) {
            Some(inner) => holds_work(&git.at(&folder), &inner, outer)?,
            // Git shows nothing of the files in a submodule that was never checked out.
            None => folder.read_dir().is_ok_and(|mut files| files.next().is_some()),
        };
        found.extend(has_work.then_some(folder));
    }
    Ok(found)
}

fn holds_work(git: &Git, inner: &Checkout, outer: &Checkout) -> Result<bool, Error> {
    let records_go_too = inner.common.starts_with(&outer.root) || inner.common.starts_with(&outer.own);
    let has_commits = match records_go_too {
        true => has_own_filters(git)? || has_own_commits(git)?,
        false => !abandoned::commits(git, &inner.common, &inner.own, None)?.is_empty(),
    };
    if has_commits {
        return Ok(true);
    }
    let records = status(git)?;
    let ignored = records.iter().map(|record| split(record, 3)).filter(|(code, _)| *code == b"!! ");
    let ignored: Vec<PathBuf> = ignored.map(|(_, path)| path).collect();
    Ok(ignored.len() < records.len() || !below(git, outer, &ignored)?.is_empty())
}

/// `status` would run them, and such a config may have come in an archive.
fn has_own_filters(git: &Git) -> Result<bool, Error> {
    let filters = git.find(&["config", "--show-scope", "--name-only", "--get-regexp", "^filter\\."])?;
    Ok(filters
        .unwrap_or_default()
        .lines()
        .any(|line| line.starts_with("local") || line.starts_with("worktree")))
}

/// A clone of one tag has no remote branch, so a tag counts as fetched unless its commits were made here.
/// The same goes for what only the reflog has.
fn has_own_commits(git: &Git) -> Result<bool, Error> {
    if !git.text(&["rev-list", "-1", "--all", "--not", "--remotes", "--tags"])?.is_empty() {
        return Ok(true);
    }
    let unshared = git.text(&["rev-list", "--tags", "--reflog", "--not", "--remotes"])?;
    let reflog = git.text(&["log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs"])?;
    let is_made_here = |(commit, act): (&str, &str)| {
        !act.is_empty() && !MOVES.iter().any(|it| act.starts_with(it)) && unshared.contains(commit)
    };
    Ok(reflog.lines().filter_map(|line| line.split_once(' ')).any(is_made_here))
}

pub fn submodules(git: &Git) -> Result<Vec<PathBuf>, Error> {
    let entries = git.records(&["ls-files", "-z", "--stage"])?;
    let path_in =
        |entry: &OsString| Some(split(entry, entry.as_bytes().iter().position(|&it| it == b'\t')? + 1).1);
    let paths = entries.iter().filter(|entry| entry.as_bytes().starts_with(b"160000 ")).filter_map(path_in);
    Ok(paths.map(|path| git.directory().join(path)).filter(|folder| !folder.is_symlink()).collect())
}

/// The wanted folders at or below `start`, without those inside them. No link is followed.
fn topmost(start: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    if !start.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return Ok(found);
    }
    let mut folders = WalkDir::new(start).into_iter().filter_entry(|entry| entry.file_type().is_dir());
    while let Some(folder) = folders.next() {
        let folder = folder.map_err(|error| Error(error.to_string()))?.into_path();
        if is_wanted(&folder) {
            found.push(folder);
            folders.skip_current_dir();
        }
    }
    Ok(found)
}
