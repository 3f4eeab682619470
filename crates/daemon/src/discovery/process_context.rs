//! What the process table tells of an agent that somebody else started.

use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{Pane, ProcessId};
use dogwatch_os::process::{Invocation, Process};
use dogwatch_os::{Native, Processes};

#[derive(Default)]
pub struct ProcessContext {
    pub invocation: Option<Invocation>,
    /// The processes between the agent and its shell, such as a wrapper, nearest first.
    pub launchers: Vec<Invocation>,
    pub shell: Option<ProcessId>,
    pub pane: Option<Pane>,
    /// Its ancestors, nearest first. They end at a multiplexer, since whatever started that doesn't own its panes.
    pub ancestors: Vec<ProcessId>,
}

impl ProcessContext {
    pub fn of(agent: &ProcessId) -> Self {
        let line = Native.with_ancestors(agent.pid);
        if line.first().is_none_or(|process| process.id != *agent || process.exited) {
            return Self::default();
        }
        let (below, multiplexer) =
            line.split_at(line.iter().position(Process::is_multiplexer).unwrap_or(line.len()));
        let (invocation, job) = (Native.invocation(agent.pid), Native.job(agent.pid));
        let job_in_same_terminal = |process: &Process| {
            Native
                .job(process.id.pid)
                .filter(|its| job.as_ref().is_some_and(|ours| ours.terminal == its.terminal))
        };
        let controls_its_job = |process: &&Process| {
            job_in_same_terminal(process)
                .is_some_and(|its| Some(its.group) != job.as_ref().map(|job| job.group))
        };
        // The variables are also inherited into an editor's terminal, where the pane's keys would not reach it.
        let server = multiplexer.first().filter(|_| below.last().and_then(job_in_same_terminal).is_some());
        let launchers = below.iter().skip(1).take_while(|process| !controls_its_job(process));
        Self {
            launchers: launchers.filter_map(|process| Native.invocation(process.id.pid)).collect(),
            shell: below.iter().find(controls_its_job).map(|shell| shell.id.clone()),
            pane: invocation
                .as_ref()
                .zip(server)
                .and_then(|(invocation, server)| pane(invocation, &server.id)),
            ancestors: below.iter().skip(1).map(|process| process.id.clone()).collect(),
            invocation,
        }
    }

    /// In a run of this or any other dogwatch home.
    pub fn is_in_a_holder(&self) -> bool {
        self.pane.is_none() && self.invocation.as_ref().is_some_and(|it| it.env.contains_key(RUN_VARIABLE))
    }
}

fn pane(invocation: &Invocation, server: &ProcessId) -> Option<Pane> {
    let (id, address) = (invocation.env.get("TMUX_PANE")?, invocation.env.get("TMUX")?);
    let (socket, pid) = dogwatch_os::tty::tmux_server_in(address)?;
    let is_sound = pid == server.pid && id.strip_prefix('%')?.parse::<u32>().is_ok();
    // A socket that was named by a relative path is in the directory where its server started.
    let socket =
        Native.invocation(server.pid).map_or_else(|| socket.into(), |server| server.cwd.join(socket));
    is_sound.then(|| Pane { socket, server: server.clone(), id: id.clone(), label: id.clone() })
}
