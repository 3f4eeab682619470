//! Commits that only a worktree's own records lead to: its `HEAD`, its reflog and its private refs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{in_records, inner, short_name};
use crate::{Error, Git};

pub const ABANDONED_REFS: &str = "refs/dogwatch/abandoned";
const HEADS: &[&str] =
    &["HEAD", "ORIG_HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "MERGE_AUTOSTASH"];
const PRIVATE_REFS: &[&str] = &["refs/worktree", "refs/bisect", "refs/rewritten"];
/// Refs that outlast the worktree.
const DURABLE_REFS: &[&str] = &["--branches", "--tags", "--remotes", "--glob=refs/dogwatch"];
/// Well within any system's limit on a command line.
const AT_ONCE: usize = 1000;

/// The newest commit of each such line. `merged` is one that the forge is known to have.
pub fn commits(git: &Git, common: &Path, own: &Path, merged: Option<&str>) -> Result<Vec<String>, Error> {
    let known = Vec::from_iter(known_to(&in_records(git, own))?);
    let (mut lost, mut parents) = (BTreeSet::new(), BTreeSet::new());
    for some in known.chunks(AT_ONCE) {
        let mut arguments = vec!["rev-list", "--ignore-missing", "--parents"];
        arguments.extend(some.iter().map(String::as_str));
        arguments.extend(["--not"].iter().chain(DURABLE_REFS).copied().chain(merged).chain(["--"]));
        for line in in_records(git, common).text(&arguments)?.lines() {
            let mut commits = line.split(' ').map(str::to_owned);
            lost.extend(commits.next());
            parents.extend(commits);
        }
    }
    Ok(lost.difference(&parents).cloned().collect())
}

fn known_to(own: &Git) -> Result<BTreeSet<String>, Error> {
    let mut lines = own.text(&[&["for-each-ref", "--format=%(objectname)"], PRIVATE_REFS].concat())? + "\n";
    lines += &own.text(&[&["rev-list", "--no-walk", "--ignore-missing"], HEADS, &["--"]].concat())?;
    let mut known: BTreeSet<String> = lines.split_whitespace().map(str::to_owned).collect();
    match fs::read(own.directory().join("logs/HEAD")) {
        // Git shows no reflog while `HEAD` is on a branch without commits.
        Ok(reflog) => {
            let reflog = String::from_utf8_lossy(&reflog);
            let is_commit = |word: &&str| word.len() >= 40 && word.bytes().all(|it| it.is_ascii_hexdigit());
            let commits = reflog.lines().flat_map(|line| line.split(' ').take(2)).filter(is_commit);
            known.extend(commits.map(str::to_owned));
        }
        Err(_) => {
            let reflog = own.text(&["rev-list", "--walk-reflogs", "--ignore-missing", "HEAD", "--"])?;
            known.extend(reflog.lines().map(str::to_owned));
        }
    }
    Ok(known)
}

pub fn ref_for(root: &Path, commit: &str) -> String {
    format!("{ABANDONED_REFS}/{}/{commit:.12}", short_name(root))
}

/// Gives each abandoned line of commits a ref, and returns the refs.
pub fn save(
    git: &Git,
    common: &Path,
    own: &Path,
    root: &Path,
    merged: Option<&str>,
) -> Result<Vec<String>, Error> {
    let keep = |commit: &String| {
        let name = ref_for(root, commit);
        // The reflog tells `prune` the ref's age.
        in_records(git, common).text(&["update-ref", "--create-reflog", &name, commit]).map(|_| name)
    };
    commits(git, common, own, merged)?.iter().map(keep).collect()
}

/// Has git forget a worktree whose folder is gone. Returns the refs that were made to keep its commits.
pub fn drop_records(
    git: &Git,
    common: &Path,
    root: &Path,
    merged: Option<&str>,
) -> Result<Vec<String>, Error> {
    let Some(own) = records_of(common, root).filter(|_| root.symlink_metadata().is_err()) else {
        return Ok(Vec::new());
    };
    if let Some(module) = inner::modules_with_commits(git, &own)?.first() {
        let records = own.join("modules").join(module);
        return Err(Error(format!(
            "{} is gone, but a submodule's unpushed commits are still in {}; push or move them",
            root.display(),
            records.display()
        )));
    }
    let saved = save(git, common, &own, root, merged)?;
    in_records(git, common).text_about(&["worktree", "remove", "--"], root).map(|_| saved)
}

fn records_of(common: &Path, root: &Path) -> Option<PathBuf> {
    let is_its = |own: &PathBuf| {
        let pointer = fs::read_to_string(own.join("gitdir")).unwrap_or_default();
        // The pointer may be relative, and only the folder above the worktree is left to resolve.
        let place = own.join(pointer.trim_end_matches(['\r', '\n']));
        let above = |path: &Path| path.parent().map(|it| it.canonicalize().unwrap_or_else(|_| it.to_owned()));
        place.parent().is_some_and(|its| its.file_name() == root.file_name() && above(its) == above(root))
    };
    fs::read_dir(common.join("worktrees")).ok()?.flatten().map(|entry| entry.path()).find(is_its)
}
