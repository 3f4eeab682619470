//! What a session has used, as its vendor counts it.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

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
