//! Whether the caps that a person gives can be enforced.

use crate::model::{Caps, Cost, Origin};
use crate::session::Session;

/// `None` leaves a cap as it is, and zero lifts it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CapsChange {
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
    pub memory: Option<u64>,
}

/// What an agent reports while it runs in the session's mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsageReporting {
    pub agent: &'static str,
    pub tokens: bool,
    pub cost: bool,
    pub cost_when_headless: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BadCaps {
    #[error("the cap on cost must be a positive number of dollars")]
    NotMoney,
    #[error("--max-tokens can't be enforced, since {0} isn't known to report its tokens")]
    NoTokens(&'static str),
    #[error(
        "--max-cost can't be enforced, since {0} reports no cost while it runs in a terminal; use --headless or \
         --max-tokens"
    )]
    NoCostInTerminal(&'static str),
    #[error(
        "--max-cost can't be enforced, since {agent} isn't known to report a cost{}",
        if *.has_tokens { "; use --max-tokens" } else { "" }
    )]
    NoCost { agent: &'static str, has_tokens: bool },
    #[error("{0} wasn't started by dogwatch, so no cap can be enforced")]
    NotStartedHere(String),
}

impl CapsChange {
    pub fn merged_with(self, caps: Caps) -> Result<Caps, BadCaps> {
        let cost = self.dollars.map(|dollars| Cost::from_dollars(dollars).ok_or(BadCaps::NotMoney));
        Ok(Caps {
            tokens: self.tokens.or(caps.tokens).filter(|&cap| cap > 0),
            cost: cost.transpose()?.or(caps.cost).filter(|cap| cap.0 > 0),
            memory: self.memory.or(caps.memory).filter(|&cap| cap > 0),
        })
    }

    pub fn applied_to(self, caps: Caps, reports: UsageReporting) -> Result<Caps, BadCaps> {
        let caps = self.merged_with(caps)?;
        if caps.tokens.is_some() && !reports.tokens {
            Err(BadCaps::NoTokens(reports.agent))
        } else if caps.cost.is_none() || reports.cost {
            Ok(caps)
        } else if reports.cost_when_headless {
            Err(BadCaps::NoCostInTerminal(reports.agent))
        } else {
            Err(BadCaps::NoCost { agent: reports.agent, has_tokens: reports.tokens })
        }
    }

    pub fn applied_to_session(self, session: &Session, reports: UsageReporting) -> Result<Caps, BadCaps> {
        // Pausing it would hand a person's terminal back to their shell.
        if session.origin() != Origin::Started {
            return Err(BadCaps::NotStartedHere(session.name.clone()));
        }
        self.applied_to(session.options.caps, reports)
    }
}
