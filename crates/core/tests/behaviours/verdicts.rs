use std::time::Duration;

use dogwatch_core::*;

use crate::bench::*;

fn unknown() -> Fact {
    Fact::Probed(Probe { agent: Presence::Unknown("the probe timed out".into()), ..alive() })
}

fn holder_gone(progress: u64) -> Fact {
    let progress = Progress { output: progress, ..Progress::default() };
    Fact::Probed(Probe { holder: Presence::Gone, progress, ..alive() })
}

#[test]
fn one_failed_probe_is_detecting_until_the_next_succeeds() {
    let mut bench = Bench::working();
    bench.see([unknown()]);
    assert_eq!(bench.verdict(), (State::Detecting, Some(Reason::ProbeFailed)));
    let probes = bench.count(&Effect::Probe);
    bench.pass(seconds(1));
    assert_eq!(bench.count(&Effect::Probe), probes + 1);
    bench.see([Fact::Probed(alive())]);
    assert_eq!(bench.state(), State::Working);
}

#[test]
fn the_same_doubt_again_keeps_since_and_its_deadline_only_calls_a_person() {
    let mut bench = Bench::idle();
    bench.see([unknown()]);
    let since = bench.session.status.since;
    for minute in 1..=60 {
        bench.pass(seconds(60));
        bench.see([unknown()]);
        assert_eq!((bench.state(), bench.session.status.since), (State::Detecting, since));
        assert_eq!(bench.session.needs_person(), minute >= 5);
    }
    assert_eq!(bench.events.iter().filter(|event| matches!(event, Event::Undecided { .. })).count(), 1);
    assert_eq!((bench.count(&Effect::Clear), bench.run()), (0, 1));
}

#[test]
fn proof_outranks_doubt() {
    let broken =
        Probe { holder: Presence::Unknown("broken".into()), silence: Some("broken".into()), ..alive() };
    let proofs = [
        (Fact::Probed(Probe { agent: Presence::Gone, ..broken.clone() }), Reason::ProcessGone),
        (Fact::Probed(Probe { agent: Presence::Rebooted, ..broken }), Reason::Rebooted),
        (killed(), Reason::Killed),
    ];
    for (proof, reason) in proofs {
        let mut bench = Bench::idle();
        bench.see([unknown()]);
        bench.see([proof]);
        assert_eq!(bench.verdict(), (State::Dead, Some(reason)));
    }
}

#[test]
fn proof_while_the_conversation_is_still_written_is_detecting() {
    let mut bench = Bench::idle();
    let died_at = bench.now;
    bench.pass(seconds(60));
    let occupancy = Occupancy { rival: None, last_write: Some(bench.now) };
    let fact = Fact::Exited(Exit::default(), occupancy.clone());
    bench.step(vec![Input::Observed(Observation { run: RunNumber::FIRST, at: died_at, fact })]).unwrap();
    let found = Inspection { occupancy, ..resumable() };
    bench.tidy_up(&found);
    assert_eq!((bench.verdict(), bench.run()), ((State::Detecting, Some(Reason::OpenElsewhere)), 1));
    assert!(!bench.was_ever(State::Dead));

    bench.pass(seconds(30));
    bench.tidy_up(&found);
    assert_eq!((bench.run(), bench.skips()), (2, vec![Guard::OpenElsewhere]));
}

#[test]
fn an_agent_out_of_reach_is_never_doubled_and_is_ended_only_once_it_stalls() {
    let mut bench = Bench::working();
    for progress in 0..100 {
        bench.see([holder_gone(progress)]);
        bench.pass(seconds(60));
    }
    assert_eq!(bench.verdict(), (State::Detecting, Some(Reason::HolderGone)));
    bench.pass(Duration::from_hours(8));
    assert_eq!(
        (bench.count(&Effect::Clear), bench.count(&Effect::Launch)),
        (0, 1),
        "time alone shows no stall"
    );

    bench.see([holder_gone(99)]);
    assert_eq!((bench.count(&Effect::Clear), bench.count(&Effect::Launch)), (1, 1));
    bench.tidy_up(&resumable());
    assert_eq!(bench.run(), 2);
}

#[test]
fn a_server_that_ticks_over_does_not_keep_an_agent_that_is_out_of_reach() {
    let minutes_until_ended = |mut bench: Bench| {
        (0..100).position(|tools| {
            let progress = Progress { tools, ..Progress::default() };
            bench.see([Fact::Probed(Probe { holder: Presence::Gone, progress, ..alive() })]);
            let is_ended = bench.count(&Effect::Clear) > 0;
            bench.pass(minutes(1));
            is_ended
        })
    };
    assert_eq!(minutes_until_ended(Bench::starting()), Some(1));
    assert_eq!(minutes_until_ended(Bench::working()), Some(6));
    assert_eq!(minutes_until_ended(Bench::idle()), Some(7));
}

