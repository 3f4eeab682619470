//! The moment after an Enter, when the prompt box is empty and the agent still calls itself idle.

use std::time::Duration;

use crate::step::Step;
use crate::{MessageStatus, PromptBox, Reading};

/// An agent has this long to say that it has begun on what was typed.
const TO_REPORT: Duration = Duration::from_secs(3);

impl Step<'_> {
    /// Nothing tells a draft that was sent from one that was erased.
    pub(crate) fn note_prompt_box(&mut self, prompt_box: PromptBox) {
        // Our own long text looks like a draft until its Enter, and has a receipt to wait for.
        let is_ours = self.session.messages_with(MessageStatus::Sent).next().is_some();
        let run = &mut self.session.run;
        run.prompt_box = prompt_box;
        run.had_draft |= prompt_box == PromptBox::Draft && !is_ours;
        if prompt_box == PromptBox::Clear && std::mem::take(&mut run.had_draft) {
            self.expect_report();
        }
    }

    pub(crate) fn expect_report(&mut self) {
        let run = &mut self.session.run;
        run.typed_at = (run.evidence.reading == Reading::Idle).then_some(self.now);
    }

    pub(crate) fn give_up_on_report(&mut self) {
        if self.session.run.typed_at.is_some_and(|at| self.waited(at, TO_REPORT)) {
            self.session.run.typed_at = None;
        }
    }
}
