//! File notifications, for files that may not exist yet.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use dogwatch_core::{BatchId, JobId, SessionId};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::file_growth::FileGrowth;
use crate::report::ReportSender;

const MAX_PATHS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Interest {
    /// This variant sorts first, so range searches start from it.
    Config,
    Discovery,
    Home,
    Session(SessionId),
    Push(SessionId),
    JobBranch(JobId),
    PersonsBranch(BatchId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Unchanged,
    /// A watch has just begun, and may have missed a change since the files were last read.
    Fresh,
    /// The system refused a watch, so the caller must look from time to time.
    Partial,
}

/// It goes on collecting changes until it is read, so a busy engine's queue doesn't grow.
pub struct FileChanges(Arc<Mutex<Option<Changes>>>);

#[derive(Default)]
struct Changes {
    paths: HashSet<PathBuf>,
    /// Notifications were dropped, so anything may have changed.
    were_lost: bool,
}

impl Changes {
    fn add(&mut self, event: notify::Result<notify::Event>) {
        match event {
            Ok(event) if !event.need_rescan() && self.paths.len() < MAX_PATHS => {
                self.paths.extend(event.paths)
            }
            _ => self.were_lost = true,
        }
    }
}

/// Who waits for which path in or below a folder. It is sorted, since a thousand sessions can share a folder.
type Waiting = BTreeSet<(PathBuf, Interest)>;

pub struct Watcher {
    backend: Option<RecommendedWatcher>,
    folders: HashMap<PathBuf, Waiting>,
    interests: HashMap<Interest, Vec<(PathBuf, PathBuf)>>,
    growth: FileGrowth,
}

impl Watcher {
    pub fn new(reports: ReportSender<FileChanges>) -> Self {
        let unread: Arc<Mutex<Option<Changes>>> = Arc::default();
        let on_event = move |event: notify::Result<notify::Event>| {
            let mut changes = unread.lock().unwrap_or_else(PoisonError::into_inner);
            let is_reported = changes.is_some();
            changes.get_or_insert_default().add(event);
            if !is_reported {
                reports.send(FileChanges(unread.clone()));
            }
        };
        let backend = RecommendedWatcher::new(
            on_event,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        );
        let backend =
            backend.inspect_err(|error| tracing::error!(%error, "no file notifications; polling instead"));
        Self {
            backend: backend.ok(),
            folders: HashMap::new(),
            interests: HashMap::new(),
            growth: FileGrowth::default(),
        }
    }

    /// Replaces what `interest` waits for. Call it again after each change, since folders come and go.
    pub fn set(&mut self, interest: Interest, paths: Vec<PathBuf>) -> Coverage {
        if let (Interest::Session(session), true) = (&interest, dogwatch_os::IS_PORTABLE) {
            self.growth.set(session, &paths);
        }
        let mut wanted: Vec<(PathBuf, PathBuf)> = paths.into_iter().filter_map(nearest_folder).collect();
        let before = self.interests.remove(&interest).unwrap_or_default();
        let mut coverage = Coverage::Unchanged;
        wanted.retain(|(folder, path)| {
            let is_watched = self.folders.contains_key(folder)
                || self
                    .backend
                    .as_mut()
                    .is_some_and(|backend| backend.watch(folder, RecursiveMode::NonRecursive).is_ok());
            if !is_watched {
                coverage = Coverage::Partial;
            } else if self.folders.entry(folder.clone()).or_default().insert((path.clone(), interest.clone()))
                && coverage == Coverage::Unchanged
            {
                coverage = Coverage::Fresh;
            }
            is_watched
        });
        for (folder, path) in before.into_iter().filter(|old| !wanted.contains(old)) {
            let Some(waiting) = self.folders.get_mut(&folder) else { continue };
            waiting.remove(&(path, interest.clone()));
            if waiting.is_empty() {
                self.forget(&folder);
            }
        }
        if !wanted.is_empty() {
            self.interests.insert(interest, wanted);
        }
        coverage
    }

    /// The sessions whose files have grown without a notification.
    pub fn poll(&mut self, now: Instant) -> Vec<SessionId> {
        self.growth.poll(now)
    }

    pub fn time_to_next_poll(&self, now: Instant) -> Option<Duration> {
        self.growth.time_to_next(now)
    }

    pub fn touched_by(&mut self, FileChanges(unread): FileChanges) -> HashSet<Interest> {
        let changes = unread.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
        let mut touched = HashSet::new();
        if changes.were_lost {
            touched.extend(self.interests.keys().cloned());
        }
        for changed in changes.paths {
            if let Some((folder, waiting)) = changed.parent().and_then(|it| self.folders.get_key_value(it)) {
                touched.extend(concerned(waiting, folder, &changed).cloned());
            }
            // The folder itself was removed or replaced, and its watch may have gone with it.
            touched.extend(self.forget(&changed).into_iter().map(|(_, interest)| interest));
        }
        touched
    }

    fn forget(&mut self, folder: &Path) -> Waiting {
        let waiting = self.folders.remove(folder);
        if let (Some(backend), Some(_)) = (&mut self.backend, &waiting) {
            let _ = backend.unwatch(folder);
        }
        waiting.unwrap_or_default()
    }
}

/// Those who wait for the whole folder, for its entry that has changed, or for something below that.
fn concerned<'a>(
    waiting: &'a Waiting,
    folder: &'a Path,
    entry: &'a Path,
) -> impl Iterator<Item = &'a Interest> {
    let from = |path: &Path| waiting.range((path.to_owned(), Interest::Config)..);
    let for_folder = from(folder).take_while(move |(path, _)| path == folder);
    let for_entry = from(entry).take_while(move |(path, _)| path.starts_with(entry));
    for_folder.chain(for_entry).map(|(_, interest)| interest)
}

/// The deepest folder that exists on the way to `path`, and `path` as notifications will spell it.
fn nearest_folder(path: PathBuf) -> Option<(PathBuf, PathBuf)> {
    let existing = path.ancestors().find(|folder| folder.is_dir())?;
    let folder = existing.canonicalize().ok()?;
    let path = folder.join(path.strip_prefix(existing).ok()?);
    Some((folder, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_concerns_its_folder_itself_and_what_is_below_it_but_no_neighbour() {
        let waiting = Waiting::from([
            ("/f".into(), Interest::Home),
            ("/f/a".into(), Interest::Config),
            ("/f/a.b".into(), Interest::Config),
            ("/f/a/b".into(), Interest::Discovery),
            ("/f/ab".into(), Interest::Discovery),
        ]);
        let of = |entry| concerned(&waiting, Path::new("/f"), Path::new(entry)).cloned().collect::<Vec<_>>();
        assert_eq!(of("/f/a"), [Interest::Home, Interest::Config, Interest::Discovery]);
        assert_eq!(of("/f/a.b"), [Interest::Home, Interest::Config]);
        assert_eq!(of("/f/aa"), [Interest::Home]);
    }
}
