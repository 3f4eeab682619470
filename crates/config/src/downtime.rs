//! Telling a daemon that was stopped on purpose from one that a crash or a shutdown took down.

use std::fs;

use dogwatch_os::{Native, Processes, files};
use jiff::Timestamp;

use crate::Paths;

/// A shutdown sends the same signal as a person's `kill`. Only a later boot tells them apart.
pub fn note_signal(paths: &Paths) {
    let _ = files::write_durably(&paths.signalled_in(), this_boot().as_bytes());
}

pub fn note_start(paths: &Paths) {
    let _ = fs::remove_file(paths.signalled_in());
}

/// Of a daemon that isn't running. A crash leaves its socket behind.
pub fn is_unintended(paths: &Paths) -> bool {
    paths.socket().exists() || fs::read_to_string(paths.signalled_in()).is_ok_and(|boot| boot != this_boot())
}

/// When a daemon last noted that the host was up.
pub fn last_up(paths: &Paths) -> Option<Timestamp> {
    fs::read_to_string(paths.last_up()).ok()?.trim().parse().ok()
}

/// A container starts again without a new boot, but with a new first process.
fn this_boot() -> String {
    let began = Native.get(1).ok().flatten().map(|init| init.id.started);
    format!("{} {}", Native.boot().unwrap_or_default(), began.unwrap_or_default())
}
