//! A session that moves to another conversation.

use crate::model::{CommandEffect, ConversationId, Effect, Event, Phase, Turn};
use crate::session::{Step, delivery};

pub(crate) fn note_model(step: &mut Step, model: &str) {
    const LONGEST_MODEL_NAME: usize = 200;
    let (history, model) =
        (&mut step.session.history, &model[..model.floor_char_boundary(LONGEST_MODEL_NAME)]);
    if history.model.replace(model.to_owned()).is_some_and(|before| before != model) {
        history.glance.leave_model();
    }
}

pub(crate) fn switch_conversation(step: &mut Step, conversation: ConversationId) {
    if step.session.history.conversation.as_ref() == Some(&conversation) {
        return;
    }
    if step.session.history.conversation.replace(conversation.clone()).is_some() {
        delivery::settle_received(step);
        // Before its check-in nobody has moved it: the launch had nothing to load.
        if step.session.run.checked_in().is_some() {
            delivery::withdraw_own_prompt(step, "the session moved to another conversation");
            delivery::mark_ambiguous(step);
            delivery::note_command_effect(step, CommandEffect::ChangedConversation);
            step.person_acted = true;
            step.session.history.forks = None;
        } else {
            step.session.run.resumes = false;
        }
        step.session.history.has_history = false;
        step.session.history.glance.leave_conversation();
        step.session.work.clear_unfinished();

        (step.session.history.turn, step.session.run.history.is_in_mended_copy) = (Turn::None, false);
    }
    step.log(Event::Conversation { conversation });
    if step.session.run.phase == Phase::Live && step.session.run.checked_in().is_some() {
        step.act(Effect::Probe);
    }
}

/// The work stands as it did in the original. Until the agent has saved the copy, another run has to make it again.
pub(crate) fn note_mended_copy(step: &mut Step, original: ConversationId, copy: ConversationId) {
    let (turn, unfinished) = (step.session.history.turn.clone(), step.session.prompting().unfinished.clone());
    let glance = step.session.history.glance.clone();
    switch_conversation(step, copy);
    (step.session.history.turn, step.session.history.glance) = (turn, glance);
    step.session.work.restore_unfinished(unfinished);

    step.session.run.history.is_in_mended_copy = true;
    step.log(Event::Notice {
        detail: format!(
            "the agent's record of conversation {original} has a gap, as a full disk leaves, and a plain resume \
             would forget all before it; the session goes on in a mended copy, which tells the model of the gap"
        ),
    });
    step.session.history.forks = Some(original);
}
