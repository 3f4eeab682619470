//! Secrets in files that other users can read.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use dogwatch_config::{self as config, Paths};

use super::{Finding, Status};
use crate::output::render::directory;

pub fn of(check: &'static str, file: &Path, what_it_does: &str) -> Option<Finding> {
    file.metadata().ok().filter(|file| file.mode() & 0o044 != 0)?;
    let detail = format!("{} {what_it_does}, and its mode lets others read it", directory(file));
    Some(Finding::with_fix(check, Status::Warning, detail, "make it private with `chmod 600`"))
}

pub fn of_forge_tokens(paths: &Paths) -> Option<Finding> {
    config::load(&paths.config).ok()?.config.forges.values().find(|forge| forge.token.is_some())?;
    of("forges", &paths.config, "holds a token")
}
