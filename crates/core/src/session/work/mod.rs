//! The status of the task, and dogwatch's own prompts that keep it going.

mod denial;
mod marks;
mod nudge;
mod prompts;
mod state;
pub(crate) mod wording;

pub(crate) use denial::{DenialTimer, deny_unanswered_request, explain_denial};
pub use marks::Marking;
pub(crate) use marks::{
    MarkedBy, is_marked_since, mark, note_mark_in_reply, overtake_mark, reopen_task, take_mark_from_reply,
};
pub(crate) use nudge::nudge;
pub use prompts::Unfinished;
pub(crate) use prompts::{
    abandon_carried_messages, continue_turn, count_own_prompt, count_prompt_lost_with_host, leave_unfinished,
    review_own_prompt, take_up_unfinished_work,
};
pub use state::{Obstacle, Prompting, WithdrawnPrompt};
pub(crate) use state::{RunWork, SessionWork};
