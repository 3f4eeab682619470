//! Which jobs a request adds, and which requests are refused whole.

use dogwatch_core::*;

use super::job_bench::*;
use crate::coordinator::world::web;

#[test]
fn a_cycle_an_unknown_prerequisite_and_a_name_given_twice_are_refused_with_their_lines() {
    let mut bench = JobBench::empty();
    assert_eq!(
        bench.refusal(import(&["a", "b after c", "c after a b"])),
        "line 2: these jobs wait for each other: b after c after b"
    );
    assert_eq!(
        bench.refusal(import(&["a", "b", "c after d"])),
        "line 3: the prerequisite \"d\" is no job of this repository"
    );
    assert_eq!(bench.refusal(import(&["a", "a"])), "line 2: the name a is given twice");
}

#[test]
fn a_batch_takes_ten_thousand_jobs_and_no_more() {
    let names = Vec::from_iter((0..=MOST_JOBS).map(|number| format!("j{number}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let too_many = "a batch takes 10000 jobs, and this would make 10001; put some in another with --batch";
    let mut bench = JobBench::empty();
    assert_eq!(bench.refusal(import(&names)), too_many);

    bench.run(import(&names[1..]));
    assert_eq!(bench.states().iter().filter(|state| *state == "running").count(), 3);
    assert_eq!(bench.refusal(import(&names[..1])), too_many);
}

#[test]
fn importing_again_adds_only_what_is_new_even_after_a_job_was_accepted() {
    let mut bench = JobBench::of(import(&["a", "b"]));
    bench.claim("a", "a1");
    bench.run(accept("a"));
    let again = bench.run(import(&["a", "b", "c after b"]));
    assert_eq!((again.known.len(), again.added.len()), (2, 1));
    assert_eq!(bench.states(), ["accepted", "running", "waiting after"]);
}

#[test]
fn a_dry_run_shows_the_jobs_and_stores_nothing() {
    let mut bench = JobBench::empty();
    let shown = bench.run(import_with(&["a", "b after a"], |it| it.is_dry_run = true)).table;
    assert_eq!(shown.named("b").unwrap().status.reason, Some(JobReason::After));
    assert!(bench.world.commits.is_empty());
}

#[test]
fn a_job_that_an_agent_adds_is_held_until_a_person_releases_it() {
    let mut bench = JobBench::of(import_with(&["a"], |it| it.actor = web().actor));
    bench.refusal(OrderJobs { actor: web().actor, ..order(JobControl::Release, "a") });
    assert_eq!((bench.states(), bench.tasks.len()), (vec!["held".to_owned()], 0));

    bench.run(order(JobControl::Release, "a"));
    assert_eq!(bench.states(), ["running"]);
}
