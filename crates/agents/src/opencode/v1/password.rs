//! Keeping the server's password from its tools, which could answer their own requests with it.
//!
//! The server takes it only from its environment, and gives that to all that it starts.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use dogwatch_os::child::find_program;
use dogwatch_os::files;
use serde_json::json;

use crate::opencode::server::PASSWORD as VARIABLE;

/// With any plugin, OpenCode waits for an `npm install` of its own. Offline, npm would try for over a minute.
const QUICK_NPM: [(&str, &str); 2] =
    [("npm_config_fetch_retries", "0"), ("npm_config_fetch_timeout", "15000")];
/// Those that OpenCode takes from `SHELL` as they are.
const SHELLS: &[&str] = &["bash", "zsh", "sh", "dash", "ksh"];

/// Writes a plugin that takes the password out of the server's environment, and returns its path.
///
/// The server has read the password before it loads plugins, and starts no tool until it has loaded them.
pub fn hide_by_plugin(server: &mut Command, folder: &Path) -> io::Result<String> {
    let is_unset = |name: &str| std::env::vars_os().all(|(own, _)| !own.eq_ignore_ascii_case(name));
    let added: Vec<_> = QUICK_NPM.into_iter().filter(|(name, _)| is_unset(name)).collect();
    let names: Vec<&str> = added.iter().map(|(name, _)| *name).chain([VARIABLE]).collect();
    let plugin = format!(
        "for (const name of {}) delete process.env[name];\nexport const Dogwatch = async () => ({{}});\n",
        json!(names)
    );
    let path = folder.join("hide-password.mjs");
    files::write_durably(&path, plugin.as_bytes())?;
    server.envs(added);
    Ok(path.to_string_lossy().into_owned())
}

/// Where no plugin can be loaded: a shell for its commands that drops the password first.
pub fn hide_by_shell(server: &mut Command, folder: &Path) -> io::Result<()> {
    let (own, path) = (std::env::var("SHELL").unwrap_or_default(), std::env::var("PATH").unwrap_or_default());
    let is_usable = |shell: &&Path| SHELLS.iter().any(|name| shell.ends_with(name));
    let shell = Some(Path::new(&own)).filter(is_usable).map(Path::to_owned);
    let shell = shell.or_else(|| find_program("bash", &path, folder)).unwrap_or_else(|| "/bin/sh".into());
    let quoted = |word: &str| shlex::try_quote(word).map(String::from).map_err(io::Error::other);
    let (own, program) = (quoted(&own)?, quoted(&shell.to_string_lossy())?);
    let script = format!("#!/bin/sh\nunset {VARIABLE}\nSHELL={own} exec {program} \"$@\"\n");
    // OpenCode tells a shell's kind by its name.
    let wrapper = folder.join(shell.file_name().unwrap_or_default());
    files::write_durably(&wrapper, script.as_bytes())?;
    std::fs::set_permissions(&wrapper, PermissionsExt::from_mode(0o700))?;
    server.env("SHELL", wrapper);
    Ok(())
}
