use dogwatch_core::*;

use crate::bench::*;

fn every_kind_of_news() -> [Fact; 6] {
    [
        says(Source::Hooks, Activity::Idle),
        Fact::Leaving,
        Fact::Started { holder: process(8), child: process(9) },
        Fact::Probed(alive()),
        Fact::Probed(Probe { agent: Presence::Gone, ..alive() }),
        killed(),
    ]
}

#[test]
fn a_late_fact_from_an_older_run_cannot_finish_or_kill_the_current_one() {
    let mut bench = Bench::idle();
    bench.crash();
    bench.come_back();
    bench.send("hello");
    bench.take_prompt();
    let before = bench.session.clone();
    bench.see_in(
        RunNumber::FIRST,
        every_kind_of_news().into_iter().chain([Fact::Saved(Saved::End(TurnEnd::Completed))]),
    );
    assert_eq!(bench.session, before);
}

#[test]
fn nothing_revives_a_run_that_is_over() {
    let mut bench = Bench::idle();
    bench.command(Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    let before = bench.session.clone();
    bench.see(every_kind_of_news());
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!((bench.state(), &bench.session), (State::Stopped, &before));
}

#[test]
fn a_check_in_that_was_never_committed_is_not_evidence() {
    let mut bench = Bench::starting();
    let check_in =
        Observation { run: RunNumber::FIRST, at: bench.now, fact: says(Source::Status, Activity::Working) };
    let lost =
        decide(&bench.session, [Input::Observed(check_in)], &bench.policy, &bench.host, bench.now).unwrap();
    assert_eq!(lost.session.status.state, State::Working);
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!((bench.state(), bench.session.run.checked_in()), (State::Starting, None));
}

#[test]
fn a_new_run_starts_with_no_evidence_after_a_stop_or_a_failure_too() {
    for fails in [false, true] {
        let mut bench = Bench::working();
        let spec = bench.session.spec.clone();
        if fails {
            bench.policy.max_attempts = 0;
            bench.crash();
        } else {
            bench.command(Command::Stop).unwrap();
            bench.tidy_up(&resumable());
        }
        bench.command(Command::Resume).unwrap();
        bench.tidy_up(&resumable());
        let run = &bench.session.run;
        assert!(
            run.evidence().claims.is_empty()
                && run.agent.is_none()
                && run.checked_in().is_none()
                && run.resumes
        );
        assert_eq!((bench.state(), bench.run(), &bench.session.spec), (State::Starting, 2, &spec));
    }
}

#[test]
fn a_new_daemon_repeats_whichever_effect_was_open() {
    let mut bench = Bench::idle();
    let stages = [
        (None, Effect::Probe),
        (Some(killed()), Effect::Clear),
        (Some(Fact::Cleared(Ok(Cleared::default()))), Effect::Inspect),
        (Some(Fact::Inspected(Ok(resumable()))), Effect::Launch),
    ];
    for (fact, open) in stages {
        bench.see(fact);
        bench.effects.clear();
        bench.step(vec![Input::Loaded]).unwrap();
        assert_eq!(bench.effects, [open]);
    }
}
