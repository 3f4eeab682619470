//! Checking the caps that a person gives.

use dogwatch_agents::Driver;
use dogwatch_api as api;
use dogwatch_core::{Caps, Cost, Mode, Origin, SessionId};

use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// `caps` with the change, unless it has one that couldn't be enforced.
pub fn changed(caps: Caps, change: api::Caps, driver: &dyn Driver, mode: Mode) -> Result<Caps, Problem> {
    let not_money = || Problem::Invalid("the cap on cost must be a positive number of dollars".to_owned());
    let cost = change.max_cost_usd.map(|dollars| Cost::from_dollars(dollars).ok_or_else(not_money));
    let caps = Caps {
        tokens: change.max_tokens.or(caps.tokens).filter(|&cap| cap > 0),
        cost: cost.transpose()?.or(caps.cost).filter(|cap| cap.0 > 0),
        memory: change.max_memory.or(caps.memory).filter(|&cap| cap > 0),
    };
    let (agent, can) = (driver.name(), driver.capabilities(mode));
    let refusal = if caps.tokens.is_some() && !can.counts_tokens {
        format!("--max-tokens can't be enforced, since {agent} isn't known to report its tokens")
    } else if caps.cost.is_none() || can.reports_cost {
        return Ok(caps);
    } else if driver.capabilities(Mode::Headless).reports_cost {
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
        if session.origin() != Origin::Started {
            return Err(Problem::Invalid(format!(
                "{} wasn't started by dogwatch, so no cap can be enforced",
                session.name
            )));
        }
        changed(session.options.caps, change, *driver, session.spec.mode)
    }
}
