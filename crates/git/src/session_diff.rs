//! A session's own changes: its files as they are now, against how they would be without its work.
//!
//! That is a commit where there is one. Otherwise it is a tree that is made for the diff, outside the repository.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::baseline::{Baseline, DirtyFile, Stamp};
use crate::branches::full_ref;
use crate::diff::FOR_A_DIFF;
use crate::isolated::{isolate, offline};
use crate::jobs::git_in;
use crate::made_branches::short_ref;
use crate::own_commits::OwnCommits;
use crate::status::Status;
use crate::tree_draft::{Change, Entry, TreeDraft};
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
    /// A commit that the checkout has moved to since, and that isn't the session's.
    Arrived(String),
    /// Where the session's branch left this one.
    Branch {
        name: String,
        commit: String,
    },
    /// `HEAD` with these commits taken back, the newest first, since other people's lie among them.
    HeadWithout(Vec<String>),
}

pub struct DiffRequest<'a> {
    /// When the session began, for one that has no [baseline](Checkout::record_baseline).
    pub since: Timestamp,
    /// In bytes.
    pub longest: usize,
    pub with_binary_files: bool,
    /// The session's, which no agent can write to.
    pub folder: &'a Path,
}

pub struct OwnChanges {
    pub diff: Diff,
    pub base: DiffBase,
    pub has_baseline: bool,
    /// How many files were uncommitted before it began, and had that left out.
    pub dirty_before: usize,
    /// Its changes to these can't be parted from those that came before or from elsewhere.
    pub mixed: BTreeSet<PathBuf>,
}

impl Checkout {
    /// No program that the repository names is run, and nothing is written there.
    pub fn own_changes(&self, git: &Git, request: &DiffRequest<'_>) -> Result<OwnChanges, Error> {
        let project = offline(&git.within(FOR_A_DIFF)).at(self.project());
        let git = git_in(&project, self);
        let (head, baseline) = (git.commit("HEAD")?, self.baseline(request.folder));
        let base = match &head {
            Some(head) => self.base(&git, &project, head, baseline.as_ref(), request.since)?,
            None => DiffBase::Nothing,
        };
        let start = match (&base, &head) {
            (DiffBase::Nothing, _) | (_, None) => git.empty_tree()?,
            (DiffBase::Head | DiffBase::HeadWithout(_), Some(head)) => head.clone(),
            (DiffBase::Commit(commit) | DiffBase::Arrived(commit) | DiffBase::Branch { commit, .. }, _) => {
                commit.clone()
            }
        };
        let (isolated, scratch) = isolate(&git, self, head.as_deref(), request.folder)?;
        let mut before = TreeDraft::new(&isolated, scratch.path(), start.clone());
        if let DiffBase::HeadWithout(commits) = &base {
            for Change { path, old, new } in git.changes_of(commits.join("\n") + "\n")? {
                before.merge(Change { path, old: new, new: old })?;
            }
        }
        self.incoming(&git, &start)?.into_iter().try_for_each(|change| before.merge(change))?;

        let status = Status::of(&isolated)?;
        let (untouched, touched) = self.dirty_before(&status, baseline.as_ref(), request.since);
        untouched.iter().for_each(|path| before.remove(path));
        if let Some(baseline) = baseline.as_ref().filter(|_| !touched.is_empty()) {
            restore(&isolated, &mut before, baseline, &touched, request.folder)?;
        }

        // In the index, a new file is compared like any other. One that was dirty may have been ignored since.
        let is_import = |path: &Path| self.made_for().is_some() && is_unchanged_import(self, path);
        let is_file = |path: &PathBuf| self.root.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
        let once_dirty = Vec::from_iter(touched.iter().map(|file| PathBuf::from(&file.path)).filter(is_file));
        let new = status.untracked.iter().filter(|path| !is_import(path)).chain(&once_dirty);
        let placeholder = Entry { mode: "100644".to_owned(), id: start.clone() };
        let added = new.filter(|path| !untouched.contains(*path)).map(|path| (path, Some(&placeholder)));
        isolated.edit_index(untouched.iter().map(|path| (path, None)).chain(added), &start)?;

        let is_new = |path: &&PathBuf| {
            baseline.as_ref().is_none_or(|it| it.repositories.iter().all(|old| old != path.as_os_str()))
        };
        let repositories = status.untracked_repositories.iter().filter(is_new);
        let diff = isolated.diff_of_index(
            &before.write()?,
            repositories,
            request.with_binary_files,
            request.longest,
        )?;
        let dirty_before = untouched.len() + touched.len();
        Ok(OwnChanges { diff, base, has_baseline: baseline.is_some(), dirty_before, mixed: before.conflicts })
    }

