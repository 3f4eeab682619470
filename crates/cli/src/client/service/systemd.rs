//! The service as a systemd user unit.

use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use dogwatch_os::systemd::{UNIT, user_lingers};
use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::definition::ARGUMENTS;
use super::{Call, Definition, Manager};

pub struct Systemd;

impl Manager for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn file(&self, folders: &Xdg) -> PathBuf {
        folders.config_dir().join("systemd/user").join(UNIT)
    }

    fn render(&self, definition: &Definition) -> String {
        let Definition { stamp, program, variables, .. } = definition;
        let command = command(program);
        let environment: String = variables
            .iter()
            .map(|(name, value)| match value {
                Some(value) => format!("Environment={}\n", quoted(&format!("{name}={value}"))),
                None => format!("UnsetEnvironment={name}\n"),
            })
            .collect();
        format!(
            "\
# {stamp}
# Installing again replaces this file. Put changes in `systemctl --user edit {UNIT}`.

[Unit]
Description=dogwatch, a supervisor for coding agents
# Nobody may be there to start it again, so never give up.
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={command}
{environment}\
Restart=on-failure
RestartSec=3s
TimeoutStopSec=30s
# An agent that got no scope of its own is in this cgroup, and must outlive the daemon.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"
        )
    }

    fn with_program(&self, contents: &str, program: &str) -> Option<String> {
        let (before, rest) = contents.split_once("\nExecStart=")?;
        Some(format!("{before}\nExecStart={}\n{}", command(program), rest.split_once('\n')?.1))
    }

    fn log(&self, _paths: &Paths) -> String {
        format!("`journalctl --user -u {UNIT}`")
    }

    fn ping(&self) -> Call {
        systemctl(&["show", "--property", "Version"])
    }

    fn enable(&self, file: &Path) -> Vec<Call> {
        // By path, because a manager whose XDG_CONFIG_HOME is not the shell's has to link to the file.
        vec![systemctl(&["enable", &file.to_string_lossy()]), systemctl(&["daemon-reload"])]
    }

    fn reload(&self, _file: &Path) -> Vec<Call> {
        vec![systemctl(&["daemon-reload"])]
    }

    fn start(&self) -> Call {
        systemctl(&["start", UNIT])
    }

    fn stop(&self) -> Call {
        systemctl(&["stop", UNIT])
    }

    fn disable(&self) -> Option<Call> {
        Some(systemctl(&["disable", UNIT]))
    }

    fn forget(&self) -> Option<Call> {
        Some(systemctl(&["daemon-reload"]))
    }

    fn linger(&self) -> Option<Call> {
        let user = dogwatch_os::user_id().to_string();
        (!user_lingers()).then(|| Call::new("loginctl", &["--no-ask-password", "enable-linger", &user]))
    }

    fn describe(&self) -> Call {
        systemctl(&["show", "--property", "MainPID", "--value", UNIT])
    }

    fn pid_in(&self, report: &str) -> Option<u32> {
        report.trim().parse().ok().filter(|pid| *pid != 0)
    }
}

fn command(program: &str) -> String {
    let arguments = ARGUMENTS.join(" ");
    // systemd refuses these in a program's path, but not in an argument.
    if program.contains(['"', '\'', '\\']) {
        format!(r#"/bin/sh -c 'exec "$$0" {arguments}' {}"#, quoted(program).replace('$', "$$"))
    } else {
        format!("{} {arguments}", quoted(program))
    }
}

fn systemctl(arguments: &[&str]) -> Call {
    Call::new("systemctl", &[&["--user"], arguments].concat())
}

/// For a program's path or an assignment. In these two, unlike in arguments, `$` stands for itself.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}
