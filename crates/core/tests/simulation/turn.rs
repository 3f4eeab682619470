//! An agent's turn, from its prompt to its end.

use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::agent::Doing;
use crate::coverage::Reached;
use crate::night::{Night, TROUBLED};
use crate::person::Deed;
use crate::provider::Response;
use crate::receipts::Mishap;

pub const DONE: &str = "dogwatch mark done";

impl Night {
    pub fn take_prompt(&mut self, at: usize, id: MessageId) {
        if std::mem::take(&mut self.seats[at].afflictions.swallows_a_prompt) {
            return self.note_mishap(at, Mishap::Swallowed);
        }
        if std::mem::take(&mut self.seats[at].afflictions.holds_a_prompt_back) {
            let enters = self.dice.number(1..6);
            let agent = self.agent(at);
            (agent.prompt_box, agent.held_back) = (PromptBox::Returned, Some((id, enters)));
            return self.note_mishap(at, Mishap::Swallowed);
        }
        let seat = &mut self.seats[at];
        if seat.receipts.messages[&id].message.is_command {
            return self.run_command(at, id);
        }
        if seat.receipts.messages[&id].message.sender == Sender::Person
            && std::mem::take(&mut seat.afflictions.garbles_a_prompt)
        {
            seat.transcript.garbled.push(id.clone());
        }
        self.open_turn(at, Saved::Receipt(id));
    }

    pub fn take_enter(&mut self, at: usize) {
        let agent = self.agent(at);
        match agent.held_back.take() {
            Some((id, 1)) => {
                agent.prompt_box = PromptBox::Clear;
                self.take_prompt(at, id);
            }
            Some((id, enters)) => agent.held_back = Some((id, enters - 1)),
            None => {
                let is_empty = agent.prompt_box == PromptBox::Clear;
                self.check(at, is_empty, "Enter is pressed again only on a prompt that was never taken");
            }
        }
    }

    pub fn open_turn(&mut self, at: usize, first_line: Saved) {
        let (steps, to_save) = (self.dice.number(0..5), self.dice.millis(1..400));
        let agent = self.agent(at);
        (agent.steps_left, agent.continues_by_itself) = (steps, false);
        self.begin(at, Doing::Saving);
        self.say(at, Activity::Working);
        self.go_on_after(at, to_save, move |night| {
            night.save(at, first_line);
            night.request(at);
            if std::mem::take(&mut night.agent(at).has_interrupt_waiting) {
                night.take_interrupt(at);
            }
        });
    }

    pub fn request(&mut self, at: usize) {
        self.begin(at, Doing::Requesting);
        let longest = self.dice.pick(&[2, 2, 50]);
        let latency = self.dice.seconds(0..longest);
        self.go_on_after(at, latency, move |night| match night.ask_provider(at) {
            Response::Served => night.stream(at),
            Response::Refused(end) => night.close_turn(at, end),
            Response::Silence => night.agent(at).doing = Doing::Hung,
        });
    }

    /// Slow streams, retries and silent tools are healthy, and last longer than `wedge_after`.
    fn stream(&mut self, at: usize) {
        (self.seats[at].tally.released_at, self.seats[at].tally.remedies) = (None, 0);
        let week = self.accounts[self.seats[at].account].week_resets_at;
        if let Some(resets_at) = week {
            self.spool(at, Fact::Allowance { period: Period::Week, used_percent: 95, resets_at });
        }
        let timeout = self.policy.wedge_after;
        let (doing, share) = match self.dice.number(0..10) {
            0 | 1 => (Doing::Streaming { between_words: self.dice.percent_of(timeout, 30..90) }, 100..300),
            2 => (Doing::Retrying, 10..200),
            _ => (Doing::Streaming { between_words: Duration::from_millis(200) }, 1..50),
        };
        self.begin(at, doing);
        let span = self.dice.percent_of(timeout, share);
        self.go_on_after(at, span, move |night| match night.agent(at).steps_left {
            0 => night.reply(at),
            _ => night.call_tool(at),
        });
    }

    fn call_tool(&mut self, at: usize) {
        self.agent(at).steps_left -= 1;
        self.spool(at, Fact::CallsTool);
        self.save(at, Saved::Step { in_tool: true });
        if self.seats[at].requests.are_made && self.dice.one_in(2) {
            self.ask_permission(at);
        } else {
            self.run_tool(at);
        }
    }

