//! A task's folder: what its worker is told, and what it leaves.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_core::{OpenTask, TaskResult};
use dogwatch_os::attributes::Attributes;
use dogwatch_os::{ProcessId, files};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ProjectSetup;

/// It holds the environment, so the file is private. The daemon writes it anew for each worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub open: OpenTask,
    pub env: BTreeMap<String, String>,
    /// The value of `DOGWATCH_RUN` in all that the worker starts.
    pub marker: String,
    pub attributes: Attributes,
    /// The limit on open files from before the daemon raised its own.
    pub open_files: Option<u64>,
    pub project: ProjectSetup,
    /// For each command of a check.
    pub timeout: Duration,
    /// The folder for all worktrees.
    pub worktrees: PathBuf,
    /// The first that is good counts.
    pub config_files: Vec<PathBuf>,
    pub log: PathBuf,
}

#[derive(Clone, Debug)]
pub struct TaskFolder(PathBuf);

impl TaskFolder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Waits until no worker is at work. None begins while the file is open.
    pub fn lock(&self) -> io::Result<File> {
        let file = files::private().open(self.0.join("lock"))?;
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| file),
            }
        }
    }

    pub fn write_order(&self, order: &Order) -> io::Result<()> {
        self.write("order.json", order)
    }

    pub(super) fn order(&self) -> io::Result<Order> {
        self.read("order.json")
    }

    /// The last one that began.
    pub fn worker(&self) -> Option<ProcessId> {
        self.read("worker.json").ok()
    }

    pub(super) fn write_worker(&self, worker: &ProcessId) -> io::Result<()> {
        self.write("worker.json", worker)
    }

    /// One that a power cut has damaged counts as none.
    pub fn result(&self) -> Option<TaskResult> {
        self.read("result.json").ok()
    }

    /// Only a check costs more to repeat than to sync.
    pub(super) fn write_result(&self, result: &TaskResult) -> io::Result<()> {
        match result {
            TaskResult::Checked { .. } => {
                files::write_durably(&self.0.join("result.json"), &serde_json::to_vec(result)?)
            }
            _ => self.write("result.json", result),
        }
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        Ok(serde_json::from_slice(&fs::read(self.0.join(name))?)?)
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let (file, draft) = (self.0.join(name), self.0.join(name).with_added_extension("new"));
        files::private().truncate(true).open(&draft)?.write_all(&serde_json::to_vec(value)?)?;
        fs::rename(draft, file)
    }
}
