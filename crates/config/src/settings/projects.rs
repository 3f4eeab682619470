//! `[projects]`. They are here and not in the repository, so that only the user's own words are run.

use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Config;
use super::values::text_of;

const MOST_FILES: usize = 256;
const LONGEST_TEXT: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    /// Where new branches start. The default is the remote's default branch, or else the current commit. Of a
    /// branch, the remote's copy is taken unless yours is ahead.
    pub base: Option<Text>,
    /// Up to 256 paths in the project, which each worktree gets a link to.
    pub link: Files,
    /// Up to 256 paths in the project, which each worktree gets a copy of.
    pub copy: Files,
    /// A shell command of up to 4 KiB that runs in each new worktree, with `DOGWATCH_PROJECT` and
    /// `DOGWATCH_BRANCH` set.
    pub setup: Option<Text>,
    /// A shell command of up to 4 KiB that exits with 0 if a job's commit is good. `--check` replaces it. It
    /// runs the agent's code outside the agent's sandbox.
    pub check: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Text(pub String);

/// Paths relative to the project, and inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>", !try_from)]
pub struct Files(pub Vec<PathBuf>);

impl Config {
    /// `directory` is a repository's main checkout, with links resolved.
    pub fn project(&self, directory: &Path) -> Project {
        let found = self.projects.iter().find(|(place, _)| place.resolved() == directory);
        found.map(|(_, project)| project.clone()).unwrap_or_default()
    }
}

impl TryFrom<String> for Text {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim() {
            text if (1..=LONGEST_TEXT).contains(&text.len()) && !text.contains('\0') => {
                Ok(Self(text.to_owned()))
            }
            _ => Err(format!("write 1 to {LONGEST_TEXT} bytes of text, or leave the key out")),
        }
    }
}

impl TryFrom<toml::Value> for Files {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let listed = if let toml::Value::Array(listed) = value { listed } else { vec![value] };
        if listed.len() > MOST_FILES {
            return Err(format!("the list is over the limit of {MOST_FILES} paths"));
        }
        listed
            .into_iter()
            .map(|value| inside(&Text::try_from(text_of(value))?.0))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn inside(text: &str) -> Result<PathBuf, String> {
    let path: PathBuf = Path::new(text).components().filter(|step| *step != Component::CurDir).collect();
    let is_plain = |step: Component| matches!(step, Component::Normal(name) if name != ".git" && name != "~");
    match path.components().all(is_plain) && path.file_name().is_some() {
        true if text.contains('*') => Err(format!("{text:?} is a pattern; name each file, or a folder")),
        true => Ok(path),
        false => Err(format!("{text:?} must be a path inside the project, such as \".env\"")),
    }
}
