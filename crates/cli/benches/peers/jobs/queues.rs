//! The two that are given the same backlog. Each job gets a worktree from the base, commits a file of its own, is
//! checked, is merged in a scratch worktree and checked again, and moves the batch's branch.

use std::fs;
use std::ops::Range;
use std::process::Stdio;
use std::time::Duration;

use dogwatch_testkit::eventually;
use serde_json::json;

use super::site::{CHECK, Site};
use crate::tools::{dogwatch, pid_in, run};

const BRANCH: &str = "dogwatch/jobs";

#[derive(Clone, Copy)]
pub enum Queue {
    Dogwatch,
    Pueue,
}

impl Queue {
    pub const BOTH: [Self; 2] = [Self::Dogwatch, Self::Pueue];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dogwatch => "dogwatch",
            Self::Pueue => "pueue",
        }
    }

    /// Returns the daemon's pid.
    pub fn start(self, site: &Site) -> u32 {
        let sandbox = &site.sandbox;
        match self {
            Self::Dogwatch => {
                dogwatch(sandbox, &["daemon", "start"]);
                pid_in(&dogwatch(sandbox, &["daemon", "status", "--json"]).parse().expect("JSON"))
            }
            Self::Pueue => {
                site.shell(&format!("git branch {BRANCH} && git worktree add -q --detach ~/merge"));
                let mut daemon = sandbox.command("pueued");
                #[allow(clippy::zombie_processes, reason = "it ends with the sandbox")]
                let pid =
                    daemon.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("pueued runs").id();
                let answers =
                    || sandbox.command("pueue").arg("status").output().ok()?.status.success().then_some(());
                eventually("pueued to answer", answers);
                pid
            }
        }
    }

    /// They wait for [`Self::release`].
    pub fn add(self, site: &Site, numbers: Range<usize>, parallel: usize, pause: impl Fn(usize) -> Duration) {
        let (sandbox, parallel) = (&site.sandbox, parallel.to_string());
        let work = |number| site.work(number, pause(number));
        match self {
            Self::Dogwatch => {
                let file = write_backlog(site, numbers, work);
                let import = ["job", "import", &file, "--agent", "scripted", "--check", CHECK];
                dogwatch(sandbox, &[&import[..], &["--hold", "--parallel", &parallel]].concat());
            }
            Self::Pueue => {
                run(sandbox, &["pueue", "pause"]);
                run(sandbox, &["pueue", "parallel", &parallel]);
                for number in numbers {
                    run(sandbox, &["pueue", "add", "--", &whole_job(number, &work(number))]);
                }
            }
        }
    }

    pub fn release(self, site: &Site, numbers: Range<usize>) {
        match self {
            Self::Dogwatch => {
                let names = Vec::from_iter(numbers.map(name_of));
                let words = ["job", "release"].into_iter().chain(names.iter().map(String::as_str));
                dogwatch(&site.sandbox, &Vec::from_iter(words))
            }
            Self::Pueue => run(&site.sandbox, &["pueue", "start"]),
        };
    }

    /// Fails unless the batch's branch then has the file of each of so many jobs.
    pub fn finish(self, site: &Site, jobs: usize) {
        site.wait_for_starts(jobs);
        match self {
            Self::Dogwatch => dogwatch(&site.sandbox, &["job", "wait"]),
            Self::Pueue => run(&site.sandbox, &["pueue", "wait", "--quiet"]),
        };
        let files = site.shell(&format!("git ls-tree --name-only {BRANCH}"));
        assert_eq!(files.lines().filter(|file| file.ends_with(".txt")).count(), jobs, "{}", self.name());
    }
}

pub fn name_of(number: usize) -> String {
    format!("j{number}")
}

/// Returns the file, for `job import`.
pub fn write_backlog(site: &Site, numbers: Range<usize>, work: impl Fn(usize) -> String) -> String {
    let line =
        |it| json!({"name": name_of(it), "text": format!("Add file {it}\nfirst: {}", work(it))}).to_string();
    let file = site.sandbox.root().join("backlog.jsonl");
    fs::write(&file, Vec::from_iter(numbers.map(line)).join("\n")).expect("a backlog");
    file.display().to_string()
}

fn whole_job(number: usize, work: &str) -> String {
    let name = name_of(number);
    let merge =
        format!("git merge -q --no-edit jobs/{name} && {CHECK} && git update-ref refs/heads/{BRANCH} HEAD");
    // `git worktree add` fails if it reads a worktree that another is making.
    format!(
        "flock ~/add.lock git worktree add -q -b jobs/{name} ~/trees/{name} main && cd ~/trees/{name} && \
         {work} && {CHECK} && cd ~/merge && flock ~/merge.lock sh -c '{merge}'"
    )
}
