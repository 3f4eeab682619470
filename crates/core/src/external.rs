//! Runs that no holder has. Nothing records how they end, so that is judged by what they leave behind.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::liveness::{CLOCK_SLACK, left};
use crate::step::Step;
use crate::time::after;
use crate::words::words;
use crate::{Cause, Occupancy, Phase, ProcessId, Reason, Run, Session, State, Turn};

/// A terminal notes a read only once in eight seconds.
const AFTER_A_KEY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct External {
    pub owner: Owner,
    /// The interactive shell that it is a job of.
    pub shell: Option<ProcessId>,
    /// When it last did anything before it was found, until that has dated its first state.
    pub as_of: Option<Timestamp>,
}

words! {
    /// Who started its process.
    Owner {
        Person = "person",
        /// In a person's pane.
        Dogwatch = "dogwatch",
        /// The vendor's own daemon.
        Vendor = "vendor",
        /// The same, if it lets dogwatch join as one more client. Its process has other conversations too.
        Server = "server",
        /// A script or an editor, which has its input and output.
        Program = "program",
        /// Somebody on another machine or in another container, who shares the vendor's home.
        Remote = "remote",
    }
}

/// A pane of tmux.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    /// Another server would give the same ids to other panes.
    pub server: ProcessId,
    pub id: String,
    /// As a person knows it, such as `work:1.0`, when it was last looked at.
    pub label: String,
}

/// What is left of an external run whose process is gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traces {
    pub residue: Residue,
    pub terminal: Terminal,
    /// When its terminal was last read from, to within several seconds.
    pub last_key: Option<Timestamp>,
    pub has_rebooted: bool,
    pub occupancy: Occupancy,
}

/// An entry or a lock that the agent removes when it leaves in good order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Residue {
    #[default]
    None,
    /// And its records say that a person told it to exit.
    Farewell,
    OfCrash,
    /// This agent leaves the same when its terminal is closed.
    OfCrashOrHangUp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Terminal {
    /// Or it had no shell that would have outlived it.
    #[default]
    Open,
    /// Its tmux server runs on, so somebody closed this one pane.
    Closed,
    /// As at a shutdown, or when a connection drops.
    Lost,
}

impl Run {
    /// What a person started on purpose, or has gone on with in another conversation, is not ours to end.
    pub fn has_nothing_to_clear(&self) -> bool {
        let was_left = matches!(&self.phase, Phase::Over(ended) if ended.cause.reason == Reason::Left);
        self.has_let_go || (was_left && self.was_found())
    }

    pub fn is_owned_by(&self, owner: Owner) -> bool {
        self.external.as_ref().is_some_and(|external| external.owner == owner)
    }

    /// Its process is never signalled, and so the run can't be ended.
    pub fn is_shared(&self) -> bool {
        self.is_owned_by(Owner::Server)
    }

    /// Its agent, unless that has other conversations too.
    pub fn own_process(&self) -> Option<&ProcessId> {
        self.agent.as_ref().filter(|_| !self.is_shared())
    }

    pub fn was_found(&self) -> bool {
        self.external.as_ref().is_some_and(|external| external.owner != Owner::Dogwatch)
    }
}

impl Session {
    /// Its agent is in a terminal that can be neither read nor typed into.
    pub(crate) fn is_out_of_sight(&self) -> bool {
        let is_joined = self.run.is_shared() && !self.is_only_watched();
        self.run.external.is_some() && self.pane.is_none() && !is_joined
    }
}

impl Step<'_> {
    pub(crate) fn note_vanished(&mut self, traces: &Traces) {
        // A prompt that a person took back leaves its turn open in the history.
        let status = &self.session.status;
        if let Turn::Open { saved_at, .. } = self.session.turn
            && status.state == State::Idle
            && saved_at <= status.since
            && self.session.run.vetted
        {
            self.close_withdrawn_turn();
        }
        let cause = self.judge_traces(traces);
        self.discover_end(cause, &traces.occupancy);
    }

    /// Its process lives on in another conversation.
    pub(crate) fn note_let_go(&mut self) {
        self.session.run.has_let_go = true;
        self.discover_end(
            Cause::new(Reason::Left, "the agent closed the conversation"),
            &Occupancy::default(),
        );
    }

    /// Ctrl-D leaves the same files as SIGTERM. The keys of the turn's own prompt don't count.
    fn was_left_by_a_key(&self, traces: &Traces) -> bool {
        let is_fresh =
            |key| after(self.session.status.since, CLOCK_SLACK) < key && self.now < after(key, AFTER_A_KEY);
        !self.was_away && traces.terminal == Terminal::Open && traces.last_key.is_some_and(is_fresh)
    }

    fn judge_traces(&self, traces: &Traces) -> Cause {
        let saw_hang_up = !self.was_away && traces.terminal != Terminal::Open;
        let has_crashed = match traces.residue {
            Residue::Farewell => return left(),
            Residue::None => false,
            Residue::OfCrash => true,
            Residue::OfCrashOrHangUp if self.session.run.is_shared() => true,
            Residue::OfCrashOrHangUp => !saw_hang_up && !self.session.is_managed_elsewhere(),
        };
        let was_closed = saw_hang_up && traces.terminal == Terminal::Closed;
        // Whoever adopts a session wants it to outlast a shutdown, at which an agent leaves in good order.
        let is_kept = !self.session.is_only_watched();
        let gone = |detail| Cause::new(Reason::ProcessGone, detail);
        if traces.has_rebooted && (has_crashed || is_kept || self.turn_is_open()) {
            Cause::new(Reason::Rebooted, "the host has booted since the launch")
        } else if has_crashed {
            gone("the agent's process is gone, and it didn't clean up after itself")
        } else if self.session.run.checked_in.is_none() {
            Cause::new(Reason::LaunchFailed, "the agent ended before it was ready; its pane may show why")
        } else if self.turn_is_open() && !was_closed && !self.was_left_by_a_key(traces) {
            gone("the agent's process is gone, in the middle of a turn")
        } else if is_kept && saw_hang_up && traces.terminal == Terminal::Lost {
            gone("the agent's terminal was lost")
        } else {
            left()
        }
    }
}
