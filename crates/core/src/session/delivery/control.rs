//! Writes other than prompts: answers, interrupts and single keys.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Action, Effect, Message, MessageStatus, Need, Phase, PromptBox, Reading, State, Turn, TurnEnd, WriteId,
};
use crate::session::{Run, Session, Step};

const BETWEEN_OFFERS: Duration = Duration::from_millis(100);

/// A write other than a prompt, until the holder has taken it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub write: WriteId,
    pub action: Action,
    pub offered: bool,
    pub declined_at: Option<Timestamp>,
}

impl Run {
    pub(crate) fn is_in_a_turn(&self) -> bool {
        match self.evidence().reading {
            Reading::Working | Reading::Mixed => true,
            Reading::Waiting(Need::Permission | Need::Question) => self.checked_in().is_some(),
            // Over a protocol an interrupt is no key, so no dialog can take it for something else.
            Reading::Waiting(Need::Dialog) => self.checked_in().is_some() && self.is_driven_by_protocol(),
            Reading::Waiting(Need::Login) | Reading::Idle | Reading::Alive | Reading::Unclear(_) => false,
        }
    }
}

impl Session {
    /// The keys of an interrupt also close a dialog. That is known to be harmless only if our command opened it.
    pub(crate) fn can_be_interrupted(&self) -> bool {
        let shows_dialog = self.run.evidence().reading == Reading::Waiting(Need::Dialog);
        self.run.is_in_a_turn() || (shows_dialog && self.running_command().is_some())
    }

    pub fn is_being_interrupted(&self) -> bool {
        let is_cut = self.run.delivery.interrupted || *self.turn() == Turn::Over(TurnEnd::Interrupted);
        (is_cut && matches!(self.status.state, State::Working | State::NeedsInput))
            || self.ignores_interrupt()
    }

    /// The turn that it was told to end goes on, whatever state that puts it in.
    pub fn ignores_interrupt(&self) -> bool {
        self.run.delivery.interrupted && self.run.phase == Phase::Live && self.run.is_in_a_turn()
    }
}

pub(crate) fn start_interrupt(step: &mut Step) {
    step.session.run.delivery.interrupted = true;
    start_control(step, Action::Interrupt);
}

pub(crate) fn erase_returned_prompt(step: &mut Step) {
    let copy = |message: &Message| Box::new(Message { status: MessageStatus::Cancelled, ..message.clone() });
    step.session.run.delivery.being_erased = step.session.returnable().map(copy);
    step.session.run.delivery.interrupted = false;
    start_control(step, Action::Erase);
}

pub(crate) fn forget_erased_prompt(step: &mut Step) {
    let run = &mut step.session.run;
    run.delivery
        .being_erased
        .take_if(|_| run.delivery.control.as_ref().is_none_or(|control| control.action != Action::Erase));
}

pub(super) fn start_control(step: &mut Step, action: Action) {
    let write = step.session.delivery.next_write();
    step.session.run.delivery.control = Some(Control { write, action, offered: false, declined_at: None });
}

/// Offers the write to the holder, again and again if need be, for as long as it makes sense.
pub(crate) fn offer_control(step: &mut Step) {
    let Some(Control { write, action, offered: false, declined_at }) =
        step.session.run.delivery.control.clone()
    else {
        return;
    };
    if declined_at.is_some_and(|at| !step.elapsed(at, BETWEEN_OFFERS)) {
        return;
    }
    let run = &step.session.run;
    if run.delivery.prompt_box == PromptBox::Unseen && action != Action::Interrupt {
        return;
    }
    let still_apt = match &action {
        Action::Answer { key, .. } => {
            run.delivery.request.as_ref().is_some_and(|request| &request.ask.key == key)
        }
        Action::Interrupt => step.session.can_be_interrupted(),
        Action::Erase => run.delivery.prompt_box == PromptBox::Returned,
        Action::Submit => step.session.unsent().is_some(),
        Action::Prompt(_) => false,
    };
    step.session.run.delivery.control =
        still_apt.then(|| Control { write, action: action.clone(), offered: true, declined_at });
    if still_apt {
        step.act(Effect::Write(write, action));
    }
}

pub(crate) fn note_control_declined(step: &mut Step, write: WriteId) {
    if let Some(control) = step.session.run.delivery.control.as_mut().filter(|control| control.write == write)
    {
        (control.offered, control.declined_at) = (false, Some(step.now));
    }
}

pub(crate) fn forget_screen(step: &mut Step) {
    step.session.run.delivery.prompt_box = PromptBox::Unseen;
}
