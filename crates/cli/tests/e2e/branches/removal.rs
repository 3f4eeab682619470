//! `rm` of a session in a worktree.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use dogwatch_testkit::eventually;
use serde_json::json;

use crate::support::*;

scripted!(every_kind_of_work_keeps_the_tree_and_force_saves_it, |dog| {
    dog.local_repository();
    let edit = "echo precious > src/code.txt";
    let cases = [
        ("edited", edit.to_owned(), "uncommitted changes (src/code.txt)", ":src/code.txt"),
        ("new", "echo precious > 'é n'".to_owned(), "untracked files (é n)", ":'é n'"),
        ("staged", format!("{edit}; git add .; echo one > src/code.txt"), "uncommitted", "^2:src/code.txt"),
        ("committed", format!("{edit}; git commit -qam x"), "1 unpushed commit", ":src/code.txt"),
        (
            "detached",
            format!("git switch -qd; {edit}; git commit -qam detached"),
            "1 unpushed commit",
            "^:src/code.txt",
        ),
        (
            "assumed",
            format!("git update-index --assume-unchanged src/code.txt; {edit}"),
            "uncommitted",
            ":src/code.txt",
        ),
        (
            "skipped",
            format!("git update-index --skip-worktree src/code.txt; {edit}"),
            "uncommitted",
            ":src/code.txt",
        ),
        (
            "autostashed",
            format!(
                "git commit -q --allow-empty -m x; {edit}; ! git rebase -q --autostash --exec false HEAD^"
            ),
            "a rebase, merge or bisect under way",
            "^2:src/code.txt",
        ),
        (
            "unlisted",
            "git config status.showUntrackedFiles no; echo precious > n".to_owned(),
            "untracked",
            ":n",
        ),
    ];
    for (name, work, told, place) in cases {
        let tree = dog.start_in_worktree(name);
        dog.sh(&tree, &work);
        dog.ok(&["stop", name]);

        assert_has(&dog.fails(&["rm", name]), told);
        assert_has(&dog.ok(&["rm", name, "--force", "--dry-run"]), "its work would be saved as");
        assert_fits(&dog.show(name), json!({"worktree": tree}));

        let said = dog.ok(&["rm", name, "--force"]);
        let saved = said.split_whitespace().find(|word| word.starts_with("refs/dogwatch/saved/")).unwrap();
        assert_eq!(
            dog.sh(".", &format!("git gc -q --prune=now; git show {saved}{place}")),
            "precious",
            "{name}"
        );
        assert!(!tree.exists());
    }
});

scripted!(a_clean_tree_goes_but_not_its_branch_its_abandoned_commits_or_its_edited_ignored_files, |dog| {
    dog.local_repository();
    dog.sh(".", "echo KEY=1 > .env; echo same > local.json");
    dog.configure(&format!(
        "[projects.'{}']\nlink = ['.env']\ncopy = ['local.json']\nsetup = 'mkdir build; touch build/edited build/same'",
        dog.sandbox.work().display()
    ));
    let tree = dog.start_in_worktree(S);
    dog.sh(&tree, "git commit -q --allow-empty -m x; git push -q origin HEAD");
    dog.sh(&tree, "echo edited >> build/edited; git commit -q --allow-empty -m dropped; git reset -q HEAD^");
    assert_has(&dog.fails(&["rm", S]), "is running");
    let plan = dog.ok(&["rm", S, "--force", "--dry-run"]);
    assert_has(&plan, "would be removed, with these ignored files:\n    .env\n");
    assert_has(&plan, "for history.keep:\n    build/edited");
    assert_eq!(dog.show(S)["state"], "idle");

    dog.ok(&["stop", S]);
    let said = dog.ok(&["rm", S]);
    let event = dog.event(json!({"kind": "worktree"}));
    let (folder, saved) = (event["rescued_to"].as_str().unwrap(), event["abandoned"][0].as_str().unwrap());
    assert_has(&said, &folder[folder.find(".removed").unwrap()..]);
    assert_has(&said, saved);
    assert_eq!(
        dog.sh(folder, "ls build; cat build/edited; ls -ld . | cut -c1-10"),
        "edited\nedited\ndrwx------"
    );
    assert_eq!(dog.sh(".", &format!("git log -1 --format=%s {saved}")), "dropped");
    assert!(!tree.exists());
    assert_eq!(dog.sh(".", "cat .env; git worktree list | wc -l; git log -1 --format=%s s"), "KEY=1\n1\nx");
});

