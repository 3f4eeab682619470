//! The processes of one run: finding them all, and ending them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::ProcessId;
use crate::process::{Process, Processes};

/// A tool that forks faster than this can end it is reported, not chased for ever.
const MOST_ROUNDS: usize = 20;
const AFTER_KILL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Ended {
    /// Besides the agent.
    pub count: usize,
    /// They belong to another user, or are stuck in the kernel.
    pub survivors: Vec<ProcessId>,
}

/// What makes a process part of a run.
#[derive(Clone, Debug)]
pub struct Tree {
    /// Its descendants are members. It is not one itself, since it has their exits to record.
    pub keeper: Option<ProcessId>,
    pub agent: Option<ProcessId>,
    /// A variable and its value, which find members that lost their ancestors.
    pub marker: Option<(String, String)>,
    /// Started by the run but not its to end, such as a vendor's shared daemon. Their descendants too.
    pub spared: Vec<ProcessId>,
}

impl Tree {
    pub fn members(&self, table: &impl Processes) -> io::Result<Vec<Process>> {
        let all = table.all()?;
        let is_keeper = |process: &Process| self.keeper.as_ref() == Some(&process.id);
        let is_marked = |process: &Process| {
            let marker = self.marker.as_ref();
            marker.is_some_and(|(name, value)| table.variable(process.id.pid, name).as_ref() == Some(value))
        };
        let mut children: HashMap<u32, Vec<&Process>> = HashMap::new();
        for process in &all {
            children.entry(process.parent).or_default().push(process);
        }
        let mut seen = HashSet::from([std::process::id()]);
        let mut with_descendants = |is_root: &dyn Fn(&Process) -> bool| {
            let mut pending: Vec<&Process> = all.iter().filter(|process| is_root(process)).collect();
            let mut found = Vec::new();
            while let Some(process) = pending.pop() {
                if seen.insert(process.id.pid) {
                    pending.extend(children.get(&process.id.pid).into_iter().flatten());
                    found.push(process.clone());
                }
            }
            found
        };
        // Walked first, so that the second walk counts them as seen.
        with_descendants(&|process| self.spared.contains(&process.id) || process.is_multiplexer());
        let mut members = with_descendants(&|process| {
            is_keeper(process) || self.agent.as_ref() == Some(&process.id) || is_marked(process)
        });
        members.retain(|process| !process.exited && !is_keeper(process));
        Ok(members)
    }

    pub fn memory(&self, table: &impl Processes) -> io::Result<u64> {
        Ok(self.members(table)?.iter().filter_map(|member| table.memory(member.id.pid)).sum())
    }

    /// Stops every member, or lets them all go on.
    pub fn pause(&self, table: &impl Processes, paused: bool) -> io::Result<()> {
        let mut signalled = Vec::new();
        // Again, for those that were forked meanwhile.
        for _ in 0..MOST_ROUNDS {
            let mut fresh = self.members(table)?;
            fresh.retain(|member| !signalled.contains(&member.id));
            if fresh.is_empty() {
                break;
            }
            for member in fresh {
                // One that belongs to another user must not spare the rest.
                let _ = table.signal(&member.id, if paused { Signal::STOP } else { Signal::CONT });
                signalled.push(member.id);
            }
        }
        Ok(())
    }

    /// Ends every member that can be ended.
    ///
    /// The agent goes first and alone, so that it can save its work and close its own tools.
    pub fn end(&self, table: &impl Processes, agent_grace: Duration, grace: Duration) -> io::Result<Ended> {
        // Remembered now: a member without the marker can't be found once its parent is gone.
        let mut known: Vec<ProcessId> = self.members(table)?.into_iter().map(|member| member.id).collect();
        end_all(table, self.agent.as_slice(), agent_grace);
        let mut signalled: Vec<ProcessId> = Vec::new();
        for round in 0..MOST_ROUNDS {
            known.extend(self.members(table)?.into_iter().map(|member| member.id));
            known.sort_by_key(|id| id.pid);
            known.dedup();
            known.retain(|id| table.is_alive(id).unwrap_or(true));
            let fresh: Vec<ProcessId> = known.iter().filter(|id| !signalled.contains(id)).cloned().collect();
            if fresh.is_empty() {
                break;
            }
            end_all(table, &fresh, if round == 0 { grace } else { Duration::ZERO });
            signalled.extend(fresh);
        }
        known.retain(|id| table.is_alive(id).unwrap_or(true));
        Ok(Ended { count: signalled.len().saturating_sub(known.len()), survivors: known })
    }
}

/// Asks the processes to end, and kills those that are left after `grace`.
fn end_all(table: &impl Processes, ids: &[ProcessId], grace: Duration) {
    // SIGCONT, because a stopped process doesn't act on SIGTERM.
    for (signals, patience) in [(&[Signal::TERM, Signal::CONT][..], grace), (&[Signal::KILL], AFTER_KILL)] {
        // One that refuses signals isn't waited for. The caller finds it still alive.
        let takes_signals = |id: &&ProcessId| signals.iter().all(|&signal| table.signal(id, signal).is_ok());
        let signalled: Vec<&ProcessId> = ids.iter().filter(takes_signals).collect();
        let deadline = Instant::now() + patience;
        for id in signalled {
            table.wait_for_exit(id, deadline.saturating_duration_since(Instant::now()));
        }
    }
}
