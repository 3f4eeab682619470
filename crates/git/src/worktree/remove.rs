//! Removing a worktree without losing work. Its branch always stays.
//!
//! Nothing in the worktree changes until one rename takes all of it to a private folder. Whatever fails before that
//! calls the removal off, and nothing that fails after it does.

use std::path::PathBuf;

use jiff::Timestamp;

use super::inventory::Inventory;
use super::rescue::{Plan, Rescue};
use super::save::{altered_files, save, unused_ref};
use super::{FOR_A_TREE, abandoned, lock_repository};
use crate::{Checkout, Error, Git, Work};

pub struct RemovalRequest<'a> {
    /// In the worktree's top folder.
    pub git: &'a Git,
    /// A commit that the forge has merged, and so is as good as pushed.
    pub merged: Option<&'a str>,
    pub if_work: OnUnsavedWork,
    pub intent: RemovalMode,
    /// Part of a folder's name. A try with the same label takes up where a crash left off.
    pub label: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnUnsavedWork {
    KeepTree,
    SaveUnderRef,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RemovalMode {
    Remove,
    /// Says what would come of it, and changes nothing.
    DryRun,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RemovalOutcome {
    /// It was removed now, or was gone already.
    Removed(SavedContents),
    Kept(Work),
}

/// Where the contents of a removed worktree went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedContents {
    /// The ignored files that were deleted, since they can be made again.
    pub ignored: Vec<String>,
    pub saved_as: Option<String>,
    /// A ref for each line of commits that only the worktree's own records led to.
    pub abandoned: Vec<String>,
    pub rescued: Vec<String>,
    pub rescued_to: Option<PathBuf>,
}

impl RemovalRequest<'_> {
    /// An earlier try has taken the worktree from its place.
    pub fn has_begun(&self) -> bool {
        self.rescue().folder.exists()
    }

    pub fn carry_out(&self) -> Result<RemovalOutcome, Error> {
        let root = self.git.directory();
        if self.has_begun() || !root.try_exists().map_err(Error::at(root))? {
            return Ok(RemovalOutcome::Removed(self.finish()));
        }
        let checkout = Checkout::at(root).filter(|checkout| checkout.made_for().is_some());
        let checkout = checkout
            .ok_or_else(|| Error(format!("git no longer knows {} as that worktree", root.display())))?;
        // A dry run must not make a removal or a launch fail.
        let _claim = (self.intent == RemovalMode::Remove).then(|| checkout.claim()).transpose()?;
        if checkout.own.join("locked").exists() {
            return Err(Error("it is locked, until `git worktree unlock`".to_owned()));
        }
        Ok(self.move_away(&checkout)?.unwrap_or_else(|| RemovalOutcome::Removed(self.finish())))
    }

    /// Returns the result if it stops short of the rename.
    pub(super) fn move_away(&self, checkout: &Checkout) -> Result<Option<RemovalOutcome>, Error> {
        let (git, looked_at) = (self.git.with_timeout(FOR_A_TREE), Timestamp::now());
        let mut work = Work::in_checkout(&git, checkout, self.merged)?;
        let mut inventory = Inventory::of(checkout, &work.ignored, looked_at)?;
        work.oversized = inventory.oversized();
        if !work.fits_under_a_ref() || (self.if_work == OnUnsavedWork::KeepTree && !work.is_none()) {
            return Ok(Some(RemovalOutcome::Kept(work)));
        }
        let saved_as = (!work.is_none()).then(|| unused_ref(&git));
        let Checkout { root, own, common } = checkout;
        if self.intent == RemovalMode::DryRun {
            let head = saved_as.as_ref().map(|_| git.commit("HEAD")).transpose()?.flatten();
            let mut commits = abandoned::commits(&git, common, own, self.merged)?;
            commits.retain(|commit| Some(commit) != head.as_ref());
            let abandoned = commits.iter().map(|commit| abandoned::ref_for(root, commit)).collect();
            let (ignored, rescued) = (inventory.deleted_names(), inventory.rescued_names());
            let rescued_to = (!rescued.is_empty()).then(|| self.rescue().folder);
            return Ok(Some(RemovalOutcome::Removed(SavedContents {
                ignored,
                saved_as,
                abandoned,
                rescued,
                rescued_to,
            })));
        }
        if let Some(name) = &saved_as {
            save(&git, checkout, name)?;
            altered_files(&git, name, &work)?.iter().for_each(|path| inventory.spare(&root.join(path)));
        }
        let abandoned = abandoned::save(&git, common, own, root, self.merged)?;
        let (ignored, common) = (inventory.deleted_names(), common.into());
        self.rescue()
            .begin(root, &Plan { common, saved_as, abandoned, ignored, deletable: inventory.deletable })?;
        Ok(None)
    }

    /// What can't be deleted stays in the folder, and is named with the rest.
    fn finish(&self) -> SavedContents {
        let (rescue, root) = (self.rescue(), self.git.directory());
        let mut remains = SavedContents::default();
        if let Some(Plan { common, saved_as, mut abandoned, ignored, deletable }) = rescue.plan() {
            if self.intent == RemovalMode::Remove {
                let common = PathBuf::from(common);
                // Records that stay lose nothing, and the next worktree on the branch takes them away.
                let late = lock_repository(&common)
                    .and_then(|_turn| abandoned::drop_records(self.git, &common, root, self.merged));
                abandoned.extend(late.unwrap_or_default());
                rescue.finish(&deletable);
            }
            remains = SavedContents { ignored, saved_as, abandoned, ..remains };
        }
        remains.rescued = rescue.files();
        remains.rescued_to = (!remains.rescued.is_empty()).then_some(rescue.folder);
        remains
    }

    fn rescue(&self) -> Rescue {
        Rescue::of(self.git.directory(), self.label)
    }
}
