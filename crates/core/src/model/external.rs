//! Runs that no holder has: who started them, and what they leave behind.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::ProcessId;
use super::observation::Occupancy;
use super::words::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct External {
    pub owner: Owner,
    /// The interactive shell that it is a job of.
    pub shell: Option<ProcessId>,
    /// When it last did anything before it was found, until that has dated its first state.
    pub as_of: Option<Timestamp>,
}

words! {
    /// Who started its process.
    Owner {
        Person = "person",
        /// In a person's pane.
        Dogwatch = "dogwatch",
        /// The vendor's own daemon.
        Vendor = "vendor",
        /// The same, if it lets dogwatch join as one more client. Its process has other conversations too.
        Server = "server",
        /// A script or an editor, which has its input and output.
        Program = "program",
        /// Somebody on another machine or in another container, who shares the vendor's home.
        Remote = "remote",
    }
}

/// A pane of tmux.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub socket: PathBuf,
    /// Another server would give the same ids to other panes.
    pub server: ProcessId,
    pub id: String,
    /// As a person knows it, such as `work:1.0`, when it was last looked at.
    pub label: String,
}

/// What is left of an external run whose process is gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExitEvidence {
    pub exit_marker: ExitMarker,
    pub terminal: Terminal,
    /// When its terminal was last read from, to within several seconds.
    pub last_key: Option<Timestamp>,
    pub has_rebooted: bool,
    pub occupancy: Occupancy,
}

/// An entry or a lock that the agent removes when it leaves in good order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExitMarker {
    #[default]
    None,
    /// And its records say that a person told it to exit.
    CleanExit,
    OfCrash,
    /// This agent leaves the same when its terminal is closed.
    OfCrashOrHangUp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Terminal {
    /// Or it had no shell that would have outlived it.
    #[default]
    Open,
    /// Its tmux server runs on, so somebody closed this one pane.
    Closed,
    /// As at a shutdown, or when a connection drops.
    Lost,
}
