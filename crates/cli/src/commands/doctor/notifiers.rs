//! A notifier that fails can't say so itself. Nothing is sent from here.

use std::os::unix::fs::MetadataExt;

use dogwatch_daemon::{Paths, config, notify};

use super::{Finding, Status};
use crate::render::directory;

const CHECK: &str = "notifiers";

pub fn examine(paths: &Paths) -> Vec<Finding> {
    let notifiers = config::load(&paths.config).unwrap_or_default().config.notify;
    let errors = notify::last_errors(paths);
    let standing = |(label, _): (String, _)| match errors.get(&label) {
        None => Finding::ok(CHECK, format!("{label} has no failure on record")),
        Some(error) => Finding::with_fix(
            CHECK,
            Status::Warning,
            format!("the last try of {label} failed: {error}"),
            "dogwatch notify test",
        ),
    };
    let has_secrets = notifiers.labelled().any(|(_, notifier)| notifier.url.is_some());
    let is_exposed = has_secrets && paths.config.metadata().is_ok_and(|file| file.mode() & 0o044 != 0);
    let exposure = is_exposed.then(|| {
        let detail =
            format!("{} holds their URLs, and its mode lets others read it", directory(&paths.config));
        Finding::with_fix(CHECK, Status::Warning, detail, "make it private with `chmod 600`")
    });
    notifiers.labelled().map(standing).chain(exposure).collect()
}
