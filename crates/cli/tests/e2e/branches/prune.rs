//! Work that is merged without a forge: `rm`, and `prune`.

use serde_json::json;

use crate::support::teams::assert_refused;
use crate::support::*;

const BRANCHES: &str = "git branch --format='%(refname:short)' | xargs";
const SAVED: &str = "git for-each-ref --format='%(refname:rstrip=-3)' refs/dogwatch | xargs";

scripted!(prune_takes_only_our_merged_branches_that_nothing_uses_and_old_saved_work, |dog| {
    dog.local_repository();
    dog.sh(".", "git branch theirs; git branch adopted");
    for name in ["squashed", "open", "busy", "renamed", "adopted"] {
        let tree = dog.start_in_worktree(name);
        dog.sh(tree, &format!("echo {name} > {name}; git add .; git commit -qm {name}"));
    }
    dog.ok(&["stop", "--all"]);
    assert_has(&dog.fails(&["rm", "squashed"]), "1 unpushed commit");
    dog.sh(
        ".",
        "for it in squashed busy renamed adopted; do git merge -q --squash $it; git commit -qm squash; done
         echo again > squashed; git commit -qam again",
    );
    dog.ok(&["rm", "squashed", "renamed", "adopted"]);
    let abandon =
        "git switch -qd; GIT_COMMITTER_DATE=2001-01-01T00:00:00Z git commit -q --allow-empty -m lost";
    dog.sh(super::path_in(&dog.show("open")), &format!("{abandon}; git switch -q open"));
    assert_has(&dog.ok(&["rm", "open", "--force"]), "saved as");
    dog.sh(".", "git branch -m renamed mine; git update-ref refs/dogwatch/saved/old-20010101-000000 open");
    let (before, tip) = (dog.sh(".", "git for-each-ref"), dog.sh(".", "git rev-parse squashed"));

    assert_refused(dog.inside("busy", &["prune"]), "only a person can prune");
    assert_has(&text(&dog.output(&["prune", "--older-than", "3m"]).stderr), "write 3min for minutes");
    let foreseen = dog.json(&["prune", "--dry-run"]);
    assert_eq!(dog.sh(".", "git for-each-ref"), before);
    assert_eq!(dog.json(&["prune"]), foreseen);

    assert_fits(
        &foreseen["refs"][0],
        json!({"name": "refs/heads/squashed", "commit": tip, "why": "merged into main"}),
    );
    assert_eq!(foreseen["refs"][1]["why"], "saved on 2001-01-01");
    assert_eq!(
        foreseen["kept"],
        json!(["the branch busy is kept: the session busy has it, until `dogwatch rm busy`"])
    );
    assert_eq!(dog.sh(".", BRANCHES), "adopted busy main mine open theirs");
    assert_eq!(dog.sh(".", SAVED), "refs/dogwatch/abandoned refs/dogwatch/saved");

    // From outside, it finds the repository by the worktree that was kept.
    dog.ok(&["rm", "busy", "--keep-worktree"]);
    let output = dog.command(&["prune", "--older-than", "0"]).current_dir("/").output().unwrap();
    assert_has(&text(&output.stderr), "the branch busy is kept: the checkout");
    assert_has(&text(&output.stdout), "`git branch NAME COMMIT` brings one back");
    assert_eq!(
        (dog.sh(".", SAVED), dog.ok(&["prune"])),
        (String::new(), "There is nothing to prune.".to_owned())
    );
});

scripted!(a_named_base_is_what_the_diff_the_pull_request_and_prune_measure_from, |dog| {
    dog.local_repository();
    dog.sh(".", "git switch -qc dev; touch theirs; git add .; git commit -qm dev; git push -q origin dev; git switch -q main");
    assert_has(&dog.fails(&["run", "scripted", "--base", "deb"]), "the base deb is no branch, tag or commit");
    dog.start_scripted(S, &["--base", "dev"]);
    let tree = super::path_in(&dog.show(S));
    assert_eq!(
        dog.sh(&tree, "touch own; git add .; git commit -qm own; git config branch.s.gh-merge-base"),
        "dev"
    );
    let diff = dog.granted("GET /sessions/s/diff", &serde_json::Value::Null);
    assert_has(diff["base"].as_str().unwrap(), "dev at");

    dog.sh(".", "git switch -q dev; git merge -q --squash s; git commit -qm squash; git switch -q main");
    assert!(!dog.ok(&["rm", S, "--force"]).contains("saved"));
    assert_has(&dog.ok(&["prune"]), "  s (merged into dev)");
});
