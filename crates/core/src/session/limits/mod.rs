//! What a session has used, a provider's limits and a person's caps.

mod caps;
mod provider;
mod state;
mod usage;

pub use caps::CapState;
pub(crate) use caps::{Overrun, enforce_caps, note_memory, set_caps};
pub use provider::{Allowance, AllowanceUse, Limit};
pub(crate) use provider::{
    MOST_REFUSALS, is_in_reserve, note_refusal, note_served, note_share, release_early, wait_out_limit,
};
pub(crate) use state::{RunLimits, SessionLimits};
pub use usage::{BacklogUsage, Unpriced};
pub(crate) use usage::{note_tally, note_used};
