//! Remembering a run's processes while its agent works, on systems where orphans can't be found later.
//!
//! macOS gives an orphan to launchd, and hides the environment of its own programs, such as the shells. So a tool that
//! outlives its agent has neither an ancestor nor a marker to be known by.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use dogwatch_core::{ProcessId, RunNumber, State};
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes, files};

use super::supervised::Supervised;

/// A tool that is younger than this when its agent dies may be missed.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Descendants {
    polled_at: Option<Instant>,
    /// The agent has done no work since the last poll.
    is_settled: bool,
    /// The children of the run's processes. The whole table is read only when they change.
    pids: BTreeSet<u32>,
    members: Vec<u32>,
}

impl Supervised {
    /// The run's processes that were alive at the last poll, by this daemon or an earlier one.
    pub fn remembered_descendants(&self) -> Vec<ProcessId> {
        let read = || {
            let file = Some(self.descendants_file()).filter(|_| !Native.has_subreapers())?;
            let (run, processes): (RunNumber, _) = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
            (run == self.session.run.number).then_some(processes)
        };
        read().unwrap_or_default()
    }

    /// Returns the time to the next poll. There is none while the agent rests.
    pub fn poll_descendants(&mut self) -> Option<Duration> {
        // A run that is only watched is polled too, since it is cleared if a person resumes it.
        if Native.has_subreapers() || self.session.run.is_over() {
            return None;
        }
        let is_at_work = matches!(self.session.status.state, State::Starting | State::Working);
        let seen = &mut self.run.descendants;
        // One more poll follows the end of the work, to catch what it left in the background.
        if seen.is_settled && !is_at_work {
            return None;
        }
        seen.is_settled = false;
        if let Some(left) = seen.polled_at.and_then(|at| POLL_INTERVAL.checked_sub(at.elapsed())) {
            return Some(left);
        }
        let (run, is_first) = (&self.session.run, seen.polled_at.is_none());
        let tops = run.holder.iter().chain(run.own_process()).map(|process| process.pid);
        let pids = tops.chain(seen.members.iter().copied()).flat_map(|pid| Native.children(pid)).collect();
        (seen.polled_at, seen.is_settled) = (Some(Instant::now()), !is_at_work);
        if is_first || seen.pids != pids {
            seen.pids = pids;
            if let Err(error) = self.note_descendants() {
                tracing::warn!(%error, "can't note the processes of {}", self.session.name);
            }
        }
        is_at_work.then_some(POLL_INTERVAL)
    }

    fn note_descendants(&mut self) -> io::Result<()> {
        let remembered = self.remembered_descendants();
        // Processes that have the run's marker variable can be found later, so they need no record.
        let tree = Tree {
            keeper: self.holder(),
            agent: self.session.run.own_process().cloned(),
            remembered,
            ..dogwatch_agents::sparing_shared_processes(&self.setup())
        };
        let mut members: Vec<_> = tree.members(&Native)?.into_iter().map(|it| it.id).collect();
        members.sort_by_key(|member| member.pid);
        self.run.descendants.members = members.iter().map(|member| member.pid).collect();
        if members == tree.remembered {
            return Ok(());
        }
        // Not synced, since a power cut leaves no process to find.
        let (file, draft) = (self.descendants_file(), self.descendants_file().with_added_extension("new"));
        let contents = serde_json::to_vec(&(self.session.run.number, members))?;
        io::Write::write_all(&mut files::private().truncate(true).open(&draft)?, &contents)?;
        fs::rename(draft, file)
    }

    fn descendants_file(&self) -> PathBuf {
        self.folder.path().join("descendants.json")
    }
}
