//! Choosing a worktree's branch and place, and making it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inventory::ignored_files;
use super::work::ignored_paths;
use super::{Base, BaseChoice, Claim, FOR_A_TREE};
use crate::branches::full_ref;
use crate::{Checkout, Error, Git, Remote, Snapshot};

const TO_FETCH: Duration = Duration::from_mins(1);
const LONGEST_BRANCH: usize = 200;
const LONGEST_FOLDER: usize = 56;

pub struct WorktreeRequest<'a> {
    /// Runs in the checkout that the person is in.
    pub git: &'a Git,
    pub checkout: &'a Checkout,
    pub branch: &'a BranchName,
    /// Where a new branch starts.
    pub base: BaseChoice<'a>,
    /// Holds a folder for each project.
    pub home: &'a Path,
}

pub enum BranchName {
    /// This branch, whether it exists or not.
    Exactly(String),
    /// A new one, with a number added if the name has been used.
    Like(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub path: PathBuf,
    pub branch: String,
    pub start: Start,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    /// A new branch.
    From(Base),
    /// This remote's branch, which it will track.
    Remote(String),
    /// The branch as it is.
    Local,
    /// An earlier launch made the worktree.
    Made,
}

/// Other launches in the repository wait until this is dropped.
pub struct Fetched {
    turn: fs::File,
    error: Option<Error>,
}

/// No other launch takes it, and nothing removes it, until this is dropped.
pub struct Worktree {
    pub placement: Placement,
    pub checkout: Checkout,
    /// Why the fetch failed, so that its base may be out of date.
    pub fetch_error: Option<Error>,
    _claim: Claim,
}

impl Worktree {
    /// Of a whole checkout that dogwatch has made for this branch.
    pub(crate) fn claim(checkout: Checkout, branch: &str) -> Result<Self, Error> {
        let placement =
            Placement { path: checkout.root.clone(), branch: branch.to_owned(), start: Start::Made };
        Ok(Self { _claim: checkout.claim()?, placement, checkout, fetch_error: None })
    }

    pub fn is_set_up(&self) -> bool {
        self.receipt().exists()
    }

    /// The ignored files that are new since `before` can be made again, for as long as nobody changes them.
    pub fn note_set_up(&self, git: &Git, before: &Snapshot) -> Result<(), Error> {
        self.ignored_files(git)?.without(before).keep_as_set_up(&self.checkout)?;
        fs::write(self.receipt(), "").map_err(Error::at(&self.receipt()))
    }

    pub fn ignored_files(&self, git: &Git) -> Result<Snapshot, Error> {
        let root = &self.checkout.root;
        ignored_files(root, &ignored_paths(&git.at(root).with_timeout(FOR_A_TREE))?)
    }

    fn receipt(&self) -> PathBuf {
        self.checkout.set_up_receipt()
    }
}

impl WorktreeRequest<'_> {
    /// From what is known here, without a fetch or any change.
    pub fn plan(&self) -> Result<Placement, Error> {
        let (BranchName::Exactly(name) | BranchName::Like(name)) = self.branch;
        self.check_name(name)?;
        let remotes = self.git.remotes()?;
        let branch = match self.branch {
            BranchName::Exactly(branch) => branch.clone(),
            BranchName::Like(stem) => self.unused_branch(stem)?,
        };
        let start = match self.checkout_of(&branch)? {
            // A launch that was cut short leaves one without its marker.
            Some(other) if other.made_for().is_some() || self.is_in_home(&other.root) => {
                self.check_fits_base(&branch, &full_ref(&branch))?;
                return Ok(Placement { path: other.root, branch, start: Start::Made });
            }
            Some(other) => {
                let place = other.root.display();
                return Err(Error(format!("the branch {branch} is checked out in {place}; name another")));
            }
            None if self.git.commit(&format!("refs/heads/{branch}"))?.is_some() => Start::Local,
            None => match self.git.holder_of(&branch, &remotes)? {
                Some(remote) => Start::Remote(remote.copy_of(&branch)),
                None if self.git.commit(&format!("refs/remotes/{branch}"))?.is_some() => {
                    let own = branch.split_once('/').map_or("", |(_, own)| own);
                    return Err(Error(format!("{branch} is a remote's copy of a branch; name it as {own}")));
                }
                None => Start::From(self.git.choose_base(self.base, &remotes)?),
            },
        };
        match &start {
            Start::Local => self.check_fits_base(&branch, &full_ref(&branch))?,
            Start::Remote(copy) => self.check_fits_base(&branch, copy)?,
            Start::From(_) | Start::Made => {}
        }
        Ok(Placement { path: self.unused_folder(&branch), branch, start })
    }

