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

impl Account {
    pub fn note_limit(&mut self, until: Option<Timestamp>, now: Timestamp) {
        let retry_by = until.filter(|&until| until > now).unwrap_or(now + LONGEST_PAUSE);
        (self.limits_hit, self.retry_by) = (self.limits_hit + 1, self.retry_by.max(Some(retry_by)));
    }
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
        let applies =
            |refusal: &Refusal| refusal.fault != Fault::ModelLimit || !seat.handoffs.has_small_model;
        let Some(Refusal { fault, until, tells_time }) = account.refusal.filter(applies) else {
            return Response::Served;
        };
        Response::Refused(TurnEnd::Failed {
            fault,
            detail: fault.to_string(),
            until: tells_time.then_some(until),
        })
    }
}
