//! Where branches are and what they hold. Nothing is written.

use std::collections::{BTreeMap, BTreeSet};

use crate::worktree::FOR_A_TREE;
use crate::{Error, Git};

/// Well within any system's limit on a command line.
const NAMES_AT_ONCE: usize = 500;

impl Git {
    /// The commit that `name` or else `HEAD` stands for, and the local branch that it names or else the one that is
    /// checked out.
    pub fn resolve_base(&self, name: Option<&str>) -> Result<(String, Option<String>), Error> {
        // A tag of the same name would win otherwise.
        let branch = name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(name));
        if let Some(branch) = branch
            && let Some(commit) = self.branch_tips(&[branch])?.remove(branch)
        {
            return Ok((commit, Some(branch.to_owned())));
        }
        match (self.commit(name.unwrap_or("HEAD"))?, name) {
            (Some(commit), _) => Ok((commit, self.branch()?)),
            (None, Some(name)) => {
                Err(Error(format!("{name} is no branch, tag or commit of this repository")))
            }
            (None, None) => {
                Err(Error("the repository has no commit yet, and a job starts from one".to_owned()))
            }
        }
    }

    /// Untracked files count, and ignored ones don't.
    pub fn has_uncommitted_changes(&self) -> Result<bool, Error> {
        Ok(!self.bytes(&["status", "--porcelain", "--untracked-files=normal", "--no-renames"])?.is_empty())
    }

    /// The commit of each branch that has one of these names, or lies under one as `a/b` does under `a`.
    pub fn branch_tips(&self, names: &[impl AsRef<str>]) -> Result<BTreeMap<String, String>, Error> {
        let mut tips = BTreeMap::new();
        for some in names.chunks(NAMES_AT_ONCE) {
            let patterns: Vec<String> = some.iter().map(|name| full_ref(name.as_ref())).collect();
            let mut arguments = vec!["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)"];
            arguments.extend(patterns.iter().map(String::as_str));
            let listed = self.text(&arguments)?;
            let pairs = listed.lines().filter_map(|line| line.split_once(' '));
            tips.extend(pairs.map(|(commit, name)| (name.to_owned(), commit.to_owned())));
        }
        Ok(tips)
    }

    /// The commit of each of these branches. While they all exist it reads no others, of which there may be thousands.
    pub fn tips_of(&self, names: &[impl AsRef<str>]) -> Result<BTreeMap<String, String>, Error> {
        let mut tips = BTreeMap::new();
        for some in names.chunks(NAMES_AT_ONCE) {
            let names = Vec::from_iter(some.iter().map(AsRef::as_ref));
            let refs = Vec::from_iter(names.iter().map(|name| full_ref(name)));
            let arguments =
                ["show-ref", "--verify", "--hash"].into_iter().chain(refs.iter().map(String::as_str));
            match self.text(&Vec::from_iter(arguments)) {
                Ok(listed) => tips
                    .extend(names.iter().zip(listed.lines()).map(|(&name, tip)| (name.into(), tip.into()))),
                Err(_) => {
                    tips.extend(self.branch_tips(some)?.into_iter().filter(|(it, _)| names.contains(&&**it)))
                }
            }
        }
        Ok(tips)
    }

    /// Those of the commits, given by their full ids, that the branch holds. One that doesn't exist holds none.
    pub fn contained(&self, branch: &str, commits: &[impl AsRef<str>]) -> Result<BTreeSet<String>, Error> {
        let git = self.with_timeout(FOR_A_TREE);
        let asked = lines([full_ref(branch).as_str()].into_iter().chain(commits.iter().map(AsRef::as_ref)));
        let found = git.bytes_for(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], asked)?;
        let found = String::from_utf8_lossy(&found);
        let mut found = found.lines().map(|line| line.strip_suffix(" commit"));
        let Some(tip) = found.next().flatten() else { return Ok(BTreeSet::new()) };
        let mut held: BTreeSet<String> = found.flatten().map(str::to_owned).collect();
        let range = lines(held.iter().map(String::as_str).chain([format!("^{tip}").as_str()]));
        for lacked in String::from_utf8_lossy(&git.bytes_for(&["rev-list", "--stdin"], range)?).lines() {
            held.remove(lacked);
        }
        Ok(held)
    }

    /// Those of the commits whose every change since `base` is in `tip` too, as after a squash or a rebase.
    pub fn copied(&self, base: &str, tip: &str, commits: &[&str]) -> Result<BTreeSet<String>, Error> {
        let asked = String::from_iter([tip].iter().chain(commits).map(|commit| format!("{commit} {base}\n")));
        let listing = ["diff-tree", "--stdin", "-r", "--raw", "--no-renames", "--no-abbrev"];
        let listed = self.with_timeout(FOR_A_TREE).bytes_for(&listing, asked)?;
        let listed = String::from_utf8_lossy(&listed);
        // Each commit that has changes is followed by a line for each, which starts with a colon.
        let (mut changes, mut commit) = (BTreeMap::<&str, BTreeSet<&str>>::new(), "");
        for line in listed.lines() {
            match line.starts_with(':') {
                true => _ = changes.entry(commit).or_default().insert(line),
                false => commit = line,
            }
        }
        let in_tip = changes.remove(tip).unwrap_or_default();
        Ok(changes
            .into_iter()
            .filter(|(_, own)| own.is_subset(&in_tip))
            .map(|(it, _)| it.to_owned())
            .collect())
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> Result<bool, Error> {
        Ok(ancestor == of || self.find(&["merge-base", "--is-ancestor", ancestor, of])?.is_some())
    }
}

pub(crate) fn full_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(crate) fn lines<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    items.into_iter().flat_map(|item| [item, "\n"]).collect()
}
