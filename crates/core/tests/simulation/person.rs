//! The person who is still up for the first hours of the night.

use std::time::Duration;

use dogwatch_core::*;

use crate::agent::Doing;
use crate::coverage::{Reached, kinds};
use crate::night::Night;

kinds! {
    Deed in DEEDS {
        Send, Unsend, Mark, Interrupt, Sleep, Stop, Resume, Restart, TurnAutoOff, Draft, Leave, CapTokens, CapMemory,
        Remove, Meddle, RunCommand, HandOff,
    }
}

impl Night {
    pub fn act_as_person(&mut self, at: usize, deed: Deed) {
        self.coverage.insert(Reached::Deed(deed));
        let command = match deed {
            Deed::Send => Command::Send {
                text: "Work.".into(),
                attachments: Vec::new(),
                key: None,
                sender: Sender::Person,
            },
            Deed::Unsend => {
                let mut newest_first = self.seats[at].session.messages().iter().rev();
                let Some(theirs) = newest_first.find(|message| message.sender == Sender::Person) else {
                    return;
                };
                Command::Unsend(theirs.id.clone())
            }
            Deed::Mark => {
                Command::Mark { task: self.dice.pick(WorkStatus::ALL), note: None, by: Sender::Person }
            }
            Deed::Interrupt => Command::Interrupt,
            Deed::Sleep => Command::Sleep,
            Deed::Stop => {
                self.perhaps_later(at, Command::Resume);
                Command::Stop
            }
            Deed::Resume => Command::Resume,
            Deed::Restart => Command::Restart,
            Deed::TurnAutoOff => {
                self.perhaps_later(at, Command::Auto(true));
                Command::Auto(false)
            }
            Deed::CapTokens | Deed::CapMemory => {
                self.perhaps_later(at, Command::Caps(Caps::default()));
                Command::Caps(self.choose_caps(at, deed))
            }
            Deed::RunCommand => return self.send_command(at),
            Deed::HandOff => return self.order_handoff(at),
            Deed::Meddle => return self.meddle(at),
            Deed::Remove => return self.remove(at),
            Deed::Draft => return self.leave_draft(at),
            Deed::Leave => return self.leave_agent(at),
        };
        self.command(at, command);
    }

    pub fn perhaps_later(&mut self, at: usize, command: Command) {
        if !self.dice.one_in(3) {
            let span = self.dice.any_span();
            self.after(span, move |night| night.command(at, command));
        }
    }

    pub fn command(&mut self, at: usize, command: Command) {
        self.refresh(at);
        self.step(at, vec![Input::By(Actor::Person), Input::Command(command)]);
        self.make_due(at);
    }

    /// The person's other agent tries what only they may do. An orchestrator may do more, but undo no stop.
    fn meddle(&mut self, at: usize) {
        self.refresh(at);
        let is_orchestrator = self.seats[at].tally.is_stopped && self.seats[at].session.is_settled();
        let session = Some(SessionId("other".into()));
        let agent = Agent { session, name: "other".into(), speaks_for: Vec::new(), is_orchestrator };
        let mut commands =
            vec![Command::Resume, Command::Restart, Command::Auto(true), Command::Caps(Caps::default())];
        commands.extend((!is_orchestrator).then_some(Command::Stop));
        for command in commands {
            let takes_effect =
                self.step(at, vec![Input::By(Actor::Agent(agent.clone())), Input::Command(command)]);
            self.check(
                at,
                !takes_effect,
                "an agent controls no session that it didn't start, and undoes no stop",
            );
        }
    }

    pub fn can_attach(&self, at: usize) -> bool {
        let seat = &self.seats[at];
        let takes_keys = |agent: &crate::agent::Agent| {
            agent.says.is_some()
                && agent.frozen_at.is_none()
                && agent.prompt_box == PromptBox::Clear
                && !agent.shows_limit_menu
                && agent.doing != Doing::Dialog
        };
        seat.session.spec.mode == Mode::Terminal
            && seat.has_live_holder()
            && seat.agent.as_ref().is_some_and(takes_keys)
    }

    fn leave_agent(&mut self, at: usize) {
        let is_kept = self.seats[at].session.run.phase == Phase::Live;
        if is_kept && self.can_attach(at) && self.agent(at).doing == Doing::Idle {
            self.tell(at, format_args!("PERSON leaves the agent"));
            self.tally_command(at, &Command::Stop);
            self.end_agent(at, Exit { code: Some(0), since_key: Some(Duration::ZERO), ..Exit::default() });
            self.perhaps_later(at, Command::Resume);
        }
    }
}
