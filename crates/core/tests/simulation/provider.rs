//! The model's provider, with its limits and bad spells for each account.

use std::time::Duration;

use dogwatch_core::{Fault, TurnEnd};
use jiff::Timestamp;

use crate::night::Night;

/// Between two tries, if the provider gives no time.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Account {
    pub refusal: Option<Refusal>,
    pub is_silent_until: Duration,
    /// Until then, nearly all of the week's allowance is used.
    pub week_resets_at: Option<Timestamp>,
    pub served_at: Option<Duration>,
    pub limits_hit: u32,
    /// The latest time for which any of its refusals may have a session wait.
    pub retry_by: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub fault: Fault,
    pub until: Timestamp,
    pub tells_time: bool,
}

pub enum Response {
    Served,
    Refused(TurnEnd),
    Silence,
}

impl Night {
    pub fn ask_provider(&mut self, at: usize) -> Response {
        let seat = &self.seats[at];
        let account = &mut self.accounts[seat.account];
        if self.clock.awake < account.is_silent_until.max(seat.afflictions.hangs_until) {
            return Response::Silence;
        }
        account.refusal.take_if(|refusal| refusal.until <= self.clock.wall());
        let Some(Refusal { fault, until, tells_time }) = account.refusal else {
            return Response::Served;
        };
        if matches!(fault, Fault::UsageLimit | Fault::Throttle) {
            let retry_by = if tells_time { until } else { self.clock.wall() + LONGEST_PAUSE };
            (account.limits_hit, account.retry_by) =
                (account.limits_hit + 1, account.retry_by.max(Some(retry_by)));
        }
        Response::Refused(TurnEnd::Failed {
            fault,
            detail: fault.to_string(),
            until: tells_time.then_some(until),
        })
    }
}
