use dogwatch_core::*;

use crate::bench::*;
use crate::pack::Pack;

fn lanes(count: usize, max_processes: u32) -> Pack {
    Pack::of((0..count).map(|number| {
        let mut bench = Bench::unborn();
        bench.session.lane = Some(Lane::new(Pair { from: "web".into(), to: number.to_string() }));
        bench.policy.max_processes = max_processes;
        bench.step(vec![Input::Created]).unwrap();
        bench
    }))
}

fn try_to_ask(bench: &mut Bench, depth: usize, reply_to: Option<SessionId>) -> Result<(), Refusal> {
    let (sender, chain) = (Sender::Team("web".into()), vec!["web".to_owned(); depth]);
    bench.command(Command::Ask {
        ask: Relayed { text: "Why?".into(), key: None, sender, chain, remote_origin: None },
        reply_to,
    })
}

fn ask(bench: &mut Bench) {
    try_to_ask(bench, 1, None).unwrap();
}

/// The world's next move, short of ending a turn.
pub fn oblige(bench: &mut Bench) {
    let (run, is_sent) = (&bench.session.run, bench.session.messages_with(MessageStatus::Sent).count() > 0);
    match &run.phase {
        Phase::Ending { .. } | Phase::Over(EndedRun { stage: Stage::Clearing, .. }) => {
            bench.see([Fact::Cleared(Ok(Cleared::default()))])
        }
        Phase::Over(EndedRun { stage: Stage::Inspecting, .. }) => {
            bench.see([Fact::Inspected(Ok(resumable()))])
        }
        Phase::Live if run.holder.is_none() => bench.come_back(),
        Phase::Live if is_sent => bench.take_prompt(),
        Phase::Live | Phase::Over(_) => {}
    }
}

fn finish(bench: &mut Bench) {
    if bench.state() == State::Working && bench.session.run.phase == Phase::Live {
        bench.finish_turn("Because.");
    }
}

fn settle(pack: &mut Pack) {
    (0..10).for_each(|_| pack.each(oblige));
    pack.pass(seconds(1));
}

fn awake(pack: &Pack) -> Vec<usize> {
    (0..pack.0.len()).filter(|&lane| pack.0[lane].session.is_in_pool()).collect()
}

#[test]
fn waiting_lanes_go_in_the_order_of_their_asks_and_the_deeper_first() {
    let mut pack = lanes(4, 1);
    for (lane, depth) in [(0, 1), (2, 1), (1, 1), (3, 2)] {
        pack.with(lane, |bench| try_to_ask(bench, depth, None).unwrap());
        settle(&mut pack);
    }
    assert_eq!(pack.0[1].verdict(), (State::Asleep, Some(Reason::PoolFull)));
    for lane in [0, 3, 2, 1] {
        assert_eq!(awake(&pack), [lane]);
        pack.with(lane, finish);
        settle(&mut pack);
    }
}

#[test]
fn one_waiting_lane_costs_one_idle_lane_and_none_that_is_held() {
    let mut pack = lanes(4, 3);
    for lane in 0..3 {
        pack.with(lane, ask);
        settle(&mut pack);
        pack.with(lane, finish);
    }
    pack.with(0, |bench| bench.command(Command::Auto(false)).unwrap());
    pack.with(3, ask);
    settle(&mut pack);
    assert_eq!((awake(&pack), pack.0[1].verdict()), (vec![0, 2, 3], (State::Asleep, Some(Reason::Evicted))));
}

#[test]
fn a_smaller_pool_sheds_idle_lanes_and_a_wake_with_no_work_does_not_wait_in_line() {
    let mut pack = lanes(3, 2);
    (0..2).for_each(|lane| pack.with(lane, ask));
    settle(&mut pack);
    pack.with(1, finish);
    pack.each(|bench| bench.policy.max_processes = 1);
    pack.each(Bench::tick);
    pack.with(2, |bench| bench.command(Command::Wake).unwrap());
    settle(&mut pack);
    assert_eq!((awake(&pack), pack.0[2].session.goal()), (vec![0], Goal::Sleep));
}

#[test]
fn a_cut_lane_drops_the_work_that_it_had_and_takes_an_ask_that_came_after() {
    let mut pack = lanes(1, 1);
    (0..2).for_each(|_| pack.with(0, ask));
    settle(&mut pack);
    pack.with(0, |bench| bench.command(Command::Cut).unwrap());
    pack.with(0, ask);
    settle(&mut pack);
    pack.with(0, finish);
    assert_eq!(pack.0[0].statuses(), ["cancelled", "cancelled", "answered"]);
    assert!(pack.0[0].senders().iter().all(|sender| !sender.is_dogwatch()));
}