    fn base(
        &self,
        git: &Git,
        project: &Git,
        head: &str,
        baseline: Option<&Baseline>,
        since: Timestamp,
    ) -> Result<DiffBase, Error> {
        let of_branch = self.made_for().map(|branch| self.base_of(git, project, &branch));
        let (of_branch, branch) = (of_branch.transpose()?.flatten(), git.branch()?);
        let Some(baseline) = baseline else {
            return of_branch
                .map_or_else(|| git.before(&git.own_commits(branch.as_deref(), since, None)?), Ok);
        };
        let first = baseline.head.as_deref().map(|first| git.commit(first)).transpose()?.flatten();
        // To amend or drop a commit that it began with is a change of its own too.
        let rewritten = first.as_ref().filter(|_| branch == baseline.branch);
        let commit = match (git.before(&git.own_commits_after(branch.as_deref(), baseline)?)?, rewritten) {
            (DiffBase::Nothing, Some(first)) => first.clone(),
            (DiffBase::Head, Some(first)) if git.is_ancestor(head, first)? => first.clone(),
            (DiffBase::Commit(commit), Some(first)) if git.is_ancestor(&commit, first)? => first.clone(),
            (DiffBase::Head, _) => head.to_owned(),
            (DiffBase::Commit(commit), _) => commit,
            (other, _) => return Ok(other),
        };
        Ok(match of_branch {
            Some(DiffBase::Branch { name, commit: fork }) if fork == commit => {
                DiffBase::Branch { name, commit }
            }
            _ if first.as_ref() == Some(&commit) => DiffBase::Commit(commit),
            _ => DiffBase::Arrived(commit),
        })
    }

    /// What a merge that is under way has put in the files, unless `start` has that already.
    fn incoming(&self, git: &Git, start: &str) -> Result<Vec<Change>, Error> {
        let merging = self.own.join("MERGE_HEAD").exists().then(|| git.commit("MERGE_HEAD"));
        let Some(theirs) = merging.transpose()?.flatten() else { return Ok(Vec::new()) };
        match git.find(&["merge-base", start, &theirs]) {
            Ok(Some(fork)) => git.changes_of(format!("{theirs} {fork}\n")),
            _ => Ok(Vec::new()),
        }
    }

    /// The files that were uncommitted when it began: those that nothing has written to since, and the others.
    fn dirty_before<'b>(
        &self,
        status: &Status,
        baseline: Option<&'b Baseline>,
        since: Timestamp,
    ) -> (BTreeSet<PathBuf>, Vec<&'b DirtyFile>) {
        let Some(baseline) = baseline else {
            // A deletion changes the folder.
            let stamp = |path: &PathBuf| self.root.join(path).ancestors().find_map(Stamp::of);
            let old = status
                .dirty()
                .into_iter()
                .filter(|path| stamp(path).is_some_and(|it| it.is_older_than(since)));
            return (old.cloned().collect(), Vec::new());
        };
        let (untouched, touched): (Vec<_>, _) =
            baseline.dirty.iter().partition(|file| Stamp::of(&self.root.join(&file.path)) == file.stamp);
        (untouched.into_iter().map(|file| PathBuf::from(&file.path)).collect(), touched)
    }

    /// Git doesn't record a branch's base, and a merge or a rebase moves it. So of the branches that may be the base,
    /// this takes the one that leaves the branch with the fewest commits of its own.
    fn base_of(&self, git: &Git, project: &Git, branch: &str) -> Result<Option<DiffBase>, Error> {
        let remotes = git.remotes()?;
        let is_itself = |name: &str| {
            short_ref(name) == branch
                || remotes.iter().any(|it| short_ref(name) == short_ref(&it.copy_of(branch)))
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
            Some(name) => DiffBase::Branch { name: short_ref(name).to_owned(), commit },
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

    fn before(&self, own: &OwnCommits) -> Result<DiffBase, Error> {
        Ok(match self.start_of(own)? {
            Some(start) if start == "HEAD" => DiffBase::Head,
            Some(start) => DiffBase::Commit(start),
            None if self.is_exactly("HEAD", &own.commits)? => DiffBase::Nothing,
            None => DiffBase::HeadWithout(self.newest_first(own)?),
        })
    }
}

/// Makes the changes that these files had when the session began.
fn restore(
    git: &Git,
    before: &mut TreeDraft<'_>,
    baseline: &Baseline,
    files: &[&DirtyFile],
    folder: &Path,
) -> Result<(), Error> {
    const LINK: u32 = 0o120_000;
    let committed = baseline.head.as_ref().and_then(|head| git.files_of(head).ok()).unwrap_or_default();
    let has_modes = git.find(&["config", "--bool", "core.filemode"])?.is_none_or(|it| it == "true");
    for file in files {
        let path = PathBuf::from(&file.path);
        let old = committed.get(&path).cloned();
        let new = match (file.stamp, file.contents(folder)) {
            (None, _) => None,
            (Some(stamp), Some(target)) if stamp.mode & LINK == LINK => {
                Some(Entry { mode: format!("{LINK:o}"), id: git.blob(target, None)? })
            }
            (Some(stamp), Some(contents)) => {
                let was_program = || old.as_ref().is_some_and(|old| old.mode == "100755");
                let is_program = if has_modes { stamp.mode & 0o100 != 0 } else { was_program() };
                let mode = if is_program { "100755" } else { "100644" }.to_owned();
                Some(Entry { mode, id: git.blob(contents, Some(&path))? })
            }
            (Some(_), None) => {
                before.conflicts.insert(path);
                continue;
            }
        };
        before.merge(Change { path, old, new })?;
    }
    Ok(())
}
