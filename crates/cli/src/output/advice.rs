//! Suggested commands, as the person who reads them must type them. That person may be on another host.

use std::sync::OnceLock;

use dogwatch_api::{NextStep, Problem};
use dogwatch_core::Advice;
use dogwatch_remote::qualify::Qualify;

static KNOWN_AS: OnceLock<String> = OnceLock::new();

/// For a command that runs over SSH, for a person who calls this host that.
pub fn set_host_name(host: String) {
    let _ = KNOWN_AS.set(host);
}

pub fn sentence(advice: impl Into<Advice>) -> String {
    next_step(NextStep::new(advice))
}

pub fn next_step(next: NextStep) -> String {
    for_reader(next).sentence
}

pub fn error(problem: Problem) -> String {
    if problem.parts.is_empty() { problem.error } else { for_reader(problem).error }
}

fn for_reader<T: Qualify>(view: T) -> T {
    match KNOWN_AS.get() {
        Some(host) => view.qualified(host),
        None => view,
    }
}
