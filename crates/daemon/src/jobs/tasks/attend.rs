//! Seeing one task through to its result, with as many workers as that takes.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_core::{OpenTask, Task, TaskId, TaskResult};
use dogwatch_workspace::ProjectSetup;
use dogwatch_workspace::tasks::{COMMAND, Order, TaskFolder};

use super::{held, places};
use crate::jobs::settings::JobSettings;
use crate::runner::launch::is_dropped;

const MOST_TRIES: u32 = 4;
/// The HTTP client reads these from its own process, and the forge is to be reached as the person would reach it.
const TLS_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

pub struct Attendant {
    paths: Paths,
    id: TaskId,
    folder: TaskFolder,
    /// Held while a holder is started, so that none starts after the check has been ended.
    is_withdrawn: Mutex<bool>,
}

impl Attendant {
    pub fn new(paths: Paths, id: TaskId) -> Self {
        Self { folder: places::folder(&paths, &id), paths, id, is_withdrawn: Mutex::new(false) }
    }

    /// Blocks until there is a result. `None` if the task was withdrawn.
    pub fn see_through(
        &self,
        open: OpenTask,
        project: ProjectSetup,
        timeout: Duration,
        runtime: &tokio::runtime::Handle,
    ) -> Option<TaskResult> {
        let outcome = self.order(open, project, timeout).and_then(|order| {
            // The task is repeated if a power cut takes this folder, so it isn't synced.
            DirBuilder::new().recursive(true).mode(0o700).create(self.folder.path())?;
            self.folder.write_order(&order)?;
            if order.open.is_check() { self.run_check(runtime) } else { self.run_git(&order) }
        });
        let result = outcome.unwrap_or_else(|error| TaskResult::Failed(error.to_string()));
        (!*self.is_withdrawn()).then_some(result)
    }

    fn order(&self, mut open: OpenTask, project: ProjectSetup, timeout: Duration) -> io::Result<Order> {
        let paths = &self.paths;
        let settings = JobSettings::read(paths, &open.settings).map_err(|error| {
            let file = JobSettings::file(paths, &open.settings);
            io::Error::other(format!("can't read the job's launch settings, {}: {error}", file.display()))
        })?;
        if let Task::Check { commands, .. } = &mut open.task {
            commands.iter_mut().for_each(|it| *it = settings.whole_check(paths, &open.repository, it));
        }
        let JobSettings { mut env, attributes, .. } = settings;
        env.retain(|name, _| !is_dropped(name));
        Ok(Order {
            open,
            env,
            marker: places::marker(paths, &self.id),
            attributes,
            open_files: dogwatch_os::open_files::inherited_limit(),
            project,
            timeout,
            worktrees: paths.worktrees.clone(),
            config_files: vec![paths.config.clone(), paths.last_good_config()],
            log: places::log_file(paths, &self.id),
        })
    }

    /// A worker waits for an earlier daemon's, and does nothing if that leaves a result.
    fn run_git(&self, order: &Order) -> io::Result<TaskResult> {
        let mut last_words = String::new();
        for _ in 0..MOST_TRIES {
            let mut worker = Command::new(Programs::of_daemon()?.dogwatch);
            worker.arg(COMMAND).arg(self.folder.path()).current_dir("/").stdout(Stdio::null());
            worker.envs(TLS_VARIABLES.iter().filter_map(|&name| Some((name, order.env.get(name)?))));
            last_words = String::from_utf8_lossy(&worker.output()?.stderr).into_owned();
            if let Some(result) = self.folder.result() {
                return Ok(result);
            }
        }
        Err(gave_up("the work in git", &last_words))
    }

    /// Each try has a folder, so they are counted across daemons and reboots.
    fn run_check(&self, runtime: &tokio::runtime::Handle) -> io::Result<TaskResult> {
        if let Some(result) = self.folder.result() {
            return Ok(result);
        }
        let mut number = places::tries(&self.folder).max(1);
        loop {
            let run = places::run_folder(&self.folder, number);
            let is_withdrawn = self.is_withdrawn();
            if *is_withdrawn {
                return Err(io::ErrorKind::Interrupted.into());
            }
            if !run.claim_file().exists() {
                held::start(&run, &self.folder, runtime)
                    .map_err(|error| io::Error::other(format!("the check's holder didn't start: {error}")))?;
            }
            drop(is_withdrawn);
            held::wait(&run, &self.folder)?;
            if let Some(result) = self.folder.result() {
                return Ok(result);
            }
            held::end(&run, places::marker(&self.paths, &self.id))?;
            if number >= MOST_TRIES {
                return Err(gave_up("the check", &held::last_words(&run)));
            }
            number += 1;
        }
    }

    /// Ends a check, waits for any other task, and deletes the folder. `thread` is the one that sees it through.
    pub fn withdraw(&self, thread: Option<JoinHandle<()>>) {
        *self.is_withdrawn() = true;
        let tries = places::tries(&self.folder);
        if tries > 0
            && let Err(error) =
                held::end(&places::run_folder(&self.folder, tries), places::marker(&self.paths, &self.id))
        {
            // The folder stays, so the next daemon tries again.
            return tracing::error!(%error, "can't end the check {}", self.id);
        }
        let _ = thread.map(JoinHandle::join);
        let Ok(_idle) = self.folder.lock() else { return };
        if self.folder.result().is_none() {
            let _ = fs::remove_file(places::log_file(&self.paths, &self.id));
        }
        if let Err(error) = fs::remove_dir_all(self.folder.path()) {
            tracing::error!(%error, "can't delete {}", self.folder.path().display());
        }
    }

    fn is_withdrawn(&self) -> MutexGuard<'_, bool> {
        self.is_withdrawn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn gave_up(what: &str, last_words: &str) -> io::Error {
    io::Error::other(match last_words.trim() {
        "" => format!("{what} was killed {MOST_TRIES} times, perhaps for lack of memory"),
        words => format!("{what} couldn't be done: {words}"),
    })
}
