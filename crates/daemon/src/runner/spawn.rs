//! Starting a holder's process, outside the daemon's cgroup where systemd allows that.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use dogwatch_holder::folder::RunFolder;
use dogwatch_os::systemd;
use tokio::io::AsyncReadExt;
use tokio::process::Child;

use super::launch::holder_program;

const SCOPE_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns once the agent has started, or can't.
pub async fn holder(folder: &RunFolder) -> io::Result<()> {
    let program = holder_program()?;
    if let Some(command) = systemd::in_own_scope(&program) {
        let outcome = through_systemd(command, folder).await;
        // Once the folder is claimed, any output was only a warning. If the holder has died since, a probe finds that.
        if folder.claim_file().exists() {
            outcome.unwrap_or_else(|error| tracing::warn!(%error, "a holder started with a complaint"));
            return Ok(());
        }
        if let Err(error) = outcome {
            tracing::warn!(%error, "systemd-run failed, so a holder shares the daemon's cgroup");
        }
    }
    let mut command = Command::new(program);
    command.env_clear();
    let mut holder = start(command, folder)?;
    let outcome = outcome(&mut holder).await;
    reap_later(holder);
    outcome
}

async fn through_systemd(command: Command, folder: &RunFolder) -> io::Result<()> {
    let mut process = start(command, folder)?;
    let manager_hangs = async {
        tokio::time::sleep(SCOPE_TIMEOUT).await;
        // The lock is the first thing that a holder takes. Once it exists, any delay is the disk's and not systemd's.
        if folder.lock().exists() {
            std::future::pending().await
        }
    };
    let outcome = tokio::select! {
        outcome = outcome(&mut process) => outcome,
        () = manager_hangs => process.start_kill().and(Err(io::ErrorKind::TimedOut.into())),
    };
    reap_later(process);
    outcome
}

fn start(mut command: Command, folder: &RunFolder) -> io::Result<Child> {
    command.arg("hold").arg(folder.path()).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    tokio::process::Command::from(command).spawn()
}

async fn outcome(holder: &mut Child) -> io::Result<()> {
    let mut error_output = String::new();
    if let Some(mut stderr) = holder.stderr.take() {
        // The holder closes its standard error once the agent has started.
        stderr.read_to_string(&mut error_output).await?;
    }
    if error_output.is_empty() { Ok(()) } else { Err(io::Error::other(error_output.trim())) }
}

fn reap_later(mut process: Child) {
    tokio::spawn(async move { process.wait().await });
}
