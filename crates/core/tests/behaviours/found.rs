//! Sessions that somebody else started.

use dogwatch_core::*;

use crate::bench::*;

pub fn finding(owner: Owner) -> FoundProcess {
    let pane = Pane { socket: "/tmux".into(), server: process(2), id: "%0".into(), label: "work:0.0".into() };
    let external = External { owner, shell: Some(process(3)), as_of: None };
    FoundProcess {
        process: Some(process(4)),
        external,
        pane: Some(pane),
        has_settings: true,
        mode: Mode::Terminal,
        cwd: "/theirs".into(),
        was_adopted: false,
        account: None,
    }
}

pub fn found(finding: FoundProcess) -> Bench {
    let mut bench = Bench::unborn();
    bench.step(vec![Input::Found(finding)]).unwrap();
    bench.see([
        says(Source::Registry, Activity::Idle),
        Fact::PromptBox(PromptBox::Clear),
        Fact::Probed(alive()),
    ]);
    bench
}

fn start_turn(bench: &mut Bench) {
    bench.pass(seconds(1));
    bench.see([
        says(Source::Registry, Activity::Working),
        Fact::Saved(Saved::Prompt),
        Fact::Saved(Saved::Step { in_tool: false }),
    ]);
}

pub fn crash() -> Fact {
    Fact::Vanished(ExitEvidence { exit_marker: ExitMarker::OfCrash, ..ExitEvidence::default() })
}

fn assert_untouched(bench: &Bench) {
    assert!(bench.effects.iter().all(|effect| *effect == Effect::Probe), "{:?}", bench.effects);
}

#[test]
fn dead_needs_a_sign_of_a_crash_and_an_adopted_session_also_outlasts_a_shutdown() {
    use {ExitMarker as R, State::*, Terminal as T};
    // What is left, whether the host has booted, whether a turn is open, and the verdicts if found and if adopted.
    let table = [
        (R::None, T::Open, false, false, [Stopped, Stopped]),
        (R::None, T::Closed, false, false, [Stopped, Stopped]),
        (R::None, T::Lost, false, false, [Stopped, Dead]),
        (R::None, T::Lost, true, false, [Stopped, Dead]),
        (R::None, T::Closed, false, true, [Stopped, Stopped]),
        (R::None, T::Lost, false, true, [Dead, Dead]),
        (R::None, T::Open, false, true, [Dead, Dead]),
        (R::OfCrash, T::Closed, false, false, [Dead, Dead]),
        (R::OfCrashOrHangUp, T::Open, false, false, [Dead, Dead]),
        (R::OfCrashOrHangUp, T::Closed, false, false, [Stopped, Stopped]),
    ];
    for row @ (exit_marker, terminal, has_rebooted, is_in_turn, verdicts) in table {
        let verdict = |is_adopted: bool| {
            let mut bench = found(finding(Owner::Person));
            is_adopted.then(|| bench.command(Command::Adopt).unwrap());
            is_in_turn.then(|| start_turn(&mut bench));
            bench.see([Fact::Vanished(ExitEvidence {
                exit_marker,
                terminal,
                has_rebooted,
                ..ExitEvidence::default()
            })]);
            bench.state()
        };
        assert_eq!([verdict(false), verdict(true)], verdicts, "{row:?}");
    }
}

#[test]
fn nothing_is_done_to_a_session_that_is_only_watched() {
    let mishaps: [fn(&mut Bench); 6] = [
        |bench| bench.signs = Some(silence),
        |bench| bench.fail_turn(Fault::UsageLimit, None),
        |bench| bench.end_turn(TurnEnd::Completed),
        |bench| bench.see([Fact::Probed(Probe { holder: Presence::Gone, ..alive() })]),
        |bench| {
            bench.see([Fact::Probed(Probe {
                occupancy: Occupancy { rival: Some(process(1)), last_write: None },
                ..alive()
            })])
        },
        |bench| bench.see([crash()]),
    ];
    for mishap in mishaps {
        let mut bench = found(finding(Owner::Person));
        (bench.policy.sleep_after, bench.policy.resume_found) = (Some(seconds(1)), Switch::DryRun);
        start_turn(&mut bench);
        mishap(&mut bench);
        bench.signs.get_or_insert(streaming);
        bench.pass(minutes(120));
        bench.step(vec![Input::Loaded]).unwrap();
        assert_untouched(&bench);
        assert!(!bench.session.summary().is_busy);
    }
}

#[test]
fn one_that_cannot_be_tied_to_a_process_or_pane_is_never_wedged() {
    for is_tied in [true, false] {
        let mut bench = found(FoundProcess {
            pane: None,
            process: is_tied.then(|| process(4)),
            ..finding(Owner::Person)
        });
        is_tied.then(|| bench.command(Command::Adopt).unwrap());
        bench.signs = Some(silence);
        start_turn(&mut bench);
        bench.pass(minutes(600));
        assert!(!bench.was_ever(State::Wedged) && bench.command(Command::Interrupt).is_err());
        assert_untouched(&bench);
    }
}

