//! Each of these was a bug that a simulated night found.

use dogwatch_core::*;

use crate::bench::*;
use crate::pack::Pack;

#[test]
fn an_agent_frozen_before_it_saves_the_end_of_its_turn_gets_time_to_save_it() {
    let mut bench = Bench::working();
    bench.see([says(Source::Status, Activity::Idle), Fact::Frozen]);
    bench.pass(seconds(60));
    bench.see([Fact::Suspended(false)]);
    bench.finish_turn("done");
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn an_agent_without_a_holder_is_not_ended_when_its_long_tool_finishes() {
    let mut bench = Bench::working();
    let orphaned = || Fact::Probed(Probe { holder: Presence::Gone, ..alive() });
    bench.see([Fact::Saved(Saved::Step { in_tool: true }), orphaned()]);
    bench.pass(bench.policy.wedge_after * 2);
    bench.see([orphaned()]);
    bench.see([Fact::Saved(Saved::Step { in_tool: false })]);
    assert_eq!(bench.count(&Effect::Clear), 0);
}

#[test]
fn a_turn_that_began_before_the_clock_was_set_back_gets_time_to_save_its_end() {
    let mut bench = Bench::working();
    bench.now -= seconds(3600);
    bench.host.watching_since = bench.now;
    bench.pass(seconds(60));
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.finish_turn("done");
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn setting_the_clock_back_does_not_end_an_agent_without_a_holder() {
    let mut bench = Bench::working();
    bench.see([Fact::Probed(Probe { holder: Presence::Gone, ..alive() })]);
    bench.now -= seconds(3600);
    bench.host.watching_since = bench.now;
    bench.see([]);
    assert_eq!(bench.count(&Effect::Clear), 0);
}

#[test]
fn a_sibling_from_before_the_clock_was_set_back_supersedes_nothing() {
    let mut bench = Bench::idle();
    bench.host.summaries.insert(SessionId("sibling".into()), bench.session.summary());
    bench.now -= seconds(3600);
    bench.host.watching_since = bench.now;
    bench.crash();
    assert_eq!((bench.run(), bench.skips()), (2, vec![]));
}

#[test]
fn a_power_cut_between_going_idle_and_saving_why_cuts_the_turn() {
    let mut bench = Bench::working();
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.now += seconds(600);
    bench.see([Fact::Probed(Probe { agent: Presence::Rebooted, ..alive() })]);
    bench.tidy_up(&resumable());
    assert_eq!(bench.statuses(), ["received", "queued"]);
}

#[test]
fn a_nudge_that_a_stop_withdrew_comes_again_after_a_resume() {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench.command(Command::Auto(false)).unwrap();
    bench.finish_turn("half done");
    for command in [Command::Stop, Command::Auto(true), Command::Resume] {
        bench.command(command).unwrap();
        bench.tidy_up(&resumable());
    }
    bench.come_back();
    bench.pass(bench.policy.backoff);
    assert_eq!(bench.statuses(), ["answered", "cancelled", "sent"]);
}

#[test]
fn an_answer_from_before_the_clock_was_set_back_opens_no_account() {
    let mut pack = Pack::working(2);
    pack.with(0, |bench| bench.set("/served_at", bench.now + minutes(600)));
    pack.each(|bench| bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60))));
    pack.pass(minutes(60) + seconds(1));
    pack.with(0, Bench::take_prompt);
    pack.pass(minutes(2));
    assert_eq!(pack.map(|bench| bench.prompts().len()), [2, 1]);
}

#[test]
fn an_agent_that_exits_after_a_failed_try_at_ending_it_is_still_cleared() {
    let mut bench = Bench::idle();
    bench.command(Command::Restart).unwrap();
    bench.see([Fact::Cleared(Err("it would not end".into()))]);
    bench.see([killed()]);
    assert_eq!(bench.count(&Effect::Clear), 2);
}

#[test]
fn a_limit_menu_that_outlasted_auto_off_is_left_after_auto_on() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
    bench.see([
        says(Source::Status, Activity::Waiting(Need::Dialog)),
        Fact::LimitMenu(true),
        Fact::PromptBox(PromptBox::Covered),
    ]);
    bench.command(Command::Auto(false)).unwrap();
    bench.pass(minutes(90));
    bench.command(Command::Auto(true)).unwrap();
    assert_eq!(bench.count(&Effect::Clear), 1);
}

