//! Finding the checkout that has a branch.

use std::fs;
use std::path::{Path, PathBuf};

use super::JobTrees;
use crate::Error;
use crate::branches::full_ref;
use crate::checkout::line_of;

impl JobTrees {
    /// The top folder of the checkout that is on the branch, or will be again after its rebase or bisect.
    pub(crate) fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>, Error> {
        let (common, name) = (&self.main.common, full_ref(branch));
        // Git's own list takes several times as long, but only git can read a reftable.
        if self.main.has_reftable() {
            let listed = self.git.text(&["worktree", "list", "--porcelain"])?;
            let entry =
                listed.split("\n\n").find(|it| it.lines().any(|line| line == format!("branch {name}")));
            if let Some(root) = entry.and_then(|entry| entry.lines().next()?.strip_prefix("worktree ")) {
                return Ok(Some(PathBuf::from(root)).filter(|root| root.exists()));
            }
        }
        let has_it = |records: &Path| {
            let head = fs::read_to_string(records.join("HEAD")).unwrap_or_default();
            match head.trim_end().strip_prefix("ref: ").filter(|_| !self.main.has_reftable()) {
                Some(on) => on == name,
                None => ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"]
                    .iter()
                    .filter_map(|file| line_of(&records.join(file)))
                    .any(|left| left == name || left == branch),
            }
        };
        if has_it(common)
            && let Some(root) = self.main_checkout()?
        {
            return Ok(Some(root));
        }
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        let root_of =
            |records: PathBuf| records.join(line_of(&records.join("gitdir"))?).parent()?.canonicalize().ok();
        Ok(linked.map(|entry| entry.path()).filter(|records| has_it(records)).find_map(root_of))
    }

    /// `None` for a bare repository.
    fn main_checkout(&self) -> Result<Option<PathBuf>, Error> {
        if self.main.own == self.main.common && self.main.root != self.main.common {
            return Ok(Some(self.main.root.clone()));
        }
        // A submodule's records are apart from its files, and name them.
        let named = self.git.find(&["config", "--local", "--get", "core.worktree"])?;
        Ok(named.and_then(|root| self.main.common.join(root).canonicalize().ok()))
    }
}
