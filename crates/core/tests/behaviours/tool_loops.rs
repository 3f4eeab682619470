//! The same tool call with the same result, over and over.

use dogwatch_core::*;

use crate::bench::*;

const TOLD: &str = "keeps repeating a tool call";

fn call(bench: &mut Bench, subagent: Option<&str>, fingerprint: u64, times: usize) {
    let call = ToolCall { subagent: subagent.map(str::to_owned), fingerprint, subject: "sh: make".into() };
    for _ in 0..times {
        bench.now += seconds(1);
        bench.see([Fact::ToolReturned(call.clone())]);
    }
}

#[test]
fn the_twentieth_call_is_told_once_and_nothing_is_interrupted() {
    let mut bench = Bench::working();
    call(&mut bench, None, 1, 19);
    assert!(!bench.session.needs_person());
    call(&mut bench, None, 1, 1);
    assert!(bench.session.needs_person() && bench.session.detail().unwrap().ends_with("sh: make"));
    call(&mut bench, None, 1, 20);
    assert_eq!((bench.state(), &bench.told), (State::Working, &vec![TOLD]));
    assert!(!bench.effects.iter().any(|effect| matches!(effect, Effect::Write(_, Action::Interrupt))));
    assert!(bench.session.next(&bench.policy).what.to_string().contains("`dogwatch interrupt api`"));
}

#[test]
fn another_call_or_result_ends_a_loop_and_starts_the_count_over() {
    let mut bench = Bench::working();
    call(&mut bench, None, 1, 20);
    call(&mut bench, None, 2, 1);
    call(&mut bench, None, 1, 19);
    assert!(!bench.session.needs_person());
    call(&mut bench, None, 1, 1);
    assert_eq!(bench.told, [TOLD; 2]);
}

#[test]
fn a_loop_ends_with_its_turn_or_its_run_or_at_a_cap() {
    let reach_cap = |bench: &mut Bench| {
        bench.session.options.caps.tokens = Some(1);
        bench.see([Fact::Used(Usage::of_tokens(1, 1))]);
    };
    let endings: [fn(&mut Bench); 3] =
        [reach_cap, |bench| bench.finish_turn("done"), |bench| bench.see([killed()])];
    for end in endings {
        let mut bench = Bench::working();
        call(&mut bench, None, 1, 20);
        end(&mut bench);
        assert_eq!(bench.session.tool_loop(), None);
    }
}

#[test]
fn each_subagent_is_counted_apart_and_its_loop_outlasts_the_turn() {
    let mut bench = Bench::working();
    for round in 0..20 {
        assert!(!bench.session.needs_person());
        call(&mut bench, Some("one"), 1, 1);
        call(&mut bench, Some("other"), 1, 1);
        call(&mut bench, None, round, 1);
    }
    bench.see([Fact::Saved(Saved::End(TurnEnd::Completed)), Fact::SubagentEnded("one".into())]);
    assert!(bench.session.detail().unwrap().starts_with("a subagent"));
    bench.see([says(Source::Status, Activity::Idle)]);
    assert_eq!(bench.session.tool_loop(), None);
}
