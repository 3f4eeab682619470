//! The run's progress, and how far healing has got.

use jiff::Timestamp;

use super::detect::{Watch, Wedge};
use super::heal::Escalation;
use super::tool_loop::Streak;
use crate::session::{Run, Session, StoredRun, StoredSession};

/// How far healing has got. It outlasts runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionWedge {
    pub(super) escalation: Option<Escalation>,
}

impl SessionWedge {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { escalation: stored.rung }
    }

    /// The next wedge starts at the mildest remedy.
    pub(crate) fn end_escalation(&mut self) {
        self.escalation = None;
    }
}

impl Session {
    pub(crate) fn escalation(&self) -> Option<Escalation> {
        self.wedge.escalation
    }
}

/// One run's progress.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunWedge {
    pub(super) watch: Option<Watch>,
    pub(super) current: Option<Wedge>,
    /// One for each caller of tools, the latest first.
    pub(super) streaks: Vec<Streak>,
}

impl RunWedge {
    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self { watch: stored.watch.clone(), current: stored.wedge.clone(), streaks: stored.streaks.clone() }
    }

    pub(crate) fn stop_watching(&mut self) {
        self.watch = None;
    }

    pub(crate) fn drop_wedge(&mut self) {
        self.current = None;
    }

    pub(crate) fn restart_interrupt_timer(&mut self, now: Timestamp) {
        self.current.iter_mut().flat_map(|wedge| &mut wedge.interrupted_at).for_each(|at| *at = now);
    }
}

impl Run {
    pub fn watch(&self) -> Option<&Watch> {
        self.wedge.watch.as_ref()
    }

    pub fn wedge(&self) -> Option<&Wedge> {
        self.wedge.current.as_ref()
    }

    pub(crate) fn streaks(&self) -> &[Streak] {
        &self.wedge.streaks
    }
}
