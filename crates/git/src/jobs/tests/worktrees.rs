//! A job's worktree, and those without a branch.

use std::os::unix::process::ExitStatusExt;

use super::*;

#[test]
fn preparing_again_changes_no_work_and_remakes_what_was_deleted() {
    let project = Project::new();
    let root = project.job("echo a > a; save; echo two > code; echo b > b");
    let again = || project.trees.prepare("jobs/a", &project.base, true).unwrap().placement.path;
    assert_eq!(project.sh(&again(), "cat a b code"), "a\nb\ntwo");
    for deletion in ["rm -r \"$tree\"", "rm -r \"$tree\"; git worktree prune"] {
        project.in_main(&format!("tree='{}'; {deletion}", root.display()));
        assert_eq!(again(), root);
        assert_eq!(project.sh(&root, "cat a code; git status --short --branch"), "a\none\n## jobs/a");
    }
}

#[test]
fn a_branch_or_a_folder_of_somebody_elses_is_refused() {
    let project = Project::new();
    let (trees, other) = (&project.trees, project.commit("echo b > b"));
    project.in_main(&format!("git branch jobs/b {other}"));
    refused(trees.prepare("jobs/b", &project.base, false), "jobs/b exists already");
    project.in_main("git switch -q jobs/b");
    refused(trees.prepare("jobs/b", &project.base, true), "is checked out in");

    let root = project.job("echo work > a; rm -r \"$(git rev-parse --git-dir)\"");
    refused(trees.prepare("jobs/a", &project.base, true), "move it away");
    assert!(root.join("a").exists());
}

#[test]
fn a_worktree_that_a_crash_left_half_made_is_made_again() {
    let leftovers = [
        "rm \"$own/dogwatch-branch\" \"$own/index\"; : > code; touch \"$own/index.lock\"; stale refs/heads/jobs/a",
        "rm \"$own/dogwatch-branch\"; for file in .git \"$own/HEAD\" \"$own/commondir\"; do : > \"$file\"; done",
        "rm -r \"$own\" code .gitignore",
    ];
    for left in leftovers {
        let project = Project::new();
        project.job(&format!("own=$(git rev-parse --git-dir); {left}"));
        let root = project.job("");
        assert_eq!(project.sh(&root, "cat code; git status --short --branch"), "one\n## jobs/a", "{left}");
    }
}

#[test]
fn the_usual_removal_takes_a_jobs_worktree() {
    let project = Project::new();
    let git = &Git::new(&project.job(""), &project.env);
    let (if_work, intent) = (OnUnsavedWork::KeepTree, RemovalMode::Remove);
    let removal = RemovalRequest { git, merged: None, if_work, intent, label: "now" };
    assert_eq!(removal.carry_out(), Ok(RemovalOutcome::Removed(SavedContents::default())));
    assert_eq!(project.in_main("git worktree list | wc -l"), "1");
}

#[test]
fn a_scratch_tree_keeps_only_known_caches_and_moves_no_branch() {
    let project = Project::new();
    let next = project.commit("echo two > code");
    let take = |commit| project.trees.scratch(ScratchKind::Check, commit, USER).unwrap();
    let root = take(&project.base).checkout.root.clone();
    let mess = "git switch -qc made; echo old > built; mkdir node_modules; echo warm > node_modules/a
        echo x > code; git init -q inner; touch junk; stale index HEAD";
    project.sh(&root, mess);

    let held = take(&next);

    assert_eq!(held.checkout.root, root);
    assert_eq!(project.sh(&root, "ls; cat node_modules/a code"), "code\nnode_modules\nwarm\ntwo");
    assert_eq!(project.in_main("git rev-parse made"), project.base);
    assert_ne!(take(&next).checkout.root, root, "a second check gets another");
}

#[test]
fn a_scratch_tree_that_a_check_has_wrecked_is_made_again() {
    let project = Project::new();
    for wreck in ["rm .git", "echo junk > \"$(git rev-parse --git-path index)\"", "rm -r \"$PWD\"", ""] {
        let scratch = project.trees.scratch(ScratchKind::Check, &project.base, USER).unwrap();
        let seen = project.sh(&scratch.checkout.root, &format!("cat code; git status --short; {wreck}"));
        assert_eq!(seen, "one");
    }
}

#[test]
fn what_a_killed_user_left_running_is_ended_before_the_next_gets_the_tree() {
    let project = Project::new();
    let take = || project.trees.scratch(ScratchKind::Check, &project.base, USER).unwrap();
    let lock = take().checkout.root.with_added_extension("lock");
    let mut leftover = Command::new("sleep").arg("600").env(USER.0, &lock).spawn().unwrap();
    fs::write(&lock, lock.to_str().unwrap()).unwrap();
    take();
    assert_eq!(leftover.wait().unwrap().signal(), Some(15));
}

#[test]
fn a_reviewers_copy_is_reset_and_has_no_branch() {
    let project = Project::new();
    let root = project.trees.copy("a", &project.base).unwrap().root;
    project.sh(&root, "echo mine > code; save; touch notes");
    assert_eq!(project.trees.copy("a", &project.commit("echo two > code")).unwrap().root, root);
    assert_eq!(project.sh(&root, "ls; cat code; git branch --show-current"), "code\ntwo");
}
