//! The daemon has no environment to speak of. A person's commands save those that it needs: for ssh, for the lanes
//! that other hosts ask, and for schedules.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use dogwatch_config::{Config, Paths};
use dogwatch_core::RemoteMessageKind;
use dogwatch_os::files;

type Variables = BTreeMap<String, String>;

const AGENT_SOCKET: &str = "SSH_AUTH_SOCK";
const FOR_SSH: &[&str] = &["HOME", "PATH", "USER", "LOGNAME", "SHELL", "KRB5CCNAME", AGENT_SOCKET];

#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    /// An environment that still serves is left.
    IfNeeded,
    /// Lanes and schedules keep theirs, since this shell may lack their keys.
    Ssh,
    All,
}

/// Keeps what the config has a use for and nothing else.
pub fn save(paths: &Paths, config: &Config, env: impl Fn() -> Variables, refresh: Refresh) -> io::Result<()> {
    let has_agent = |env: &Variables| env.get(AGENT_SOCKET).is_some_and(|socket| Path::new(socket).exists());
    if !config.hosts.is_empty() {
        let (mut ours, kept) = (env(), for_ssh(paths));
        ours.retain(|name, _| FOR_SSH.contains(&name.as_str()));
        let renew = refresh != Refresh::IfNeeded;
        if kept.is_none_or(|kept| kept != ours && (renew || (has_agent(&ours) && !has_agent(&kept)))) {
            write(paths, &paths.ssh_environment(), &ours)?;
        }
    }
    let whole = [
        (config.fleet.accepts(RemoteMessageKind::Ask), paths.lane_environment()),
        (!config.schedules.is_empty(), paths.schedule_environment()),
    ];
    whole.into_iter().try_for_each(|kept| match kept {
        (true, file) if refresh == Refresh::All || !file.exists() => write(paths, &file, &env()),
        (false, file) if file.exists() => std::fs::remove_file(file),
        _ => Ok(()),
    })
}

/// For an ssh that has nobody to ask.
pub fn for_ssh(paths: &Paths) -> Option<Variables> {
    read(&paths.ssh_environment())
}

/// For a lane whose caller is on another host of the fleet, since no environment ever crosses the hub.
pub fn for_lanes(paths: &Paths) -> Option<Variables> {
    read(&paths.lane_environment())
}

/// For the jobs of schedules, which nobody asks for.
pub fn for_schedules(paths: &Paths) -> Option<Variables> {
    read(&paths.schedule_environment())
}

/// A request's body, with any environment in it replaced. Keys never leave their host.
pub fn replaced(body: &[u8], env: impl FnOnce() -> Variables) -> Vec<u8> {
    let Ok(mut request) = serde_json::from_slice::<serde_json::Value>(body) else { return Vec::new() };
    if let Some(given) = request.get_mut("env").filter(|given| !given.is_null()) {
        *given = serde_json::json!(env());
    }
    request.to_string().into_bytes()
}

fn write(paths: &Paths, file: &Path, env: &Variables) -> io::Result<()> {
    files::create_private_dir(&paths.state)?;
    files::write_durably(file, &serde_json::to_vec(env)?)
}

fn read(file: &Path) -> Option<Variables> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
