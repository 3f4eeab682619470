//! The holder's loop. Each turn tries everything without blocking, and then waits in one place.

mod children;
mod supervision;

use std::time::{Duration, Instant};

use dogwatch_os::ProcessId;
use rustix::process::Pid;

use self::children::Life;
use super::agent::{Started, Wiring};
use super::console::Console;
use super::input::AgentInput;
use super::process::ChildSignals;
use super::reception::{MOST_CONNECTIONS, Reception};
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
    life: Life,
    has_children: bool,
    child_signals: ChildSignals,
    input: AgentInput,
    wiring: Wiring,
    spool: spool::Writer,
    reception: Reception,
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
        reception: Reception,
        child_signals: ChildSignals,
    ) -> Self {
        Self {
            identity,
            agent: agent.pid,
            life: Life::Running,
            has_children: true,
            child_signals,
            input: agent.input,
            wiring: agent.wiring,
            spool,
            reception,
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
        let was_over = self.life.is_over();
        // A key and its echo wait for nothing else.
        self.read_agent(READ_PER_TURN);
        self.hear_viewers(now);
        self.flush();

        for (link, introduction) in self.reception.arrivals(now) {
            self.admit(link, introduction, now);
        }
        self.hear_supervisors();
        self.reap(now);
        self.spool.retry(now);
        self.flush();
        self.tell_supervisors();
        // Last, since it can take long: by now everyone has heard of the exit.
        if self.life.is_over() && !was_over {
            self.spool.sync();
        }
    }

    fn flush(&mut self) {
        self.input.flush();
        if let Wiring::Console(console) = &mut self.wiring {
            console.flush();
        }
    }

    fn wait(&self, leaves_at: Option<Instant>) {
        let mut wait = Wait::default();
        self.child_signals.register(&mut wait);
        self.reception.register(&mut wait);
        self.input.register(&mut wait);
        match &self.wiring {
            Wiring::Pipes(pipes) => pipes.register(&mut wait),
            Wiring::Console(console) => console.register(&mut wait),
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
        match self.life {
            Life::Exited(_) if self.has_children => None,
            Life::Exited(at) if self.spool.retry_at().is_some() => Some(at + LINGER_FOR_DISK),
            Life::Exited(at) if self.console().is_none_or(Console::is_flushed) => Some(at),
            Life::Exited(at) => Some(at + LINGER_FOR_VIEWERS),
            Life::Running | Life::Stopped { .. } => None,
        }
    }

    fn console(&self) -> Option<&Console> {
        match &self.wiring {
            Wiring::Console(console) => Some(console),
            Wiring::Pipes(_) => None,
        }
    }

    /// After the exit this goes on, so that no leftover child blocks, but `Exited` stays the last record.
    fn read_agent(&mut self, limit: usize) {
        let record = |entry| {
            if !self.life.is_over() {
                self.happenings += u64::from(matches!(entry, Entry::Status { .. }));
                self.changed |= matches!(entry, Entry::Status { .. });
                self.spool.append(entry);
            }
        };
        match &mut self.wiring {
            Wiring::Pipes(pipes) => pipes.read(limit, record),
            Wiring::Console(console) => {
                let drew = console.read(limit, &mut self.input, record);
                self.changed |= drew;
            }
        }
    }

    /// Reads all that the agent has written so far.
    fn drain_agent(&mut self) {
        self.read_agent(if self.console().is_some() { ALL_ON_A_TERMINAL } else { ALL_IN_A_PIPE });
    }

    fn admit(&mut self, mut link: Link, introduction: ToHolder, now: Instant) {
        match (introduction, &mut self.wiring) {
            (ToHolder::Supervise { .. }, _) if self.supervisors.len() < MOST_CONNECTIONS => {
                link.send(&FromHolder::Hello { version: VERSION, holder: self.identity.clone() });
                self.supervisors.push(Supervisor::new(link));
            }
            (ToHolder::View { size, .. }, Wiring::Console(console)) => {
                console.admit(link, size, self.life.is_over());
                self.resume_for_viewer();
                // Its size counts before it is painted, and its first keys may have come with the introduction.
                self.hear_viewers(now);
            }
            (ToHolder::View { .. }, Wiring::Pipes(_)) => dismiss(link, &FromHolder::Headless),
            (ToHolder::Hook { tag, payload }, _) => {
                // What the agent said before it ran the hook comes first in the spool.
                self.drain_agent();
                if !self.life.is_over() {
                    self.spool.append(Entry::Hook { tag, payload });
                    self.note_happening();
                }
                dismiss(link, &FromHolder::Noted);
            }
            _ => {}
        }
    }

    fn hear_viewers(&mut self, now: Instant) {
        let Wiring::Console(console) = &mut self.wiring else { return };
        let activity = console.listen(&mut self.input, now);
        self.changed |= activity.resized;
        if activity.pressed_key {
            self.key_seq = self.spool.last_seq();
            self.note_happening();
        }
        if activity.resume {
            self.resume_for_viewer();
        }
    }

    fn note_happening(&mut self) {
        self.happenings += 1;
        self.changed = true;
    }
}

/// Answers and hangs up. A new socket always has room for one short message.
fn dismiss(mut link: Link, answer: &FromHolder) {
    link.send(answer);
    link.flush();
}
