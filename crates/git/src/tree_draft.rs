//! Making a tree that no commit has, by merging changes into one file by file. It needs no worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{Error, Git};

const LARGEST_MERGED: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub mode: String,
    pub id: String,
}

/// `None` stands for no file.
pub(crate) struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

pub(crate) struct TreeDraft<'a> {
    /// One that is [isolated](crate::isolated) in `scratch`, since it writes objects.
    git: &'a Git,
    scratch: &'a Path,
    start: String,
    /// Those of `start`, once they are needed.
    files: Option<BTreeMap<PathBuf, Entry>>,
    edits: BTreeMap<PathBuf, Option<Entry>>,
    /// A change to these couldn't be merged, so its own version replaced what was there.
    pub conflicts: BTreeSet<PathBuf>,
}

impl<'a> TreeDraft<'a> {
    pub fn new(git: &'a Git, scratch: &'a Path, start: String) -> Self {
        Self { git, scratch, start, files: None, edits: BTreeMap::new(), conflicts: BTreeSet::new() }
    }

    pub fn remove(&mut self, path: &Path) {
        self.edits.insert(path.to_owned(), None);
    }

    pub fn merge(&mut self, Change { path, old, new }: Change) -> Result<(), Error> {
        if self.files.is_none() {
            self.files = Some(self.git.files_of(&self.start)?);
        }
        let unedited = || self.files.as_ref()?.get(&path).cloned();
        let present = self.edits.get(&path).cloned().unwrap_or_else(unedited);
        let merged = match (&present, &old, &new) {
            _ if present == new || old == new => return Ok(()),
            _ if present == old => new,
            (Some(present), Some(old), Some(new))
                if let Some(merged) = self.merge_lines([present, old, new])? =>
            {
                Some(merged)
            }
            _ => {
                self.conflicts.insert(path.clone());
                new
            }
        };
        self.edits.insert(path, merged);
        Ok(())
    }

    /// `None` at a conflict.
    fn merge_lines(&self, sides @ [present, old, new]: [&Entry; 3]) -> Result<Option<Entry>, Error> {
        let names = ["present", "old", "new"].map(|name| self.scratch.join(name).display().to_string());
        for (side, name) in sides.into_iter().zip(&names) {
            let read = || self.git.start_of_diff(&["cat-file", "blob"], &side.id, LARGEST_MERGED);
            let contents = side.mode.starts_with("100").then(read).transpose()?;
            let Some(contents) = contents.filter(|it| it.len() < LARGEST_MERGED) else { return Ok(None) };
            fs::write(name, contents).map_err(Error::at(self.scratch))?;
        }
        let merged = self.git.output(&["merge-file", "-p", "-q", &names[0], &names[1], &names[2]], None)?;
        let mode = if present.mode == old.mode { &new.mode } else { &present.mode }.clone();
        merged
            .status
            .success()
            .then(|| Ok(Entry { mode, id: self.git.blob(merged.stdout, None)? }))
            .transpose()
    }

    /// Returns a name for the tree.
    pub fn write(&self) -> Result<String, Error> {
        if self.edits.is_empty() {
            return Ok(self.start.clone());
        }
        let git = self.git.clone().with("GIT_INDEX_FILE", self.scratch.join("draft"));
        git.text(&["read-tree", &self.start])?;
        git.edit_index(self.edits.iter().map(|(path, entry)| (path, entry.as_ref())), &self.start)?;
        git.text(&["write-tree", "--missing-ok"])
    }
}

impl Git {
    pub(crate) fn files_of(&self, tree: &str) -> Result<BTreeMap<PathBuf, Entry>, Error> {
        let file = |record: &OsStr| {
            let tab = record.as_bytes().iter().position(|&byte| byte == b'\t')?;
            let (fields, path) = record.as_bytes().split_at(tab + 1);
            let mut fields = str::from_utf8(fields).ok()?.split_whitespace();
            Some((OsStr::from_bytes(path).into(), entry(fields.next()?, fields.nth(1)?)?))
        };
        Ok(self
            .records(&["ls-tree", "-r", "-z", "--full-tree", tree])?
            .iter()
            .filter_map(|it| file(it))
            .collect())
    }

    /// Each line is a commit, and perhaps the one to compare it with in place of its parent.
    pub(crate) fn changes_of(&self, commits: String) -> Result<Vec<Change>, Error> {
        let arguments = ["diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", "--no-commit-id"];
        let listed = self.bytes_for(&arguments, commits)?;
        let records = Vec::from_iter(listed.split(|&byte| byte == 0));
        let change = |&[fields, path]: &[&[u8]; 2]| {
            let fields = Vec::from_iter(str::from_utf8(fields).ok()?.strip_prefix(':')?.split(' '));
            let [old_mode, new_mode, old, new, _] = fields[..] else { return None };
            Some(Change {
                path: OsStr::from_bytes(path).into(),
                old: entry(old_mode, old),
                new: entry(new_mode, new),
            })
        };
        Ok(records.as_chunks().0.iter().filter_map(change).collect())
    }

    /// With a path, the contents are converted as that file's would be.
    pub(crate) fn blob(&self, contents: Vec<u8>, path: Option<&Path>) -> Result<String, Error> {
        let filters = path.map_or("--no-filters".to_owned(), |path| format!("--path={}", path.display()));
        let id = self.bytes_for(&["hash-object", "-w", "--stdin", &filters], contents)?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Only ever for an index of ours. `any_id` is the hash of any object, which a removal needs and ignores.
    pub(crate) fn edit_index<'e>(
        &self,
        edits: impl Iterator<Item = (&'e PathBuf, Option<&'e Entry>)>,
        any_id: &str,
    ) -> Result<(), Error> {
        let mut lines = Vec::new();
        for (path, entry) in edits {
            let (mode, id) = entry.map_or(("0", any_id), |entry| (&entry.mode, &entry.id));
            lines.extend([format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat());
        }
        if lines.is_empty() {
            Ok(())
        } else {
            self.bytes_for(&["update-index", "-z", "--index-info"], lines).map(drop)
        }
    }
}

fn entry(mode: &str, id: &str) -> Option<Entry> {
    (mode != "000000").then(|| Entry { mode: mode.to_owned(), id: id.to_owned() })
}
