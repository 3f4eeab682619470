//! What dogwatch needs from a service manager. Its acts are data, so a dry run prints what a real one runs.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fmt, io};

use dogwatch_config::Paths;
use etcetera::base_strategy::Xdg;

use super::Definition;

const TO_FINISH: Duration = Duration::from_secs(45);

pub trait Manager {
    fn name(&self) -> &'static str;
    fn file(&self, folders: &Xdg) -> PathBuf;
    fn render(&self, definition: &Definition) -> String;
    /// A rendered file with another program, and all else that it recorded.
    fn with_program(&self, contents: &str, program: &str) -> Option<String>;
    /// Where to find out why the daemon didn't start.
    fn log(&self, paths: &Paths) -> String;

    /// Succeeds if the manager can be reached.
    fn ping(&self) -> Call;
    /// Makes the manager read the file, and start the service at every login.
    fn enable(&self, file: &Path) -> Vec<Call>;
    /// Makes the manager read the changed file of a service that is not running.
    fn reload(&self, file: &Path) -> Vec<Call>;
    /// Does nothing if the service runs.
    fn start(&self) -> Call;
    fn stop(&self) -> Call;
    /// Undoes [`enable`](Self::enable) for a stopped service, while its file is still there.
    fn disable(&self) -> Option<Call>;
    /// Tells the manager that the file has gone.
    fn forget(&self) -> Option<Call>;
    /// Makes the service start at boot and outlast a logout, unless that is so or can't be.
    fn linger(&self) -> Option<Call>;

    /// Prints a report for [`pid_in`](Self::pid_in). It may fail for a service that is not enabled.
    fn describe(&self) -> Call;
    fn pid_in(&self, report: &str) -> Option<u32>;
}

/// One run of a manager's tool.
pub struct Call {
    program: &'static str,
    arguments: Vec<String>,
}

impl Call {
    pub fn new(program: &'static str, arguments: &[&str]) -> Self {
        Self { program, arguments: arguments.iter().map(|&argument| argument.to_owned()).collect() }
    }

    /// Returns its standard output.
    pub async fn run(&self) -> io::Result<String> {
        let mut command = tokio::process::Command::new(self.program);
        command.args(&self.arguments).stdin(Stdio::null()).kill_on_drop(true);
        let cause = match tokio::time::timeout(TO_FINISH, command.output()).await {
            Ok(Ok(output)) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
            }
            Ok(Ok(output)) if output.stderr.is_empty() => output.status.to_string(),
            Ok(Ok(output)) => String::from_utf8_lossy(&output.stderr).trim().replace('\n', " "),
            Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
                format!("{} is not on your PATH", self.program)
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it didn't finish".to_owned(),
        };
        Err(io::Error::other(format!("`{self}`: {cause}")))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = shlex::try_join(self.arguments.iter().map(String::as_str));
        write!(formatter, "{} {}", self.program, arguments.unwrap_or_else(|_| self.arguments.join(" ")))
    }
}