    pub fn run_tool(&mut self, at: usize) {
        let (is_silent, share) = match self.dice.number(0..12) {
            0 => (false, 100..150),
            1 | 2 => (true, 30..90),
            _ => (true, 0..4),
        };
        self.begin(at, Doing::Tool { is_silent });
        let span = self.dice.percent_of(self.policy.tool_wedge_after, share);
        self.go_on_after(at, span, move |night| {
            night.save(at, Saved::Step { in_tool: false });
            night.request(at);
        });
    }

    fn reply(&mut self, at: usize) {
        let text = if self.dice.one_in(5) { DONE } else { "So far, so good." };
        self.save(at, Saved::Reply(text.to_owned()));
        self.close_turn(at, TurnEnd::Completed);
    }

    /// Its word that it is idle and the record of why come in either order.
    pub fn close_turn(&mut self, at: usize, end: TurnEnd) {
        self.begin(at, Doing::Saving);
        let (saves_first, lag) = (self.dice.one_in(2), self.dice.millis(1..200));
        if saves_first {
            self.save(at, Saved::End(end.clone()));
        } else {
            self.say(at, Activity::Idle);
        }
        self.go_on_after(at, lag, move |night| {
            night.begin(at, Doing::Idle);
            night.agent(at).has_interrupt_waiting = false;
            if saves_first {
                night.say(at, Activity::Idle);
            } else {
                night.save(at, Saved::End(end.clone()));
            }
            if let TurnEnd::Failed { until: Some(reset), .. } = end
                && night.seats[at].session.spec.mode == Mode::Terminal
            {
                night.face_limit(at, reset);
            }
        });
    }

    fn face_limit(&mut self, at: usize, reset: Timestamp) {
        match self.dice.number(0..5) {
            0 => {
                self.agent(at).shows_limit_menu = true;
                self.say(at, Activity::Waiting(Need::Dialog));
                // The menu outlasts the limit only if nothing may restart the agent.
                if self.clock.awake < TROUBLED && self.dice.one_in(3) {
                    self.after(Duration::from_secs(1), move |night| {
                        night.act_as_person(at, Deed::TurnAutoOff)
                    });
                }
            }
            // It says that it will go on, and never does.
            1 => self.agent(at).continues_by_itself = true,
            _ => {
                self.agent(at).continues_by_itself = true;
                let delay = self.dice.seconds(50..85);
                self.continue_at(at, reset + delay);
            }
        }
    }

    fn continue_at(&mut self, at: usize, time: Timestamp) {
        let wait = self.clock.until(time).min(Duration::from_secs(30));
        if wait.is_zero() {
            self.coverage.insert(Reached::AgentContinuedByItself);
            return self.open_turn(at, Saved::Step { in_tool: false });
        }
        self.go_on_after(at, wait, move |night| night.continue_at(at, time));
    }

    pub fn take_interrupt(&mut self, at: usize) {
        let seat = &self.seats[at];
        let prompt = seat.transcript.lines.last().map(|(line, _)| line.clone());
        let in_terminal = seat.session.spec.mode == Mode::Terminal;
        match (self.agent(at).doing, prompt) {
            (Doing::Booting | Doing::NeverReady | Doing::Idle | Doing::Command, _) => {}
            (Doing::Dialog, _) => self.close_dialog(at),
            (Doing::Saving, _) => self.agent(at).has_interrupt_waiting = true,
            (Doing::Requesting | Doing::Hung, Some(Saved::Receipt(id))) if in_terminal => {
                self.hand_back(at, id)
            }
            (Doing::Asking, _) => {
                self.say(at, Activity::Working);
                self.close_turn(at, TurnEnd::Interrupted);
            }
            _ => self.close_turn(at, TurnEnd::Interrupted),
        }
    }

    /// Before the first byte, an interrupt puts the prompt back in the box and leaves no record.
    fn hand_back(&mut self, at: usize, id: MessageId) {
        self.coverage.insert(Reached::PromptHandedBack);
        self.perhaps_strike_with_prompt_withdrawn(at);
        let transcript = &mut self.seats[at].transcript;
        transcript.history.retain(|kept| *kept != id);
        transcript.withdrawn = Some(id);
        self.note_mishap(at, Mishap::CutShort);
        let agent = self.agent(at);
        if agent.prompt_box == PromptBox::Clear {
            agent.prompt_box = PromptBox::Returned;
        }
        self.begin(at, Doing::Idle);
        self.say(at, Activity::Idle);
    }
}
