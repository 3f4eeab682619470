//! Where a checkout keeps its records, found without running anything.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const LONGEST_POINTER: u64 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    /// Its top folder.
    pub root: PathBuf,
    /// Git's folder for this checkout alone.
    pub(crate) own: PathBuf,
    /// The one that all worktrees of the repository share.
    pub(crate) common: PathBuf,
}

impl Checkout {
    pub fn around(directory: &Path) -> Option<Self> {
        directory.canonicalize().ok()?.ancestors().find_map(Self::at)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let own =
            if dot_git.is_dir() { dot_git } else { root.join(line_of(&dot_git)?.strip_prefix("gitdir: ")?) };
        Self::with_git_dir(root, &own)
    }

    /// Whatever its `.git` says now.
    pub fn with_git_dir(root: &Path, own: &Path) -> Option<Self> {
        let own = own.canonicalize().ok().filter(|own| own.join("HEAD").exists())?;
        let common = line_of(&own.join("commondir")).map_or_else(|| own.clone(), |common| own.join(common));
        Some(Self { root: root.to_owned(), common: common.canonicalize().ok()?, own })
    }

    pub fn git_dir(&self) -> &Path {
        &self.own
    }

    /// The main checkout of its repository, or this one's top folder if it has no other.
    pub fn project(&self) -> &Path {
        match self.common.parent() {
            Some(main) if self.common.ends_with(".git") => main,
            _ if self.own == self.common => &self.root,
            _ => &self.common,
        }
    }

    /// The branch that dogwatch made this worktree for. `None` for anybody else's checkout.
    pub fn made_for(&self) -> Option<String> {
        line_of(&self.marker())
    }

    pub(crate) fn marker(&self) -> PathBuf {
        self.own.join("dogwatch-branch")
    }

    pub(crate) fn set_up_receipt(&self) -> PathBuf {
        self.own.join("dogwatch-ready")
    }

    /// One of these changes whenever the branch moves. They need not exist.
    pub fn ref_files(&self, branch: &str) -> Vec<PathBuf> {
        let names = [&format!("refs/heads/{branch}"), "packed-refs", "reftable/tables.list"];
        names.map(|name| self.common.join(name)).into()
    }

    pub(crate) fn has_reftable(&self) -> bool {
        self.common.join("reftable").is_dir()
    }

    /// Files that change whenever its branch or its remotes do.
    pub fn signs_of_change(&self) -> Vec<Option<SystemTime>> {
        let own = ["HEAD", "reftable/tables.list"].map(|name| self.own.join(name));
        let common = ["config", "packed-refs", "reftable/tables.list"].map(|name| self.common.join(name));
        own.into_iter().chain(common).map(modified).collect()
    }

    /// Files that change whenever a remote's copy of `branch`, or its default branch, does.
    pub fn signs_of_push(&self, branch: &str) -> Vec<Option<SystemTime>> {
        self.remote_copies(branch).map(modified).collect()
    }

    /// One of these changes whenever the branch is pushed or its remotes change. They need not exist.
    pub fn push_files(&self, branch: &str) -> Vec<PathBuf> {
        let shared = ["config", "packed-refs", "reftable/tables.list", "refs/remotes"];
        shared.map(|name| self.common.join(name)).into_iter().chain(self.remote_copies(branch)).collect()
    }

    fn remote_copies(&self, branch: &str) -> impl Iterator<Item = PathBuf> {
        let remotes = fs::read_dir(self.common.join("refs/remotes")).into_iter().flatten().flatten();
        remotes.flat_map(move |remote| [branch, "HEAD"].map(|name| remote.path().join(name)))
    }
}

fn modified(file: PathBuf) -> Option<SystemTime> {
    file.metadata().and_then(|found| found.modified()).ok()
}

pub(crate) fn line_of(path: &Path) -> Option<String> {
    let mut text = String::new();
    fs::File::open(path.is_file().then_some(path)?)
        .ok()?
        .take(LONGEST_POINTER)
        .read_to_string(&mut text)
        .ok()?;
    Some(text.trim_end_matches(['\r', '\n']).to_owned())
}
