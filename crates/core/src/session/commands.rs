//! Which rule carries out each command.

use super::authority::authorize;
use super::delivery::{AnsweredBy, Control};
use super::limits::Overrun;
use super::step::Step;
use super::work::MarkedBy;
use super::{adoption, delivery, family, handoff, lane, lifecycle, limits, work, workspace};
use crate::model::{
    Action, Actor, Command, CommandKind, Event, Goal, Need, Origin, Phase, Reading, Reason, Refusal, Sender,
    with_file_lines,
};

pub(super) fn apply_command(step: &mut Step, command: Command) -> Result<(), Refusal> {
    let is_remote = step.session.is_remote(step.host);
    authorize(step, &command)?;
    workspace::check_removal(step, &command)?;
    check_reach(step, &command, is_remote)?;
    // Such an agent goes on saying so until its next prompt, which it then couldn't be given.
    let run = &step.session.run;
    let is_logged_out = run.obstacle().is_some() && run.evidence().reading == Reading::Waiting(Need::Login);
    step.person_acted |= !step.actor.is_agent()
        && matches!(
            command,
            Command::Send { sender: Sender::Person, .. }
                | Command::SendCommand { .. }
                | Command::Mark { by: Sender::Person, .. }
                | Command::Interrupt
                | Command::Stop
                | Command::Resume
                | Command::Restart
                | Command::HandOff(_)
        );
    if step.actor == Actor::Person
        && matches!(command, Command::Answer { .. } | Command::Send { .. } | Command::Resume)
    {
        step.session.work.refill_denials();
    }
    match command {
        Command::Send { text, attachments, key, sender } => {
            let text = with_file_lines(&text, &attachments);
            delivery::accept(step, text, key, sender)?.attachments = attachments;
        }
        Command::SendCommand { text, key } => delivery::accept_command(step, text, key)?,
        Command::Ask { ask, reply_to } => lane::accept_ask(step, ask, reply_to)?,
        Command::Relay(relayed) => _ = lane::accept_relayed(step, relayed)?,
        Command::Reply(reply) => delivery::accept_reply(step, reply)?,
        Command::RouteReply(id, to) => lane::route_reply(step, id, to),
        Command::TakeOver(found) => lane::take_over(step, found),
        Command::Cut => lane::cut_lane(step),
        Command::Retire { successor } => lane::retire_lane(step, successor),
        Command::Outdate => step.session.lane.iter_mut().for_each(|lane| lane.is_outdated = true),
        Command::Unsend(id) => delivery::unsend(step, id)?,
        Command::Answer { .. } | Command::Interrupt | Command::Sleep | Command::Wake if is_remote => {
            return Err(Refusal::OutOfReach);
        }
        Command::Answer { request, answer } => {
            delivery::answer_request(step, request, answer, AnsweredBy::Command)?
        }
        Command::Interrupt => interrupt(step)?,
        Command::Stop => {
            lane::call_off_successor(step);
            family::record_stop(step, Reason::Requested, !step.actor.is_agent());
            let reason =
                if let Goal::Rest(earlier) = step.session.goal() { earlier } else { Reason::Requested };
            lifecycle::set_goal(step, Goal::Rest(reason), Reason::Requested, "it was stopped on request");
        }
        Command::Resume
            if let Some(Overrun { cap, detail, .. }) = step.session.overrun()
                && step.session.run.phase == Phase::Live =>
        {
            return Err(Refusal::OverCap(detail, cap));
        }
        Command::Resume if step.session.goal() == Goal::Sleep && !is_remote => {
            try_again(step);
            lifecycle::wake(step);
        }
        Command::Resume if step.session.run.phase == Phase::Live && !is_remote && !is_logged_out => {
            try_again(step)
        }
        Command::Resume | Command::Restart => {
            // By the launch, a message may have taken the call for a person away.
            let is_stuck =
                step.session.prompting().unfinished.is_some() || step.session.run.obstacle().is_some();
            if is_stuck && !step.actor.is_agent() {
                step.session.work.refill_nudges();
            }
            step.session.family.relaunched_by = Some(step.actor.clone());
            lifecycle::set_goal(step, Goal::Relaunch, Reason::Requested, "it was restarted on request");
        }
        Command::HandOff(_) if is_remote => return Err(Refusal::OutOfReach),
        Command::HandOff(to) => handoff::order_handoff(step, to)?,
        Command::Sleep => lifecycle::put_to_sleep(step)?,
        Command::Wake => lifecycle::wake(step),
        Command::Mark { task, note, by: Sender::Person } => {
            work::mark(step, task, note, MarkedBy::Person);
            workspace::note_person(step);
        }
        Command::Mark { task, note, .. } => work::take_agents_mark(step, task, note),
        Command::Rename(_) if step.session.lane.is_some() => return Err(Refusal::IsLane),
        Command::Rename(name) => {
            let from = std::mem::replace(&mut step.session.name, name);
            step.log(Event::Renamed { from });
        }
        Command::Caps(caps) => limits::set_caps(step, caps),
        Command::Orchestrator(on) => {
            if std::mem::replace(&mut step.session.options.is_orchestrator, on) != on {
                step.log(Event::Orchestrator { on });
            }
        }
        Command::Adopt => adoption::adopt(step)?,
        Command::Release => adoption::release(step)?,
        Command::Auto(on) => {
            lifecycle::set_auto(step, on);
            handoff::halt_fallback(step);
        }
        Command::Remove(order) => workspace::order_removal(step, order)?,
        Command::Account(account) => {
            step.session.adoption.note_settings(true);
            if std::mem::replace(&mut step.session.account, account.clone()) != account {
                step.session.limits.forget_account();
            }
        }
    }
    Ok(())
}

