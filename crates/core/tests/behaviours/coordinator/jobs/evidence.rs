//! "Done" is a claim: the check, the rounds, weak evidence and the reviewer.

use dogwatch_core::*;

use super::job_bench::*;

#[test]
fn a_job_and_the_session_that_it_starts_are_one_commit() {
    let bench = JobBench::of(import(&["a"]));
    let first = bench.world.commits.iter().find(|commit| commit.contains(&"step a".to_owned()));
    assert_eq!(first.unwrap(), &["settings", "step a", "job a"]);
}

#[test]
fn a_false_claim_goes_back_to_the_same_conversation_with_the_end_of_the_log() {
    let mut bench = JobBench { red: vec!["a1"], ..JobBench::of(import(&["a"])) };
    bench.claim("a", "a1");
    assert_eq!(bench.states(), ["running"]);
    let round = &bench.prompts("a")[1];
    for words in ["`test` failed with exit code 1", "1 test ran", "untrusted"] {
        assert!(round.contains(words), "{round}");
    }

    bench.claim("a", "a2");
    assert_eq!(bench.states(), ["ready"]);
    assert_eq!((bench.checked(), bench.tip()), (vec!["base", "a1", "a2"], "a2"));
    assert_eq!(bench.session("a").state(), State::Asleep);
}

#[test]
fn rounds_end_at_max_rounds_or_once_the_same_tree_has_failed_twice() {
    let mut bench = JobBench { red: vec!["a1", "a2", "a3", "a4", "b1"], ..JobBench::of(import(&["a", "b"])) };
    ["a1", "a2", "a3", "a4"].into_iter().for_each(|work| bench.claim("a", work));
    ["b1", "b1"].into_iter().for_each(|work| bench.claim("b", work));
    assert_eq!(bench.states(), ["needs_you check_failed"; 2]);
    assert_eq!((bench.job("a").rounds, bench.job("b").rounds), (3, 1));
    assert_eq!(bench.refusal(accept("a")), "a is needs_you, so it can't be accepted");
}

#[test]
fn a_later_commit_voids_a_pass() {
    let mut bench = JobBench { red: vec!["by-hand"], ..JobBench::of(import(&["a"])) };
    bench.claim("a", "a1");
    bench.branches.insert("dogwatch-jobs/a".into(), "by-hand".into());
    bench.hear(RefNews::Moved, "a", "a1");
    assert_eq!((bench.states(), bench.tip()), (vec!["running".to_owned()], "base"));
}

#[test]
fn no_check_an_empty_diff_and_changed_tests_are_named() {
    let mut bench = JobBench::of(import_with(&["a", "b"], |it| it.options.check = None));
    bench.claim("a", "base");
    bench.changed_tests = vec!["tests/parser.rs".into()];
    bench.claim("b", "b1");
    assert_eq!(bench.states(), ["needs_you no_changes", "ready"]);
    assert_eq!(
        ["a", "b"].map(|job| bench.job(job).check_result()),
        [CheckResult::NoChanges, CheckResult::Unchecked]
    );
    assert_eq!(bench.job("b").flags(), [JobFlag::Unchecked, JobFlag::TestsChanged]);
}

#[test]
fn a_reviewer_sees_only_a_commit_that_has_passed_and_its_objection_is_a_round() {
    let mut bench = JobBench { red: vec!["a1"], ..JobBench::of(reviewed(&["a"])) };
    bench.claim("a", "a1");
    assert_eq!(bench.job("a").reviewer, None);

    bench.claim("a", "a2");
    bench.reply("a-review", "It lacks a test.\nVERDICT: changes");
    assert!(bench.prompts("a")[2].contains("It lacks a test."));

    bench.claim("a", "a3");
    let second = bench.job("a").reviewer.clone().unwrap().name;
    assert_ne!(second, "a-review");
    bench.reply(&second, "VERDICT: approve");
    assert_eq!(bench.states(), ["ready"]);
}

#[test]
fn no_verdict_is_not_an_approval() {
    let mut bench = JobBench::of(reviewed(&["a"]));
    bench.claim("a", "a1");
    bench.reply("a-review", "Looks good to me.");
    bench.reply("a-review", "As I said.");
    assert_eq!(bench.states(), ["needs_you no_verdict"]);
}
