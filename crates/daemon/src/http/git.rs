//! What has changed in a directory's repository. Nothing is locked or written there.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use dogwatch_api::Changes;
use jiff::Timestamp;

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Git<'a> {
    pub directory: &'a Path,
    /// The session's `PATH`.
    pub path: Option<&'a str>,
}

impl Git<'_> {
    /// `None` if this is no repository, or git is missing or too slow.
    pub async fn changes_since(&self, since: Timestamp) -> Option<Changes> {
        tokio::time::timeout(PATIENCE, self.read(since)).await.ok()?
    }

    async fn read(&self, since: Timestamp) -> Option<Changes> {
        let untracked =
            ["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", ":/"];
        let untracked = self.run(&untracked).await?.lines().count() as u64;
        let before = format!("--min-age={}", since.as_second());
        let base = self.run(&["rev-list", "-1", "--first-parent", &before, "HEAD", "--"]).await;
        let (range, base) = match base.filter(|base| !base.is_empty()) {
            Some(base) => (format!("{base}..HEAD"), base),
            None => ("HEAD".to_owned(), self.run(&["hash-object", "-t", "tree", "--stdin"]).await?),
        };
        let commits = self.run(&["rev-list", "--count", &range, "--"]).await;
        let branch = self.run(&["symbolic-ref", "--short", "HEAD"]).await;
        let commits = commits.and_then(|count| count.parse().ok()).unwrap_or(0);
        let mut changes = Changes { branch, commits, untracked, ..Changes::default() };
        // Unlike `diff`, this never refreshes the index. So it must compare contents, as `--numstat` does.
        for line in self.run(&["diff-index", "--numstat", "-M", &base, "--"]).await?.lines() {
            let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
            changes.files += 1;
            changes.insertions += counts.next().unwrap_or(0);
            changes.deletions += counts.next().unwrap_or(0);
        }
        Some(changes)
    }

    async fn run(&self, arguments: &[&str]) -> Option<String> {
        let mut git = tokio::process::Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments);
        git.env_clear().envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
        git.envs(self.path.map(|path| ("PATH", path))).current_dir(self.directory);
        let output = git.stdin(Stdio::null()).kill_on_drop(true).output().await.ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
