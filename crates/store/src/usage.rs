//! Tokens and cost over time.

use dogwatch_core::{Cost, Session, SessionId, Usage};
use jiff::Timestamp;
use rusqlite::{Connection, params};

use crate::{Error, Reader};

const QUARTER_HOUR: i64 = 15 * 60 * 1000;

/// By one session, in one quarter of an hour.
#[derive(Clone, Debug, PartialEq)]
pub struct Used {
    pub at: Timestamp,
    pub id: SessionId,
    /// Its name now, or the last that it had.
    pub session: String,
    pub usage: Usage,
}

pub(crate) fn add(
    connection: &Connection,
    session: &Session,
    at: Timestamp,
    usage: Usage,
) -> Result<(), Error> {
    // No real count comes near this, and sums of it stay within SQLite's integers.
    let bounded = |count: u64| count.min(1 << 40).cast_signed();
    connection
        .prepare_cached(
            "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET
                 session = ?3, input_tokens = input_tokens + ?4, output_tokens = output_tokens + ?5,
                 cost = coalesce(cost + ?6, cost, ?6)",
        )?
        .execute(params![
            quarter_of(at),
            session.id.0,
            session.name,
            bounded(usage.input_tokens),
            bounded(usage.output_tokens),
            usage.cost.map(|cost| bounded(cost.0)),
        ])?;
    Ok(())
}

impl Reader {
    /// Oldest first, from the quarter of an hour that holds `since`.
    pub fn usage(&self, since: Timestamp, mut each: impl FnMut(Used)) -> Result<(), Error> {
        let mut query = self.0.prepare_cached(
            "SELECT at, session_id, coalesce(name, usage.session), input_tokens, output_tokens, cost
             FROM usage LEFT JOIN sessions ON id = session_id WHERE at >= ?1 ORDER BY at",
        )?;
        let mut rows = query.query([quarter_of(since)])?;
        while let Some(row) = rows.next()? {
            let count = |column| row.get(column).map(i64::unsigned_abs);
            let cost = row.get::<_, Option<i64>>(5)?.map(|cost| Cost(cost.unsigned_abs()));
            each(Used {
                at: Timestamp::from_millisecond(row.get(0)?).unwrap_or_default(),
                id: SessionId(row.get(1)?),
                session: row.get(2)?,
                usage: Usage { input_tokens: count(3)?, output_tokens: count(4)?, cost },
            });
        }
        Ok(())
    }
}

fn quarter_of(at: Timestamp) -> i64 {
    at.as_millisecond().div_euclid(QUARTER_HOUR) * QUARTER_HOUR
}
