use dogwatch_core::*;

use crate::bench::*;

fn fall_asleep(bench: &mut Bench) {
    bench.command(Command::Sleep).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!(bench.state(), State::Asleep);
}

#[test]
fn a_sleeper_wakes_for_a_message_or_a_person_at_no_cost_to_its_budgets() {
    let send =
        Command::Send { text: "hello".into(), attachments: Vec::new(), key: None, sender: Sender::Person };
    for waker in [send, Command::Wake, Command::Resume] {
        let mut bench = Bench::idle();
        bench.command(Command::Auto(false)).unwrap();
        fall_asleep(&mut bench);
        bench.step(vec![Input::Loaded]).unwrap();
        assert_eq!((bench.run(), bench.wake_at), (1, None));
        bench.command(waker).unwrap();
        bench.tidy_up(&resumable());
        bench.come_back();
        assert_eq!(
            (bench.run(), bench.session.attempts(), bench.prompts().len()),
            (2, 0, bench.ledger.len())
        );
        assert!(!bench.was_ever(State::Dead));
    }
}

#[test]
fn a_message_that_comes_while_it_is_being_ended_wakes_it_afterwards() {
    let mut bench = Bench::idle();
    bench.command(Command::Sleep).unwrap();
    bench.send("just too late");
    assert_eq!(bench.prompts(), []);
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!(bench.statuses(), ["sent"]);
}

#[test]
fn an_open_interface_keeps_it_awake_and_it_dozes_off_unprompted_afterwards() {
    let mut bench = Bench::idle();
    bench.policy.sleep_after = Some(minutes(10));
    bench.see([Fact::HasClient(true)]);
    bench.pass(minutes(60));
    assert!(bench.command(Command::Sleep).is_err() && bench.wake_at.is_some());
    assert_eq!(bench.count(&Effect::Clear), 0);
    bench.see([Fact::HasClient(false)]);
    assert_eq!(bench.count(&Effect::Clear), 1);
}

#[test]
fn nothing_sleeps_that_would_lose_work() {
    let facts =
        [says(Source::Status, Activity::Working), Fact::Background(true), Fact::PromptBox(PromptBox::Draft)];
    for fact in facts {
        let mut bench = Bench::idle();
        bench.policy.sleep_after = Some(minutes(10));
        bench.see([fact.clone()]);
        bench.pass(minutes(600));
        assert!(bench.command(Command::Sleep).is_err(), "{fact:?}");
        assert_eq!(bench.session.run.phase, Phase::Live);
    }
}

#[test]
fn it_does_not_doze_off_under_a_draft_that_may_just_have_been_sent() {
    let mut bench = Bench::idle();
    bench.policy.sleep_after = Some(minutes(10));
    bench.see([Fact::PromptBox(PromptBox::Draft)]);
    bench.pass(minutes(60));
    bench.see([Fact::PromptBox(PromptBox::Clear)]);
    bench.pass(seconds(2));
    assert_eq!(bench.count(&Effect::Clear), 0);
    bench.pass(seconds(1));
    assert_eq!(bench.count(&Effect::Clear), 1);
}

#[test]
fn sleep_after_puts_a_limited_session_to_sleep_and_the_reset_wakes_it() {
    let mut bench = Bench::working();
    bench.policy.sleep_after = Some(minutes(10));
    let until = Some(bench.now + minutes(60));
    bench.fail_turn(Fault::UsageLimit, until);
    bench.pass(minutes(10));
    bench.tidy_up(&resumable());
    bench.pass(minutes(50));
    assert_eq!((bench.verdict(), bench.session.status.until), ((State::Asleep, Some(Reason::Unused)), until));
    bench.pass(seconds(1));
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation]);
}

#[test]
fn resume_has_a_limited_sleeper_try_at_once_and_a_wake_that_fails_is_tried_again() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(600)));
    fall_asleep(&mut bench);
    bench.command(Command::Resume).unwrap();
    bench.tidy_up(&resumable());
    bench.see([Fact::NotStarted { error: "in the middle of an upgrade".into() }]);
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!((bench.run(), bench.senders()), (3, vec![Sender::Person, Sender::Continuation]));
}
