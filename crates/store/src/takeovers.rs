//! Teams whose `continue` has been acted on.

use rusqlite::Connection;

use crate::{Error, Reader, Store};

impl Reader {
    pub fn has_taken_over(&self, team: &str, setting: &str) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM takeovers WHERE team = ?1 AND setting = ?2";
        Ok(self.0.prepare_cached(sql)?.exists([team, setting])?)
    }
}

impl Store {
    pub fn forget_takeovers_but_of(&mut self, teams: &[&str]) -> Result<(), Error> {
        let sql = "DELETE FROM takeovers WHERE team NOT IN (SELECT value FROM json_each(?1))";
        self.connection().execute(sql, [serde_json::to_string(teams)?])?;
        Ok(())
    }
}

pub(crate) fn record(connection: &Connection, team: &str, setting: &str) -> Result<(), Error> {
    connection.execute("INSERT OR REPLACE INTO takeovers VALUES (?1, ?2)", [team, setting])?;
    Ok(())
}
