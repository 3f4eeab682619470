//! Each of these was a bug that a simulated night found.

use dogwatch_core::*;

use crate::bench::*;

#[test]
fn an_agent_frozen_before_it_saves_the_end_of_its_turn_gets_time_to_save_it() {
    let mut bench = Bench::working();
    bench.see([says(Source::Status, Activity::Idle), Fact::Frozen]);
    bench.pass(seconds(60));
    bench.see([Fact::Suspended(false)]);
    bench.finish_turn("done");
    assert_eq!(bench.statuses(), ["answered"]);
}
