//! The moment after an Enter, when the prompt box is empty and the agent still calls itself idle.

use std::time::Duration;

use crate::model::{MessageStatus, PromptBox, Reading};
use crate::session::Step;

/// An agent has this long to say that it has begun on what was typed.
const TO_REPORT: Duration = Duration::from_secs(3);

/// Nothing tells a draft that was sent from one that was erased.
pub(crate) fn note_prompt_box(step: &mut Step, prompt_box: PromptBox) {
    // Our own long text looks like a draft until its Enter, and has a receipt to wait for.
    let is_ours = step.session.messages_with(MessageStatus::Sent).next().is_some();
    let run = &mut step.session.run;
    run.delivery.prompt_box = prompt_box;
    run.delivery.had_draft |= prompt_box == PromptBox::Draft && !is_ours;
    if prompt_box == PromptBox::Clear && std::mem::take(&mut run.delivery.had_draft) {
        note_typed_text(step);
    }
}

pub(super) fn note_typed_text(step: &mut Step) {
    let run = &mut step.session.run;
    run.delivery.typed_at = (run.evidence().reading == Reading::Idle).then_some(step.now);
}

pub(crate) fn expire_typed_text(step: &mut Step) {
    if step.session.run.delivery.typed_at.is_some_and(|at| step.waited(at, TO_REPORT)) {
        step.session.run.delivery.typed_at = None;
    }
}
