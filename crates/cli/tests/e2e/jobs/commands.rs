//! What the commands of jobs print, and how they exit.

use serde_json::json;

use crate::support::*;

const ADD: [&str; 5] = ["job", "add", "--agent", "scripted", "--headless"];

fn add<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&ADD, more].concat()
}

fn exit_code(dog: &Dog, args: &[&str]) -> Option<i32> {
    dog.output(args).status.code()
}

scripted!(reads_start_no_daemon_and_jobs_are_steered_by_name, |dog| {
    dog.local_repository();
    assert_has(&dog.ok(&["jobs"]), "No jobs. Add one with");
    assert_has(&dog.fails(&["job", "show", "a"]), "there is no job named \"a\"");
    assert!(!dog.state().join("daemon.log").exists());

    let added =
        dog.output_with_input(&add(&["-", "--name", "a", "--at", "8h", "--max-memory", "1G"]), "Wait\n");
    assert_eq!(text(&added.stdout), "a\n");
    assert_has(&text(&added.stderr), "with no --check");
    assert_eq!(dog.ok(&add(&["Follow", "--after", "a", "--hold"])), "follow");
    let timed_out = dog.output(&["job", "wait", "a", "--timeout", "0"]);
    assert_eq!(timed_out.status.code(), Some(124));
    assert_has(&text(&timed_out.stderr), "timed out; a is waiting (time)");

    assert_has(&dog.ok(&["job", "hold", "a"]), "a is held");
    assert_has(&dog.ok(&["job", "release", "follow", "--check", "true"]), "follow is waiting (after)");
    assert_eq!(dog.json(&["job", "show", "follow"])["check"]["command"], "true");
    assert_has(&dog.fails(&["job", "wait"]), "2 of 2 jobs are not ready");
    assert_has(&dog.fails(&["job", "cancel", "a", "nobody"]), "there is no job named \"nobody\"");
    assert_has(&dog.ok(&["job", "cancel", "follow"]), "follow is cancelled");

    dog.ok(&["daemon", "stop"]);
    let listed = dog.ok(&["jobs"]);
    assert_has(&listed, "a: `dogwatch job release a`");
    assert!(!listed.contains("follow") && dog.ok(&["jobs", "--all"]).contains("follow"), "{listed}");
    assert_fits(&dog.json(&["job", "show", "a"]), json!({"state": "held", "text": "Wait"}));
    assert_eq!(exit_code(dog, &["daemon", "status"]), Some(1));

    for wrong in
        [&["job", "accept"][..], &["job", "import"], &["job", "retry"], &add(&["x", "--parallel", "0"])]
    {
        assert_eq!(exit_code(dog, wrong), Some(2), "{wrong:?}");
    }
});

scripted!(the_morning_shows_the_evidence_as_text_and_a_saved_diff_applies, |dog| {
    dog.local_repository();
    dog.sh(".", "mkdir tests; echo old > tests/all.txt; git add .; git commit -qm tests");
    let check = "! test -f bad || { printf 'it is \\033[2Jbad'; exit 3; }";
    dog.configure(&format!("[projects.{:?}]\ncheck = {check:?}", dog.sandbox.work()));
    let good = "Colour \x1b[1mit\nfirst: printf 'a\\033[0m\\r\\nb' > new.txt; echo new > tests/all.txt";
    dog.ok(&add(&[good, "--name", "good"]));
    dog.ok(&add(&["Break it\nfirst: touch bad", "--name", "bad"]));
    assert_has(&dog.fails(&["job", "wait", "--timeout", "60s"]), "bad is needs_you (check_failed)");
    dog.ok(&["job", "wait", "good"]);

    let listed = dog.ok(&["jobs"]);
    let rows: Vec<String> =
        listed.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert!(
        rows[1].starts_with("bad needs_you (check_failed) failed, check_changed 1 file, +0 -0"),
        "{listed}"
    );
    assert!(rows[2].starts_with("good ready passed, tests_changed 2 files, +3 -1"), "{listed}");
    assert_has(&listed, "bad: `dogwatch job log bad`");
    assert_has(&listed, "`dogwatch job accept --all`");
    let shown = [["show", "good"], ["show", "bad"], ["log", "bad"]]
        .map(|[command, job]| dog.ok(&["job", command, job]));
    assert_has(&shown[0], "tests_changed: it changes or deletes existing tests: tests/all.txt");
    assert_has(&shown[1], "failed with exit code 3");
    assert_has(&shown[2], "it is ");
    assert!(shown.iter().chain([&listed]).all(|text| !text.contains('\x1b')), "{shown:?}");

    let apply =
        "dogwatch job diff good > ../patch; git apply --index ../patch; git diff --cached dogwatch-jobs/good";
    assert_eq!(dog.sh(".", &format!("{apply}; git reset -q --hard")), "");

    dog.ok_with_input(&["job", "revise", "bad", "-"], "Mend it\nfirst: mv bad mended");
    dog.ok(&["job", "wait", "--timeout", "60s"]);
    dog.sh(".", "git branch release");
    let accepted = dog.ok(&["job", "accept", "good", "--into", "release"]);
    assert_has(&accepted, "good: 2 files, +3 -1, passed, tests_changed\nMerged 1 job into release.");
    assert_has(&dog.ok(&["job", "accept", "--all"]), "into main.");
    assert_eq!(dog.sh(".", "git show release:tests/all.txt; ls mended"), "new\nmended");
    assert_has(&dog.ok(&["job", "prune"]), "pruned bad");
    assert_has(&dog.ok(&["job", "wait"]), "No jobs are open.");
});

scripted!(a_diff_is_exact_in_a_pipe_and_only_text_on_a_terminal, |dog| {
    dog.repository_for_jobs();
    dog.add_job("odd", r"first: printf 'a\0b' > binary; printf 'caf\351 \033[2J\n' > latin", &[]);
    assert!(dog.jobs_settle());
    assert_eq!(
        dog.sh(".", "dogwatch job diff odd | git apply --index; git diff --cached dogwatch-jobs/odd"),
        ""
    );
    let shown = dog.sh(".", "NO_COLOR=1 script -qec 'dogwatch job diff odd' /dev/null");
    assert_has(&shown, "GIT binary patch\r\ndiff --git a/latin");
    assert_has(&shown, "+caf\u{fffd} \\u{1b}[2J");
});
