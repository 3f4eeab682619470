//! Telling whether the person has a job's work, and deleting its branch.

use std::collections::BTreeSet;
use std::path::Path;

use super::{JobTrees, locks};
use crate::Error;
use crate::branches::{full_ref, lines};
use crate::worktree::forget_worktree;

impl JobTrees {
    /// Those of the commits whose work is on a branch that isn't under one of the names in `own`, or was squashed into
    /// `target` or a remote's copy of it.
    pub fn merged_among(
        &self,
        commits: &[&str],
        own: &[&str],
        target: Option<&str>,
    ) -> Result<BTreeSet<String>, Error> {
        let mut held_by: Vec<String> = own.iter().map(|name| format!("--exclude={name}/*")).collect();
        held_by.push("--branches".to_owned());
        let lacked = |held_by: &[String]| {
            let mut arguments = vec!["rev-list", "--topo-order", "--ignore-missing", "--stdin", "--not"];
            arguments.extend(held_by.iter().map(String::as_str));
            let listed = self.git.bytes_for(&arguments, lines(commits.iter().copied()))?;
            let (listed, asked) = (String::from_utf8_lossy(&listed), BTreeSet::from_iter(commits));
            Ok::<_, Error>(Vec::from_iter(listed.lines().filter(|it| asked.contains(it)).map(str::to_owned)))
        };
        let mut left = lacked(&held_by)?;
        let tips = target.map(|target| self.git.tips_everywhere(&[target])).transpose()?.unwrap_or_default();
        // The newest first, since a commit that was squashed took all that it holds with it.
        for commit in left.clone() {
            let has_it = |(tip, _): &(String, String)| self.git.has_work(tip, &commit).unwrap_or(false);
            if left.contains(&commit) && tips.iter().any(has_it) {
                held_by.push(commit);
                left = lacked(&held_by)?;
            }
        }
        Ok(commits.iter().map(|it| (*it).to_owned()).filter(|it| !left.contains(it)).collect())
    }

    /// Has git forget a worktree whose folder is gone. `merged` is a commit that needs no keeping.
    pub fn forget(&self, worktree: &Path, merged: Option<&str>) -> Result<(), Error> {
        forget_worktree(&self.git, &self.main.common, worktree, merged).map(drop)
    }

    /// Refuses one that has left `tip`, or is checked out.
    pub fn delete_branch(&self, branch: &str, tip: &str) -> Result<(), Error> {
        if let Some(root) = self.checkout_of(branch)? {
            return Err(Error(format!("the branch {branch} is checked out in {}", root.display())));
        }
        let name = full_ref(branch);
        locks::clear_of_ref(&self.main.common, &name);
        self.git.text(&["update-ref", "--no-deref", "-d", &name, tip]).map(drop)
    }
}
