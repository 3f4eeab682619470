//! Many sessions down at once, and the guards that need to know of the host or of other sessions.

use dogwatch_core::*;

use crate::bench::*;
use crate::pack::Pack;

fn find_rebooted(bench: &mut Bench) {
    let fact = Fact::Probed(Probe { agent: Presence::Rebooted, ..alive() });
    let seen = Observation { run: bench.session.run.number, at: bench.now, fact };
    bench.host.watching_since = bench.now;
    bench.step(vec![Input::Loaded, Input::Observed(seen)]).unwrap();
}

/// Until nobody is waiting on the daemon any more.
fn tidy_up(pack: &mut Pack) {
    for _ in 0..pack.0.len() {
        pack.each(|bench| bench.tidy_up(&resumable()));
    }
}

#[test]
fn five_dead_and_two_a_tick_are_all_back_in_the_end_cut_turns_first_and_then_by_priority() {
    let mut pack =
        Pack::of([Bench::idle(), Bench::idle(), Bench::idle(), Bench::working(), Bench::working()]);
    pack.each(|bench| (bench.policy.per_tick, bench.policy.window) = (2, seconds(5)));
    pack.with(2, |bench| bench.session.options.priority = 1);
    pack.each(find_rebooted);
    assert_eq!(
        pack.plan(),
        ["3 true rebooted", "4 true rebooted", "2 false deferred", "0 false deferred", "1 false deferred"]
    );
    for runs in [[1, 1, 1, 2, 2], [2, 1, 2, 2, 2], [2; 5]] {
        tidy_up(&mut pack);
        pack.pass(seconds(9));
        tidy_up(&mut pack);
        assert_eq!(pack.map(Bench::run), runs);
        pack.pass(seconds(1));
    }
    assert_eq!(pack.map(|bench| bench.skips() == [Guard::Deferred]), [true, true, true, false, false]);
}

#[test]
fn siblings_in_one_directory_are_all_resumed() {
    for deaths in [1, 3] {
        let mut pack = Pack::working(3);
        (0..deaths).for_each(|place| pack.with(place, Bench::crash));
        assert_eq!(pack.map(Bench::run).iter().filter(|&&run| run == 2).count(), deaths);
    }
}

#[test]
fn a_newcomer_in_its_directory_supersedes_it_for_good_only_if_that_lasts() {
    for (stay, run, told) in [(seconds(5), 2, vec![]), (minutes(10) + seconds(1), 1, vec!["has stalled"])] {
        let mut pack = Pack::of([Bench::working(), Bench::idle()]);
        pack.with(0, |bench| bench.see([killed()]));
        pack.with(1, |bench| bench.session.created_at = bench.now + seconds(1));
        tidy_up(&mut pack);
        assert_eq!(pack.plan(), ["0 false superseded"]);
        pack.pass(stay);
        pack.with(1, |bench| bench.command(Command::Stop).unwrap());
        tidy_up(&mut pack);
        tidy_up(&mut pack);
        assert_eq!((pack.0[0].run(), &pack.0[0].told), (run, &told));
    }
}

#[test]
fn a_plain_command_is_no_agents_successor() {
    let mut pack = Pack::of([Bench::working(), Bench::idle()]);
    pack.with(0, |bench| bench.see([killed()]));
    pack.with(1, |bench| {
        bench.session.created_at = bench.now + seconds(1);
        bench.see([Fact::Plain]);
    });
    tidy_up(&mut pack);
    assert_eq!((pack.0[0].run(), pack.0[0].skips()), (2, vec![]));
}

#[test]
fn after_a_power_cut_the_window_counts_from_when_the_host_was_last_up() {
    for (hours_down, skips) in [(23, vec![]), (25, vec![Guard::OutsideWindow])] {
        let mut bench = Bench::idle();
        bench.now += minutes(100 * 60);
        bench.host.last_up = Some(bench.now);
        bench.now += minutes(hours_down * 60);
        find_rebooted(&mut bench);
        bench.tidy_up(&resumable());
        assert_eq!((bench.run() == 2, bench.skips()), (skips.is_empty(), skips));
    }
}

#[test]
fn another_hosts_session_is_never_touched_until_a_person_claims_it() {
    let mut pack = Pack::working(1);
    let bench = &mut pack.0[0];
    (bench.session.host, bench.host.id) = (Some("there".into()), Some("here".into()));
    bench.effects.clear();
    find_rebooted(bench);
    bench.send("hello");
    bench.pass(minutes(600));
    assert_eq!((bench.verdict(), &bench.effects), ((State::Detecting, Some(Reason::Remote)), &vec![]));
    assert_eq!((bench.skips(), pack.plan()), (vec![Guard::Remote], vec!["0 false remote".to_owned()]));

    let bench = &mut pack.0[0];
    bench.command(Command::Resume).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!((bench.run(), bench.state()), (2, State::Starting));
}

#[test]
fn dry_run_plans_the_resume_and_does_nothing() {
    let mut pack = Pack::working(2);
    pack.with(0, |bench| bench.policy.resume = Switch::DryRun);
    pack.with(0, Bench::crash);
    assert_eq!((pack.plan(), pack.0[0].run()), (vec!["0 true killed".to_owned()], 1));
}
