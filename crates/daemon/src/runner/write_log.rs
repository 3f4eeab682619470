//! The writes that were made to an external run, which has no holder to remember them.

use std::path::PathBuf;
use std::{fs, io};

use dogwatch_core::WriteId;

use super::supervised::Supervised;
use crate::session_folder;

/// Only the newest writes are ever offered again.
const WRITES_REMEMBERED: usize = 64;

pub struct WriteLog {
    file: PathBuf,
    ids: Vec<u64>,
}

impl Supervised {
    pub fn write_log_file(&self) -> PathBuf {
        self.run_folder().path().join("written.json")
    }
}

impl WriteLog {
    pub fn read(file: PathBuf) -> io::Result<Self> {
        let ids = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            text => serde_json::from_slice(&text?)?,
        };
        Ok(Self { file, ids })
    }

    pub fn has(&self, WriteId(id): WriteId) -> bool {
        self.ids.contains(&id)
    }

    /// Call this before the write, so that the next daemon never repeats it after a crash.
    pub fn add(&mut self, WriteId(id): WriteId) -> io::Result<()> {
        self.ids.push(id);
        let newest = &self.ids[self.ids.len().saturating_sub(WRITES_REMEMBERED)..];
        session_folder::write(&self.file, &serde_json::to_vec(newest)?)
    }
}
