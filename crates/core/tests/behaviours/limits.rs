use dogwatch_core::*;

use crate::bench::*;
use crate::pack::Pack;

fn hit_limit(bench: &mut Bench) {
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
}

fn limited() -> Bench {
    let mut bench = Bench::working();
    hit_limit(&mut bench);
    bench
}

fn prompted(pack: &Pack) -> Vec<usize> {
    pack.map(|bench| bench.prompts().len() - 1)
}

fn week_is_at(bench: &mut Bench, used_percent: u8) {
    bench.see([Fact::Allowance { period: Period::Week, used_percent, resets_at: bench.now + minutes(600) }]);
}

#[test]
fn a_limit_holds_the_queue_and_its_end_brings_one_continuation_first() {
    let mut bench = limited();
    let until = Some(bench.now + minutes(60));
    bench.send("second");
    bench.pass(minutes(60));
    assert_eq!(
        (bench.state(), bench.session.status.until, bench.prompts().len()),
        (State::Limited, until, 1)
    );
    bench.pass(seconds(1));
    bench.take_prompt();
    bench.finish_turn("finished");
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation, Sender::Person]);
    assert_eq!(bench.ledger[0].reply.as_deref(), Some("finished"));
}

#[test]
fn the_same_limit_holds_again_after_a_prompt_that_could_not_be_read() {
    let mut bench = limited();
    let until = Some(bench.now + minutes(60));
    bench.command(Command::Restart).unwrap();
    bench.tidy_up(&resumable());
    bench.come_back();
    let (write, _) = bench.prompts().pop().unwrap();
    bench.see([Fact::Wrote(write), says(Source::Status, Activity::Working), Fact::Saved(Saved::Unreadable)]);
    bench.fail_turn(Fault::UsageLimit, until);
    assert_eq!(bench.state(), State::Limited);
}

#[test]
fn a_deleted_empty_conversation_ends_the_run_only_when_a_message_is_due() {
    let ends = |mut bench: Bench, message: Option<&str>| {
        if let Some(text) = message {
            bench.send(text);
        }
        bench.see([Fact::EmptyConversationGone("deleted".into())]);
        bench.session.run.phase != Phase::Live
    };
    assert!(ends(Bench::starting(), Some("first")));
    assert!(!ends(Bench::idle(), None));
    assert!(!ends(Bench::working(), Some("second")));
    assert!(!ends(limited(), Some("second")));
}

#[test]
fn a_limit_outlasts_a_crash_and_follows_the_wall_clock_through_a_sleep() {
    let mut bench = limited();
    bench.crash();
    bench.come_back();
    assert_eq!((bench.state(), bench.prompts().len()), (State::Limited, 1));
    bench.now += minutes(8 * 60);
    bench.host.watching_since = bench.now;
    bench.tick();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation]);
}

#[test]
fn waiting_uses_up_no_continues_and_no_window() {
    let mut bench = Bench::working();
    for _ in 0..10 {
        hit_limit(&mut bench);
        bench.pass(minutes(61));
        bench.take_prompt();
    }
    assert_eq!((bench.prompts().len(), bench.session.prompting().continues), (11, 0));

    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(72 * 60)));
    bench.now += minutes(80 * 60);
    let rebooted = Fact::Probed(Probe { agent: Presence::Rebooted, ..alive() });
    let seen = Observation { run: bench.session.run.number, at: bench.now, fact: rebooted };
    bench.step(vec![Input::Loaded, Input::Observed(seen)]).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!(bench.run(), 2);
}

#[test]
fn whether_or_not_the_vendors_own_continuation_fires_there_is_one_in_all() {
    for fires in [true, false] {
        let mut bench = limited();
        bench.see([Fact::ContinuesByItself(true)]);
        bench.pass(minutes(60) + seconds(119));
        assert_eq!(bench.prompts().len(), 1);
        if fires {
            bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Step { in_tool: false })]);
        } else {
            bench.pass(seconds(1));
            bench.take_prompt();
        }
        bench.finish_turn("finished");
        bench.pass(minutes(60));
        assert_eq!((bench.prompts().len(), bench.statuses()[0]), (if fires { 1 } else { 2 }, "answered"));
    }
}

