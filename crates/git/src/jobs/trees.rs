//! Where the worktrees of a repository's jobs are, and making a job's own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dogwatch_os::files;

use super::records::{self, hash_of};
use super::{durable, locks};
use crate::branches::full_ref;
use crate::worktree::{FOR_A_TREE, folder_name};
use crate::{Checkout, Error, Git, Worktree};

/// A repository, and the folder that holds the worktrees of its jobs.
pub struct JobTrees {
    /// Runs in `main`.
    pub(crate) git: Git,
    pub(crate) main: Checkout,
    pub(super) folder: PathBuf,
}

impl JobTrees {
    /// `home` holds a folder for each project. Nothing is written.
    pub fn of(repository: &Path, home: &Path, env: &BTreeMap<String, String>) -> Result<Self, Error> {
        let mut git = Git::new(repository, env).with_timeout(FOR_A_TREE);
        let main = match Checkout::at(repository) {
            Some(main) => main,
            // A bare repository, whose checkouts are all worktrees.
            None if repository.join("HEAD").is_file() && repository.join("objects").is_dir() => {
                let records = repository.canonicalize().map_err(Error::at(repository))?;
                git = git.with_setting("safe.bareRepository=all");
                Checkout { root: records.clone(), own: records.clone(), common: records }
            }
            None => return Err(Error(format!("{} is no longer a git repository", repository.display()))),
        };
        let project = main.project().file_name().unwrap_or_default().to_string_lossy();
        // Two repositories can have one name, and a job's worktree must be found again without a search.
        let name = format!("{}-{}", folder_name(project.trim_end_matches(".git")), hash_of(&main.common));
        Ok(Self { folder: resolved(home).join(name), git, main })
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Makes the branch at `start` and its worktree, or whichever of them is missing. No work is changed.
    ///
    /// A branch that exists at another commit is refused, unless `is_own`.
    pub fn prepare(&self, branch: &str, start: &str, is_own: bool) -> Result<Worktree, Error> {
        let is_new = self.make_branch(branch, start, is_own)?;
        let name = branch.split_once('/').map_or(branch, |(_, name)| name);
        let checkout = self.place(&format!("job-{}", name.replace('/', "+")));
        let Checkout { root, own, .. } = &checkout;
        let has_files = fs::read_dir(root).into_iter().flatten().flatten().any(|it| it.file_name() != ".git");
        match checkout.made_for() {
            Some(made_for) if made_for != branch => {
                return Err(Error(format!("{} is the worktree of {made_for}", root.display())));
            }
            Some(_) if has_files || root.join(".git").exists() => {
                if !records::are_linked(&checkout) {
                    records::link(&checkout)?;
                }
                return Worktree::claim(checkout, branch);
            }
            None if has_files && !own.exists() => {
                let root = root.display();
                return Err(Error(format!("git no longer knows {root} as a worktree; move it away")));
            }
            // It was deleted, or never finished, so no agent has been in what is there.
            Some(_) | None => {}
        }
        if !is_new && let Some(other) = self.checkout_of(branch)?.filter(|other| other != root) {
            return Err(Error(format!("the branch {branch} is checked out in {}", other.display())));
        }
        self.check_out(&checkout, branch, is_own && !is_new)?;
        Worktree::claim(checkout, branch)
    }

    /// Returns whether it made the branch.
    fn make_branch(&self, branch: &str, start: &str, is_own: bool) -> Result<bool, Error> {
        let name = full_ref(branch);
        locks::clear_of_ref(&self.main.common, &name);
        // The empty old value refuses a branch that exists.
        let made = self.git.text(&["update-ref", "--no-deref", "-m", "dogwatch: start", &name, start, ""]);
        if let Err(refusal) = &made {
            match self.git.commit(&name)? {
                Some(tip) if is_own || tip == start => {}
                Some(_) => {
                    return Err(Error(format!("the branch {branch} exists already; rename or delete it")));
                }
                None => return Err(refusal.clone()),
            }
        }
        durable::sync_ref(&self.main, &name).map(|()| made.is_ok())
    }

    /// The marker comes last, and says that the worktree is whole.
    fn check_out(&self, checkout: &Checkout, branch: &str, keeps_head: bool) -> Result<(), Error> {
        let (git, name) = (self.git.at(&checkout.root), full_ref(branch));
        records::remove(&checkout.marker())?;
        records::remove(&checkout.set_up_receipt())?;
        records::remove(&checkout.root)?;
        records::link(checkout)?;
        locks::clear_of_scratch(checkout)?;
        // The `HEAD` of one that was deleted may be all that leads to some commits.
        if !(keeps_head && git.commit("HEAD").is_ok_and(|head| head.is_some())) {
            records::point_head(&git, checkout, &name)?;
        }
        records::remove(&checkout.own.join("index"))?;
        git.text(&["read-tree", "--reset", "-u", "HEAD"])?;
        durable::sync_worktree(checkout)?;
        files::write_durably(&checkout.marker(), branch.as_bytes()).map_err(Error::at(&checkout.marker()))
    }

    /// The job's worktree at this path, whatever its `.git` says. `None` if it is gone.
    pub(super) fn job_at(&self, worktree: &Path) -> Option<Checkout> {
        let is_there = worktree.symlink_metadata().is_ok_and(|it| it.is_dir());
        Some(records::place(&self.main.common, worktree.to_owned()))
            .filter(|it| is_there && it.made_for().is_some())
    }

    /// Where the worktree of this name is or would be.
    pub(super) fn place(&self, name: &str) -> Checkout {
        records::place(&self.main.common, self.folder.join(name))
    }
}

/// With links resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolved(parent).join(name),
        None => path.to_owned(),
    })
}
