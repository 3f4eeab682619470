//! Faults that the nights of jobs guard against, each as its shortest story.

use dogwatch_core::*;

use super::job_bench::*;
use super::slots::ask_permission;
use crate::bench::{minutes, resumable};

fn is_collection(task: &Task) -> bool {
    matches!(task, Task::Collect { .. })
}

fn tell(bench: &mut JobBench, session: &str) {
    bench.session(session).send("One more thing.");
}

#[test]
fn reviews_that_have_waited_for_a_limit_go_on_one_slot_at_a_time() {
    let mut bench = JobBench::of(AddJobs {
        for_batch: BatchChange { parallel: Some(1), ..BatchChange::default() },
        ..reviewed(&["a", "b"])
    });
    let reset = bench.world.now + minutes(1);
    bench.session("web").session.account = Some("south".into());
    bench.session("web").fail_turn(Fault::UsageLimit, Some(reset));
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    assert_eq!(bench.states(), ["waiting limit"; 2]);

    bench.pass(minutes(2));
    assert_eq!(bench.states(), ["reviewing", "waiting slot"]);
}

#[test]
fn a_reviewer_is_stopped_when_a_person_merges_the_job() {
    let mut bench = JobBench::of(reviewed(&["a"]));
    bench.claim("a", "a1");
    bench.hear(RefNews::Merged, "a", "a1");
    assert_eq!(bench.session("a-review").state(), State::Stopped);
}

#[test]
fn a_merge_of_an_earlier_commit_does_not_accept_a_revised_job() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.claim("a", "a1");
    bench.run(revise("a", "Rename it."));
    bench.is_slow = is_collection;
    bench.claim("a", "a2");
    bench.hear(RefNews::Merged, "a", "a1");
    assert_eq!(bench.states(), ["checking"]);
}

#[test]
fn a_lost_revision_calls_a_person_even_if_a_later_one_arrives_and_a_retry_sends_it_again() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.run(revise("a", "Rename it."));
    bench.run(revise("a", "Test it."));
    let session = bench.session("a");
    session.finish_turn(DONE);
    session.see([Fact::Wrote(session.prompts().pop().unwrap().0)]);
    bench.pass(minutes(1));
    bench.claim("a", "a1");
    assert_eq!(bench.states(), ["needs_you session"]);

    bench.run(order(JobControl::Retry, "a"));
    assert!(bench.prompts("a")[3].contains("Rename it."));
    bench.claim("a", "a2");
    assert_eq!(bench.states(), ["ready"]);
}

#[test]
fn revisions_before_the_start_are_each_in_the_first_prompt_once() {
    let mut bench = JobBench::of(import(&["a", "b after a"]));
    bench.run(revise("b", "Rename it."));
    bench.run(revise("b", "Test it."));
    bench.claim("a", "a1");
    let brief = &bench.prompts("b")[0];
    assert_eq!(["Rename it.", "Test it."].map(|words| brief.matches(words).count()), [1, 1]);
}

#[test]
fn short_limits_on_all_accounts_leave_only_a_few_sessions() {
    let mut bench = JobBench::of(import_with(&["a"], |it| it.options.agents.push(agent("south"))));
    for _ in 0..10 {
        let (name, reset) = (bench.job("a").session.clone().unwrap().name, bench.world.now + minutes(1));
        bench.session(&name).fail_turn(Fault::UsageLimit, Some(reset));
        bench.settle();
        bench.pass(minutes(2));
    }
    assert_eq!(bench.job("a").used.len(), 4);
}

#[test]
fn a_retry_starts_a_new_session_if_the_conversation_is_gone() {
    let mut bench = JobBench::of(import(&["a"]));
    let first = bench.session("a").session.id.clone();
    bench.session("a").see([crate::bench::killed()]);
    bench.session("a").tidy_up(&Inspection { resumable: false, ..resumable() });
    bench.settle();
    assert_eq!(bench.states(), ["needs_you session"]);

    bench.run(order(JobControl::Retry, "a"));
    assert_ne!(bench.session("a").session.id, first);
    assert!(bench.prompts("a")[0].starts_with("Do a."));
}

#[test]
fn a_retry_makes_the_worktree_again_if_a_collection_has_failed() {
    let mut bench = JobBench { is_slow: is_collection, ..JobBench::of(import(&["a"])) };
    bench.claim("a", "a1");
    bench.step(&[(bench.job("a").task.clone().unwrap().id, TaskResult::Failed("it is gone".into()))]);
    bench.tasks.clear();
    bench.run(order(JobControl::Retry, "a"));
    assert!(matches!(bench.tasks[..], [Task::Prepare { is_own: true, .. }]));
}

