//! Telling whether the person has a job's work, and deleting its branch.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Combined, JobTrees, locks};
use crate::Error;
use crate::branches::{full_ref, lines};
use crate::worktree::forget_worktree;

impl JobTrees {
    /// Those of the commits whose work is on a branch that isn't under one of the names in `own`, or was squashed into
    /// `target`. `user` is as for [`Self::scratch`].
    pub fn merged_among(
        &self,
        commits: &[&str],
        own: &[&str],
        target: Option<&str>,
        user: (&str, &str),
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
        let tip = target.map(|target| self.git.commit(&full_ref(target))).transpose()?.flatten();
        // The newest first, since a commit that was squashed took all that it holds with it.
        for commit in left.clone() {
            if let Some(tip) = &tip
                && left.contains(&commit)
                && self.was_squashed(&commit, tip, user)?
            {
                held_by.push(commit);
                left = lacked(&held_by)?;
            }
        }
        Ok(commits.iter().map(|it| (*it).to_owned()).filter(|it| !left.contains(it)).collect())
    }

    /// Each file that it changes has been just so on the way to `tip`, or merging it would change nothing.
    fn was_squashed(&self, commit: &str, tip: &str, user: (&str, &str)) -> Result<bool, Error> {
        let git = &self.git;
        let Some(base) = git.find(&["merge-base", commit, tip])? else { return Ok(false) };
        let since = git.bytes(&["rev-list", tip, &format!("^{base}"), "--"])?;
        let raw = ["diff-tree", "--stdin", "-r", "-m", "--no-commit-id", "--no-renames"];
        // Each as its new mode, its new blob and its name.
        let versions = |commits: Vec<u8>| {
            let version = |line: &str| {
                let (fields, name) = line.split_once('\t')?;
                let fields: Vec<&str> = fields.split(' ').collect();
                Some(format!("{} {} {name}", fields.get(1)?, fields.get(3)?))
            };
            let listed = git.bytes_for(&raw, commits)?;
            Ok::<BTreeSet<_>, Error>(String::from_utf8_lossy(&listed).lines().filter_map(version).collect())
        };
        if versions(format!("{commit} {base}\n").into())?.is_subset(&versions(since)?) {
            return Ok(true);
        }
        match self.combine(tip, &[commit], "", user)? {
            Combined::Merged { commit, .. } => Ok(git.changed_files(tip, &commit)?.is_empty()),
            Combined::Conflicts(_) => Ok(false),
        }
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
