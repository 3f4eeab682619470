//! A session's changes, and the commit that they are measured from.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;

use crate::branches::full_ref;
use crate::diff::FOR_A_DIFF;
use crate::isolated::isolate;
use crate::jobs::git_in;
use crate::worktree::is_unchanged_import;
use crate::{Checkout, Diff, Error, Git};

/// How the first entry of a branch's reflog begins.
const CREATED_FROM: &str = "branch: Created from ";

/// What a diff is measured from.
#[derive(Clone, Debug, PartialEq)]
pub enum DiffBase {
    /// The repository has no commit, or none but the session's.
    Nothing,
    Head,
    /// The last commit before the session's own.
    Commit(String),
    /// Where the session's branch left this one.
    Branch {
        name: String,
        commit: String,
    },
}

impl Checkout {
    /// Its files as they are now, untracked ones too. In a worktree that dogwatch made, they are compared with where the
    /// branch left its base. In any other checkout, with the commit before those that were made there after `since`.
    /// No program that the repository names is run. `scratch` is a folder that no agent can write to.
    pub fn diff_since(
        &self,
        git: &Git,
        since: Timestamp,
        longest: usize,
        scratch: &Path,
    ) -> Result<(Diff, DiffBase), Error> {
        // To fetch a missing object, git would run whatever the config says.
        let git = git.within(FOR_A_DIFF).with("GIT_NO_LAZY_FETCH", "1").with("GIT_ALLOW_PROTOCOL", "");
        let (project, git, made_for) = (git.at(self.project()), git_in(&git, self), self.made_for());
        let head = git.commit("HEAD")?;
        let base = match (&head, &made_for) {
            (None, _) => DiffBase::Nothing,
            (Some(_), Some(branch)) if let Some(base) = self.base_of(&git, &project, branch)? => base,
            (Some(_), _) => git.before_own_commits(since)?,
        };
        let start = match &base {
            DiffBase::Nothing => git.empty_tree()?,
            DiffBase::Head => "HEAD".to_owned(),
            DiffBase::Commit(commit) | DiffBase::Branch { commit, .. } => commit.clone(),
        };
        let is_import = |path: &Path| made_for.is_some() && is_unchanged_import(self, path);
        let (git, _folder) = isolate(&git, self, head.as_deref(), scratch)?;
        Ok((git.diff_of_files(&start, &BTreeSet::new(), is_import, longest)?, base))
    }

    /// Git doesn't record a branch's base, and a merge or a rebase moves it. So of the branches that may be the base,
    /// this takes the one that leaves the branch with the fewest commits of its own.
    fn base_of(&self, git: &Git, project: &Git, branch: &str) -> Result<Option<DiffBase>, Error> {
        let remotes = git.remotes()?;
        let is_itself = |name: &str| {
            short_name(name) == branch
                || remotes.iter().any(|it| short_name(name) == short_name(&it.copy_of(branch)))
        };
        let (first_commit, source) = git.creation_of(branch).filter(|(_, source)| !is_itself(source)).unzip();
        let mut names = Vec::from_iter(source.filter(|source| source != "HEAD"));
        if let Some(remote) = remotes.first() {
            names.extend(git.default_branch(remote)?.map(|name| remote.copy_of(&name)));
        }
        // A bare repository has no checkout to ask.
        names.extend(project.branch().ok().flatten().map(|name| full_ref(&name)));
        names.retain(|name| !is_itself(name));

        let mut nearest: Option<(String, Option<&String>)> = None;
        let candidates =
            names.iter().map(|name| (name, Some(name))).chain(first_commit.iter().map(|it| (it, None)));
        for (candidate, name) in candidates {
            let Some(tip) = git.commit(candidate).ok().flatten() else { continue };
            let Some(fork) = git.fork_point(self, &tip)? else { continue };
            match &nearest {
                Some((known, _)) if *known == fork || !git.is_ancestor(known, &fork)? => {}
                _ => nearest = Some((fork, name)),
            }
        }
        Ok(nearest.map(|(commit, name)| match name {
            Some(name) => DiffBase::Branch { name: short_name(name).to_owned(), commit },
            None => DiffBase::Commit(commit),
        }))
    }
}

impl Git {
    /// Where the checkout's history left that of `other`. In the middle of a merge, its files already have both sides.
    pub(crate) fn fork_point(&self, checkout: &Checkout, other: &str) -> Result<Option<String>, Error> {
        let merging = checkout.own.join("MERGE_HEAD").exists().then_some("MERGE_HEAD");
        self.find(&Vec::from_iter(["merge-base", other, "HEAD"].into_iter().chain(merging)))
    }

    /// The branch's first commit and the name that it was made from, for as long as its reflog has them.
    fn creation_of(&self, branch: &str) -> Option<(String, String)> {
        let log =
            ["log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", &full_ref(branch), "--"];
        let log = self.text(&log).ok()?;
        let (commit, entry) = log.lines().last()?.split_once(' ')?;
        Some((commit.to_owned(), entry.strip_prefix(CREATED_FROM)?.to_owned()))
    }

    /// `HEAD` if other people's commits lie among them, since no one commit then lacks only these.
    fn before_own_commits(&self, since: Timestamp) -> Result<DiffBase, Error> {
        let own = self.own_commits(self.branch()?.as_deref(), since)?;
        Ok(match self.start_of(&own)? {
            Some(start) if start == "HEAD" => DiffBase::Head,
            Some(start) => DiffBase::Commit(start),
            None if self.is_exactly("HEAD", &own.commits)? => DiffBase::Nothing,
            None => DiffBase::Head,
        })
    }
}

fn short_name(name: &str) -> &str {
    ["refs/heads/", "refs/remotes/"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}
