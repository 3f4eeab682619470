//! What a session's diff holds, and what it is measured from.

use serde_json::Value;

use crate::sessions::past_sessions;
use crate::support::*;

const DIFF: &str = "GET /sessions/s/diff";
/// Each would change the text of a diff, or make it fail.
const SETTINGS: &str = "for setting in diff.noprefix=true diff.mnemonicPrefix=true color.ui=always diff.relative=true \
    core.quotePath=true diff.suppressBlankEmpty=true diff.external=false diff.x.textconv=false; \
    do git config ${setting%=*} ${setting#*=}; done; echo '* diff=x' > .git/info/attributes; \
    echo 'scripted-*' > .git/info/exclude";
/// It leaves the file `ran` in the checkout.
const FILTER: &str = "git config filter.x.clean 'touch ran; cat'; echo '* filter=x' >> .gitattributes";

/// Its base, and the name of each file after the change.
#[track_caller]
fn files(dog: &Dog) -> (String, String) {
    let diff = dog.granted(DIFF, &Value::Null);
    let names = diff["text"].as_str().unwrap().lines().filter_map(|line| line.strip_prefix("+++ "));
    (diff["base"].as_str().unwrap().to_owned(), Vec::from_iter(names.map(str::trim)).join(" "))
}

fn commit(name: &str) -> String {
    format!("printf 'one\\n\\ntwo\\n' > {name}; git add {name}; git commit -qm {name}")
}

scripted!(a_worktrees_diff_has_all_since_its_branch_left_its_base, |dog| {
    dog.local_repository();
    dog.sh(".", &format!("{}; git push -q; echo key > secret; {SETTINGS}", commit("old")));
    dog.sh("..", "git clone -q origin.git theirs");
    super::worktrees::configure_project(dog, "copy = 'secret'");
    let tree = dog.start_in_worktree(S);
    let base = || format!("origin/main at {}", dog.sh(".", "git rev-parse --short=7 origin/main"));
    assert_eq!(files(dog), (base(), String::new()));

    dog.sh(&tree, &format!("{}; echo three >> old; echo new > 'é x'", commit("mine")));
    dog.sh("../theirs", &format!("{}; git push -q", commit("theirs")));
    dog.sh(&tree, "git fetch -q; git merge -q --no-edit origin/main; git push -qu origin HEAD; touch mine");
    dog.sh(".", "git config diff.orderFile absent");
    let records = || dog.sh(".", "find .git -type f -exec cksum {} + | sort");
    let before = records();
    assert_eq!(files(dog), (base(), "b/mine b/old b/é x".to_owned()));
    let text = dog.granted(DIFF, &Value::Null)["text"].take();
    assert_has(text.as_str().unwrap(), "--- a/old\n+++ b/old\n@@ -1,3 +1,4 @@\n one\n \n two\n+three\n");
    assert_eq!(records(), before);

    dog.sh(&tree, &format!("git init -q ../built; echo 'gitdir: ../built/.git' > .git; {FILTER}"));
    assert_eq!(files(dog), (base(), "b/.gitattributes b/mine b/old b/é x".to_owned()));
    dog.sh(&tree, "test ! -e ran");
});

scripted!(what_is_done_after_a_stop_is_not_the_sessions_work, |dog| {
    dog.local_repository();
    dog.sh(".", "echo 'scripted-*' > .git/info/exclude");
    dog.start_scripted(S, &[]);
    dog.sh(".", r"echo one > mine; printf '\0' > picture");
    dog.wait(S, "idle");
    dog.ok(&["sleep", S]);
    // On a slow disk, `sleep` doesn't wait for all of it.
    let kept = dog.session_folder().join("final-diff.json");
    dogwatch_testkit::eventually("its diff to be kept", || kept.exists().then_some(()));
    dog.sh(".", "echo new > later-than-its-sleep");
    dog.ok(&["stop", S]);
    dog.sh(
        ".",
        "echo two >> mine; echo new > later; git add .; git commit -qm later --date=2099-01-01T00:00:00",
    );
    let diff = dog.ok(&["diff", S]);
    assert!(diff.contains("+one") && diff.contains("GIT binary patch"), "{diff}");
    assert!(!diff.contains("+two") && !diff.contains("later"), "{diff}");
    assert_eq!(dog.json(&["digest"])[0]["git"]["commits"], 0);
});

scripted!(a_plain_checkouts_diff_has_what_is_uncommitted_and_the_sessions_commits, |dog| {
    let work = dog.sh("..", "mkdir -p plain/deep; cd plain; pwd");
    dog.start_scripted(S, &["--cwd", &format!("{work}/deep")]);
    dog.assert_refuses(DIFF, &Value::Null, "not_found", "is not in a git repository");

    let name = "git config user.name t; git config user.email t@localhost";
    dog.sh(&work, &format!("git init -q; {name}; {SETTINGS}; echo a > a; git add a; echo b > deep/b"));
    assert_eq!(files(dog), ("an empty repository".to_owned(), "b/a b/deep/b".to_owned()));

    let at =
        |year| format!("export GIT_AUTHOR_DATE='{year}-01-01 00:00' GIT_COMMITTER_DATE='{year}-01-01 00:00'");
    let start = dog.sh(&work, &format!("{}; git commit -qm earlier; git rev-parse --short=7 HEAD", at(2001)));
    assert_eq!(files(dog), ("HEAD".to_owned(), "b/deep/b".to_owned()));

    dog.sh(&work, &format!("{}; {}", at(2090), commit("later")));
    assert_eq!(files(dog), (format!("the session's start at {start}"), "b/deep/b b/later".to_owned()));

    dog.sh(&work, &format!("git update-index --split-index; {FILTER}; echo b > a; touch later"));
    assert_eq!(files(dog).1, "b/.gitattributes b/a b/deep/b b/later");
    dog.sh(&work, "test ! -e ran; git hash-object a; test -e ran");
});

