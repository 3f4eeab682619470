use dogwatch_core::*;
use proptest::prelude::*;

use crate::bench::*;

#[test]
fn one_goes_out_at_a_time_and_received_needs_the_agents_own_record() {
    let mut bench = Bench::starting();
    let [first, second] = ["first", "second"].map(|text| bench.send(text));
    assert_eq!(bench.prompts(), []);
    bench.check_in();
    bench.see([Fact::Wrote(WriteId(1)), says(Source::Status, Activity::Working)]);
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(2));
    assert_eq!(bench.statuses(), ["sent", "queued"]);

    bench.see([Fact::Saved(Saved::Receipt(first.clone()))]);
    bench.finish_turn("the reply");
    assert_eq!(bench.statuses(), ["answered", "sent"]);
    assert_eq!(bench.ledger[0].reply.as_deref(), Some("the reply"));
    assert_eq!(bench.prompts(), [(WriteId(1), first), (WriteId(2), second)]);
}

#[test]
fn anything_in_the_way_holds_a_message() {
    let obstacles = [
        Fact::PromptBox(PromptBox::Draft),
        Fact::PromptBox(PromptBox::Covered),
        Fact::PromptBox(PromptBox::Unseen),
        Fact::Suspended(true),
        Fact::Saved(Saved::Prompt),
        says(Source::Registry, Activity::Waiting(Need::Permission)),
        says(Source::Registry, Activity::Working),
        says(Source::Screen, Activity::Unknown),
        Fact::Probed(Probe { silence: Some("no answer".into()), ..alive() }),
        Fact::Saved(Saved::End(TurnEnd::Failed {
            fault: Fault::UsageLimit,
            detail: "limit".into(),
            until: None,
        })),
    ];
    for obstacle in obstacles {
        let mut bench = Bench::idle();
        bench.see([obstacle.clone()]);
        bench.send("held");
        assert_eq!((bench.statuses().pop(), bench.prompts()), (Some("queued"), vec![]), "{obstacle:?}");
    }
}

#[test]
fn a_draft_that_leaves_the_box_may_be_a_turn_that_is_about_to_begin() {
    for between in [None, Some(PromptBox::Unseen), Some(PromptBox::Covered)] {
        let mut bench = Bench::idle();
        bench.see([Fact::PromptBox(PromptBox::Draft)]);
        bench.send("held");
        bench.see(between.map(Fact::PromptBox));
        bench.pass(minutes(1));
        bench.see([Fact::PromptBox(PromptBox::Clear)]);
        bench.pass(seconds(2));
        assert_eq!(bench.statuses(), ["queued"], "{between:?}");

        bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Prompt)]);
        bench.finish_turn("theirs");
        assert_eq!(bench.statuses(), ["sent"], "{between:?}");
    }
}

