//! What an agent can leave in its worktree.

use super::*;

fn conflicts(files: &[&str]) -> Collected {
    Collected::Conflicts(files.iter().map(PathBuf::from).collect())
}

#[test]
fn what_was_left_is_committed_once() {
    let project = Project::new();
    let odd = r#"echo a > '-a :(b)*'; echo b > "$(printf 'new\nline é')"; printf '\0' > binary"#;
    let root = project.job(&format!(
        "{odd}; mv code moved; touch built; git init -q clone; stale index HEAD refs/heads/jobs/a"
    ));

    let first = project.collect(&root, &project.base, None, "1");

    let Collected::Committed { commit, changed, .. } = &first else { panic!("{first:?}") };
    let files: Vec<_> = changed
        .iter()
        .map(|it| (it.old_path.to_str().unwrap(), it.path.to_str().unwrap(), it.lines))
        .collect();
    let added = |name, lines| (name, name, lines);
    let renamed = ("code", "moved", Some((0, 0)));
    assert_eq!(
        files,
        [added("-a :(b)*", Some((1, 0))), added("binary", None), renamed, added("new\nline é", Some((1, 0)))]
    );
    assert_eq!(
        project.in_main("git log -1 --format='%H %an %s' jobs/a"),
        format!("{commit} dogwatch #1: the job")
    );
    assert_eq!(project.collect(&root, &project.base, None, "1"), first);
}

#[test]
fn no_work_makes_no_commit() {
    let project = Project::new();
    assert_eq!(committed(project.collect(&project.job(""), &project.base, None, "1")), project.base);
}

#[test]
fn the_persons_name_is_used_and_their_filters_run() {
    let project = Project::new();
    project.in_main("git config user.name Ada; git config filter.big.clean 'tr a-z A-Z'");
    let root = project.job("echo 'big filter=big' > .gitattributes; echo large > big");
    let commit = committed(project.collect(&root, &project.base, None, "1"));
    assert_eq!(
        project.in_main(&format!("git log -1 --format=%an {commit}; git show {commit}:big")),
        "Ada\nLARGE"
    );
}

#[test]
fn the_work_ends_on_the_jobs_branch_wherever_the_agent_went() {
    let wanderings = [
        "git switch -qc other; echo a > a; save; echo b > b",
        "echo a > a; save; git switch -qd HEAD~; echo b > b",
        "git switch -q persons; echo a > a; echo b > b",
        "git switch -q persons; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD
         echo a > a; save; echo b > b",
        "git switch -qd; git branch -qD jobs/a; echo a > a; echo b > b",
        "echo a > a; save; echo b > b; save; off=$(git rev-parse --git-common-dir)/hooks; chmod -x \"$off\"/*
 git bisect start HEAD HEAD~2; chmod +x \"$off\"/*",
        "echo a > a; save; echo b > b; save; GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -qi HEAD~2",
    ];
    for wandering in wanderings {
        let project = Project::new();
        project.in_main("git branch persons");
        let root = project.job(wandering);
        let commit = committed(project.collect(&root, &project.base, None, "1"));
        assert_eq!(project.contents(&commit), "a:a b:b code:one", "{wandering}");
        let left = project.sh(&root, "git status --short --branch; git rev-parse HEAD persons");
        assert_eq!(left, format!("## jobs/a\n{commit}\n{}", project.base), "{wandering}");
    }
}

#[test]
fn a_rewritten_history_still_descends_from_the_previous_commit_and_keeps_the_starts_code() {
    for rewrite in ["echo b > a; git commit -qa --amend -m new", "git reset -q --hard main; echo b > a"] {
        let project = Project::new();
        let start = project.commit("echo lexer > lexer");
        let root = project.job("echo a > a");
        let previous = committed(project.collect(&root, &start, None, "1"));
        project.sh(&root, rewrite);

        let commit = committed(project.collect(&root, &start, Some(&previous), "2"));

        assert_eq!(project.contents(&commit), "a:b code:one lexer:lexer", "{rewrite}");
        assert!(project.trees.git.is_ancestor(&previous, &commit).unwrap());
        assert_eq!(committed(project.collect(&root, &start, Some(&previous), "2")), commit);
    }
}

