//! Removing what accepted jobs leave.

use serde_json::json;

use crate::support::*;

const BRANCHES: &str = "git branch --format='%(refname:short)' | xargs";

scripted!(pruning_leaves_nothing_of_accepted_jobs_and_the_branch_of_a_cancelled_one, |dog| {
    dog.repository_for_jobs();
    dog.add_job("lexer", "first: touch lexer", &["--review", "scripted"]);
    dog.add_job("parser", "first: touch parser", &["--after", "lexer"]);
    dog.add_job("dropped", "first: touch dropped", &[]);
    assert!(dog.jobs_settle());
    dog.ok(&["job", "accept", "lexer"]);

    assert_eq!(dog.json(&["job", "prune"]), json!({"pruned": ["lexer"], "kept": []}));
    assert_eq!(dog.sh(".", BRANCHES), "dogwatch-jobs/dropped dogwatch-jobs/parser dogwatch/jobs main");

    dog.ok(&["job", "cancel", "dropped"]);
    dog.jobs_settle();
    dog.ok(&["job", "accept", "parser"]);
    let foreseen = dog.json(&["prune", "--dry-run"]);
    let names = Vec::from_iter(foreseen["refs"].as_array().unwrap().iter().map(|it| &it["name"]));
    assert_eq!(names, ["refs/heads/dogwatch-jobs/parser", "refs/heads/dogwatch/jobs"]);
    assert_fits(&foreseen, json!({"jobs": ["parser"], "kept": []}));
    assert_eq!(dog.json(&["prune"]), foreseen);

    assert_eq!(dog.sh(".", BRANCHES), "dogwatch-jobs/dropped main");
    assert_eq!(dog.sh(".", "git worktree list | wc -l; ls | xargs"), "2\ncheck.sh lexer parser src");
    assert_eq!(dog.sh(dog.home().join("worktrees"), "ls -A *"), "job-dropped");
    assert_eq!(Vec::from_iter(dog.everything().iter().map(|session| &session["name"])), ["dropped"]);
    assert_eq!(
        ["logs", "settings"].map(|folder| files_in(dog.state().join("jobs").join(folder)).len()),
        [1, 1]
    );
    assert_eq!(dog.json(&["job", "prune"]), json!({"pruned": [], "kept": []}));

    dog.add_job("lexer", "first: touch again", &[]);
    assert!(dog.jobs_settle(), "the names are free again");
});

scripted!(pruning_keeps_work_that_the_persons_branch_lacks, |dog| {
    dog.repository_for_jobs();
    let base = dog.sh(".", "git rev-parse HEAD");
    for name in ["edited", "extended", "squashed", "undone"] {
        dog.add_job(name, &format!("first: echo {name} > {name}"), &[]);
    }
    assert!(dog.jobs_settle());
    dog.ok(&["job", "accept", "--all"]);
    let worktree = |name| dog.job(name)["worktree"].as_str().unwrap().to_owned();
    dog.sh(worktree("edited"), "echo more >> edited");
    dog.sh(worktree("extended"), "echo more >> extended; git commit -qam more");
    dog.sh(".", &format!("git reset -q --soft {base}; git rm -qf undone; git commit -qm all"));

    let outcome = dog.json(&["job", "prune"]);

    assert_eq!(outcome["pruned"], json!(["squashed"]));
    let reasons = [
        "has uncommitted changes (edited)",
        "extended has work that main lacks",
        "undone has work that main lacks",
    ];
    reasons.iter().for_each(|reason| assert_has(&outcome["kept"].to_string(), reason));
    assert_eq!(
        dog.sh(".", BRANCHES),
        "dogwatch-jobs/edited dogwatch-jobs/extended dogwatch-jobs/undone dogwatch/jobs main"
    );
    assert_eq!(dog.sh(worktree("edited"), "cat edited"), "edited\nmore");
});
