//! Sessions that somebody else started: meeting them, adopting them and giving them back.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::state::RunAdoption;
use crate::model::{
    Effect, Event, External, Goal, Message, MessageStatus, Mode, Origin, Owner, Pane, Phase, Policy,
    ProcessId, Reason, Refusal, RunNumber, Switch, after,
};
use crate::session::liveness::RunLiveness;
use crate::session::{Run, Session, Step, delivery, verdict};

/// A process that is, or was, in a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct FoundProcess {
    /// `None` if none is known.
    pub process: Option<ProcessId>,
    pub external: External,
    pub pane: Option<Pane>,
    /// Its flags and environment were read, so a resume could restore them.
    pub has_settings: bool,
    pub mode: Mode,
    pub cwd: PathBuf,
    pub account: Option<String>,
    /// The same process was adopted in the conversation that it has come from.
    pub was_adopted: bool,
}

impl Run {
    /// What a person started on purpose, or has gone on with in another conversation, is not ours to end.
    pub fn has_nothing_to_clear(&self) -> bool {
        let was_left = matches!(&self.phase, Phase::Over(ended) if ended.cause.reason == Reason::Left);
        self.adoption.has_let_go || (was_left && self.was_found())
    }

    pub fn is_owned_by(&self, owner: Owner) -> bool {
        self.external.as_ref().is_some_and(|external| external.owner == owner)
    }

    /// Its process is never signalled, and so the run can't be ended.
    pub fn is_shared(&self) -> bool {
        self.is_owned_by(Owner::Server)
    }

    /// Its agent, unless that has other conversations too.
    pub fn own_process(&self) -> Option<&ProcessId> {
        self.agent.as_ref().filter(|_| !self.is_shared())
    }

    pub fn was_found(&self) -> bool {
        self.external.as_ref().is_some_and(|external| external.owner != Owner::Dogwatch)
    }
}

impl Session {
    /// Its agent is in a terminal that can be neither read nor typed into.
    pub(crate) fn has_no_reachable_terminal(&self) -> bool {
        let is_joined = self.run.is_shared() && !self.is_only_watched();
        self.run.external.is_some() && self.adoption.pane.is_none() && !is_joined
    }

    /// Nothing is typed into it, and nothing of it is signalled.
    pub fn is_only_watched(&self) -> bool {
        self.run.adoption.is_only_watched
    }

    /// Whoever runs it brings it back, or means it to end.
    pub(crate) fn is_managed_elsewhere(&self) -> bool {
        let is_left_to_server = self.run.is_shared() && self.adoption.origin != Origin::Adopted;
        is_left_to_server || self.run.is_owned_by(Owner::Vendor) || self.run.is_owned_by(Owner::Program)
    }

    /// Whether a process that has turned up in its conversation would be its next run.
    pub fn can_reappear(&self) -> bool {
        let is_untied = self.run.phase == Phase::Live && self.run.agent.is_none() && self.run.was_found();
        let is_theirs = self.adoption.origin != Origin::Started || matches!(self.goal(), Goal::Rest(_));
        is_theirs && self.removal().is_none() && (self.is_settled() || is_untied)
    }

    /// One that dogwatch started keeps those that it was given.
    pub fn takes_settings_of(&self, finding: &FoundProcess) -> bool {
        finding.has_settings && self.adoption.origin != Origin::Started
    }

    /// Whether its environment, with any keys in it, belongs on disk: only if dogwatch may have to resume it.
    pub fn needs_stored_settings(&self, policy: &Policy) -> bool {
        let is_merely_found = self.adoption.origin == Origin::Found && self.is_only_watched();
        let may_be_resumed = policy.resume_found != Switch::Off && !self.is_managed_elsewhere();
        !self.adoption.lacks_settings && (!is_merely_found || may_be_resumed)
    }

    /// A found session that has ended is history rather than news once `window` has passed.
    pub fn is_old(&self, window: impl FnOnce() -> Duration, now: Timestamp) -> bool {
        self.is_only_watched() && self.run.is_over() && now > after(self.status.since, window())
    }

