//! Linking or copying the project's untracked files, such as `.env`, into a new worktree.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use crate::{Checkout, Error, Git};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImportMode {
    Link,
    Copy,
}

impl Checkout {
    /// `path` is relative to the project. Returns a warning, if one is due.
    pub fn import_untracked(&self, git: &Git, path: &Path, how: ImportMode) -> Result<Option<String>, Error> {
        let root = &self.root;
        let (source, target, name) = (self.project().join(path), root.join(path), path.display());
        if !source.exists() {
            return Ok(Some(format!("{} doesn't exist, so the worktree has none", source.display())));
        }
        if target.symlink_metadata().is_ok() {
            return Ok(None);
        }
        // The branch could hold a link that leads the copy anywhere.
        if target.ancestors().take_while(|folder| folder != root).any(Path::is_symlink) {
            return Err(Error(format!("{name} would be written through a link that the branch holds")));
        }
        // Never half of a copy under the real name, which a second try would take for the whole.
        let draft = self.root.with_added_extension("copying");
        let made = target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| match how {
            ImportMode::Link => symlink(&source, &target),
            ImportMode::Copy => {
                let _ = fs::remove_dir_all(&draft).or_else(|_| fs::remove_file(&draft));
                copy(&source.canonicalize()?, &draft).and_then(|()| fs::rename(&draft, &target))
            }
        });
        made.map_err(|error| Error(format!("can't bring {name} into the worktree: {error}")))?;
        let is_ignored =
            git.at(root).find(&["check-ignore", "--quiet", "--", &path.to_string_lossy()])?.is_some();
        Ok((!is_ignored)
            .then(|| format!("git doesn't ignore {name} in the worktree, so the agent could commit it")))
    }
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let found = source.symlink_metadata()?;
    if found.is_symlink() {
        symlink(source.read_link()?, target)
    } else if found.is_dir() {
        fs::create_dir(target)?;
        for name in fs::read_dir(source)?.map(|entry| entry.map(|entry| entry.file_name())) {
            let name = name?;
            copy(&source.join(&name), &target.join(&name))?;
        }
        fs::set_permissions(target, found.permissions())
    } else if found.is_file() {
        fs::copy(source, target).map(drop)
    } else {
        Ok(())
    }
}

/// A link to the project's own, or a copy that is still the same, so nothing goes with it.
pub(crate) fn is_unchanged_import(checkout: &Checkout, path: &Path) -> bool {
    let (ours, projects) = (checkout.root.join(path), checkout.project().join(path));
    let (Ok(original), Ok(found)) = (projects.metadata(), ours.symlink_metadata()) else { return false };
    if found.is_symlink() {
        ours.read_link().is_ok_and(|target| target == projects)
    } else {
        found.is_file()
            && original.is_file()
            && found.len() == original.len()
            // The project's could be a link to this very file.
            && projects.canonicalize().is_ok_and(|place| !place.starts_with(&checkout.root))
            && have_same_bytes(&ours, &projects).unwrap_or(false)
    }
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 || these[..length] != those[..length] {
            return Ok(these.is_empty() && those.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
