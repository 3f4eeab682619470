//! A session's own changes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::jobs::JobText;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DiffQuery {
    /// Has the contents of binary files in the text, as `git apply` needs them.
    pub binary: bool,
    /// Gives `files` in place of the text.
    pub stat: bool,
}

/// A session's changes in its repository. For a job's session they are the job's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionDiff {
    #[serde(flatten)]
    pub diff: JobText,
    /// A phrase for what they are measured from, such as `HEAD` or `main at 1f2e3d4`.
    pub base: String,
    /// Sentences on what was left out, and on what can't be told from the session's own changes.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<FileStat>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileStat {
    pub path: String,
    pub renamed_from: Option<String>,
    /// These two are null for a binary file.
    pub insertions: Option<u64>,
    pub deletions: Option<u64>,
}
