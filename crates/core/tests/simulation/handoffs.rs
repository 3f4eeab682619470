//! A person's handoffs and a profile's fallbacks: one brief for each new agent, and no fallback that goes back.

use std::collections::BTreeSet;

use dogwatch_core::*;

use crate::coverage::Reached;
use crate::faults::Fault;
use crate::night::{Night, TROUBLED};
use crate::person::Deed;

/// The agent of each account. Each has a vendor of its own.
pub const AGENTS: [&str; 2] = ["first", "second"];
const SMALL_MODEL: &str = "small";

#[derive(Default)]
pub struct Handoffs {
    pub fallback: Option<FallbackPolicy>,
    pub has_small_model: bool,
    /// The person's newest order, until it is carried out or they stop the session.
    ordered: Option<Handoff>,
    /// The newest offer would have had more permissions.
    was_offer_wider: bool,
    /// The agents that fallbacks have left since the person's last handoff.
    left: BTreeSet<String>,
    /// What was last written for the handoff that is pending.
    written: Option<String>,
    /// That of the present conversation.
    brief: Option<MessageId>,
}

fn handoff_to(account: usize, session: &Session) -> Handoff {
    Handoff {
        number: session.last_handoff_number() + 1,
        agent: AGENTS[account].to_owned(),
        mode: session.spec.mode,
        account: Some(account.to_string()),
        profile: None,
        model: None,
        note: None,
    }
}

fn account_of(agent: &str) -> usize {
    AGENTS.iter().position(|it| *it == agent).expect("every agent has an account")
}

impl Night {
    /// Both agents are named, so only the core keeps a session from going back and forth.
    pub fn draw_handoffs(&mut self) -> Handoffs {
        let fallback = (self.has_fallbacks && !self.dice.one_in(3)).then(|| {
            let model = self.dice.one_in(2).then(|| Fallback::Model(SMALL_MODEL.into()));
            let ways = model.into_iter().chain(AGENTS.map(|agent| Fallback::Agent(agent.into()))).collect();
            FallbackPolicy { after: self.dice.seconds(10..400), ways }
        });
        Handoffs { fallback, ..Handoffs::default() }
    }

    pub fn order_handoff(&mut self, at: usize) {
        self.refresh(at);
        let (account, mode) = (self.dice.pick(&[0, 1]), self.dice.pick(Mode::ALL));
        let note = self.dice.one_in(3).then(|| "Go on.".to_owned());
        self.command(
            at,
            Command::HandOff(Handoff { mode, note, ..handoff_to(account, &self.seats[at].session) }),
        );
    }

    /// A handoff is over in seconds, which a deed or a fault at a random time would miss.
    fn perhaps_disturb_handoff(&mut self, at: usize) {
        if self.clock.awake >= TROUBLED {
            return;
        }
        if self.dice.one_in(3) {
            use Deed::*;
            let (deed, delay) =
                (self.dice.pick(&[Stop, HandOff, Restart, TurnAutoOff]), self.dice.seconds(0..6));
            self.after(delay, move |night| night.act_as_person(at, deed));
        }
        if self.dice.one_in(3) {
            use Fault::*;
            let fault = self.dice.pick(&[KillDaemon, KillDaemonAfterCommit, PowerCut, KillAgent, Rival]);
            let delay = self.dice.seconds(0..10);
            self.after(delay, move |night| night.inflict(at, fault));
        }
    }

    pub fn write_brief(&mut self, at: usize) {
        let seat = &self.seats[at];
        let Some(Handoff { number, note, .. }) = seat.session.pending_handoff() else { return };
        let (handoff, has_news) = (*number, note.is_some() || !seat.transcript.history.is_empty());
        let brief = (has_news || !seat.transcript.lines.is_empty()).then(|| format!("Brief {handoff}."));
        let span = self.dice.millis(1..5000);
        self.in_daemon_after(at, span, move |night| {
            night.seats[at].supervised.pending.push(Input::Briefed { handoff, brief });
            night.make_due(at);
        });
    }

    pub fn offer_fallback(&mut self, at: usize, way: Fallback) {
        let seat = &mut self.seats[at];
        if seat.session.pending_handoff().is_some() {
            return;
        }
        let handoff = match &way {
            Fallback::Model(model) => {
                Handoff { model: Some(model.clone()), ..handoff_to(seat.account, &seat.session) }
            }
            Fallback::Agent(agent) => handoff_to(account_of(agent), &seat.session),
        };
        seat.handoffs.was_offer_wider = handoff.model.is_none() && self.dice.one_in(8);
        let offer = FallbackOffer {
            account_now: Some(seat.account.to_string()),
            vendor_now: Some(AGENTS[seat.account].to_owned()),
            vendor: Some(handoff.agent.clone()),
            latitude_now: Some(Latitude::Edits),
            latitude: if seat.handoffs.was_offer_wider { Latitude::Anything } else { Latitude::Edits },
            handoff,
        };
        let is_there = self.clock.awake >= seat.afflictions.lacks_program_until;
        let offer = if is_there { Ok(offer) } else { Err("it is being upgraded".to_owned()) };
        self.refresh(at);
        self.step(at, vec![Input::FallbackOffered(way, Box::new(offer))]);
    }

