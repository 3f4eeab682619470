//! The handoff that is under way, those before it, and the budget of fallbacks.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{EarlierAgent, Fallback, Handoff, RunNumber};
use crate::session::Session;
use crate::session::limits::Limit;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SessionHandoff {
    pub(super) pending: Option<Pending>,
    /// The highest number that a handoff has had.
    pub(super) ordered: u32,
    /// That of the launch settings in force, or 0 for those that it was started with.
    pub(super) in_force: u32,
    /// That of the handoff which began its conversation.
    pub(super) began: u32,
    /// The first run in that conversation.
    pub(super) first_run: Option<RunNumber>,
    /// No reply has come from the model that it was changed to.
    pub(super) has_untried_model: bool,
    /// Oldest first.
    pub(super) earlier: Vec<EarlierAgent>,
    pub(super) spent: Spent,
    pub(super) wait: Option<Wait>,
    /// Those of the accounts that it has left, which still hold for other sessions.
    pub(super) limits_left: BTreeMap<String, Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pending {
    pub to: Handoff,
    /// Why a fallback is taken. `None` if a person asked.
    pub cause: Option<String>,
    /// The vendor that a fallback leaves.
    pub vendor: Option<String>,
}

/// What fallbacks have used up. Only a person's handoff refills it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Spent {
    /// Those that were left, and are never gone back to.
    pub agents: Vec<String>,
    pub vendors: Vec<String>,
    /// Those that the present agent was changed to.
    pub models: Vec<String>,
}

/// The session waits for a limit, and has a fallback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Wait {
    pub since: Timestamp,
    pub declined: Vec<Declined>,
    /// Why no fallback is taken, as it was last told.
    pub held: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Declined {
    pub way: Fallback,
    pub why: String,
    /// When that may no longer hold.
    pub until: Option<Timestamp>,
}

impl SessionHandoff {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Session {
    /// The one that waits for the current run to end.
    pub fn pending_handoff(&self) -> Option<&Handoff> {
        self.handoff.pending.as_ref().map(|pending| &pending.to)
    }

    /// Why the pending handoff is taken, if it is a fallback.
    pub(crate) fn fallback_cause(&self) -> Option<&str> {
        self.handoff.pending.as_ref()?.cause.as_deref()
    }

    pub fn last_handoff_number(&self) -> u32 {
        self.handoff.ordered
    }

    /// The number of the handoff whose launch settings are in force.
    pub fn handoff_in_force(&self) -> u32 {
        self.handoff.in_force
    }

    /// What a driver remembers of such a run belongs to another conversation, and perhaps to another driver.
    pub fn was_handed_off_since(&self, run: RunNumber) -> bool {
        self.handoff.first_run.is_some_and(|first| run < first)
    }

    /// The model in its arguments outranks the one that its conversation remembers.
    pub fn has_untried_model(&self) -> bool {
        self.handoff.has_untried_model
    }

    pub fn earlier_agents(&self) -> &[EarlierAgent] {
        &self.handoff.earlier
    }

    /// The last earlier one that had a conversation, or else the first.
    pub fn last_working_agent(&self) -> Option<&EarlierAgent> {
        let earlier = &self.handoff.earlier;
        earlier.iter().rfind(|it| it.conversation.is_some()).or(earlier.first())
    }

    /// By account. They may have ended since.
    pub(crate) fn limits_left_behind(&self) -> &BTreeMap<String, Limit> {
        &self.handoff.limits_left
    }

    /// Why it waits for a limit, though its profile has a fallback.
    pub fn why_no_fallback(&self) -> Option<&str> {
        self.handoff.wait.as_ref()?.held.as_deref()
    }
}
