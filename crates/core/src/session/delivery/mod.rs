//! All that is written to an agent: messages, answers and interrupts.

mod control;
mod prompt_box;
mod queue;
mod requests;
mod sending;
mod slash_commands;
mod state;
mod unanswered;
mod unsent;

pub use control::Control;
pub(crate) use control::{
    erase_returned_prompt, forget_erased_prompt, forget_screen, note_control_declined, offer_control,
    start_interrupt,
};
pub(crate) use prompt_box::{expire_typed_text, note_prompt_box};
pub use queue::MOST_OPEN_MESSAGES;
pub(crate) use queue::{
    accept, accept_command, accept_reply, carry_messages_over, enqueue, move_messages, queue_again, receive,
    settle_received, take_up_carried_messages, unsend, withdraw_own_prompt,
};
pub use requests::Request;
pub(crate) use requests::{
    AnsweredBy, answer_for_resume, answer_request, note_ask, raise_request_again, send_answer,
};
pub use sending::SLOWEST_BYTES_A_SECOND;
pub(crate) use sending::{
    TO_SAVE, deliver, forget_unreadable_history, give_up_on_receipt, mark_ambiguous, note_prompt_declined,
    note_prompt_written, note_unreadable_history, repeat_writes, settle_unreceived, suspect_unsaved_prompt,
};
pub(crate) use slash_commands::{
    fail_withdrawn_command, note_command_effect, note_command_ended, settle_command,
    settle_command_of_ended_run,
};
pub use state::Counters;
pub(crate) use state::{RunDelivery, SessionDelivery};
pub(crate) use unanswered::dismiss_failures;
pub use unsent::Resubmission;
pub(crate) use unsent::{note_activity, submit_unsent_text};
