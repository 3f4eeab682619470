//! The agent's own commands: each runs once at most, and its receipt tells what it truly did.

use std::collections::BTreeMap;

use dogwatch_core::*;

use crate::agent::Doing;
use crate::coverage::{Reached, kinds};
use crate::faults::Fault;
use crate::night::{Night, TROUBLED};
use crate::receipts::Mishap;

kinds! {
    Kind in COMMANDS {
        Local, Prompt, Unknown, Dialog, Silent, Exit,
    }
}

/// What each command that an agent has begun turned out to be, and whether it got to its end.
pub type Commands = BTreeMap<MessageId, (Kind, bool)>;

impl Kind {
    fn text(self) -> &'static str {
        match self {
            Self::Local => "/compact",
            Self::Prompt => "/review",
            Self::Unknown => "/nonsense",
            Self::Dialog => "/model",
            Self::Silent => "/vim",
            Self::Exit => "/exit",
        }
    }

    fn of(message: &Message, mode: Mode) -> Self {
        match COMMANDS.iter().copied().find(|kind| kind.text() == &*message.text) {
            Some(Self::Dialog | Self::Exit) if mode == Mode::Headless => Self::Unknown,
            kind => kind.unwrap_or(Self::Unknown),
        }
    }
}

impl Night {
    pub fn send_command(&mut self, at: usize) {
        let text = self.dice.pick(COMMANDS).text().to_owned();
        self.command(at, Command::SendCommand { text, key: None });
    }

    pub fn run_command(&mut self, at: usize, id: MessageId) {
        let seat = &mut self.seats[at];
        let kind = Kind::of(&seat.receipts.messages[&id].message, seat.session.spec.mode);
        let is_new = seat.commands.insert(id.clone(), (kind, false)).is_none();
        self.check(at, is_new, "a command runs at most once");
        self.tell(at, format_args!("  runs {}", kind.text()));
        self.coverage.insert(Reached::Command(kind));
        self.note_move(at);
        match kind {
            Kind::Prompt => self.open_turn(at, Saved::Receipt(id)),
            Kind::Silent => {}
            Kind::Unknown => self.end_command(at, id, Some(CommandOutcome::Failed("no such command".into()))),
            Kind::Local => {
                self.begin(at, Doing::Command);
                self.say(at, Activity::Working);
                let longest = self.dice.pick(&[1, 60]);
                let span = self.dice.percent_of(self.policy.wedge_after, 0..longest);
                self.go_on_after(at, span, move |night| {
                    night.end_command(at, id, Some(CommandOutcome::Ran("Compacted.".into())));
                    night.begin(at, Doing::Idle);
                    night.say(at, Activity::Idle);
                });
            }
            Kind::Dialog => {
                self.end_command(at, id, None);
                self.begin(at, Doing::Dialog);
                self.say(at, Activity::Waiting(Need::Dialog));
                if self.clock.awake < TROUBLED && !self.dice.one_in(4) {
                    let span = self.dice.any_span();
                    self.go_on_after(at, span, move |night| night.close_dialog(at));
                }
            }
            Kind::Exit => {
                self.end_command(at, id, None);
                self.exit_on_command(at);
            }
        }
        if self.clock.awake < TROUBLED && self.dice.one_in(4) {
            use Fault::*;
            let fault = self.dice.pick(&[KillAgent, KillAgent, KillDaemon, PowerCut]);
            let delay = self.dice.millis(0..3000);
            self.after(delay, move |night| night.inflict(at, fault));
        }
    }

    fn end_command(&mut self, at: usize, id: MessageId, outcome: Option<CommandOutcome>) {
        self.seats[at].commands.entry(id.clone()).and_modify(|(_, has_ended)| *has_ended = true);
        if let Some(outcome) = outcome {
            self.spool(at, Fact::CommandEnded(id, outcome));
        }
    }

    pub fn close_dialog(&mut self, at: usize) {
        self.begin(at, Doing::Idle);
        self.say(at, Activity::Idle);
    }

    /// It says nothing of why it goes, as when its last hook runs out of time.
    fn exit_on_command(&mut self, at: usize) {
        let seat = &self.seats[at];
        if seat.session.run.phase == Phase::Live && seat.has_live_holder() {
            self.tally_command(at, &Command::Stop);
            self.perhaps_later(at, Command::Resume);
        }
        self.end_agent(at, Exit { code: Some(0), ..Exit::default() });
    }

    /// Whether a command's new status is true. `None` if it is to be judged like any message's.
    pub fn is_true_of_command(&self, at: usize, message: &Message) -> Option<bool> {
        use MessageStatus::*;
        let seat = &self.seats[at];
        let was_cut = seat.receipts.has_had_since_sending(message, &[Mishap::Death, Mishap::HolderLost]);
        let was_withdrawn = seat.receipts.has_had_since_sending(message, &[Mishap::CutShort]);
        match (seat.commands.get(&message.id).copied(), message.status) {
            (None, Queued) => Some(true),
            (None, Answered | Received | Failed) | (Some(_), Queued) => Some(false),
            (Some((Kind::Prompt, _)), Failed) if was_withdrawn => Some(true),
            (None | Some((Kind::Prompt, _)), _) => None,
            (Some((kind, has_ended)), Answered) => Some(has_ended && kind != Kind::Unknown),
            (Some((kind, _)), Failed) => Some(kind == Kind::Unknown),
            (Some((kind, _)), Cancelled) => Some(kind == Kind::Dialog && was_cut),
            // A dialog can come and go unseen.
            (Some((kind, _)), Unconfirmed) => Some(was_cut || matches!(kind, Kind::Silent | Kind::Dialog)),
            (Some(_), Sent | Received) => Some(false),
        }
    }
}
