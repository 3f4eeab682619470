//! Creating, checking and migrating the database.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use crate::Error;

const SCHEMA: &str = include_str!("schema.sql");
/// The `user_version` of [`SCHEMA`]. Lower ones were never released.
const FIRST_VERSION: usize = 5;
/// Each adds one to the version. A released migration is never edited.
const MIGRATIONS: &[&str] = &[include_str!("migration-6.sql")];
const TIMEOUT: Duration = Duration::from_secs(5);

pub fn for_writing(path: &Path, now: Timestamp) -> Result<Connection, Error> {
    migrated(path, MIGRATIONS, now)
}

/// `None` if there is no database yet.
pub fn for_reading(path: &Path) -> Result<Option<Connection>, Error> {
    if !path.exists() {
        return Ok(None);
    }
    let connection = read_only(path)?;
    match version(&connection, MIGRATIONS)? {
        0 => Ok(None),
        // Reads start no daemon, so they meet a database that hasn't been migrated. So far it only lacks tables.
        _ => Ok(Some(connection)),
    }
}

fn migrated(path: &Path, migrations: &[&str], now: Timestamp) -> Result<Connection, Error> {
    // Looked at through a connection that can't change it, in case it must be left as it is.
    let found = if path.exists() { inspect(&read_only(path)?, migrations)? } else { 0 };
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(TIMEOUT)?;
    let latest = FIRST_VERSION + migrations.len();
    if (FIRST_VERSION..latest).contains(&found) {
        let backup = path.with_added_extension(format!("v{found}-{}", now.strftime("%Y%m%dT%H%M%S%.3fZ")));
        connection.execute("VACUUM INTO ?1", [backup.to_string_lossy()])?;
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "fullfsync", "ON")?;
    if found < latest {
        let transaction = connection.transaction()?;
        let steps = (found == 0)
            .then_some(&SCHEMA)
            .into_iter()
            .chain(&migrations[found.saturating_sub(FIRST_VERSION)..]);
        for sql in steps {
            transaction.execute_batch(sql)?;
        }
        transaction.pragma_update(None, "user_version", latest as u32)?;
        transaction.commit()?;
    }
    connection.pragma_update(None, "foreign_keys", "ON")?;
    Ok(connection)
}

fn read_only(path: &Path) -> Result<Connection, Error> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(TIMEOUT)?;
    Ok(connection)
}

fn inspect(connection: &Connection, migrations: &[&str]) -> Result<usize, Error> {
    let found = version(connection, migrations)?;
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
        verdict if verdict == "ok" => Ok(found),
        verdict => Err(Error::Corrupt(verdict.replace('\n', " "))),
    }
}

fn version(connection: &Connection, migrations: &[&str]) -> Result<usize, Error> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    match (found as usize, FIRST_VERSION + migrations.len()) {
        (found @ 1..FIRST_VERSION, _) => Err(Error::Unreleased { found }),
        (found, known) if found > known => Err(Error::Newer { found, known }),
        (found, _) => Ok(found),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1);";
    const SECOND: &str = "ALTER TABLE t ADD b DEFAULT 2;";

    fn columns(path: &Path) -> usize {
        read_only(path).unwrap().prepare("SELECT * FROM t").unwrap().column_count()
    }

    #[test]
    fn a_database_from_an_older_release_is_migrated_in_one_transaction_after_a_backup() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let at = |second| Timestamp::from_second(second).unwrap();
        migrated(&path, &[FIRST], at(0)).unwrap();

        assert!(migrated(&path, &[FIRST, SECOND, "not SQL"], at(1)).is_err());
        assert_eq!(columns(&path), 1);

        migrated(&path, &[FIRST, SECOND], at(2)).unwrap();
        assert_eq!(columns(&path), 2);
        assert_eq!(columns(&folder.path().join("db.v6-19700101T000002.000Z")), 1);
    }

    #[test]
    fn a_database_from_a_newer_release_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        migrated(&path, &[FIRST, SECOND], Timestamp::UNIX_EPOCH).unwrap();
        let before = std::fs::read(&path).unwrap();

        let refused = migrated(&path, &[FIRST], Timestamp::UNIX_EPOCH);

        assert!(matches!(refused, Err(Error::Newer { found: 7, known: 6 })));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_database_from_before_the_first_release_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path).unwrap().execute_batch(&format!("{FIRST} PRAGMA user_version = 4;")).unwrap();
        let before = std::fs::read(&path).unwrap();

        assert!(matches!(for_writing(&path, Timestamp::UNIX_EPOCH), Err(Error::Unreleased { found: 4 })));
        assert!(matches!(for_reading(&path), Err(Error::Unreleased { found: 4 })));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[test]
    fn a_new_database_has_the_version_of_the_first_release() {
        let folder = tempfile::tempdir().unwrap();
        let connection = migrated(&folder.path().join("db"), &[], Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!(version(&connection, &[]).unwrap(), 5);
    }
}
