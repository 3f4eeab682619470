//! Usage, the provider's last refusal, and what was done about a cap.

use jiff::Timestamp;

use super::caps::CapState;
use super::provider::{Allowance, Limit};
use super::usage::Unpriced;
use crate::model::{Backlog, Retry, Usage};
use crate::session::{Run, Session, StoredRun, StoredSession};

/// What a session has used, and what its provider has said of its limits.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionLimits {
    pub(super) usage: Usage,
    pub(super) unpriced: Unpriced,
    /// What `usage` lacks so far.
    pub(super) backlog: Backlog,
    pub(super) limit: Option<Limit>,
    /// When the provider last showed that a limit was over.
    pub(super) served_at: Option<Timestamp>,
    pub(super) allowance: Allowance,
}

impl SessionLimits {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self {
            usage: stored.usage,
            unpriced: stored.unpriced,
            backlog: stored.backlog.clone(),
            limit: stored.limit.clone(),
            served_at: stored.served_at,
            allowance: stored.allowance,
        }
    }

    pub(crate) fn clear_limit(&mut self) {
        self.limit = None;
    }

    /// What is known of one account says nothing of another.
    pub(crate) fn forget_account(&mut self) {
        (self.allowance, self.limit) = Default::default();
    }

    /// Only its own driver could count the backlog.
    pub(crate) fn forget_agent(&mut self) {
        self.forget_account();
        (self.backlog, self.served_at) = Default::default();
    }

    pub(crate) fn add_backlog(&mut self, backlog: Backlog) {
        self.backlog.extend(backlog);
    }

    pub(crate) fn begin_run(&mut self) {
        self.unpriced.begin_run();
    }
}

impl Session {
    pub fn usage(&self) -> Usage {
        self.limits.usage
    }

    pub(crate) fn unpriced(&self) -> Unpriced {
        self.limits.unpriced
    }

    pub fn backlog(&self) -> &Backlog {
        &self.limits.backlog
    }

    pub fn limit(&self) -> Option<&Limit> {
        self.limits.limit.as_ref()
    }

    pub fn served_at(&self) -> Option<Timestamp> {
        self.limits.served_at
    }

    pub(crate) fn allowance(&self) -> Allowance {
        self.limits.allowance
    }
}

/// What one run's agent does about a limit, and what was done to it about a cap.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunLimits {
    pub(super) has_been_served: bool,
    /// The agent has armed its own continuation for the end of a limit.
    pub(super) continues_by_itself: bool,
    pub(super) shows_limit_menu: bool,
    /// With when the first refusal or error of its kind came.
    pub(super) retry: Option<(Retry, Timestamp)>,
    pub(super) cap_state: CapState,
}

impl RunLimits {
    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self {
            has_been_served: stored.has_been_served,
            continues_by_itself: stored.continues_by_itself,
            shows_limit_menu: stored.shows_limit_menu,
            retry: stored.retry.clone(),
            cap_state: stored.restraint,
        }
    }

    pub(crate) fn note_retry(&mut self, retry: Option<Retry>, now: Timestamp) {
        let is_alike = |known: &Retry| retry.as_ref().is_some_and(|new| new.is_error == known.is_error);
        let since = self.retry.as_ref().filter(|(known, _)| is_alike(known)).map_or(now, |(_, since)| *since);
        self.retry = retry.map(|retry| (retry, since));
    }

    pub(crate) fn note_menu(&mut self, is_shown: bool) {
        self.shows_limit_menu = is_shown;
    }

    pub(crate) fn note_own_continuation(&mut self, is_armed: bool) {
        self.continues_by_itself = is_armed;
    }

    /// Whether the open interrupt was for a cap. It no longer is after this.
    pub(crate) fn take_cap_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.cap_state.cuts_turn)
    }
}

impl Run {
    pub(crate) fn has_been_served(&self) -> bool {
        self.limits.has_been_served
    }

    pub(crate) fn continues_by_itself(&self) -> bool {
        self.limits.continues_by_itself
    }

    pub(crate) fn shows_limit_menu(&self) -> bool {
        self.limits.shows_limit_menu
    }

    pub(crate) fn retry(&self) -> Option<&(Retry, Timestamp)> {
        self.limits.retry.as_ref()
    }

    /// A retry that waits for the end of a rate limit.
    pub(crate) fn throttle(&self) -> Option<&(Retry, Timestamp)> {
        self.retry().filter(|(retry, _)| !retry.is_error)
    }

    pub fn cap_state(&self) -> CapState {
        self.limits.cap_state
    }
}
