//! The changes of one operation, and the host as it would be after them.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;

use super::rejection::Rejection;
use super::view::{Facts, HostView, Lookup};
use crate::fleet::RemoteMessage;
use crate::jobs::{Batch, Job, ScheduleRecord};
use crate::model::{Actor, Command, Event, Message, MessageId, RemoteOrigin, SessionId};
use crate::session::{Decision, Host, Input, Session, decide};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// A step of a session. Its first step creates it.
    Step(Box<Decision>),
    Delete(Box<Session>),
    /// The launch settings that were prepared for this session go into its folder, before the commit.
    LaunchSettings(SessionId),
    /// A new or changed row of the outbox.
    Outgoing {
        message: Box<RemoteMessage>,
        event: Option<Event>,
    },
    /// A message from another host that no session got. Without a refusal, it was recalled before it came.
    TurnedAway {
        origin: RemoteOrigin,
        refusal: Option<String>,
    },
    /// A team's `continue` has been acted on.
    TookOver {
        team: String,
        setting: String,
    },
    /// A new or changed batch. It comes before its jobs.
    Batch(Arc<Batch>),
    Job {
        job: Arc<Job>,
        event: Option<Event>,
    },
    Schedule(ScheduleRecord),
    /// For the event log.
    Notice(String),
}

/// Why an operation didn't reach its end.
#[derive(Debug)]
pub enum Halt {
    Needs(Lookup),
    Rejected(Rejection),
}

impl<T: Into<Rejection>> From<T> for Halt {
    fn from(rejection: T) -> Self {
        Self::Rejected(rejection.into())
    }
}

