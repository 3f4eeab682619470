//! Probing a run that no holder has.

use std::time::Duration;

use dogwatch_agents::{Finder, Program, Setup};
use dogwatch_core::{ExitEvidence, ExitMarker, Fact, Occupancy, Presence, ProcessId, Terminal};
use dogwatch_os::process::{Invocation, Process};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;

use super::probe::presence;
use super::supervised::Supervised;

/// At a shutdown, a tmux server outlives the agents in it by a moment.
const TMUX_EXIT_DELAY: Duration = Duration::from_millis(300);
/// A conversation file that changed this recently may still be in use.
const RECENT: Duration = Duration::from_secs(10);

pub enum ProbeResult {
    /// The answer will come with a later probe.
    Deferred,
    Vanished(ExitEvidence),
    /// With what is known of its pane.
    Present {
        agent: Presence,
        pane: Presence,
        silence: Option<String>,
    },
}

/// The live processes of one agent that could be in a conversation without showing it.
pub fn unlisted(table: &[Process], program: Program, finder: &dyn Finder, setup: &Setup) -> Vec<Invocation> {
    let Program::Installed { name, .. } = program else { return Vec::new() };
    let has_same_home = |it: &Invocation| {
        finder.home(&Setup { env: it.env.clone(), cwd: it.cwd.clone(), ..setup.clone() })
            == finder.home(setup)
    };
    let named = table.iter().filter(|process| process.name == name && !process.exited);
    let hidden = named.filter(|process| finder.may_be_unlisted(setup, &process.id));
    hidden.filter_map(|process| Native.invocation(process.id.pid)).filter(has_same_home).collect()
}

/// Why a conversation that no process is known to have may be in use all the same.
pub fn sign_of_use(
    unlisted: &[Invocation],
    setup: &Setup,
    written: Option<Timestamp>,
    now: Timestamp,
) -> Option<String> {
    let could_have_written =
        |it: &Invocation| it.cwd == setup.cwd && Timestamp::try_from(it.at).ok() <= written;
    let sign = if unlisted.iter().any(could_have_written) {
        "the agent runs in its directory"
    } else if written.is_some_and(|at| now.duration_since(at).unsigned_abs() < RECENT) {
        "its record has just been written to"
    } else {
        return None;
    };
    Some(format!("no process is known to have its conversation, but {sign}"))
}

impl Supervised {
    pub fn probe_external_run(&mut self, now: Timestamp) -> ProbeResult {
        let Some(agent) = self.session.run.agent.clone() else { return self.probe_run_without_process(now) };
        let found = presence(&agent);
        if matches!(found, Presence::Gone | Presence::Rebooted) {
            let terminal = self.terminal();
            let saw_it_go = self.run.exit_watch.is_some();
            if terminal == Terminal::Closed
                && saw_it_go
                && !std::mem::replace(&mut self.run.waited_for_exit, true)
            {
                self.run.probe_at = now.checked_add(TMUX_EXIT_DELAY).ok();
                return ProbeResult::Deferred;
            }
            return ProbeResult::Vanished(self.evidence(&agent, terminal, found == Presence::Rebooted));
        }
        // The first probe doesn't wait for the pane, so that a hung tmux can't delay a listing.
        let needs_read = self.open_pane().is_some() && self.session.run.is_vetted();
        match self.run.pane_watch.unreported.take() {
            Some((pane, silence)) => ProbeResult::Present { agent: found, pane, silence },
            None if needs_read || (self.open_pane().is_some() && self.session.run.doubt().is_some()) => {
                self.run.pane_read_wanted = true;
                ProbeResult::Deferred
            }
            None => ProbeResult::Present {
                agent: found,
                pane: Presence::Alive,
                silence: self.run.shared.failure.clone(),
            },
        }
    }

    /// Whether the agent is suspended. Only its parent is notified of that, and Ctrl-Z looks like any other stop.
    pub fn external_stop(&self) -> Option<Fact> {
        let agent = self.session.run.agent.as_ref().filter(|_| self.session.run.external.is_some())?;
        Some(Fact::Suspended(Native.get(agent.pid).ok()??.stopped))
    }

    /// The variable that marks the run's tools. `None` if another process has the conversation open, since its tools
    /// have the same marker and must not be ended.
    pub fn marker_of_found_run(&self) -> Option<(String, String)> {
        let (finder, conversation) = (self.driver.finder()?, self.session.conversation()?);
        self.occupancy()
            .rival
            .is_none()
            .then(|| (finder.tool_variable().to_owned(), conversation.to_string()))
    }

    fn probe_run_without_process(&mut self, now: Timestamp) -> ProbeResult {
        if !self.session.run.was_found() {
            return ProbeResult::Deferred;
        }
        if std::mem::take(&mut self.run.is_surely_over) {
            return ProbeResult::Vanished(ExitEvidence::default());
        }
        let (setup, occupancy) = (self.setup(), self.occupancy());
        let doubt = match (self.driver.finder(), Native.all()) {
            (Some(finder), Ok(table)) => sign_of_use(
                &unlisted(&table, self.driver.program(), finder, &setup),
                &setup,
                occupancy.last_write,
                now,
            ),
            _ => Some("the process table can't be read".to_owned()),
        };
        match doubt {
            Some(why) => {
                ProbeResult::Present { agent: Presence::Unknown(why), pane: Presence::Alive, silence: None }
            }
            None => ProbeResult::Vanished(ExitEvidence { occupancy, ..ExitEvidence::default() }),
        }
    }

    fn evidence(&self, agent: &ProcessId, terminal: Terminal, has_rebooted: bool) -> ExitEvidence {
        let place = self.driver.finder().zip(self.session.conversation());
        let exit_marker = place.map(|(finder, conversation)| {
            match self.session.run.is_shared() && !has_rebooted && finder.was_server_stopped(&self.setup()) {
                true => ExitMarker::CleanExit,
                false => finder.exit_marker(&self.setup(), conversation, agent),
            }
        });
        // Discovery has just checked who has the conversation.
        let occupancy = if self.run.is_surely_over { Occupancy::default() } else { self.occupancy() };
        let device = self.shell().and_then(|shell| Native.streams_of(shell.pid)).map(|[input, _]| input);
        let last_key = device.and_then(|device| device.metadata().ok()?.accessed().ok()?.try_into().ok());
        ExitEvidence {
            exit_marker: exit_marker.unwrap_or_default(),
            terminal,
            last_key,
            has_rebooted,
            occupancy,
        }
    }

    fn terminal(&self) -> Terminal {
        let lives = |process: &ProcessId| Native.is_alive(process).unwrap_or(true);
        match (self.shell(), self.session.pane()) {
            (None, _) => Terminal::Open,
            (Some(shell), _) if lives(&shell) && Native.job(shell.pid).is_some() => Terminal::Open,
            (Some(_), Some(pane)) if lives(&pane.server) => Terminal::Closed,
            (Some(_), _) => Terminal::Lost,
        }
    }
}