#[test]
fn in_a_limit_menu_nothing_is_chosen_and_a_new_process_goes_on() {
    let mut bench = limited();
    bench.see([
        says(Source::Status, Activity::Waiting(Need::Dialog)),
        Fact::LimitMenu(true),
        Fact::PromptBox(PromptBox::Covered),
    ]);
    bench.pass(minutes(60));
    assert_eq!((bench.state(), bench.session.needs_person()), (State::Limited, false));
    bench.pass(seconds(1));
    bench.tidy_up(&resumable());
    bench.come_back();
    let writes = bench.effects.iter().filter(|effect| matches!(effect, Effect::Write(..))).count();
    assert_eq!((bench.run(), writes, bench.senders()), (2, 2, vec![Sender::Person, Sender::Continuation]));
    assert!(!bench.was_ever(State::NeedsInput));
}

#[test]
fn with_no_time_given_it_probes_with_backoff_and_in_the_end_asks_a_person() {
    let (mut bench, mut pauses) = (Bench::working(), Vec::new());
    bench.fail_turn(Fault::Throttle, None);
    while let Some(at) = bench.wake_at.filter(|_| !bench.session.needs_person()) {
        assert_eq!(bench.verdict(), (State::Limited, Some(Reason::Throttled)));
        pauses.push(at.duration_since(bench.now).as_secs());
        bench.pass(at.duration_since(bench.now).unsigned_abs());
        bench.take_prompt();
        // A time that has passed is no time.
        bench.fail_turn(Fault::Throttle, Some(bench.now));
    }
    assert_eq!((&pauses[..7], pauses.len()), (&[8, 32, 128, 512, 2048, 3600, 3600][..], 30));
    assert_eq!(bench.skips(), [Guard::RetryCap]);
}

#[test]
fn one_session_tries_for_its_account_and_the_rest_follow_by_priority() {
    let mut pack = Pack::working(4);
    for (place, priority) in [0, 5, 9, 0].into_iter().enumerate() {
        pack.with(place, |bench| bench.session.options.priority = priority);
    }
    pack.with(3, |bench| bench.session.account = Some("another".into()));
    pack.each(hit_limit);
    pack.pass(minutes(60) + seconds(1));
    pack.with(2, Bench::take_prompt);
    pack.pass(minutes(2));
    assert_eq!(prompted(&pack), [0, 0, 1, 1]);

    pack.with(2, hit_limit);
    pack.pass(minutes(60));
    assert_eq!(prompted(&pack), [0, 0, 1, 1]);
    assert_eq!(pack.map(|bench| bench.session.status.until)[..3], [Some(pack.0[0].now); 3]);

    pack.pass(seconds(1));
    pack.with(2, Bench::take_prompt);
    pack.with(2, |bench| bench.see([Fact::Saved(Saved::Step { in_tool: true })]));
    assert_eq!(prompted(&pack), [0, 1, 2, 1]);
    pack.pass(seconds(10));
    assert_eq!(prompted(&pack), [1, 1, 2, 1]);
}

#[test]
fn one_models_limit_holds_back_no_other_session() {
    let mut pack = Pack::working(2);
    pack.each(hit_limit);
    pack.pass(minutes(60) + seconds(1));
    pack.with(0, Bench::take_prompt);
    pack.with(0, |bench| bench.fail_turn(Fault::ModelLimit, Some(bench.now + minutes(3000))));
    assert_eq!(prompted(&pack), [1, 1]);
}

#[test]
fn the_reserve_holds_automatic_prompts_until_the_week_resets_and_never_a_persons() {
    let reserved_for = |span| {
        let mut pack = Pack::working(2);
        pack.with(0, |bench| bench.policy.reserve = 20);
        pack.with(1, |bench| week_is_at(bench, 80));
        pack.with(0, hit_limit);
        pack.pass(span);
        assert_eq!((prompted(&pack)[0], pack.0[0].skips()), (0, vec![Guard::Reserve]));
        pack
    };
    let mut pack = reserved_for(minutes(599));
    pack.pass(minutes(1));
    assert_eq!(pack.0[0].senders(), [Sender::Person, Sender::Continuation]);

    let mut bench = reserved_for(minutes(599)).0.remove(0);
    bench.send("mine");
    bench.take_prompt();
    assert_eq!(bench.statuses(), ["failed", "cancelled", "received"]);

    // Nor does it explain why a person's message stands still.
    let mut pack = reserved_for(minutes(500));
    pack.with(0, |bench| {
        bench.see([Fact::PromptBox(PromptBox::Draft)]);
        bench.send("mine");
    });
    pack.pass(seconds(61));
    assert_eq!(pack.0[0].session.prompting().held, Some(Guard::Reserve));
    assert_eq!(pack.0[0].session.work_owner(), Some(WorkOwner::Person));
}