#[test]
fn a_message_follows_an_erased_draft_once_no_turn_has_begun() {
    let mut bench = Bench::idle();
    bench.see([Fact::PromptBox(PromptBox::Draft)]);
    bench.send("held");
    bench.see([Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.statuses(), ["queued"]);
    bench.pass(seconds(3));
    assert_eq!(bench.statuses(), ["sent"]);
}

#[test]
fn our_own_text_in_the_box_does_not_delay_the_next_message() {
    let mut bench = Bench::idle();
    let [first, _] = ["long", "next"].map(|text| bench.send(text));
    bench.see([Fact::PromptBox(PromptBox::Draft), Fact::Wrote(WriteId(1))]);
    bench.see([Fact::Saved(Saved::Receipt(first))]);
    bench.finish_turn("the reply");
    assert_eq!(bench.statuses(), ["answered", "sent"]);
}

#[test]
fn a_write_that_is_tried_again_keeps_its_id() {
    let mut bench = Bench::idle();
    let id = bench.send("hello");
    bench.step(vec![Input::Loaded]).unwrap();
    bench.see([Fact::Reached]);
    bench.see([Fact::Declined(WriteId(1))]);
    assert_eq!(bench.statuses(), ["queued"]);
    bench.see([Fact::PromptBox(PromptBox::Clear)]);
    assert_eq!(bench.prompts(), vec![(WriteId(1), id); 3]);

    bench.see([Fact::Wrote(WriteId(1)), Fact::Reached]);
    assert_eq!(bench.prompts().len(), 3);
}

#[test]
fn after_a_crash_the_history_decides_whether_to_send_again() {
    let cases =
        [(None, "sent"), (Some(Saved::Unreadable), "unconfirmed"), (Some(Saved::Prompt), "unconfirmed")];
    for (found, expected) in cases {
        let mut bench = Bench::idle();
        let id = bench.send("hello");
        bench.see([Fact::Wrote(WriteId(1)), killed()]);
        bench.see(found.map(Fact::Saved));
        bench.tidy_up(&resumable());
        bench.come_back();
        let tries = bench.prompts().iter().filter(|(_, tried)| *tried == id).count();
        assert_eq!((bench.statuses()[0], tries), (expected, if expected == "sent" { 2 } else { 1 }));
        assert_eq!(bench.session.needs_person(), expected == "unconfirmed");
    }
}

#[test]
fn a_missing_receipt_is_unconfirmed_and_a_late_one_still_counts() {
    let mut bench = Bench::idle();
    let id = bench.send("hello");
    bench.pass(seconds(600));
    assert_eq!(bench.statuses(), ["sent"], "the time counts from the write");
    bench.see([Fact::Wrote(WriteId(1))]);
    bench.pass(seconds(20));
    assert_eq!((bench.statuses(), bench.prompts().len()), (vec!["unconfirmed"], 1));
    bench.see([Fact::Saved(Saved::Receipt(id))]);
    bench.finish_turn("late");
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn only_a_queued_message_can_be_withdrawn_and_the_queue_has_a_limit() {
    let mut bench = Bench::working();
    let (out, queued) = (bench.ledger[0].id.clone(), bench.send("second"));
    assert_eq!(
        bench.command(Command::Unsend(out.clone())),
        Err(Refusal::AlreadyOut(out, MessageStatus::Received))
    );
    bench.command(Command::Unsend(queued)).unwrap();
    assert_eq!(bench.statuses(), ["received", "cancelled"]);

    let send = Input::Command(Command::Send {
        text: "more".into(),
        attachments: Vec::new(),
        key: None,
        sender: Sender::Person,
    });
    bench.step(vec![send.clone(); MOST_OPEN_MESSAGES - 1]).unwrap();
    assert_eq!(bench.step(vec![send]), Err(Refusal::QueueFull(MOST_OPEN_MESSAGES)));
}

#[test]
fn a_prompt_that_the_agent_acted_on_but_never_saved_is_not_sent_again() {
    for calls_tool in [true, false] {
        let mut bench = Bench::idle();
        bench.send("hello");
        bench.see([Fact::Wrote(WriteId(1)), says(Source::Status, Activity::Working)]);
        if calls_tool {
            bench.see([Fact::CallsTool])
        } else {
            bench.pass(seconds(5))
        }
        bench.crash();
        assert_eq!(bench.statuses(), ["unconfirmed"]);
    }
}

#[test]
fn a_rival_that_came_after_the_check_in_holds_the_message() {
    let mut bench = Bench::idle();
    bench.routine_probe.occupancy.rival = Some(process(7));
    bench.send("hello");
    assert_eq!(
        (bench.verdict(), bench.statuses()),
        ((State::Detecting, Some(Reason::OpenElsewhere)), vec!["queued"])
    );
    assert_eq!(bench.count(&Effect::Clear), 0);
}

#[derive(Clone, Debug)]
enum Move {
    Send,
    HolderWrites,
    HolderDeclines,
    AgentSaves,
    AgentFinishes,
    AgentDies,
    DaemonDies,
    DaemonReads,
}

/// An agent and a holder, whose news the daemon reads only from time to time.
#[derive(Default)]
struct World {
    effects_seen: usize,
    in_socket: Vec<(WriteId, MessageId)>,
    written: Vec<WriteId>,
    in_pipe: Vec<MessageId>,
    busy: bool,
    history: Vec<MessageId>,
    unread: Vec<Fact>,
}

impl World {
    fn make(&mut self, bench: &mut Bench, step: &Move) {
        self.in_socket.extend(bench.prompts().split_off(self.effects_seen));
        self.effects_seen = bench.prompts().len();
        match step {
            Move::Send => drop(bench.send("text")),
            Move::HolderWrites | Move::HolderDeclines => {
                for (write, id) in std::mem::take(&mut self.in_socket) {
                    if self.written.contains(&write) {
                    } else if matches!(step, Move::HolderDeclines) {
                        self.unread.push(Fact::Declined(write));
                    } else {
                        self.written.push(write);
                        self.in_pipe.push(id);
                        self.unread.push(Fact::Wrote(write));
                    }
                }
            }
            Move::AgentSaves => {
                for id in std::mem::take(&mut self.in_pipe) {
                    self.busy = true;
                    self.history.push(id.clone());
                    self.unread
                        .extend([says(Source::Status, Activity::Working), Fact::Saved(Saved::Receipt(id))]);
                }
            }
            Move::AgentFinishes if std::mem::take(&mut self.busy) => {
                self.unread.extend([
                    Fact::Saved(Saved::End(TurnEnd::Completed)),
                    says(Source::Status, Activity::Idle),
                ]);
            }
            Move::AgentFinishes => {}
            Move::AgentDies => {
                bench.see(std::mem::take(&mut self.unread).into_iter().chain([killed()]));
                *self = Self {
                    history: std::mem::take(&mut self.history),
                    effects_seen: bench.prompts().len(),
                    ..Self::default()
                };
                bench.tidy_up(&resumable());
                bench.come_back();
            }
            Move::DaemonDies => {
                self.in_socket.clear();
                self.unread.retain(|fact| !matches!(fact, Fact::Declined(_)));
                bench.step(vec![Input::Loaded]).unwrap();
                self.unread.push(Fact::Reached);
            }
            Move::DaemonReads => bench
                .see(std::mem::take(&mut self.unread).into_iter().chain([Fact::PromptBox(PromptBox::Clear)])),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn whatever_dies_at_whatever_step_the_history_has_each_message_once_and_in_order(
        moves in prop::collection::vec(prop::sample::select(vec![
            Move::Send, Move::HolderWrites, Move::HolderWrites, Move::HolderDeclines, Move::AgentSaves, Move::AgentSaves,
            Move::AgentFinishes, Move::AgentDies, Move::DaemonDies, Move::DaemonReads, Move::DaemonReads,
        ]), 0..60),
    ) {
        let (mut bench, mut world) = (Bench::idle(), World::default());
        (bench.policy.max_attempts, bench.policy.backoff) = (u32::MAX, seconds(0));
        (bench.policy.per_tick, bench.policy.max_continues) = (u32::MAX, u32::MAX);
        let calm = [Move::HolderWrites, Move::AgentSaves, Move::AgentFinishes, Move::DaemonReads];
        for step in moves.iter().chain(calm.iter().cycle().take(4 * 24)) {
            world.make(&mut bench, step);
        }

        prop_assert!(bench.statuses().iter().all(|status| *status == "answered"), "{:?}", bench.statuses());
        prop_assert_eq!(world.history.len(), bench.ledger.len());
        let sent: Vec<&MessageId> = bench.ledger.iter().filter(|message| message.sender == Sender::Person).map(|message| &message.id).collect();
        prop_assert_eq!(world.history.iter().filter(|id| sent.contains(id)).collect::<Vec<_>>(), sent);
    }
}

#[test]
fn a_plain_program_that_reports_gets_time_to_begin_on_one_message_before_the_next() {
    let mut bench = Bench::idle();
    bench.see([Fact::Plain]);
    ["one", "two", "three"].iter().for_each(|text| drop(bench.send(text)));
    bench.see([Fact::Wrote(bench.prompts()[0].0)]);
    assert_eq!(bench.prompts().len(), 1);
    bench.pass(seconds(3));
    bench.see([Fact::Wrote(bench.prompts()[1].0), says(Source::Status, Activity::Waiting(Need::Permission))]);
    bench.pass(minutes(1));
    assert_eq!(bench.prompts().len(), 2);
    bench.see([says(Source::Status, Activity::Idle)]);
    assert_eq!(bench.prompts().len(), 3);
}
