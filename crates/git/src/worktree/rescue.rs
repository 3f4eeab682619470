//! The private folder that a worktree becomes when it is removed. What can be made again is then deleted from it,
//! so a crash or an error at any point leaves too much, and never too little.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use dogwatch_os::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::inner::within;
use super::inventory::Deletable;
use super::short_name;
use super::snapshot::write_json;
use crate::Error;

/// Beside a project's worktrees, since a rename can't leave their file system. No worktree's name has a leading dot.
pub const REMOVED: &str = ".removed";
const OWNER_ALL: u32 = 0o700;

/// On disk before the rename, for whichever daemon finishes the removal.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The repository's records.
    pub common: OsString,
    pub saved_as: Option<String>,
    pub abandoned: Vec<String>,
    pub ignored: Vec<String>,
    pub deletable: Deletable,
}

pub struct Rescue {
    pub folder: PathBuf,
}

impl Rescue {
    pub fn of(root: &Path, label: &str) -> Self {
        Self { folder: root.with_file_name(REMOVED).join(format!("{}-{label}", short_name(root))) }
    }

    /// The point of no return. After an error the worktree is where it was.
    pub fn begin(&self, root: &Path, plan: &Plan) -> Result<(), Error> {
        let above = root.with_file_name(REMOVED);
        files::create_private_dir(&above).map_err(Error::at(&above))?;
        write_json(&self.plan_file(), plan)?;
        fs::rename(root, &self.folder).map_err(|error| {
            let _ = fs::remove_file(self.plan_file());
            Error(format!("it can't be moved to {}: {error}", above.display()))
        })?;
        // Otherwise a power cut could bring it back to its place with files missing.
        let _ = File::open(above).and_then(|folder| folder.sync_all());
        Ok(())
    }

    pub fn plan(&self) -> Option<Plan> {
        serde_json::from_slice(&fs::read(self.plan_file()).ok()?).ok()
    }

    pub fn finish(&self, deletable: &Deletable) {
        let is_doomed = |path: &Path, file: &Metadata| {
            deletable.caches.contains(within(path, &self.folder).as_os_str()) || deletable.files.has(file)
        };
        if let Ok(folder) = self.folder.symlink_metadata() {
            let _ = delete(&self.folder, folder.dev(), &is_doomed);
            // This also starts the time for which it is kept.
            let _ = fs::set_permissions(&self.folder, Permissions::from_mode(OWNER_ALL));
        }
        let _ = fs::remove_file(self.plan_file());
    }

    /// What is left in it, and the folders that can't be read.
    pub fn files(&self) -> Vec<String> {
        let entries = WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        let paths = entries.filter_map(|entry| match entry {
            Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
            Err(error) => error.path().filter(|_| error.depth() > 0).map(Path::to_owned),
        });
        paths.map(|path| within(&path, &self.folder).to_string_lossy().into_owned()).collect()
    }

    fn plan_file(&self) -> PathBuf {
        self.folder.with_added_extension("plan")
    }
}

/// Deletes what was rescued from the worktrees in `home` before `oldest`, except by removals with these labels.
pub fn expire_rescued(home: &Path, oldest: Timestamp, under_way: &[String]) -> Vec<Error> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let expire = |entry: fs::DirEntry| {
        let (path, name, found) = (entry.path(), entry.file_name(), entry.metadata().ok()?);
        let is_under_way = under_way.iter().any(|label| name.to_string_lossy().contains(label));
        (found.ctime() < oldest.as_second() && !is_under_way).then_some(())?;
        delete(&path, found.dev(), &|_, _| true).map_err(Error::at(&path)).err()
    };
    entries(home).flat_map(|project| entries(&project.path().join(REMOVED))).filter_map(expire).collect()
}

/// Deletes what is deletable at or below `path`, and pipes, sockets and empty folders. It goes on after an error,
/// follows no link, and stays on `device`.
fn delete(path: &Path, device: u64, is_doomed: &dyn Fn(&Path, &Metadata) -> bool) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    let goes_whole = is_doomed(path, &found);
    if !found.is_dir() {
        let holds_data = found.is_file() || found.is_symlink();
        return if goes_whole || !holds_data { fs::remove_file(path) } else { Ok(()) };
    }
    if found.dev() != device {
        return Err(io::ErrorKind::CrossesDevices.into());
    }
    // Go's module cache and Bazel's output are read-only.
    if found.mode() & OWNER_ALL != OWNER_ALL {
        let _ = fs::set_permissions(path, Permissions::from_mode(found.mode() | OWNER_ALL));
    }
    let is_doomed: &dyn Fn(&Path, &Metadata) -> bool = if goes_whole { &|_, _| true } else { is_doomed };
    let entries: Vec<_> = fs::read_dir(path)?.collect();
    let mut result = Ok(());
    for entry in entries {
        result = result.and(entry.and_then(|entry| delete(&entry.path(), device, is_doomed)));
    }
    result.and_then(|()| fs::remove_dir(path))
}
