//! Sessions that somebody else started: meeting them, adopting them and giving them back.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::step::Step;
use crate::time::after;
use crate::{
    Effect, Event, External, Goal, Message, MessageStatus, Mode, Origin, Owner, Pane, Phase, Policy,
    ProcessId, Refusal, Run, RunNumber, Session, Switch, Usage,
};

/// A process that is, or was, in a conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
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

/// Files that a conversation had filled before it was found, each with its length then.
pub type Backlog = Vec<(PathBuf, u64)>;

/// What a backlog came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally(pub Vec<(Timestamp, Usage)>);

impl Session {
    /// Nothing is typed into it, and nothing of it is signalled.
    pub fn is_only_watched(&self) -> bool {
        self.run.is_only_watched
    }

    /// Whoever runs it brings it back, or means it to end.
    pub(crate) fn is_managed_elsewhere(&self) -> bool {
        let is_left_to_server = self.run.is_shared() && self.origin != Origin::Adopted;
        is_left_to_server || self.run.is_owned_by(Owner::Vendor) || self.run.is_owned_by(Owner::Program)
    }

    /// Whether a process that has turned up in its conversation would be its next run.
    pub fn can_reappear(&self) -> bool {
        let is_untied = self.run.phase == Phase::Live && self.run.agent.is_none() && self.run.was_found();
        let is_theirs = self.origin != Origin::Started || matches!(self.goal, Goal::Rest(_));
        is_theirs && self.removal.is_none() && (self.is_settled() || is_untied)
    }

    /// One that dogwatch started keeps those that it was given.
    pub fn takes_settings_of(&self, finding: &Finding) -> bool {
        finding.has_settings && self.origin != Origin::Started
    }

    /// Whether its environment, with any keys in it, belongs on disk: only if dogwatch may have to resume it.
    pub fn needs_stored_settings(&self, policy: &Policy) -> bool {
        let is_merely_found = self.origin == Origin::Found && self.is_only_watched();
        let may_be_resumed = policy.resume_found != Switch::Off && !self.is_managed_elsewhere();
        !self.lacks_settings && (!is_merely_found || may_be_resumed)
    }

    /// A found session that has ended is history rather than news once `window` has passed.
    pub fn is_old(&self, window: impl FnOnce() -> Duration, now: Timestamp) -> bool {
        self.is_only_watched() && self.run.is_over() && now > after(self.status.since, window())
    }

    pub(crate) fn resume_switch(&self, policy: &Policy) -> Switch {
        if self.origin == Origin::Found { policy.resume_found } else { policy.resume }
    }

    /// Why it can't be looked after as it is.
    pub fn bar_to_adoption(&self) -> Option<Refusal> {
        match self.run.external.as_ref().map(|external| external.owner) {
            _ if self.origin != Origin::Found && self.is_only_watched() => Some(Refusal::Visited),
            _ if self.origin == Origin::Started => Some(Refusal::NotFound),
            Some(Owner::Vendor) if !self.run.is_over() => {
                Some(Refusal::ManagedElsewhere("the agent's own daemon"))
            }
            Some(Owner::Program) if !self.run.is_over() => Some(Refusal::ManagedElsewhere("another program")),
            _ if self.lacks_settings && self.run.is_over() => Some(Refusal::SettingsUnknown),
            _ if self.lacks_settings => Some(Refusal::Untied),
            _ => None,
        }
    }
}

impl Step<'_> {
    pub(crate) fn meet(&mut self, finding: Finding) {
        let is_new = self.session.run.number == RunNumber::FIRST
            && self.session.run.awaits_launch()
            && !self.session.run.is_over();
        if !is_new && !self.session.can_reappear() {
            return;
        }
        self.withdraw_own_prompt("a person resumed it by hand");
        self.person_acted = true;
        let session = &mut self.session;
        if is_new {
            (session.origin, session.lacks_settings) = (Origin::Found, true);
        }
        if finding.was_adopted && finding.has_settings && session.origin == Origin::Found {
            session.origin = Origin::Adopted;
        }
        if session.takes_settings_of(&finding) {
            (session.account, session.lacks_settings) = (finding.account, false);
            (session.spec.mode, session.spec.cwd) = (finding.mode, finding.cwd);
        }
        // Anyone else is only a visitor to a session of ours, which is as it was once they have left.
        let is_kept = session.origin == Origin::Adopted
            && matches!(finding.external.owner, Owner::Person | Owner::Server);
        if is_kept || session.origin == Origin::Found {
            (session.goal, session.attempts, session.escalation) = (Goal::Recover, 0, None);
        }
        session.run = Run {
            resumes: true,
            agent: finding.process,
            checked_in: Some(self.now),
            external: Some(finding.external),
            is_only_watched: !is_kept,
            ..Run::new(if is_new { session.run.number } else { session.run.number.next() }, self.now)
        };
        (session.pane, session.host) = (finding.pane, self.host.id.clone());
        let (agent, pid) = (session.spec.agent.clone(), session.run.agent.as_ref().map(|agent| agent.pid));
        self.log(Event::Found { agent, pid });
        if let Some(conversation) = self.session.conversation.clone().filter(|_| is_new) {
            self.log(Event::Conversation { conversation });
        }
        self.show_as_starting();
    }

    pub(crate) fn adopt(&mut self) -> Result<(), Refusal> {
        self.session.bar_to_adoption().map_or(Ok(()), Err)?;
        self.change_origin(Origin::Adopted);
        if self.session.run.phase == Phase::Live {
            self.act(Effect::Probe);
        }
        Ok(())
    }

    pub(crate) fn release(&mut self) -> Result<(), Refusal> {
        if self.session.origin == Origin::Started {
            return Err(Refusal::NotFound);
        }
        let is_queued = |message: &Message| message.status == MessageStatus::Queued;
        self.move_messages(is_queued, MessageStatus::Cancelled, Some("the session was released"));
        self.session.run.control.take_if(|control| !control.offered);
        self.change_origin(Origin::Found);
        Ok(())
    }

    fn change_origin(&mut self, origin: Origin) {
        self.session.run.is_only_watched = origin == Origin::Found;
        if std::mem::replace(&mut self.session.origin, origin) != origin {
            self.log(Event::Origin { origin });
        }
    }

    pub(crate) fn note_tally(&mut self, Tally(used): Tally) {
        if !std::mem::take(&mut self.session.backlog).is_empty() {
            used.into_iter().for_each(|(at, usage)| self.note_used(usage, at));
        }
    }
}
