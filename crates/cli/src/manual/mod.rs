//! Tests that keep the manual true. Two of its pages are generated here, and the others are checked.

mod command_reference;
mod config_reference;
mod pages;

use std::path::{Path, PathBuf};
use std::{env, fs};

const UPDATE: &str = "DOGWATCH_UPDATE_MANUAL";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Fails if the committed page differs from `text`. With the variable [`UPDATE`], it writes the page instead.
fn check_generated(page: &str, source: &str, text: &str) {
    let command = format!("{UPDATE}=1 cargo test --workspace --bin dogwatch manual");
    let text = format!("<!-- Generated from {source} by: {command} -->\n\n{text}");
    let path = repository().join(page);
    if env::var_os(UPDATE).is_some() {
        fs::write(&path, &text).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|committed| committed == text);
    assert!(is_current, "{page} is out of date. To generate it again, run: {command}");
}