#[test]
fn a_job_goes_on_while_an_answer_is_on_its_way_to_its_agent() {
    let mut bench = JobBench::of(import(&["a"]));
    ask_permission(&mut bench, "a");
    assert!(!bench.goes_on("a"));

    bench.session("a").command(Command::Answer { request: None, answer: Answer::Deny }).unwrap();
    bench.step(&[]);
    assert!(bench.goes_on("a"));

    let write = bench.session("a").session.run.control().unwrap().write;
    for fact in [Fact::Wrote(write), Fact::Asks(None)] {
        bench.session("a").see([fact]);
        bench.step(&[]);
        assert!(bench.goes_on("a"));
    }
    bench.pass(minutes(1));
    assert!(!bench.goes_on("a"), "its agent still waits");
}

#[test]
fn a_job_goes_on_while_a_retry_restarts_its_agent() {
    let mut bench = JobBench::of(import(&["a"]));
    ask_permission(&mut bench, "a");
    bench.world.run(order(JobControl::Retry, "a")).unwrap();
    let prepared = TaskResult::Prepared { worktree: "dogwatch-jobs/a".into() };
    bench.step(&[(bench.job("a").task.clone().unwrap().id, prepared)]);
    assert_eq!(bench.states(), ["running"]);
}

#[test]
fn a_held_job_goes_on_while_its_work_is_being_committed() {
    let mut bench = JobBench { is_slow: is_collection, ..JobBench::of(import(&["a"])) };
    bench.claim("a", "a1");
    bench.run(order(JobControl::Hold, "a"));
    assert!(bench.goes_on("a"));
}

#[test]
fn a_ready_job_goes_on_while_its_branch_is_rebuilt() {
    let mut bench = JobBench::of(import(&["a", "b"]));
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    bench.is_slow = |_| true;
    bench.run(order(JobControl::Cancel, "a"));
    assert!(bench.goes_on("b"));
}

#[test]
fn an_agent_that_goes_to_sleep_makes_room_in_the_same_step() {
    let mut bench = JobBench::empty();
    bench.world.job_policy = JobPolicy { parallel: 1, max_agents: 1, ..JobPolicy::default() };
    bench.run(import(&["a", "b"]));
    bench.session("a").finish_turn("dogwatch mark blocked");
    bench.step(&[]);
    assert_eq!(bench.states(), ["needs_you blocked", "running"]);
}

#[test]
fn an_agent_that_finishes_on_its_last_tokens_is_ended_and_a_message_to_it_is_stopped_in_one_step() {
    let mut bench = JobBench::of(import_with(&["a"], |it| it.options.caps.tokens = Some(100)));
    bench.session("a").see([Fact::Saved(Saved::Reply(DONE.into())), Fact::Used(Usage::of_tokens(0, 100))]);
    bench.claim("a", "a1");
    assert_eq!(bench.states(), ["ready"]);
    assert_eq!(bench.session("a").state(), State::Stopped);

    tell(&mut bench, "a");
    bench.session("a").command(Command::Resume).unwrap();
    bench.step(&[]);
    assert_eq!(bench.states(), ["needs_you budget"]);
}

#[test]
fn the_last_request_of_a_cancelled_job_counts_against_its_batch() {
    let mut bench = JobBench::of(import_with(&["a", "b"], |it| it.for_batch.tokens = Some(100)));
    bench.world.run(order(JobControl::Cancel, "a")).unwrap();
    bench.spend("a", 100);
    assert_eq!(bench.states(), ["cancelled", "waiting budget"]);
}

#[test]
fn a_message_to_an_agent_whose_worktree_is_being_prepared_makes_its_job_run() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.claim("a", "a1");
    bench.is_slow = |task| matches!(task, Task::Prepare { .. });
    bench.run(revise("a", "Rename it."));
    tell(&mut bench, "a");
    bench.settle();
    assert_eq!(bench.job("a").stage, JobStage::Running);
    assert!(bench.prompts("a")[1].contains("Rename it."));
}

#[test]
fn another_job_mends_the_base_once_the_first_has_another_check() {
    let mut bench = JobBench { red: vec!["base"], ..JobBench::empty() };
    bench.run(import(&["a", "b"]));
    bench.run(OrderJobs { check: Some("lint".into()), ..order(JobControl::Retry, "a") });
    assert_eq!(bench.states(), ["running"; 2]);
}

#[test]
fn a_job_that_a_person_merges_with_a_failing_check_has_not_mended_the_base() {
    let mut bench = JobBench { red: vec!["base", "a1"], ..JobBench::empty() };
    bench.run(import(&["a", "b", "c"]));
    ["a1", "a1"].into_iter().for_each(|work| bench.claim("a", work));
    bench.hear(RefNews::Merged, "a", "a1");
    assert_eq!(bench.states(), ["accepted", "running", "waiting base_failing"]);
}