#[test]
fn its_leftovers_are_ended_only_once_it_is_to_be_resumed() {
    let mut bench = found(finding(Owner::Person));
    start_turn(&mut bench);
    bench.see([crash()]);
    assert_untouched(&bench);
    bench.policy.resume_found = Switch::On;
    bench.tick();
    bench.tidy_up(&resumable());
    assert!(bench.effects.ends_with(&[Effect::Clear, Effect::Inspect, Effect::Launch]));
    assert!(bench.session.run.is_owned_by(Owner::Dogwatch) && bench.session.origin() == Origin::Found);

    // A shell that didn't take the command isn't tried again.
    bench.see([Fact::NotStarted { error: "no".into() }]);
    bench.tidy_up(&resumable());
    bench.pass(seconds(2));
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!(
        (bench.run(), &bench.session.run.external, bench.senders()),
        (3, &None, vec![Sender::Reorientation])
    );
}

#[test]
fn a_person_who_resumes_it_by_hand_gets_no_prompt_of_ours() {
    let mut bench = found(finding(Owner::Person));
    bench.command(Command::Adopt).unwrap();
    bench.command(Command::Auto(false)).unwrap();
    start_turn(&mut bench);
    bench.see([crash()]);
    bench.tidy_up(&resumable());
    bench.step(vec![Input::Found(finding(Owner::Person))]).unwrap();
    bench.command(Command::Auto(true)).unwrap();
    bench.check_in();
    assert_eq!(
        (bench.run(), bench.session.origin(), bench.statuses()),
        (2, Origin::Adopted, vec!["cancelled"])
    );
}

#[test]
fn adoption_sends_the_continuation_that_a_limit_called_for() {
    let mut bench = found(finding(Owner::Person));
    start_turn(&mut bench);
    bench.see([says(Source::Registry, Activity::Idle)]);
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
    assert_eq!(bench.state(), State::Limited);
    bench.command(Command::Adopt).unwrap();
    bench.pass(minutes(59));
    assert_untouched(&bench);
    bench.pass(minutes(2));
    assert_eq!(bench.senders(), [Sender::Continuation]);
}

#[test]
fn a_backlog_is_added_once() {
    let mut bench = found(finding(Owner::Vendor));
    bench.see([Fact::Uncounted(vec![("/record".into(), 9)])]);
    let tally = Input::Counted(BacklogUsage(vec![(bench.now, Usage::of_tokens(5, 1))]));
    bench.step(vec![tally.clone(), tally]).unwrap();
    assert_eq!(bench.session.usage().tokens(), 6);
}

#[test]
fn a_person_who_leaves_in_mid_turn_has_stopped_it() {
    let verdict = |exit_marker, key_ago: Option<u64>| {
        let mut bench = found(finding(Owner::Person));
        start_turn(&mut bench);
        let began = bench.now;
        bench.pass(seconds(30));
        let last_key = Some(key_ago.map_or(began, |ago| bench.now - seconds(ago)));
        bench.see([Fact::Vanished(ExitEvidence { exit_marker, last_key, ..ExitEvidence::default() })]);
        bench.state()
    };
    assert_eq!(
        [verdict(ExitMarker::CleanExit, None), verdict(ExitMarker::None, Some(2))],
        [State::Stopped; 2]
    );
    let others = [
        verdict(ExitMarker::None, None),
        verdict(ExitMarker::None, Some(20)),
        verdict(ExitMarker::OfCrash, Some(2)),
    ];
    assert_eq!(others, [State::Dead; 3]);
}

#[test]
fn stopping_a_dead_session_that_is_only_watched_ends_nothing() {
    let mut bench = found(finding(Owner::Person));
    start_turn(&mut bench);
    bench.see([crash()]);
    bench.command(Command::Stop).unwrap();
    assert_eq!((bench.state(), bench.statuses()), (State::Stopped, vec!["cancelled"]));
    assert_untouched(&bench);
}

#[test]
fn a_stopped_session_of_ours_shows_its_visitor_and_is_as_before_afterwards() {
    let mut adopted = found(finding(Owner::Person));
    adopted.command(Command::Adopt).unwrap();
    for (mut bench, visitor) in [(Bench::idle(), Owner::Person), (adopted, Owner::Program)] {
        let origin = bench.session.origin();
        bench.command(Command::Stop).unwrap();
        bench.tidy_up(&resumable());
        bench.effects.clear();
        bench.step(vec![Input::Found(FoundProcess { has_settings: false, ..finding(visitor) })]).unwrap();
        bench.check_in();
        bench.send("for later");
        assert_eq!((bench.state(), bench.command(Command::Resume)), (State::Idle, Err(Refusal::Visited)));
        bench.see([crash()]);
        assert_untouched(&bench);
        assert_eq!(
            (bench.state(), bench.session.origin(), bench.session.is_only_watched()),
            (State::Stopped, origin, false)
        );
        bench.command(Command::Resume).unwrap();
    }
}

#[test]
fn a_found_session_that_reappears_elsewhere_moves_there_only_with_its_settings() {
    for (has_settings, cwd) in [(true, "/elsewhere"), (false, "/theirs")] {
        let mut bench = found(finding(Owner::Person));
        bench.see([crash()]);
        let again = FoundProcess { has_settings, cwd: "/elsewhere".into(), ..finding(Owner::Person) };
        bench.step(vec![Input::Found(again)]).unwrap();
        assert_eq!((bench.session.run.number.0, bench.session.spec.cwd.to_str()), (2, Some(cwd)));
    }
}
