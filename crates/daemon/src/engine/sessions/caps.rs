//! Checking the caps that a person gives, and weighing the sessions that have one on memory.

use std::time::Duration;

use dogwatch_agents::Driver;
use dogwatch_api as api;
use dogwatch_core::{Caps, Cost, Fact, Mode, Origin, SessionId, State};
use dogwatch_os::Native;
use jiff::Timestamp;

use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// Nothing tells of a process that grows.
const BETWEEN_WEIGHINGS: Duration = Duration::from_secs(2);
const WHILE_AT_REST: Duration = Duration::from_secs(15);

/// `caps` with the change, unless it has one that couldn't be enforced.
pub fn changed(caps: Caps, change: api::Caps, driver: &dyn Driver, mode: Mode) -> Result<Caps, Problem> {
    let not_money = || Problem::Invalid("the cap on cost must be a positive number of dollars".to_owned());
    let cost = change.max_cost_usd.map(|dollars| Cost::from_dollars(dollars).ok_or_else(not_money));
    let caps = Caps {
        tokens: change.max_tokens.or(caps.tokens).filter(|&cap| cap > 0),
        cost: cost.transpose()?.or(caps.cost).filter(|cap| cap.0 > 0),
        memory: change.max_memory.or(caps.memory).filter(|&cap| cap > 0),
    };
    let (agent, can) = (driver.name(), driver.abilities(mode));
    let refusal = if caps.tokens.is_some() && !can.counts_tokens {
        format!("--max-tokens can't be enforced, since {agent} isn't known to report its tokens")
    } else if caps.cost.is_none() || can.reports_cost {
        return Ok(caps);
    } else if driver.abilities(Mode::Headless).reports_cost {
        format!(
            "--max-cost can't be enforced, since {agent} reports no cost while it runs in a terminal; use \
             --headless or --max-tokens"
        )
    } else {
        let instead = if can.counts_tokens { "; use --max-tokens" } else { "" };
        format!("--max-cost can't be enforced, since {agent} isn't known to report a cost{instead}")
    };
    Err(Problem::Invalid(refusal))
}

impl Engine {
    pub fn changed_caps(&self, id: &SessionId, change: api::Caps) -> Result<Caps, Problem> {
        let Supervised { session, driver, .. } = self.sessions.get(id).ok_or_else(Problem::removed)?;
        // Pausing it would hand a person's terminal back to their shell.
        if session.origin != Origin::Started {
            return Err(Problem::Invalid(format!(
                "{} wasn't started by dogwatch, so no cap can be enforced",
                session.name
            )));
        }
        changed(session.options.caps, change, *driver, session.spec.mode)
    }
}

impl Supervised {
    pub fn next_weighing(&self) -> Option<Timestamp> {
        let (session, run) = (&self.session, &self.session.run);
        let is_wanted = session.caps().memory.is_some() && !run.is_over() && !run.cap_state.is_paused();
        let is_at_rest =
            matches!(session.status.state, State::Idle | State::Limited) && !run.has_background_work;
        let pause = if is_at_rest { WHILE_AT_REST } else { BETWEEN_WEIGHINGS };
        self.run.weighed_at.checked_add(pause).ok().filter(|_| is_wanted && run.agent.is_some())
    }

    pub fn weigh_if_due(&mut self, now: Timestamp) -> Option<Fact> {
        self.next_weighing().filter(|&at| at <= now || now < self.run.weighed_at)?;
        self.run.weighed_at = now;
        self.run.weight = self.tree().memory(&Native).ok()?;
        Some(Fact::Memory(self.run.weight))
    }
}
