//! Remote messages between two hosts, over a wire that loses, repeats and reorders.

use std::collections::BTreeMap;
use std::time::Duration;

use dogwatch_core::MessageStatus::*;
use dogwatch_core::{
    Arrival, EnvelopeAction, EnvelopeKind, EnvelopeMatch, Message, MessageId, REMOTE_MESSAGE_TTL, Receipt,
    RemoteMessage, RemoteMessageKind, ResendSchedule, Sender, Transmission,
};
use jiff::Timestamp;

const HEARTBEAT: Duration = Duration::from_secs(10);
const START: Timestamp = Timestamp::UNIX_EPOCH;

fn remote(number: u64, now: Timestamp) -> RemoteMessage {
    RemoteMessage {
        message: Message::queued(MessageId(number.to_string()), number, Sender::Person, "Work.".into(), now),
        message_kind: RemoteMessageKind::Send,
        to: "api".into(),
        to_id: None,
        host: "box".into(),
        instance: "0".into(),
        written_on: "laptop".into(),
        transmission: Transmission::Unsent,
        is_recalled: false,
        reply_to: None,
    }
}

#[derive(Clone)]
enum Packet {
    Envelope { number: u64, kind: EnvelopeKind, after: Option<u64>, instance: String },
    Receipt(u64, Receipt),
}

#[derive(Default)]
struct World {
    now: Timestamp,
    remote_messages: Vec<RemoteMessage>,
    round: ResendSchedule,
    wire: Vec<Packet>,
    instance: u32,
    arrivals: BTreeMap<u64, Arrival>,
    /// The truth: what the recipient has ever queued, and what its agent has had.
    queued: Vec<u64>,
    worked_on: Vec<u64>,
}

impl World {
    fn send_what_is_due(&mut self) {
        let open: Vec<&RemoteMessage> =
            self.remote_messages.iter().filter(|remote| remote.is_open()).collect();
        for id in self.round.due(&open, true, HEARTBEAT, self.now).0 {
            let number: u64 = id.0.parse().unwrap();
            self.remote_messages[number as usize].note_transmission();
            let remote = &self.remote_messages[number as usize];
            let after = remote.follows(&self.remote_messages).map(|earlier| earlier.message.number);
            self.wire.push(Packet::Envelope {
                number,
                kind: remote.envelope().unwrap(),
                after,
                instance: remote.instance.clone(),
            });
        }
    }

    fn deliver(&mut self, packet: Packet) {
        let (number, kind, after, instance) = match packet {
            Packet::Receipt(number, receipt) => {
                return self.remote_messages[number as usize].take_receipt(receipt, self.now);
            }
            Packet::Envelope { number, kind, after, instance } => (number, kind, after, instance),
        };
        let is_in_turn =
            after.is_none_or(|earlier| self.arrivals.get(&earlier).is_some_and(Arrival::makes_way));
        let fit = EnvelopeMatch { is_for_these_records: instance == self.instance.to_string(), is_in_turn };
        match EnvelopeAction::of(kind, self.arrivals.get(&number), fit) {
            EnvelopeAction::Ignore => return,
            EnvelopeAction::Answer(receipt) => return self.wire.push(Packet::Receipt(number, receipt)),
            EnvelopeAction::RecordRecall => _ = self.arrivals.insert(number, Arrival::Recalled),
            EnvelopeAction::Withdraw(_) => self.settle(number, Cancelled),
            EnvelopeAction::Take => {
                self.queued.push(number);
                self.arrivals.insert(number, Arrival::Taken(remote(number, self.now).message.into()));
            }
        }
        self.wire.push(Packet::Receipt(number, self.arrivals[&number].receipt()));
    }

    fn settle(&mut self, number: u64, status: dogwatch_core::MessageStatus) {
        let Some(Arrival::Taken(message)) = self.arrivals.get_mut(&number) else { unreachable!() };
        message.status = status;
    }

    fn work(&mut self) {
        let is_queued = |number: &&u64| matches!(self.arrivals.get(number), Some(Arrival::Taken(it)) if it.status == Queued);
        if let Some(&number) = self.queued.iter().find(is_queued) {
            self.settle(number, Answered);
            self.worked_on.push(number);
            self.wire.push(Packet::Receipt(number, self.arrivals[&number].receipt()));
        }
    }
}

