//! Where the records of tasks are, and how their processes are known.

use std::fs;
use std::path::PathBuf;

use dogwatch_config::Paths;
use dogwatch_core::{ProcessId, TaskId};
use dogwatch_holder::folder::RunFolder;
use dogwatch_workspace::tasks::TaskFolder;

/// No session has this id.
const MARKER_START: &str = "task.";

/// A check's output.
pub fn log_file(paths: &Paths, task: &TaskId) -> PathBuf {
    logs_folder(paths).join(format!("{task}.log"))
}

pub fn logs_folder(paths: &Paths) -> PathBuf {
    paths.jobs().join("logs")
}

pub fn folder(paths: &Paths, task: &TaskId) -> TaskFolder {
    TaskFolder::new(paths.jobs().join("tasks").join(&task.0))
}

pub fn with_folders(paths: &Paths) -> Vec<TaskId> {
    let folders = fs::read_dir(paths.jobs().join("tasks")).into_iter().flatten().flatten();
    folders.filter_map(|folder| folder.file_name().into_string().ok()).map(TaskId).collect()
}

/// The holder's folder for one try of a check. They count from 1.
pub fn run_folder(folder: &TaskFolder, number: u32) -> RunFolder {
    RunFolder::new(folder.path().join(number.to_string()))
}

/// The number of the last try of a check, or 0.
pub fn tries(folder: &TaskFolder) -> u32 {
    (1..).take_while(|&number| run_folder(folder, number).path().exists()).last().unwrap_or(0)
}

/// It names the state folder too, since a check may start a dogwatch of its own, to which it is a person.
pub fn marker(paths: &Paths, task: &TaskId) -> String {
    format!("{MARKER_START}{task}@{}", paths.state.display())
}

pub fn is_marker(paths: &Paths, marker: &str) -> bool {
    let state = marker.strip_prefix(MARKER_START).and_then(|rest| rest.split_once('@'));
    state.is_some_and(|(_, state)| state == paths.state.to_string_lossy())
}

/// The workers and holders. Each is on record before it starts anything, whichever daemon started it.
pub fn root_processes(paths: &Paths) -> Vec<ProcessId> {
    let roots = |task: TaskId| {
        let folder = folder(paths, &task);
        let claim = run_folder(&folder, tries(&folder)).claim().ok().flatten();
        [folder.worker(), claim.and_then(|claim| claim.holder)]
    };
    with_folders(paths).into_iter().flat_map(roots).flatten().collect()
}
