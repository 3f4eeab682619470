//! Holding off idle sleep.

use std::io::{self, PipeReader, PipeWriter};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// The tool holds off sleep while `cat` runs, and `cat` runs until our end of its pipe closes. The kernel
/// closes that however this process dies.
const TOOL: &[&str] = if cfg!(target_os = "macos") {
    &["caffeinate", "-i", "cat"]
} else {
    &["systemd-inhibit", "--what=idle", "--who=dogwatch", "--why=An agent is working", "cat"]
};

/// Keeps the host from sleeping for idleness while that is wanted. Dropping it lets go.
#[derive(Debug, Default)]
pub struct KeepAwake {
    lifeline: Option<PipeWriter>,
    given_up: Arc<AtomicBool>,
}

impl KeepAwake {
    /// Never blocks. The first failure is logged, and after it nothing more is tried.
    pub fn set(&mut self, wanted: bool) {
        if !wanted {
            self.lifeline = None;
        } else if self.lifeline.is_none() && !self.given_up.load(Ordering::Relaxed) {
            self.lifeline = self.hold().inspect_err(|error| give_up(&self.given_up, error)).ok();
        }
    }

    fn hold(&self) -> io::Result<PipeWriter> {
        let (input, lifeline) = io::pipe()?;
        let given_up = self.given_up.clone();
        thread::Builder::new().name("keep-awake".to_owned()).spawn(move || {
            if let Err(error) = run_tool(input) {
                give_up(&given_up, &error);
            }
        })?;
        Ok(lifeline)
    }
}

fn run_tool(input: PipeReader) -> io::Result<()> {
    let output = Command::new(TOOL[0]).args(&TOOL[1..]).stdin(input).stdout(Stdio::null()).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(io::Error::other(format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status)))
}

fn give_up(given_up: &AtomicBool, error: &io::Error) {
    if !given_up.swap(true, Ordering::Relaxed) {
        tracing::warn!(%error, "{} doesn't work here, so the host may sleep while agents work", TOOL[0]);
    }
}
