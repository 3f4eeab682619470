//! Reading and writing the keys that are caps. "none" is 0, as in the API.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::values::text_of;
use crate::amount;

pub fn tokens<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    cap(deserializer, amount::tokens)
}

pub fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    cap(deserializer, amount::dollars)
}

pub fn bytes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    cap(deserializer, amount::bytes)
}

pub fn spell<S: Serializer, T: Serialize + Default + PartialEq>(
    cap: &Option<T>,
    to: S,
) -> Result<S::Ok, S::Error> {
    if *cap == Some(T::default()) { "none".serialize(to) } else { cap.serialize(to) }
}

fn cap<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    read: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, D::Error> {
    read(&text_of(toml::Value::deserialize(deserializer)?)).map(Some).map_err(de::Error::custom)
}
