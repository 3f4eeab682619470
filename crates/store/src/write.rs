//! The daemon's side. Each method is one transaction, on disk when it returns.

use std::path::Path;

use dogwatch_core::{Actor, ConversationId, Decision, Event, RunNumber, Session, SessionId, StoredSession};
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::{Error, Reader, open, remote_messages, usage};

pub struct Store(Reader);

impl Store {
    pub fn open(path: &Path, now: Timestamp) -> Result<Self, Error> {
        Ok(Self(Reader(open::for_writing(path, now)?)))
    }

    pub fn read(&self) -> &Reader {
        &self.0
    }

    pub(crate) fn connection(&mut self) -> &mut Connection {
        &mut self.0.0
    }

    /// Saves the decision together with how far the evidence for it was read.
    pub fn commit(
        &mut self,
        decision: &Decision,
        progress: Option<&str>,
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.0.0.transaction()?;
        save_step(&transaction, decision, progress, now)?;
        Ok(transaction.commit()?)
    }

    /// Takes out each session that has an unreadable record, after copying the database to `backup`.
    pub fn evict_unreadable(&mut self, backup: &Path) -> Result<Vec<SessionId>, Error> {
        let is_unreadable = |id: &SessionId| matches!(self.0.session(id), Err(Error::Corrupt(_)));
        let unreadable: Vec<SessionId> = self.0.session_ids()?.into_iter().filter(is_unreadable).collect();
        if !unreadable.is_empty() {
            self.0.0.execute("VACUUM INTO ?1", [backup.to_string_lossy()])?;
        }
        for id in &unreadable {
            self.0.0.execute("DELETE FROM sessions WHERE id = ?1", [&id.0])?;
        }
        Ok(unreadable)
    }

    /// So that it isn't found as a session once it is over.
    pub fn pass_over(&mut self, conversation: &ConversationId, now: Timestamp) -> Result<(), Error> {
        account_for(&self.0.0, conversation, None, now)
    }

    /// For an event that is about no session.
    pub fn log(&mut self, event: &Event, now: Timestamp) -> Result<(), Error> {
        append(&self.0.0, None, event, now)
    }
}

pub(crate) fn save_step(
    connection: &Connection,
    decision: &Decision,
    progress: Option<&str>,
    now: Timestamp,
) -> Result<(), Error> {
    let session = &decision.session;
    connection
        .prepare_cached(
            "INSERT INTO sessions (id, name, session, progress) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (id) DO UPDATE SET name = ?2, session = ?3, progress = coalesce(?4, progress)",
        )?
        .execute(params![
            session.id.0,
            session.name,
            serde_json::to_string(&StoredSession::from(session))?,
            progress
        ])?;
    for message in &decision.messages {
        connection
                .prepare_cached(
                    "INSERT INTO messages (id, session_id, number, key, open, message) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                     ON CONFLICT (id) DO UPDATE SET open = ?5, message = ?6",
                )?
                .execute(params![
                    message.id.0,
                    session.id.0,
                    message.number.cast_signed(),
                    message.key,
                    message.is_open(),
                    serde_json::to_string(message)?
                ])?;
        if let Some(remote_origin) = &message.remote_origin {
            remote_messages::record(connection, remote_origin, Some(&message.id), None, now)?;
        }
    }
    for (place, (run, event)) in decision.events.iter().enumerate() {
        append_by(connection, Some((session, *run)), event, decision.actors.get(&place), now)?;
        let entered = match event {
            Event::Conversation { conversation } => Some(conversation),
            Event::Found { .. } | Event::Resume { .. } | Event::Woken => session.conversation(),
            _ => None,
        };
        entered
            .map_or(Ok(()), |conversation| account_for(connection, conversation, Some(&session.id), now))?;
    }
    for &(at, used) in &decision.used {
        usage::add(connection, session, at, used)?;
    }
    Ok(())
}

pub(crate) fn delete_session(
    connection: &Connection,
    session: &Session,
    now: Timestamp,
) -> Result<(), Error> {
    connection.execute("DELETE FROM sessions WHERE id = ?1", [&session.id.0])?;
    connection
        .execute("UPDATE usage SET session = ?2 WHERE session_id = ?1", [&session.id.0, &session.name])?;
    let orphan = "UPDATE conversations SET session_id = NULL, at = ?2 WHERE session_id = ?1";
    connection.execute(orphan, params![session.id.0, now.as_millisecond()])?;
    let actor = session.removal().map(|removal| &removal.by);
    append_by(connection, Some((session, session.run.number)), &Event::Removed, actor, now)
}

fn account_for(
    connection: &Connection,
    conversation: &ConversationId,
    session: Option<&SessionId>,
    now: Timestamp,
) -> Result<(), Error> {
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO conversations VALUES (?1, ?2, ?3)")?;
    insert.execute(params![conversation.0, session.map(|id| &id.0), now.as_millisecond()])?;
    Ok(())
}

pub(crate) fn append(
    connection: &Connection,
    about: Option<(&Session, RunNumber)>,
    event: &Event,
    now: Timestamp,
) -> Result<(), Error> {
    append_by(connection, about, event, None, now)
}

fn append_by(
    connection: &Connection,
    about: Option<(&Session, RunNumber)>,
    event: &Event,
    actor: Option<&Actor>,
    now: Timestamp,
) -> Result<(), Error> {
    let mut fields = serde_json::to_value(event)?;
    if let Some(actor) = actor {
        fields["actor"] = actor.to_string().into();
    }
    connection
        .prepare_cached(
            "INSERT INTO events (at, session_id, session, run, summary, event) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        )?
        .execute(params![
            now.as_millisecond(),
            about.map(|(session, _)| &session.id.0),
            about.map(|(session, _)| &session.name),
            about.map(|(_, run)| run.0),
            event.to_string(),
            fields.to_string()
        ])?;
    Ok(())
}