#[test]
fn a_returned_prompt_is_still_known_as_ours_after_its_erasing_is_declined() {
    let mut bench = Bench::working();
    bench.command(Command::Interrupt).unwrap();
    let newest_write = |bench: &Bench| WriteId(bench.session.counters().writes);
    bench.see([Fact::Wrote(newest_write(&bench)), says(Source::Status, Activity::Idle)]);
    bench.see([Fact::PromptBox(PromptBox::Returned)]);
    bench.see([Fact::Declined(newest_write(&bench))]);
    assert!(bench.session.returnable().is_some());
    bench.see([Fact::Wrote(newest_write(&bench)), Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.statuses(), ["cancelled"]);
}

#[test]
fn an_agent_without_a_holder_is_left_to_work_on_a_prompt_whose_record_is_unreadable() {
    let mut bench = Bench::idle();
    bench.send("first");
    let orphaned = || Fact::Probed(Probe { holder: Presence::Gone, ..alive() });
    bench.see([Fact::Saved(Saved::Unreadable), orphaned()]);
    bench.pass(seconds(60));
    bench.see([orphaned()]);
    assert_eq!(bench.count(&Effect::Clear), 0);
}

/// Up to the interrupt that is to heal a turn whose model has sent nothing.
fn interrupted_for_a_wedge() -> Bench {
    let mut bench = Bench::working();
    bench.signs = Some(silence);
    while !bench.session.run.interrupted() {
        bench.pass(seconds(1));
    }
    bench.see([Fact::Wrote(WriteId(bench.session.counters().writes))]);
    bench
}

#[test]
fn a_prompt_that_is_handed_back_while_the_screen_is_unreadable_goes_out_again() {
    let mut bench = interrupted_for_a_wedge();
    bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Unseen)]);
    bench.pass(minutes(2));
    let detail = bench.session.detail().unwrap();
    assert_eq!(
        (bench.state(), detail.as_str()),
        (State::Idle, "a message waits, but its prompt box can't be seen")
    );
    bench.see([Fact::PromptBox(PromptBox::Returned)]);
    bench.see([Fact::Wrote(WriteId(bench.session.counters().writes)), Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!((bench.statuses(), bench.prompts().len()), (vec!["sent"], 2));
}

#[test]
fn a_prompt_that_our_own_interrupt_loses_has_failed_and_was_not_cancelled() {
    let mut bench = interrupted_for_a_wedge();
    bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Draft)]);
    bench.pass(seconds(30));
    assert_eq!((bench.statuses(), bench.session.needs_person()), (vec!["failed"], true));
}

#[test]
fn a_continuation_that_a_power_cut_may_have_lost_counts_against_the_budget() {
    let mut bench = Bench::working();
    bench.policy.max_continues = 1;
    bench.fail_turn(Fault::Transient, None);
    bench.pass(seconds(10));
    bench.see([Fact::Probed(Probe { agent: Presence::Rebooted, ..alive() })]);
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation]);
    assert_eq!(bench.skips(), [Guard::ContinueCap]);
}

#[test]
fn a_finished_turn_is_not_cut_because_the_report_of_going_idle_was_lost() {
    let (gap, end) = (Fact::Gap { records: 1 }, Fact::Saved(Saved::End(TurnEnd::Completed)));
    for facts in [[gap.clone(), end.clone()], [end, gap]] {
        let mut bench = Bench::working();
        bench.see(facts);
        bench.now += minutes(30);
        bench.crash();
        assert_eq!(bench.statuses(), ["answered"]);
    }
}

#[test]
fn an_answer_from_before_the_clock_was_set_back_opens_no_account_once_the_clock_has_caught_up() {
    let mut pack = Pack::working(3);
    pack.with(2, |bench| {
        bench.set("/served_at", bench.now + minutes(61));
        bench.finish_turn("done");
    });
    for place in [0, 1] {
        pack.with(place, |bench| bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60))));
    }
    pack.pass(minutes(60) + seconds(1));
    pack.with(0, Bench::take_prompt);
    pack.pass(minutes(2));
    pack.with(1, Bench::tick);
    assert_eq!(pack.map(|bench| bench.prompts().len()), [2, 1, 1]);
}

