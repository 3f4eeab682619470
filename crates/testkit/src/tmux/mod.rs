//! A private tmux server, as the terminal of a scripted user.

mod pane;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

pub use pane::Pane;

use crate::{Sandbox, tool};

const OPTIONS: [(&str, &str); 6] = [
    ("exit-empty", "off"),
    // A pane gets all the rows that were asked for.
    ("status", "off"),
    // What a program printed last stays readable after it exits.
    ("remain-on-exit", "on"),
    ("remain-on-exit-format", ""),
    ("history-limit", "50000"),
    ("escape-time", "0"),
];

/// A tmux server that lives as long as its sandbox.
#[derive(Clone)]
pub struct Tmux {
    socket: PathBuf,
    env: Vec<(String, String)>,
    work: PathBuf,
}

impl Tmux {
    #[track_caller]
    pub fn start(sandbox: &Sandbox) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let socket = sandbox.root().join(format!("tmux{}.sock", NEXT.fetch_add(1, Ordering::Relaxed)));
        let tmux = Self { socket, env: sandbox.env(), work: sandbox.work() };
        let mut start = tmux.command(&["start-server"]);
        for (option, value) in OPTIONS {
            // With -q, an older tmux passes over the options that it lacks.
            start.args([";", "set-option", "-gq", option, value]);
        }
        tool::run(&mut start);
        tmux
    }

    /// Runs `shell_command` in a tmux session of its own, in the sandbox's environment and working directory.
    #[track_caller]
    pub fn open(&self, columns: u16, rows: u16, shell_command: &str) -> Pane {
        let mut open = self.command(&["new-session", "-d", "-P", "-F", "#{pane_id}"]);
        open.args(["-x", &columns.to_string(), "-y", &rows.to_string(), "--", &literal(shell_command)]);
        Pane::new(self.clone(), tool::run(&mut open).trim().to_owned())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.work).stdin(Stdio::null());
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments);
        command
    }
}

/// tmux takes a semicolon at the end of an argument for the end of the command.
fn literal(argument: &str) -> String {
    argument.strip_suffix(';').map_or_else(|| argument.to_owned(), |start| format!(r"{start}\;"))
}
