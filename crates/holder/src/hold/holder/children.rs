//! The holder as a parent: job control, the agent's exit, and reaping whatever it leaves.

use std::time::Instant;

use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions, WaitStatus, kill_process_group, wait};

use super::Holder;
use crate::hold::agent::AgentOutput;
use crate::record::Entry;

#[derive(Clone, Copy)]
pub enum AgentState {
    Running,
    /// A viewer can continue the agent only if a viewer stopped it.
    Stopped {
        by_viewer: bool,
    },
    Exited(Instant),
}

impl AgentState {
    pub fn is_over(self) -> bool {
        matches!(self, Self::Exited(_))
    }
}

impl Holder {
    pub(super) fn reap(&mut self, now: Instant) {
        // Cleared first, so that a change during the reaping ends the next wait.
        self.child_signals.clear();
        loop {
            match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((pid, status))) if pid == self.agent && !self.agent_state.is_over() => {
                    self.agent_changed(status, now);
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return,
                Err(_no_children) => {
                    self.has_children = false;
                    return;
                }
            }
        }
    }

    pub(super) fn resume_for_viewer(&mut self) {
        if matches!(self.agent_state, AgentState::Stopped { by_viewer: true }) {
            self.resume();
        }
    }

    pub(super) fn resume(&mut self) {
        // Until the agent is reaped, the id of its process group can't pass to another.
        if !self.agent_state.is_over() {
            let _ = kill_process_group(self.agent, Signal::CONT);
        }
    }

    fn agent_changed(&mut self, status: WaitStatus, now: Instant) {
        self.drain_agent();
        let was_stopped = matches!(self.agent_state, AgentState::Stopped { .. });
        // Asked first, because on some systems a continued process also reads as stopped.
        if status.continued() {
            self.agent_state = AgentState::Running;
        } else if let Some(signal) = status.stopping_signal() {
            let by_viewer = match &mut self.agent_output {
                AgentOutput::Console(console) => {
                    console.suspend_pane_writer(signal == Signal::TSTP.as_raw(), now)
                }
                AgentOutput::Pipes(_) => false,
            };
            self.agent_state = AgentState::Stopped { by_viewer };
        } else {
            return self.agent_exited(status, now);
        }
        let suspended = matches!(self.agent_state, AgentState::Stopped { .. });
        if suspended != was_stopped {
            let frozen = matches!(self.agent_state, AgentState::Stopped { by_viewer: false });
            self.spool.append(Entry::Suspended { suspended, frozen });
        }
    }

    fn agent_exited(&mut self, status: WaitStatus, now: Instant) {
        self.agent_state = AgentState::Exited(now);
        self.input.close();
        let (last_words, last_key) = match &mut self.agent_output {
            AgentOutput::Pipes(pipes) => {
                pipes.unfinished_line().into_iter().for_each(|line| self.spool.append(line));
                (pipes.output_tail(), None)
            }
            AgentOutput::Console(console) => (console.output_tail(), console.last_key()),
        };
        self.spool.append(Entry::Exited {
            code: status.exit_status(),
            signal: status.terminating_signal(),
            since_key_ms: last_key.and_then(|key| key.elapsed().as_millis().try_into().ok()),
            last_words,
        });
        if let AgentOutput::Console(console) = &mut self.agent_output {
            console.end();
        }
    }
}
