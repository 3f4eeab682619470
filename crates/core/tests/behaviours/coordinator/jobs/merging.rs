//! What a job builds on, what the batch's branch holds, and what goes into the person's.

use dogwatch_core::*;

use super::job_bench::*;

#[test]
fn a_job_starts_from_its_prerequisites_merged_and_is_told_of_them() {
    let mut bench = JobBench::of(import(&["a", "b", "c after a b"]));
    bench.claim("a", "a1");
    assert_eq!(bench.states(), ["ready", "running", "waiting after"]);

    bench.claim("b", "b1");
    assert_eq!(bench.job("c").built_on, Some(commit("a1+b1")));
    assert!(bench.prompts("c")[0].contains("b: Do b. (changed: lib.rs)"));
}

#[test]
fn a_cancelled_prerequisite_leaves_its_dependants_waiting_and_the_others_go_on() {
    let mut bench = JobBench::of(import_with(&["a", "b after a", "c"], |it| it.for_batch.parallel = Some(1)));
    bench.run(order(JobControl::Cancel, "a"));
    assert_eq!(bench.states(), ["cancelled", "waiting after", "running"]);
    assert!(!bench.goes_on("b") && bench.goes_on("c"));
}

#[test]
fn a_red_merge_goes_back_to_the_later_job_which_then_depends_on_the_earlier() {
    let mut bench = JobBench { red: vec!["a1+b1"], ..JobBench::of(import(&["a", "b"])) };
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    assert_eq!((bench.tip(), &bench.job("b").met[..]), ("a1", &[bench.job("a").id][..]));
    assert!(bench.prompts("b")[1].contains("once it was merged with a"));

    bench.claim("b", "b2");
    assert_eq!((bench.states(), bench.tip()), (vec!["ready".to_owned(); 2], "b2"));
}

#[test]
fn a_conflict_goes_back_to_the_later_job_with_its_files() {
    let mut bench = JobBench { conflicts: vec!["a1+b1"], ..JobBench::of(import(&["a", "b"])) };
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    assert_eq!(bench.states(), ["ready", "running"]);
    assert_eq!(bench.prompts("b")[1].matches("lib.rs").count(), 1);
}

#[test]
fn revising_a_ready_job_rebuilds_the_branch_and_has_its_dependants_checked_again() {
    let mut bench = JobBench::of(import(&["a", "b after a", "c"]));
    [("a", "a1"), ("b", "b1"), ("c", "c1")].into_iter().for_each(|(job, work)| bench.claim(job, work));
    bench.run(revise("a", "Keep the old error type."));
    assert_eq!(bench.states(), ["running", "waiting after", "ready"]);
    assert_eq!(bench.tip(), "c1");

    bench.branches.insert("dogwatch-jobs/b".into(), "b1-on-a2".into());
    bench.claim("a", "a2");
    assert_eq!(bench.states(), ["ready"; 3]);
    assert!(bench.checked().contains(&"b1-on-a2"));
    assert_eq!(bench.prompts("b").len(), 1);
}

#[test]
fn on_a_failing_base_the_first_job_runs_alone_and_the_rest_build_on_it() {
    let mut bench = JobBench { red: vec!["base", "a1"], ..JobBench::empty() };
    bench.run(import(&["a", "b"]));
    assert_eq!(bench.states(), ["running", "waiting base_failing"]);

    ["a1", "a1"].into_iter().for_each(|work| bench.claim("a", work));
    assert_eq!(bench.states(), ["needs_you base_failing", "waiting base_failing"]);

    bench.run(revise("a", "Start the database."));
    bench.claim("a", "a2");
    assert_eq!(bench.job("b").built_on, Some(commit("a2")));
}

#[test]
fn accept_takes_the_named_job_and_its_prerequisites_and_no_other() {
    let mut bench = JobBench::of(import(&["a", "b after a", "c"]));
    [("a", "a1"), ("b", "b1"), ("c", "c1")].into_iter().for_each(|(job, work)| bench.claim(job, work));
    assert_eq!(bench.branches["main"], "base");

    bench.run(accept("b"));
    assert_eq!(bench.states(), ["accepted", "accepted", "ready"]);
    assert_eq!(bench.branches["main"], "a1+b1");
}

#[test]
fn accept_checks_the_result_if_the_persons_branch_has_moved() {
    let mut bench = JobBench { red: vec!["mine+a1"], ..JobBench::of(import(&["a"])) };
    bench.claim("a", "a1");
    bench.branches.insert("main".into(), "mine".into());
    let batch = bench.run(accept("a"))[0].batch;
    let (_, outcome) = bench.world.jobs.batch(batch).last_acceptance.clone().unwrap();
    assert!(outcome.unwrap_err().starts_with("`test` failed with exit code 1 on mine+a1"));
    assert_eq!((bench.states(), &*bench.branches["main"]), (vec!["ready".to_owned()], "mine"));
}

#[test]
fn a_pull_request_leaves_the_persons_branch_alone_and_a_merge_by_anybody_accepts_the_job() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.claim("a", "a1");
    bench.run(AcceptJobs { pull_request: Some(SettingsId("push".into())), ..accept("a") });
    assert_eq!(bench.job("a").pull_request.as_deref(), Some("https://forge.test/1"));
    assert_eq!((bench.states(), &*bench.branches["main"]), (vec!["ready".to_owned()], "base"));

    bench.hear(RefNews::Merged, "a", "a1");
    assert_eq!(bench.states(), ["accepted"]);
}

#[test]
fn a_revision_is_taken_once_by_its_key_and_only_the_commit_that_was_seen_is_accepted() {
    let mut bench = JobBench::of(import(&["a", "b"]));
    let keyed = |key: &str| ReviseJob { key: Some(key.into()), ..revise("a", "Again.") };
    let seen = |work| AcceptJobs { commit: Some(commit(work)), ..accept("a") };
    bench.claim("a", "a1");
    bench.run(keyed("k"));
    bench.claim("a", "a2");
    bench.run(keyed("k"));
    assert_eq!(bench.states(), ["ready", "running"]);
    assert!(bench.refusal(keyed(&"k".repeat(257))).contains("256"));

    assert_eq!(bench.refusal(seen("a1")), "a has changed since you looked at it");
    for names in [None, Some(vec!["a".into(), "b".into()])] {
        assert!(bench.refusal(AcceptJobs { names, ..seen("a2") }).contains("exactly one job"));
    }
    bench.run(seen("a2"));
    bench.run(keyed("k"));
    assert_eq!((bench.job("a").revisions.len(), &bench.job("a").stage), (1, &JobStage::Accepted));
}
