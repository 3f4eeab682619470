//! What a project's config has done to each new worktree.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use dogwatch_config::Project;
use dogwatch_git::{Checkout, Git, ImportMode};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectSetup {
    pub link: Vec<PathBuf>,
    pub copy: Vec<PathBuf>,
    pub command: Option<String>,
}

impl ProjectSetup {
    pub fn of(project: &Project) -> Self {
        let command = project.setup.as_ref().map(|setup| setup.0.clone());
        Self { link: project.link.0.clone(), copy: project.copy.0.clone(), command }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.link.is_empty() && self.copy.is_empty() && self.command.is_none()
    }

    /// Brings in the project's files, and returns the warnings.
    pub(crate) fn import(&self, git: &Git, checkout: &Checkout) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        for (paths, how) in [(&self.link, ImportMode::Link), (&self.copy, ImportMode::Copy)] {
            for path in paths {
                warnings.extend(checkout.import_untracked(git, path, how).map_err(|error| error.0)?);
            }
        }
        Ok(warnings)
    }

    /// `branch` is empty for a worktree that has none.
    pub(crate) fn shell(
        &self,
        checkout: &Checkout,
        branch: &str,
        env: &BTreeMap<String, String>,
    ) -> Option<Command> {
        let mut shell = shell(self.command.as_ref()?, &checkout.root, env);
        shell.env("DOGWATCH_PROJECT", checkout.project()).env("DOGWATCH_BRANCH", branch);
        Some(shell)
    }

    /// Has `run` run the project's `setup`, if there is one.
    pub(crate) fn run(
        &self,
        checkout: &Checkout,
        branch: &str,
        env: &BTreeMap<String, String>,
        run: impl FnOnce(Command) -> io::Result<ExitStatus>,
    ) -> Result<(), String> {
        match self.shell(checkout, branch, env).map(run) {
            Some(Err(error)) => Err(format!("can't run the project's `setup`: {error}")),
            Some(Ok(status)) if !status.success() => Err(format!("the project's `setup` failed ({status})")),
            Some(Ok(_)) | None => Ok(()),
        }
    }
}

pub(crate) fn shell(script: &str, directory: &Path, env: &BTreeMap<String, String>) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).current_dir(directory).env_clear().envs(env).env("PWD", directory);
    shell
}

/// That folder of the worktree, or its top if it has no such folder.
pub fn folder_in(worktree: &Path, folder: &Path) -> PathBuf {
    let is_inside = |folder: &PathBuf| {
        folder.canonicalize().is_ok_and(|folder| folder.is_dir() && folder.starts_with(worktree))
    };
    Some(worktree.join(folder).components().collect())
        .filter(is_inside)
        .unwrap_or_else(|| worktree.to_owned())
}
