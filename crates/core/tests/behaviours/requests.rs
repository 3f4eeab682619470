use dogwatch_core::*;

use crate::bench::*;

pub fn asks(bench: &mut Bench, key: &str) {
    let ask = Ask::new(key.into(), Need::Permission, key.into());
    bench.see([
        says(Source::Status, Activity::Waiting(Need::Permission)),
        Fact::Asks(Some(ask)),
        Fact::PromptBox(PromptBox::Covered),
    ]);
}

fn allow(bench: &mut Bench, request: &str) -> Result<(), Refusal> {
    bench.command(Command::Answer { request: Some(RequestId(request.into())), answer: Answer::Allow })
}

fn writes(bench: &Bench) -> Vec<&Action> {
    bench
        .effects
        .iter()
        .filter_map(|effect| if let Effect::Write(_, action) = effect { Some(action) } else { None })
        .skip(1)
        .collect()
}

#[test]
fn an_answer_reaches_only_the_request_that_it_was_given_for() {
    let mut bench = Bench::working();
    asks(&mut bench, "ls");
    allow(&mut bench, "r1").unwrap();
    assert!(matches!(allow(&mut bench, "r1"), Err(Refusal::AlreadyAnswered(_))));
    bench.see([Fact::Declined(WriteId(2))]);

    asks(&mut bench, "rm -r /");
    bench.pass(seconds(60));

    assert!(matches!(allow(&mut bench, "r1"), Err(Refusal::OtherRequest { .. })));
    assert_eq!(writes(&bench), [&Action::Answer { key: "ls".into(), answer: Answer::Allow }]);
}

#[test]
fn an_answer_that_changes_nothing_goes_back_to_a_person_and_is_not_repeated() {
    let mut bench = Bench::working();
    asks(&mut bench, "ls");
    allow(&mut bench, "r1").unwrap();
    bench.see([Fact::Wrote(WriteId(2))]);
    bench.pass(seconds(60));
    assert_eq!((bench.session.pending_request().unwrap().id.0.as_str(), writes(&bench).len()), ("r2", 1));
}

#[test]
fn an_interrupt_does_nothing_to_an_idle_agent() {
    let mut bench = Bench::working();
    bench.finish_turn("done");
    bench.command(Command::Interrupt).unwrap();
    assert!(writes(&bench).is_empty());
}

#[test]
fn a_prompt_handed_back_is_erased_only_after_our_own_interrupt() {
    for ours in [true, false] {
        let mut bench = Bench::working();
        if ours {
            bench.command(Command::Interrupt).unwrap();
            bench.see([Fact::Wrote(WriteId(2))]);
        }
        bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Returned)]);
        bench.pass(seconds(10));
        assert_eq!(writes(&bench).contains(&&Action::Erase), ours);
    }
}

#[test]
fn a_dialog_that_only_a_resume_raises_is_answered_once_and_only_with_auto_on() {
    for auto in [true, false] {
        let mut bench = Bench::working();
        bench.command(Command::Auto(auto)).unwrap();
        let options = vec!["No".to_owned(), "Yes".to_owned()];
        let ask =
            Ask { options, restores: Some(1), ..Ask::new("trust".into(), Need::Dialog, "Trust?".into()) };
        bench.see([
            says(Source::Status, Activity::Waiting(Need::Dialog)),
            Fact::Asks(Some(ask)),
            Fact::PromptBox(PromptBox::Covered),
        ]);
        assert_eq!(bench.session.status.state == State::NeedsInput, !auto);

        bench.see([Fact::Wrote(WriteId(2))]);
        bench.pass(seconds(60));
        let picked = |action: &&Action| matches!(action, Action::Answer { answer, .. } if answer.only_option() == Some(1));
        assert_eq!(Vec::from_iter(writes(&bench).iter().map(picked)), vec![true; usize::from(auto)]);
        assert_eq!(bench.session.status.state, State::NeedsInput);
    }
}
