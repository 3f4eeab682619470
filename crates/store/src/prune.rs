//! Forgetting what is old. SQLite reuses the pages, so the file stops growing.

use std::time::Duration;

use dogwatch_core::REMOTE_MESSAGE_TTL;
use jiff::Timestamp;

use crate::{Error, Store};

const MOST_EVENTS: i64 = 1_000_000;
/// A year can be compared with the last, and its rows are tiny.
const USAGE_KEPT: Duration = Duration::from_hours(24 * 400);
/// Rows of each kind at a time, so that no session waits long for its next step.
const BATCH: i64 = 2000;
/// Long after its sender and the hub have let go of their copies.
const ARRIVAL_IS_SPENT: &str = "at < ?1 AND NOT EXISTS (SELECT 1 FROM messages WHERE id = message_id)";

impl Store {
    /// Deletes some of what is older than `keep`. Returns whether that was all.
    pub fn prune(&mut self, keep: Duration, now: Timestamp) -> Result<bool, Error> {
        let before = |span: Duration| now.checked_sub(span).unwrap_or(Timestamp::MIN).as_millisecond();
        let (old, surplus) = (before(keep), self.read().last_event()? - MOST_EVENTS);
        let doomed = [
            ("events", "seq", "at < ?1", old),
            ("events", "seq", "seq <= ?1", surplus),
            ("messages", "id", "NOT open AND unixepoch(message ->> 'changed_at') * 1000 < ?1", old),
            (
                "letters",
                "number",
                "NOT open AND unixepoch(letter ->> '$.message.changed_at') * 1000 < ?1",
                old,
            ),
            ("arrivals", "host, letter", ARRIVAL_IS_SPENT, before(keep.max(4 * REMOTE_MESSAGE_TTL))),
            ("conversations", "id", "session_id IS NULL AND at < ?1", old),
            ("usage", "at, session_id", "at < ?1", before(keep.max(USAGE_KEPT))),
        ];
        let (transaction, mut is_done) = (self.connection().transaction()?, true);
        for (table, key, condition, bound) in doomed {
            let sql = format!(
                "DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE {condition} LIMIT ?2)"
            );
            // Some conditions read their whole table, so they wait until the tables before them are done.
            is_done = is_done && transaction.execute(&sql, [bound, BATCH])? < BATCH as usize;
        }
        transaction.commit()?;
        Ok(is_done)
    }
}
