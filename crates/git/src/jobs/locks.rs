//! The lock files that a killed git leaves. Git never takes one away, and refuses to work while it is there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dogwatch_os::{Native, Processes};

use super::records;
use crate::{Checkout, Error};

/// A live git holds the lock of a ref for a moment only.
const STALE_AFTER: Duration = Duration::from_secs(3);
/// Then the lock stays, and git's own error names it.
const FOR_A_LIVE_GIT: Duration = Duration::from_secs(15);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const OF_A_WORKTREE: &[&str] = &[
    "index.lock",
    "HEAD.lock",
    "ORIG_HEAD.lock",
    "AUTO_MERGE.lock",
    "MERGE_HEAD.lock",
    "MERGE_MSG.lock",
    "MERGE_RR.lock",
    "REBASE_HEAD.lock",
    "CHERRY_PICK_HEAD.lock",
    "reftable/tables.list.lock",
];
/// Editors keep these running, and they lock nothing.
const READERS: &[&str] = &["cat-file", "check-ignore", "check-attr", "fsmonitor--daemon"];

/// For a ref that is dogwatch's to move.
pub fn clear_of_ref(common: &Path, name: &str) {
    clear(&common.join(format!("{name}.lock")), || false);
}

/// For a worktree in which somebody else may be running git.
pub fn clear_of_worktree(checkout: &Checkout) {
    of_worktree(checkout).for_each(|lock| clear(&lock, || has_live_git(&checkout.root)));
}

/// For a worktree that nobody else is in.
pub fn clear_of_scratch(checkout: &Checkout) -> Result<(), Error> {
    of_worktree(checkout).try_for_each(|lock| records::remove(&lock))
}

fn of_worktree(checkout: &Checkout) -> impl Iterator<Item = PathBuf> {
    OF_A_WORKTREE.iter().map(|name| checkout.own.join(name))
}

fn clear(lock: &Path, may_be_held: impl Fn() -> bool) {
    let since = Instant::now();
    while let Ok(written) = lock.metadata().and_then(|file| file.modified()) {
        // Its time is in the future if the clock has been set back.
        let age = written.elapsed().unwrap_or_else(|_| since.elapsed());
        if age >= STALE_AFTER && !may_be_held() {
            let _ = fs::remove_file(lock);
            return;
        }
        if since.elapsed() >= FOR_A_LIVE_GIT {
            return;
        }
        std::thread::sleep(BETWEEN_LOOKS);
    }
}

fn has_live_git(root: &Path) -> bool {
    let Ok(all) = Native.all() else { return true };
    let gits = all.iter().filter(|process| process.name == "git" && !process.exited);
    gits.filter_map(|git| Native.invocation(git.id.pid)).any(|git| {
        git.cwd.starts_with(root) && !git.words.iter().any(|word| READERS.contains(&word.as_str()))
    })
}