    pub(crate) fn resume_switch(&self, policy: &Policy) -> Switch {
        if self.adoption.origin == Origin::Found { policy.resume_found } else { policy.resume }
    }

    /// Why it can't be looked after as it is.
    pub fn why_not_adoptable(&self) -> Option<Refusal> {
        match self.run.external.as_ref().map(|external| external.owner) {
            _ if self.adoption.origin != Origin::Found && self.is_only_watched() => Some(Refusal::Visited),
            _ if self.adoption.origin == Origin::Started => Some(Refusal::NotFound),
            Some(Owner::Vendor) if !self.run.is_over() => {
                Some(Refusal::ManagedElsewhere("the agent's own daemon"))
            }
            Some(Owner::Program) if !self.run.is_over() => Some(Refusal::ManagedElsewhere("another program")),
            _ if self.adoption.lacks_settings && self.run.is_over() => Some(Refusal::SettingsUnknown),
            _ if self.adoption.lacks_settings => Some(Refusal::Untied),
            _ => None,
        }
    }
}

pub(crate) fn note_finding(step: &mut Step, finding: FoundProcess) {
    let is_new = step.session.run.number == RunNumber::FIRST
        && step.session.run.awaits_launch()
        && !step.session.run.is_over();
    if !is_new && !step.session.can_reappear() {
        return;
    }
    delivery::withdraw_own_prompt(step, "a person resumed it by hand");
    step.person_acted = true;
    let session = &mut step.session;
    if is_new {
        (session.adoption.origin, session.adoption.lacks_settings) = (Origin::Found, true);
    }
    if finding.was_adopted && finding.has_settings && session.adoption.origin == Origin::Found {
        session.adoption.origin = Origin::Adopted;
    }
    if session.takes_settings_of(&finding) {
        (session.account, session.adoption.lacks_settings) = (finding.account, false);
        (session.spec.mode, session.spec.cwd) = (finding.mode, finding.cwd);
    }
    // Anyone else is only a visitor to a session of ours, which is as it was once they have left.
    let is_kept = session.adoption.origin == Origin::Adopted
        && matches!(finding.external.owner, Owner::Person | Owner::Server);
    if is_kept || session.adoption.origin == Origin::Found {
        session.lifecycle.record_goal(Goal::Recover);
        session.recovery.refill_attempts();

        session.wedge.end_escalation();
    }
    session.run = Run {
        resumes: true,
        agent: finding.process,
        liveness: RunLiveness::found(step.now),
        external: Some(finding.external),
        adoption: RunAdoption { is_only_watched: !is_kept, has_let_go: false },
        ..Run::new(if is_new { session.run.number } else { session.run.number.next() }, step.now)
    };
    (session.adoption.pane, session.host) = (finding.pane, step.host.id.clone());
    let (agent, pid) = (session.spec.agent.clone(), session.run.agent.as_ref().map(|agent| agent.pid));
    step.log(Event::Found { agent, pid });
    if let Some(conversation) = step.session.conversation().cloned().filter(|_| is_new) {
        step.log(Event::Conversation { conversation });
    }
    verdict::show_as_starting(step);
}

pub(crate) fn adopt(step: &mut Step) -> Result<(), Refusal> {
    step.session.why_not_adoptable().map_or(Ok(()), Err)?;
    change_origin(step, Origin::Adopted);
    if step.session.run.phase == Phase::Live {
        step.act(Effect::Probe);
    }
    Ok(())
}

pub(crate) fn release(step: &mut Step) -> Result<(), Refusal> {
    if step.session.adoption.origin == Origin::Started {
        return Err(Refusal::NotFound);
    }
    let is_queued = |message: &Message| message.status == MessageStatus::Queued;
    delivery::move_messages(step, is_queued, MessageStatus::Cancelled, Some("the session was released"));
    step.session.run.delivery.cancel_unoffered_control();
    change_origin(step, Origin::Found);
    Ok(())
}

fn change_origin(step: &mut Step, origin: Origin) {
    step.session.run.adoption.is_only_watched = origin == Origin::Found;
    if std::mem::replace(&mut step.session.adoption.origin, origin) != origin {
        step.log(Event::Origin { origin });
    }
}
