//! Queries. They work on a connection that can't write.

use std::path::Path;

use dogwatch_core::{
    ConversationId, EventGroup, EventKind, Message, MessageId, Recovery, Session, SessionId, State,
};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, named_params};
use serde::de::DeserializeOwned;

use crate::{Error, open, rows};

pub struct Reader(pub(crate) Connection);

#[derive(Clone, Debug, PartialEq)]
pub struct StoredEvent {
    pub seq: i64,
    pub at: Timestamp,
    pub session: Option<String>,
    pub run: Option<u32>,
    pub summary: String,
    /// `kind` and whatever that kind carries. Left as JSON, so that old events never need migrating.
    pub fields: serde_json::Map<String, serde_json::Value>,
}

/// A session whose row only a newer release can read.
#[derive(Clone, Debug, PartialEq)]
pub struct NewerSession {
    pub id: SessionId,
    pub name: String,
    pub why: String,
}

#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    pub session: Option<SessionId>,
    pub after: i64,
    pub since: Option<Timestamp>,
}

/// The time from `since` until now, with its place in the log, so that the years before it go unread.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub since: Timestamp,
    /// Events up to this `seq` are not in it. A later one may not be either, if the clock was set back.
    pub after: i64,
}

const EVENT_COLUMNS: &str = "seq, at, session, run, summary, event";

impl StoredEvent {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }

    /// `None` if it is missing, or is a word that only another release knows.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.fields.get(name)?).ok()
    }

    pub fn kind(&self) -> Option<EventKind> {
        self.field("kind")
    }

    /// The one that it tells of a change to.
    pub fn state(&self) -> Option<State> {
        self.field("state")
    }

    /// A change can be recorded long after it came about, as when the power was cut.
    pub fn happened_at(&self) -> Timestamp {
        self.text("as_of").and_then(|at| at.parse().ok()).unwrap_or(self.at)
    }

    /// For the end of a run that nothing recorded: from when until this event its state is unknown.
    pub fn unknown_since(&self) -> Option<Timestamp> {
        self.field("as_of").filter(|_| self.field("unobserved") == Some(true))
    }

    pub fn recovery(&self) -> Option<Recovery> {
        Recovery::of(self.kind()?, self.field("attempt"), self.field("remedy"))
    }
}

impl Reader {
    /// `None` if no daemon has made the database yet.
    pub fn open(path: &Path) -> Result<Option<Self>, Error> {
        Ok(open::for_reading(path)?.map(Self))
    }

    /// Runs several queries on one state of the database.
    pub fn snapshot<T, E: From<Error>>(&self, read: impl FnOnce(&Self) -> Result<T, E>) -> Result<T, E> {
        let _transaction = self.0.unchecked_transaction().map_err(Error::from)?;
        read(self)
    }

