//! A session's diff as it was when the session stopped. What is done in a shared checkout after that isn't its work.

use std::path::PathBuf;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_core::{RunNumber, Session};
use dogwatch_git::{Diff, DiffBase, OwnChanges};
use serde::{Deserialize, Serialize};

use crate::jobs::evidence::LONGEST_TEXT;
use crate::session_diff::{self, Found};
use crate::session_folder::{SessionFolder, write};

const SUMMARY: &str = "final-diff.json";
const PLAIN: &str = "final.diff";
const WITH_BINARY_FILES: &str = "final-binary.diff";

#[derive(Serialize, Deserialize)]
struct Summary {
    run: RunNumber,
    base: String,
    /// Of the plain diff, and of the other.
    are_cut: [bool; 2],
    has_baseline: bool,
    dirty_before: usize,
    mixed: Vec<String>,
}

/// A worktree of its own holds its work, whoever adds to that later.
pub fn shares_its_checkout(session: &Session) -> bool {
    session.tracking().worktree.is_none() && session.options.job.is_none()
}

/// Once for each run, since a stop can follow its sleep much later. Outside a repository there is nothing to keep.
pub fn record(paths: &Paths, session: &Session) -> io::Result<()> {
    let folder = SessionFolder::of(paths, &session.id);
    // The one for its sleep may still be at work. NFS has no locks on folders.
    let only_writer = fs::File::open(folder.path())?;
    let _ = only_writer.lock();
    if recorded(paths, session, false).is_some() {
        return Ok(());
    }
    let read =
        |with_binary_files| session_diff::as_it_is(paths, session, LONGEST_TEXT, with_binary_files).ok();
    let Some(Found { changes, base, .. }) = read(false) else { return Ok(()) };
    let has_binary_files = changes.diff.stat().iter().any(|file| file.is_binary);
    let whole = has_binary_files.then(|| read(true)).flatten().map(|found| found.changes.diff);
    let whole = whole.as_ref().unwrap_or(&changes.diff);
    let summary = Summary {
        run: session.run.number,
        base,
        are_cut: [changes.diff.is_cut, whole.is_cut],
        has_baseline: changes.has_baseline,
        dirty_before: changes.dirty_before,
        mixed: changes.mixed.iter().map(|path| path.display().to_string()).collect(),
    };
    write(&folder.path().join(PLAIN), &changes.diff.bytes)?;
    write(&folder.path().join(WITH_BINARY_FILES), &whole.bytes)?;
    write(&folder.path().join(SUMMARY), &serde_json::to_vec(&summary)?)
}

/// The changes and their base, unless it has run since.
pub fn recorded(paths: &Paths, session: &Session, with_binary_files: bool) -> Option<(OwnChanges, String)> {
    let folder = SessionFolder::of(paths, &session.id);
    let Summary { run, base, are_cut, has_baseline, dirty_before, mixed } =
        serde_json::from_slice(&fs::read(folder.path().join(SUMMARY)).ok()?).ok()?;
    (run == session.run.number).then_some(())?;
    let bytes =
        fs::read(folder.path().join(if with_binary_files { WITH_BINARY_FILES } else { PLAIN })).ok()?;
    let diff = Diff { bytes, is_cut: are_cut[usize::from(with_binary_files)] };
    let mixed = mixed.into_iter().map(PathBuf::from).collect();
    Some((OwnChanges { diff, base: DiffBase::Head, has_baseline, dirty_before, mixed }, base))
}
