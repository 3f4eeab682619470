//! Merging commits, and moving and reading branches.

use super::*;

#[test]
fn combining_makes_a_commit_only_where_it_must() {
    let project = Project::new();
    let (a, b) = (project.commit("echo a > a"), project.commit("echo b > b"));
    let combine = |onto: &str, commits: &[&str]| project.trees.combine(onto, commits, "#2 merge", USER);
    assert_eq!(merged(combine(&a, &[&project.base, &a])), a);
    let forward = Combined::Merged { onto: project.base.clone(), commit: a.clone() };
    assert_eq!(combine("refs/heads/main", &[&a, &a]), Ok(forward));

    let both = merged(combine(&project.base, &[&a, &b]));

    assert_eq!(project.contents(&both), "a:a b:b code:one");
    assert_eq!(project.in_main(&format!("git log -1 --format='%P %s' {both}")), format!("{a} {b} #2 merge"));
    assert_eq!(merged(combine(&project.base, &[&a, &both, &b])), both);
    assert_eq!(
        project.in_main("git for-each-ref --format='%(objectname)'; git status --short"),
        project.base
    );
    refused(combine("refs/heads/gone", &[&a]), "the branch gone no longer exists");
}

#[test]
fn a_commit_from_the_future_loses_no_change_in_a_merge() {
    let project = Project::new();
    let combine = |onto: &str, commit: &str| merged(project.trees.combine(onto, &[commit], "merge", USER));
    let a = project.commit("echo a > a; export GIT_COMMITTER_DATE='2099-01-01T00:00:00Z'");
    let others = (1..=8).map(|number| project.commit(&format!("echo {number} > .keep{number}")));
    let tip = others.fold(a.clone(), |tip, other| combine(&tip, &other));
    let undoing = project.commit(&format!("git merge -q --strategy=ort {a}; rm a"));
    let on_top = project.commit(&format!("git switch -qd {undoing}; echo b > b"));

    for commit in [undoing, on_top] {
        let both = combine(&tip, &commit);
        assert!(!project.contents(&both).contains("a:a"), "{}", project.contents(&both));
        assert_eq!(project.in_main(&format!("git log -1 --format=%P {both}")), format!("{tip} {commit}"));
    }
}

#[test]
fn a_conflict_is_named_and_leaves_nothing_for_the_next_merge() {
    let project = Project::new();
    let [ours, theirs, other] =
        ["echo ours > code", "echo theirs > code", "echo a > a"].map(|it| project.commit(it));
    let combine = |commit: &str| project.trees.combine(&ours, &[commit], "", USER);
    assert_eq!(combine(&theirs), Ok(Combined::Conflicts(vec!["code".into()])));
    assert_eq!(project.contents(&merged(combine(&other))), "a:a code:ours");
}

#[test]
fn publishing_is_a_compare_and_swap_that_can_be_repeated() {
    let project = Project::new();
    let (trees, a, b) = (&project.trees, project.commit("echo a > a"), project.commit("echo b > b"));
    for (from, to) in [(None, &a), (None, &a), (Some(&a), &b), (Some(&a), &b)] {
        project.in_main("stale refs/heads/batch");
        trees.publish("batch", from.map(String::as_str), to).unwrap();
        assert_eq!(&project.in_main("git rev-parse batch"), to);
    }
    refused(trees.publish("batch", Some(&project.base), &a), "where dogwatch didn't put it");
    refused(trees.publish("batch", None, &a), "where dogwatch didn't put it");
    for use_of_it in ["git switch -q batch", "git switch -q main; git worktree add -q ../look batch"] {
        project.in_main(use_of_it);
        refused(trees.publish("batch", Some(&b), &a), "is checked out in");
    }
    project.in_main("rm -r ../look; git update-ref -d refs/heads/batch");
    trees.publish("batch", Some(&b), &a).unwrap();
}

#[test]
fn advancing_keeps_uncommitted_changes_and_overwrites_none() {
    let project = Project::new();
    let to = project.commit("echo two > code; echo a > a; echo b > built; git add -f built");
    let advance = || project.trees.advance("main", &project.base, &to);
    for file in ["code", "a", "built"] {
        project.in_main(&format!("echo mine > {file}"));
        refused(advance(), &format!("would be overwritten ({file})"));
        assert_eq!(project.in_main(&format!("cat {file}; git reset -q --hard; git clean -qfx")), "mine");
    }
    project.in_main("echo mine >> .gitignore; echo staged > s; git add s");
    for _ in 0..2 {
        advance().unwrap();
        assert_eq!(
            project.in_main("git rev-parse HEAD; git status --short"),
            format!("{to}\n M .gitignore\nA  s")
        );
    }
}

#[test]
fn a_branch_that_has_moved_is_not_advanced_and_one_that_is_not_checked_out_is() {
    let project = Project::new();
    let to = project.commit("echo a > a");
    project.in_main("git branch other; save");
    refused(project.trees.advance("main", &project.base, &to), "main has moved");
    project.trees.advance("other", &project.base, &to).unwrap();
    assert_eq!(project.in_main("git rev-parse other; ls"), format!("{to}\ncode"));
}