    /// Changes with each commit by another connection.
    pub fn version(&self) -> Result<i64, Error> {
        // A pragma alone doesn't begin a snapshot.
        self.last_event()?;
        Ok(self.0.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }

    /// Without those that only a newer release can read.
    pub fn sessions(&self) -> Result<Vec<Session>, Error> {
        Ok(self.all_sessions()?.0)
    }

    pub fn all_sessions(&self) -> Result<(Vec<Session>, Vec<NewerSession>), Error> {
        let mut query = self.0.prepare_cached("SELECT id, session, name FROM sessions ORDER BY name")?;
        let (mut rows, mut readable, mut newer) = (query.query([])?, Vec::new(), Vec::new());
        while let Some(row) = rows.next()? {
            match self.session_in(row) {
                Err(why @ Error::NewerRecord(_)) => newer.push(NewerSession {
                    id: SessionId(row.get(0)?),
                    name: row.get(2)?,
                    why: why.to_string(),
                }),
                other => readable.push(other?),
            }
        }
        Ok((readable, newer))
    }

    /// The time of the session's newest event.
    pub fn last_change(&self, id: &SessionId) -> Result<Timestamp, Error> {
        let mut query =
            self.0.prepare_cached("SELECT coalesce(max(at), 0) FROM events WHERE session_id = ?1")?;
        Ok(Timestamp::from_millisecond(query.query_row([&id.0], |row| row.get(0))?).unwrap_or_default())
    }

    pub(crate) fn session_ids(&self) -> Result<Vec<SessionId>, Error> {
        self.0
            .prepare("SELECT id FROM sessions")?
            .query_and_then([], |row| Ok(SessionId(row.get(0)?)))?
            .collect()
    }

    /// An id works as a name.
    pub fn session_named(&self, name: &str) -> Result<Option<Session>, Error> {
        let mut query =
            self.0.prepare_cached("SELECT id, session FROM sessions WHERE name = ?1 OR id = ?1")?;
        query.query_and_then([name], |row| self.session_in(row))?.last().transpose()
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Session>, Error> {
        let mut query = self.0.prepare_cached("SELECT id, session FROM sessions WHERE id = ?1")?;
        query.query_and_then([&id.0], |row| self.session_in(row))?.next().transpose()
    }

    pub fn progress(&self, id: &SessionId) -> Result<Option<String>, Error> {
        let mut query = self.0.prepare_cached("SELECT progress FROM sessions WHERE id = ?1")?;
        Ok(query.query_row([&id.0], |row| row.get(0)).optional()?.flatten())
    }

    pub fn messages(&self, session: &SessionId) -> Result<Vec<Message>, Error> {
        self.documents("SELECT message FROM messages WHERE session_id = ?1 ORDER BY number", [&session.0])
    }

    /// The newest, oldest first, and how many there are in all.
    pub fn last_messages(&self, session: &SessionId, limit: u32) -> Result<(Vec<Message>, usize), Error> {
        let sql = "SELECT message FROM messages WHERE session_id = ?1 ORDER BY number DESC LIMIT ?2";
        let mut newest = self.documents(sql, (&session.0, limit))?;
        newest.reverse();
        let mut count = self.0.prepare_cached("SELECT count(*) FROM messages WHERE session_id = ?1")?;
        Ok((newest, count.query_row([&session.0], |row| row.get::<_, u32>(0))? as usize))
    }

    pub fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Error> {
        let mut query = self.0.prepare_cached("SELECT session_id, message FROM messages WHERE id = ?1")?;
        let found: Option<(String, String)> = query.query_row([&id.0], |row| row.try_into()).optional()?;
        found.map(|(session, message)| Ok((SessionId(session), rows::decode(&message)?))).transpose()
    }

    pub fn message_with_key(&self, session: &SessionId, key: &str) -> Result<Option<Message>, Error> {
        let sql = "SELECT message FROM messages WHERE session_id = ?1 AND key = ?2";
        Ok(self.documents(sql, [session.0.as_str(), key])?.pop())
    }

    /// dogwatch's own prompts that the agent has had since then.
    pub fn own_prompts(&self, session: &SessionId, since: Timestamp) -> Result<Vec<Message>, Error> {
        let sql = "SELECT message FROM messages WHERE session_id = ?1
            AND message ->> 'sender' IN ('reorientation', 'continuation', 'nudge')
            AND message ->> '$.delivery.written_at' IS NOT NULL
            AND unixepoch(message ->> '$.delivery.written_at') >= ?2 ORDER BY number";
        self.documents(sql, (&session.0, since.as_second()))
    }

    /// Whether a session has ever had the conversation, or discovery has passed it over.
    pub fn is_accounted_for(&self, conversation: &ConversationId) -> Result<bool, Error> {
        Ok(self.0.prepare_cached("SELECT 1 FROM conversations WHERE id = ?1")?.exists([&conversation.0])?)
    }

    /// Each with the session that was last in it, the oldest first.
    pub fn conversations(&self) -> Result<Vec<(ConversationId, SessionId)>, Error> {
        let sql = "SELECT id, session_id FROM conversations WHERE session_id IS NOT NULL ORDER BY at";
        let pair = |row: &Row<'_>| Ok((ConversationId(row.get(0)?), SessionId(row.get(1)?)));
        self.0.prepare_cached(sql)?.query_and_then([], pair)?.collect()
    }

    /// Whether another session has been in the conversation since this one was.
    pub fn has_passed_on(&self, conversation: &ConversationId, session: &SessionId) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM conversations WHERE id = ?1 AND session_id IS NOT ?2";
        Ok(self.0.prepare_cached(sql)?.exists([&conversation.0, &session.0])?)
    }

    /// The event that gave the session the state that it had at that time.
    pub fn state_at(&self, session: &SessionId, at: Timestamp) -> Result<Option<StoredEvent>, Error> {
        let sql = format!(
            "SELECT {EVENT_COLUMNS} FROM events WHERE session_id = ?1 AND +at < ?2 AND event ->> 'kind' = 'state'
             ORDER BY seq DESC LIMIT 1"
        );
        self.0
            .prepare_cached(&sql)?
            .query_and_then((&session.0, at.as_millisecond()), event)?
            .next()
            .transpose()
    }

    /// The oldest that pass the filter.
    pub fn events(&self, filter: &EventFilter, limit: u32) -> Result<Vec<StoredEvent>, Error> {
        let after = match filter.since {
            Some(since) if filter.after == 0 => self.period(since)?.after,
            _ => filter.after,
        };
        let mut events = Vec::new();
        self.visit_events(&EventFilter { after, ..filter.clone() }, limit, |event| events.push(event))?;
        Ok(events)
    }

    /// It reads the whole index of that time, so one is to serve all the queries of a request.
    pub fn period(&self, since: Timestamp) -> Result<Period, Error> {
        let sql = "SELECT min(seq) - 1 FROM events INDEXED BY events_by_time WHERE at >= ?1";
        let before: Option<i64> = self.0.query_row(sql, [since.as_millisecond()], |row| row.get(0))?;
        Ok(Period { since, after: before.map_or_else(|| self.last_event(), Ok)? })
    }

    /// Of one session or of all, oldest first.
    pub fn each_event(
        &self,
        session: Option<&SessionId>,
        Period { since, after }: Period,
        visit: impl FnMut(StoredEvent),
    ) -> Result<(), Error> {
        self.visit_events(
            &EventFilter { session: session.cloned(), after, since: Some(since) },
            u32::MAX,
            visit,
        )
    }

    /// The session's changes of state and recoveries, oldest first, and no more than the newest `limit`.
    pub fn course(&self, session: &SessionId, period: Period, limit: u32) -> Result<Vec<StoredEvent>, Error> {
        let newest = format!(
            "SELECT {EVENT_COLUMNS} FROM events WHERE session_id = ?1 AND seq > ?2 AND +at >= ?3 AND {}
             ORDER BY seq DESC LIMIT ?4",
            is_in(EventGroup::Timeline)
        );
        let sql = format!("SELECT * FROM ({newest}) ORDER BY seq");
        let parameters = (&session.0, period.after, period.since.as_millisecond(), limit);
        self.0.prepare_cached(&sql)?.query_and_then(parameters, event)?.collect()
    }

    /// The newest of one session, oldest first.
    pub fn recent_events(&self, session: &SessionId, limit: u32) -> Result<Vec<StoredEvent>, Error> {
        let newest =
            format!("SELECT {EVENT_COLUMNS} FROM events WHERE session_id = ?1 ORDER BY seq DESC LIMIT ?2");
        let sql = format!("SELECT * FROM ({newest}) ORDER BY seq");
        self.0.prepare_cached(&sql)?.query_and_then((&session.0, limit), event)?.collect()
    }

    /// The newest mishaps and remedies among the session's last few thousand events, oldest first.
    pub fn incidents(&self, session: &SessionId, before: i64, limit: u32) -> Result<Vec<StoredEvent>, Error> {
        let near = format!(
            "SELECT {EVENT_COLUMNS} FROM events WHERE session_id = ?1 AND seq < ?2 ORDER BY seq DESC LIMIT 4000"
        );
        let is_incident = format!("event ->> 'outcome' = 'failed' OR {}", is_in(EventGroup::Incidents));
        let newest = format!("SELECT * FROM ({near}) WHERE {is_incident} ORDER BY seq DESC LIMIT ?3");
        let sql = format!("SELECT * FROM ({newest}) ORDER BY seq");
        self.0.prepare_cached(&sql)?.query_and_then((&session.0, before, limit), event)?.collect()
    }

    pub fn last_event(&self) -> Result<i64, Error> {
        Ok(self
            .0
            .prepare_cached("SELECT coalesce(max(seq), 0) FROM events")?
            .query_row([], |row| row.get(0))?)
    }

    fn visit_events(
        &self,
        filter: &EventFilter,
        limit: u32,
        mut visit: impl FnMut(StoredEvent),
    ) -> Result<(), Error> {
        // Two texts, because SQLite uses no index for `:session IS NULL OR ...`.
        let of_session = if filter.session.is_some() { "session_id = :session" } else { ":session IS NULL" };
        let sql = format!(
            "SELECT {EVENT_COLUMNS} FROM events WHERE {of_session} AND seq > :after AND +at >= :since
             ORDER BY seq LIMIT :limit"
        );
        let parameters = named_params! {
            ":session": filter.session.as_ref().map(|id| &id.0),
            ":after": filter.after,
            ":since": filter.since.map_or(i64::MIN, Timestamp::as_millisecond),
            ":limit": limit,
        };
        self.0
            .prepare_cached(&sql)?
            .query_and_then(parameters, event)?
            .try_for_each(|event| event.map(&mut visit))
    }

    /// The row starts with `id` and `session`.
    fn session_in(&self, row: &Row<'_>) -> Result<Session, Error> {
        let sql = "SELECT message FROM messages INDEXED BY open_messages WHERE session_id = ?1 AND open ORDER BY number";
        let stored = rows::decode_session(&row.get::<_, String>(1)?)?;
        Ok(stored.restore(self.documents(sql, [row.get::<_, String>(0)?])?))
    }

    pub(crate) fn documents<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Params,
    ) -> Result<Vec<T>, Error> {
        let parse = |row: &Row<'_>| rows::decode(&row.get::<_, String>(0)?);
        self.0.prepare_cached(sql)?.query_and_then(parameters, parse)?.collect()
    }
}

fn is_in(group: EventGroup) -> String {
    format!("event ->> 'kind' IN (SELECT value FROM json_each('{}'))", serde_json::json!(group.kinds()))
}

fn event(row: &Row<'_>) -> Result<StoredEvent, Error> {
    Ok(StoredEvent {
        seq: row.get(0)?,
        at: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
        session: row.get(2)?,
        run: row.get(3)?,
        summary: row.get(4)?,
        fields: serde_json::from_str(&row.get::<_, String>(5)?)?,
    })
}
