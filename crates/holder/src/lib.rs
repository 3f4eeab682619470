//! The small process that owns one run of an agent: its terminal or pipes, its process tree and its
//! exit status. It outlives the daemon, knows no vendor and decides nothing.
//!
//! [`folder`], [`record`] and [`protocol`] are the contract with the daemon. A newer daemon must adopt
//! an older holder, so they only ever grow. [`spool`] reads what a holder recorded, and [`viewer`]
//! attaches a terminal to one.

mod exec;
pub mod folder;
mod hold;
mod hook;
mod keys;
mod link;
mod nonblocking;
pub mod protocol;
pub mod record;
pub mod spool;
mod terminal;
pub mod viewer;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use folder::RunFolder;
pub use terminal::{Mirror, rows_of};

const USAGE: &str = "dogwatch starts this program itself. \
    Usage: dogwatch-holder hold <run folder> | exec <run folder> | hook <run folder> [tag] | --version";

/// The whole of the `dogwatch-holder` program.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let command = arguments.first().and_then(|command| command.to_str());
    match (command, arguments.get(1..).unwrap_or_default()) {
        (Some("hold"), [folder]) => match hold::run(folder.as_ref()) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                let _ = writeln!(io::stderr(), "{error}");
                ExitCode::FAILURE
            }
        },
        (Some("exec"), [folder]) => {
            let Err(error) = exec::run(&RunFolder::new(folder));
            let _ = writeln!(io::stderr(), "dogwatch-holder: {error}");
            ExitCode::FAILURE
        }
        // An agent acts on a hook's failure, so this one never fails, however it is called.
        (Some("hook"), rest) => {
            if let Some(folder) = rest.first() {
                let tag = rest.get(1).map(|tag| tag.to_string_lossy().into_owned());
                let _ = hook::report(&RunFolder::new(folder), tag.unwrap_or_default());
            }
            ExitCode::SUCCESS
        }
        (Some("--version"), []) => {
            let _ = writeln!(io::stdout(), "dogwatch-holder {}", env!("CARGO_PKG_VERSION"));
            ExitCode::SUCCESS
        }
        _ => {
            let _ = writeln!(io::stderr(), "{USAGE}");
            ExitCode::from(2)
        }
    }
}
