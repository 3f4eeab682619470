//! The launch settings of the jobs that one request added. They can hold keys, so they are in a private file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use dogwatch_config::secrets::{HIDDEN, without_own_secrets};
use dogwatch_core::SettingsId;
use dogwatch_os::attributes::Attributes;
use dogwatch_os::files;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobSettings {
    pub env: BTreeMap<String, String>,
    pub args: Vec<String>,
    pub is_headless: bool,
    pub attributes: Attributes,
    /// Where in the repository they were added, from its top. Agents start in that folder of a worktree.
    pub folder: PathBuf,
    /// Their check as it was given, if it holds a key. Rows, prompts and pull requests have it with that hidden.
    #[serde(default)]
    pub private_check: Option<PrivateCheck>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrivateCheck {
    pub repository: PathBuf,
    pub command: String,
}

impl JobSettings {
    /// The command that is shown as `shown`. A merge runs other jobs' checks too, so it may be in another file.
    pub fn whole_check(&self, paths: &Paths, repository: &Path, shown: &str) -> String {
        let files = shown.contains(HIDDEN).then(|| std::fs::read_dir(Self::folder(paths)).ok()).flatten();
        let read =
            |file: std::fs::DirEntry| serde_json::from_slice::<Self>(&std::fs::read(file.path()).ok()?).ok();
        let others = files.into_iter().flatten().flatten().filter_map(|file| read(file)?.private_check);
        let mut known = self.private_check.clone().into_iter().chain(others);
        let found = known.find(|it| it.repository == repository && without_own_secrets(&it.command) == shown);
        found.map_or_else(|| shown.to_owned(), |check| check.command)
    }

    pub fn new_id() -> SettingsId {
        SettingsId(uuid::Uuid::new_v4().simple().to_string())
    }

    pub fn read(paths: &Paths, id: &SettingsId) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(Self::file(paths, id))?)?)
    }

    /// For git's reads and for tidying up, which must work after the file is gone.
    pub fn read_or_daemons(paths: &Paths, id: &SettingsId) -> Self {
        let text =
            |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        let daemons = |_| Self { env: std::env::vars_os().filter_map(text).collect(), ..Self::default() };
        Self::read(paths, id).unwrap_or_else(daemons)
    }

    /// Before the commit that names it.
    pub fn write(&self, paths: &Paths, id: &SettingsId) -> io::Result<()> {
        files::create_private_dir(&Self::folder(paths))?;
        files::write_durably(&Self::file(paths, id), &serde_json::to_vec(self)?)
    }

    pub fn folder(paths: &Paths) -> PathBuf {
        paths.jobs().join("settings")
    }

    pub fn file(paths: &Paths, id: &SettingsId) -> PathBuf {
        Self::folder(paths).join(format!("{}.json", id.0))
    }
}
