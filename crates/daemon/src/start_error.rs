//! Why a daemon could not start.

use std::io;
use std::path::PathBuf;

use dogwatch_config::ConfigError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("a daemon is already running for {}", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("{0}")]
    Config(#[from] ConfigError),
    #[error("can't open the database {}: {cause}", path.display())]
    Database { path: PathBuf, cause: dogwatch_store::Error },
    #[error("can't use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}
