//! Caps on tokens and memory: what an agent truly uses, and that it is held at a cap and only there.

use std::time::Duration;

use dogwatch_core::{Caps, Phase, Saved};

use crate::coverage::Reached;
use crate::night::Night;
use crate::person::Deed;

pub const USUAL_MEMORY: u64 = 100;
const TOKENS_A_REPLY: u64 = 10;
/// For late news, for an interrupt to be ignored, and for the pause that follows.
const TO_HOLD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Spending {
    /// As the person last set them.
    pub caps: Caps,
    pub tokens: u64,
    /// Since when the agent has worked on over a cap, with a daemon there to see it.
    pub overrun_since: Option<Duration>,
}

pub fn tokens_of(line: &Saved) -> u64 {
    if matches!(line, Saved::Reply(_) | Saved::Step { in_tool: true }) { TOKENS_A_REPLY } else { 0 }
}

impl Night {
    /// Near enough to what it uses to be reached soon.
    pub fn choose_caps(&mut self, at: usize, deed: Deed) -> Caps {
        if deed == Deed::CapMemory {
            let delay = self.dice.any_span();
            self.after(delay, move |night| night.leak_memory(at));
            return Caps { memory: Some(USUAL_MEMORY * 2), ..Caps::default() };
        }
        let more = TOKENS_A_REPLY * u64::from(self.dice.number(0..5));
        Caps { tokens: Some(self.seats[at].spending.tokens + more + 1), ..Caps::default() }
    }

    pub fn leak_memory(&mut self, at: usize) {
        if let Some(agent) = &mut self.seats[at].agent {
            agent.memory = USUAL_MEMORY * 3;
            self.notify(at);
        }
    }

    pub fn is_over_cap(&self, at: usize) -> bool {
        let (Spending { caps, tokens, .. }, agent) = (&self.seats[at].spending, &self.seats[at].agent);
        caps.tokens.is_some_and(|cap| *tokens >= cap)
            || caps.memory.zip(agent.as_ref()).is_some_and(|(cap, agent)| agent.memory >= cap)
    }

    pub fn pause(&mut self, at: usize, is_paused: bool) {
        let Some(agent) = &mut self.seats[at].agent else { return };
        agent.is_paused = is_paused;
        if is_paused {
            self.coverage.insert(Reached::Pause);
            self.check(at, self.is_over_cap(at), "only an agent that is over a cap is paused");
            self.stop_process(at);
        } else {
            self.continue_process(at);
        }
    }

    /// All has been as it is now `since` that time.
    pub fn check_spending(&mut self, at: usize, since: Duration) {
        let works =
            self.seats[at].agent.as_ref().is_some_and(|agent| agent.gets_on() && agent.says.is_some());
        // If its processes can't be ended, they can't be paused either, and a person is called.
        let is_within_reach = self.daemon.is_some() && self.seats[at].session.run.phase == Phase::Live;
        let overruns = works && is_within_reach && self.is_over_cap(at);
        let spending = &mut self.seats[at].spending;
        spending.overrun_since = overruns.then(|| spending.overrun_since.unwrap_or(since));
        let is_in_time = spending.overrun_since.is_none_or(|since| self.clock.awake <= since + TO_HOLD);
        self.check(at, is_in_time, "no agent works on over a cap");
    }
}
