//! Holding a session that has reached one of a person's caps.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    ActionKind, Cap, Caps, Cost, Effect, Event, INTERRUPT_TIMEOUT, Mutation, Reading, SuggestedAction, Turn,
    TurnEnd, Usage, broken,
};
use crate::session::{Session, Step, delivery};

/// What has been done to one run to keep it within its caps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CapState {
    /// The reading that was over the cap.
    excess_memory: Option<u64>,
    /// Since when it has been at work in spite of a cap.
    spends_since: Option<Timestamp>,
    /// The open interrupt is for a cap, so its turn is to be taken up again.
    pub(super) cuts_turn: bool,
    /// Whether its processes are stopped. `None` if they never were.
    is_paused: Option<bool>,
}

/// A cap that has been reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Overrun {
    pub cap: Cap,
    pub detail: String,
    /// The ancestor whose cap it is, if it isn't the session's own.
    pub of: Option<String>,
}

impl Overrun {
    /// Raises the cap which holds the session of this name.
    pub fn remedy(&self, name: &str) -> SuggestedAction {
        let kind = match self.cap {
            Cap::Tokens => ActionKind::RaiseTokenCap,
            Cap::Cost => ActionKind::RaiseCostCap,
            Cap::Memory => ActionKind::RaiseMemoryCap,
        };
        kind.on(self.of.as_deref().unwrap_or(name))
    }
}

impl CapState {
    pub(crate) fn cuts_turn(&self) -> bool {
        self.cuts_turn
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused == Some(true)
    }

    pub(crate) fn open_effect(&self) -> Option<Effect> {
        self.is_paused.map(Effect::Pause)
    }
}

impl Session {
    pub(crate) fn overrun(&self) -> Option<Overrun> {
        self.family.overrun.clone().filter(|_| !self.is_only_watched()).or_else(|| self.own_overrun())
    }

    /// What its descendants have used counts too.
    pub(crate) fn own_overrun(&self) -> Option<Overrun> {
        fn reached<T: Ord>(used: Option<T>, cap: Option<T>) -> Option<(T, T)> {
            used.zip(cap).filter(|(used, cap)| used >= cap)
        }
        let (caps, cap_state) =
            (Some(self.caps()).filter(|_| !self.is_only_watched())?, &self.run.limits.cap_state);
        let (mut usage, by_others) = (self.limits.usage, self.family.used_by_others());
        usage += by_others;
        let others = if by_others.tokens() > 0 { ", with the sessions that it started" } else { "" };
        let mebibytes = |bytes: u64| format!("{} MiB", bytes >> 20);
        let (cap, used, most) = if let Some((used, most)) = reached(cap_state.excess_memory, caps.memory) {
            (Cap::Memory, format!("its processes hold {}", mebibytes(used)), mebibytes(most))
        } else if let Some((used, most)) = reached(Some(usage.tokens()), caps.tokens) {
            (Cap::Tokens, format!("it has used {used} tokens{others}"), most.to_string())
        } else if let Some(most) = caps.cost.filter(|_| self.is_unpriced()) {
            (Cap::Cost, "the agent reports no cost for its model".to_owned(), most.to_string())
        } else {
            let estimate = self.estimate_of_lost_cost();
            usage += Usage { cost: estimate, ..Usage::default() };
            let (used, most) = reached(usage.cost, caps.cost)?;
            let lost =
                estimate.map(|it| format!(", of which {it} is an estimate for runs that never reported"));
            (Cap::Cost, format!("it has cost {used}{others}{}", lost.unwrap_or_default()), most.to_string())
        };
        let own = self.options.caps;
        let is_inherited = match cap {
            Cap::Tokens => own.tokens != caps.tokens,
            Cap::Cost => own.cost != caps.cost,
            Cap::Memory => own.memory != caps.memory,
        };
        let of = self.family.starter().filter(|_| is_inherited).map(str::to_owned);
        let paused = if cap_state.is_paused() && !self.run.is_over() { ", so it is paused" } else { "" };
        Some(Overrun { cap, detail: format!("{used}, and {} is {most}{paused}", cap.flag()), of })
    }

    /// No launch can tell that, and a cap that is never reached would be a false comfort.
    fn is_unpriced(&self) -> bool {
        let has_reported =
            *self.turn() == Turn::Over(TurnEnd::Completed) && self.run.evidence().reading == Reading::Idle;
        has_reported && self.limits.usage.tokens() > 0 && self.limits.usage.cost.is_none()
    }
}

pub(crate) fn set_caps(step: &mut Step, caps: Caps) {
    if std::mem::replace(&mut step.session.options.caps, caps) != caps {
        let Caps { tokens: max_tokens, cost, memory: max_memory } = caps;
        step.log(Event::Caps { max_tokens, max_cost_usd: cost.map(Cost::dollars), max_memory });
        step.session.work.refill_continues();
    }
}

/// Other readings aren't kept, so that weighing a session writes nothing.
pub(crate) fn note_memory(step: &mut Step, bytes: u64) {
    if step.session.caps().memory.is_some_and(|cap| bytes >= cap) {
        step.session.run.limits.cap_state.excess_memory.get_or_insert(bytes);
    }
}

/// An interrupt ends spending and leaves the agent usable. Only a pause is sure to, or holds memory.
pub(crate) fn enforce_caps(step: &mut Step) {
    let (is_over_cap, is_at_work) = (step.session.overrun().is_some(), step.session.run.is_in_a_turn());
    let (now, memory_cap) = (step.now, step.session.caps().memory);
    let is_family_too_large = step.session.family.overrun.as_ref().is_some_and(|it| it.cap == Cap::Memory);
    let cap_state = &mut step.session.run.limits.cap_state;
    cap_state.excess_memory.take_if(|used| memory_cap.is_none_or(|cap| *used < cap));
    cap_state.spends_since = (is_over_cap && is_at_work).then(|| cap_state.spends_since.unwrap_or(now));
    let CapState { excess_memory, spends_since, .. } = *cap_state;
    let was_paused = cap_state.is_paused();
    let pauses = excess_memory.is_some()
        || is_family_too_large
        || spends_since.is_some_and(|since| step.waited(since, INTERRUPT_TIMEOUT));
    let is_paused = is_over_cap && (was_paused || pauses) && !broken(Mutation::NeverPause);
    if is_paused != was_paused {
        step.session.run.limits.cap_state.is_paused = Some(is_paused);
        step.session.run.liveness.restart_launch_grace(now);
        step.log(Event::Paused { paused: is_paused });
        step.act(Effect::Pause(is_paused));
    }
    let can_interrupt = !is_paused && !step.session.run.interrupted() && step.session.can_write();
    if spends_since.is_some() && step.session.turn_is_open() && can_interrupt {
        step.session.run.limits.cap_state.cuts_turn = true;
        step.log(Event::Interrupt);
        delivery::start_interrupt(step);
    }
}
