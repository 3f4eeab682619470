//! The processes of one run: finding them all, and ending them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::ProcessId;
use crate::process::{Process, Processes};

/// A tool that forks faster than this can end it is reported, not chased for ever.
const MOST_ROUNDS: usize = 20;
const AFTER_KILL: Duration = Duration::from_secs(2);
/// SIGCONT, because a stopped process doesn't act on SIGTERM.
const ASKING: &[Signal] = &[Signal::TERM, Signal::CONT];
/// Signals that come before a process has run count as one, so it may take more than two.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default)]
pub struct Ended {
    /// Besides the agent.
    pub count: usize,
    /// They belong to another user, or are stuck in the kernel.
    pub survivors: Vec<ProcessId>,
}

/// What makes a process part of a run.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// A subreaper where the system has them. Its descendants are members.
    /// It is not one itself, since it has their exits to record.
    pub keeper: Option<ProcessId>,
    /// The keeper removes it when it leaves with no child left, and not if it is killed.
    pub keepers_file: Option<PathBuf>,
    pub agent: Option<ProcessId>,
    /// The agent takes one SIGTERM as leave to finish its work, and ends on the second.
    pub agent_drains: bool,
    /// A variable and its value, which find members that lost their ancestors.
    pub marker: Option<(String, String)>,
    /// Members that were seen earlier, for systems where an orphan may show neither an ancestor nor the marker.
    pub remembered: Vec<ProcessId>,
    /// Started by the run but not its to end, such as a vendor's shared daemon. Their descendants too.
    pub spared: Vec<ProcessId>,
    /// Recognises more such processes by their command lines.
    pub is_shared: Option<fn(&[String]) -> bool>,
}

impl Tree {
    pub fn members(&self, table: &impl Processes) -> io::Result<Vec<Process>> {
        let candidates = self.candidates(table)?;
        let members = self.among(&candidates, &self.spared, table);
        let is_shared = |id: &ProcessId| {
            let test = self.is_shared.filter(|_| self.agent.as_ref() != Some(id));
            test.is_some_and(|test| table.invocation(id.pid).is_some_and(|it| test(&it.words)))
        };
        let shared: Vec<ProcessId> = members.iter().map(|it| it.id.clone()).filter(is_shared).collect();
        Ok(if shared.is_empty() {
            members
        } else {
            self.among(&candidates, &[&shared[..], &self.spared].concat(), table)
        })
    }

    fn among(&self, candidates: &[Process], spared: &[ProcessId], table: &impl Processes) -> Vec<Process> {
        let is_keeper = |process: &Process| self.keeper.as_ref() == Some(&process.id);
        let is_top = |process: &Process| is_keeper(process) || self.agent.as_ref() == Some(&process.id);
        let is_marked = |process: &Process| {
            let is_older = self.keeper.as_ref().is_some_and(|keeper| process.id.started < keeper.started);
            let marker = self.marker.as_ref().filter(|_| !is_older);
            marker.is_some_and(|(name, value)| table.variable(process.id.pid, name).as_ref() == Some(value))
        };
        let mut walk = Walk::over(candidates);
        // Walked first, so that the last walk counts them as seen. The run may itself be in a pane.
        walk.down(|process| spared.contains(&process.id), |_| true);
        walk.down(Process::is_multiplexer, |process| !is_top(process));
        let mut members = walk.down(is_top, |_| true);
        members.extend(walk.down(|process| self.remembered.contains(&process.id), |_| true));
        members.extend(walk.down(is_marked, |_| true));
        members.retain(|process| !process.exited && !is_keeper(process));
        members
    }

    /// The whole table is read only if the keeper can't account for the run, so that the cost of ending many
    /// runs doesn't grow with the square of their number.
    fn candidates(&self, table: &impl Processes) -> io::Result<Vec<Process>> {
        let Some(keeper) = self.keeper.as_ref().filter(|_| table.has_subreapers()) else {
            return table.all();
        };
        let family = if table.is_alive(keeper)? { table.family(keeper.pid) } else { None };
        // Asked again, since the children of a keeper that dies meanwhile go to another.
        if table.is_alive(keeper)? {
            return family.map_or_else(|| table.all(), Ok);
        }
        let is_gone = |file: &Path| file.try_exists().is_ok_and(|exists| !exists);
        let left_nothing = self
            .keepers_file
            .as_deref()
            .is_some_and(|file| is_gone(file) && file.parent().is_some_and(Path::is_dir));
        let agent_is_gone =
            self.agent.as_ref().is_some_and(|agent| table.is_alive(agent).is_ok_and(|is| !is));
        if !keeper.may_be_of(&table.boot()?) || left_nothing && agent_is_gone {
            Ok(Vec::new())
        } else {
            table.all()
        }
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
                // A member that belongs to another user must not keep the rest from being signalled.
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
        let deadline = Instant::now() + agent_grace;
        if let Some(agent) = self.agent.as_ref().filter(|_| self.agent_drains) {
            let ask = || ASKING.iter().all(|&signal| table.signal(agent, signal).is_ok());
            while Instant::now() < deadline && table.is_alive(agent).unwrap_or(false) && ask() {
                table.wait_for_exit(agent, BETWEEN_SIGNALS);
            }
        }
        end_all(table, self.agent.as_slice(), deadline.saturating_duration_since(Instant::now()));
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

/// A walk over a table of processes, which visits each at most once.
struct Walk<'a> {
    table: &'a [Process],
    children: HashMap<u32, Vec<&'a Process>>,
    seen: HashSet<u32>,
}

impl<'a> Walk<'a> {
    fn over(table: &'a [Process]) -> Self {
        let mut children: HashMap<u32, Vec<&Process>> = HashMap::new();
        let sessions: HashMap<u32, Option<u32>> = table.iter().map(|it| (it.id.pid, it.session)).collect();
        let is_orphan = |process: &Process| sessions.get(&process.parent) != Some(&process.session);
        for process in table {
            // Whatever is in a session descends from its leader, even once its own parent is gone.
            let leader = process.session.filter(|&leader| leader != process.id.pid && is_orphan(process));
            children.entry(leader.unwrap_or(process.parent)).or_default().push(process);
        }
        Self { table, children, seen: HashSet::from([std::process::id()]) }
    }

    /// The roots that are new to it, with those descendants that it may enter.
    fn down(
        &mut self,
        is_root: impl Fn(&Process) -> bool,
        enters: impl Fn(&Process) -> bool,
    ) -> Vec<Process> {
        let unseen = self.table.iter().filter(|process| !self.seen.contains(&process.id.pid));
        let mut pending: Vec<&Process> = unseen.filter(|process| is_root(process)).collect();
        let mut found = Vec::new();
        while let Some(process) = pending.pop() {
            if self.seen.insert(process.id.pid) {
                let children = self.children.get(&process.id.pid).into_iter().flatten();
                pending.extend(children.filter(|child| enters(child)));
                found.push(process.clone());
            }
        }
        found
    }
}

/// Asks the processes to end, and kills those that are left after `grace`.
fn end_all(table: &impl Processes, ids: &[ProcessId], grace: Duration) {
    for (signals, timeout) in [(ASKING, grace), (&[Signal::KILL], AFTER_KILL)] {
        // One that refuses signals isn't waited for. The caller finds it still alive.
        let takes_signals = |id: &&ProcessId| signals.iter().all(|&signal| table.signal(id, signal).is_ok());
        let signalled: Vec<&ProcessId> = ids.iter().filter(takes_signals).collect();
        let deadline = Instant::now() + timeout;
        for id in signalled {
            table.wait_for_exit(id, deadline.saturating_duration_since(Instant::now()));
        }
    }
}
