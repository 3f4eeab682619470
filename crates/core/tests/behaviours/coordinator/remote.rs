use dogwatch_core::*;

use super::replies::fill_queue;
use super::world::*;

fn envelope(kind: EnvelopeKind, id: &str, message_kind: RemoteMessageKind, to: &str) -> AcceptEnvelope {
    let (from, to, text) = ("team:web".into(), to.into(), "Why?".into());
    AcceptEnvelope {
        origin: RemoteOrigin { host: "box".into(), remote: id.into(), is_by_hub: true },
        kind,
        written_on: "box".into(),
        instance: "instance".into(),
        after: None,
        message: Ok(IncomingMessage { kind: message_kind, from, to, text, chain: vec!["web@box".into()] }),
    }
}

fn incoming_ask(id: &str) -> AcceptEnvelope {
    envelope(EnvelopeKind::Message, id, RemoteMessageKind::Ask, "api")
}

fn status(world: &mut World, envelope: AcceptEnvelope) -> Option<MessageStatus> {
    world.run(envelope).unwrap().map(|receipt| receipt.status)
}

fn ask_box(world: &mut World, recipient: Recipient) -> Result<MessageId, Rejection> {
    let unused_id = MessageId(format!("{}@box", world.outbox.len()));
    let ask =
        AskRemoteTeam { question: question(false), host: "box".into(), recipient: Ok(recipient), unused_id };
    world.run(ask).map(|ask| ask.id)
}

fn heard() -> Recipient {
    Recipient { instance: "theirs".into(), ..Recipient::default() }
}

fn answer(id: MessageId) -> TakeReceipt {
    let (status, reply) = (MessageStatus::Answered, Some("Because.".into()));
    TakeReceipt {
        id,
        receipt: Receipt { status, detail: None, reply, is_refusal: false, is_dismissed: false },
    }
}

#[test]
fn an_ask_from_another_host_opens_its_lane_and_is_queued_in_one_commit_however_often_it_comes() {
    let mut world = World::new();
    for _ in 0..2 {
        assert_eq!(status(&mut world, incoming_ask("a")), Some(MessageStatus::Queued));
    }
    assert_eq!(world.commits, [["settings", "step web@box->api", "step web@box->api"]]);
    assert!(world.bench("web@box->api").ledger[0].text.contains("From team web on host box"));
}

#[test]
fn a_refusal_is_recorded_unless_it_will_pass() {
    let mut world = World::new();
    world.policy.asks_per_minute = 1.try_into().unwrap();
    let not_accepted = envelope(EnvelopeKind::Message, "a", RemoteMessageKind::Send, "web");
    assert_eq!(status(&mut world, not_accepted), Some(MessageStatus::Failed));
    assert_eq!(status(&mut world, incoming_ask("a")), Some(MessageStatus::Failed));
    assert_eq!(world.commits, [["turned away"]]);

    status(&mut world, incoming_ask("b"));
    assert_eq!((status(&mut world, incoming_ask("c")), world.commits.len()), (None, 2));
}

#[test]
fn a_recall_withdraws_a_queued_message_and_forestalls_one_that_is_still_to_come() {
    let mut world = World::new();
    status(&mut world, incoming_ask("a"));
    for id in ["a", "b"] {
        let recall = AcceptEnvelope { kind: EnvelopeKind::Recall, ..incoming_ask(id) };
        assert_eq!(status(&mut world, recall), Some(MessageStatus::Cancelled));
        assert_eq!(status(&mut world, incoming_ask(id)), Some(MessageStatus::Cancelled));
    }
    assert_eq!(world.bench("web@box->api").statuses(), ["cancelled"]);
}

#[test]
fn the_last_receipt_of_an_ask_and_the_delivery_of_its_reply_are_one_commit() {
    let mut world = World::new();
    let id = ask_box(&mut world, heard()).unwrap();
    (0..2).for_each(|_| world.run(answer(id.clone())).unwrap());
    assert_eq!(world.commits[1..], [["outgoing", "step web", "outgoing"]]);
    assert!(world.replies()[0].0.contains("Team api@box replied") && !world.outbox[0].is_open());
}

#[test]
fn a_receipt_is_kept_while_the_caller_has_no_room_for_its_reply() {
    let mut world = World::new();
    let id = ask_box(&mut world, heard()).unwrap();
    fill_queue(&mut world);
    assert!(world.run(answer(id.clone())).unwrap_err().is_transient());
    assert!(world.outbox[0].is_due(world.now));

    world.bench("web").edit_messages(|messages| messages.truncate(1));
    world.run(ReviewRemoteMessage(id)).unwrap();
    assert_eq!((world.replies().len(), world.outbox[0].is_due(world.now)), (1, false));
}

#[test]
fn a_message_is_recorded_as_sent_before_it_leaves_and_names_the_one_before_it() {
    let mut world = World::new();
    let [first, second] = [(); 2].map(|()| ask_box(&mut world, heard()).unwrap());
    assert_eq!(world.run(PrepareEnvelope(second)).unwrap().unwrap().after, Some(first));
    world.run(AbandonHost("box".into())).unwrap();
    let statuses: Vec<_> = world.outbox.iter().map(|it| it.message.status).collect();
    assert_eq!(statuses, [MessageStatus::Failed, MessageStatus::Unconfirmed]);
    assert_eq!(world.last_commit(), ["outgoing"; 2]);
}

#[test]
fn what_a_host_is_known_to_turn_away_never_enters_the_outbox() {
    let mut world = World::new();
    for (recipient, kind) in [
        (Recipient::default(), RejectionKind::Unreachable),
        (Recipient { mismatch: Some("it is older".into()), ..heard() }, RejectionKind::Conflict),
        (Recipient { accepts: Some(vec![RemoteMessageKind::Send]), ..heard() }, RejectionKind::Forbidden),
        (Recipient { size_on_hub: Some(1 << 20), ..heard() }, RejectionKind::Invalid),
    ] {
        assert_eq!(ask_box(&mut world, recipient).unwrap_err().kind(), kind);
    }
    assert!(world.outbox.is_empty());
}