#[test]
fn a_person_can_have_it_try_at_once() {
    let mut bench = limited();
    bench.command(Command::Resume).unwrap();
    assert_eq!((bench.run(), bench.prompts().len()), (1, 2));
}

#[test]
fn login_and_billing_ask_a_person_once_and_never_loop() {
    for (fault, reason) in [(Fault::Login, Reason::Login), (Fault::Billing, Reason::Billing)] {
        let mut bench = Bench::working();
        bench.session.options.until_done = true;
        bench.send("second");
        bench.fail_turn(fault, None);
        bench.pass(minutes(600));
        bench.crash();
        bench.come_back();
        assert_eq!((bench.verdict(), bench.prompts().len()), ((State::NeedsInput, Some(reason)), 1));
        bench.command(Command::Resume).unwrap();
        assert_eq!(bench.statuses(), ["failed", "queued", "sent"]);
        assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation]);
    }
}

#[test]
fn stop_at_stops_it_once_even_in_a_limit() {
    let mut bench = Bench::working();
    bench.session.options.stop_at = Some(bench.now + minutes(30));
    hit_limit(&mut bench);
    bench.pass(minutes(30));
    bench.tidy_up(&resumable());
    bench.pass(minutes(600));
    assert_eq!((bench.verdict(), bench.prompts().len()), ((State::Stopped, Some(Reason::StopAt)), 1));
    bench.command(Command::Resume).unwrap();
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!(bench.state(), State::Idle);
}

#[test]
fn a_limit_menu_is_left_alone_on_an_old_screen_and_under_a_guard() {
    let arrangements: [fn(&mut Bench); 3] = [
        |bench| bench.step(vec![Input::Loaded]).unwrap(),
        |bench| bench.policy.resume = Switch::DryRun,
        |bench| bench.policy.prompt = Switch::Off,
    ];
    for arrange in arrangements {
        let mut bench = limited();
        let menu = [Fact::LimitMenu(true), Fact::PromptBox(PromptBox::Covered)];
        bench.see([says(Source::Status, Activity::Waiting(Need::Dialog))].into_iter().chain(menu));
        arrange(&mut bench);
        bench.pass(minutes(600));
        assert_eq!((bench.state(), &bench.session.run.phase), (State::NeedsInput, &Phase::Live));
    }
}

#[test]
fn after_the_host_slept_through_the_reset_the_vendor_still_goes_first() {
    let mut bench = limited();
    bench.see([Fact::ContinuesByItself(true)]);
    bench.now += minutes(600);
    bench.host.watching_since = bench.now;
    bench.tick();
    assert_eq!((bench.prompts().len(), bench.wake_at), (1, Some(bench.now + minutes(2))));
}

#[test]
fn prompts_that_were_held_past_the_reset_still_go_one_at_a_time() {
    let mut pack = Pack::working(2);
    pack.each(|bench| bench.command(Command::Auto(false)).unwrap());
    pack.each(hit_limit);
    pack.pass(minutes(600));
    assert_eq!(pack.map(Bench::state), [State::Idle; 2]);
    pack.each(|bench| bench.command(Command::Auto(true)).unwrap());
    assert_eq!(prompted(&pack), [1, 0]);
}

#[test]
fn an_account_is_limited_only_until_its_reset_and_a_stopped_session_is_not_in_line() {
    let mut bench = limited();
    bench.send("second");
    bench.command(Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    let sessions = [bench.session];
    let told = [59, 61].map(|later| accounts(&sessions, bench.now + minutes(later)).remove(0));
    assert_eq!(told.map(|account| (account.limit.is_some(), account.waiting.len())), [(true, 0), (false, 0)]);
}

#[test]
fn one_models_limit_does_not_hide_that_of_its_account() {
    let mut pack = Pack::working(2);
    pack.with(0, hit_limit);
    pack.pass(seconds(1));
    pack.with(1, |bench| bench.fail_turn(Fault::ModelLimit, Some(bench.now + minutes(3000))));
    let sessions = Vec::from_iter(pack.0.iter().map(|bench| bench.session.clone()));
    let shown = |later| accounts(&sessions, pack.0[0].now + minutes(later))[0].limit.unwrap().cause.reason;
    assert_eq!([0, 61].map(shown), [Reason::UsageLimit, Reason::ModelLimit]);
}
