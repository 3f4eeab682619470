//! Deleting the merged branches and the old saved work of sessions. It blocks, and can be repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dogwatch_api::{PrunedRef, Pruning};
use dogwatch_config::abbreviate_home;
use dogwatch_core::{Jobs, Session, as_typed};
use dogwatch_git::{Checkout, Error, JobTrees};
use jiff::Timestamp;

pub struct Leftovers<'a> {
    pub sessions: &'a [Session],
    pub jobs: &'a Jobs,
    /// The folder of all worktrees.
    pub home: &'a Path,
    pub env: &'a BTreeMap<String, String>,
    pub saved_before: Timestamp,
    pub is_dry_run: bool,
}

impl Leftovers<'_> {
    /// Those of sessions, of jobs, of worktrees that were kept, and around the directories in `named`.
    pub fn repositories(&self, named: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
        let inside = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let kept = inside(self.home).flat_map(|it| inside(&it)).filter(|it| Checkout::at(it).is_some());
        let of_sessions = self.sessions.iter().map(|session| session.spec.cwd.clone());
        let of_jobs = self.jobs.batches().map(|batch| batch.repository.clone());
        let directories = BTreeSet::from_iter(named.chain(of_sessions).chain(of_jobs).chain(kept));
        directories.iter().filter_map(|directory| repository_around(directory)).collect()
    }

    pub fn prune(&self, repository: &Path, outcome: &mut Pruning) {
        if let Err(error) = self.try_prune(repository, outcome) {
            outcome.kept.push(format!("{} can't be pruned: {error}", abbreviate_home(repository)));
        }
    }

    fn try_prune(&self, repository: &Path, outcome: &mut Pruning) -> Result<(), Error> {
        let trees = JobTrees::of(repository, self.home, self.env)?;
        let pruned = |name, commit, why| PrunedRef { repository: repository.to_owned(), name, commit, why };
        for branch in trees.merged_branches()? {
            let deleted = match self.why_in_use(&trees, repository, &branch.name)? {
                Some(why) => Err(Error(why)),
                None if self.is_dry_run => Ok(()),
                None => trees.delete_merged(&branch),
            };
            let (name, why) = (branch.name, format!("merged into {}", branch.into));
            match deleted {
                Ok(()) => outcome.refs.push(pruned(format!("refs/heads/{name}"), branch.commit, why)),
                Err(why) => outcome.kept.push(format!("the branch {name} is kept: {why}")),
            }
        }
        for saved in trees.saved_refs()?.into_iter().filter(|saved| saved.saved_at <= self.saved_before) {
            let deleted = if self.is_dry_run { Ok(()) } else { trees.delete_saved(&saved) };
            let why = format!("saved on {}", saved.saved_at.strftime("%F"));
            match deleted {
                Ok(()) => outcome.refs.push(pruned(saved.name, saved.commit, why)),
                Err(why) => outcome.kept.push(format!("{} is kept: {why}", saved.name)),
            }
        }
        Ok(())
    }

    fn why_in_use(&self, trees: &JobTrees, repository: &Path, branch: &str) -> Result<Option<String>, Error> {
        if let Some(root) = trees.user_of(branch)? {
            let user = self.sessions.iter().find(|it| it.tracking().worktree.as_ref() == Some(&root));
            return Ok(Some(match user {
                Some(user) => {
                    format!("the session {0} has it, until `dogwatch rm {0}`", as_typed(&user.name))
                }
                None => format!("the checkout {} has it", abbreviate_home(&root)),
            }));
        }
        let mut open =
            self.jobs.batches().filter(|it| it.repository == repository && self.jobs.is_open(it.id));
        let batch = open.find(|batch| batch.target.as_deref() == Some(branch));
        Ok(batch.map(|batch| format!("the jobs of the batch {} are to be merged into it", batch.name)))
    }
}

/// Its main checkout.
pub fn repository_around(directory: &Path) -> Option<PathBuf> {
    Checkout::around(directory).map(|checkout| checkout.project().to_owned())
}
