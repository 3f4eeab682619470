//! Removal with real git, including the points at which a crash can cut it short.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;

use crate::*;

const COMMIT: &str = "git commit -q --allow-empty -m";

pub(super) struct Project {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().to_str().unwrap().to_owned();
        let settings = "[user]\nname = t\nemail = t@localhost\n[protocol \"file\"]\nallow = always\n";
        fs::write(folder.path().join(".gitconfig"), settings).unwrap();
        let env = [("HOME".into(), home), ("PATH".into(), std::env::var("PATH").unwrap())].into();
        let project = Self { folder, env };
        let ignore = r"printf '.env\nnotes\nmade\nnode_modules\n*.pyc\n' > .gitignore";
        project.sh(&project.path(""), &format!("git init -q main; cd main; {ignore}; echo one > code"));
        project.in_main(&format!("git add .; {COMMIT} first"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    #[track_caller]
    pub fn sh(&self, directory: &Path, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", script]).current_dir(directory).env_clear().envs(&self.env).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    #[track_caller]
    pub fn in_main(&self, script: &str) -> String {
        self.sh(&self.path("main"), script)
    }

    /// Without `set_up` it has no record of one, like those of version 0.2.0.
    pub fn worktree(&self, branch: &str, set_up: Option<&str>, work: &str) -> Git {
        let (main, home) = (self.path("main"), &self.path("trees"));
        let (git, checkout) = (&Git::new(&main, &self.env), &Checkout::at(&main).unwrap());
        let wish = WorktreeRequest {
            git,
            checkout,
            branch: &BranchName::Exactly(branch.into()),
            base: BaseChoice::Default,
            home,
        };
        let worktree = wish.make().unwrap();
        let root = &worktree.placement.path;
        if let Some(script) = set_up {
            let before = worktree.ignored_files(git).unwrap();
            self.sh(root, script);
            worktree.note_set_up(git, &before).unwrap();
        }
        self.sh(root, work);
        git.at(root)
    }

    /// The subjects of the commits that survive a garbage collection.
    fn history(&self) -> String {
        self.in_main("git reflog expire --expire=now --all; git gc -q --prune=now; git log --all --format=%s")
    }
}

pub(super) fn disposal(git: &Git) -> RemovalRequest<'_> {
    RemovalRequest {
        git,
        merged: None,
        if_work: OnUnsavedWork::KeepTree,
        intent: RemovalMode::Remove,
        label: "label",
    }
}

#[track_caller]
fn removed(disposal: RemovalRequest) -> SavedContents {
    match disposal.carry_out().unwrap() {
        RemovalOutcome::Removed(remains) => remains,
        RemovalOutcome::Kept(work) => panic!("kept for {work}"),
    }
}

#[track_caller]
fn kept(git: &Git) -> String {
    match (RemovalRequest { if_work: OnUnsavedWork::SaveUnderRef, ..disposal(git) }).carry_out().unwrap() {
        RemovalOutcome::Kept(work) => work.to_string(),
        RemovalOutcome::Removed(remains) => panic!("removed: {remains:?}"),
    }
}

#[test]
fn only_the_ignored_files_that_can_be_made_again_are_deleted() {
    let project = Project::new();
    project.in_main("echo KEY=1 > .env");
    let set_up = "cp ../../../main/.env .; mkdir made; echo a > made/same; echo a > made/edited";
    let work = "echo b > x; touch -r made/edited x; cp -p x made/edited; rm x
        mkdir -p notes/node_modules node_modules/p .venv; touch notes/node_modules/a node_modules/p/a
        head -c 8 /dev/zero > a.pyc; echo output > notes/job.o
        echo '*' > .venv/.gitignore; touch .venv/pyvenv.cfg; echo plan > notes/plan; mkfifo notes/pipe
        chmod 555 node_modules/p";
    let git = project.worktree("new", Some(set_up), work);
    let foreseen = removed(RemovalRequest { intent: RemovalMode::DryRun, ..disposal(&git) });
    let remains = removed(disposal(&git));
    assert_eq!(remains, foreseen);
    assert_eq!(remains.rescued, ["made/edited", "notes/job.o", "notes/plan"]);
    assert_eq!(project.sh(&remains.rescued_to.unwrap(), "cat made/edited notes/plan"), "b\nplan");
    assert_eq!(project.in_main("git worktree list | wc -l"), "1");

    let unrecorded = project.worktree("old", None, set_up);
    assert_eq!(removed(disposal(&unrecorded)).rescued, ["made/edited", "made/same"]);
    let untouched = project.worktree("clean", Some(set_up), "true");
    assert_eq!(removed(disposal(&untouched)).rescued_to, None);
    assert_eq!(
        project.sh(&project.path("trees/main"), "ls -A . .removed | xargs"),
        ".: .removed .removed: new-label old-label"
    );
}

#[test]
fn rescued_files_expire_unless_their_removal_is_under_way() {
    let project = Project::new();
    let git = project.worktree("w", None, "mkdir notes; touch notes/a; chmod 555 notes");
    let (folder, home) = (removed(disposal(&git)).rescued_to.unwrap(), project.path("trees"));
    let other = project.worktree("other", None, "true");
    expire_rescued(&home, Timestamp::UNIX_EPOCH, &[]);
    expire_rescued(&home, Timestamp::MAX, &["label".to_owned()]);
    assert!(folder.exists());
    assert_eq!(expire_rescued(&home, Timestamp::MAX, &[]), []);
    assert!(!folder.exists() && other.directory().join("code").exists());
}

#[test]
fn abandoned_commits_get_refs() {
    let project = Project::new();
    let cases = [
        ("left", format!("git switch -qd; {COMMIT} below; {COMMIT} left; git switch -q -")),
        ("reset", format!("{COMMIT} reset; git reset -q --hard HEAD^; git reset -q")),
        ("private", "git update-ref refs/worktree/x $(git commit-tree -m private HEAD^{tree})".to_owned()),
        ("orphan", format!("git switch -qd; {COMMIT} orphan; git switch -q --orphan empty")),
    ];
    for (name, work) in &cases {
        assert_eq!(removed(disposal(&project.worktree(name, None, work))).abandoned.len(), 1, "{name}");
    }
    removed(disposal(&project.worktree("stash", None, "echo two > code; git stash -q -m stashed")));
    let by_hand = project.worktree("hand", None, &format!("git switch -qd; {COMMIT} hand; git switch -q -"));
    fs::remove_dir_all(by_hand.directory()).unwrap();
    project.worktree("hand", None, "true");

    let history = project.history();
    for subject in ["below", "left", "reset", "private", "orphan", "stashed", "hand"] {
        assert!(history.contains(subject), "{subject} is not in {history}");
    }
}

#[test]
fn a_submodule_keeps_the_tree_for_its_commits_and_has_its_ignored_files_rescued() {
    let project = Project::new();
    project.in_main(&format!("git clone -q . ../lib; git submodule -q add ../lib sub; {COMMIT} sub"));
    let in_module = |work: &str| format!("git submodule -q update --init; cd sub; {work}");
    let abandoned = in_module(&format!("{COMMIT} x; git reset -q --hard HEAD^"));
    for (name, work) in [("reset", abandoned), ("stash", in_module("echo two > code; git stash -q"))] {
        assert!(kept(&project.worktree(name, None, &work)).contains("a repository inside it (sub"), "{name}");
    }
    let git = project.worktree("env", None, &in_module("echo KEY=2 > .env"));
    assert_eq!(removed(disposal(&git)).rescued, ["sub/.env"]);
    assert!(!project.path("main/.git/worktrees/env").exists());
}

#[test]
fn too_much_to_rescue_keeps_the_tree_and_a_large_cache_does_not() {
    let project = Project::new();
    let git = project.worktree("w", None, "mkdir notes node_modules; touch .env");
    let large = git.directory().join("notes/large");
    fs::File::create(&large).unwrap().set_len(2 << 30).unwrap();
    assert_eq!(kept(&git), "over 1 GiB of ignored files to keep (notes/, .env)");
    project.sh(git.directory(), "mv notes/large node_modules");
    assert_eq!(removed(disposal(&git)).rescued, [".env"]);
}

#[test]
fn a_file_that_git_would_save_with_other_bytes_is_rescued_too() {
    let project = Project::new();
    let work = r"echo '* text eol=lf' > .gitattributes; printf 'a\r\n' > dos; echo b > unix";
    let git = project.worktree("w", None, work);
    let remains = removed(RemovalRequest { if_work: OnUnsavedWork::SaveUnderRef, ..disposal(&git) });
    assert_eq!(remains.rescued, ["dos"]);
    assert_eq!(project.in_main(&format!("git show {}:unix", remains.saved_as.unwrap())), "b");
}

#[test]
fn a_removal_that_was_cut_short_is_finished_and_keeps_what_was_written_since_its_look() {
    let project = Project::new();
    let git = project.worktree("w", None, "echo KEY=2 > .env; echo new > untracked");
    let forced = || RemovalRequest { if_work: OnUnsavedWork::SaveUnderRef, ..disposal(&git) };
    assert_eq!(forced().move_away(&Checkout::at(git.directory()).unwrap()), Ok(None));
    assert!(forced().has_begun() && !git.directory().exists());

    let folder = project.path("trees/main/.removed/w-label");
    project.sh(
        &folder,
        &format!(
            "rm .gitignore; echo late >> code; echo late > added; {COMMIT} late; git reset -q --soft HEAD^"
        ),
    );
    let successor = project.worktree("w", None, "echo next > code");

    let remains = removed(forced());
    assert_eq!(remains.rescued, [".env", "added", "code"]);
    assert!(remains.saved_as.is_some() && project.history().contains("late"));
    assert_eq!(removed(forced()).rescued_to, Some(folder));
    assert_eq!(project.sh(successor.directory(), "git status --short"), "M code");
}
