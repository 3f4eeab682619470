//! The `hold` command: claim a run folder, start its agent, and look after it to the end.

mod acceptor;
mod agent;
mod console;
mod holder;
mod input;
mod long_lines;
mod pipes;
mod process;
mod supervisor;
mod viewer;
mod written;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use dogwatch_os::{Native, ProcessId, Processes, files, socket};

use self::acceptor::Acceptor;
use self::holder::Holder;
use self::process::ChildSignals;
use crate::folder::RunFolder;
use crate::record::Entry;
use crate::spool;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the holder can't set itself up: {0}")]
    Setup(#[from] io::Error),
    #[error("the holder can't {action} {}: {source}", path.display())]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{0}, and the holder can't record that")]
    Unrecorded(agent::Error),
}

pub fn run(folder: &Path) -> Result<(), Error> {
    process::daemonize()?;
    let folder = RunFolder::new(std::path::absolute(folder)?);
    // Staying in any other directory would keep its disk from being unmounted.
    env::set_current_dir("/")?;

    let Some(_lock) = files::try_lock(&folder.lock()).map_err(failed("lock", folder.lock()))? else {
        return Ok(());
    };
    if fs::exists(folder.claim_file()).map_err(failed("look for", folder.claim_file()))? {
        return Ok(());
    }
    let held = hold(&folder);
    let _ = fs::remove_file(folder.socket());
    held
}

fn hold(folder: &RunFolder) -> Result<(), Error> {
    let launch = folder.launch().map_err(failed("read", folder.launch_file()))?;
    let identity = identify(std::process::id())?;
    let child_signals = ChildSignals::new()?;
    // A holder that died before it made its claim may have left a socket.
    let _ = fs::remove_file(folder.socket());
    let listener = socket::bind(&folder.socket()).map_err(failed("listen on", folder.socket()))?;
    let acceptor = Acceptor::new(listener)?;
    folder.write_claim(Some(identity.clone())).map_err(failed("write", folder.claim_file()))?;

    let mut spool = spool::Writer::new(folder);
    match agent::start(launch, folder) {
        Ok(started) => {
            spool.append(Entry::Started { holder: identity.clone(), child: started.id.clone() });
            announce("started");
            Holder::new(identity, started, spool, acceptor, child_signals).run();
        }
        Err(error) => {
            spool.append(Entry::NotStarted { error: error.to_string() });
            if spool.retry_at().is_some() {
                return Err(Error::Unrecorded(error));
            }
            spool.sync();
            announce("not started");
        }
    }
    Ok(())
}

/// Tells the launcher that the spool has the outcome. It may be gone by now, which changes nothing.
fn announce(outcome: &str) {
    let _ = writeln!(io::stdout(), "{outcome}");
    let _ = dogwatch_os::detach::release_standard_streams();
}

/// The identity of this process, or of a child that has not been reaped and may have exited.
fn identify(pid: u32) -> io::Result<ProcessId> {
    let process = Native.get(pid)?;
    process.map(|process| process.id).ok_or_else(|| io::Error::other(format!("process {pid} is not listed")))
}

fn failed(action: &'static str, path: PathBuf) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { action, path, source }
}
