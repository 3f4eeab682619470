//! The hidden command that prepares one worktree for its parent.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use dogwatch_config::abbreviate_home;
use dogwatch_git::{Placement, Start, Worktree};
use dogwatch_os::attributes::Attributes;

use crate::preparation::{Preparation, branch_of, notices_of};
use crate::protocol::{Error, Report, Request};

pub const COMMAND: &str = "prepare-worktree";
/// A set-up that was cancelled has five seconds to end, and a retry may come at once.
const CANCELLED_SETUP_TIMEOUT: Duration = Duration::from_secs(6);

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);
/// Held during a step that must finish or be wound up before this process exits.
static BUSY: Mutex<()> = Mutex::new(());

/// The process exits once its standard input is closed.
pub fn run() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request = serde_json::from_str(&line)?;
    let (allow, allowed) = mpsc::channel();
    let watcher = std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|_| _ = allow.send(()));
        IS_CANCELLED.store(true, Ordering::SeqCst);
        let _idle = BUSY.lock();
        std::process::exit(0)
    });
    let ask = |question| {
        report(question);
        // The sender lasts until the process exits.
        let _ = allowed.recv();
    };
    let _claimed = prepare(request, ask).map_err(|error| report(Report::Failed(error)));
    let _: Result<(), _> = watcher.join();
    Ok(())
}

/// `None` after a dry run.
fn prepare(request: Request, ask: impl Fn(Report)) -> Result<Option<Worktree>, Error> {
    let Request { new, config_file, worktrees, is_dry_run, open_files } = request;
    Attributes { umask: new.umask, nice: new.nice }.check().map_err(Error::Invalid)?.apply();
    if let Some(limit) = open_files {
        dogwatch_os::open_files::set_limit(limit);
    }
    let notice = |text| report(Report::Notice(text));
    let (preparation, message) = Preparation::resolve(new, &config_file, worktrees, notice)?;
    ask(Report::Resolved { message });
    if is_dry_run {
        report(Report::Planned(preparation.plan()?));
        return Ok(None);
    }

    let wish = preparation.wish();
    let deadline = Instant::now() + CANCELLED_SETUP_TIMEOUT;
    while wish.is_claimed() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(200));
    }
    let fetched = wish.fetch_in_turn()?;
    // A retry would take a checkout that is half written for a whole one.
    let worktree = busy().and_then(|_busy| Ok(wish.make_after(fetched)?))?;
    let placement @ Placement { path, branch, start } = &worktree.placement;
    if *start == Start::Made {
        ask(Report::Reusing { path: path.clone(), branch: branch.clone() });
    }
    if let Some(error) = &worktree.fetch_error {
        notice(format!("the remote's branches may be out of date: {error}"));
    }
    notice(format!("{} has the branch {}", abbreviate_home(path), branch_of(placement)));
    notices_of(placement).iter().cloned().for_each(notice);
    if !worktree.is_set_up() {
        preparation.set_up(&worktree, notice, run_setup).map_err(|why| {
            let again = shlex::try_quote(branch).unwrap_or_default();
            Error::Conflict(format!("{why}; the worktree is kept, and `--worktree {again}` tries again"))
        })?;
    }
    report(Report::Ready { cwd: preparation.folder_in(path) });
    Ok(Some(worktree))
}

fn run_setup(shell: std::process::Command) -> io::Result<std::process::ExitStatus> {
    let (_busy, mut unsent) = (busy().map_err(io::Error::other)?, Vec::new());
    let mut is_mid_line = false;
    let forward = |bytes: &[u8]| {
        is_mid_line = bytes.last().map_or(is_mid_line, |&last| last != b'\n');
        unsent.extend(bytes);
        report(Report::Output(take_whole_characters(&mut unsent)));
    };
    let status = dogwatch_os::streamed::run(shell, forward, is_cancelled)?;
    if is_mid_line {
        report(Report::Output(format!("{}\n", String::from_utf8_lossy(&unsent))));
    }
    // A set-up that catches the signal may exit with 0, and has still not finished.
    if is_cancelled() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(status) }
}

/// Leaves what may be the start of a character whose rest has not been read yet.
fn take_whole_characters(bytes: &mut Vec<u8>) -> String {
    let unfinished = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    let rest = bytes.split_off(bytes.len() - unfinished);
    String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned()
}

fn busy() -> Result<MutexGuard<'static, ()>, Error> {
    let busy = BUSY.lock().unwrap_or_else(PoisonError::into_inner);
    if is_cancelled() { Err(Error::Worker("it was cancelled".to_owned())) } else { Ok(busy) }
}

fn is_cancelled() -> bool {
    IS_CANCELLED.load(Ordering::SeqCst)
}

/// A failed write means that the parent has gone, which the end of the input tells too.
fn report(report: Report) {
    // Only a path that isn't UTF-8 has no JSON.
    let failure =
        |error: serde_json::Error| serde_json::to_string(&Report::Failed(Error::Invalid(error.to_string())));
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(&report).or_else(failure).unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_that_is_split_between_two_reads_arrives_whole() {
        let mut unsent = b"a\xffb\xe2\x82".to_vec();
        assert_eq!(take_whole_characters(&mut unsent), "a\u{fffd}b");
        unsent.extend(b"\xac!");
        assert_eq!((take_whole_characters(&mut unsent), unsent), ("€!".to_owned(), Vec::new()));
    }
}
