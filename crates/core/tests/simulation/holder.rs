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
        self.check(at, self.is_directory_whole(at), "no agent starts in a worktree that is being removed");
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
        if self.seats[at].afflictions.loses_a_record {
            self.lose_unread_records(at);
        }
        self.notify(at);
    }

    pub fn lose_unread_records(&mut self, at: usize) {
        let seat = &mut self.seats[at];
        let (first, source) = (seat.supervised.mark.spool, seat.spooled_source());
        let Some(holder) = &mut seat.holder else { return };
        let is_output = |(fact, _): &(Fact, _)| matches!(fact, Fact::Says(..) | Fact::CallsTool);
        let Some(last) = holder.spool.iter().rposition(is_output).filter(|&last| last >= first) else {
            return;
        };
        let time = holder.spool[last].1;
        let records = holder.spool.extract_if(first.., |record| is_output(record)).count();
        let place = last + 1 - records;
        let gap = [Fact::Gap { records: records as u64 }, Fact::Says(source, None)];
        holder.spool.splice(place..place, gap.map(|fact| (fact, time)));
        (holder.has_gap, seat.afflictions.loses_a_record) = (true, false);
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
        let screen_fits = match &action {
            Action::Answer { key, .. } => agent.request_key().as_ref() == Some(key),
            _ if seat.session.spec.mode == Mode::Headless => true,
            Action::Prompt(_) | Action::Erase
                if std::mem::take(&mut seat.afflictions.screen_changes_before_a_write) =>
            {
                false
            }
            Action::Prompt(_) => agent.prompt_box == PromptBox::Clear && agent.says == Some(Activity::Idle),
            Action::Erase | Action::Submit => agent.prompt_box == PromptBox::Returned,
            Action::Interrupt => true,
        };
        if !screen_fits {
            self.coverage.insert(Reached::WriteDeclined);
            return self.report(at, Fact::Declined(write));
        }
        holder.writes.push(write);
        let is_idle = agent.doing == Doing::Idle;
        self.check(at, is_idle || !matches!(action, Action::Prompt(_)), "only an idle agent is prompted");
        self.check_answer(at, &action);
        self.tell(at, format_args!("  is written {action:?}"));
        self.spool(at, Fact::Wrote(write));
        self.take_keys(at, action);
    }
}
