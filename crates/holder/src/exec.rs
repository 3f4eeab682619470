//! The `exec` command: claim a run folder, and become its agent in the terminal of whoever ran it.
//!
//! It is typed at a person's shell prompt, where the agent's environment must not show.

use std::convert::Infallible;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use dogwatch_os::{Native, Processes, files};

use crate::folder::{Claim, FORMAT, RunFolder, TERMINAL_VARIABLES};

/// A killed agent leaves its screen, mouse reports, focus reports and keyboard protocol switched on.
const PLAIN_TERMINAL: &str =
    "\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[<u\x1b[>4m\x1b[?25h\x1b[m";
/// Leaving that screen can put the cursor among old rows, which an agent draws over without erasing them. Its prompt
/// box would then be unreadable. tmux moves what is cleared into the pane's history.
const CLEAR: &str = "\x1b[H\x1b[2J";

pub fn run(folder: &RunFolder) -> io::Result<Infallible> {
    let lock = files::try_lock(&folder.lock())?;
    if lock.is_none() || folder.claim_file().try_exists()? {
        return Err(io::Error::other("this run has been started before; `dogwatch resume` starts another"));
    }
    let launch = folder.launch()?;
    folder.write(&Claim { format: FORMAT, holder: None, agent: Native.identify(std::process::id())? })?;
    let _ = write!(io::stdout(), "{PLAIN_TERMINAL}{CLEAR}").and_then(|()| io::stdout().flush());
    let of_this_terminal = TERMINAL_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut agent = Command::new(&launch.program);
    agent.args(&launch.args).env_clear().envs(&launch.env).envs(of_this_terminal).current_dir(&launch.cwd);
    launch.attributes.apply();
    Err(io::Error::other(format!("can't run {}: {}", launch.program.display(), agent.exec())))
}