#[test]
fn a_new_check_calls_off_an_acceptance_that_is_under_way() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.claim("a", "a1");
    bench.is_slow = |_| true;
    bench.run(accept("a"));
    bench.run(OrderJobs { check: Some("lint".into()), ..order(JobControl::Retry, "a") });
    bench.is_slow = |task| matches!(task, Task::Check { .. } | Task::Publish { .. });
    bench.settle();
    assert_eq!(bench.branches["main"], "base");
}

#[test]
fn a_job_goes_on_if_another_batchs_stop_time_will_make_room_for_its_agent() {
    let mut bench = JobBench::empty();
    bench.world.job_policy = JobPolicy { parallel: 1, max_agents: 1, ..JobPolicy::default() };
    let stop_at = Some(bench.world.now + minutes(1));
    bench.run(import_with(&["a"], |it| it.for_batch.stop_at = stop_at));
    bench.run(import_with(&["b"], |it| it.batch = Some("other".into())));
    ask_permission(&mut bench, "a");
    assert!(bench.goes_on("b"));

    bench.pass(minutes(1));
    assert_eq!(bench.states(), ["waiting time", "running"]);
}

#[test]
fn a_message_to_the_agent_of_a_stuck_job_is_followed_by_the_revision_that_was_due() {
    let mut bench = JobBench::of(import(&["a"]));
    bench.claim("a", "a1");
    bench.is_slow = |task| matches!(task, Task::Prepare { .. });
    bench.run(revise("a", "Rename it."));
    bench.step(&[(bench.job("a").task.clone().unwrap().id, TaskResult::Failed("the disk is full".into()))]);
    tell(&mut bench, "a");
    bench.settle();
    assert!(bench.prompts("a")[1].contains("Rename it."));
}

#[test]
fn a_ready_job_goes_on_while_a_rebuild_waits_for_an_earlier_merge() {
    let mut bench = JobBench::of(import(&["a", "b", "c"]));
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    bench.is_slow = |task| matches!(task, Task::Combine { .. });
    bench.claim("c", "c1");
    bench.run(order(JobControl::Cancel, "a"));
    assert!(bench.goes_on("b"));
}

#[test]
fn merging_a_job_by_hand_does_not_accept_one_that_it_conflicts_with() {
    let mut bench = JobBench { conflicts: vec!["a1+b1"], ..JobBench::of(import(&["a", "b"])) };
    bench.world.job_policy.max_rounds = 0;
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    bench.hear(RefNews::Merged, "b", "b1");
    assert_eq!(bench.states(), ["ready", "accepted"]);
}

#[test]
fn a_job_whose_start_conflicts_is_not_told_to_try_again() {
    let mut bench = JobBench::of(import(&["a", "b", "c a b"]));
    bench.claim("a", "a1");
    bench.hear(RefNews::Merged, "a", "a1");
    bench.is_slow = |task| matches!(task, Task::Publish { .. });
    bench.claim("b", "b1");
    bench.conflicts = vec!["a1+b1"];
    bench.is_slow = |_| false;
    bench.settle();

    assert_eq!(bench.states(), ["accepted", "ready", "needs_you conflict"]);
    let (advice, _) = bench.world.jobs.next_for(&bench.job("c"));
    assert!(advice.to_string().starts_with("`dogwatch job cancel c` ends it"), "{advice}");
}

#[test]
fn every_job_that_waits_for_a_rebuild_that_has_failed_calls_a_person() {
    let mut bench = JobBench::of(import(&["a", "b", "c"]));
    bench.claim("a", "a1");
    bench.is_slow = |task| matches!(task, Task::Publish { .. });
    bench.run(order(JobControl::Cancel, "a"));
    bench.claim("b", "b1");
    bench.claim("c", "c1");
    let rebuild = bench.world.jobs.open_tasks().next().unwrap().id.clone();

    bench.step(&[(rebuild, TaskResult::Failed("the disk is full".into()))]);

    assert_eq!(bench.states(), ["cancelled", "needs_you task_failed", "needs_you task_failed"]);
}

#[test]
fn a_job_meets_the_one_that_its_hand_merged_prerequisite_conflicted_with() {
    let mut bench =
        JobBench { conflicts: vec!["a1+b1", "a1+c1"], ..JobBench::of(import(&["a", "b", "c after b"])) };
    bench.world.job_policy.max_rounds = 0;
    bench.claim("a", "a1");
    bench.claim("b", "b1");
    bench.hear(RefNews::Merged, "b", "b1");
    bench.claim("c", "c1");
    assert_eq!(bench.job("c").met, [bench.job("a").id]);
}
