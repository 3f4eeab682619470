//! Worktrees, pull requests and reactions, with real git.

mod digest;
pub mod gitea;
pub mod github;
mod github_actions;
pub mod github_mock;
mod launch_api;
mod prune;
mod real_gitea;
mod removal;
mod session_diff;
mod worktrees;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

impl Dog<'_> {
    /// Runs shell commands, and returns what they print.
    #[track_caller]
    pub fn sh(&self, directory: impl AsRef<Path>, commands: &str) -> String {
        let mut shell = self.sandbox.command("sh");
        let output =
            shell.args(["-ec", commands]).current_dir(self.sandbox.work().join(directory)).output().unwrap();
        assert!(output.status.success(), "{commands}: {}", text(&output.stderr));
        text(&output.stdout).trim().to_owned()
    }

    /// Makes the working directory a repository, and pushes its `main` to `origin`.
    fn repository(&self, origin: &str) {
        let settings = "[user]\nname = test\nemail = test@localhost\n[init]\ndefaultBranch = main\n";
        self.sandbox.write(self.sandbox.home().join(".gitconfig"), settings);
        self.sandbox.write(".gitignore", ".env\nbuild\n");
        self.sandbox.write("src/code.txt", "one\n");
        self.sh("..", "git init -q --bare origin.git");
        self.sh(
            ".",
            &format!("git init -q; git add .; git commit -qm first; git remote add origin {origin}"),
        );
        self.sh(".", "git push -qu origin main");
    }

    pub fn local_repository(&self) {
        self.repository(self.sandbox.root().join("origin.git").to_str().unwrap());
    }

    /// Starts a scripted session on the branch of its name.
    #[track_caller]
    fn start_in_worktree(&self, name: &str) -> PathBuf {
        self.start_scripted(name, &["--worktree", name]);
        path_in(&self.wait(name, "idle"))
    }

    #[track_caller]
    fn pull_request_becomes(&self, name: &str, status: &str) -> Value {
        let what = format!("the pull request of {name} to be {status}");
        dogwatch_testkit::eventually(&what, || {
            Some(self.show(name)).filter(|it| it["pull_request"] == status)
        })
    }

    /// Waits until `count` messages from the forge have been answered, and returns them.
    #[track_caller]
    fn news_for(&self, name: &str, count: usize) -> Vec<String> {
        dogwatch_testkit::eventually("news from the forge", || {
            let is_it = |message: &Value| message["from"] == "forge" && message["status"] == "answered";
            let news = self.messages(name).into_iter().filter(is_it);
            let news: Vec<String> =
                news.map(|message| message["text"].as_str().unwrap().to_owned()).collect();
            (news.len() >= count).then_some(news)
        })
    }
}

fn path_in(session: &Value) -> PathBuf {
    session["worktree"].as_str().expect("a worktree").into()
}
