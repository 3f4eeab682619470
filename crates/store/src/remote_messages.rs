//! Messages between hosts: the outbox, and the record of what has arrived.

use dogwatch_core::{Arrival, Message, MessageId, RemoteMessage, RemoteOrigin};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{Error, Reader, rows};

impl Reader {
    pub fn instance(&self) -> Result<String, Error> {
        Ok(self.0.prepare_cached("SELECT id FROM instance")?.query_row([], |row| row.get(0))?)
    }

    pub fn remote(&self, id: &MessageId) -> Result<Option<RemoteMessage>, Error> {
        Ok(self.documents("SELECT letter FROM letters WHERE id = ?1", [&id.0])?.pop())
    }

    /// Without those that only a newer release can read, which wait for it.
    pub fn open_remote_messages(&self) -> Result<Vec<RemoteMessage>, Error> {
        let mut query = self.0.prepare_cached(
            "SELECT letter FROM letters INDEXED BY open_letters WHERE open ORDER BY number",
        )?;
        let messages = query.query_and_then([], |row| rows::decode(&row.get::<_, String>(0)?))?;
        messages.filter(|read| !matches!(read, Err(Error::NewerRecord(_)))).collect()
    }

    pub fn remote_messages_to(&self, address: &str) -> Result<Vec<RemoteMessage>, Error> {
        self.documents("SELECT letter FROM letters WHERE address = ?1 ORDER BY number", [address])
    }

    pub fn remote_messages_with_key(&self, address: &str, key: &str) -> Result<Vec<RemoteMessage>, Error> {
        self.documents("SELECT letter FROM letters WHERE address = ?1 AND key = ?2", [address, key])
    }

    pub fn next_remote_number(&self) -> Result<u64, Error> {
        let mut query = self.0.prepare_cached("SELECT coalesce(max(number), 0) + 1 FROM letters")?;
        Ok(query.query_row([], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }

    pub fn arrival(&self, remote_origin: &RemoteOrigin) -> Result<Option<Arrival>, Error> {
        let sql = "SELECT message_id, refusal FROM arrivals WHERE host = ?1 AND letter = ?2";
        let found: Option<(Option<String>, Option<String>)> = self
            .0
            .prepare_cached(sql)?
            .query_row([&remote_origin.host, &remote_origin.remote], |row| row.try_into())
            .optional()?;
        Ok(match found {
            None => None,
            Some((Some(id), _)) => {
                let message = self.message(&MessageId(id))?;
                Some(message.map_or(Arrival::Forgotten, |(_, message)| Arrival::Taken(message.into())))
            }
            Some((None, refusal)) => Some(refusal.map_or(Arrival::Recalled, Arrival::Refused)),
        })
    }
}

pub(crate) fn save_outgoing(connection: &Connection, remote: &RemoteMessage) -> Result<(), Error> {
    let Message { number, id, key, .. } = &remote.message;
    connection.prepare_cached("INSERT OR REPLACE INTO letters VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?.execute(
        params![
            number.cast_signed(),
            id.0,
            remote.address(),
            key,
            remote.is_open(),
            serde_json::to_string(remote)?
        ],
    )?;
    Ok(())
}

pub(crate) fn record(
    connection: &Connection,
    RemoteOrigin { host, remote, .. }: &RemoteOrigin,
    message: Option<&MessageId>,
    refusal: Option<&str>,
    now: Timestamp,
) -> Result<(), Error> {
    let mut insert =
        connection.prepare_cached("INSERT OR IGNORE INTO arrivals VALUES (?1, ?2, ?3, ?4, ?5)")?;
    insert.execute(params![host, remote, now.as_millisecond(), message.map(|id| &id.0), refusal])?;
    Ok(())
}