#[test]
fn a_message_reopens_a_task_that_was_parked_before_the_clock_was_set_back() {
    let mut bench = Bench::idle();
    bench.mark(WorkStatus::Done, Sender::Person);
    bench.now -= seconds(3600);
    bench.host.watching_since = bench.now;
    bench.send("more");
    bench.take_prompt();
    assert_eq!(bench.session.task(), WorkStatus::InProgress);
}

#[test]
fn a_turn_that_waits_for_a_login_still_needs_a_person_when_its_agent_is_left_dead() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Login, None);
    bench.command(Command::Auto(false)).unwrap();
    bench.crash();
    assert_eq!((bench.state(), bench.session.needs_person()), (State::Dead, true));
}

#[test]
fn a_message_to_an_agent_that_was_left_with_unfinished_work_is_reported_as_stalled() {
    let mut bench = Bench::working();
    bench.see([Fact::PromptBox(PromptBox::Draft)]);
    bench.send("second");
    let rejected = TurnEnd::Failed { fault: Fault::Other, detail: "no".into(), until: None };
    bench.see([Fact::Saved(Saved::End(rejected)), says(Source::Status, Activity::Idle)]);
    bench.see([Fact::Leaving, Fact::Exited(Exit::default(), Occupancy::default())]);
    bench.tidy_up(&resumable());
    bench.pass(minutes(1));
    assert_eq!((bench.state(), bench.told.last()), (State::Stopped, Some(&"has stalled")));
}

#[test]
fn a_returned_prompt_is_known_as_ours_until_it_is_erased_even_if_its_message_is_withdrawn() {
    let mut bench = interrupted_for_a_wedge();
    bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Returned)]);
    let erasing = WriteId(bench.session.counters().writes);
    bench.see([Fact::Declined(erasing)]);
    bench.command(Command::Unsend(bench.ledger[0].id.clone())).unwrap();
    assert_eq!(bench.session.returnable().map(|message| &*message.text), Some("first"));
    bench.see([Fact::Wrote(erasing), Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.session.returnable(), None);
}

#[test]
fn prompts_count_again_once_a_try_at_a_limit_has_failed_for_another_reason() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(1)));
    bench.pass(minutes(2));
    bench.take_prompt();
    bench.fail_turn(Fault::Other, None);
    bench.send("second");
    bench.take_prompt();
    bench.crash();
    bench.come_back();
    bench.take_prompt();
    assert_eq!(bench.session.prompting().continues, 1);
}

#[test]
fn a_held_continuation_does_not_follow_the_finished_turn_of_a_prompt_whose_record_is_unreadable() {
    let mut bench = Bench::working();
    bench.command(Command::Auto(false)).unwrap();
    bench.fail_turn(Fault::Transient, None);
    bench.send("second");
    let (write, _) = bench.prompts().pop().unwrap();
    bench.see([Fact::Wrote(write), says(Source::Status, Activity::Working), Fact::Saved(Saved::Unreadable)]);
    bench.finish_turn("done");
    assert_eq!(bench.statuses(), ["failed", "cancelled", "sent"]);
}

#[test]
fn text_that_the_agent_left_in_its_box_gets_another_enter_after_the_clock_was_set_back() {
    let mut bench = Bench::working();
    bench.finish_turn("done");
    bench.now -= seconds(3600);
    bench.host.watching_since = bench.now;
    bench.send("second");
    let (write, _) = bench.prompts().pop().unwrap();
    bench.see([Fact::Wrote(write), Fact::PromptBox(PromptBox::Returned)]);
    bench.pass(seconds(3));
    assert!(matches!(bench.effects.last(), Some(Effect::Write(_, Action::Submit))));
}

#[test]
fn an_older_sibling_supersedes_nothing_when_a_clock_that_was_set_back_catches_up() {
    let mut bench = Bench::idle();
    let mut sibling = bench.session.clone();
    sibling.created_at = bench.now + minutes(60);
    bench.host.summaries.insert(SessionId("sibling".into()), sibling.summary());
    bench.command(Command::Auto(false)).unwrap();
    bench.crash();
    bench.pass(minutes(90));
    bench.command(Command::Auto(true)).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!((bench.run(), bench.skips()), (2, vec![Guard::AutoOff]));
}
