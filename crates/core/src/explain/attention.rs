//! How much of a person's attention a session calls for. Dashboards group by it.

use serde::{Deserialize, Serialize};

use crate::model::{State, words};

use crate::session::Session;

words! {
    /// The most pressing first.
    Attention {
        NeedsYou = "needs_you",
        Trouble = "trouble",
        Working = "working",
        Waiting = "waiting",
        Resting = "resting",
        Ended = "ended",
    }
}

impl Attention {
    /// For a session whose host can't be reached, from its last known value.
    pub fn when_out_of_reach(last_known: Option<Self>) -> Self {
        last_known.filter(|last| matches!(last, Self::NeedsYou | Self::Ended)).unwrap_or(Self::Trouble)
    }
}

impl Session {
    pub fn attention(&self) -> Attention {
        match self.status.state {
            _ if self.needs_person() => Attention::NeedsYou,
            _ if self.is_only_watched() && self.run.is_over() => Attention::Ended,
            State::NeedsInput | State::Failed => Attention::NeedsYou,
            State::Dead | State::Wedged | State::Detecting => Attention::Trouble,
            State::Starting | State::Working | State::Alive => Attention::Working,
            State::Limited => Attention::Waiting,
            State::Asleep if self.next_message().is_some() => Attention::Waiting,
            State::Idle | State::Asleep => Attention::Resting,
            State::Stopped => Attention::Ended,
        }
    }
}