    /// For a decision that has yet to be committed.
    pub fn check_handoff_begun(&mut self, at: usize, inputs: &[Input], after: &Session) {
        for input in inputs {
            let seat = &mut self.seats[at];
            match input {
                Input::Command(Command::HandOff(to)) => seat.handoffs.ordered = Some(to.clone()),
                Input::Command(Command::Stop) => seat.handoffs.ordered = None,
                Input::Briefed { handoff, brief } if *handoff == seat.session.last_handoff_number() => {
                    seat.handoffs.written.clone_from(brief);
                }
                _ => {}
            }
        }
        let (seat, policy) = (&self.seats[at], &self.policy);
        let is_new = |to: &&Handoff| to.number > seat.session.last_handoff_number();
        let Some(to) = after.pending_handoff().filter(is_new) else { return };
        let handoffs = &seat.handoffs;
        if handoffs.ordered.as_ref() != Some(to) {
            let is_allowed = [policy.resume, policy.prompt] == [Switch::On; 2]
                && !policy.exclude.contains(&seat.session.spec.cwd);
            let is_repeat = match to.model {
                Some(_) => handoffs.has_small_model,
                None => to.agent == AGENTS[seat.account] || handoffs.left.contains(&to.agent),
            };
            let has_draft = seat.agent.as_ref().is_some_and(|agent| self.shows_draft(at, agent));
            for (is_broken, rule) in [
                (handoffs.fallback.is_none() || !is_allowed, "no fallback is taken against the settings"),
                (seat.tally.is_auto_off, "no fallback acts with auto off"),
                (seat.tally.is_stopped, "a stopped session stays stopped"),
                (!seat.may_wait_for_limit(), "a fallback is taken only at a limit"),
                (is_repeat, "no fallback goes back to what one has left"),
                (handoffs.was_offer_wider, "no fallback widens permissions"),
                (has_draft, "a person's draft is left alone"),
            ] {
                self.check(at, !is_broken, rule);
            }
        }
        self.perhaps_disturb_handoff(at);
    }

    /// The decision gives the session another agent or model, and the world follows.
    pub fn change_agent(&mut self, at: usize, is_fallback: bool, decision: &Decision) {
        let seat = &mut self.seats[at];
        let to = seat.session.pending_handoff().cloned().expect("a handoff is pending before it is made");
        let is_ordered = seat.handoffs.ordered.take().as_ref() == Some(&to);
        let (is_alone, is_auto_off) = (seat.agent.is_none(), seat.tally.is_auto_off);
        self.check(at, is_alone, "two agents never run at once");
        self.check(at, is_fallback || is_ordered, "only the person's newest order is carried out");
        self.check(at, !(is_fallback && is_auto_off), "no fallback acts with auto off");
        self.coverage.insert(match (is_fallback, &to.model) {
            (false, _) => Reached::Handoff,
            (true, None) => Reached::FallbackToAgent,
            (true, Some(_)) => Reached::FallbackToModel,
        });
        self.tally_handoff(at, &to, is_fallback);
        self.seats[at].handoffs.has_small_model = to.model.is_some();
        if to.model.is_some() {
            return;
        }
        self.load_conversation(at);
        let seat = &mut self.seats[at];
        seat.transcript.begin_anew();
        (seat.account, seat.rival) = (account_of(&to.agent), None);
        let handoffs = &mut seat.handoffs;
        if is_fallback {
            handoffs.left.insert(seat.session.spec.agent.clone());
        } else {
            handoffs.left.clear();
        }
        let is_brief = |it: &&Message| it.sender == Sender::Handoff && it.is_on_its_way();
        let briefs = Vec::from_iter(decision.session.messages().iter().filter(is_brief));
        handoffs.brief = briefs.first().map(|brief| brief.id.clone());
        let is_right = briefs.iter().map(|brief| &*brief.text).eq(handoffs.written.take().as_deref());
        self.check(at, is_right, "a new agent gets the brief of its handoff, once");
    }

    /// The brief is a message, so the ledger's checks see to it that it arrives, and only once.
    pub fn check_brief_goes_first(&mut self, at: usize, message: &Message) {
        let seat = &self.seats[at];
        let brief = seat.handoffs.brief.as_ref();
        let is_in_place = match message.sender {
            Sender::Handoff => brief == Some(&message.id),
            _ => brief.is_none_or(|id| seat.receipts.messages[id].message.status != MessageStatus::Queued),
        };
        self.check(at, is_in_place, "a new agent gets its own brief, before anything else");
    }
}