/// A session that somebody else started is changed only once it is ours, and typed into only in a pane.
fn check_reach(step: &mut Step, command: &Command, is_remote: bool) -> Result<(), Refusal> {
    use CommandKind::{Adopts, Ends, Records, Sends, Starts, Types};
    let (session, is_over) = (&step.session, step.session.run.is_over());
    let would_end_it = command.kind() == Ends || matches!(command, Command::Restart | Command::HandOff(_));
    if would_end_it && session.run.is_shared() && !is_over && !is_remote {
        return Err(Refusal::Shared);
    }
    if !session.is_only_watched() {
        return match command.kind() {
            Sends | Types if !is_over && session.has_no_reachable_terminal() => Err(Refusal::NoPane),
            Sends | Types | Ends | Starts | Adopts | Records => Ok(()),
        };
    }
    match command.kind() {
        Records => Ok(()),
        Ends if is_over => Ok(()),
        Sends | Types | Ends | Starts | Adopts if is_remote => Err(Refusal::OutOfReach),
        Adopts => Ok(()),
        Starts if is_over => adoption::adopt(step),
        Sends if session.origin() != Origin::Found => Ok(()),
        Sends | Types | Ends | Starts => Err(session.why_not_adoptable().unwrap_or(Refusal::OnlyWatched)),
    }
}

/// A person knows better than the provider's last word, having paid or logged in since.
fn try_again(step: &mut Step) {
    if step.actor.is_agent() {
        return;
    }
    work::take_up_unfinished_work(step);
    limits::release_early(step);
}

/// Does nothing to an agent with no turn open, where the same keys could mean something else.
fn interrupt(step: &mut Step) -> Result<(), Refusal> {
    if step.session.run.doubt().is_some() {
        return Err(Refusal::OutOfReach);
    }
    let under_way = matches!(step.session.run.control(), Some(Control { action: Action::Interrupt, .. }));
    if step.session.can_write() && step.session.can_be_interrupted() && !under_way {
        step.log(Event::Interrupt);
        delivery::start_interrupt(step);
    }
    // A person's interrupt is meant to stop the work, so nothing of ours may follow it.
    step.session.run.wedge.drop_wedge();
    step.session.run.wedge.stop_watching();

    step.session.run.limits.take_cap_interrupt();

    delivery::withdraw_own_prompt(
        step,
        if step.actor.is_agent() { "an agent interrupted" } else { "a person interrupted" },
    );
    Ok(())
}