pub struct Transaction<'a> {
    pub(super) view: &'a dyn HostView,
    pub(super) facts: &'a Facts,
    pub(super) now: Timestamp,
    changes: Vec<Change>,
    /// This many of the changes stay after a rejection.
    kept: usize,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(view: &'a dyn HostView, facts: &'a Facts, now: Timestamp) -> Self {
        Self { view, facts, now, changes: Vec::new(), kept: 0 }
    }

    pub(super) fn into_changes(self) -> Vec<Change> {
        self.changes
    }

    pub(super) fn add(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// The changes so far are committed even if the operation is rejected.
    pub(super) fn keep_changes(&mut self) {
        self.kept = self.changes.len();
    }

    /// Undoes the part's changes if it is rejected.
    pub(super) fn attempt<T>(
        &mut self,
        part: impl FnOnce(&mut Self) -> Result<T, Halt>,
    ) -> Result<Result<T, Rejection>, Lookup> {
        let before = self.changes.len();
        match part(self) {
            Ok(output) => Ok(Ok(output)),
            Err(Halt::Needs(lookup)) => Err(lookup),
            Err(Halt::Rejected(rejection)) => {
                self.changes.truncate(before.max(self.kept));
                Ok(Err(rejection))
            }
        }
    }

    /// Undoes the part's changes if it comes to nothing.
    pub(super) fn tentatively<T>(
        &mut self,
        part: impl FnOnce(&mut Self) -> Result<Option<T>, Halt>,
    ) -> Result<Option<T>, Halt> {
        let before = self.changes.len();
        let output = part(self)?;
        if output.is_none() {
            self.changes.truncate(before);
        }
        Ok(output)
    }

    /// It may be behind on its evidence. See [`Self::refreshed`].
    pub(super) fn session(&self, id: &SessionId) -> Result<&Session, Rejection> {
        self.changed_session(id).unwrap_or_else(|| self.view.session(id)).ok_or(Rejection::Removed)
    }

    /// The session once it has been stepped on its newest evidence.
    pub(super) fn refreshed(&self, id: &SessionId) -> Result<&Session, Halt> {
        let session = self.session(id)?;
        match self.changed_session(id).is_some() || self.facts.refreshed.contains(id) {
            true => Ok(session),
            false => Err(Halt::Needs(Lookup::Refresh(id.clone()))),
        }
    }

    pub(super) fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Rejection> {
        let changed = self.decisions().rev().find_map(|decision| {
            let message = decision.messages.iter().find(|message| message.id == *id)?;
            Some((decision.session.id.clone(), message.clone()))
        });
        changed.map_or_else(|| self.view.message(id), |found| Ok(Some(found)))
    }

    pub(super) fn message_with_key(
        &self,
        session: &SessionId,
        key: &str,
    ) -> Result<Option<Message>, Rejection> {
        let of_session = self.decisions().rev().filter(|decision| decision.session.id == *session);
        let changed = of_session.flat_map(|it| &it.messages).find(|it| it.key.as_deref() == Some(key));
        changed.map_or_else(|| self.view.message_with_key(session, key), |found| Ok(Some(found.clone())))
    }

    pub(super) fn remote_message(&self, id: &MessageId) -> Result<RemoteMessage, Rejection> {
        let changed = self.changes.iter().rev().find_map(|change| match change {
            Change::Outgoing { message, .. } if message.message.id == *id => Some(message),
            _ => None,
        });
        match changed {
            Some(message) => Ok(RemoteMessage::clone(message)),
            None => self.view.remote_message(id)?.ok_or_else(|| Rejection::NoMessage(id.clone())),
        }
    }

    pub(super) fn change_remote_message<T>(
        &mut self,
        id: &MessageId,
        change: impl FnOnce(&mut RemoteMessage) -> T,
    ) -> Result<T, Rejection> {
        let before = self.remote_message(id)?;
        let mut message = before.clone();
        let output = change(&mut message);
        if message != before {
            let event = (message.message.status != before.message.status).then(|| message.event());
            self.add(Change::Outgoing { message: message.into(), event });
        }
        Ok(output)
    }

    pub(super) fn command(&mut self, actor: &Actor, id: &SessionId, command: Command) -> Result<(), Halt> {
        let before = self.refreshed(id)?;
        let decision = self.decide(before, vec![Input::By(actor.clone()), Input::Command(command)])?;
        if decision.is_news(before) || !decision.effects.is_empty() {
            self.add(Change::Step(decision.into()));
        }
        Ok(())
    }

    /// For a command that adds a message. Returns the id of that.
    pub(super) fn enqueue(
        &mut self,
        actor: &Actor,
        id: &SessionId,
        command: Command,
    ) -> Result<MessageId, Halt> {
        let message = self.refreshed(id)?.next_message_id();
        self.command(actor, id, command).map(|()| message)
    }

    /// The first step of a new session.
    pub(super) fn create(
        &mut self,
        actor: &Actor,
        session: &Session,
        first: Option<Command>,
    ) -> Result<(), Rejection> {
        let mut inputs = vec![Input::By(actor.clone()), Input::Created];
        if self.view.is_auto_off() {
            let auto_off = Input::Command(Command::Auto(false));
            inputs.extend([Input::By(Actor::Dogwatch), auto_off, Input::By(actor.clone())]);
        }
        inputs.extend(first.map(Input::Command));
        let decision = self.decide(session, inputs)?;
        self.add(Change::Step(decision.into()));
        Ok(())
    }

    fn decide(&self, session: &Session, inputs: Vec<Input>) -> Result<Decision, Rejection> {
        decide(session, inputs, &self.view.policy(session), &self.host_for(&session.id), self.now).map_err(
            |refusal| Rejection::by_session(session, refusal, self.view.way_around_vendor_daemon(session)),
        )
    }

    /// A step must see the earlier steps of other sessions, or two lanes could take the pool's last slot.
    fn host_for(&self, id: &SessionId) -> Cow<'a, Host> {
        let mut host = Cow::Borrowed(self.view.host());
        for (other, session) in self.changed_sessions().filter(|(other, _)| *other != id) {
            let (summary, relative) = (session.map(Session::summary), session.and_then(Session::as_relative));
            if host.summaries.get(other) != summary.as_ref() || host.relatives.get(other) != relative.as_ref()
            {
                let host = host.to_mut();
                host.summaries.remove(other);
                host.summaries.extend(summary.map(|summary| (other.clone(), summary)));
                host.relatives.remove(other);
                host.relatives.extend(relative.map(|relative| (other.clone(), relative)));
            }
        }
        host
    }

    /// Those of new sessions too.
    pub(super) fn is_name_taken(&self, name: &str) -> bool {
        self.view.sessions().chain(self.decisions().map(|it| &it.session)).any(|it| it.name == name)
    }

    fn changed_session(&self, id: &SessionId) -> Option<Option<&Session>> {
        self.changed_sessions().rfind(|(other, _)| *other == id).map(|(_, session)| session)
    }

    /// Oldest first, with `None` for a deletion.
    fn changed_sessions(&self) -> impl DoubleEndedIterator<Item = (&SessionId, Option<&Session>)> {
        self.changes.iter().filter_map(|change| match change {
            Change::Step(decision) => Some((&decision.session.id, Some(&decision.session))),
            Change::Delete(session) => Some((&session.id, None)),
            _ => None,
        })
    }

    fn decisions(&self) -> impl DoubleEndedIterator<Item = &Decision> {
        self.changes.iter().filter_map(Change::decision)
    }
}

impl Change {
    pub fn decision(&self) -> Option<&Decision> {
        if let Self::Step(decision) = self { Some(decision) } else { None }
    }
}

/// The value of a field of [`Facts`], or else the lookup that fills it.
pub(super) fn looked_up<T>(
    fact: &Option<Result<T, Rejection>>,
    lookup: impl FnOnce() -> Lookup,
) -> Result<&T, Halt> {
    match fact {
        Some(Ok(found)) => Ok(found),
        Some(Err(rejection)) => Err(rejection.clone().into()),
        None => Err(Halt::Needs(lookup())),
    }
}