    pub fn make(&self) -> Result<Worktree, Error> {
        self.make_after(self.fetch_in_turn()?)
    }

    /// Whether the branch has a worktree that is being set up or removed.
    pub fn is_claimed(&self) -> bool {
        let made = self.plan().ok().filter(|placement| placement.start == Start::Made);
        made.and_then(|placement| Checkout::at(&placement.path))
            .is_some_and(|checkout| checkout.claim().is_err())
    }

    /// The half of [`Self::make`] that waits, for other launches and for the network. It may be cut short.
    pub fn fetch_in_turn(&self) -> Result<Fetched, Error> {
        Ok(Fetched { turn: super::lock_repository(&self.checkout.common)?, error: self.fetch().err() })
    }

    pub fn make_after(
        &self,
        Fetched { turn: _turn, error: fetch_error }: Fetched,
    ) -> Result<Worktree, Error> {
        let placement = self.plan()?;
        if placement.start != Start::Made {
            self.add(&placement)?;
        }
        let path = placement.path.canonicalize().map_err(Error::at(&placement.path))?;
        let checkout =
            Checkout::at(&path).ok_or_else(|| Error(format!("{} is no checkout", path.display())))?;
        let claim = checkout.claim()?;
        fs::write(checkout.marker(), &placement.branch).map_err(Error::at(&checkout.marker()))?;
        Ok(Worktree { placement: Placement { path, ..placement }, checkout, fetch_error, _claim: claim })
    }

    fn add(&self, Placement { path, branch, start }: &Placement) -> Result<(), Error> {
        let place = path.to_str().ok_or_else(|| Error(format!("{} is not UTF-8", path.display())))?;
        let git = self.git.with_timeout(FOR_A_TREE);
        self.forget_deleted_worktrees(branch)?;
        // `-b` refuses a branch that exists, so none is ever reset.
        let rest: &[&str] = match start {
            Start::From(base) => &["--no-track", "-b", branch, "--", place, &base.target],
            Start::Remote(copy) => &["--track", "-b", branch, "--", place, copy],
            Start::Local | Start::Made => &["--", place, branch],
        };
        git.text(&[&["worktree", "add", "--quiet"], rest].concat())?;
        if let Start::From(base) = start {
            // An agent's sandbox may protect the config. Without the record, `prune` leaves the branch alone.
            let _ = git.note_made(branch, &base.target);
        }
        Ok(())
    }

    /// One of ours that was deleted by hand still holds its branch and its place in git's records.
    fn forget_deleted_worktrees(&self, branch: &str) -> Result<(), Error> {
        for (path, _) in self.worktrees()?.iter().filter(|(_, its)| its.as_deref() == Some(branch)) {
            if self.is_in_home(path) && !path.exists() {
                super::abandoned::drop_records(self.git, &self.checkout.common, path, None)?;
            }
        }
        Ok(())
    }

    fn is_in_home(&self, path: &Path) -> bool {
        path.starts_with(self.home.canonicalize().as_deref().unwrap_or(self.home))
    }

