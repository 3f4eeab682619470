use dogwatch_core::*;

use crate::bench::*;

/// The agent has left the first of two messages in its box.
fn held_back() -> Bench {
    let mut bench = Bench::idle();
    bench.send("first");
    bench.send("second");
    bench.see([Fact::Wrote(WriteId(1)), Fact::PromptBox(PromptBox::Returned)]);
    bench
}

/// Lets time pass with a holder that takes every key, and returns those keys.
fn keys_within(bench: &mut Bench, span: u64) -> Vec<Action> {
    let mut keys = Vec::new();
    for _ in 0..span {
        bench.pass(seconds(1));
        if let Some(Control { write, action, .. }) = bench.session.run.control().cloned() {
            bench.see([Fact::Wrote(write)]);
            keys.push(action);
        }
    }
    keys
}

#[test]
fn a_prompt_that_is_held_back_gets_another_enter_and_is_not_typed_again() {
    let mut bench = held_back();
    assert_eq!(keys_within(&mut bench, 2), [Action::Submit]);
    bench.take_prompt();
    bench.finish_turn("done");
    assert_eq!((bench.statuses(), bench.prompts().len()), (vec!["answered", "sent"], 2));
}

#[test]
fn a_prompt_that_no_enter_sends_is_erased_once_and_the_queue_goes_on() {
    let mut bench = held_back();
    assert_eq!(keys_within(&mut bench, 60), [Action::Submit, Action::Submit, Action::Submit, Action::Erase]);
    bench.see([Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.statuses(), ["unconfirmed", "sent"]);
}

#[test]
fn no_key_goes_to_a_draft_or_to_a_prompt_that_the_agent_took_and_handed_back() {
    let mut edited = held_back();
    edited.see([Fact::PromptBox(PromptBox::Draft)]);
    assert_eq!(keys_within(&mut edited, 60), []);

    let mut taken = held_back();
    taken.pass(seconds(1));
    taken.see([says(Source::Status, Activity::Working), says(Source::Status, Activity::Idle)]);
    assert_eq!(keys_within(&mut taken, 60), []);
}