#[test]
fn a_slow_start_is_starting_until_the_launch_grace_ends() {
    let mut bench = Bench::starting();
    bench.see([says(Source::Screen, Activity::Idle)]);
    bench.pass(seconds(149));
    assert_eq!((bench.state(), bench.session.degraded()), (State::Starting, None));

    bench.pass(seconds(1));
    assert_eq!(bench.session.degraded().unwrap().reason, Reason::NoCheckIn);
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!((bench.state(), bench.run(), bench.session.degraded()), (State::Idle, 2, None));
}

#[test]
fn a_dialog_before_the_check_in_needs_input_and_stops_the_launch_grace() {
    let mut bench = Bench::starting();
    bench.see([says(Source::Screen, Activity::Waiting(Need::Dialog))]);
    bench.pass(Duration::from_hours(8));
    assert_eq!(bench.verdict(), (State::NeedsInput, Some(Reason::Dialog)));
    bench.see([says(Source::Screen, Activity::Unknown)]);
    bench.pass(seconds(149));
    assert_eq!((bench.state(), bench.count(&Effect::Clear)), (State::Starting, 0));
}

#[test]
fn sources_are_weighed_by_one_table() {
    use Activity::{Idle, Unknown, Waiting, Working};
    use Source::{Hooks, Registry, Screen, Status};
    let cases: [(&[(Source, Activity)], State); 11] = [
        (&[(Status, Idle), (Registry, Idle)], State::Idle),
        (&[(Status, Idle), (Registry, Working)], State::Detecting),
        (&[(Status, Unknown), (Registry, Idle)], State::Detecting),
        (&[(Status, Working), (Registry, Waiting(Need::Dialog))], State::NeedsInput),
        (&[(Hooks, Working), (Registry, Idle)], State::Idle),
        (&[(Hooks, Working), (Screen, Idle)], State::Idle),
        (&[(Screen, Idle), (Hooks, Working)], State::Working),
        (&[(Status, Working), (Screen, Idle)], State::Working),
        (&[(Status, Idle), (Screen, Unknown)], State::Detecting),
        (&[(Status, Idle), (Screen, Waiting(Need::Dialog))], State::NeedsInput),
        (&[(Screen, Idle)], State::Detecting),
    ];
    for (claims, expected) in cases {
        let mut bench = Bench::idle();
        bench.see([Fact::Says(Status, None)]);
        for &(source, activity) in claims {
            bench.see([says(source, activity)]);
            bench.pass(Duration::from_millis(10));
        }
        bench.pass(seconds(5));
        assert_eq!(bench.state(), expected, "{claims:?}");
    }
}

#[test]
fn esc_with_no_hook_and_no_mark_in_the_history_is_idle_within_a_second() {
    let mut bench = Bench::working();
    bench.see([says(Source::Hooks, Activity::Working)]);
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(1));
    assert_eq!(bench.state(), State::Idle);
    bench.pass(seconds(5));
    assert_eq!(bench.statuses(), ["cancelled"]);
}

#[test]
fn stopped_needs_positive_evidence_that_a_person_meant_it() {
    let exit = |code, after_key: bool| {
        Fact::Exited(
            Exit {
                code: Some(code),
                since_key: Some(seconds(if after_key { 1 } else { 60 })),
                ..Exit::default()
            },
            Occupancy::default(),
        )
    };
    let cases = [
        (vec![exit(0, false)], State::Dead),
        (vec![exit(1, true)], State::Dead),
        (vec![exit(0, true)], State::Stopped),
        (vec![Fact::Leaving, exit(0, false)], State::Stopped),
    ];
    for (facts, expected) in cases {
        let mut bench = Bench::idle();
        bench.see(facts);
        assert_eq!(bench.state(), expected);
    }
}

#[test]
fn a_session_at_rest_sets_no_timer() {
    let mut bench = Bench::working();
    bench.finish_turn("done");
    assert_eq!((bench.state(), bench.wake_at), (State::Idle, None));
    bench.command(Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!((bench.state(), bench.wake_at), (State::Stopped, None));
}

#[test]
fn a_retry_is_told_at_once_and_only_a_long_one_for_a_rate_limit_is_limited() {
    let mut bench = Bench::working();
    bench.see([Fact::Retrying(Some(Retry::after_error("401 (attempt 1)".into())))]);
    bench.pass(seconds(30));
    assert_eq!(bench.verdict(), (State::Working, Some(Reason::Retrying)));
    assert_eq!(bench.session.detail().unwrap(), "401 (attempt 1)");

    bench.see([Fact::Retrying(Some(Retry { detail: "429".into(), until: None, is_error: false }))]);
    assert_eq!(bench.verdict(), (State::Working, Some(Reason::Retrying)));
    bench.pass(seconds(6));
    assert_eq!(bench.verdict(), (State::Limited, Some(Reason::Throttled)));

    bench.see([Fact::Retrying(None)]);
    assert_eq!((bench.verdict(), bench.session.detail()), ((State::Working, None), None));
}