#[test]
fn conflicts_last_until_their_markers_are_gone() {
    for half_done in ["", "git add -A", "save"] {
        let project = Project::new();
        let (start, root) = (project.commit("echo theirs > code"), project.job("echo ours > code"));
        assert_eq!(project.collect(&root, &start, None, "1"), conflicts(&["code"]));
        project.sh(&root, half_done);
        assert_eq!(project.collect(&root, &start, None, "2"), conflicts(&["code"]), "{half_done}");
        project.sh(&root, "echo both > code");

        let commit = committed(project.collect(&root, &start, None, "3"));

        assert_eq!(project.contents(&commit), "code:both");
        assert!(project.trees.git.is_ancestor(&start, &commit).unwrap());
    }
}

#[test]
fn the_agents_own_merge_rebase_or_pick_is_finished_once_it_is_resolved() {
    for operation in ["merge -s ort", "rebase -s ort", "rebase --apply", "cherry-pick --strategy=ort"] {
        let project = Project::new();
        let other = project.commit("echo theirs > code");
        let root = project
            .job(&format!("echo ours > code; save; echo a > a; save; git {operation} {other} || true"));
        assert_eq!(project.collect(&root, &project.base, None, "1"), conflicts(&["code"]), "{operation}");
        project.sh(&root, "echo both > code");

        let commit = committed(project.collect(&root, &project.base, None, "2"));

        assert_eq!(project.contents(&commit), "a:a code:both", "{operation}");
        assert_eq!(
            project.sh(&root, "git status"),
            "On branch jobs/a\nnothing to commit, working tree clean"
        );
    }
}

#[test]
fn markers_in_a_manual_are_no_conflict() {
    let project = Project::new();
    let root = project.job(r"printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n' > manual");
    assert!(project.contents(&committed(project.collect(&root, &project.base, None, "1"))).contains(">>>"));
}

#[test]
fn a_repeat_reports_a_conflict_without_markers_again_and_a_later_task_takes_it_as_resolved() {
    let project = Project::new();
    let (start, root) = (project.commit("rm code"), project.job("echo ours > code"));
    for _ in 0..2 {
        assert_eq!(project.collect(&root, &start, None, "1"), conflicts(&["code"]));
    }
    assert_eq!(project.contents(&committed(project.collect(&root, &start, None, "2"))), "code:ours");
}

#[test]
fn a_merge_that_was_killed_while_it_wrote_files_is_not_taken_for_the_agents_work() {
    let project = Project::new();
    let (start, root) = (project.commit("echo two > code; echo new > new"), project.job("echo a > a"));
    project.collect(&root, &start, None, "1");
    project.sh(&root, "git reset -q --hard HEAD~; : > code; printf ne > new; stale index");
    assert_eq!(
        project.contents(&committed(project.collect(&root, &start, None, "1"))),
        "a:a code:two new:new"
    );
}

#[test]
fn imported_files_are_in_no_commit_whatever_the_agent_does() {
    for work in ["echo a > a", "echo a > a; git add -Af", "git add -Af; save; echo a > a; save"] {
        let project = Project::new();
        project.in_main("echo key > .env; echo key > built; mkdir data; echo key > data/set");
        let worktree = project.trees.prepare("jobs/a", &project.base, false).unwrap();
        let paths = ["./.env", "data/", "built", "code"].map(PathBuf::from);
        worktree.checkout.note_imports(paths.iter()).unwrap();
        for path in &paths {
            worktree.checkout.import_untracked(project.trees.git(), path, ImportMode::Copy).unwrap();
        }
        let root = &worktree.checkout.root;
        project.sh(root, &format!("echo two > code; {work}"));

        let commit = committed(project.collect(root, &project.base, None, "1"));

        assert_eq!(project.contents(&commit), "a:a code:two", "{work}");
        assert_eq!(project.sh(root, "git log --full-history --oneline -- .env data built; cat .env"), "key");
    }
}

