//! The rows of jobs and batches.

use dogwatch_core::{Batch, Job, Jobs};
use rusqlite::{Connection, params};

use crate::rows::decode;
use crate::{Error, Reader};

pub(crate) fn save_batch(connection: &Connection, batch: &Batch) -> Result<(), Error> {
    let sql = "INSERT INTO batches VALUES (?1, ?2) ON CONFLICT DO UPDATE SET batch = ?2";
    connection.prepare_cached(sql)?.execute(params![batch.id.0, serde_json::to_string(batch)?])?;
    Ok(())
}

pub(crate) fn save_job(connection: &Connection, job: &Job) -> Result<(), Error> {
    let sql = "INSERT INTO jobs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET job = ?3";
    connection.prepare_cached(sql)?.execute(params![
        job.id.batch.0,
        job.id.number,
        serde_json::to_string(job)?
    ])?;
    Ok(())
}

impl Reader {
    /// A batch is read whole or left out, since its jobs and its branch make sense only together.
    pub fn jobs(&self) -> Result<Jobs, Error> {
        let mut table = Jobs::default();
        if !self.0.table_exists(None, "jobs")? {
            return Ok(table);
        }
        let mut batches = self.0.prepare_cached("SELECT id, batch FROM batches ORDER BY id")?;
        for row in batches.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))? {
            let (id, json) = row?;
            let read = decode::<Batch>(&json).and_then(|batch| Ok((batch, self.jobs_of(id, &table)?)));
            match read {
                Ok((batch, jobs)) => {
                    table.put_batch(batch.into());
                    jobs.into_iter().for_each(|job| table.put_job(job.into()));
                }
                Err(why @ (Error::Corrupt(_) | Error::NewerRecord(_))) => {
                    let name = serde_json::from_str(&json)
                        .ok()
                        .and_then(|it: serde_json::Value| it.get("name").cloned());
                    let name = name.unwrap_or(id.into());
                    table
                        .unreadable
                        .push(format!("the jobs of the batch {name} are not looked after: {why}"));
                }
                Err(other) => return Err(other),
            }
        }
        Ok(table)
    }

    fn jobs_of(&self, batch: i64, earlier: &Jobs) -> Result<Vec<Job>, Error> {
        let mut query = self.0.prepare_cached("SELECT job FROM jobs WHERE batch_id = ?1 ORDER BY number")?;
        let rows = query.query_and_then([batch], |row| decode::<Job>(&row.get::<_, String>(0)?))?;
        let jobs = rows.collect::<Result<Vec<_>, _>>()?;
        let is_known = |id| jobs.binary_search_by_key(&id, |job| job.id).is_ok() || earlier.get(id).is_some();
        match jobs.iter().find(|job| job.id.batch.0 != batch || !job.prerequisites().all(is_known)) {
            Some(job) => Err(Error::Corrupt(format!("a prerequisite of {} has no record", job.name))),
            None => Ok(jobs),
        }
    }
}
