//! Counting what a session has used.

use jiff::Timestamp;

use serde::{Deserialize, Serialize};

use crate::model::{Cost, Usage};

use crate::session::{Session, Step};

/// Tokens that no reported cost covers. Some agents report only at the end of a turn, or as they exit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unpriced {
    /// In this run, since the last report.
    pending: u64,
    /// In runs that ended without a report.
    lost: u64,
    reported_at: Option<Timestamp>,
}

impl Unpriced {
    pub(crate) fn begin_run(&mut self) {
        self.lost = self.lost.saturating_add(std::mem::take(&mut self.pending));
    }
}

/// What a backlog came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BacklogUsage(pub Vec<(Timestamp, Usage)>);

impl Session {
    /// Its cost leaves out what a run used before it was killed.
    pub fn has_partial_cost(&self) -> bool {
        self.limits.usage.cost.is_some()
            && (self.limits.unpriced.lost > 0 || (self.limits.unpriced.pending > 0 && self.is_settled()))
    }

    /// That part, at the average price of the tokens that do have a cost.
    pub(crate) fn estimate_of_lost_cost(&self) -> Option<Cost> {
        let Unpriced { pending, lost, .. } = self.limits.unpriced;
        let priced = self.limits.usage.tokens().saturating_sub(pending.saturating_add(lost));
        let estimate =
            (u128::from(self.limits.usage.cost?.0) * u128::from(lost)).checked_div(priced.into())?;
        (estimate > 0).then(|| Cost(estimate.try_into().unwrap_or(u64::MAX)))
    }
}

pub(crate) fn note_used(step: &mut Step, more: Usage, at: Timestamp) {
    let unpriced = &mut step.session.limits.unpriced;
    if more.cost.is_some() {
        (unpriced.pending, unpriced.reported_at) = (0, Some(at));
    } else if unpriced.reported_at.is_none_or(|reported| at > reported) {
        unpriced.pending = unpriced.pending.saturating_add(more.tokens());
    }
    step.session.limits.usage += more;
    step.used.push((at, more));
}

pub(crate) fn note_tally(step: &mut Step, BacklogUsage(used): BacklogUsage) {
    if !std::mem::take(&mut step.session.limits.backlog).is_empty() {
        used.into_iter().for_each(|(at, usage)| note_used(step, usage, at));
    }
}
