//! A notifier that fails can't say so itself. Nothing is sent from here.

use dogwatch_config::{self as config, Paths};
use dogwatch_notify as notify;

use super::{Finding, Status, exposure};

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
    let has_urls = notifiers.labelled().any(|(_, notifier)| notifier.url.is_some());
    let exposure = exposure::of(CHECK, &paths.config, "holds their URLs").filter(|_| has_urls);
    notifiers.labelled().map(standing).chain(exposure).collect()
}
