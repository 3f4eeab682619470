//! Launches that make a worktree first.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Problem, Session};

/// One step of a launch. The last is `started` or `failed`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LaunchEvent {
    /// A sentence for a person, such as where the worktree is.
    Notice {
        text: String,
    },
    /// A piece of what the project's `setup` prints, control codes included.
    Output {
        text: String,
    },
    Started {
        session: Box<Session>,
    },
    Failed {
        problem: Problem,
    },
    /// From a newer release.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// The worktree that a launch would make, by what is known without a fetch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorktreePlan {
    pub path: PathBuf,
    pub branch: WorktreeBranch,
    pub link: Vec<PathBuf>,
    pub copy: Vec<PathBuf>,
    /// With its secrets hidden.
    pub setup: Option<String>,
    pub notices: Vec<String>,
}

/// With neither `new_from` nor `tracks`, the branch exists here and is taken as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorktreeBranch {
    pub name: String,
    /// Where a new branch starts.
    pub new_from: Option<String>,
    /// The remote's branch that it is made from.
    pub tracks: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorktreeQuery {
    /// Absolute, with links resolved. Without it, the folder of all the worktrees that dogwatch makes.
    pub path: Option<PathBuf>,
}

impl std::fmt::Display for WorktreeBranch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self { name, new_from: Some(base), .. } => write!(f, "{name}, new from {base}"),
            Self { name, tracks: Some(remote), .. } => write!(f, "{name}, as {remote} has it"),
            Self { name, .. } => write!(f, "{name}, as it was"),
        }
    }
}