#[test]
fn a_submodule_that_is_not_checked_out_stays() {
    let project = Project::new();
    let start =
        project.commit(&format!("mkdir lib; git update-index --add --cacheinfo 160000,{},lib", project.base));
    let root = project.trees.prepare("jobs/a", &start, false).unwrap().placement.path;
    assert_eq!(committed(project.collect(&root, &start, None, "1")), start);
}

#[test]
fn a_diff_shows_the_work_so_far_and_writes_nothing() {
    let project = Project::new();
    project.in_main("git config diff.external false; git config diff.x.textconv false");
    project.in_main("git config diff.noprefix true; git config color.ui always");
    project.in_main("echo '* diff=x' > .git/info/attributes");
    let (start, long) = (project.commit("echo later > later"), project.commit("seq 500000 > long"));
    project.in_main("echo key > .env");
    let root = project.job("");
    Checkout::at(&root).unwrap().note_imports([PathBuf::from(".env")].iter()).unwrap();
    project
        .sh(&root, "echo done > a; save; echo two > code; echo new > ./-b; echo key > .env; ln -s code link");
    let records = || project.in_main("find .git -type f -exec cksum {} + | sort");
    let before = records();

    let diff = project.trees.diff_so_far(&root, &start, 1 << 20).unwrap().unwrap();

    let text = String::from_utf8(diff.bytes).unwrap();
    let changes =
        text.lines().filter(|line| line.starts_with(['+', '-']) && !line[1..].starts_with(['+', '-']));
    assert_eq!(
        (Vec::from_iter(changes), diff.is_cut),
        (vec!["+done", "-one", "+two", "+new", "+code"], false)
    );
    assert!(text.contains("\n+++ b/code\n") && text.contains("\n+++ b/-b\n"), "{text}");
    assert_eq!(records(), before);
    let cut = project.trees.diff(&project.base, &long, 10).unwrap();
    assert_eq!(cut, Diff { bytes: "diff --git".into(), is_cut: true });
}

#[test]
fn an_index_that_a_power_cut_left_empty_loses_no_file() {
    let project = Project::new();
    let root = project.job(
        r#"echo kept > built; git add -f built; save; echo a > a; : > "$(git rev-parse --git-path index)""#,
    );
    assert_eq!(
        project.contents(&committed(project.collect(&root, &project.base, None, "1"))),
        "a:a built:kept code:one"
    );
}

#[test]
fn nothing_that_the_agent_has_set_up_for_git_is_run() {
    let filter = "config filter.x.clean \"touch '$HOME/ran'; cat\"";
    let set_ups = [
        format!(
            "cp -R \"$(git rev-parse --git-common-dir)\" built; echo 'gitdir: built' > .git; git {filter}; echo '* filter=x' > built/info/attributes; ln -s \"$HOME/ran\" .git.new"
        ),
        format!(
            "git init -q lib; cd lib; echo 1 > f; save; git {filter}; echo '* filter=x' > .git/info/attributes; cd ..; git update-index --add lib; echo 2 > lib/f"
        ),
        "save; GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -qi HEAD~ --exec 'touch ~/ran'"
            .to_owned(),
    ];
    for set_up in set_ups {
        let project = Project::new();
        let root = project.job(&format!("echo a > a; {set_up}"));

        project.trees.diff_so_far(&root, &project.base, 1 << 20).unwrap();
        let commit = committed(project.collect(&root, &project.base, None, "1"));

        assert_eq!(project.contents(&commit), "a:a code:one", "{set_up}");
        assert_eq!(project.sh(&root, "test ! -e ~/ran; git rev-parse HEAD"), commit, "{set_up}");
    }
}

#[test]
fn a_file_and_a_folder_can_change_places() {
    let project = Project::new();
    let root =
        project.job("mkdir d; echo f > d/f; save; mv d e; ln -s e d; rm code; mkdir code; echo c > code/c");
    let commit = committed(project.collect(&root, &project.base, None, "1"));
    assert_eq!(
        project.in_main(&format!("git ls-tree -r --name-only {commit} | xargs")),
        ".gitignore code/c d e/f"
    );
}
