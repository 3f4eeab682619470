//! The branches that dogwatch has made for sessions, and where their work goes.
//!
//! The record is in the branch's section of the repository's config, which git deletes with the branch.

use std::collections::BTreeMap;

use crate::branches::full_ref;
use crate::{Checkout, Error, Git};

/// Holds the branch's name, so that a branch which a person has renamed or copied is theirs.
const MADE: &str = "dogwatch-made";
/// The full ref of the branch that it started from.
const BASE: &str = "dogwatch-base";
/// Where `gh pr create` looks for the base of a pull request.
const GH_BASE: &str = "gh-merge-base";

impl Git {
    /// `base` is a full ref or a commit.
    pub(crate) fn note_made(&self, branch: &str, base: &str) -> Result<(), Error> {
        let set = |key, value| self.text(&["config", "--local", &format!("branch.{branch}.{key}"), value]);
        set(MADE, branch)?;
        let Some(name) = branch_in(base) else { return Ok(()) };
        set(BASE, base)?;
        if let Some(remote) = self.remotes()?.first()
            && self.default_branch(remote)?.as_deref() != Some(name)
            && self.commit(&remote.copy_of(name))?.is_some()
        {
            set(GH_BASE, name)?;
        }
        Ok(())
    }

    pub(crate) fn made_branches(&self) -> Result<Vec<String>, Error> {
        let listed = self.find(&["config", "--local", "--get-regexp", &format!(r"^branch\..*\.{MADE}$")])?;
        let entries = listed.iter().flat_map(|listed| listed.lines()).filter_map(|line| line.split_once(' '));
        let own = entries.filter(|(key, name)| *key == format!("branch.{name}.{MADE}"));
        Ok(own.map(|(_, name)| name.to_owned()).collect())
    }

    pub(crate) fn recorded_base(&self, branch: &str) -> Result<Option<String>, Error> {
        self.find(&["config", "--local", "--get", &format!("branch.{branch}.{BASE}")])
    }

    /// The short name of a branch that has all the work of `commit`, which is the tip of `branch` if there is one.
    ///
    /// It looks at the branch's base, the default branch and the one that the main checkout is on, here and as the
    /// remotes had them at the last fetch.
    pub(crate) fn merged_into(
        &self,
        checkout: &Checkout,
        branch: Option<&str>,
        commit: &str,
    ) -> Result<Option<String>, Error> {
        let base = branch.map(|branch| self.recorded_base(branch)).transpose()?.flatten();
        let mut names = Vec::from_iter(base.as_deref().and_then(branch_in).map(str::to_owned));
        for remote in self.remotes()? {
            names.extend(self.default_branch(&remote)?);
        }
        // A bare repository has no checkout to ask.
        names.extend(self.at(checkout.project()).branch().ok().flatten());
        names.extend(["main", "master"].map(str::to_owned));
        names.retain(|name| Some(name.as_str()) != branch);
        let has_it = |(tip, _): &(String, String)| self.has_work(tip, commit).unwrap_or(false);
        Ok(self.tips_everywhere(&names)?.into_iter().find(has_it).map(|(_, name)| name))
    }

    /// The commits of these branches and of the remotes' copies of them, each once, with a short name.
    pub(crate) fn tips_everywhere(&self, names: &[impl AsRef<str>]) -> Result<Vec<(String, String)>, Error> {
        let remotes = self.remotes()?;
        let refs = Vec::from_iter(names.iter().map(AsRef::as_ref).flat_map(|name| {
            std::iter::once(full_ref(name)).chain(remotes.iter().map(|remote| remote.copy_of(name)))
        }));
        let listing = ["for-each-ref", "--format=%(refname) %(objectname)"].into_iter();
        let listed = self.text(&Vec::from_iter(listing.chain(refs.iter().map(String::as_str))))?;
        let found = BTreeMap::from_iter(listed.lines().filter_map(|line| line.split_once(' ')));
        let mut tips: Vec<(String, String)> = Vec::new();
        for name in &refs {
            if let Some(&tip) = found.get(name.as_str()).filter(|&tip| tips.iter().all(|(it, _)| it != tip)) {
                tips.push((tip.to_owned(), short_ref(name).to_owned()));
            }
        }
        Ok(tips)
    }
}

/// `main` for both `refs/heads/main` and `refs/remotes/origin/main`.
pub(crate) fn branch_in(full: &str) -> Option<&str> {
    full.strip_prefix("refs/heads/").or_else(|| Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}

/// As a person would type it.
pub(crate) fn short_ref(full: &str) -> &str {
    ["refs/heads/", "refs/remotes/"].iter().find_map(|prefix| full.strip_prefix(prefix)).unwrap_or(full)
}
