//! Telling a branch's own commits from those of its base, and of other people.
//!
//! A commit is its own if no other branch has it. One that has been pushed or merged since is known by the
//! branch's reflog, which tells a commit that was made on it from one that arrived.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::baseline::Baseline;
use crate::{Checkout, Error, Git};

/// Their names must fit on a command line.
const MOST_COMMITS: &str = "--max-count=5000";
/// What a rebase leaves as it was: the time of writing, the author and the subject.
const IDENTITY: &str = "%at %ae %s";
/// How the reflog's entry for a new commit begins.
const COMMIT_ACTIONS: &[&str] = &["commit", "cherry-pick", "revert", "am:", "merge"];

#[derive(Default)]
pub(crate) struct OwnCommits {
    /// Without merges.
    pub commits: BTreeSet<String>,
    /// The commits that they and the branch's merges build on, the newest first.
    pub bases: Vec<String>,
}

impl OwnCommits {
    /// Each row has a commit and its parents.
    fn among(own: Vec<[&str; 3]>) -> Self {
        let names: BTreeSet<&str> = own.iter().map(|[commit, ..]| *commit).collect();
        let parents = own.iter().flat_map(|[_, parents, _]| parents.split_whitespace());
        let plain = own.iter().filter(|[_, parents, _]| !parents.contains(' '));
        Self {
            commits: plain.map(|[commit, ..]| (*commit).to_owned()).collect(),
            bases: parents.filter(|parent| !names.contains(parent)).map(str::to_owned).collect(),
        }
    }
}

impl Git {
    pub(crate) fn own_commits(
        &self,
        branch: Option<&str>,
        since: Timestamp,
        until: Option<Timestamp>,
    ) -> Result<OwnCommits, Error> {
        let after = since.as_second().saturating_add(1).max(0);
        let recent =
            self.log(&format!("%H%x00%P%x00{IDENTITY}"), &[&format!("--max-age={after}"), "HEAD"])?;
        // By the time of writing, which a later rebase leaves as it was.
        let is_too_late =
            |identity: &str| until.is_some_and(|until| is_from(identity, until.as_second() + 1));
        if recent.is_empty() {
            return Ok(OwnCommits::default());
        }
        let reflog = self.reflog(branch)?;
        let is_new = |time: &str| is_from(time, after);
        let made_here = rows(&reflog).filter(|[time, entry, _]| is_new(time) && makes_a_commit(entry));
        let made_here: BTreeSet<&str> = made_here.map(|[.., identity]| identity).collect();
        let only_here = self.only_on(branch, !reflog.is_empty(), &[])?;
        let only_here: BTreeSet<&str> = only_here.lines().collect();

        let is_own = |[commit, _, identity]: &[&str; 3]| {
            let is_its = made_here.contains(identity) || (only_here.contains(commit) && is_new(identity));
            is_its && !is_too_late(identity)
        };
        Ok(OwnCommits::among(rows(&recent).filter(is_own).collect()))
    }

    /// For a session whose start is known exactly. All that was made in its checkout since counts, on any branch.
    pub(crate) fn own_commits_after(
        &self,
        branch: Option<&str>,
        start: &Baseline,
    ) -> Result<OwnCommits, Error> {
        let mut since_start = vec!["--ignore-missing", "HEAD", "--not"];
        since_start.extend(start.head.as_deref());
        let recent = self.log(&format!("%H%x00%P%x00{IDENTITY}"), &since_start)?;
        if recent.is_empty() {
            return Ok(OwnCommits::default());
        }
        let reflog = self.log(&format!("%ct %H%x00%gs%x00{IDENTITY}"), &["--walk-reflogs", "HEAD"])?;
        let (mut made_here, mut arrivals) = (BTreeSet::new(), vec!["--first-parent"]);
        for [time_and_commit, entry, identity] in rows(&reflog) {
            let commit = time_and_commit.rsplit(' ').next().unwrap_or_default();
            if !is_from(time_and_commit, start.at.as_second()) || start.recent.contains(commit) {
                continue;
            } else if makes_a_commit(entry) || entry.contains(": Merge made by ") {
                made_here.insert(identity);
            } else if entry.ends_with(": Fast-forward") || entry.contains(" (start): ") {
                arrivals.push(commit);
            }
        }
        // The reflog doesn't know a commit again that has been reworded, or that another program than git has made.
        let only_here = self.only_on(branch, !reflog.is_empty(), &arrivals)?;
        let only_here: BTreeSet<&str> = only_here.lines().collect();
        let is_own = |[commit, _, identity]: &[&str; 3]| {
            made_here.contains(identity)
                || (only_here.contains(commit) && is_from(identity, start.at.as_second() + 1))
        };
        Ok(OwnCommits::among(rows(&recent).filter(is_own).collect()))
    }

    /// Each before its parent.
    pub(crate) fn newest_first(&self, own: &OwnCommits) -> Result<Vec<String>, Error> {
        let all = self.text(&["rev-list", "--date-order", MOST_COMMITS, "HEAD", "--"])?;
        Ok(all.lines().filter(|commit| own.commits.contains(*commit)).map(str::to_owned).collect())
    }

    /// All that was made in a session's worktree is its work, even if it has moved to another branch since.
    fn reflog(&self, branch: Option<&str>) -> Result<String, Error> {
        let is_a_sessions = Checkout::around(self.directory()).is_some_and(|it| it.made_for().is_some());
        let of_branch = branch.map(|branch| format!("refs/heads/{branch}"));
        let mut selection = vec!["--walk-reflogs"];
        selection.extend(of_branch.as_deref());
        selection.extend((is_a_sessions || branch.is_none()).then_some("HEAD"));
        self.log(&format!("%ct%x00%gs%x00{IDENTITY}"), &selection)
    }

    /// Without a reflog, nothing tells who pushed to the remote's copy of the branch, so that counts as its own.
    fn only_on(&self, branch: Option<&str>, has_reflog: bool, more: &[&str]) -> Result<String, Error> {
        let itself = branch.map(|branch| format!("--exclude={branch}"));
        let its_copies = branch.filter(|_| !has_reflog).map(|branch| format!("--exclude=*/{branch}"));
        let mut arguments = vec!["rev-list", MOST_COMMITS, "--ignore-missing", "HEAD", "--not"];
        arguments.extend(more);
        arguments.extend(itself.as_deref().into_iter().chain(["--branches"]));
        arguments.extend(its_copies.as_deref().into_iter().chain(["--remotes"]));
        arguments.extend(has_reflog.then_some("FETCH_HEAD").into_iter().chain(["--"]));
        self.text(&arguments)
    }

    fn log(&self, format: &str, selection: &[&str]) -> Result<String, Error> {
        let format = format!("--format={format}");
        self.text(&[&["log", "--no-show-signature", MOST_COMMITS, &format], selection, &["--"]].concat())
    }
}

/// Whether the text starts with this second or a later one.
fn is_from(time: &str, second: i64) -> bool {
    time.split(' ').next().and_then(|it| it.parse::<i64>().ok()) >= Some(second)
}

fn makes_a_commit(entry: &str) -> bool {
    COMMIT_ACTIONS.iter().any(|maker| entry.starts_with(maker)) && !entry.ends_with(": Fast-forward")
}

fn rows(log: &str) -> impl Iterator<Item = [&str; 3]> {
    log.lines().filter_map(|line| line.trim_end().splitn(3, '\0').collect::<Vec<_>>().try_into().ok())
}
