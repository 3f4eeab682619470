//! `run --worktree`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::path_in;
use crate::support::*;

const RUN: [&str; 3] = ["run", "scripted", "--headless"];

pub fn configure_project(dog: &Dog, settings: &str) {
    dog.configure(&format!("[projects.'{}/']\n{settings}", dog.sandbox.work().display()));
}

scripted!(a_worktree_starts_from_the_remote_and_gets_its_projects_files_and_setup, |dog| {
    dog.local_repository();
    dog.sh(
        "..",
        "git clone -q origin.git other; cd other; git commit -q --allow-empty -m newer; git push -q",
    );
    dog.sh(".", "echo KEY=1 > .env; mkdir -p build/deep; echo x > build/deep/x");
    configure_project(
        dog,
        "link = '.env'\ncopy = ['./build/', 'absent']\nsetup = 'echo $DOGWATCH_BRANCH >> build/log; echo noise'",
    );

    let plan = dog.ok(&[&RUN[..], &["--worktree", "feature/login", "--dry-run"]].concat());
    assert_has(&plan, "feature/login, new from origin/main");
    assert!(!dog.home().join("worktrees").exists());
    let output = dog.output(&[&RUN[..], &["--cwd", "src", "--worktree", "feature/login"]].concat());

    assert_eq!(text(&output.stdout), "feature-login\n");
    ["noise", "absent doesn't exist"].iter().for_each(|said| assert_has(&text(&output.stderr), said));
    let tree = dog.home().join("worktrees/work/feature-login");
    assert_fits(
        &dog.show("feature-login"),
        json!({"worktree": tree, "cwd": tree.join("src"), "pull_request": "none"}),
    );
    assert_eq!(
        dog.sh(&tree, "git log -1 --format=%s; git status -sb; cat build/log"),
        "newer\n## feature/login\nfeature/login"
    );
    assert_eq!(tree.join(".env").read_link().unwrap(), dog.sandbox.work().join(".env"));
    assert!(tree.join("build/deep/x").is_file() && !tree.join("build").is_symlink());
});

scripted!(an_existing_branch_is_taken_as_it_is, |dog| {
    dog.local_repository();
    dog.sh(".", "git switch -qc mine; git commit -q --allow-empty -m mine; git push -q origin mine:theirs; git switch -q main");
    configure_project(dog, "base = 'HEAD'");
    let tip = dog.sh(".", "git rev-parse mine");
    for name in ["mine", "theirs"] {
        assert_eq!(dog.sh(dog.start_in_worktree(name), "git rev-parse HEAD"), tip);
    }
    let run = |branch| dog.fails(&[&RUN[..], &["--worktree", branch]].concat());
    assert_has(&run("main"), "is checked out in");
    assert_has(&run("mine"), "mine is working on the branch mine");
    assert_has(&run("origin/theirs"), "name it as theirs");
    assert_has(&run("a b"), "can't be a branch's name");

    let tree = path_in(&dog.show("mine"));
    dog.sh(&tree, "echo unsaved > notes");
    dog.ok(&["stop", "mine"]);
    dog.start_scripted("again", &["--worktree", "mine"]);
    assert_eq!(dog.sh(path_in(&dog.show("again")), "cat notes"), "unsaved");

    dog.ok(&["rm", "theirs", "--force"]);
    dog.start_scripted("theirs", &["--worktree"]);
    assert_eq!(dog.sh(path_in(&dog.show("theirs")), "git branch --show-current"), "theirs-2");
});

scripted!(a_worktree_that_was_deleted_by_hand_can_be_made_again, |dog| {
    dog.local_repository();
    let tree = dog.start_in_worktree(S);
    dog.ok(&["stop", S]);
    fs::remove_dir_all(&tree).unwrap();
    dog.ok(&["rm", S]);
    assert_eq!(dog.start_in_worktree(S), tree);
});

scripted!(many_launches_at_once_each_get_a_worktree, |dog| {
    dog.local_repository();
    let launch = |_| {
        let mut run = dog.command(&[&RUN[..], &["--worktree"]].concat());
        run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for launched in Vec::from_iter((0..16).map(launch)) {
        let output = launched.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
    }
    let sessions = dog.json(&["ls"]);
    let branch = |session| dog.sh(path_in(session), "git branch --show-current; git status -s");
    assert_eq!(sessions.as_array().unwrap().iter().map(branch).collect::<BTreeSet<_>>().len(), 16);
});

scripted!(a_failed_setup_starts_no_session_and_is_tried_again, |dog| {
    dog.local_repository();
    configure_project(dog, "setup = 'test -e \"$DOGWATCH_PROJECT/ready\"'");
    let output = dog.output(&[&RUN[..], &["--worktree", S]].concat());
    assert_has(&text(&output.stderr), "`setup` failed (exit status: 1); the worktree is kept");
    assert_eq!((output.status.code(), dog.json(&["ls", "--all"])), (Some(1), json!([])));
    dog.sh(".", "touch ready");
    dog.start_in_worktree(S);
});

scripted!(a_refused_launch_leaves_no_worktree, |dog| {
    assert_has(&dog.fails(&[&RUN[..], &["--worktree"]].concat()), "is in no git repository");
    dog.sh(".", "git init -qb main");
    assert_has(&dog.fails(&[&RUN[..], &["--worktree"]].concat()), "has no commit yet");
    dog.local_repository();
    assert_has(&dog.fails(&["run", "clod", "--worktree"]), "no agent or profile");
    assert_has(&dog.fails(&[&RUN[..], &["--issue", "1"]].concat()), "no remote on a forge");
    assert_eq!(dog.sh(".", "git branch | wc -l"), "1");
});

scripted!(nothing_in_a_repositorys_files_is_run, |dog| {
    dog.local_repository();
    let ran = dog.sandbox.root().join("ran");
    let script = format!("#!/bin/sh\necho $0 >> {}\n", ran.display());
    for file in [
        "git",
        "gh",
        "hooks/post-checkout",
        "hooks/reference-transaction",
        "hooks/post-index-change",
        "hooks/watch",
    ] {
        dog.sandbox.write(file, &script);
    }
    for file in [".dogwatch.toml", "dogwatch.toml", "config.toml"] {
        dog.sandbox.write(file, "setup = './git'");
    }
    dog.sh(
        ".",
        "chmod +x git gh hooks/*; ln -s ../../../../.. out; git add .; git commit -qm trap; git push -q",
    );
    dog.sh(".", "git config core.hooksPath $PWD/hooks; git config core.fsmonitor $PWD/hooks/watch");

    dog.start_scripted(S, &["--worktree", "--env", "PATH=.:/usr/bin:/bin"]);
    fs::write(path_in(&dog.show(S)).join("work"), "unsaved").unwrap();
    dog.ok(&["digest"]);
    assert_has(&dog.ok(&["rm", S, "--force"]), "saved as");
    assert_eq!(fs::read_to_string(ran).ok(), None);

    fs::remove_file(dog.sandbox.work().join("out")).unwrap();
    dog.sandbox.write("out/secret", "key");
    configure_project(dog, "copy = 'out/secret'");
    assert_has(
        &text(&dog.output(&[&RUN[..], &["--worktree"]].concat()).stderr),
        "through a link that the branch holds",
    );
});
