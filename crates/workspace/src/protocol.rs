//! The JSON lines between a launcher and its worker. Both are the same build, so they may change freely.
//!
//! The launcher writes a [`Request`], then an empty line for each report that waits. Closing the pipe ends the worker.

use std::path::PathBuf;

use dogwatch_api::{NewSession, WorktreePlan};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub new: NewSession,
    pub config_file: PathBuf,
    /// The folder for all worktrees.
    pub worktrees: PathBuf,
    pub is_dry_run: bool,
    /// The limit on open files from before the daemon raised its own.
    pub open_files: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Notice(String),
    Output(String),
    /// The first message, with any issue in it. Nothing has been changed yet. It waits.
    Resolved {
        message: Option<String>,
    },
    /// The end of a dry run.
    Planned(WorktreePlan),
    /// An earlier launch made this worktree. It waits.
    Reusing {
        path: PathBuf,
        branch: String,
    },
    /// The session is to start in this folder. The worker keeps its claim on the worktree until it is ended.
    Ready {
        cwd: PathBuf,
    },
    Failed(Error),
}

/// Each holds a whole sentence.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// No worktree can be made for this request.
    #[error("{0}")]
    Invalid(String),
    /// The worktree exists, but a session is working in it or its set-up failed.
    #[error("{0}")]
    Conflict(String),
    #[error("the process that prepares the worktree failed: {0}")]
    Worker(String),
}

impl From<dogwatch_git::Error> for Error {
    fn from(error: dogwatch_git::Error) -> Self {
        Self::Invalid(error.0)
    }
}
