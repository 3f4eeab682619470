//! Reading the JSON in a row, and telling a newer release's row from a damaged one.

use dogwatch_core::{SESSION_FORMAT, StoredSession};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// Damage breaks the JSON or loses a field. A word that we don't know in sound JSON is a newer release's.
pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| {
        let message = error.to_string();
        match message.split_once(", expected") {
            Some((word, _)) if word.starts_with("unknown variant") => Error::NewerRecord(word.to_owned()),
            _ => error.into(),
        }
    })
}

pub(crate) fn decode_session(json: &str) -> Result<StoredSession, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let decoded = decode::<StoredSession>(json);
    let format = match &decoded {
        Ok(session) => session.format,
        Err(_) => serde_json::from_str(json).map_or(0, |Header { format }| format),
    };
    if format > SESSION_FORMAT { Err(Error::NewerRecord(format!("format {format}"))) } else { decoded }
}
