//! Giving a process a cgroup of its own, under the user's systemd manager.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The daemon's unit.
pub const UNIT: &str = "dogwatch.service";
/// All of the environment that this module and systemd's tools need.
pub const CLIENT_VARIABLES: &[&str] = &["PATH", "USER", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// Whether the user's manager starts at boot and outlasts a logout.
pub fn user_lingers() -> bool {
    env::var_os("USER").is_some_and(|user| Path::new("/var/lib/systemd/linger").join(user).is_file())
}

/// A command that moves into a new scope and then becomes `program`, with the same pid and streams.
///
/// `None` if there is no manager, or if a logout that this process survives would end the scope.
pub fn in_own_scope(program: &Path) -> Option<Command> {
    env::var_os("XDG_RUNTIME_DIR")?;
    if !is_under_user_manager() && !user_lingers() {
        return None;
    }
    let mut command = Command::new("systemd-run");
    command.env_clear().envs(CLIENT_VARIABLES.iter().filter_map(|&name| Some((name, env::var_os(name)?))));
    command.args(["--user", "--scope", "--quiet", "--collect", "--description=An agent run by dogwatch"]);
    command.arg(format!("--unit=dogwatch-run-{}.scope", uuid::Uuid::new_v4().simple()));
    // With this, an OOM kill of one tool doesn't stop the scope. Scopes lack OOMPolicy before systemd 253.
    command.arg("--property=Delegate=yes");
    // Units stop in reverse order, so at shutdown the daemon is gone before it can resume anything.
    command.arg(format!("--property=Before={UNIT}"));
    // A holder ignores SIGTERM, and would hold up a shutdown for 90 seconds.
    command.arg("--property=TimeoutStopSec=10s");
    command.arg("--").arg(program);
    Some(command)
}

fn is_under_user_manager() -> bool {
    // The variable marks a service. The cgroup also shows what a desktop's terminal has started.
    env::var_os("MANAGERPID").is_some()
        || fs::read_to_string("/proc/self/cgroup").is_ok_and(|cgroups| cgroups.contains("/user@"))
}
