//! Sorting a worktree's files into those that can be made again and those that can't.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::caches::{is_cache_file, is_cache_folder};
use super::inner::within;
use super::untracked::is_unchanged_import;
use crate::{Checkout, Error, Snapshot};

/// In bytes. More than this would fill a disk unseen, with a worktree after each merge.
pub const MOST_RESCUED: u64 = 1 << 30;

/// All that a removal may delete. A file that is written after the inventory isn't in it, and so stays.
#[derive(Default, Serialize, Deserialize)]
pub struct Deletable {
    pub files: Snapshot,
    /// Folders that are deleted whole, relative to the worktree.
    pub caches: BTreeSet<OsString>,
}

pub struct Inventory<'a> {
    pub deletable: Deletable,
    /// The ignored files that can't be made again.
    rescued: Vec<PathBuf>,
    /// Each path that git lists as ignored, with the bytes to be rescued in it, if it has any such file.
    ignored: BTreeMap<&'a Path, Option<u64>>,
}

enum Entry<'a> {
    Cache,
    /// In this one of the paths that git lists.
    Ignored(&'a Path, Metadata),
    /// Git has it, or it counts as work.
    Other(Metadata),
}

impl<'a> Inventory<'a> {
    /// `ignored` is what git said after `looked_at`.
    pub fn of(checkout: &Checkout, ignored: &'a [PathBuf], looked_at: Timestamp) -> Result<Self, Error> {
        let set_up = Snapshot::of_set_up(checkout);
        let listed = ignored.iter().map(|path| (path.as_path(), None)).collect();
        let mut inventory = Self { deletable: Deletable::default(), rescued: Vec::new(), ignored: listed };
        walk(&checkout.root, ignored, looked_at, |path, entry| match entry {
            Entry::Cache => _ = inventory.deletable.caches.insert(path.into()),
            Entry::Ignored(listed, file) if !set_up.has(&file) && !is_unchanged_import(checkout, &path) => {
                let bytes = inventory.ignored.entry(listed).or_default().get_or_insert(0);
                *bytes = bytes.saturating_add(file.len());
                inventory.rescued.push(path);
            }
            Entry::Ignored(_, file) | Entry::Other(file) => inventory.deletable.files.add(&file),
        })?;
        Ok(inventory)
    }

    pub fn spare(&mut self, file: &Path) {
        file.symlink_metadata().iter().for_each(|file| self.deletable.files.remove(file));
    }

    /// Largest first, and none while all fit.
    pub fn oversized(&self) -> Vec<PathBuf> {
        let mut sized: Vec<_> =
            self.ignored.iter().filter_map(|(path, bytes)| Some(((*bytes)?, *path))).collect();
        if sized.iter().map(|(bytes, _)| u128::from(*bytes)).sum::<u128>() <= MOST_RESCUED.into() {
            return Vec::new();
        }
        sized.sort_by_key(|(bytes, _)| Reverse(*bytes));
        sized.into_iter().map(|(_, path)| path.to_owned()).collect()
    }

    /// The ignored paths of which nothing is kept.
    pub fn deleted_names(&self) -> Vec<String> {
        let deleted = self.ignored.iter().filter(|(_, bytes)| bytes.is_none());
        deleted.map(|(path, _)| path.to_string_lossy().into_owned()).collect()
    }

    pub fn rescued_names(&self) -> Vec<String> {
        self.rescued.iter().map(|path| path.to_string_lossy().into_owned()).collect()
    }
}

/// Without caches.
pub fn ignored_files(root: &Path, ignored: &[PathBuf]) -> Result<Snapshot, Error> {
    let mut files = Snapshot::default();
    if !ignored.is_empty() {
        walk(root, ignored, Timestamp::MAX, |_, entry| {
            if let Entry::Ignored(_, file) = entry {
                files.add(&file);
            }
        })?;
    }
    Ok(files)
}

/// Passes over whatever has changed since `looked_at`, a folder with all that is in it. No link is followed.
fn walk<'a>(
    root: &Path,
    ignored: &'a [PathBuf],
    looked_at: Timestamp,
    mut visit: impl FnMut(PathBuf, Entry<'a>),
) -> Result<(), Error> {
    let ignored: BTreeSet<&Path> = ignored.iter().map(PathBuf::as_path).collect();
    let looked_at = (looked_at.as_second(), looked_at.subsec_nanosecond().into());
    let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let (file, place) = match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok(found) => found,
            Err(error) if error.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) => {
                continue;
            }
            Err(error) => return Err(Error(error.to_string())),
        };
        let path = within(&place, root);
        let listed = path.ancestors().find_map(|folder| ignored.get(folder).copied());
        // Git lists the contents of a cache that has its own `.gitignore`, and not the folder.
        let is_in_cache = || lies_in_cache(&place, root) && listed == Some(&*path);
        let is_cache = || if file.is_dir() { is_cache_folder(&place) } else { is_cache_file(&place) };
        let is_cache = listed.is_some() && (is_cache() || is_in_cache());
        let is_new = (file.ctime(), file.ctime_nsec()) >= looked_at;
        if file.is_dir() && (is_cache || is_new) {
            entries.skip_current_dir();
        }
        match listed {
            _ if is_cache => visit(path, Entry::Cache),
            _ if is_new || !(file.is_file() || file.is_symlink()) => {}
            Some(listed) => visit(path, Entry::Ignored(listed, file)),
            None => visit(path, Entry::Other(file)),
        }
    }
    Ok(())
}

fn lies_in_cache(place: &Path, root: &Path) -> bool {
    place.parent().is_some_and(|folder| folder != root && is_cache_folder(folder))
}
