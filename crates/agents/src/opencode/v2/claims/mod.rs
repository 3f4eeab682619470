//! Keeping a run's work from OpenCode's background service.
//!
//! Every server marks its turns and background jobs as claimed in the shared database. A service that starts takes
//! each claim for a dead server's and runs that work, even while its server is still at it. Nothing else reads them,
//! so our server makes none.

use std::io;
use std::path::Path;
use std::process::Command;

use dogwatch_os::files;

use crate::opencode::server::INLINE_CONFIG;

/// Returns the plugin's path. OpenCode takes only a folder for one.
pub fn write_plugin(server: &mut Command, folder: &Path) -> io::Result<String> {
    server.env("DOGWATCH_USERS_OPENCODE_CONFIG", std::env::var_os(INLINE_CONFIG).unwrap_or_default());
    let plugin = folder.join("plugin");
    std::fs::create_dir_all(&plugin)?;
    files::write_durably(&plugin.join("index.js"), include_bytes!("plugin.js"))?;
    Ok(plugin.to_string_lossy().into_owned())
}
