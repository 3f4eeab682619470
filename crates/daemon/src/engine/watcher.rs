//! File notifications, for files that may not exist yet.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_core::SessionId;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::Handle;

/// An editor saves in several steps, and the first can leave the file empty.
const FOR_AN_EDITOR: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Interest {
    Config,
    Discovery,
    Home,
    Session(SessionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Unchanged,
    /// A watch has just begun, and may have missed a change since the files were last read.
    Fresh,
    /// The system refused a watch, so the caller must look from time to time.
    Partial,
}

pub struct Watcher {
    backend: Option<RecommendedWatcher>,
    /// For each watched folder: who waits for which path in or below it.
    folders: HashMap<PathBuf, HashSet<(Interest, PathBuf)>>,
    interests: HashMap<Interest, Vec<(PathBuf, PathBuf)>>,
}

impl Watcher {
    pub fn new(handle: Handle) -> Self {
        let on_event = move |event: notify::Result<notify::Event>| {
            let paths = event.ok().filter(|event| !event.need_rescan()).map(|event| event.paths);
            handle.post(move |engine| {
                for interest in engine.watcher.touched_by(paths) {
                    if interest == Interest::Config {
                        let handle = engine.handle.clone();
                        engine.runtime.spawn(async move {
                            tokio::time::sleep(FOR_AN_EDITOR).await;
                            handle.post(|engine| engine.wake(interest));
                        });
                    } else {
                        engine.wake(interest);
                    }
                }
            });
        };
        let backend = RecommendedWatcher::new(
            on_event,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        );
        let backend =
            backend.inspect_err(|error| tracing::error!(%error, "no file notifications; polling instead"));
        Self { backend: backend.ok(), folders: HashMap::new(), interests: HashMap::new() }
    }

    /// Replaces what `interest` waits for. Call it again after each change, since folders come and go.
    pub fn set(&mut self, interest: Interest, paths: Vec<PathBuf>) -> Coverage {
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
            } else if self.folders.entry(folder.clone()).or_default().insert((interest.clone(), path.clone()))
                && coverage == Coverage::Unchanged
            {
                coverage = Coverage::Fresh;
            }
            is_watched
        });
        for (folder, path) in before.into_iter().filter(|old| !wanted.contains(old)) {
            let Some(waiting) = self.folders.get_mut(&folder) else { continue };
            waiting.remove(&(interest.clone(), path));
            if waiting.is_empty() {
                self.forget(&folder);
            }
        }
        if !wanted.is_empty() {
            self.interests.insert(interest, wanted);
        }
        coverage
    }

    /// `None` means that events were lost, so anything may have changed.
    fn touched_by(&mut self, changed: Option<Vec<PathBuf>>) -> HashSet<Interest> {
        let Some(changed) = changed else { return self.interests.keys().cloned().collect() };
        let mut touched = HashSet::new();
        for changed in changed {
            let waiting = changed.parent().and_then(|folder| self.folders.get(folder)).into_iter().flatten();
            let concerned =
                waiting.filter(|(_, path)| path.starts_with(&changed) || changed.starts_with(path));
            touched.extend(concerned.map(|(interest, _)| interest.clone()));
            // The folder itself was removed or replaced, and its watch may have gone with it.
            touched.extend(self.forget(&changed).into_iter().map(|(interest, _)| interest));
        }
        touched
    }

    fn forget(&mut self, folder: &Path) -> HashSet<(Interest, PathBuf)> {
        let waiting = self.folders.remove(folder);
        if let (Some(backend), Some(_)) = (&mut self.backend, &waiting) {
            let _ = backend.unwatch(folder);
        }
        waiting.unwrap_or_default()
    }
}

/// The deepest folder that exists on the way to `path`, and `path` as notifications will spell it.
fn nearest_folder(path: PathBuf) -> Option<(PathBuf, PathBuf)> {
    let existing = path.ancestors().find(|folder| folder.is_dir())?;
    let folder = existing.canonicalize().ok()?;
    let path = folder.join(path.strip_prefix(existing).ok()?);
    Some((folder, path))
}
