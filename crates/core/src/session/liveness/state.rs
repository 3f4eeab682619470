//! The evidence about one run.

use jiff::Timestamp;

use super::doubt::Doubt;
use crate::model::Evidence;
use crate::session::{Run, StoredRun};

/// The agent's first word that it is ready.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CheckIn {
    Awaited,
    Unvetted(Timestamp),
    /// A probe since then has found it alone in its conversation.
    Vetted(Timestamp),
}

/// Whether its process is stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Suspension {
    None,
    ByPerson,
    /// By anything but an attached person.
    Frozen,
}

/// What is known of whether one run is alive, and of what it is doing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunLiveness {
    pub(super) check_in: CheckIn,
    pub(super) suspension: Suspension,
    /// The launch grace counts from here: the launch, or the end of a dialog before the check-in.
    pub(super) grace_from: Timestamp,
    pub(super) evidence: Evidence,
    pub(super) doubt: Option<Doubt>,
    pub(super) leaving: bool,
    pub(super) has_background_work: bool,
    /// A person has the vendor's own interface open, and what they type there is out of sight.
    pub(super) has_client: bool,
    /// A person has its terminal before them.
    pub(super) is_viewed: bool,
    pub(super) unreadable_frames: u32,
}

impl RunLiveness {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self {
            check_in: CheckIn::Awaited,
            suspension: Suspension::None,
            grace_from: now,
            evidence: Evidence::none(now),
            doubt: None,
            leaving: false,
            has_background_work: false,
            has_client: false,
            is_viewed: false,
            unreadable_frames: 0,
        }
    }

    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self {
            check_in: match (stored.checked_in, stored.vetted) {
                (None, _) => CheckIn::Awaited,
                (Some(at), false) => CheckIn::Unvetted(at),
                (Some(at), true) => CheckIn::Vetted(at),
            },
            suspension: match (stored.suspended, stored.frozen) {
                (_, true) => Suspension::Frozen,
                (true, false) => Suspension::ByPerson,
                (false, false) => Suspension::None,
            },
            grace_from: stored.grace_from,
            evidence: stored.evidence.clone(),
            doubt: stored.doubt.clone(),
            leaving: stored.leaving,
            has_background_work: stored.has_background_work,
            has_client: stored.has_client,
            is_viewed: stored.is_viewed,
            unreadable_frames: stored.unreadable_frames,
        }
    }

    /// A run that is found has started up already.
    pub(crate) fn found(now: Timestamp) -> Self {
        Self { check_in: CheckIn::Unvetted(now), ..Self::new(now) }
    }

    pub(crate) fn restart_launch_grace(&mut self, now: Timestamp) {
        self.grace_from = now;
    }

    /// The timers that wait for its sources to settle start over.
    pub(crate) fn restart_reading(&mut self, now: Timestamp) {
        self.evidence.since = now;
    }

    pub(crate) fn note_progress(&mut self, now: Timestamp) {
        self.doubt.iter_mut().for_each(|doubt| doubt.progressed_at = now);
    }

    pub(crate) fn note_leaving(&mut self) {
        self.leaving = true;
    }

    pub(crate) fn note_background_work(&mut self, has_work: bool) {
        self.has_background_work = has_work;
    }

    pub(crate) fn note_client(&mut self, has_client: bool) {
        self.has_client = has_client;
    }

    pub(crate) fn note_viewer(&mut self, is_viewed: bool) {
        self.is_viewed = is_viewed;
    }
}

impl Run {
    pub(crate) fn grace_from(&self) -> Timestamp {
        self.liveness.grace_from
    }

    pub fn evidence(&self) -> &Evidence {
        &self.liveness.evidence
    }

    pub fn doubt(&self) -> Option<&Doubt> {
        self.liveness.doubt.as_ref()
    }

    pub(crate) fn leaving(&self) -> bool {
        self.liveness.leaving
    }

    pub fn has_background_work(&self) -> bool {
        self.liveness.has_background_work
    }

    pub(crate) fn has_client(&self) -> bool {
        self.liveness.has_client
    }

    pub(crate) fn is_viewed(&self) -> bool {
        self.liveness.is_viewed
    }

    /// A person is attached, in whichever way.
    pub(crate) fn is_attended(&self) -> bool {
        !self.is_over() && (self.is_viewed() || self.has_client())
    }

    pub(crate) fn unreadable_frames(&self) -> u32 {
        self.liveness.unreadable_frames
    }

    pub fn checked_in(&self) -> Option<Timestamp> {
        match self.liveness.check_in {
            CheckIn::Awaited => None,
            CheckIn::Unvetted(at) | CheckIn::Vetted(at) => Some(at),
        }
    }

    pub fn is_vetted(&self) -> bool {
        matches!(self.liveness.check_in, CheckIn::Vetted(_))
    }

    pub fn is_suspended(&self) -> bool {
        self.liveness.suspension != Suspension::None
    }

    pub fn is_frozen(&self) -> bool {
        self.liveness.suspension == Suspension::Frozen
    }
}
