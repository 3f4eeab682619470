//! The holder's loop. Each turn tries everything without blocking, and then waits in one place.

mod children;
mod supervision;

use std::time::{Duration, Instant};

use dogwatch_os::ProcessId;
use rustix::process::Pid;

use self::children::AgentState;
use super::acceptor::{Acceptor, MOST_CONNECTIONS};
use super::agent::{AgentOutput, Started};
use super::console::Console;
use super::input::AgentInput;
use super::process::ChildSignals;
use super::supervisor::Supervisor;
use super::written::WrittenIds;
use crate::link::Link;
use crate::nonblocking::Wait;
use crate::protocol::{FromHolder, ToHolder, VERSION};
use crate::record::Entry;
use crate::spool;

/// How much of the agent's output one turn reads, so that a flood delays no key and no exit.
const READ_PER_TURN: usize = 16 << 10;
/// More than the system buffers for the agent, and yet an end to it if a child keeps printing.
const ALL_ON_A_TERMINAL: usize = 128 << 10;
const ALL_IN_A_PIPE: usize = 1 << 20;
/// After the exit, how long a slow viewer and a full disk may keep the holder.
const LINGER_FOR_VIEWERS: Duration = Duration::from_secs(5);
const LINGER_FOR_DISK: Duration = Duration::from_secs(60);

pub struct Holder {
    identity: ProcessId,
    agent: Pid,
    agent_state: AgentState,
    has_children: bool,
    child_signals: ChildSignals,
    input: AgentInput,
    agent_output: AgentOutput,
    spool: spool::Writer,
    acceptor: Acceptor,
    supervisors: Vec<Supervisor>,
    written: WrittenIds,
    /// Counts what changes a screen's token besides its rows.
    happenings: u64,
    /// See [`crate::protocol::Screen::key_seq`].
    key_seq: u64,
    /// The screen or its token may have changed in this turn.
    changed: bool,
    /// As supervisors are told.
    is_viewed: bool,
}

impl Holder {
    pub fn new(
        identity: ProcessId,
        agent: Started,
        spool: spool::Writer,
        acceptor: Acceptor,
        child_signals: ChildSignals,
    ) -> Self {
        Self {
            identity,
            agent: agent.pid,
            agent_state: AgentState::Running,
            has_children: true,
            child_signals,
            input: agent.input,
            agent_output: agent.agent_output,
            spool,
            acceptor,
            supervisors: Vec::new(),
            written: WrittenIds::default(),
            happenings: 0,
            key_seq: 0,
            changed: false,
            is_viewed: false,
        }
    }

    pub fn run(mut self) {
        loop {
            self.turn(Instant::now());
            let leaves_at = self.leaves_at();
            if leaves_at.is_some_and(|time| time <= Instant::now()) {
                return;
            }
            self.wait(leaves_at);
        }
    }

    fn turn(&mut self, now: Instant) {
        let was_over = self.agent_state.is_over();
        // These come first, so that a key and its echo wait for nothing else.
        self.read_agent(READ_PER_TURN);
        self.read_viewers(now);
        self.flush();

        for (link, first_message) in self.acceptor.identified(now) {
            self.admit(link, first_message, now);
        }
        self.read_supervisors();
        self.reap(now);
        self.spool.retry(now);
        self.flush();
        self.notify_supervisors();
        // This comes last, since it can take long. Every client has been told of the exit by now.
        if self.agent_state.is_over() && !was_over {
            self.spool.sync();
        }
    }

    fn flush(&mut self) {
        self.input.flush();
        if let AgentOutput::Console(console) = &mut self.agent_output {
            console.flush();
        }
    }

    fn wait(&self, leaves_at: Option<Instant>) {
        let mut wait = Wait::default();
        self.child_signals.register(&mut wait);
        self.acceptor.register(&mut wait);
        self.input.register(&mut wait);
        match &self.agent_output {
            AgentOutput::Pipes(pipes) => pipes.register(&mut wait),
            AgentOutput::Console(console) => console.register(&mut wait),
        }
        for supervisor in &self.supervisors {
            supervisor.link.register(&mut wait);
            wait.until(self.screen_due(supervisor));
        }
        wait.until(self.spool.retry_at());
        wait.until(leaves_at);
        wait.block();
    }

    /// `None` while there is any process to look after.
    fn leaves_at(&self) -> Option<Instant> {
        match self.agent_state {
            AgentState::Exited(_) if self.has_children => None,
            AgentState::Exited(at) if self.spool.retry_at().is_some() => Some(at + LINGER_FOR_DISK),
            AgentState::Exited(at) if self.console().is_none_or(Console::is_flushed) => Some(at),
            AgentState::Exited(at) => Some(at + LINGER_FOR_VIEWERS),
            AgentState::Running | AgentState::Stopped { .. } => None,
        }
    }

    fn console(&self) -> Option<&Console> {
        match &self.agent_output {
            AgentOutput::Console(console) => Some(console),
            AgentOutput::Pipes(_) => None,
        }
    }

    /// After the exit this goes on, so that no leftover child blocks, but `Exited` stays the last record.
    fn read_agent(&mut self, limit: usize) {
        let record = |entry| {
            if !self.agent_state.is_over() {
                self.happenings += u64::from(matches!(entry, Entry::Status { .. }));
                self.changed |= matches!(entry, Entry::Status { .. });
                self.spool.append(entry);
            }
        };
        match &mut self.agent_output {
            AgentOutput::Pipes(pipes) => pipes.read(limit, record),
            AgentOutput::Console(console) => {
                let drew = console.read(limit, &mut self.input, record);
                self.changed |= drew;
            }
        }
    }

    /// Reads all that the agent has written so far.
    fn drain_agent(&mut self) {
        self.read_agent(if self.console().is_some() { ALL_ON_A_TERMINAL } else { ALL_IN_A_PIPE });
    }

    fn admit(&mut self, mut link: Link, first_message: ToHolder, now: Instant) {
        match (first_message, &mut self.agent_output) {
            (ToHolder::Supervise { .. }, _) if self.supervisors.len() < MOST_CONNECTIONS => {
                link.send(&FromHolder::Hello { version: VERSION, holder: self.identity.clone() });
                self.supervisors.push(Supervisor::new(link));
            }
            (ToHolder::View { size, .. }, AgentOutput::Console(console)) => {
                console.admit(link, size, self.agent_state.is_over());
                self.resume_for_viewer();
                // Its size counts before it is painted, and its first keys may have come with the introduction.
                self.read_viewers(now);
            }
            (ToHolder::View { .. }, AgentOutput::Pipes(_)) => reply_and_close(link, &FromHolder::Headless),
            (ToHolder::Hook { tag, payload }, _) => {
                // What the agent said before it ran the hook comes first in the spool.
                self.drain_agent();
                if !self.agent_state.is_over() {
                    self.spool.append(Entry::Hook { tag, payload });
                    self.note_activity();
                }
                reply_and_close(link, &FromHolder::Noted);
            }
            _ => {}
        }
    }

    fn read_viewers(&mut self, now: Instant) {
        let AgentOutput::Console(console) = &mut self.agent_output else { return };
        let activity = console.listen(&mut self.input, now);
        self.changed |= activity.resized;
        if activity.pressed_key {
            self.key_seq = self.spool.last_seq();
            self.note_activity();
        }
        if activity.resume {
            self.resume_for_viewer();
        }
    }

    fn note_activity(&mut self) {
        self.happenings += 1;
        self.changed = true;
    }
}

/// Answers and hangs up. A new socket always has room for one short message.
fn reply_and_close(mut link: Link, answer: &FromHolder) {
    link.send(answer);
    link.flush();
}
