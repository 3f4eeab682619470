//! A handoff, from its order to the change of agent.

use super::state::{Pending, Spent};
use crate::model::{
    Actor, EarlierAgent, Event, Goal, Handoff, Message, MessageStatus, Mutation, PromptBox, Reason, Refusal,
    Sender, WorkStatus, broken,
};
use crate::session::adoption::SessionAdoption;
use crate::session::history::SessionHistory;
use crate::session::work::MarkedBy;
use crate::session::{Session, Step, delivery, lifecycle, work};

const MOST_EARLIER_AGENTS: usize = 20;

impl Session {
    /// What no choice of agent would get past.
    pub fn why_no_handoff(&self) -> Option<Refusal> {
        let why = if self.lane.is_some() {
            "it is a lane, whose agent is its team's; change that in the config, and then reboot the lane"
        } else if self.options.job.is_some() {
            "it belongs to a job, which chooses its agent; cancel the job, and add it again with --agent"
        } else if self.run.capabilities.is_plain {
            "it is a plain program, with no conversation to go on from"
        } else if self.is_only_watched() && !self.run.is_over() {
            return self.why_not_adoptable().or(Some(Refusal::OnlyWatched));
        } else if self.run.had_draft() && self.run.prompt_box() == PromptBox::Draft && !self.run.is_over() {
            "your text in its prompt box would be lost; send it or erase it first"
        } else {
            return None;
        };
        Some(Refusal::NoHandoff(why))
    }
}

/// A later order replaces one that is still pending.
pub(crate) fn order_handoff(step: &mut Step, to: Handoff) -> Result<(), Refusal> {
    step.session.why_no_handoff().map_or(Ok(()), Err)?;
    let why = format!("its work is handed off to {}", to.agent);
    begin(step, Pending { to, cause: None, vendor: None }, Reason::Requested, &why);
    Ok(())
}

pub(super) fn begin(step: &mut Step, pending: Pending, reason: Reason, why: &str) {
    let handoff = &mut step.session.handoff;
    (handoff.ordered, handoff.wait) = (pending.to.number, None);
    handoff.pending = Some(pending);
    lifecycle::set_goal(step, Goal::Relaunch, reason, why);
}

/// Its agent is being ended already, so it waits for the limit asleep.
pub(crate) fn halt_fallback(step: &mut Step) {
    let is_under_way = step.session.fallback_cause().is_some() && step.session.goal() == Goal::Relaunch;
    if is_under_way && !step.session.auto() && !broken(Mutation::FallBackWithAutoOff) {
        lifecycle::set_goal(step, Goal::Sleep, Reason::Requested, "its fallback was called off");
    }
}

/// Whatever has the session rest or give up calls its handoff off, so that none comes by surprise at a later resume.
pub(crate) fn review_handoff(step: &mut Step) {
    let session = &mut step.session;
    session.handoff.has_untried_model &= !session.run.has_been_served();
    let goal = session.goal();
    let Some(Pending { to, .. }) = session.handoff.pending.take_if(|_| goal != Goal::Relaunch) else {
        return;
    };
    let why = match session.ended().and_then(|ended| ended.doubt.as_ref()) {
        _ if goal == Goal::Sleep && !session.auto() => "automatic acts are off",
        _ if session.is_to_rest() => "the session was stopped",
        Some(doubt) => &doubt.detail,
        None => "no agent can be started there",
    };
    let detail = format!("the handoff to {} is called off: {why}", to.model.unwrap_or(to.agent));
    step.log(Event::HandoffSkipped { detail });
}

/// The last run has been cleared and its messages settled. The caller launches the next in the same step.
pub(crate) fn change_agent(step: &mut Step, brief: Option<String>) {
    let Some(Pending { to, cause, vendor }) = step.session.handoff.pending.take() else { return };
    let (from, is_asked_for) = (step.session.spec.agent.clone(), cause.is_none());
    step.actor = if is_asked_for { Actor::Person } else { Actor::Dogwatch };
    step.log(Event::Handoff { from: from.clone(), to: to.agent.clone(), model: to.model.clone(), cause });

    if to.account != step.session.account {
        remember_limit(step);
    }
    let session = &mut step.session;
    (session.handoff.in_force, session.handoff.has_untried_model) = (to.number, to.model.is_some());
    session.limits.clear_limit();
    if let Some(model) = to.model {
        return session.handoff.spent.models.push(model);
    }
    let spent = &mut session.handoff.spent;
    if is_asked_for {
        *spent = Spent::default();
    } else {
        spent.agents.push(from);
        spent.vendors.extend(vendor);
        spent.models.clear();
    }
    remember_agent(step, to.number, is_asked_for);
    if to.agent != step.session.spec.agent {
        // The same word can be another command there.
        let is_command = |message: &Message| message.is_command && message.status == MessageStatus::Queued;
        let why = format!("it is a command of {}, whose work was handed off", step.session.spec.agent);
        delivery::move_messages(step, is_command, MessageStatus::Cancelled, Some(&why));
    }
    let has_note = to.note.is_some();
    forget_agent(&mut step.session, to, is_asked_for);
    let task = step.session.task();
    if is_asked_for && task != WorkStatus::InProgress && (has_note || task == WorkStatus::Blocked) {
        work::mark(step, WorkStatus::InProgress, None, MarkedBy::Person);
    }
    queue_brief(step, brief);
}

fn remember_limit(step: &mut Step) {
    let (session, now) = (&mut step.session, step.now);
    let left = session.account.clone().zip(session.holding_limit().cloned());
    session.handoff.limits_left.extend(left);
    session.handoff.limits_left.retain(|_, limit| now < limit.retry_at);
}

fn remember_agent(step: &mut Step, number: u32, is_asked_for: bool) {
    let session = &mut step.session;
    let earlier = EarlierAgent {
        agent: session.spec.agent.clone(),
        model: session.model().map(str::to_owned),
        conversation: session.conversation().filter(|_| session.has_history()).cloned(),
        handoff: session.handoff.began,
        until: step.now,
        by_fallback: !is_asked_for,
    };
    let handoff = &mut session.handoff;
    handoff.earlier.push(earlier);
    handoff.earlier.drain(..handoff.earlier.len().saturating_sub(MOST_EARLIER_AGENTS));
    (handoff.began, handoff.first_run) = (number, Some(session.run.number.next()));
}

/// What it has used still counts against its caps.
fn forget_agent(session: &mut Session, to: Handoff, is_asked_for: bool) {
    (session.spec.agent, session.spec.mode, session.options.profile) = (to.agent, to.mode, to.profile);
    session.account = to.account;
    session.limits.forget_agent();
    session.work.forget_agent(is_asked_for);
    session.run.work.set_obstacle(None);
    (session.history, session.adoption) = (SessionHistory::new(), SessionAdoption::default());
}

/// A message whose turn was cut is in the brief, so the brief's turn answers it.
fn queue_brief(step: &mut Step, brief: Option<String>) {
    let why = "the work was handed off";
    let is_outdated = |message: &Message| {
        message.is_on_its_way() && (message.sender == Sender::Handoff || message.sender.is_dogwatch())
    };
    delivery::move_messages(step, is_outdated, MessageStatus::Cancelled, Some(why));
    if let Some(brief) = brief {
        delivery::enqueue(step, brief, None, Sender::Handoff);
    }
}
