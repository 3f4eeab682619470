//! What an agent failed to save in its history, as on a full disk.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::step::Step;
use crate::{ConversationId, Event, Fault, MessageStatus, Saved, TurnEnd};

/// How the agent said that the open turn ended. It counts only if the history never tells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedEnd {
    end: TurnEnd,
    pub(crate) at: Timestamp,
    /// The history isn't expected to tell.
    #[serde(default)]
    is_unmarked: bool,
}

impl Step<'_> {
    pub(crate) fn note_reported_end(&mut self, end: TurnEnd, reply: Option<String>, at: Timestamp) {
        if !self.turn_is_open() {
            return;
        }
        if let Some(reply) = reply.filter(|reply| !reply.is_empty()) {
            self.note_saved(Saved::Reply(reply), at);
        }
        self.session.run.reported_end.get_or_insert(ReportedEnd { end, at, is_unmarked: false });
    }

    /// It may come before the history has the turn's prompt.
    pub(crate) fn note_giving_up(&mut self, detail: String, at: Timestamp) {
        if self.turn_is_open() || self.session.messages_with(MessageStatus::Sent).next().is_some() {
            let end = TurnEnd::Failed { fault: Fault::Other, detail, until: None };
            self.session.run.reported_end.get_or_insert(ReportedEnd { end, at, is_unmarked: true });
        }
    }

    /// For an open turn whose history has had its time to tell. An interrupt can leave no mark there.
    pub(crate) fn take_unsaved_end(&mut self) -> TurnEnd {
        let Some(ReportedEnd { end, is_unmarked, .. }) = self.session.run.reported_end.take() else {
            return TurnEnd::Interrupted;
        };
        if is_unmarked {
            return end;
        }
        self.session.run.has_unsaved_history = true;
        let detail = "the agent didn't save the end of its turn, as happens on a full disk, so only its running \
                      process remembers that part of the conversation";
        self.log(Event::Notice { detail: detail.to_owned() });
        end
    }

    /// The work stands as it did in the original. Until the agent has saved the copy, another run has to make it again.
    pub(crate) fn note_mended_copy(&mut self, original: ConversationId, copy: ConversationId) {
        let work = (self.session.turn.clone(), self.session.prompting.unfinished.clone());
        self.follow(copy);
        (self.session.turn, self.session.prompting.unfinished) = work;
        self.session.run.is_in_mended_copy = true;
        self.log(Event::Notice {
            detail: format!(
                "the agent's record of conversation {original} has a gap, as a full disk leaves, and a plain resume \
                 would forget all before it; the session goes on in a mended copy, which tells the model of the gap"
            ),
        });
        self.session.forks = Some(original);
    }
}
