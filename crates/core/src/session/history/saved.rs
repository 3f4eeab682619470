//! Turns as the agent's own history tells them, and what they mean for the messages in them.

use jiff::Timestamp;

use super::failure::note_failure;
use super::foreign_prompt::{check_author, note_foreign_prompt};
use super::unsaved::take_unsaved_end;
use crate::model::{
    CommandEffect, Event, Message, MessageId, MessageStatus, Mode, Mutation, Saved, Sender, Turn, TurnEnd,
    WEDGES, broken,
};
use crate::session::work::WithdrawnPrompt;
use crate::session::{Step, delivery, limits, wedge, work, workspace};

fn note_receipt(step: &mut Step, id: &MessageId, at: Timestamp) {
    let Some(Message { sender, queued_at, number, withdrawn: is_again, delivery: tried, .. }) =
        delivery::receive(step, id)
    else {
        return;
    };
    if sender.is_dogwatch() {
        return work::count_own_prompt(step, &sender, is_again);
    }
    if sender == Sender::Handoff {
        delivery::take_up_carried_messages(step);
    }
    delivery::withdraw_own_prompt(step, "another message went first");
    step.session.history.glance.forget_words();
    if !work::is_marked_since(step, at) {
        if sender == Sender::Person {
            // Some agents give no sign of a prompt before their first tool.
            let taken_at = tried.and_then(|tried| tried.written_at).map_or(at, |written| written.min(at));
            work::follow_up_or_reopen(step, queued_at, Some(number), taken_at);
        } else if matches!(sender, Sender::Forge | Sender::Job) {
            work::reopen_task(step, queued_at, Some(number));
        }
        work::overtake_mark(step, queued_at, number);
    }
    if sender == Sender::Person {
        workspace::note_persons_prompt(step, step.now);
    }
}

pub(crate) fn note_saved(step: &mut Step, saved: Saved, at: Timestamp) {
    match as_receipt_of_command(step, saved, at) {
        Saved::Receipt(id) => {
            open_turn(step, at);
            note_receipt(step, &id, at);
        }
        Saved::Prompt => {
            check_author(step, at);
            wedge::call_off_interrupt(step);
            open_turn(step, at);
            delivery::mark_ambiguous(step);
            step.session.run.history.has_bare_prompt = true;
            delivery::withdraw_own_prompt(step, "a person went on first");
            step.session.history.glance.forget_words();
            if !work::is_marked_since(step, at) {
                work::follow_up_or_reopen(step, at, None, at);
            }
            workspace::note_persons_prompt(step, at);
            step.person_acted = true;
        }
        Saved::Reply(text) => {
            limits::note_served(step);
            work::note_mark_in_reply(step, &text);
            step.session.history.last_reply = Some(start_of(&text));
            step.session.delivery.note_reply(text.into());
        }
        Saved::Step { in_tool } => note_step(step, in_tool, at),
        // Nobody can press Esc there, so it is the agent's answer to a signal, and it is about to exit.
        Saved::End(TurnEnd::Interrupted)
            if step.session.spec.mode == Mode::Headless
                && !step.session.run.interrupted()
                && !step.session.run.has_unexplained_denial() => {}
        Saved::End(end) => end_turn(step, end, at),
        Saved::Withdrawn if delivery::fail_withdrawn_command(step) => {}
        Saved::Withdrawn => {
            let dropped = step.session.in_flight().map(|it| WithdrawnPrompt {
                text: it.text.clone(),
                attachments: it.attachments.clone(),
                has_used_tools: it.has_used_tools,
            });
            step.session.work.note_withdrawn(dropped);
        }
        Saved::CalledOff => {
            delivery::withdraw_own_prompt(step, "a person cancelled the continuation");
            step.person_acted = true;
        }
        Saved::Unreadable => delivery::note_unreadable_history(step),
        Saved::TakenUp => note_foreign_prompt(step),
        Saved::Lost(id) => note_lost(step, &id),
    }
}

/// A command such as `/goal` reports that it ran, and then starts a turn, which is that command's.
fn as_receipt_of_command(step: &mut Step, saved: Saved, at: Timestamp) -> Saved {
    let command = step.session.running_command().filter(|it| it.command_effect == Some(CommandEffect::Ran));
    match (command.map(|command| command.id.clone()), saved) {
        (Some(id), Saved::Prompt) => Saved::Receipt(id),
        (Some(id), saved @ (Saved::Step { .. } | Saved::Reply(_))) => {
            note_saved(step, Saved::Receipt(id), at);
            saved
        }
        (_, saved) => saved,
    }
}

