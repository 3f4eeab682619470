//! Getting commits, refs and checkouts onto the disk.
//!
//! Git before 2.36 syncs no loose object or ref, an agent's git doesn't by default, and none syncs a folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_os::files;
use walkdir::WalkDir;

use crate::{Checkout, Error, Git};

/// More files than this are synced sooner with their whole file system.
const MOST_ONE_BY_ONE: usize = 64;

/// The objects that `commit` has and `known` lacks.
pub fn sync_objects(git: &Git, checkout: &Checkout, commit: &str, known: &str) -> Result<(), Error> {
    let listed =
        git.text(&["rev-list", "--objects", "--no-object-names", commit, &format!("^{known}"), "--"])?;
    let objects = checkout.common.join("objects");
    let loose = listed.lines().filter_map(|id| id.split_at_checked(2));
    let loose = loose.flat_map(|(folder, rest)| [objects.join(folder).join(rest), objects.join(folder)]);
    sync_all(&objects, loose.chain([objects.clone()]))
}

pub fn sync_ref(checkout: &Checkout, name: &str) -> Result<(), Error> {
    let common = &checkout.common;
    if checkout.has_reftable() {
        return sync_all(common, all_in(&common.join("reftable")));
    }
    let (file, refs) = (common.join(name), common.join("refs"));
    sync_all(common, file.ancestors().take_while(|path| *path != refs).map(Path::to_owned))
}

/// A power cut would leave its files empty, and that would be committed as the agent's work.
pub fn sync_worktree(Checkout { root, own, .. }: &Checkout) -> Result<(), Error> {
    [root, own]
        .into_iter()
        .try_for_each(|top| sync_all(top, all_in(top).chain(top.parent().map(Path::to_owned))))
}

fn all_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|it| it.file_type().is_file() || it.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

/// They are on the file system of `place`. Those that don't exist are passed over, as a packed object doesn't.
pub fn sync_all(place: &Path, paths: impl Iterator<Item = PathBuf>) -> Result<(), Error> {
    let some: Vec<PathBuf> = paths.take(MOST_ONE_BY_ONE + 1).collect();
    if some.len() > MOST_ONE_BY_ONE {
        return files::sync_file_system(place).map_err(Error::at(place));
    }
    for path in BTreeSet::from_iter(some).iter().rev().filter(|path| !path.is_symlink()) {
        match File::open(path).and_then(|file| file.sync_all()) {
            // Some file systems can't sync a folder.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidInput) => {}
            synced => synced.map_err(Error::at(path))?,
        }
    }
    Ok(())
}
