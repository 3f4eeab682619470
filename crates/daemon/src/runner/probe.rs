//! Looking at a run's processes, and at what a next run would find.

use std::io;
use std::time::Duration;

use dogwatch_core::{Fact, Inspection, Presence, Probe, ProcessId, Progress};
use dogwatch_os::process::Process;
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use tokio::net::unix::pipe::Receiver;

use super::external::ProbeResult;
use super::report::{RunEvent, RunReporter};
use super::supervised::{AbortOnDrop, Supervised};

/// A live holder tells how its agent ended, which is better evidence than a missing pid.
const EXIT_REPORT_DELAY: Duration = Duration::from_millis(300);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Supervised {
    pub fn want_probe(&mut self) {
        self.run.probe_at.get_or_insert(Timestamp::MIN);
    }

    /// The probe comes before the spool and the history are read, so if it finds the agent gone, they hold all that it
    /// wrote.
    pub fn probe_if_due(&mut self, now: Timestamp) -> Option<Fact> {
        if self.run.launching || self.run.launch_at.is_some() {
            return None;
        }
        self.run.probe_at.take_if(|at| *at <= now)?;
        if self.session.run.is_over() {
            return None;
        }
        let tools_count = self.session.run.watch().is_some() && self.session.waits_for_tools();
        if self.session.run.external.is_none() {
            return self.probe_held_run(tools_count, now).map(Fact::Probed);
        }
        match self.probe_external_run(now) {
            ProbeResult::Deferred => None,
            ProbeResult::Vanished(traces) => Some(Fact::Vanished(traces)),
            ProbeResult::Present { agent, pane, silence } => {
                let members = tools_count.then(|| self.tree().members(&Native));
                Some(Fact::Probed(Probe { silence, ..self.probe(agent, pane, members) }))
            }
        }
    }

    fn probe_held_run(&mut self, tools_count: bool, now: Timestamp) -> Option<Probe> {
        let holder = self.holder().as_ref().map_or(Presence::Gone, presence);
        // Listing the processes is slow. It is needed only if the holder is gone or silent, or if tools count as
        // progress.
        let members = (holder != Presence::Alive || self.run.holder_error.is_some() || tools_count)
            .then(|| self.tree().members(&Native));
        let agent = match (&self.session.run.agent, &members) {
            (Some(_), Some(Ok(members))) if self.hides_its_agent() && !members.is_empty() => Presence::Alive,
            (Some(agent), _) => presence(agent),
            (None, Some(Err(error))) => Presence::Unknown(format!("can't read the process table: {error}")),
            (None, Some(Ok(members))) if members.is_empty() && holder == Presence::Gone => Presence::Gone,
            (None, _) => Presence::Alive,
        };
        if agent == Presence::Gone
            && holder == Presence::Alive
            && !std::mem::replace(&mut self.run.waited_for_exit, true)
        {
            self.run.probe_at = now.checked_add(EXIT_REPORT_DELAY).ok();
            return None;
        }
        Some(self.probe(agent, holder, members))
    }

    fn probe(&self, agent: Presence, holder: Presence, members: Option<io::Result<Vec<Process>>>) -> Probe {
        let occupancy = self.occupancy();
        // Neither the agent nor a launcher or relay above it is a tool.
        let line = self
            .session
            .run
            .agent
            .as_ref()
            .filter(|_| members.is_some())
            .map(|agent| Native.lineage(agent.pid))
            .unwrap_or_default();
        let tools = members.into_iter().flatten().flatten().filter(|member| !line.contains(&member.id));
        let signs = tools
            .flat_map(|tool| [tool.id.pid.into(), tool.cpu, Native.bytes_written(tool.id.pid).unwrap_or(0)]);
        let saved = occupancy.last_write.map_or(0, |at| at.as_millisecond().unsigned_abs());
        let folder = self.run_folder();
        Probe {
            agent,
            holder,
            silence: self.run.holder_error.clone(),
            folder_missing: matches!(folder.claim_file().try_exists(), Ok(false))
                .then(|| format!("the folder of its run, {}, is missing", folder.path().display()))
                .filter(|_| self.session.run.holder.is_some()),
            occupancy,
            progress: Progress {
                output: saved,
                tools: signs.fold(0, u64::wrapping_add),
                ..Progress::default()
            },
        }
    }

    /// The holder sees only its own child stop, and a launcher or a relay may stand between.
    pub fn unreported_stop(&self) -> Option<Fact> {
        let run = &self.session.run;
        let agent = Native.get(run.agent.as_ref()?.pid).ok()??;
        let is_grandchild = Some(&agent.id) == run.agent.as_ref() && agent.parent != run.holder.as_ref()?.pid;
        match (agent.stopped, run.is_suspended(), run.is_frozen()) {
            (true, false, _) if is_grandchild => Some(Fact::Frozen),
            (false, _, true) if is_grandchild => Some(Fact::Suspended(false)),
            _ => None,
        }
    }

    pub fn inspect(&self, pane_objection: Option<String>) -> Result<Inspection, String> {
        let cwd = &self.session.spec.cwd;
        let directory_exists = match cwd.metadata() {
            Ok(found) => found.is_dir(),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                false
            }
            Err(error) => return Err(format!("can't look at {}: {error}", cwd.display())),
        };
        let resumable = self.session.conversation().map(|id| self.driver.is_resumable(&self.setup(), id));
        let resumable =
            resumable.transpose().map_err(|error| format!("can't read the conversation: {error}"))?;
        Ok(Inspection {
            directory_exists,
            resumable: resumable.unwrap_or(false),
            missing_program: self.missing_program(),
            pane_objection,
            occupancy: self.occupancy(),
        })
    }

    /// Sees the agent end even when its holder is gone, or has a launcher for its child.
    pub fn watch_for_exit(&mut self, reporter: RunReporter, runtime: &tokio::runtime::Handle) {
        let Some(agent) = self.session.run.agent.clone() else { return };
        if self.run.exit_watch.as_ref().is_some_and(|(pid, _)| *pid == agent.pid) {
            return;
        }
        let (pid, is_external) = (agent.pid, self.session.run.external.is_some());
        let task = runtime.spawn(async move {
            // The descriptor is no pipe, but it is only waited on, and this is tokio's safe way to own one.
            let notice = Native.exit_notice(&agent).and_then(|fd| Receiver::from_owned_fd_unchecked(fd).ok());
            if let Some(notice) = notice {
                let _ = notice.readable().await;
            }
            // With neither that descriptor nor a holder to report the exit, the process is polled.
            while is_external && Native.is_alive(&agent).unwrap_or(true) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            reporter.send(RunEvent::AgentExited);
        });
        self.run.exit_watch = Some((pid, AbortOnDrop(task.abort_handle())));
    }
}

pub fn presence(process: &ProcessId) -> Presence {
    match Native.is_alive(process) {
        Ok(true) => Presence::Alive,
        Ok(false) if Native.boot().is_ok_and(|boot| !process.may_be_of(&boot)) => Presence::Rebooted,
        Ok(false) => Presence::Gone,
        Err(error) => Presence::Unknown(format!("can't look at process {}: {error}", process.pid)),
    }
}
