//! How far each schedule has been seen to.

use dogwatch_core::ScheduleRecord;
use jiff::Timestamp;
use rusqlite::{Connection, Row};

use crate::{Error, Reader, Store};

impl Reader {
    pub fn schedules(&self) -> Result<Vec<ScheduleRecord>, Error> {
        if !self.0.table_exists(None, "schedules")? {
            return Ok(Vec::new());
        }
        let sql = "SELECT name, cron, handled_until FROM schedules";
        self.0.prepare_cached(sql)?.query_and_then([], record)?.collect()
    }
}

impl Store {
    pub fn forget_schedule(&mut self, name: &str) -> Result<(), Error> {
        self.connection().execute("DELETE FROM schedules WHERE name = ?1", [name])?;
        Ok(())
    }
}

pub(crate) fn save(connection: &Connection, record: &ScheduleRecord) -> Result<(), Error> {
    let values = (&record.name, &record.cron, record.handled_until.as_millisecond());
    connection.execute("INSERT OR REPLACE INTO schedules VALUES (?1, ?2, ?3)", values)?;
    Ok(())
}

fn record(row: &Row<'_>) -> Result<ScheduleRecord, Error> {
    let handled_until = Timestamp::from_millisecond(row.get(2)?).unwrap_or_default();
    Ok(ScheduleRecord { name: row.get(0)?, cron: row.get(1)?, handled_until })
}
