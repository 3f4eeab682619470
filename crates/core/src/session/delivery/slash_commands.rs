//! What becomes of a command of the agent's own. One that starts a turn is from then on a message like any other.

use std::time::Duration;

use jiff::Timestamp;

use super::queue::move_messages;
use crate::model::{
    CommandEffect, CommandOutcome, Message, MessageId, MessageStatus, Mode, Mutation, Reason, SlashCommand,
    broken,
};
use crate::session::{Session, Step};

/// After a dialog or a change of conversation, an idle agent has this long to save the command's output.
const TO_SAVE_OUTPUT: Duration = Duration::from_secs(2);

impl Session {
    /// It has been written, and nothing has settled it.
    pub(crate) fn running_command(&self) -> Option<&Message> {
        self.messages().iter().find(|message| is_running(message))
    }

    /// During any other command, a clean exit is as likely an answer to somebody's signal.
    pub(crate) fn is_told_to_exit(&self) -> bool {
        let command = self.running_command().and_then(|message| SlashCommand::parse(&message.text));
        self.spec.mode == Mode::Terminal
            && command.is_some_and(|command| command.ends_agent() || broken(Mutation::LeaveOnAnyCommand))
    }
}

fn is_sent(message: &Message) -> bool {
    message.is_command && message.status == MessageStatus::Sent
}

fn is_running(message: &Message) -> bool {
    is_sent(message) && message.delivery.as_ref().is_some_and(|delivery| delivery.written_at.is_some())
}

pub(crate) fn note_command_ended(step: &mut Step, id: &MessageId, outcome: CommandOutcome) {
    let is_it = |message: &Message| {
        &message.id == id && matches!(message.status, MessageStatus::Sent | MessageStatus::Unconfirmed)
    };
    let Some(message) = step.session.delivery.messages.iter_mut().find(|message| is_it(message)) else {
        return;
    };
    match outcome {
        CommandOutcome::Failed(why) => {
            move_messages(step, is_it, MessageStatus::Failed, Some(&why));
            step.session.run.history.stop_awaiting_save();
        }
        CommandOutcome::Ran(output) => {
            message.reply = (!output.is_empty()).then(|| output.into());
            message.command_effect = Some(CommandEffect::Ran);
            if message.status == MessageStatus::Unconfirmed {
                move_messages(step, is_it, MessageStatus::Answered, Some(receipt_for(CommandEffect::Ran)));
            }
        }
    }
}

pub(crate) fn note_command_effect(step: &mut Step, effect: CommandEffect) {
    for message in step.session.delivery.messages.iter_mut().filter(|message| is_running(message)) {
        message.command_effect = Some(effect);
    }
}

/// For an agent that is idle, and has no turn open.
pub(crate) fn settle_command(step: &mut Step, idle_since: Timestamp) {
    let Some(command) = step.session.messages().iter().find(|message| is_sent(message)) else { return };
    let (Some(effect), sent_at) = (command.command_effect, command.changed_at) else { return };
    let is_complete = effect == CommandEffect::Ran || command.reply.is_some();
    if is_complete || step.waited_since_both(sent_at, idle_since, TO_SAVE_OUTPUT) {
        move_messages(step, is_sent, MessageStatus::Answered, Some(receipt_for(effect)));
        // No end of a turn is to come.
        step.session.run.history.stop_awaiting_save();
    }
}

/// Many commands leave nothing in the history, so its silence never shows that one didn't run.
pub(crate) fn settle_command_of_ended_run(step: &mut Step, ended: Reason) {
    let Some(command) = step.session.messages().iter().find(|message| is_sent(message)) else { return };
    let (status, detail) = match command.command_effect {
        _ if ended == Reason::Left && step.session.is_told_to_exit() => {
            (MessageStatus::Answered, "the agent exited after the command")
        }
        Some(CommandEffect::OpenedDialog) if command.reply.is_none() => {
            (MessageStatus::Cancelled, "the run ended while the command's dialog was open")
        }
        Some(effect) => (MessageStatus::Answered, receipt_for(effect)),
        None if broken(Mutation::RepeatCommand) => return,
        None => (MessageStatus::Unconfirmed, "the run ended, and nothing shows whether the command ran"),
    };
    move_messages(step, is_sent, status, Some(detail));
}

/// For a command whose prompt the agent has taken out of the conversation. A message would go out again.
pub(crate) fn fail_withdrawn_command(step: &mut Step) -> bool {
    let is_it = |message: &Message| message.is_command && message.is_in_flight();
    let is_any = step.session.messages().iter().any(is_it);
    let why = "the agent dropped the command's prompt, and a command is never run twice";
    move_messages(step, is_it, MessageStatus::Failed, Some(why));
    is_any
}

fn receipt_for(effect: CommandEffect) -> &'static str {
    match effect {
        CommandEffect::OpenedDialog => "the command opened a dialog, which has been closed",
        CommandEffect::ChangedConversation => "the command ran, and the agent is in another conversation",
        CommandEffect::Ran => "the command ran",
    }
}
