//! Remembering what the project's `link` and `copy` brought into a job's worktree, so that it is never committed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dogwatch_os::files;

use super::records;
use crate::status::nul_terminated;
use crate::{Checkout, Error};

impl Checkout {
    /// Before they are brought in. Those that the worktree has already, or the project lacks, won't be.
    pub fn note_imports<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Result<(), Error> {
        let (mut imports, record) = (self.imports(), self.imports_record());
        let known = imports.len();
        let is_due = |path: &&PathBuf| {
            self.root.join(path).symlink_metadata().is_err() && self.project().join(path).exists()
        };
        imports.extend(paths.filter(is_due).map(|path| plain(path)));
        if imports.len() == known {
            return Ok(());
        }
        let list = nul_terminated(imports.iter().map(|path| path.as_os_str().as_bytes()));
        files::write_durably(&record, &list).map_err(Error::at(&record))
    }

    pub(super) fn imports(&self) -> BTreeSet<PathBuf> {
        let list = fs::read(self.imports_record()).unwrap_or_default();
        let paths = list.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        paths.map(|path| OsStr::from_bytes(path).into()).collect()
    }

    /// So that they are brought in afresh. A copied folder stays, since it is most likely a cache.
    pub(super) fn forget_imported_files(&self) -> Result<(), Error> {
        self.imports().iter().try_for_each(|path| records::remove_file_in(&self.root, path))
    }

    fn imports_record(&self) -> PathBuf {
        self.own.join("dogwatch-imports")
    }
}

/// As git names it, without `./` or a last slash.
fn plain(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != std::path::Component::CurDir).collect()
}
