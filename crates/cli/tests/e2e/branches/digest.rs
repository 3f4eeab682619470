//! Whose commits and lines the digest counts.

use serde_json::{Value, json};

use crate::support::*;

/// Adds a file of that many lines.
fn commit(name: &str, lines: u32) -> String {
    format!("seq {lines} > {name}; git add {name}; git commit -qm {name}")
}

#[track_caller]
fn assert_counts(dog: &Dog, session: &str, [commits, files, insertions]: [u32; 3]) {
    let git: &Value = &dog.json(&["digest", "--session", session])[0]["git"];
    assert_fits(git, json!({"commits": commits, "files": files, "insertions": insertions, "deletions": 0}));
}

scripted!(the_digest_leaves_out_what_a_rebase_a_merge_or_a_pull_brought_in, |dog| {
    dog.local_repository();
    dog.sh("..", "git clone -q origin.git theirs");
    let they_push = |name| dog.sh("../theirs", &format!("git pull -q; {}; git push -q", commit(name, 100)));
    dog.start_scripted("plain", &[]);
    let worktree = dog.start_in_worktree(S);
    dog.sh(&worktree, &format!("{}; {}", commit("a", 1), commit("a", 3)));

    they_push("first");
    dog.sh(&worktree, "git fetch -q; git rebase -q origin/main");
    assert_counts(dog, S, [2, 1, 3]);
    they_push("second");
    dog.sh(&worktree, "git fetch -q; git merge -q --no-commit origin/main");
    assert_counts(dog, S, [2, 1, 3]);
    dog.sh(&worktree, &format!("git commit -qm merge; {}; echo 3 >> b", commit("b", 2)));
    assert_counts(dog, S, [3, 2, 6]);

    // Its work is still its own once the base has it, and has gone on from there.
    dog.sh(&worktree, "git commit -qam more; git push -q origin HEAD:main");
    they_push("third");
    dog.sh(&worktree, "git pull -q origin main");
    assert_counts(dog, S, [4, 2, 6]);

    dog.sh(&worktree, "git checkout -qb renamed");
    assert_counts(dog, S, [4, 2, 6]);

    // The date is ahead because git counts whole seconds, and this session may have begun in the present one.
    dog.sh(".", &format!("export GIT_COMMITTER_DATE='2090-01-01 00:00'; {}", commit("c", 7)));
    dog.sh(".", "GIT_COMMITTER_DATE='2090-01-01 00:00' git pull -q --rebase; git push -q");
    assert_counts(dog, "plain", [1, 1, 7]);
});

scripted!(a_rebase_brings_no_earlier_commit_of_the_branch_into_the_period, |dog| {
    dog.local_repository();
    let long_ago = "export GIT_AUTHOR_DATE='2001-01-01 00:00' GIT_COMMITTER_DATE='2001-01-01 00:00'";
    dog.sh(".", &format!("git checkout -qb {S}; {long_ago}; {}; git checkout -q main", commit("old", 50)));
    let worktree = dog.start_in_worktree(S);
    dog.sh(&worktree, &commit("new", 2));
    for (theirs, catch_up) in [("first", "git rebase -q main"), ("second", "git merge -q --no-edit main")] {
        dog.sh(".", &commit(theirs, 100));
        dog.sh(&worktree, catch_up);
        assert_counts(dog, S, [1, 1, 2]);
    }
});
