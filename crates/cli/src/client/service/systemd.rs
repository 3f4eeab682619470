//! The service as a systemd user unit.

use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use dogwatch_os::systemd::{UNIT, user_lingers};
use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::{Call, Definition, Manager, Role};

pub struct Systemd(pub Role);

impl Systemd {
    fn unit(&self) -> &'static str {
        match self.0 {
            Role::Daemon => UNIT,
            Role::Web => "dogwatch-web.service",
        }
    }
}

impl Manager for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn file(&self, folders: &Xdg) -> PathBuf {
        folders.config_dir().join("systemd/user").join(self.unit())
    }

    fn render(&self, definition: &Definition) -> String {
        let Definition { stamp, program, variables, .. } = definition;
        let (unit, command) = (self.unit(), command(program, self.0));
        let about = match self.0 {
            Role::Daemon => "Description=dogwatch, a supervisor for coding agents".to_owned(),
            Role::Web => format!("Description=dogwatch's web dashboard\nAfter={UNIT}"),
        };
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
# Installing again replaces this file. Put changes in `systemctl --user edit {unit}`.

[Unit]
{about}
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
        Some(format!("{before}\nExecStart={}\n{}", command(program, self.0), rest.split_once('\n')?.1))
    }

    fn log(&self, _paths: &Paths) -> String {
        format!("`journalctl --user -u {}`", self.unit())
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
        systemctl(&["start", self.unit()])
    }

    fn stop(&self) -> Call {
        systemctl(&["stop", self.unit()])
    }

    fn disable(&self) -> Option<Call> {
        Some(systemctl(&["disable", self.unit()]))
    }

    fn forget(&self) -> Option<Call> {
        Some(systemctl(&["daemon-reload"]))
    }

    fn linger(&self) -> Option<Call> {
        let user = dogwatch_os::user_id().to_string();
        (!user_lingers()).then(|| Call::new("loginctl", &["--no-ask-password", "enable-linger", &user]))
    }

    fn describe(&self) -> Call {
        systemctl(&["show", "--property", "MainPID", "--value", self.unit()])
    }

    fn pid_in(&self, report: &str) -> Option<u32> {
        report.trim().parse().ok().filter(|pid| *pid != 0)
    }
}

fn command(program: &str, role: Role) -> String {
    let arguments = role.arguments().join(" ");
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
