//! A session that serves one pair of teams, and its place in the pool.

mod asks;
mod pool;
mod retirement;

pub use asks::{Lane, Pair};
pub(crate) use asks::{
    accept_ask, accept_relayed, answer_for_team, close_asks_of_ended_lane, cut_lane, drop_cut_work,
    hand_back_replies, open_lane, renew_outdated_lane, route_reply, take_over,
};
pub(crate) use pool::{Slot, announce_pool, give_up_slot, take_slot_or_wait, watch_wait_for_slot};
pub use retirement::Retirement;
pub(crate) use retirement::{call_off_successor, retire_lane};