#[test]
fn an_advance_that_was_cut_short_is_finished_but_the_persons_own_lock_is_left() {
    let cuts = [
        "echo two > code; : > a; ln -s code link; stale index",
        "rm code; stale index",
        "git read-tree -m -u HEAD $to; stale HEAD refs/heads/main",
    ];
    for cut in cuts {
        let project = Project::new();
        let (base, to) = (&project.base, project.commit("echo two > code; echo a > a; ln -s code link"));
        project.in_main("stale index");
        refused(project.trees.advance("main", base, &to), "index.lock");
        project.in_main(&format!(
            "rm .git/index.lock; printf 'main {base} {to}' > .git/dogwatch-advance; to={to}; {cut}"
        ));

        project.trees.advance("main", base, &to).unwrap();

        assert_eq!(
            project.in_main("git rev-parse HEAD; git status --short; cat a link"),
            format!("{to}\na\ntwo"),
            "{cut}"
        );
    }
}

#[test]
fn a_push_can_be_repeated_and_is_never_forced() {
    let project = Project::new();
    let (trees, a, b) = (&project.trees, project.commit("echo a > a"), project.commit("echo b > b"));
    refused(trees.push_remote(&[]), "no remote");
    project.in_main(
        "git init -q --bare ../fork; git remote add origin ../fork; git remote add upstream ../none",
    );
    let remotes = trees.git.remotes().unwrap();
    let push = |commit| trees.push(trees.push_remote(&remotes).unwrap(), "jobs/a", commit);
    assert_eq!((push(&a), push(&a)), (Ok(()), Ok(())));
    refused(push(&b), "origin didn't take the branch jobs/a: [rejected]");
    assert_eq!(project.in_main("git -C ../fork rev-parse jobs/a"), a);
}

#[test]
fn a_base_is_a_commit_and_a_local_branch() {
    let project = Project::new();
    let (git, a) = (project.trees.git(), project.commit("echo a > a"));
    project.in_main(&format!("git branch next {a}; git tag next; git tag v1 {a}; git init -q ../empty"));
    let base = |commit: &str, branch: &str| Ok((commit.to_owned(), Some(branch.to_owned())));
    assert_eq!(git.resolve_base(None), base(&project.base, "main"));
    assert_eq!(git.resolve_base(Some("next")), base(&a, "next"));
    assert_eq!(git.resolve_base(Some("v1")), base(&a, "main"));
    refused(git.resolve_base(Some("--all")), "--all is no branch, tag or commit");
    refused(git.at(&project.main.join("../empty")).resolve_base(None), "no commit yet");
    assert_eq!(git.has_uncommitted_changes(), Ok(false));
    project.in_main("touch new");
    assert_eq!(git.has_uncommitted_changes(), Ok(true));
}

#[test]
fn a_branch_holds_neither_a_later_commit_nor_one_that_is_gone() {
    let project = Project::new();
    let (git, a, b) = (project.trees.git(), project.commit("echo a > a"), project.commit("echo b > b"));
    project.in_main(&format!("git branch jobs/a {a}; git branch jobs-b {b}"));
    assert_eq!(git.branch_tips(&["jobs", "gone"]), Ok([("jobs/a".to_owned(), a.clone())].into()));
    // Git would read the last as the output of `git describe`.
    for other in ["jobs/a", "jobs", &format!("jobs/port-g{a:.7}")] {
        assert_eq!(git.tips_of(&[other, "jobs/a"]), Ok([("jobs/a".to_owned(), a.clone())].into()));
    }
    let commits = [project.base.clone(), a.clone(), b, "1".repeat(40)];
    assert_eq!(git.contained("jobs/a", &commits), Ok([project.base.clone(), a].into()));
    assert_eq!(git.contained("gone", &commits), Ok([].into()));
}

#[test]
fn work_counts_as_merged_once_the_person_has_it_in_any_form() {
    let project = Project::new();
    project.in_main("seq 20 > long; save");
    let on = |start: &str, work: &str| {
        project
            .in_main(&format!("git switch -qd {start}; {work}; save; git rev-parse HEAD; git switch -q main"))
    };
    let [merged, edited, shared, lexer, lost] =
        ["echo m > m", "echo e > e; rm code", "echo 21 >> long", "echo 1 > l", "echo x > x"]
            .map(|work| on("main", work));
    let parser = on(&lexer, "echo 2 > l");
    project.in_main(&format!(
        "git branch jobs/lost {lost}; git branch release {merged}; (echo 0; seq 20) > long; save
         for job in {edited} {shared} {parser}; do git merge -s ort -q --squash $job; save; done; echo later > e; save"
    ));
    let all = [&merged, &edited, &shared, &lexer, &parser, &lost].map(String::as_str);
    let found = project.trees.merged_among(&all, &["jobs"], Some("main"));
    assert_eq!(found, Ok([merged, edited, shared, lexer, parser].into()));
}

#[test]
fn an_advance_whose_git_is_killed_between_two_files_is_finished_by_the_next_try() {
    let project = Project::new();
    let to = project.commit("echo two > code; echo z > z");
    project.in_main("echo 'z filter=once' > .git/info/attributes; touch ../armed");
    project.in_main("git config filter.once.smudge 'if rm ../armed; then kill -KILL $PPID; fi; cat'");
    let advance = || project.trees.advance("main", &project.base, &to);

    assert!(advance().unwrap_err().is_of_a_kill());
    assert_eq!(project.in_main("cat code; ls .git/index.lock; stale index"), "two\n.git/index.lock");
    advance().unwrap();

    assert_eq!(project.in_main("git rev-parse HEAD; git status --short; cat z"), format!("{to}\nz"));
}
