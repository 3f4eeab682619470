//! The environment variables that dogwatch sets and reads.

/// Names the session, inside a run.
pub const SESSION_VARIABLE: &str = "DOGWATCH_SESSION";
/// Marks every process of one run.
pub const RUN_VARIABLE: &str = "DOGWATCH_RUN";
pub const HOME_VARIABLE: &str = "DOGWATCH_HOME";

/// The id in a value of [`RUN_VARIABLE`]. A rename doesn't change it.
pub fn session_in_marker(marker: &str) -> &str {
    marker.split_once('.').map_or(marker, |(session, _)| session)
}
