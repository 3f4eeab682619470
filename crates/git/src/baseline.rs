//! How a checkout stood when a session began, so that what was already uncommitted isn't taken for its work.
//!
//! It is kept in the session's folder, with copies of those files. Nothing is written to the repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_os::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::isolated::{isolate, offline};
use crate::jobs::git_in;
use crate::status::Status;
use crate::{Checkout, Error, Git};

const FOLDER: &str = "baseline";
const RECORD: &str = "record.json";
/// The agent's start waits for it.
const TO_RECORD: Duration = Duration::from_secs(5);
/// The smallest files are copied first. The others are known only for as long as they stay unchanged.
const MOST_COPIES: usize = 1000;
const MOST_COPIED_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Baseline {
    root: OsString,
    pub at: Timestamp,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// The newest commits in the reflog of `HEAD`. Git's whole seconds can't tell them from the session's first.
    pub recent: BTreeSet<String>,
    pub dirty: Vec<DirtyFile>,
    pub repositories: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DirtyFile {
    pub path: OsString,
    /// `None` if it had been deleted.
    pub stamp: Option<Stamp>,
    /// The name of its copy.
    copy: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub mode: u32,
    size: u64,
    inode: u64,
    /// No program can set this back.
    changed_at: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let stamp = |file: Metadata| Self {
            mode: file.mode(),
            size: file.len(),
            inode: file.ino(),
            changed_at: (file.ctime(), file.ctime_nsec()),
        };
        path.symlink_metadata().ok().map(stamp)
    }

    pub fn is_older_than(&self, at: Timestamp) -> bool {
        self.changed_at < (at.as_second(), at.subsec_nanosecond().into())
    }
}

impl Checkout {
    /// `folder` is the session's, which no agent can write to. A second call changes nothing.
    pub fn record_baseline(&self, git: &Git, folder: &Path) -> Result<(), Error> {
        let kept = folder.join(FOLDER);
        if kept.join(RECORD).exists() {
            return Ok(());
        }
        let (git, at) = (git_in(&offline(&git.within(TO_RECORD)), self), Timestamp::now());
        let head = git.commit("HEAD")?;
        let reflog = ["rev-list", "--walk-reflogs", "--max-count=50", "HEAD", "--"];
        let recent = head.as_ref().map(|_| git.text(&reflog)).transpose()?.unwrap_or_default();
        let (isolated, _scratch) = isolate(&git, self, head.as_deref(), folder)?;
        let status = Status::of(&isolated)?;

        let stamped = |path: &PathBuf| DirtyFile {
            stamp: Stamp::of(&self.root.join(path)),
            path: path.into(),
            copy: None,
        };
        let mut dirty = Vec::from_iter(status.dirty().into_iter().map(stamped));
        dirty.sort_by_key(|file| file.stamp.map_or(u64::MAX, |stamp| stamp.size));
        files::create_private_dir(&kept).map_err(Error::at(&kept))?;
        let mut room = MOST_COPIED_BYTES;
        for (name, file) in dirty.iter_mut().enumerate().take(MOST_COPIES) {
            let Some(size) = file.stamp.map(|stamp| stamp.size).filter(|&size| size <= room) else { break };
            room -= size;
            file.copy =
                copy(&self.root.join(&file.path), &kept.join(name.to_string()), size).ok().map(|()| name);
        }
        let baseline = Baseline {
            root: self.root.clone().into(),
            at,
            head,
            branch: git.branch()?,
            recent: recent.lines().map(str::to_owned).collect(),
            dirty,
            repositories: status.untracked_repositories.into_iter().map(OsString::from).collect(),
        };
        let json = serde_json::to_vec(&baseline).map_err(io::Error::other);
        json.and_then(|json| fs::write(kept.join(RECORD), json)).map_err(Error::at(&kept))
    }

    /// It isn't synced, so a power cut can leave none.
    pub(crate) fn baseline(&self, folder: &Path) -> Option<Baseline> {
        let baseline: Baseline =
            serde_json::from_slice(&fs::read(folder.join(FOLDER).join(RECORD)).ok()?).ok()?;
        (baseline.root == self.root).then_some(baseline)
    }
}

impl DirtyFile {
    /// What it held, or for a link where it led.
    pub fn contents(&self, folder: &Path) -> Option<Vec<u8>> {
        let contents = fs::read(folder.join(FOLDER).join(self.copy?.to_string())).ok()?;
        (contents.len() as u64 == self.stamp?.size).then_some(contents)
    }
}

fn copy(original: &Path, copy: &Path, size: u64) -> io::Result<()> {
    match original.symlink_metadata()? {
        file if file.is_symlink() => fs::write(copy, original.read_link()?.as_os_str().as_bytes()),
        file if file.is_file() => {
            io::copy(&mut File::open(original)?.take(size), &mut File::create(copy)?).map(drop)
        }
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}
