//! The git work of jobs on real git, including what a crash leaves of each operation.

mod branches;
mod collecting;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::*;

/// No name and no address, and every setting that could stop a commit or a merge, or change what it gives.
const SETTINGS: &str = "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n\
    [merge]\nff = only\nverifySignatures = true\nautoStash = true\n[pull]\ntwohead = ours\n[rerere]\nenabled = true\n\
    [branch \"main\"]\nmergeOptions = --squash\n[branch \"jobs/a\"]\nmergeOptions = -Xours\n";
/// How the tests' own git, which plays the person and the agent, gets past those.
const PRELUDE: &str = r#"git() { command git -c user.name=t -c user.email=t@localhost -c commit.gpgSign=false \
    -c merge.ff=true -c merge.verifySignatures=false -c rerere.enabled=false \
    -c branch.jobs/a.mergeOptions= -c branch.main.mergeOptions= -c core.hooksPath=/dev/null "$@"; }
    save() { git add -A; git commit -q --allow-empty -m "${1:-work}"; }
    stale() { for lock; do touch -t 202001010000 "$(git rev-parse --git-path "$lock").lock"; done; }
"#;
const USER: (&str, &str) = ("DOGWATCH_TEST_USER", "one");

struct Project {
    _folder: tempfile::TempDir,
    env: BTreeMap<String, String>,
    main: PathBuf,
    trees: JobTrees,
    base: String,
}

impl Project {
    fn new() -> Self {
        Self::made_by("git init -q -b main").unwrap()
    }

    /// `None` if this git can't do that.
    fn made_by(init: &str) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        fs::write(home.join(".gitconfig"), SETTINGS).unwrap();
        let env = [("HOME", home.to_str().unwrap().to_owned()), ("PATH", std::env::var("PATH").unwrap())];
        let env = BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value)));
        let main = home.join("my project");
        fs::create_dir(&main).unwrap();
        run(&main, &env, init).ok()?;
        let hooks = "hooks=$(git rev-parse --git-dir)/hooks; mkdir -p \"$hooks\"
 for hook in pre-commit post-checkout pre-merge-commit reference-transaction
            do printf '#!/bin/sh\nexit 1' > \"$hooks/$hook\"; chmod +x \"$hooks/$hook\"; done";
        let first = format!("{hooks}; echo one > code; echo built > .gitignore; save; git rev-parse HEAD");
        let base = run(&main, &env, &first).unwrap();
        let trees = JobTrees::of(&main, &home.join("trees"), &env).unwrap();
        Some(Self { _folder: folder, env, main, trees, base })
    }

    #[track_caller]
    fn sh(&self, directory: &Path, script: &str) -> String {
        run(directory, &self.env, script).unwrap()
    }

    #[track_caller]
    fn in_main(&self, script: &str) -> String {
        self.sh(&self.main, script)
    }

    /// A commit on the base that no branch has.
    #[track_caller]
    fn commit(&self, work: &str) -> String {
        self.in_main(&format!(
            "git switch -qd {}; {work}; save; git rev-parse HEAD; git switch -q main",
            self.base
        ))
    }

    /// The worktree of the branch `jobs/a`, after its agent has done this.
    #[track_caller]
    fn job(&self, work: &str) -> PathBuf {
        let root = self.trees.prepare("jobs/a", &self.base, false).unwrap().placement.path;
        self.sh(&root, work);
        root
    }

    #[track_caller]
    fn collect(&self, worktree: &Path, start: &str, previous: Option<&str>, label: &str) -> Collected {
        let wish = Collection { worktree, branch: "jobs/a", start, previous, message: "#1: the job", label };
        self.trees.collect(&wish).unwrap()
    }

    /// Each file of the commit, with its lines.
    #[track_caller]
    fn contents(&self, commit: &str) -> String {
        let listed = self.in_main(&format!("git grep -e '' {commit} -- . ':!.gitignore'"));
        listed.replace(&format!("{commit}:"), "").replace('\n', " ")
    }
}

fn run(directory: &Path, env: &BTreeMap<String, String>, script: &str) -> Result<String, String> {
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{PRELUDE}{script}")]).current_dir(directory).env_clear().envs(env);
    let output = shell.output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
        false => Err(format!("{script}: {}", String::from_utf8_lossy(&output.stderr))),
    }
}

#[track_caller]
fn refused<T>(outcome: Result<T, Error>, with: &str) {
    let error = outcome.err().expect("it was not refused");
    assert!(error.0.contains(with), "{error}");
}

#[track_caller]
fn committed(collected: Collected) -> String {
    match collected {
        Collected::Committed { commit, .. } => commit,
        Collected::Conflicts(files) => panic!("conflicts in {files:?}"),
    }
}

#[track_caller]
fn merged(combined: Result<Combined, Error>) -> String {
    match combined.unwrap() {
        Combined::Merged { commit, .. } => commit,
        Combined::Conflicts(files) => panic!("conflicts in {files:?}"),
    }
}

#[test]
fn a_job_goes_all_the_way_in_each_format_of_repository() {
    for format in ["", "--object-format=sha256", "--ref-format=reftable", "--separate-git-dir=../records"] {
        let init = format!("git init -q -b main {format}");
        // Reftables came with git 2.45.
        let Some(project) = Project::made_by(&init) else {
            assert!(format.contains("reftable"));
            continue;
        };
        let (trees, base) = (&project.trees, &project.base);
        let one = committed(project.collect(&project.job("echo a > a"), base, None, "1"));
        let both = merged(trees.combine(&project.commit("echo b > b"), &[&one], "merge", USER));
        let scratch = trees.scratch(ScratchKind::Check, &both, USER).unwrap();
        assert_eq!(project.sh(&scratch.checkout.root, "cat a b; git status --short"), "a\nb", "{format}");
        trees.publish("batch", None, &both).unwrap();
        refused(trees.publish("jobs/a", Some(&one), &both), "is checked out in");
        trees.advance("main", base, &both).unwrap();
        assert_eq!(
            project.in_main("cat a b; git status --short; git fsck --no-dangling 2>&1"),
            "a\nb",
            "{format}"
        );
    }
}
