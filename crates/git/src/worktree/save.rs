//! Saving the uncommitted and unpushed work of a worktree under a git ref.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jiff::Timestamp;

use super::create::first_free;
use super::short_name;
use super::work::{hidden_files, split};
use crate::{Checkout, Error, Git, Work};

pub const SAVED_REFS: &str = "refs/dogwatch/saved";
/// In UTC, at the end of a saved ref's name.
pub const SAVED_TIME: &str = "%Y%m%d-%H%M%S";

pub(super) fn unused_ref(git: &Git) -> String {
    let (name, now) = (short_name(git.directory()), Timestamp::now().strftime(SAVED_TIME));
    first_free(&format!("{SAVED_REFS}/{name}-{now}"), |name| git.commit(name).is_ok_and(|it| it.is_some()))
}

/// The changed files that `saved` doesn't hold as they are, because git converted or filtered them.
pub(super) fn altered_files(git: &Git, saved: &str, work: &Work) -> Result<Vec<PathBuf>, Error> {
    let mut sizes = BTreeMap::new();
    for entry in git.records(&["ls-tree", "-r", "-z", "--long", saved])? {
        let Some(tab) = entry.as_bytes().iter().position(|&byte| byte == b'\t') else { continue };
        let (fields, path) = split(&entry, tab + 1);
        let size = String::from_utf8_lossy(fields).split_whitespace().last().and_then(|it| it.parse().ok());
        sizes.extend(size.map(|size: u64| (path, size)));
    }
    let is_altered = |path: &&PathBuf| {
        let file = git.directory().join(path).symlink_metadata();
        file.is_ok_and(|file| file.is_file() && sizes.get(*path) != Some(&file.len()))
    };
    Ok(work.uncommitted.iter().chain(&work.untracked).filter(is_altered).cloned().collect())
}

/// The changes that a rebase or a merge has put aside until it ends. No ref holds them.
fn autostash(git: &Git, checkout: &Checkout) -> Result<Option<String>, Error> {
    let read = |folder| fs::read_to_string(checkout.own.join(folder).join("autostash")).ok();
    git.commit(
        ["rebase-merge", "rebase-apply"]
            .into_iter()
            .find_map(read)
            .as_deref()
            .map_or("MERGE_AUTOSTASH", str::trim),
    )
}

/// A commit of the files as they are, on top of `HEAD`. Further parents are what was only staged, and an autostash.
pub(super) fn save(git: &Git, checkout: &Checkout, name: &str) -> Result<(), Error> {
    let identity = [("NAME", "dogwatch"), ("EMAIL", "dogwatch@localhost")];
    let git = identity.into_iter().fold(git.clone(), |git, (part, value)| {
        git.with(&format!("GIT_AUTHOR_{part}"), value).with(&format!("GIT_COMMITTER_{part}"), value)
    });
    let commit = |tree: &str, parents: &[String], message: &str| {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        git.text(&Vec::from_iter(
            ["commit-tree", "--no-gpg-sign", "-m", message, tree].into_iter().chain(parents),
        ))
    };
    let index = checkout.own.join("dogwatch-index");
    // Only a removal uses it, and one that was killed would stand in the way of every later one.
    let _ = fs::remove_file(index.with_added_extension("lock"));
    fs::copy(checkout.own.join("index"), &index).map_err(Error::at(&index))?;
    let spare = git.clone().with("GIT_INDEX_FILE", &index);
    let mut parents = Vec::from_iter(git.commit("HEAD")?);
    // An index with conflicts has no tree, and its sides are in commits anyway.
    if let Ok(staged) = spare.text(&["write-tree"])
        && git.text(&["rev-parse", "HEAD^{tree}"]).ok().as_ref() != Some(&staged)
    {
        parents.push(commit(&staged, &parents, "What was staged")?);
    }
    parents.extend(autostash(&git, checkout)?);
    for path in hidden_files(&spare)? {
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            spare.text_about(&["update-index", flag, "--"], &path)?;
        }
    }
    spare.text(&["add", "--all", "--sparse"])?;
    let message = format!("Work left in {}", checkout.root.display());
    let saved = commit(&spare.text(&["write-tree"])?, &parents, &message)?;
    // The empty old value refuses a ref that exists.
    git.text(&["update-ref", name, &saved, ""]).map(drop)
}
