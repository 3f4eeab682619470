//! `rm` of a session in a worktree.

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

scripted!(a_clean_tree_goes_with_its_ignored_files_listed_and_its_branch_stays, |dog| {
    dog.local_repository();
    dog.sh(".", "echo KEY=1 > .env; echo same > local.json");
    dog.configure(&format!(
        "[projects.'{}']\nlink = ['.env']\ncopy = ['local.json']",
        dog.sandbox.work().display()
    ));
    let tree = dog.start_in_worktree(S);
    dog.sh(&tree, "mkdir build; touch build/out; git commit -q --allow-empty -m x; git push -q origin HEAD");
    assert_has(&dog.fails(&["rm", S]), "is running");
    assert_has(
        &dog.ok(&["rm", S, "--force", "--dry-run"]),
        "would be removed, with these ignored files:\n    build/",
    );
    assert_eq!(dog.show(S)["state"], "idle");

    dog.ok(&["stop", S]);
    assert!(dog.ok(&["rm", S]).contains("removed, with these ignored files:\n    build/\n    scripted-"));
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
        assert_has(&dog.ok(&["rm", name, "--keep-worktree"]), "kept: that was asked for");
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
