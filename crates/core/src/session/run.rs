//! One launch of a session, from its start to whatever follows its end. It is stored with the session.

use jiff::Timestamp;

use super::adoption::RunAdoption;
use super::delivery::RunDelivery;
use super::history::RunHistory;
use super::limits::RunLimits;
use super::liveness::RunLiveness;
use super::wedge::RunWedge;
use super::work::RunWork;
use crate::model::{External, Phase, ProcessId, RunNumber, Source};

/// One launch. All evidence lives here, so a new run starts with none.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub number: RunNumber,
    /// Whether it continues the session's conversation.
    pub resumes: bool,
    pub automatic: bool,
    pub phase: Phase,
    pub holder: Option<ProcessId>,
    /// In place of a holder.
    pub external: Option<External>,
    pub agent: Option<ProcessId>,
    pub(super) capabilities: Capabilities,
    pub(super) delivery: RunDelivery,
    pub(super) limits: RunLimits,
    pub(super) work: RunWork,
    pub(super) wedge: RunWedge,
    pub(super) history: RunHistory,
    pub(super) liveness: RunLiveness,
    pub(super) adoption: RunAdoption,
}

/// What its driver has said of this run's agent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Capabilities {
    /// It is any program, with no conversation and no receipts.
    pub is_plain: bool,
    /// It ignores a message that it has had before.
    pub knows_repeats: bool,
    /// It can't load a conversation, so no later run could go on with this one.
    pub is_last: bool,
}

impl Run {
    pub(crate) fn new(number: RunNumber, now: Timestamp) -> Self {
        Self {
            number,
            resumes: false,
            automatic: false,
            phase: Phase::Live,
            holder: None,
            external: None,
            agent: None,
            capabilities: Capabilities::default(),
            delivery: RunDelivery::new(),
            limits: RunLimits::default(),
            work: RunWork::default(),
            wedge: RunWedge::default(),
            history: RunHistory::default(),
            liveness: RunLiveness::new(now),
            adoption: RunAdoption::default(),
        }
    }

    /// So it has no prompt box of its own, whatever interface a person uses.
    pub(crate) fn is_driven_by_protocol(&self) -> bool {
        self.evidence().claims.contains_key(&Source::Protocol)
    }

    pub fn awaits_launch(&self) -> bool {
        self.holder.is_none() && !self.was_found() && (self.external.is_none() || self.agent.is_none())
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }
}
