//! Who gets a slot, and the times and budgets past which nobody does.

use dogwatch_core::*;

use super::job_bench::*;
use crate::bench::{minutes, says};

pub fn ask_permission(bench: &mut JobBench, session: &str) {
    let ask = Ask::new("key".to_owned(), Need::Permission, "git push".to_owned());
    bench
        .session(session)
        .see([says(Source::Status, Activity::Waiting(Need::Permission)), Fact::Asks(Some(ask))]);
    bench.settle();
}

#[test]
fn a_job_that_waits_for_a_person_gives_up_its_slot_up_to_max_agents() {
    let mut bench = JobBench::empty();
    bench.world.job_policy = JobPolicy { parallel: 1, max_agents: 2, ..JobPolicy::default() };
    bench.run(import(&["a", "b", "c"]));
    ask_permission(&mut bench, "a");
    assert_eq!(bench.states(), ["needs_you permission", "running", "waiting slot"]);

    ask_permission(&mut bench, "b");
    assert_eq!(bench.states()[2], "waiting slot");
    assert!(!bench.goes_on("c"));
}

#[test]
fn a_job_goes_to_the_first_of_its_agents_that_is_not_limited() {
    let mut bench = JobBench::of(import_with(&["a", "b"], |it| {
        it.options.agents.push(agent("south"));
        it.for_batch.parallel = Some(1);
    }));
    bench.spend("a", 10);
    let reset = bench.world.now + minutes(60);
    bench.session("a").fail_turn(Fault::UsageLimit, Some(reset));
    bench.settle();
    assert_eq!(bench.states(), ["waiting limit", "running"]);
    assert_eq!(bench.session("b").session.spec.agent, "south");
}

#[test]
fn the_stop_time_ends_the_work_and_nothing_starts_after_it_until_a_person_asks() {
    let mut bench = JobBench::empty();
    let stop_at = Some(bench.world.now + minutes(1));
    let for_batch = BatchChange { stop_at, parallel: Some(1), ..BatchChange::default() };
    bench.run(AddJobs { for_batch, ..import(&["a", "b"]) });
    assert_eq!(bench.run(AdvanceJobs::default()).wake_at, stop_at);

    bench.pass(minutes(1));
    assert_eq!(bench.states(), ["waiting time"; 2]);
    assert_eq!(
        (bench.session("a").state(), bench.run(AdvanceJobs::default()).wake_at),
        (State::Stopped, None)
    );

    bench.run(order(JobControl::Retry, "a"));
    assert_eq!(bench.states(), ["running", "waiting time"]);
}

#[test]
fn a_batchs_budget_stops_all_its_agents() {
    let mut bench = JobBench::of(import_with(&["a", "b", "c", "d"], |it| it.for_batch.tokens = Some(100)));
    ["a", "b"].into_iter().for_each(|session| bench.spend(session, 50));
    assert_eq!(bench.states(), ["waiting budget"; 4]);
    assert_eq!(bench.session("c").state(), State::Stopped);
}

#[test]
fn a_claim_counts_though_its_tokens_were_reported_first_and_ended_the_budget() {
    let budgets: [fn(&mut AddJobs); 2] =
        [|it| it.for_batch.tokens = Some(100), |it| it.options.caps.tokens = Some(100)];
    for budget in budgets {
        let mut bench = JobBench::of(import_with(&["a"], budget));
        bench.session("a").see([Fact::Used(Usage::of_tokens(0, 100))]);
        bench.step(&[]);
        assert!(bench.states()[0].ends_with("budget") && bench.goes_on("a"));

        bench.claim("a", "a1");

        assert_eq!(bench.states(), ["ready"]);
    }
}

#[test]
fn an_earlier_claim_does_not_count_for_a_turn_that_a_budget_has_cut_off() {
    let mut bench = JobBench::of(import_with(&["a"], |it| it.options.caps.tokens = Some(100)));
    bench.is_slow = |task| matches!(task, Task::Check { .. });
    bench.claim("a", "a1");
    bench
        .session("a")
        .see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Step { in_tool: true })]);
    bench.is_slow = |_| false;
    bench.step(&[]);
    assert_eq!(bench.states(), ["running"]);

    bench.branches.insert(bench.job("a").branch(), "half".to_owned());
    bench.spend("a", 100);

    assert_eq!(bench.states(), ["needs_you budget"]);
}

#[test]
fn a_jobs_budget_outlives_its_session_and_a_retry() {
    let mut bench = JobBench::of(import_with(&["a"], |it| it.options.caps.tokens = Some(100)));
    bench.spend("a", 60);
    bench.world.delete("a").unwrap();
    bench.settle();
    bench.run(order(JobControl::Retry, "a"));
    assert_eq!(bench.session("a").session.options.caps.tokens, Some(40));

    bench.spend("a", 40);
    assert_eq!(bench.states(), ["needs_you budget"]);
    assert!(bench.refusal(order(JobControl::Retry, "a")).starts_with("a has used up its budget"));
}

#[test]
fn a_job_that_comes_to_rest_without_its_base_check_gets_the_next_free_one() {
    let mut bench = JobBench::of(import(&["a", "b", "other", "late after a b"]));
    bench.world.job_policy.max_rounds = 0;
    bench.is_slow = |task| match task {
        Task::Combine { commits, .. } => commits.len() == 2,
        task => matches!(task, Task::Check { commit, .. } if commit.0 == "other1"),
    };
    ["a", "b", "other"].into_iter().for_each(|job| bench.claim(job, &format!("{job}1")));
    bench.run(OrderJobs { check: Some("lint".into()), ..order(JobControl::Retry, "late") });

    let mut outlook = bench.run(AdvanceJobs::default()).outlook;
    assert!(outlook.is_some());
    let combined = TaskResult::Combined { onto: commit("base"), commit: commit("a1+b1") };
    let failed =
        TaskResult::Checked { command: "test".into(), end: CheckEnd::Exited(1), log_tail: "".into() };
    for (job, result) in [("late", combined), ("other", failed)] {
        let (results, news) = ([(bench.job(job).task.clone().unwrap().id, result)], Default::default());
        let step = AdvanceJobs { results: &results, refs: &[], since: outlook.as_ref().zip(Some(&news)) };
        outlook = bench.world.run(step).unwrap().outlook;
    }

    let open = Vec::from_iter(bench.world.jobs.open_tasks().map(|open| &open.task));
    assert!(matches!(open[..], [Task::Check { commands, .. }] if *commands == ["lint"]), "{open:?}");
}
