//! The two services that a user can have.

use std::path::PathBuf;

use dogwatch_config::Paths;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Daemon,
    Web,
}

impl Role {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Daemon => "daemon",
            Self::Web => "dashboard",
        }
    }

    /// They hold no setting, so a later release can run from the same file.
    pub(super) fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Daemon => &["daemon", "run", "--service"],
            Self::Web => &["web", "service"],
        }
    }

    /// For a manager that has no journal.
    pub(super) fn log(self, paths: &Paths) -> PathBuf {
        match self {
            Self::Daemon => paths.log(),
            Self::Web => paths.state.join("web.log"),
        }
    }
}
