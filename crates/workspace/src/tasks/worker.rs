//! The hidden command that carries out one task.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_config::secrets::Secrets;
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{Task, TaskResult, plain_text};
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes};

use super::folder::TaskFolder;
use super::halt::Halt;
use super::perform::perform;

pub const COMMAND: &str = "run-task";
/// Time for git to take its lock files away.
const LEFTOVERS_GRACE: Duration = Duration::from_secs(5);
const LONGEST_FAILURE: usize = 2000;

/// It does nothing if the task has a result, so a second worker does no harm.
pub fn work(folder: PathBuf) -> io::Result<()> {
    let folder = TaskFolder::new(folder);
    let _lock = folder.lock()?;
    if folder.result().is_some() {
        return Ok(());
    }
    let mut order = folder.order()?;
    order.attributes.apply();
    if let Some(limit) = order.open_files {
        dogwatch_os::open_files::set_limit(limit);
    }
    let checks = if let Task::Check { commands, .. } = &order.open.task { &commands[..] } else { &[] };
    let secrets = Secrets::of_launch(&[order.project.command.as_slice(), checks].concat(), &order.env);
    order.env.insert(RUN_VARIABLE.to_owned(), order.marker.clone());

    if folder.worker().is_some() {
        let leftovers =
            Tree { marker: Some((RUN_VARIABLE.to_owned(), order.marker.clone())), ..Tree::default() };
        if let Some(survivor) = leftovers.end(&Native, Duration::ZERO, LEFTOVERS_GRACE)?.survivors.first() {
            let why = format!("process {} of an earlier try would not end", survivor.pid);
            return folder.write_result(&TaskResult::Failed(why));
        }
    }
    folder.write_worker(&Native.identify(std::process::id())?.ok_or(io::ErrorKind::NotFound)?)?;
    match perform(&order, &secrets) {
        Ok(result) => folder.write_result(&result),
        Err(Halt::Failed(why)) => {
            let why = secrets.blank(&plain_text(&why));
            folder
                .write_result(&TaskResult::Failed(why[..why.floor_char_boundary(LONGEST_FAILURE)].to_owned()))
        }
        Err(Halt::Killed) => Ok(()),
    }
}
