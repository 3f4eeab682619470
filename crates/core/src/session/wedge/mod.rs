//! An agent that is alive and makes no progress: `detect.rs` decides that, and `heal.rs` what is done about it.

mod detect;
mod heal;
mod state;
mod tool_loop;

pub use detect::{Watch, Wedge};
pub(crate) use detect::{compare_progress, note_progress, restart_watch, watch_for_wedge};
pub use heal::Escalation;
pub(crate) use heal::{call_off_interrupt, follow_up_interrupt, heal, lose_track_of_prompt};
pub(crate) use state::{RunWedge, SessionWedge};
pub use tool_loop::Streak;
pub(crate) use tool_loop::{end_streak, end_streaks_at_rest, note_tool_call};
