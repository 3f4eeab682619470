//! Shows the logs of a failed test before they vanish with its sandbox.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, process, thread};

const TAIL_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Evidence(Mutex<Vec<PathBuf>>);

impl Evidence {
    pub(super) fn add(&self, path: PathBuf) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(path);
    }

    /// Runs `test`. A stuck thread can't be unwound, so after `limit` this shows the logs and exits.
    pub(super) fn show_if_stuck<T>(&self, limit: Duration, test: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_running, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                if finished.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    eprintln!("the test is still running after {limit:?}");
                    self.show();
                    process::exit(1);
                }
            });
            test()
        })
    }

    fn show(&self) {
        for path in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            show_tail(path);
        }
    }
}

impl Drop for Evidence {
    fn drop(&mut self) {
        if thread::panicking() {
            self.show();
        }
    }
}

fn show_tail(path: &Path) {
    if let Ok(entries) = fs::read_dir(path) {
        // Reading a FIFO would block, and a link could lead in a circle.
        let is_plain = |kind: fs::FileType| kind.is_file() || kind.is_dir();
        for entry in entries.flatten().filter(|entry| entry.file_type().is_ok_and(is_plain)) {
            show_tail(&entry.path());
        }
        return;
    }
    let tail = match fs::read(path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]).into_owned(),
        Err(error) => format!("({error})"),
    };
    eprintln!("--- the end of {} ---\n{tail}", path.display());
}
