//! What a checkout's own work has changed since a time. Nothing is locked or written there.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::own_commits::OwnCommits;
use crate::{Error, Git};

/// Each candidate costs a walk of the history.
const MOST_STARTS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub branch: Option<String>,
    pub commits: u64,
    pub files: u64,
    pub insertions: u64,
    pub deletions: u64,
    pub untracked: u64,
}

impl Git {
    /// Whether the current commit has this file, by its path from the top folder. `false` if git can't tell.
    pub fn is_committed(&self, path: &str) -> bool {
        self.text(&["cat-file", "-e", &format!("HEAD:{path}")]).is_ok()
    }

    /// Its own commits of that time and all that is uncommitted, without what a rebase, merge or pull brought in.
    pub fn changes_between(&self, since: Timestamp, until: Option<Timestamp>) -> Result<Changes, Error> {
        let untracked =
            ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", ":/"];
        let untracked = self.text(&untracked)?.lines().count() as u64;
        let branch = self.branch()?;
        let (commits, numstat) = match self.commit("HEAD")? {
            Some(_) => {
                let own = self.own_commits(branch.as_deref(), since, until)?;
                (own.commits.len() as u64, self.numstat_of(&own)?)
            }
            None => (0, self.numstat_from(&self.empty_tree()?)?),
        };
        let (mut changes, mut files) =
            (Changes { branch, commits, untracked, ..Changes::default() }, BTreeSet::new());
        for line in numstat.lines() {
            if let [insertions, deletions, file] = line.splitn(3, '\t').collect::<Vec<_>>()[..] {
                changes.insertions += insertions.parse().unwrap_or(0);
                changes.deletions += deletions.parse().unwrap_or(0);
                files.insert(file);
            }
        }
        Ok(Changes { files: files.len() as u64, ..changes })
    }

    /// One diff from the base, if some commit lacks exactly these commits. Otherwise their diffs, one by one.
    fn numstat_of(&self, own: &OwnCommits) -> Result<String, Error> {
        if let Some(start) = self.start_of(own)? {
            return self.numstat_from(&start);
        }
        if self.is_exactly("HEAD", &own.commits)? {
            return self.numstat_from(&self.empty_tree()?);
        }
        let mut arguments =
            vec!["log", "--no-walk", "--format=", "--numstat", "-M", "--no-textconv", "--no-show-signature"];
        arguments.extend(own.commits.iter().map(String::as_str).chain(["--"]));
        Ok(format!("{}\n{}", self.text(&arguments)?, self.numstat_from("HEAD")?))
    }

    /// A commit that lacks exactly these commits.
    pub(crate) fn start_of(&self, own: &OwnCommits) -> Result<Option<String>, Error> {
        // In the middle of a merge, the working tree already has the other side's lines.
        let merging = self.commit("MERGE_HEAD")?;
        let head = own.commits.is_empty().then_some("HEAD");
        let starts = merging.as_deref().into_iter().chain(head).chain(own.bases.iter().map(String::as_str));
        for start in starts.take(MOST_STARTS) {
            if self.is_exactly(&format!("{start}..HEAD"), &own.commits)? {
                return Ok(Some(start.to_owned()));
            }
        }
        Ok(None)
    }

    pub(crate) fn is_exactly(&self, range: &str, commits: &BTreeSet<String>) -> Result<bool, Error> {
        let one_more = format!("--max-count={}", commits.len() + 1);
        let listed = self.text(&["rev-list", "--no-merges", &one_more, range, "--"])?;
        Ok(listed.lines().collect::<BTreeSet<_>>().into_iter().eq(commits))
    }

    /// Unlike `diff`, this never refreshes the index. So it must compare contents, as `--numstat` does.
    fn numstat_from(&self, start: &str) -> Result<String, Error> {
        self.text(&["diff-index", "--numstat", "-M", start, "--"])
    }

    pub(crate) fn empty_tree(&self) -> Result<String, Error> {
        self.text(&["hash-object", "-t", "tree", "--stdin"])
    }
}
