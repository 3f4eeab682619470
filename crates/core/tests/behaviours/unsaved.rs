use dogwatch_core::*;

use crate::bench::*;

fn reports_success() -> Fact {
    Fact::ReportsEnd { end: TurnEnd::Completed, reply: Some("done".into()) }
}

#[test]
fn a_turn_whose_end_was_never_saved_is_answered_on_the_agents_word_and_keeps_it_awake() {
    let mut bench = Bench::working();
    bench.policy.sleep_after = Some(minutes(1));
    bench.see([reports_success(), says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.statuses(), ["received"]);
    bench.pass(minutes(10));
    assert_eq!((bench.statuses(), bench.ledger[0].reply.as_deref()), (vec!["answered"], Some("done")));
    assert_eq!((bench.state(), bench.session.goal()), (State::Idle, Goal::Recover));
}

#[test]
fn the_agents_word_on_a_turn_lapses_when_it_works_on() {
    let mut bench = Bench::working();
    bench.see([reports_success(), says(Source::Hooks, Activity::Working)]);
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(10));
    assert_eq!(bench.statuses(), ["cancelled"]);
}

#[test]
fn a_turn_that_a_protocol_reported_as_over_is_not_called_cut_when_its_agent_dies_soon_after() {
    let mut bench = Bench::working();
    bench.see([
        reports_success(),
        says(Source::Protocol, Activity::Idle),
        says(Source::Status, Activity::Idle),
    ]);
    bench.pass(seconds(2));
    bench.crash();
    bench.come_back();
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn nor_is_one_in_a_terminal_cancelled_by_a_stop_that_clears_its_status() {
    let mut bench = Bench::working();
    bench.see([reports_success(), says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(2));
    bench.command(Command::Stop).unwrap();
    bench.see([Fact::Says(Source::Status, None), killed()]);
    bench.tidy_up(&resumable());
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn the_only_process_that_remembers_a_turn_is_not_put_to_sleep_on_request() {
    let mut bench = Bench::working();
    bench.see([reports_success(), says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]);
    bench.pass(minutes(1));
    assert!(matches!(bench.command(Command::Sleep), Err(Refusal::WouldLose(_))));
}

#[test]
fn an_unfinished_task_goes_on_in_a_mended_copy() {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench.set("/prompting/nudges", 2);
    bench.finish_turn("so far");
    bench.crash();
    bench.started();
    let [original, copy] = ["talk", "copy"].map(|id| ConversationId(id.into()));
    bench.see([Fact::MendedCopy { original, copy }]);
    bench.check_in();
    assert_eq!(bench.session.owed_work(), Some(OwedWork::Task));
    bench.pass(seconds(30));
    assert_eq!(bench.senders(), [Sender::Person, Sender::Nudge]);
}
