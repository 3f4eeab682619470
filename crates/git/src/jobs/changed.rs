//! The files that differ between two commits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::branches::lines;
use crate::{Error, Git};

/// A larger file counts as binary, so it is neither compared by lines nor read.
const LARGEST_TEXT: &str = "core.bigFileThreshold=4m";
const SUBMODULE: &str = "160000";

#[derive(Clone, Debug, PartialEq)]
pub struct ChangedFile {
    pub path: PathBuf,
    /// The same as `path` unless it was renamed.
    pub old_path: PathBuf,
    /// The insertions and deletions. `None` for a binary file.
    pub lines: Option<(u64, u64)>,
    /// The mode and the blob, on each side that has the file.
    pub(super) old: Option<(String, String)>,
    pub(super) new: Option<(String, String)>,
}

impl ChangedFile {
    pub fn is_added(&self) -> bool {
        self.old.is_none()
    }

    pub fn is_deleted(&self) -> bool {
        self.new.is_none()
    }

    /// It was only renamed, or given another mode.
    pub fn has_same_contents(&self) -> bool {
        self.old.as_ref().zip(self.new.as_ref()).is_some_and(|((_, old), (_, new))| old == new)
    }

    pub fn is_text(&self) -> bool {
        self.lines.is_some() && self.old.iter().chain(&self.new).all(|(mode, _)| mode != SUBMODULE)
    }
}

impl Git {
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<ChangedFile>, Error> {
        let arguments =
            ["diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--no-textconv", from, to, "--"];
        let mut records = self.clone().with_setting(LARGEST_TEXT).records(&arguments)?.into_iter();
        let (mut files, mut counted) = (Vec::<ChangedFile>::new(), 0);
        while let Some(record) = records.next() {
            let text = record.to_string_lossy();
            if let Some(raw) = text.strip_prefix(':')
                && let [old_mode, new_mode, old, new, status] = raw.split(' ').collect::<Vec<_>>()[..]
            {
                let side =
                    |mode: &str, blob: &str| (mode != "000000").then(|| (mode.to_owned(), blob.to_owned()));
                let old_path = PathBuf::from(records.next().unwrap_or_default());
                let renamed = status.starts_with('R').then(|| records.next()).flatten();
                let path = renamed.map_or_else(|| old_path.clone(), PathBuf::from);
                let (old, new) = (side(old_mode, old), side(new_mode, new));
                files.push(ChangedFile { path, old_path, lines: None, old, new });
            } else if let [insertions, deletions, path] = text.splitn(3, '\t').collect::<Vec<_>>()[..]
                && let Some(file) = files.get_mut(counted)
            {
                file.lines = insertions.parse().ok().zip(deletions.parse().ok());
                counted += 1;
                // The two names of a renamed file follow.
                if path.is_empty() {
                    records.nth(1);
                }
            }
        }
        Ok(files)
    }

    /// The old and the new text of each file that [is text](ChangedFile::is_text). A side that lacks it is empty.
    pub fn texts_of(&self, files: &[&ChangedFile]) -> Result<Vec<[String; 2]>, Error> {
        let sides = || files.iter().map(|file| [&file.old, &file.new]);
        let blobs = lines(sides().flatten().flatten().map(|(_, blob)| blob.as_str()));
        let output = self.bytes_for(&["cat-file", "--batch=%(objectsize)"], blobs)?;
        let mut rest = &output[..];
        let mut next = || {
            let (size, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let (text, after) =
                after.split_at_checked(OsStr::from_bytes(size).to_str()?.trim().parse().ok()?)?;
            rest = after.get(1..)?;
            Some(String::from_utf8_lossy(text).into_owned())
        };
        let mut text = |side: &Option<_>| if side.is_some() { next() } else { Some(String::new()) };
        let texts: Option<_> = sides().map(|[old, new]| Some([text(old)?, text(new)?])).collect();
        texts.ok_or_else(|| Error("git cat-file didn't give every changed file".to_owned()))
    }
}
