//! What a session's diff holds, and what it is measured from.

use serde_json::Value;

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
    assert_eq!(files(dog), (base(), "b/mine b/old b/.gitattributes b/é x".to_owned()));
    dog.sh(&tree, "test ! -e ran");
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
    assert_eq!(files(dog), (format!("the session's start at {start}"), "b/later b/deep/b".to_owned()));

    dog.sh(&work, &format!("git update-index --split-index; {FILTER}; echo b > a; touch later"));
    assert_eq!(files(dog).1, "b/a b/later b/.gitattributes b/deep/b");
    dog.sh(&work, "test ! -e ran; git hash-object a; test -e ran");
});
