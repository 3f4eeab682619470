//! A run's holder and its folder: one launch, a spool, and each write at most once.

use dogwatch_core::*;
use jiff::Timestamp;

use crate::agent::Doing;
use crate::coverage::Reached;
use crate::night::{Night, Seat};

pub struct Holder {
    pub process: ProcessId,
    pub is_alive: bool,
    pub spool: Vec<(Fact, Timestamp)>,
    pub has_gap: bool,
    writes: Vec<WriteId>,
}

impl Holder {
    pub fn lose_records_from(&mut self, first: usize, source: Source) {
        let Some((_, at)) = self.spool.get(first..).and_then(<[_]>::last).cloned() else { return };
        let is_output = |(fact, _): &mut (Fact, _)| matches!(fact, Fact::Says(..) | Fact::CallsTool);
        let records = self.spool.extract_if(first.., is_output).count() as u64;
        self.spool.extend([(Fact::Gap { records }, at), (Fact::Says(source, None), at)]);
        self.has_gap = true;
    }
}

impl Seat {
    pub fn spooled_source(&self) -> Source {
        if self.session.spec.mode == Mode::Terminal { Source::Status } else { Source::Protocol }
    }

    pub fn has_live_holder(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.is_alive)
    }
}

impl Night {
    /// A second holder for the same run starts nothing.
    pub fn start_holder(&mut self, at: usize) {
        if self.seats[at].holder.is_some() {
            return;
        }
        self.check(at, self.seats[at].agent.is_none(), "no conversation has two processes");
        let (process, child) = (self.new_process(), self.new_process());
        let started = Fact::Started { holder: process.clone(), child: child.clone() };
        self.seats[at].holder =
            Some(Holder { process, is_alive: true, spool: Vec::new(), has_gap: false, writes: Vec::new() });
        self.spool(at, started);
        self.start_agent(at, child);
    }

    pub fn end_holder(&mut self, at: usize) {
        if let Some(holder) = &mut self.seats[at].holder {
            holder.is_alive = false;
        }
        self.seats[at].supervised.wants_probe = true;
        self.notify(at);
    }

    pub fn spool(&mut self, at: usize, fact: Fact) {
        if let Some(holder) = self.seats[at].holder.as_mut().filter(|holder| holder.is_alive) {
            holder.spool.push((fact, self.clock.wall()));
        }
        self.notify(at);
    }

    pub fn write(&mut self, at: usize, write: WriteId, action: Action) {
        let seat = &mut self.seats[at];
        let (Some(holder), Some(agent)) = (seat.holder.as_mut(), &seat.agent) else { return };
        if !holder.is_alive {
            return;
        }
        if holder.writes.contains(&write) {
            self.coverage.insert(Reached::WriteRepeated);
            return;
        }
        let screen_fits = match action {
            _ if seat.session.spec.mode == Mode::Headless => true,
            Action::Prompt(_) | Action::Erase
                if std::mem::take(&mut seat.afflictions.screen_changes_before_a_write) =>
            {
                false
            }
            Action::Prompt(_) => agent.prompt_box == PromptBox::Clear && agent.says == Some(Activity::Idle),
            Action::Erase => agent.prompt_box == PromptBox::Returned,
            Action::Interrupt | Action::Answer { .. } => true,
        };
        if !screen_fits {
            self.coverage.insert(Reached::WriteDeclined);
            return self.report(at, Fact::Declined(write));
        }
        holder.writes.push(write);
        let is_idle = agent.doing == Doing::Idle;
        self.check(at, is_idle || !matches!(action, Action::Prompt(_)), "only an idle agent is prompted");
        self.tell(at, format_args!("  is written {action:?}"));
        self.spool(at, Fact::Wrote(write));
        self.take_keys(at, action);
    }
}