scripted!(what_no_ref_could_save_keeps_the_tree_even_by_force, |dog| {
    dog.local_repository();
    let add = "git -c protocol.file.allow=always submodule -q";
    dog.sh(".", &format!("{add} add ../origin.git sub; git commit -qm sub; git push -q"));
    let commit = "git commit -q --allow-empty -m x";
    let cases = [
        ("clone", format!("git init -q inner; cd inner; {commit}"), "inner"),
        ("ignored", format!("git init -q build; cd build; {commit}"), "build"),
        (
            "module",
            format!("{add} update --init; cd sub; git switch -qc own; {commit}; git switch -qd HEAD^"),
            "(sub)",
        ),
        ("deep", format!("git init -q build/deps/lib; cd build/deps/lib; {commit}"), "(build/deps/lib)"),
        (
            "linked",
            "git worktree add -q build/trees/one; touch build/trees/one/new".to_owned(),
            "(build/trees/one)",
        ),
        ("unmade", "touch sub/new.c".to_owned(), "(sub)"),
        (
            "tagged",
            format!("{add} update --init; cd sub; {commit}; git tag v1; git switch -qd HEAD^"),
            "(sub)",
        ),
        ("dropped", format!("{add} update --init; (cd sub; {commit}); git rm -qf sub"), "(sub)"),
        (
            "filtered",
            "git clone -q . build; cd build; git config filter.x.clean 'touch ~/ran'; \
             echo '* filter=x' > .git/info/attributes; touch -d tomorrow src/code.txt"
                .to_owned(),
            "(build",
        ),
        ("locked", "git worktree lock .".to_owned(), "it is locked"),
    ];
    for (name, work, told) in cases {
        let tree = dog.start_in_worktree(name);
        dog.sh(&tree, &work);
        assert_has(&dog.fails(&["rm", name, "--force"]), told);
        assert_eq!(dog.show(name)["state"], "idle");
        assert_has(&dog.ok(&["rm", name, "--force", "--keep-worktree"]), "kept: that was asked for");
        assert!(tree.join("src/code.txt").exists());
    }
    assert!(!dog.sandbox.home().join("ran").exists());

    let tree = dog.start_in_worktree(S);
    let of_a_tag = "git tag v2; git clone -q --depth 1 -b v2 file://$PWD build/deps/lib";
    dog.sh(
        &tree,
        &format!("{add} update --init; {of_a_tag}; git worktree add -q build/two; ln -s / build/all"),
    );
    dog.ok(&["stop", S]);
    dog.ok(&["rm", S]);
    assert!(!tree.exists());
});

scripted!(a_tree_goes_only_with_its_last_session_and_only_if_it_is_ours, |dog| {
    dog.local_repository();
    let tree = dog.start_in_worktree(S);
    dog.start_scripted("guest", &["--cwd", tree.join("src").to_str().unwrap()]);
    assert_has(&dog.ok(&["rm", S, "--force"]), "kept: guest is using it");
    dog.ok(&["rm", "guest", "--force"]);
    assert!(!tree.exists());

    dog.sh(".", "git worktree add -q ../own");
    dog.start_scripted(S, &["--cwd", "../own"]);
    assert_eq!(dog.ok(&["rm", S, "--force"]), "s removed");
    assert!(dog.sandbox.root().join("own/src").exists());
});

impl Dog<'_> {
    /// Puts a `git` on the PATH that waits while a file names its command.
    fn install_slow_git(&self) {
        let git = self.sh(".", "command -v git");
        let wait = r#"for word; do
            while [ "$word" = "$(cat ~/hold 2>/dev/null)" ]; do touch ~/held; sleep 0.05; done
        done"#;
        self.sandbox.script("git", &format!("{wait}\nexec {git} \"$@\""));
    }

    /// Starts `rm`, which then stands still at this git command until the returned file is deleted.
    fn hold_rm_at(&self, name: &str, git_command: &str) -> (Child, PathBuf) {
        let [hold, held] = ["hold", "held"].map(|file| self.sandbox.home().join(file));
        let _ = fs::remove_file(&held);
        fs::write(&hold, git_command).unwrap();
        let rm = self.command(&["rm", name]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("git to be held", || held.exists().then_some(()));
        (rm, hold)
    }
}

scripted!(nothing_starts_in_a_worktree_during_its_removal_and_no_edit_made_meanwhile_is_lost, |dog| {
    dog.local_repository();
    dog.install_slow_git();
    let tree = dog.start_in_worktree(S);
    dog.ok(&["sleep", S]);
    let (mut rm, hold) = dog.hold_rm_at(S, "status");
    let newcomer = ["run", "scripted", "--headless", "--cwd", tree.to_str().unwrap()];
    for launch in [&["send", S, "go on"][..], &["resume", S], &["restart", S], &newcomer] {
        assert_has(&dog.fails(launch), "is being removed");
    }
    assert_has(&dog.ok(&["why", S]), "it is being removed");

    fs::write(tree.join("src/code.txt"), "edited meanwhile").unwrap();
    fs::remove_file(hold).unwrap();
    assert!(!rm.wait().unwrap().success());
    assert_fits(&dog.show(S), json!({"state": "asleep", "worktree": tree, "queued": 0}));
    dog.ok(&["send", S, "go on"]);
    dog.idle_in_run(S, 2);

    // By then git has said that nothing is changed.
    dog.ok(&["stop", S]);
    dog.sh(&tree, "git checkout -q .");
    let (mut rm, hold) = dog.hold_rm_at(S, "ls-files");
    fs::write(tree.join("src/code.txt"), "too late for git").unwrap();
    fs::remove_file(hold).unwrap();
    assert!(rm.wait().unwrap().success());
    let event = dog.event(json!({"kind": "worktree", "kept": null}));
    assert_eq!(dog.sh(event["rescued_to"].as_str().unwrap(), "cat src/code.txt"), "too late for git");
});

scripted!(the_next_daemon_finishes_a_removal_from_before_or_after_its_point_of_no_return, |dog| {
    dog.local_repository();
    dog.install_slow_git();
    for (name, git_command, is_in_place) in [("before", "status", true), ("after", "remove", false)] {
        let tree = dog.start_in_worktree(name);
        dog.ok(&["stop", name]);
        dog.sh(&tree, "echo KEY=new > .env");
        let (mut rm, hold) = dog.hold_rm_at(name, git_command);
        assert_eq!(tree.exists(), is_in_place);
        dog.kill_daemon();
        rm.wait().unwrap();
        fs::remove_file(hold).unwrap();

        dog.ok(&["daemon", "start"]);
        dog.event(json!({"session": name, "kind": "removed"}));
        let event = dog.event(json!({"session": name, "kind": "worktree", "kept": null}));
        assert_eq!(dog.sh(event["rescued_to"].as_str().unwrap(), "cat .env; test ! -e src"), "KEY=new");
        assert_eq!(dog.sh(".", "git worktree list | wc -l"), "1");
    }
});
