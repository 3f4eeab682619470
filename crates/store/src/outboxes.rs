//! Each notifier's outbox, as JSON under the notifier's label.

use std::collections::BTreeMap;

use dogwatch_core::Event;
use jiff::Timestamp;

use crate::{Error, Reader, Store, write};

impl Reader {
    pub fn outboxes(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut query = self.0.prepare_cached("SELECT notifier, outbox FROM outboxes")?;
        query.query_and_then([], |row| Ok(row.try_into()?))?.collect()
    }
}

impl Store {
    /// Replaces them all, together with the event that changed them.
    pub fn save_outboxes(
        &mut self,
        outboxes: &BTreeMap<String, String>,
        event: Option<&Event>,
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.connection().transaction()?;
        transaction.execute("DELETE FROM outboxes", [])?;
        for row in outboxes {
            transaction.prepare_cached("INSERT INTO outboxes VALUES (?1, ?2)")?.execute(row)?;
        }
        event.map_or(Ok(()), |event| write::append(&transaction, None, event, now))?;
        Ok(transaction.commit()?)
    }
}
