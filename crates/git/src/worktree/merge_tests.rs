//! Bases, squashes and leftover refs, with real git.

use super::tests::{Project, disposal};
use crate::*;

/// `long` has the numbers 1 to 30. `save` commits everything, and `edit N TEXT` replaces a line of `long`.
const TOOLS: &str = "save() { git add -A; git commit -qm \"${1:-work}\"; }
    edit() { sed \"$1s/.*/$2/\" long > long.new; mv long.new long; }
    squash() { git merge -q --squash \"$1\" >/dev/null; save squash; }
    on() { git switch -q \"$1\"; }";
const WORK: &str = "edit 5 five; save; edit 25 later; echo new > added; save";

fn project() -> Project {
    let project = Project::new();
    project.in_main(&format!("{TOOLS}\ngit branch -M main; seq 30 > long; save; git tag start"));
    project
}

#[test]
fn work_counts_as_merged_only_if_all_of_it_arrived_and_none_was_undone() {
    let project = project();
    let git = Git::new(&project.path("main"), &project.env);
    let cases = [
        (true, "git merge -q work"),
        (true, "squash work"),
        (true, "edit 15 before; save; squash work; edit 5 again; echo other > added; save"),
        (true, "edit 15 before; save; git cherry-pick start..work; edit 25 again; save; edit 5 too; save"),
        (true, "squash work; git mv added moved; git rm -q long; save"),
        (true, "squash work; git revert -n HEAD; save; squash work; edit 5 again; save"),
        (true, "squash work; on work; git merge -q main -m back"),
        (true, "squash work; on work; edit 15 more; save; on main; git cherry-pick work"),
        (
            true,
            "git switch -qc side; squash work; edit 5 x; save; on main; edit 15 y; save; git merge -q side -m m",
        ),
        (false, "true"),
        (false, "edit 5 other; edit 25 other; echo other > added; save"),
        (false, "git cherry-pick work~1"),
        (false, "git checkout -q work -- long; save"),
        (false, "git cherry-pick work~1; git checkout -q work -- added; edit 25 other; save"),
        (false, "squash work; on work; edit 15 more; save"),
        (false, "squash work; on work; git rm -q added; save"),
        (false, "squash work; on work; edit 5 5; save"),
        (false, "squash work; on work; chmod +x added; save"),
        (false, "squash work; on work; git mv added moved; save"),
        (false, "squash work; git revert --no-edit HEAD"),
        (false, "squash work; git revert -n HEAD; save; edit 5 x; edit 25 y; echo z > added; save"),
        (false, "squash work; edit 5 again; edit 25 25; save"),
        (false, "squash work; it=$(git rev-parse HEAD); edit 5 x; save \"This reverts commit $it.\""),
        (false, "on work; git revert -n start..work; save"),
    ];
    for (is_merged, script) in cases {
        let tips = project.in_main(&format!(
            "{TOOLS}\n{{ git switch -qC work start; {WORK}; git switch -qC main start; {script}; }} >/dev/null
             git rev-parse main work"
        ));
        let (main, work) = tips.split_once('\n').unwrap();
        assert_eq!(git.has_work(main, work), Ok(is_merged), "{script}");
    }
}

#[test]
fn a_squash_into_the_remotes_branch_frees_a_worktree_but_for_its_uncommitted_files() {
    let project = project();
    project.in_main("git clone -q . ../other; git remote add origin ../other; git fetch -q");
    let git = project.worktree("work", None, &format!("{TOOLS}\n{WORK}"));
    let kept = || match (RemovalRequest { intent: RemovalMode::DryRun, ..disposal(&git) }).carry_out() {
        Ok(RemovalOutcome::Kept(work)) => work.to_string(),
        other => other.map(|_| String::new()).unwrap(),
    };
    assert_eq!(kept(), "2 unpushed commits");
    let merge = "git fetch -q; squash origin/work; edit 5 again; save";
    project.sh(&project.path("other"), &format!("{TOOLS}\n{merge}"));
    project.in_main("git fetch -q");
    assert_eq!(kept(), "");
    project.sh(git.directory(), "echo more >> added");
    assert_eq!(kept(), "uncommitted changes (added)");
}

#[test]
fn a_new_branch_starts_from_the_local_branch_where_that_has_work_and_says_what_it_leaves_out() {
    let project = project();
    project.in_main("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q");
    let (main, home) = (project.path("main"), &project.path("trees"));
    let (git, checkout) = (&Git::new(&main, &project.env), &Checkout::at(&main).unwrap());
    let start = |script: &str, branch: &str, base| {
        project.in_main(&format!("{TOOLS}\n{script}"));
        let branch = &BranchName::Exactly(branch.into());
        match (WorktreeRequest { git, checkout, branch, base, home }).plan().map(|it| it.start) {
            Ok(Start::From(base)) => format!("{}: {}", base.name, base.notices.join(". ")),
            Ok(other) => format!("{other:?}"),
            Err(error) => error.0,
        }
    };
    let push = |work| format!("git switch -qd origin/main; {work}; git push -q origin HEAD:main; on main");
    let usual = BaseChoice::Default;
    let steps = [
        ("", "new", usual, "origin/main: "),
        (
            "edit 1 plan; save",
            "new",
            usual,
            "main: starting from your main, which is 1 commit ahead of origin/main, so",
        ),
        (
            &push("edit 9 x; save"),
            "new",
            usual,
            "main: starting from your main, which is 1 commit ahead of origin/main and 1 behind",
        ),
        ("", "new", BaseChoice::Named("main"), "main: main lacks 1 commit of origin/main"),
        ("", "new", BaseChoice::Named("origin/main"), "origin/main: "),
        (&push("squash main"), "new", usual, "origin/main: "),
        ("git reset -q --hard start", "new", usual, "origin/main: "),
        (
            "git switch -qc topic; edit 20 x; save",
            "new",
            usual,
            "origin/main: the worktree won't have 1 commit of your branch topic",
        ),
        ("", "new", BaseChoice::Named("HEAD"), "topic: "),
        ("git push -q origin topic:theirs", "new", BaseChoice::Named("theirs"), "origin/theirs: "),
        ("", "new", BaseChoice::Named("start"), "start: "),
        ("", "new", BaseChoice::Named("topic~1"), "topic~1: "),
        ("", "new", BaseChoice::Named("--all"), "the base --all is no branch, tag or commit"),
        ("", "new", BaseChoice::Named("@{u}"), "the base @{u} is no branch, tag or commit"),
        ("", "main", BaseChoice::Named("start"), "Local"),
        ("", "main", BaseChoice::Named("topic"), "the branch main exists, and doesn't start from topic"),
        ("", "main", BaseChoice::OfProfile("topic"), "Local"),
        (
            "git remote remove origin; touch plan",
            "new",
            usual,
            "topic: the worktree won't have your uncommitted changes (plan)",
        ),
    ];
    for (script, branch, base, expected) in steps {
        let said = start(script, branch, base);
        let fits = if expected.ends_with(": ") { said == expected } else { said.starts_with(expected) };
        assert!(fits, "{script}, {base:?}: {said}");
    }
}
