//! What a session has used, as its vendor counts it.

use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::step::Step;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Those read from the provider's cache too.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` until the vendor has reported any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

/// In millionths of a US dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost(pub u64);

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

impl Session {
    /// Its cost leaves out what a run used before it was killed.
    pub fn has_partial_cost(&self) -> bool {
        self.usage.cost.is_some()
            && (self.unpriced.lost > 0 || (self.unpriced.pending > 0 && self.is_settled()))
    }

    /// That part, at the average price of the tokens that do have a cost.
    pub(crate) fn estimate_of_lost_cost(&self) -> Option<Cost> {
        let Unpriced { pending, lost, .. } = self.unpriced;
        let priced = self.usage.tokens().saturating_sub(pending.saturating_add(lost));
        let estimate = (u128::from(self.usage.cost?.0) * u128::from(lost)).checked_div(priced.into())?;
        (estimate > 0).then(|| Cost(estimate.try_into().unwrap_or(u64::MAX)))
    }
}

impl Cost {
    const A_DOLLAR: f64 = 1e6;

    /// `None` for what is no amount of money.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (dollars.is_finite() && dollars >= 0.0).then(|| Self((dollars * Self::A_DOLLAR).round() as u64))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / Self::A_DOLLAR
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_small = (1..100_000).contains(&self.0) && !self.0.is_multiple_of(10_000);
        write!(f, "${:.*}", if is_small { 4 } else { 2 }, self.dollars())
    }
}

impl Usage {
    pub fn of_tokens(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, cost: None }
    }

    pub fn of_cost(cost: Cost) -> Self {
        Self { cost: Some(cost), ..Self::default() }
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        if let Some(Cost(more)) = more.cost {
            self.cost = Some(Cost(self.cost.unwrap_or_default().0.saturating_add(more)));
        }
    }
}

impl Step<'_> {
    pub(crate) fn note_used(&mut self, more: Usage, at: Timestamp) {
        let unpriced = &mut self.session.unpriced;
        if more.cost.is_some() {
            (unpriced.pending, unpriced.reported_at) = (0, Some(at));
        } else if unpriced.reported_at.is_none_or(|reported| at > reported) {
            unpriced.pending = unpriced.pending.saturating_add(more.tokens());
        }
        self.session.usage += more;
        self.used.push((at, more));
    }
}
