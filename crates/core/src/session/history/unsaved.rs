//! What an agent failed to save in its history, as on a full disk.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::saved::note_saved;
use crate::model::{Event, Fault, MessageStatus, Saved, TurnEnd};
use crate::session::Step;

/// How the agent said that the open turn ended. It counts only if the history never tells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedEnd {
    end: TurnEnd,
    pub(crate) at: Timestamp,
    /// The history isn't expected to tell.
    #[serde(default)]
    is_unmarked: bool,
}

pub(crate) fn note_reported_end(step: &mut Step, end: TurnEnd, reply: Option<String>, at: Timestamp) {
    if !step.session.turn_is_open() {
        return;
    }
    if let Some(reply) = reply.filter(|reply| !reply.is_empty()) {
        note_saved(step, Saved::Reply(reply), at);
    }
    step.session.run.history.reported_end.get_or_insert(ReportedEnd { end, at, is_unmarked: false });
}

/// It may come before the history has the turn's prompt.
pub(crate) fn note_giving_up(step: &mut Step, detail: String, at: Timestamp) {
    if step.session.turn_is_open() || step.session.messages_with(MessageStatus::Sent).next().is_some() {
        let end = TurnEnd::Failed { fault: Fault::Other, detail, until: None };
        step.session.run.history.reported_end.get_or_insert(ReportedEnd { end, at, is_unmarked: true });
    }
}

/// For an open turn whose history has had its time to tell. An interrupt can leave no mark there.
pub(super) fn take_unsaved_end(step: &mut Step) -> TurnEnd {
    let Some(ReportedEnd { end, is_unmarked, .. }) = step.session.run.history.reported_end.take() else {
        return TurnEnd::Interrupted;
    };
    if is_unmarked {
        return end;
    }
    step.session.run.history.has_unsaved_history = true;
    let detail = "the agent didn't save the end of its turn, as happens on a full disk, so only its running \
                  process remembers that part of the conversation";
    step.log(Event::Notice { detail: detail.to_owned() });
    end
}
