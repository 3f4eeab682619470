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
    assert_eq!((bench.state(), bench.session.goal), (State::Idle, Goal::Recover));
}

#[test]
fn the_agents_word_on_a_turn_lapses_when_it_works_on() {
    let mut bench = Bench::working();
    bench.see([reports_success(), says(Source::Hooks, Activity::Working)]);
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(10));
    assert_eq!(bench.statuses(), ["cancelled"]);
}