#[test]
fn no_message_is_lost_doubled_or_overtaken_and_each_ends_with_the_truth() {
    let mut endings = BTreeMap::new();
    for seed in 0..500 {
        let (mut dice, mut world) = (fastrand::Rng::with_seed(seed), World::default());
        let mut recalled = Vec::new();
        for _ in 0..200 {
            world.now += Duration::from_secs(dice.u64(..8));
            let (packet, number) =
                (dice.usize(..world.wire.len().max(1)), dice.usize(..world.remote_messages.len().max(1)));
            match dice.u8(..100) {
                0..10 => {
                    let instance = world.instance.to_string();
                    world.remote_messages.push(RemoteMessage {
                        instance,
                        ..remote(world.remote_messages.len() as u64, world.now)
                    })
                }
                10..13
                    if world
                        .remote_messages
                        .get_mut(number)
                        .is_some_and(|it| it.unsend(world.now).is_ok()) =>
                {
                    recalled.push(number as u64)
                }
                13..15 => world.wire.clear(),
                15..17 => world.round = ResendSchedule::default(),
                17 if seed % 4 == 0 => {
                    (world.instance, world.arrivals) = (world.instance + 1, BTreeMap::new())
                }
                18..30 => world.work(),
                30..50 => world.send_what_is_due(),
                _ if world.wire.is_empty() => {}
                50..60 => _ = world.wire.remove(packet),
                60..70 => world.deliver(world.wire[packet].clone()),
                _ => {
                    let packet = world.wire.remove(packet);
                    world.deliver(packet)
                }
            }
        }
        for _ in 0..100 {
            world.now += 4 * HEARTBEAT;
            world.send_what_is_due();
            std::mem::take(&mut world.wire).into_iter().for_each(|packet| world.deliver(packet));
            world.work();
        }

        let mut once = world.queued.clone();
        once.sort_unstable();
        assert!(once.is_sorted_by(|one, next| one < next), "seed {seed}: one was queued twice");
        let kept = world.queued.iter().filter(|number| !recalled.contains(number));
        assert!(kept.is_sorted(), "seed {seed}: out of order: {:?}", world.queued);
        for RemoteMessage { message: Message { number, status, .. }, instance, .. } in &world.remote_messages
        {
            let is_true = match status {
                Answered => world.worked_on.contains(number),
                Cancelled => !world.worked_on.contains(number) && recalled.contains(number),
                Unconfirmed => *instance != world.instance.to_string(),
                _ => false,
            };
            assert!(is_true, "seed {seed}: letter {number} is {status}");
            *endings.entry(*status).or_insert(0) += 1;
        }
    }
    assert!(endings.len() == 3 && endings.values().all(|&count| count > 100), "{endings:?}");
}

#[test]
fn after_a_week_only_one_that_never_left_is_known_to_have_failed() {
    let [mut unposted, mut sent, mut acknowledged] = [0, 1, 2].map(|number| remote(number, START));
    sent.note_transmission();
    acknowledged.take_receipt(Arrival::Taken(remote(2, START).message.into()).receipt(), START);
    let mut all = [&mut unposted, &mut sent, &mut acknowledged];

    all.iter_mut().for_each(|remote| remote.expire(START + REMOTE_MESSAGE_TTL - HEARTBEAT));
    assert!(all.iter().all(|remote| remote.message.status == Queued));
    all.iter_mut().for_each(|remote| remote.expire(START + REMOTE_MESSAGE_TTL));

    let outcomes = all.map(|remote| (remote.message.status, remote.incident().is_some(), remote.envelope()));
    assert_eq!(
        outcomes,
        [(Failed, true, None), (Unconfirmed, true, None), (Queued, false, Some(EnvelopeKind::Inquiry))]
    );
}

#[test]
fn a_host_that_is_away_gets_no_copies_and_one_that_is_there_gets_ever_fewer() {
    let (remote, mut round) = (remote(0, START), ResendSchedule::default());
    let mut envelopes_in = |beats: std::ops::Range<u32>, is_reachable| {
        let is_due = |beat: &u32| {
            !round.due(&[&remote], is_reachable, HEARTBEAT, START + HEARTBEAT * *beat).0.is_empty()
        };
        beats.filter(is_due).collect::<Vec<_>>()
    };
    assert_eq!(envelopes_in(0..100, false), [0]);
    assert_eq!(envelopes_in(100..200, true), [100, 104, 112, 128, 160, 192]);
}
