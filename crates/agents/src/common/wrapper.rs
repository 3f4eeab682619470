//! Telling an agent's own program from a wrapper with its name.

use std::io::Read;

use dogwatch_os::child::find_program;

use crate::{Program, Setup};

/// A script or a shim can give the agent another home, a key or flags, none of which can be seen before it runs.
pub fn may_be_wrapped(program: Program, setup: &Setup) -> bool {
    let Program::Installed { name, package, .. } = program else { return true };
    let found = find_program(name, setup.variable("PATH").unwrap_or_default(), &setup.cwd);
    let Some(path) = found.and_then(|path| path.canonicalize().ok()) else { return true };
    if path.to_string_lossy().contains(&format!("/node_modules/{package}")) {
        return false;
    }
    let mut start = [0; 2];
    let is_binary = std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start != *b"#!";
    // Claude's own installer names the file after its version.
    let is_named = path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name))
        || path.parent().is_some_and(|folder| folder.ends_with(format!("{name}/versions")));
    // Nix builds its wrappers as binaries.
    !is_binary || !is_named || path.starts_with("/nix")
}