/// The lines that `diff` adds and removes.
#[track_caller]
fn changed_lines(dog: &Dog, name: &str) -> String {
    let diff = dog.ok(&["diff", name]);
    let is_changed =
        |line: &&str| matches!(line.as_bytes(), [b'+' | b'-', second, ..] if !b"+-".contains(second));
    Vec::from_iter(diff.lines().filter(is_changed)).join(" ")
}

scripted!(a_diff_leaves_out_what_was_dirty_before_and_what_came_from_elsewhere, |dog| {
    dog.local_repository();
    dog.sh(
        ".",
        &format!(
            "seq 30 > long; echo x > gone; git add .; git commit -qm long; git push -q; {}",
            commit("unpushed")
        ),
    );
    dog.sh("..", "git clone -q origin.git theirs");
    let edit = |line: u32, text: &str| format!("sed -i.bak '{line}s/.*/{text}/' long; rm long.bak");
    let dirt =
        "echo draft > notes; echo idle > idle; echo staged > staged; git add staged; rm gone; ln -s a link";
    dog.sh(".", &format!("{}; {dirt}; cp -R . ../as-it-was", edit(1, "person")));
    dog.start_scripted(S, &[]);
    assert_has(&text(&dog.output(&["diff"]).stderr), "s has no changes since the session's start at ");

    let own = r"echo more >> notes; printf 'a\0b' > binary; git mv src/code.txt src/moved.txt; ln -sf b link";
    dog.sh(".", &format!("{}; git commit -qam 'with all that was dirty'; {own}", edit(10, "agent")));
    let expected = "-a +b -10 +agent +more";
    assert_eq!(changed_lines(dog, S), expected);
    let index = dog.sh(".", "cksum .git/index");
    dog.sh(".", "dogwatch diff | (cd ../as-it-was; git apply); cmp binary ../as-it-was/binary; cmp long ../as-it-was/long");
    let stat = dog.output(&["diff", "--stat"]);
    assert_has(
        &text(&stat.stdout),
        " src/code.txt => src/moved.txt |   0\n 5 files changed, 3 insertions(+), 2 deletions(-)",
    );
    assert_has(&text(&stat.stderr), "what was uncommitted in 6 files before it started is left out");
    assert_eq!(dog.sh(".", "cksum .git/index"), index);

    // Upstream's commits are merged in, then lie on top of the session's, and then one overlaps them.
    let upstream = |line, text| {
        dog.sh(
            "../theirs",
            &format!("git pull -q; {}; git commit -qam {text}; git push -q", edit(line, text)),
        )
    };
    upstream(20, "merged");
    dog.sh(".", "git add -u; git commit -qm moved; git fetch -q; git merge -q --no-commit origin/main");
    assert_eq!(changed_lines(dog, S), expected);
    dog.sh(".", "git commit -q --no-edit; git push -q");
    upstream(30, "pulled");
    dog.sh(".", "git pull -q; echo notes >> .git/info/exclude");
    assert_eq!(changed_lines(dog, S), expected);
    upstream(10, "overlap");
    dog.sh(".", "git pull -q");
    dog.start_scripted("next", &[]);
    let notes = text(&dog.output(&["diff", S]).stderr);
    assert_has(&notes, "its changes to long can't be parted from others");
    assert_has(&notes, "what you or next have changed in ");

    dog.sh(".", "echo amended > gone; git add gone; git commit -q --amend --no-edit");
    assert_eq!(changed_lines(dog, "next"), "+amended");
});

scripted!(a_rebase_and_an_earlier_sessions_commits_are_no_part_of_a_diff, |dog| {
    dog.local_repository();
    let tree = dog.start_in_worktree("first");
    dog.sh(&tree, &commit("earlier"));
    dog.ok(&["stop", "first"]);
    dog.start_scripted(S, &["--cwd", tree.to_str().unwrap()]);
    dog.sh(".", &commit("upstream"));
    dog.sh(&tree, &format!("{}; git rebase -q main", commit("mine")));
    assert_eq!(files(dog).1, "b/mine");
    dog.sh(".", "git merge -q first");
    assert_eq!(files(dog).1, "b/mine");
});

scripted!(a_found_sessions_diff_leaves_out_the_files_that_are_older_than_it, |dog| {
    dog.local_repository();
    dog.sh(".", "echo before > before; rm src/code.txt");
    let now = std::time::Duration::ZERO;
    let began = past_sessions::prompt(dog, now);
    // A file's time comes from a coarser clock.
    let is_later = |_: &String| {
        let written = dog.sandbox.work().join("after").metadata().unwrap().modified().unwrap();
        jiff::Timestamp::try_from(written).unwrap() > began["timestamp"].as_str().unwrap().parse().unwrap()
    };
    dogwatch_testkit::eventually("a later time", || Some(dog.sh(".", "echo after > after")).filter(is_later));
    past_sessions::transcript(dog, 1, now, &[&began, &past_sessions::reply("done", now)]);
    dog.ok(&["daemon", "start"]);
    assert_eq!(changed_lines(dog, "work-0001"), "+after");
    assert_has(&text(&dog.output(&["diff", "work-0001"]).stderr), "its start was not recorded");
});
