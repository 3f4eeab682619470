//! Worktrees without a branch, which hold nobody's work: those of checks, merges and reviewers.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, files};

use super::{JobTrees, locks, records};
use crate::worktree::{REMOVED, is_cache_file, is_cache_folder};
use crate::{Checkout, Error, Git};

const LEFTOVERS_GRACE: Duration = Duration::from_secs(2);
/// `git checkout --force` ends a merge or a cherry-pick, but none of these.
const OPERATIONS: &[&str] = &["rebase-merge", "rebase-apply", "sequencer", "BISECT_START", "BISECT_LOG"];

/// Each kind has worktrees of its own, so that a merge makes no check rebuild anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScratchKind {
    Check,
    /// Apart from the checks of single jobs, or each would rewrite all the files that the batch has changed.
    CheckOfMerge,
    Merge,
}

impl ScratchKind {
    fn name(self, number: u32) -> String {
        match self {
            Self::Check => format!("check-{number}"),
            Self::CheckOfMerge => format!("check-merged-{number}"),
            Self::Merge => format!("merge-{number}"),
        }
    }
}

/// Nobody else gets it until this is dropped, by when all that was started in it must have ended.
pub struct ScratchTree {
    pub checkout: Checkout,
    pub(super) git: Git,
    /// It names its user, so that what a killed one left running can be found.
    lock: File,
}

impl Drop for ScratchTree {
    fn drop(&mut self) {
        let _ = self.lock.set_len(0);
        let _ = self.lock.unlock();
    }
}

impl JobTrees {
    /// The first free one, with exactly this commit and the build caches of its earlier users.
    ///
    /// `user` is the variable, and its value, that every process which is started in it has.
    pub fn scratch(&self, kind: ScratchKind, commit: &str, user: (&str, &str)) -> Result<ScratchTree, Error> {
        fs::create_dir_all(&self.folder).map_err(Error::at(&self.folder))?;
        let mut number = 1;
        let (checkout, lock) = loop {
            let checkout = self.place(&kind.name(number));
            match take(&checkout, user)? {
                Some(lock) => break (checkout, lock),
                None => number += 1,
            }
        };
        let git = match kind {
            ScratchKind::Check | ScratchKind::CheckOfMerge => records::git_in(&self.git, &checkout),
            ScratchKind::Merge => records::git_in(&self.git, &checkout).with("GIT_LFS_SKIP_SMUDGE", "1"),
        };
        let scratch = ScratchTree { checkout, git, lock };
        reset(&scratch.git, &scratch.checkout, commit).map(|()| scratch)
    }

    /// A reviewer's worktree with exactly this commit. One of this name is reset.
    pub fn copy(&self, name: &str, commit: &str) -> Result<Checkout, Error> {
        let checkout = self.place_of_copy(name);
        reset(&records::git_in(&self.git, &checkout), &checkout, commit).map(|()| checkout)
    }

    pub fn remove_copy(&self, name: &str) -> Result<(), Error> {
        discard(&self.place_of_copy(name))
    }

    /// Leaves those that are in use. The folder goes too if that was all.
    pub fn remove_scratch(&self, user: (&str, &str)) -> Result<(), Error> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for file in files.filter_map(|file| file.file_name().into_string().ok()) {
            let Some(name) = file.strip_suffix(".lock") else { continue };
            let number = name.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0);
            if [ScratchKind::Check, ScratchKind::CheckOfMerge, ScratchKind::Merge]
                .iter()
                .any(|kind| kind.name(number) == name)
                && let Some(_lock) = take(&self.place(name), user)?
            {
                discard(&self.place(name))?;
                records::remove(&self.folder.join(&file))?;
            }
        }
        let _ = fs::remove_dir(self.folder.join(REMOVED));
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }

    fn place_of_copy(&self, name: &str) -> Checkout {
        self.place(&format!("review-{}", name.replace('/', "+")))
    }
}

/// `None` if somebody has it.
fn take(checkout: &Checkout, (variable, value): (&str, &str)) -> Result<Option<File>, Error> {
    let path = checkout.root.with_added_extension("lock");
    let taken = files::private().read(true).open(&path).and_then(|mut lock| {
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // Pruning has deleted it meanwhile, so another could lock a new one.
        if lock.metadata()?.nlink() == 0 {
            return Ok(None);
        }
        let mut earlier = Vec::new();
        lock.read_to_end(&mut earlier)?;
        if !earlier.is_empty() {
            let marker = Some((variable.to_owned(), String::from_utf8_lossy(&earlier).into_owned()));
            let ended = Tree { marker, ..Tree::default() }.end(&Native, Duration::ZERO, LEFTOVERS_GRACE)?;
            if !ended.survivors.is_empty() {
                return Ok(None);
            }
        }
        lock.set_len(0).and_then(|()| lock.write_all_at(value.as_bytes(), 0)).map(|()| Some(lock))
    });
    taken.map_err(Error::at(&path))
}

fn reset(git: &Git, checkout: &Checkout, commit: &str) -> Result<(), Error> {
    let switch = || git.text(&["checkout", "--quiet", "--force", "--detach", commit, "--"]);
    let reuse = || {
        locks::clear_of_scratch(checkout)?;
        OPERATIONS.iter().try_for_each(|name| records::remove(&checkout.own.join(name)))?;
        checkout.forget_imported_files()?;
        switch()?;
        git.follow_with_submodules(checkout, &["--force"]);
        let imports = checkout.imports().iter().map(|path| checkout.root.join(path)).collect();
        // Ignored files go too, or a commit could pass on what an earlier one has built.
        let untracked = git.records(&["ls-files", "--others", "--directory", "-z"])?;
        untracked.iter().try_for_each(|path| sweep(&checkout.root.join(path), &imports))
    };
    if records::are_linked(checkout) && reuse().is_ok() {
        return Ok(());
    }
    // Whatever a crash or a check has done to it, a new one is right.
    discard(checkout)?;
    records::link(checkout)?;
    records::point_head(git, checkout, commit)?;
    git.text(&["read-tree", "--reset", "-u", commit]).map(drop)
}

/// Removes all but the caches that tools keep right by themselves, and the project's imported folders.
fn sweep(path: &Path, imports: &BTreeSet<PathBuf>) -> Result<(), Error> {
    let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
    let is_cache = if is_folder { is_cache_folder(path) } else { is_cache_file(path) };
    if is_cache || imports.contains(path) {
        Ok(())
    } else if is_folder && imports.iter().any(|import| import.starts_with(path)) {
        fs::read_dir(path)
            .map_err(Error::at(path))?
            .flatten()
            .try_for_each(|entry| sweep(&entry.path(), imports))
    } else {
        records::remove(path)
    }
}

fn discard(checkout: &Checkout) -> Result<(), Error> {
    records::remove(&checkout.root).and_then(|()| records::remove(&checkout.own))
}
