//! Removing what finished sessions and jobs have left in their repositories.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewPruning {
    /// If it is in a repository, only that one is pruned. Otherwise, all that sessions, jobs and the config name.
    pub cwd: Option<PathBuf>,
    /// The others are pruned as well as the repository at `cwd`.
    pub all: bool,
    /// Saved work is removed once it is this many seconds old. The default is `history.keep`.
    pub older_than: Option<u64>,
    /// Nothing is changed.
    pub dry_run: bool,
    /// git's environment.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pruning {
    pub refs: Vec<PrunedRef>,
    /// The accepted jobs whose worktrees, branches and sessions were removed.
    pub jobs: Vec<String>,
    /// A sentence for each thing that is finished and had to be left.
    pub kept: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PrunedRef {
    /// Its main checkout.
    pub repository: PathBuf,
    /// In full, such as `refs/heads/fix`.
    pub name: String,
    /// Where it pointed. `git branch NAME COMMIT` brings it back, until git collects its garbage.
    pub commit: String,
    /// Such as "merged into main".
    pub why: String,
}
