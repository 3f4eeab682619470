//! What agents have told a person, until it is dismissed.

use dogwatch_core::{Event, Session};
use jiff::Timestamp;
use rusqlite::Row;

use crate::{Error, Reader, Store, write};

#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub id: String,
    pub at: Timestamp,
    pub sender: String,
    pub text: String,
}

const COLUMNS: &str = "'n' || number, at, sender, text";

impl Reader {
    pub fn notifications(&self) -> Result<Vec<Notification>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM notifications ORDER BY number");
        self.0.prepare_cached(&sql)?.query_and_then([], notification)?.collect()
    }
}

impl Store {
    pub fn notify(
        &mut self,
        sender: &str,
        session: Option<&Session>,
        text: &str,
        now: Timestamp,
    ) -> Result<Notification, Error> {
        let transaction = self.connection().transaction()?;
        let sql =
            format!("INSERT INTO notifications (at, sender, text) VALUES (?1, ?2, ?3) RETURNING {COLUMNS}");
        let added =
            transaction.query_row_and_then(&sql, (now.as_millisecond(), sender, text), notification)?;
        let event =
            Event::Notification { id: added.id.clone(), from: sender.to_owned(), text: text.to_owned() };
        write::append(&transaction, session.map(|session| (session, session.run.number)), &event, now)?;
        transaction.commit()?;
        Ok(added)
    }

    pub fn dismiss(&mut self, id: &str) -> Result<(), Error> {
        self.connection().execute("DELETE FROM notifications WHERE 'n' || number = ?1", [id])?;
        Ok(())
    }
}

fn notification(row: &Row<'_>) -> Result<Notification, Error> {
    let at = Timestamp::from_millisecond(row.get(1)?).unwrap_or_default();
    Ok(Notification { id: row.get(0)?, at, sender: row.get(2)?, text: row.get(3)? })
}
