//! What has changed in a repository since a time. Nothing is locked or written there.

use jiff::Timestamp;

use crate::{Error, Git};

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
    /// From the last commit before `since` to the working tree.
    pub fn changes_since(&self, since: Timestamp) -> Result<Changes, Error> {
        let untracked =
            ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", ":/"];
        let untracked = self.text(&untracked)?.lines().count() as u64;
        let before = format!("--min-age={}", since.as_second());
        let base = self.text(&["rev-list", "-1", "--first-parent", &before, "HEAD", "--"]).ok();
        let (range, base) = match base.filter(|base| !base.is_empty()) {
            Some(base) => (format!("{base}..HEAD"), base),
            None => ("HEAD".to_owned(), self.text(&["hash-object", "-t", "tree", "--stdin"])?),
        };
        let commits = self.text(&["rev-list", "--count", &range, "--"]).ok();
        let commits = commits.and_then(|count| count.parse().ok()).unwrap_or(0);
        let mut changes = Changes { branch: self.branch()?, commits, untracked, ..Changes::default() };
        // Unlike `diff`, this never refreshes the index. So it must compare contents, as `--numstat` does.
        for line in self.text(&["diff-index", "--numstat", "-M", &base, "--"])?.lines() {
            let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
            changes.files += 1;
            changes.insertions += counts.next().unwrap_or(0);
            changes.deletions += counts.next().unwrap_or(0);
        }
        Ok(changes)
    }
}
