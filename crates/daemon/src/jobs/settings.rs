//! The launch settings of the jobs that one request added. They can hold keys, so they are in a private file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use dogwatch_config::Paths;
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
    /// Where in the repository they were added, from its top. Agents and checks run in that folder of a worktree.
    pub folder: PathBuf,
}

impl JobSettings {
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
