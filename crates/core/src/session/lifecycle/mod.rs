//! Where a run stands, what is to follow it, and how it is ended.

mod goal;
mod phase;
mod sleep;
mod state;

pub(crate) use goal::{set_auto, set_goal};
pub(crate) use phase::{end_run, enter_stage, give_up, repeat_open_effects};
pub(crate) use sleep::{put_to_sleep, sleep_if_unused, wake, wake_for_message};
pub(crate) use state::SessionLifecycle;
