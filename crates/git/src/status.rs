//! What a worktree has that its `HEAD` doesn't.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::{Error, Git};

#[derive(Default)]
pub struct Status {
    /// `None` on a branch without commits.
    pub head: Option<String>,
    pub branch: Option<String>,
    pub has_staged: bool,
    staged: Vec<PathBuf>,
    /// These two are as against the index.
    pub modified: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    pub unmerged: Vec<PathBuf>,
    /// Without the folders that are repositories of their own.
    pub untracked: Vec<PathBuf>,
    pub untracked_repositories: Vec<PathBuf>,
}

impl Status {
    pub fn of(git: &Git) -> Result<Self, Error> {
        let records = git.records(&[
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ])?;
        let mut status = Self::default();
        for record in records.iter().map(|record| record.as_bytes()) {
            let after =
                |fields: usize| record.splitn(fields + 1, |&byte| byte == b' ').last().unwrap_or_default();
            let path = |fields| PathBuf::from(OsStr::from_bytes(after(fields)));
            let name =
                |none: &str| Some(String::from_utf8_lossy(after(2)).into_owned()).filter(|it| it != none);
            match record {
                [b'1', _, staged, unstaged, ..] => {
                    status.has_staged |= *staged != b'.';
                    status.staged.extend((*staged != b'.').then(|| path(8)));
                    match unstaged {
                        b'.' => {}
                        b'D' => status.deleted.push(path(8)),
                        _ => status.modified.push(path(8)),
                    }
                }
                [b'u', ..] => status.unmerged.push(path(10)),
                [b'?', .., b'/'] => status.untracked_repositories.push(path(1)),
                [b'?', ..] => status.untracked.push(path(1)),
                _ if record.starts_with(b"# branch.oid ") => status.head = name("(initial)"),
                _ if record.starts_with(b"# branch.head ") => status.branch = name("(detached)"),
                _ => {}
            }
        }
        Ok(status)
    }

    /// Every file that is not as it was committed.
    pub fn dirty(&self) -> BTreeSet<&PathBuf> {
        [&self.staged, &self.modified, &self.deleted, &self.unmerged, &self.untracked]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// A list for a command that was given `-z`.
pub fn nul_terminated(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    items.into_iter().flat_map(|item| [item.as_ref(), b"\0"].concat()).collect()
}
