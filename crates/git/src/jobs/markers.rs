//! Finding the conflict markers that a merge left in files, without taking a test's or a manual's for them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::ChangedFile;
use crate::{Error, Git};

/// Of each file.
const MOST_READ: u64 = 16 << 20;
const SHORTEST_ID: usize = 7;

/// Those of the files that git has as unmerged which have more markers than `HEAD`'s version.
pub fn in_unmerged(git: &Git, unmerged: &[PathBuf]) -> Vec<PathBuf> {
    let count =
        |text: &str| text.lines().filter(|line| label(line, '<').or(label(line, '>')).is_some()).count();
    let has_more = |path: &&PathBuf| {
        let mut committed = std::ffi::OsString::from("HEAD:");
        committed.push(path);
        let found = count(&text_of(&git.directory().join(path)));
        found > 0 && found > count(&git.text_about(&["cat-file", "blob"], committed).unwrap_or_default())
    };
    unmerged.iter().filter(has_more).cloned().collect()
}

/// The files that were staged or committed with markers. Git's own markers name a commit of this repository.
pub fn in_changed(git: &Git, changed: &[ChangedFile], start: &str) -> Result<Vec<PathBuf>, Error> {
    let mut found = Vec::new();
    for file in changed.iter().filter(|file| file.is_text() && !file.is_deleted()) {
        if !text_of(&git.directory().join(&file.path)).lines().any(|line| label(line, '>').is_some()) {
            continue;
        }
        for [old, new] in git.texts_of(&[file])? {
            let added = new.lines().filter(|line| label(line, '>').is_some() && !old.contains(line));
            for name in added.filter_map(|line| label(line, '>')) {
                if is_of_a_merge(git, name, start)? {
                    found.push(file.path.clone());
                    break;
                }
            }
        }
    }
    Ok(found)
}

fn is_of_a_merge(git: &Git, label: &str, start: &str) -> Result<bool, Error> {
    // A file's name or a commit's subject may follow.
    let name = label.trim_start_matches("parent of ").split([' ', ':']).next().unwrap_or_default();
    let is_id = name.len() >= SHORTEST_ID && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_merged = || git.text(&["rev-list", "--merges", "-1", "HEAD", &format!("^{start}"), "--"]);
    Ok(git.commit(name).is_ok_and(|commit| commit.is_some()) && (is_id || !has_merged()?.is_empty()))
}

/// What follows the marker. A file's attributes can make that longer than seven characters.
fn label(line: &str, marker: char) -> Option<&str> {
    let rest = line.trim_start_matches(marker);
    rest.strip_prefix(' ').filter(|_| line.len() - rest.len() >= 7)
}

fn text_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        let _ = File::open(path).and_then(|file| file.take(MOST_READ).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
