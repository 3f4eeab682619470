//! Caps on tokens, cost and memory.

use dogwatch_core::*;

use crate::bench::*;

fn capped(caps: Caps) -> Bench {
    let mut bench = Bench::working();
    bench.command(Command::Caps(caps)).unwrap();
    bench
}

fn tokens(cap: u64) -> Caps {
    Caps { tokens: Some(cap), ..Caps::default() }
}

fn interrupts(bench: &Bench) -> usize {
    bench.effects.iter().filter(|effect| matches!(effect, Effect::Write(_, Action::Interrupt))).count()
}

#[test]
fn a_turn_that_reaches_the_cap_is_cut_and_goes_on_once_when_that_is_raised() {
    let mut bench = capped(tokens(100));
    bench.see([Fact::Used(Usage::of_tokens(90, 9))]);
    assert_eq!((bench.state(), interrupts(&bench)), (State::Working, 0));
    bench.see([Fact::Used(Usage::of_tokens(0, 1))]);
    assert_eq!((bench.verdict(), interrupts(&bench)), ((State::NeedsInput, Some(Reason::Budget)), 1));
    bench.see([Fact::Wrote(WriteId(2))]);
    bench.end_turn(TurnEnd::Interrupted);
    bench.send("second");
    bench.pass(minutes(600));
    assert!(matches!(bench.command(Command::Resume), Err(Refusal::OverCap(_, Cap::Tokens))));
    assert_eq!((bench.prompts().len(), bench.session.needs_person()), (1, true));

    bench.command(Command::Caps(tokens(200))).unwrap();
    bench.take_prompt();
    bench.finish_turn("done");
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation, Sender::Person]);
    assert_eq!(bench.statuses(), ["answered", "answered", "sent"]);
}

#[test]
fn a_turn_that_ends_at_the_cap_is_answered_and_not_continued() {
    let mut bench = capped(Caps { cost: Some(Cost(5)), ..Caps::default() });
    bench.see([Fact::Saved(Saved::End(TurnEnd::Completed)), Fact::Used(Usage::of_cost(Cost(5)))]);
    bench.finish_turn("done");
    assert_eq!(
        (bench.state(), interrupts(&bench), bench.statuses()),
        (State::NeedsInput, 0, vec!["answered"])
    );
    bench.command(Command::Caps(Caps::default())).unwrap();
    assert_eq!((bench.state(), bench.prompts().len()), (State::Idle, 1));
}

#[test]
fn a_cap_on_cost_that_could_never_be_reached_holds_the_session_after_its_first_turn() {
    let mut bench = capped(Caps { cost: Some(Cost(5)), ..Caps::default() });
    bench.see([Fact::Used(Usage::of_tokens(9, 9))]);
    bench.finish_turn("done");
    assert!(bench.session.detail().unwrap().starts_with("the agent reports no cost"));
}

#[test]
fn an_agent_that_works_on_is_paused_and_that_is_no_wedge() {
    let mut bench = capped(tokens(1));
    bench.signs = Some(silence);
    bench.see([Fact::Used(Usage::of_tokens(1, 0))]);
    bench.pass(seconds(10));
    bench.see([Fact::Frozen]);
    bench.pass(minutes(600));
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!((bench.count(&Effect::Pause(true)), bench.was_ever(State::Wedged)), (2, false));
    bench.command(Command::Caps(Caps::default())).unwrap();
    assert_eq!(bench.count(&Effect::Pause(false)), 1);
}

#[test]
fn memory_under_the_cap_changes_nothing_and_a_new_run_starts_free() {
    let mut bench = capped(Caps { memory: Some(100), ..Caps::default() });
    let before = bench.session.clone();
    bench.see([Fact::Memory(99)]);
    assert_eq!(bench.session, before);
    bench.see([Fact::Memory(150)]);
    bench.command(Command::Caps(Caps { memory: Some(120), ..Caps::default() })).unwrap();
    assert_eq!((bench.count(&Effect::Pause(true)), bench.count(&Effect::Pause(false))), (1, 0));

    bench.command(Command::Restart).unwrap();
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!((bench.state(), bench.senders()), (State::Idle, vec![Sender::Person, Sender::Reorientation]));
}

#[test]
fn tokens_whose_cost_a_crash_kept_from_being_reported_count_at_the_price_of_the_others() {
    let mut bench = Bench::working();
    bench.session.options.caps.cost = Some(Cost(1_000_000));
    bench.see([Fact::Used(Usage::of_tokens(9000, 0))]);
    bench.crash();
    bench.come_back();
    bench.take_prompt();
    bench.see([Fact::Used(Usage::of_tokens(1000, 0)), Fact::Used(Usage::of_cost(Cost(200_000)))]);
    bench.finish_turn("done");
    assert_eq!((bench.verdict().1, bench.session.has_partial_cost()), (Some(Reason::Budget), true));
    assert!(bench.session.detail().unwrap().starts_with("it has cost $2.00, of which $1.80 is an estimate"));
}

#[test]
fn tokens_that_are_read_after_the_cost_which_covers_them_leave_that_whole() {
    let mut bench = Bench::working();
    bench.see([Fact::Used(Usage::of_cost(Cost(5))), Fact::Used(Usage::of_tokens(10, 0))]);
    bench.crash();
    assert!(!bench.session.has_partial_cost());
}
