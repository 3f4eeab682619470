//! This process's environment, as requests carry it.

use std::collections::BTreeMap;

use crate::output::terminal::warn;

pub fn own_environment() -> BTreeMap<String, String> {
    let as_text = std::env::vars_os().filter_map(|(name, value)| {
        let text = name.to_str().zip(value.to_str()).map(|(name, value)| (name.to_owned(), value.to_owned()));
        if text.is_none() {
            warn(&format!("the variable {} is not UTF-8, so the agent won't get it", name.display()));
        }
        text
    });
    as_text.collect()
}