fn note_step(step: &mut Step, in_tool: bool, at: Timestamp) {
    let is_queued = |prompt: &Message| prompt.status == MessageStatus::Queued;
    let ours = step.session.own_prompt().filter(|prompt| is_queued(prompt));
    if !step.session.turn_is_open() && ours.is_some_and(|prompt| prompt.sender != Sender::Reorientation) {
        delivery::settle_received(step);
        delivery::take_up_carried_messages(step);
        if !broken(Mutation::ContinueTwice) {
            delivery::withdraw_own_prompt(step, "the agent went on by itself");
        }
    }
    if !step.session.turn_is_open() {
        wedge::call_off_interrupt(step);
    }
    if in_tool {
        limits::note_served(step);
        step.session.delivery.note_tool_use();
        work::note_tool_use(step);
    }
    move_turn(step, in_tool, at);
}

fn open_turn(step: &mut Step, at: Timestamp) {
    if !step.session.turn_is_open() {
        delivery::settle_received(step);
    }
    move_turn(step, false, at);
}

pub(super) fn move_turn(step: &mut Step, in_tool: bool, saved_at: Timestamp) {
    step.session.history.has_history = true;
    if !in_tool {
        step.session.history.glance.end_tools();
    }
    step.session.history.turn = Turn::Open { in_tool, moved_at: step.now, saved_at };
    let run = &mut step.session.run;
    run.work.set_obstacle(None);
    (run.history.working_past_turn, run.history.has_bare_prompt) = (None, false);

    run.history.reported_end.take_if(|reported| reported.at < saved_at);
    step.session.work.note_turn_moved();
    wedge::note_progress(step);
    step.session.ownership.end_stall();
}

fn end_turn(step: &mut Step, end: TurnEnd, at: Timestamp) {
    wedge::end_streak(step, None);
    step.session.history.glance.end_tools();
    work::note_turn_end(step);
    let run = &mut step.session.run;
    let is_at_rest = run.evidence().went_idle().is_some() || run.shows_limit_menu();
    let works_on = end == TurnEnd::Completed && !is_at_rest && run.doubt().is_none() && !run.history.has_gap;
    run.history.working_past_turn = works_on.then_some(at);
    let is_unasked = end == TurnEnd::Interrupted && !run.interrupted();
    run.delivery.end_interrupt();
    (run.history.unsaved_work, run.history.has_bare_prompt) = (false, false);

    run.history.reported_end = None;
    let over = Turn::Over(end.clone());
    // A turn whose prompt couldn't be read was never seen to open, and may end just as the last one did.
    if std::mem::replace(&mut step.session.history.turn, over.clone()) == over
        && !step.session.has_ambiguous_message()
    {
        return;
    }
    step.session.run.history.unasked_interrupt_at = is_unasked.then_some(at);
    step.log(Event::Turn(end.clone()));
    wedge::restart_watch(step);
    match &end {
        TurnEnd::Completed => note_success(step),
        TurnEnd::Interrupted => {}
        TurnEnd::Failed { fault, detail, until } => note_failure(step, *fault, detail, *until, at),
    }
    work::explain_denial(step, &end, is_unasked);
}

fn note_success(step: &mut Step) {
    // A receipt would have done this, had the prompt's record been readable.
    if step.session.has_ambiguous_message() {
        delivery::withdraw_own_prompt(step, "another message went first");
    }
    limits::note_served(step);
    step.restore_health(WEDGES);
    step.session.wedge.end_escalation();
    step.session.work.note_turn_succeeded();

    work::take_mark_from_reply(step);
}

/// The model won't know of the prompt, but its tools may have run.
fn note_lost(step: &mut Step, id: &MessageId) {
    let lost = |message: &Message| &message.id == id && message.is_in_turn();
    let why = Some("the agent saved it, but its history has since lost it");
    let Some(text) = step.session.messages().iter().find(|message| lost(message)).map(|it| it.text.clone())
    else {
        return;
    };
    // A continuation has a message's own words if the agent had dropped that.
    let is_its_source = |message: &Message| {
        message.status == MessageStatus::Received && !message.sender.is_dogwatch() && message.text == text
    };
    // Otherwise the turn that our prompt was about is still there, and gets another.
    if step.session.messages().iter().any(is_its_source) {
        delivery::move_messages(step, is_its_source, MessageStatus::Unconfirmed, why);
        step.session.history.turn = Turn::None;
    }
    delivery::move_messages(step, lost, MessageStatus::Failed, why);
    // A brief's turn was to answer those before it, and nobody has interrupted them.
    if step.session.history.turn == Turn::None {
        delivery::carry_messages_over(step);
    }
}

/// An interrupt before the model's first byte leaves no mark in the history.
pub(crate) fn close_withdrawn_turn(step: &mut Step) {
    if step.session.turn_is_open() {
        let end = take_unsaved_end(step);
        end_turn(step, end, step.now);
    }
}

/// Every listing reads the whole of each session, so it keeps no more than this.
fn start_of(reply: &str) -> String {
    const LONGEST: usize = 1000;
    match reply.split_at(reply.floor_char_boundary(LONGEST)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    }
}
