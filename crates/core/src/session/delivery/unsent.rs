//! Our own message, left in the prompt box by an agent that didn't act on its Enter.
//!
//! An agent may hold a prompt back for review, or spend the Enter on a completion. The text is then given
//! another Enter, and in the end erased, so that it never blocks the messages behind it.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::control::start_control;
use super::sending::SLOWEST_BYTES_A_SECOND;
use crate::model::{Action, Activity, MessageStatus, PromptBox, Reading, Source, WriteId};
use crate::session::{Session, Step};

const BETWEEN_KEYS: Duration = Duration::from_secs(2);
const MOST_ENTERS: u8 = 3;

/// What has been tried on the text of one write.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resubmission {
    write: WriteId,
    enters: u8,
    /// It is tried once, since the same key on an empty box could leave the agent.
    is_erased: bool,
    at: Timestamp,
}

pub(crate) struct Unsent {
    write: WriteId,
    written_at: Timestamp,
    to_read: Duration,
    is_given_up: bool,
}

impl Session {
    /// The box holds our message, and the agent has been idle since before that was typed. A prompt that it
    /// took and handed back looks the same on the screen, and would be doubled.
    pub(crate) fn unsent(&self) -> Option<Unsent> {
        let (run, message) = (&self.run, self.awaiting_receipt()?);
        let delivery = message.delivery.as_ref().filter(|delivery| delivery.ambiguity.is_none())?;
        let written_at = delivery.written_at?;
        // A daemon that was away hears of the write long after it was made.
        let typed_after = written_at.min(message.changed_at);
        let is_unsent = run.delivery.prompt_box == PromptBox::Returned
            && run.evidence().reading == Reading::Idle
            && run.delivery.active_at.is_none_or(|at| at < typed_after);
        is_unsent.then(|| Unsent {
            write: delivery.write,
            written_at,
            to_read: Duration::from_secs(message.text.len() as u64 / SLOWEST_BYTES_A_SECOND),
            is_given_up: message.status == MessageStatus::Unconfirmed,
        })
    }
}

/// For a source's new word. One that falls silent may have missed a whole turn.
pub(crate) fn note_activity(step: &mut Step, source: Source, activity: Option<Activity>, at: Timestamp) {
    if source != Source::Screen && activity != Some(Activity::Idle) {
        step.session.run.delivery.active_at = Some(at);
    }
}

pub(crate) fn submit_unsent_text(step: &mut Step) {
    let run = &step.session.run;
    let is_free = run.delivery.control.is_none() && !run.is_suspended();
    let Some(Unsent { write, written_at, to_read, is_given_up }) = step.session.unsent().filter(|_| is_free)
    else {
        return;
    };
    let untried = Resubmission { write, enters: 0, is_erased: false, at: written_at };
    let tried = run.delivery.resubmission.filter(|tried| tried.write == write).unwrap_or(untried);
    let pause = if tried == untried { BETWEEN_KEYS + to_read } else { BETWEEN_KEYS };
    if tried.is_erased || !step.waited(tried.at, pause) {
        return;
    }
    // A person who was told that it is unconfirmed may have sent it again.
    let is_erased = is_given_up || tried.enters == MOST_ENTERS;
    let enters = tried.enters + u8::from(!is_erased);
    step.session.run.delivery.resubmission = Some(Resubmission { write, enters, is_erased, at: step.now });
    start_control(step, if is_erased { Action::Erase } else { Action::Submit });
}
