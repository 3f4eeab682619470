//! The truth on a host: one SQLite database, with one writer.

mod jobs;
mod notifications;
mod open;
mod outboxes;
mod prune;
mod read;
mod remote_messages;
mod rows;
mod schedules;
mod takeovers;
mod transaction;
mod usage;
mod write;

use rusqlite::ErrorCode;

pub use notifications::Notification;
pub use read::{EventFilter, NewerSession, Period, Reader, StoredEvent};
pub use usage::Used;
pub use write::Store;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is damaged ({0})")]
    Corrupt(String),
    #[error(
        "it was written by a newer dogwatch (format {found}; this one knows up to {known}) and was left \
         untouched; upgrade dogwatch"
    )]
    Newer { found: usize, known: usize },
    #[error("a newer dogwatch wrote this record ({0}), and it is left untouched; upgrade dogwatch")]
    NewerRecord(String),
    #[error(
        "it was written by a build from before dogwatch 0.2.0 (format {found}) and was left untouched; run 0.2.0's \
         daemon once to migrate it, or move it away"
    )]
    Unreleased { found: usize },
    #[error("the disk is full")]
    Full,
    #[error("{0}")]
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(format!("a record can't be read: {error}"))
    }
}
