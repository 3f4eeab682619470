//! Removing a worktree without losing work. Its branch always stays.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::FOR_A_TREE;
use super::work::hidden_files;
use crate::{Checkout, Error, Git, Work};

pub struct Disposal<'a> {
    /// In the worktree's top folder.
    pub git: &'a Git,
    /// A commit that the forge has merged, and so is as good as pushed.
    pub merged: Option<&'a str>,
    pub if_work: IfWork,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfWork {
    KeepTree,
    SaveUnderRef,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Remove,
    /// Says what would come of it, and changes nothing.
    Foresee,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Disposed {
    /// Or it was gone already.
    Removed {
        saved_as: Option<String>,
        ignored: Vec<PathBuf>,
    },
    Kept(Work),
}

impl Disposal<'_> {
    pub fn carry_out(&self) -> Result<Disposed, Error> {
        let (git, root) = (self.git.patient(FOR_A_TREE), self.git.directory());
        if !root.try_exists().map_err(Error::at(root))? {
            return Ok(Disposed::Removed { saved_as: None, ignored: Vec::new() });
        }
        let checkout = Checkout::at(root).filter(|checkout| checkout.made_for().is_some());
        let checkout = checkout
            .ok_or_else(|| Error(format!("git no longer knows {} as that worktree", root.display())))?;
        let _claim = checkout.claim()?;
        if checkout.own.join("locked").exists() {
            return Err(Error("it is locked, until `git worktree unlock`".to_owned()));
        }
        let work = Work::in_checkout(&git, &checkout, self.merged)?;
        if !work.nested.is_empty() || (self.if_work == IfWork::KeepTree && !work.is_none()) {
            return Ok(Disposed::Kept(work));
        }
        let saved_as = (!work.is_none()).then(|| ref_for(root));
        if self.intent == Intent::Remove {
            for path in work.furniture.iter().map(|path| root.join(path)) {
                fs::remove_file(&path).map_err(Error::at(&path))?;
            }
            saved_as.as_deref().map(|name| save(&git, &checkout, name)).transpose()?;
            // Unforced, git looks once more for changes. It never removes submodules unforced.
            let force = (saved_as.is_some() || work.has_submodules).then_some("--force");
            let (_turn, place) = (checkout.await_turn()?, root.to_string_lossy());
            let arguments = ["worktree", "remove"].into_iter().chain(force).chain(["--", &place]);
            checkout.repository(&git).text(&Vec::from_iter(arguments))?;
        }
        Ok(Disposed::Removed { saved_as, ignored: work.ignored })
    }
}

fn ref_for(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy().replace('.', "-");
    format!("refs/dogwatch/saved/{name}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S"))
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
fn save(git: &Git, checkout: &Checkout, name: &str) -> Result<(), Error> {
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
            spare.text(&["update-index", flag, "--", &path.to_string_lossy()])?;
        }
    }
    spare.text(&["add", "--all", "--sparse"])?;
    let message = format!("Work left in {}", checkout.root.display());
    let saved = commit(&spare.text(&["write-tree"])?, &parents, &message)?;
    // The empty old value refuses a ref that exists.
    git.text(&["update-ref", name, &saved, ""]).map(drop)
}
