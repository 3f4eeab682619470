//! Knowing files again as long as nothing has changed them, without reading them.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dogwatch_os::files;
use serde::{Deserialize, Serialize};

use crate::{Checkout, Error};

/// Seconds and nanoseconds.
type Time = (i64, i64);

/// A file's inode, size, modification time and change time. No program can set the last back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct FileStamp(u64, u64, Time, Option<Time>);

impl FileStamp {
    fn external(file: &Metadata) -> Self {
        Self(file.ino(), file.len(), (file.mtime(), file.mtime_nsec()), None)
    }

    fn strict(file: &Metadata) -> Self {
        Self { 3: Some((file.ctime(), file.ctime_nsec())), ..Self::external(file) }
    }
}

/// Files as they were at one time. It still holds after the folder around them is renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot(BTreeSet<FileStamp>);

impl Snapshot {
    pub(super) fn add(&mut self, file: &Metadata) {
        // Deleting one of a file's names moves the change time of the others.
        self.0.insert(if file.nlink() > 1 { FileStamp::external(file) } else { FileStamp::strict(file) });
    }

    pub(super) fn remove(&mut self, file: &Metadata) {
        self.0.remove(&FileStamp::strict(file));
        self.0.remove(&FileStamp::external(file));
    }

    pub(super) fn has(&self, file: &Metadata) -> bool {
        self.0.contains(&FileStamp::strict(file)) || self.0.contains(&FileStamp::external(file))
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        Self(&self.0 - &other.0)
    }

    /// Empty where there is no record, so that no file is taken for the set-up's.
    pub(super) fn of_set_up(checkout: &Checkout) -> Self {
        let record = fs::read(set_up_record(checkout)).unwrap_or_default();
        serde_json::from_slice(&record).unwrap_or_default()
    }

    pub(super) fn keep_as_set_up(&self, checkout: &Checkout) -> Result<(), Error> {
        write_json(&set_up_record(checkout), self)
    }
}

fn set_up_record(checkout: &Checkout) -> PathBuf {
    checkout.own.join("dogwatch-set-up.json")
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_vec(value).map_err(std::io::Error::other);
    json.and_then(|json| files::write_durably(path, &json)).map_err(Error::at(path))
}
