//! Jobs, on real git.

mod accepting;
mod checks;
mod commands;
mod forges;
mod import;
mod prune;
mod real_night;
mod rounds;
mod schedules;
mod scheduling;
mod surfaces;

use std::path::PathBuf;

use dogwatch_testkit::eventually;
use serde_json::Value;

use crate::support::*;

/// The check of [`Dog::repository_for_jobs`].
pub const CHECK: &str = "sh check.sh";

impl Dog<'_> {
    /// Its check fails while there is a file `broken`, or both `left` and `right`. It notes each run outside the repository.
    pub fn repository_for_jobs(&self) {
        let notes = self.sandbox.root().join("checked");
        let check = format!(
            "result=0\nif [ -e broken ] || [ -e left -a -e right ]; then echo 'test_it ... FAILED'; result=3; fi\n\
             echo \"$(git rev-parse HEAD) $result\" >> {}\nexit $result\n",
            notes.display()
        );
        self.sandbox.write("check.sh", check);
        self.local_repository();
    }

    /// Each commit that the check has run on, with whether it passed, by the check's own notes.
    pub fn checked(&self) -> Vec<(String, bool)> {
        let notes = std::fs::read_to_string(self.sandbox.root().join("checked")).unwrap_or_default();
        let runs = notes.lines().filter_map(|line| line.split_once(' '));
        runs.map(|(commit, result)| (commit.to_owned(), result == "0")).collect()
    }

    /// Adds a job for the scripted agent, with the check. `script` has lines such as `first: SHELL`.
    #[track_caller]
    pub fn add_job(&self, name: &str, script: &str, more: &[&str]) {
        let text = format!("Do {name}\n{script}");
        let args = ["job", "add", &text, "--name", name, "--agent", "scripted", "--check", CHECK];
        assert_eq!(self.ok(&[&args[..], more].concat()), name);
    }

    #[track_caller]
    pub fn job(&self, name: &str) -> Value {
        self.json(&["job", "show", name])
    }

    /// Waits until nothing more can happen without a person, and returns whether all jobs are ready.
    #[track_caller]
    pub fn jobs_settle(&self) -> bool {
        let output = self.output(&["job", "wait", "--timeout", "120s"]);
        assert!(matches!(output.status.code(), Some(0 | 1)), "{}", self.ok(&["jobs"]));
        output.status.success()
    }

    #[track_caller]
    pub fn job_becomes(&self, name: &str, pattern: Value) -> Value {
        eventually(&format!("{name} to be {pattern}"), || {
            Some(self.job(name)).filter(|job| fits(job, &pattern))
        })
    }

    /// The texts that a job has sent to the session of this name.
    #[track_caller]
    pub fn prompts_of(&self, session: &str) -> Vec<String> {
        let sent = self.messages(session).into_iter().filter(|message| message["from"] == "job");
        sent.map(|message| message["text"].as_str().unwrap().to_owned()).collect()
    }

    /// The files at the top of a commit, without those that the repository began with.
    #[track_caller]
    pub fn files_at(&self, commit: &str) -> String {
        self.sh(
            ".",
            &format!("git ls-tree --name-only {commit} | grep -vxe src -e check.sh -e .gitignore | xargs"),
        )
    }

    /// A script's `cat` of it blocks until [`Self::open_gate`].
    pub fn gate(&self, name: &str) -> PathBuf {
        self.sh("..", &format!("mkfifo {name}"));
        self.sandbox.work().join("..").join(name).canonicalize().unwrap()
    }

    /// Waits for the script to get there first.
    pub fn open_gate(&self, name: &str) {
        self.sh("..", &format!("timeout 60 sh -c ': > {name}'"));
    }
}
