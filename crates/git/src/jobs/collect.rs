//! Turning whatever an agent has left in its worktree into one commit on the job's branch.
//!
//! The files are the work, wherever `HEAD` is. No branch but the job's own is committed to.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dogwatch_os::files;

use super::{ChangedFile, JobTrees, durable, locks, markers, records};
use crate::branches::{full_ref, lines};
use crate::checkout::line_of;
use crate::status::{Status, nul_terminated};
use crate::{Checkout, Error, Git};

/// A rebase that stops more often than this is left to a person.
const MOST_REBASE_STOPS: usize = 100;
/// Those that only make commits.
const REBASE_STEPS: &[&str] = &[
    "pick", "p", "reword", "r", "edit", "e", "squash", "s", "fixup", "f", "label", "l", "reset", "t",
    "merge", "m",
];
const OF_A_BISECT: &[&str] = &["BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES", "BISECT_START"];

pub struct Collection<'a> {
    pub worktree: &'a Path,
    pub branch: &'a str,
    /// It is merged if the work lacks it.
    pub start: &'a str,
    /// The result descends from it, even if the agent has rewritten its history.
    pub previous: Option<&'a str>,
    pub message: &'a str,
    /// The same for a repeat after a crash, and for nothing else.
    pub label: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Collected {
    /// `changed` is measured from the start.
    Committed { commit: String, tree: String, changed: Vec<ChangedFile> },
    /// They stay in the worktree, for the agent to resolve.
    Conflicts(Vec<PathBuf>),
}

enum Stop {
    Conflicts(Vec<PathBuf>),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Collector<'a> {
    wish: &'a Collection<'a>,
    git: Git,
    committer: OnceCell<Git>,
    checkout: Checkout,
    imports: BTreeSet<PathBuf>,
}

