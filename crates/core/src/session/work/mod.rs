//! The status of the task, and dogwatch's own prompts that keep it going.

mod denial;
mod follow_up;
mod marks;
mod nudge;
mod prompts;
mod state;
pub(crate) mod wording;

pub(crate) use denial::{DenialTimer, deny_unanswered_request, explain_denial};
pub(crate) use follow_up::{
    FollowUp, follow_up_or_reopen, note_changes, note_tool_use, note_turn_end, repeat_look, review_follow_up,
    take_agents_mark, take_mark_from_reply,
};
pub(crate) use marks::{MarkedBy, is_marked_since, mark, note_mark_in_reply, overtake_mark, reopen_task};
pub use marks::{Marking, without_mark};
pub(crate) use nudge::nudge;
pub use prompts::Unfinished;
pub(crate) use prompts::{
    abandon_carried_messages, continue_turn, count_own_prompt, count_prompt_lost_with_host, leave_unfinished,
    review_own_prompt, take_up_unfinished_work,
};
pub use state::{Obstacle, Prompting, WithdrawnPrompt};
pub(crate) use state::{RunWork, SessionWork};