    fn fetch(&self) -> Result<(), Error> {
        let remotes = self.git.remotes()?;
        let is_usual = |remote: &Remote| ["upstream", "origin"].contains(&remote.name.as_str());
        for (_, remote) in
            remotes.iter().enumerate().filter(|(place, remote)| *place == 0 || is_usual(remote))
        {
            // With no terminal of its own, ssh would wait for a passphrase in vain.
            let git = self.git.with_timeout(TO_FETCH).with("SSH_ASKPASS_REQUIRE", "force");
            git.text(&["fetch", "--quiet", "--no-recurse-submodules", "--no-prune", "--", &remote.name])?;
        }
        Ok(())
    }

    fn check_name(&self, branch: &str) -> Result<(), Error> {
        let is_valid = branch.len() <= LONGEST_BRANCH
            && !branch.starts_with('-')
            && !["HEAD", "@"].contains(&branch)
            && self.git.find(&["check-ref-format", &format!("refs/heads/{branch}")])?.is_some();
        let shown = &branch[..branch.floor_char_boundary(LONGEST_BRANCH)];
        let rule = format!("it takes up to {LONGEST_BRANCH} bytes, and no spaces, `..` or any of ~^:?*[\\");
        is_valid.then_some(()).ok_or_else(|| Error(format!("{shown:?} can't be a branch's name: {rule}")))
    }

    fn unused_branch(&self, stem: &str) -> Result<String, Error> {
        let refs = self.git.text(&["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"])?;
        let of_remote =
            |name: &'_ str| Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1.to_owned());
        let branch =
            |name: &str| name.strip_prefix("refs/heads/").map(str::to_owned).or_else(|| of_remote(name));
        let used: Vec<String> = refs.lines().filter_map(branch).collect();
        Ok(first_free(stem, |name| used.iter().any(|used| Path::new(used).starts_with(name))))
    }

    fn unused_folder(&self, branch: &str) -> PathBuf {
        let project = self.checkout.project().file_name().unwrap_or_default().to_string_lossy();
        let parent = self.home.join(folder_name(project.trim_end_matches(".git")));
        let registered = self.worktrees().unwrap_or_default();
        let is_anothers =
            |path: &Path| registered.iter().any(|(its, on)| its == path && on.as_deref() != Some(branch));
        let is_taken =
            |name: &str| parent.join(name).symlink_metadata().is_ok() || is_anothers(&parent.join(name));
        parent.join(first_free(&folder_name(branch), is_taken))
    }

    fn checkout_of(&self, branch: &str) -> Result<Option<Checkout>, Error> {
        let worktrees =
            self.worktrees()?.into_iter().filter_map(|(path, on)| Some((Checkout::at(&path)?, on)));
        // No branch is checked out in the middle of a rebase.
        let has_it = |(checkout, on): &(Checkout, Option<String>)| {
            on.clone().or_else(|| checkout.made_for()).as_deref() == Some(branch)
        };
        Ok(worktrees.into_iter().find(has_it).map(|(checkout, _)| checkout))
    }

    /// Each with its branch.
    fn worktrees(&self) -> Result<Vec<(PathBuf, Option<String>)>, Error> {
        let listed = self.git.text(&["worktree", "list", "--porcelain"])?;
        let field =
            |entry: &str, name| entry.lines().find_map(|line| Some(line.strip_prefix(name)?.to_owned()));
        let worktree = |entry| Some((field(entry, "worktree ")?.into(), field(entry, "branch refs/heads/")));
        Ok(listed.split("\n\n").filter_map(worktree).collect())
    }

    fn check_fits_base(&self, branch: &str, tip: &str) -> Result<(), Error> {
        match self.base {
            BaseChoice::Named(name) => self.git.check_fits_base(branch, tip, name),
            BaseChoice::Default | BaseChoice::OfProject(_) | BaseChoice::OfProfile(_) => Ok(()),
        }
    }
}

pub(super) fn first_free(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub(crate) fn folder_name(name: &str) -> String {
    let plain = |character: char| {
        if character.is_alphanumeric() || "_.".contains(character) { character } else { '-' }
    };
    let name: String = name.trim_start_matches('.').chars().map(plain).take(LONGEST_FOLDER).collect();
    if name.is_empty() { "project".to_owned() } else { name }
}