impl JobTrees {
    pub fn collect(&self, wish: &Collection) -> Result<Collected, Error> {
        let checkout = self.job_at(wish.worktree);
        let checkout =
            checkout.filter(|it| it.made_for().as_deref() == Some(wish.branch)).ok_or_else(|| {
                Error(format!("{} is gone, or is no longer the job's worktree", wish.worktree.display()))
            })?;
        if !records::are_linked(&checkout) {
            records::link(&checkout)?;
        }
        let git = records::git_in(&self.git, &checkout)
            .with_setting(format!("branch.{}.mergeOptions=", wish.branch));
        let collector =
            Collector { wish, git, committer: OnceCell::new(), imports: checkout.imports(), checkout };
        match collector.run() {
            Ok(collected) => Ok(collected),
            Err(Stop::Conflicts(files)) => Ok(Collected::Conflicts(files)),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

impl Collector<'_> {
    fn run(&self) -> Result<Collected, Stop> {
        let (git, Collection { branch, start, .. }) = (&self.git, self.wish);
        let name = full_ref(branch);
        locks::clear_of_worktree(&self.checkout);
        locks::clear_of_ref(&self.checkout.common, &name);
        // Git doesn't sync the index, so a power cut can leave it empty.
        let index = self.checkout.own.join("index");
        if !index.metadata().is_ok_and(|file| file.len() > 0) {
            records::remove(&index)?;
            git.text(&["read-tree", "HEAD"])?;
        }
        self.undo_own_merge()?;
        self.finish_operations()?;

        let status = Status::of(git)?;
        let is_on_branch = status.branch.as_deref() == Some(branch);
        let mut head = self.commit_files(&status, is_on_branch)?;
        // The agent may have committed there before it went elsewhere.
        let left = if is_on_branch { None } else { git.commit(&name)? };
        for other in left.as_deref().into_iter().chain([*start]) {
            if !git.is_ancestor(other, &head)? {
                head = self.merge(&head, other)?;
            }
        }
        let changed = git.changed_files(start, &head)?;
        stop_at(markers::in_changed(git, &changed, start)?)?;

        let tree = git.text(&["rev-parse", &format!("{head}^{{tree}}")])?;
        let commit = self.with_right_history(&head, &tree)?;
        durable::sync_objects(git, &self.checkout, &commit, start)?;
        if !is_on_branch || commit != head {
            git.text(&["update-ref", "--no-deref", "-m", "dogwatch: collect", &name, &commit])?;
            git.text(&["symbolic-ref", "HEAD", &name])?;
        }
        durable::sync_ref(&self.checkout, &name)?;
        Ok(Collected::Committed { commit, tree, changed })
    }

    /// To give up a rebase would lose what was resolved, and to stop in its middle the commits that are to come.
    fn finish_operations(&self) -> Result<(), Stop> {
        let has = |name: &str| self.checkout.own.join(name).exists();
        // `git bisect reset` would run hooks, whatever the settings are.
        if let Some(left) = line_of(&self.checkout.own.join("BISECT_START")) {
            self.git.text(&["checkout", "--quiet", left.trim_start_matches('-'), "--"])?;
            OF_A_BISECT.iter().try_for_each(|name| records::remove(&self.checkout.own.join(name)))?;
        }
        if has("rebase-apply/applying") {
            self.committer()?.text(&["am", "--quit"])?;
        }
        self.confine_rebase()?;
        let progress =
            || ["rebase-merge/done", "rebase-apply/next"].map(|it| fs::read(self.checkout.own.join(it)).ok());
        for _ in 0..MOST_REBASE_STOPS {
            if !has("rebase-merge") && !has("rebase-apply") {
                return Ok(());
            }
            self.stage(&Status::of(&self.git)?)?;
            let before = progress();
            if let Err(error) = self.committer()?.text(&["rebase", "--continue"]) {
                let status = Status::of(&self.git)?;
                stop_at(status.unmerged.clone())?;
                // Between two steps, git takes no changes but committed ones.
                if progress() == before && Some(self.commit_files(&status, false)?) == status.head {
                    return Err(
                        Error(format!("the agent left a rebase that can't be finished: {error}")).into()
                    );
                }
            }
        }
        Err(Error("the agent left a rebase that stops again and again".to_owned()).into())
    }

    /// A rebase runs the commands in its list, and moves the branches that it has noted, which may be the person's.
    fn confine_rebase(&self) -> Result<(), Error> {
        for folder in ["rebase-merge", "rebase-apply"].map(|name| self.checkout.own.join(name)) {
            let noted = folder.join("head-name");
            if line_of(&noted).is_some_and(|name| name != full_ref(self.wish.branch)) {
                fs::write(&noted, "detached HEAD\n").map_err(Error::at(&noted))?;
            }
            records::remove(&folder.join("update-refs"))?;
            let list = folder.join("git-rebase-todo");
            if let Ok(steps) = fs::read(&list) {
                let steps = String::from_utf8_lossy(&steps);
                let is_kept =
                    |step: &&str| step.split_whitespace().next().is_some_and(|it| REBASE_STEPS.contains(&it));
                fs::write(&list, lines(steps.lines().filter(is_kept))).map_err(Error::at(&list))?;
            }
        }
        Ok(())
    }

    /// Concludes a merge, a cherry-pick or a revert too. Returns the new `HEAD`.
    fn commit_files(&self, status: &Status, is_on_branch: bool) -> Result<String, Stop> {
        let (git, own) = (&self.git, &self.checkout.own);
        let merged = fs::read_to_string(own.join("MERGE_HEAD")).unwrap_or_default();
        let has_changes = self.stage(status)?;
        let mut head = status.head.clone();
        if has_changes || !merged.is_empty() || head.is_none() {
            let tree = git.text(&["write-tree"])?;
            let old = head.as_deref().unwrap_or(self.wish.start);
            if !merged.is_empty() || tree != git.text(&["rev-parse", &format!("{old}^{{tree}}")])? {
                let parents: Vec<&str> = [old].into_iter().chain(merged.lines()).collect();
                head = Some(self.committer()?.commit_tree(&tree, &parents, self.wish.message)?);
            }
        }
        let head = head.unwrap_or_else(|| self.wish.start.to_owned());
        if !is_on_branch || status.head.as_ref() != Some(&head) {
            let target = if is_on_branch { "--create-reflog" } else { "--no-deref" };
            git.text(&["update-ref", target, "-m", "commit: what the agent left", "HEAD", &head])?;
        }
        if !merged.is_empty() {
            git.text(&["merge", "--quit"])?;
        }
        let is_picking =
            ["CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer"].iter().any(|it| own.join(it).exists());
        if is_picking || self.checkout.has_reftable() {
            git.text(&["cherry-pick", "--quit"])?;
        }
        Ok(head)
    }

    /// Returns whether the index may differ from `HEAD`.
    fn stage(&self, status: &Status) -> Result<bool, Stop> {
        stop_at(markers::in_unmerged(&self.git, &status.unmerged))?;
        let is_own = |path: &&PathBuf| !path.ancestors().any(|it| self.imports.contains(it));
        let written =
            status.modified.iter().chain(&status.unmerged).chain(status.untracked.iter().filter(is_own));
        let (deleted, written) = (Vec::from_iter(&status.deleted), Vec::from_iter(written));
        let has_files = status.has_staged || !deleted.is_empty() || !written.is_empty();
        // `git add` would run git in each submodule, with a config that the agent may have written.
        for (flags, paths) in
            [(&["--force-remove"][..], deleted), (&["--add", "--remove", "--replace"], written)]
        {
            if !paths.is_empty() {
                let list = nul_terminated(paths.iter().map(|path| path.as_os_str().as_bytes()));
                self.git.bytes_for(&[&["update-index"], flags, &["-z", "--stdin"]].concat(), list)?;
            }
        }
        if self.imports.is_empty() {
            return Ok(has_files);
        }
        // The agent may have added them itself.
        let imports = self.imports.iter().map(|path| [b":(literal)", path.as_os_str().as_bytes()].concat());
        let reset = ["reset", "--quiet", self.wish.start, "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git.bytes_for(&reset, nul_terminated(imports))?;
        Ok(true)
    }

    /// Returns the new `HEAD`.
    fn merge(&self, head: &str, other: &str) -> Result<String, Stop> {
        let (journal, entry) = (self.journal(), format!("{}\n{head}\n{other}", self.wish.label));
        files::write_durably(&journal, entry.as_bytes()).map_err(Error::at(&journal))?;
        let message = format!("Merge {other:.10} into {}", self.wish.branch);
        stop_at(self.committer()?.merge(other, &message)?)?;
        self.git.follow_with_submodules(&self.checkout, &[]);
        Ok(self.git.text(&["rev-parse", "HEAD"])?)
    }

    /// An earlier try's merge may be half written, or have conflicts that the agent was never told of. All was
    /// committed before it began.
    fn undo_own_merge(&self) -> Result<(), Error> {
        let (git, entry) = (&self.git, fs::read_to_string(self.journal()).unwrap_or_default());
        let [label, head, other] = entry.lines().collect::<Vec<_>>()[..] else { return Ok(()) };
        if label != self.wish.label {
            return Ok(());
        }
        git.text(&["merge", "--quit"])?;
        if git.commit("HEAD")?.as_deref() != Some(head) {
            return Ok(());
        }
        let (changed, unmerged) = (git.changed_files(head, other)?, Status::of(git)?.unmerged);
        let mut written: BTreeSet<&PathBuf> =
            changed.iter().flat_map(|it| [&it.path, &it.old_path]).collect();
        written.extend(&unmerged);
        written.retain(|path| !path.ancestors().any(|it| self.imports.contains(it)));
        written.iter().try_for_each(|path| records::remove_file_in(&self.checkout.root, path))?;
        git.text(&["read-tree", "--reset", head])?;
        let committed = git.records(&["ls-files", "-z"])?;
        let restored = committed.iter().filter(|path| written.contains(&PathBuf::from(path)));
        let restored = nul_terminated(restored.map(|path| path.as_bytes()));
        git.bytes_for(&["checkout-index", "--force", "--index", "-z", "--stdin"], restored).map(drop)
    }

    /// A commit of the same tree that descends from the previous one, and has no imported file in its history.
    fn with_right_history(&self, head: &str, tree: &str) -> Result<String, Error> {
        let Collection { start, previous, message, .. } = *self.wish;
        let known: Vec<&str> = previous.into_iter().chain([start]).collect();
        let parents = match previous {
            _ if self.has_committed_imports(head, &known)? => known,
            Some(previous) if !self.git.is_ancestor(previous, head)? => vec![head, previous],
            Some(_) | None => return Ok(head.to_owned()),
        };
        self.committer()?.commit_tree(tree, &parents, message)
    }

    fn has_committed_imports(&self, head: &str, known: &[&str]) -> Result<bool, Error> {
        if self.imports.is_empty() {
            return Ok(false);
        }
        let imports: Vec<_> =
            self.imports.iter().map(|path| format!(":(literal){}", path.display())).collect();
        let mut arguments = [&["rev-list", "-1", "--full-history", head, "--not"], known, &["--"]].concat();
        arguments.extend(imports.iter().map(String::as_str));
        Ok(!self.git.text(&arguments)?.is_empty())
    }

    fn committer(&self) -> Result<&Git, Error> {
        match self.committer.get() {
            Some(git) => Ok(git),
            None => self.git.as_committer().map(|git| self.committer.get_or_init(|| git)),
        }
    }

    fn journal(&self) -> PathBuf {
        self.checkout.own.join("dogwatch-merge")
    }
}

fn stop_at(conflicts: Vec<PathBuf>) -> Result<(), Stop> {
    if conflicts.is_empty() { Ok(()) } else { Err(Stop::Conflicts(conflicts)) }
}
