//! `attach`, for a session that runs in a person's own tmux.

use std::os::unix::process::CommandExt;
use std::process::Command;

use dogwatch_api::PaneAddress;
use dogwatch_os::{Native, Processes};

use crate::failure::Failure;

/// Becomes a tmux client, and returns only if that fails.
pub fn jump(pane: &PaneAddress) -> Failure {
    let server = std::env::var("TMUX").ok().and_then(|address| address.rsplit(',').nth(1)?.parse().ok());
    let is_inside = server == Some(pane.server_pid);
    // The server's own program, since tmux refuses a client of another version.
    let mut tmux = Command::new(Native.same_program(pane.server_pid).unwrap_or_else(|| "tmux".into()));
    tmux.arg0("tmux").arg("-S").arg(&pane.socket);
    tmux.args(["select-window", "-t", &pane.id, ";", "select-pane", "-t", &pane.id, ";"]);
    tmux.args([if is_inside { "switch-client" } else { "attach-session" }, "-t", &pane.id]);
    if !is_inside {
        // It would refuse to run inside another tmux.
        tmux.env_remove("TMUX");
    }
    Failure::new(format!("can't run tmux: {}", tmux.exec()))
}