#[test]
fn a_lane_never_supersedes_a_session_in_its_directory() {
    let mut pack = Pack::of([Bench::working(), lanes(1, 1).0.remove(0)]);
    pack.with(0, |bench| bench.command(Command::Auto(false)).unwrap());
    pack.with(0, Bench::crash);
    pack.pass(seconds(1));
    pack.with(1, |bench| bench.session.created_at = bench.now);
    pack.with(1, ask);
    settle(&mut pack);
    pack.with(0, |bench| bench.command(Command::Auto(true)).unwrap());
    settle(&mut pack);
    assert_eq!(pack.0[0].run(), 2);
}

#[test]
fn a_minutes_asks_may_come_at_once_and_then_only_at_the_rate() {
    let bench = &mut lanes(1, 1).0[0];
    let accepted = |bench: &mut Bench| (0..100).filter(|_| try_to_ask(bench, 1, None).is_ok()).count();
    assert_eq!(accepted(bench), 60);
    bench.now += seconds(5);
    assert_eq!(accepted(bench), 5);
    bench.now -= minutes(600);
    assert_eq!(accepted(bench), 60);
}

#[test]
fn a_reply_is_handed_back_until_it_is_no_longer_pending() {
    let mut pack = lanes(1, 1);
    pack.with(0, |bench| try_to_ask(bench, 1, Some(SessionId("caller".into()))).unwrap());
    settle(&mut pack);
    let bench = &mut pack.0[0];
    let id = bench.ledger[0].id.clone();
    let tries = |bench: &Bench| bench.count(&Effect::HandBack(id.clone()));
    assert_eq!(tries(bench), 0);
    finish(bench);
    bench.pass(seconds(5));
    assert_eq!(tries(bench), 2);
    bench.command(Command::RouteReply(id.clone(), None)).unwrap();
    bench.pass(minutes(1));
    assert_eq!(tries(bench), 2);
}

#[test]
fn a_team_answers_no_question_and_no_request_that_outlives_its_answer() {
    for (need, answers) in [(Need::Question, 0), (Need::Permission, 1)] {
        let mut bench = Bench::working();
        bench.policy.permissions = Permissions::Allow;
        let (key, detail) = ("key".into(), "rm -r".into());
        let asked = Ask::new(key, need, detail);
        bench.see([says(Source::Status, Activity::Waiting(need)), Fact::Asks(Some(asked))]);
        bench.pass(minutes(1));
        let given =
            bench.events.iter().filter(|event| matches!(event, Event::Answered { by_team: true, .. }));
        assert_eq!((given.count(), bench.state()), (answers, State::NeedsInput));
    }
}

#[test]
fn in_any_order_of_asks_crashes_and_restarts_the_pool_keeps_its_size_and_answers_every_ask() {
    for seed in 0..150 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let most = dice.usize(1..4);
        let mut pack = lanes(5, most as u32);
        pack.each(|bench| (bench.policy.max_attempts, bench.policy.max_continues) = (100, 100));
        pack.each(|bench| bench.policy.backoff = seconds(0));
        for _ in 0..150 {
            let lane = dice.usize(..5);
            match dice.u8(..20) {
                0..3 => pack.with(lane, |bench| try_to_ask(bench, 1 + lane % 2, None).unwrap()),
                3 => pack.with(lane, |bench| bench.see([killed()])),
                4 => pack.with(lane, |bench| bench.command(Command::Wake).unwrap()),
                5 => pack.with(lane, |bench| bench.command(Command::Restart).unwrap()),
                6 => pack.pass(seconds(3)),
                7..10 => pack.with(lane, finish),
                _ => pack.with(lane, oblige),
            }
            assert!(awake(&pack).len() <= most, "seed {seed}");
        }
        for _ in 0..200 {
            if pack.0.iter().any(|bench| !bench.session.messages().is_empty()) {
                settle(&mut pack);
                pack.each(finish);
            }
        }
        for bench in &pack.0 {
            let mut asks = bench.ledger.iter().filter(|message| !message.chain.is_empty());
            assert!(
                asks.all(|ask| ask.status == MessageStatus::Answered),
                "seed {seed}: {:?}",
                bench.statuses()
            );
            let mut states = bench.events.iter().scan(State::Asleep, |last, event| {
                *last = if let Event::State { state, .. } = event { *state } else { *last };
                Some((*last, event))
            });
            let is_eviction = |event: &Event| matches!(event, Event::Ending { reason: Reason::Evicted, .. });
            assert!(states.all(|(state, event)| !is_eviction(event) || state == State::Idle), "seed {seed}");
        }
    }
}
