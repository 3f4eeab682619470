//! Polling files for growth, on systems whose notifications don't report it.
//!
//! macOS reports a write only when the file is closed, and Codex keeps its history open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dogwatch_core::SessionId;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct FileGrowth {
    /// `None` until the first poll, which counts as a change since the file may have grown after it was read.
    lengths: HashMap<SessionId, HashMap<PathBuf, Option<u64>>>,
    polled_at: Option<Instant>,
}

impl FileGrowth {
    /// Replaces what the session waits for. Folders, and files that aren't there yet, are left to notifications.
    pub fn set(&mut self, session: &SessionId, paths: &[PathBuf]) {
        let before = self.lengths.remove(session).unwrap_or_default();
        let files = paths.iter().filter(|path| path.is_file());
        let lengths: HashMap<_, _> =
            files.map(|file| (file.clone(), before.get(file).copied().flatten())).collect();
        if !lengths.is_empty() {
            self.lengths.insert(session.clone(), lengths);
        }
    }

    /// The sessions whose files have changed in length, if a poll is due.
    pub fn poll(&mut self, now: Instant) -> Vec<SessionId> {
        if self.time_to_next(now) != Some(Duration::ZERO) {
            return Vec::new();
        }
        self.polled_at = Some(now);
        let mut changed = Vec::new();
        for (session, files) in &mut self.lengths {
            for (file, known) in files {
                let length = file.metadata().ok().map(|file| file.len());
                changed.extend((std::mem::replace(known, length) != length).then(|| session.clone()));
            }
        }
        changed
    }

    pub fn time_to_next(&self, now: Instant) -> Option<Duration> {
        let left = |at: Instant| (at + POLL_INTERVAL).saturating_duration_since(now);
        (!self.lengths.is_empty()).then(|| self.polled_at.map_or(Duration::ZERO, left))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_write_to_a_file_that_stays_open_is_noticed_once() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let (mut growth, session, start) = (FileGrowth::default(), SessionId("s".to_owned()), Instant::now());
        let paths = [file.path().to_owned()];
        let mut changes_at = |round: u32| {
            growth.set(&session, &paths);
            growth.poll(start + POLL_INTERVAL * round).len()
        };
        assert_eq!((changes_at(0), changes_at(1)), (1, 0));
        file.write_all(b"a line\n").unwrap();
        assert_eq!((changes_at(2), changes_at(3)), (1, 0));

        growth.set(&session, &[]);
        assert_eq!(growth.time_to_next(start), None);
    }
}
