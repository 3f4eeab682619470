//! What the service runs, in terms that suit either manager.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_config::variables::HOME_VARIABLE;
use uuid::Uuid;

use super::Role;
use crate::client::connection::vendor_homes;
use crate::failure::{Failure, Outcome};

pub const STAMP_START: &str = "Written by `dogwatch service install` for the home";
const FOLDER_VARIABLES: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"];

/// Its texts have no control characters.
pub struct Definition {
    pub stamp: String,
    pub program: String,
    /// Those that decide where the daemon's files and the agents' are. `None` is one that must not be set.
    pub variables: Vec<(&'static str, Option<String>)>,
    pub log: String,
}

impl Definition {
    pub fn from_environment(paths: &Paths, role: Role) -> Outcome<Self> {
        let home = (HOME_VARIABLE, paths.home.clone().map(PathBuf::into_os_string));
        let folders =
            FOLDER_VARIABLES.map(|name| (name, env::var_os(name).filter(|value| !value.is_empty())));
        let variables = folders.into_iter().chain([home]).chain(vendor_homes());
        Ok(Self {
            stamp: stamp(paths),
            program: program(paths)?,
            variables: variables
                .map(|(name, value)| Ok((name, value.map(plain_text).transpose()?)))
                .collect::<Outcome<_>>()?,
            log: plain_text(role.log(paths))?,
        })
    }
}

/// The kept copy, since a package manager removes the installed one.
pub fn program(paths: &Paths) -> Outcome<String> {
    plain_text(Programs::kept(paths).dogwatch)
}

/// The comment by which a file is known as ours. It holds a hash, since a path could end the comment.
pub fn stamp(paths: &Paths) -> String {
    let home = Uuid::new_v5(&Uuid::NAMESPACE_URL, resolved(&paths.state).as_os_str().as_encoded_bytes());
    format!("{STAMP_START} {}.", home.simple())
}

/// One spelling for a folder, whether it exists yet or not.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_owned(),
    })
}

fn plain_text(path: impl AsRef<OsStr>) -> Outcome<String> {
    let path = path.as_ref();
    path.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned).ok_or_else(|| {
        Failure::new(format!("a service can't use {path:?}; choose a UTF-8 path without control characters"))
    })
}
