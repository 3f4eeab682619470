//! One try of a check, in its holder.

use std::io;
use std::time::Duration;

use dogwatch_config::programs::Programs;
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_holder::folder::{self, Launch, RunFolder};
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool::{Mark, Reader};
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes, files};
use dogwatch_workspace::tasks::{COMMAND, TaskFolder};

use crate::runner::{clear, spawn};

/// For the moments in which a holder or a worker is starting, and so has no lock to wait on.
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);

/// A second holder for the same folder starts nothing, so this is safe after a crash.
pub fn start(run: &RunFolder, task: &TaskFolder, runtime: &tokio::runtime::Handle) -> io::Result<()> {
    files::create_private_dir(run.path())?;
    run.write_launch(&Launch {
        format: folder::FORMAT,
        program: Programs::of_daemon()?.dogwatch,
        args: vec![COMMAND.to_owned(), task.path().to_string_lossy().into_owned()],
        // The worker takes all else from its order.
        env: Default::default(),
        cwd: "/".into(),
        terminal: None,
        opening: String::new(),
        open_files: None,
        attributes: Default::default(),
    })?;
    runtime.block_on(spawn::holder(run))
}

/// Returns once the task has a result or the worker is gone.
pub fn wait(run: &RunFolder, task: &TaskFolder) -> io::Result<()> {
    let worker = loop {
        let is_held = files::try_lock(&run.lock())?.is_none();
        match entries(run).next() {
            Some(Entry::Started { child, .. }) => break child,
            Some(Entry::NotStarted { error }) => return Err(io::Error::other(error)),
            _ if is_held => std::thread::sleep(BETWEEN_LOOKS),
            _ => return task.lock().map(drop),
        }
    };
    loop {
        drop(task.lock()?);
        if task.result().is_some() || !Native.is_alive(&worker)? {
            return Ok(());
        }
        Native.wait_for_exit(&worker, BETWEEN_LOOKS);
    }
}

/// What a worker that failed has said.
pub fn last_words(run: &RunFolder) -> String {
    let words = |entry| if let Entry::Exited { last_words, .. } = entry { Some(last_words) } else { None };
    entries(run).find_map(words).unwrap_or_default()
}

/// Ends all that is left of it.
pub fn end(run: &RunFolder, marker: String) -> io::Result<()> {
    let agent =
        entries(run).find_map(|it| if let Entry::Started { child, .. } = it { Some(child) } else { None });
    let marker = Some((RUN_VARIABLE.to_owned(), marker));
    clear::clear(run, Tree { agent, marker, keepers_file: Some(run.socket()), ..Tree::default() }, &[])
        .map(drop)
}

fn entries(run: &RunFolder) -> impl Iterator<Item = Entry> {
    Reader::new(run).read(Mark::default()).unwrap_or_default().records.into_iter().map(|record| record.entry)
}
