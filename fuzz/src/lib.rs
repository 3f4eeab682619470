//! What the fuzz targets share.
#![cfg(feature = "libfuzzer")]

pub mod mutation;
pub mod recording;
pub mod session;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The bytes in pieces of at most `longest`. They choose the cuts themselves, so a finding can be replayed.
pub fn pieces(mut bytes: &[u8], longest: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = 1 + (usize::from(*bytes.first()?) + bytes.len()) % longest;
        bytes.split_off(..length.min(bytes.len()))
    })
}

/// Returns the line of JSON that it travels as.
#[track_caller]
pub fn assert_survives_json<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) -> String {
    let line = serde_json::to_string(value).unwrap();
    assert_eq!(&serde_json::from_str::<T>(&line).unwrap(), value);
    line
}
