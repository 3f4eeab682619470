use dogwatch_core::*;

use super::world::*;

fn deliver(world: &mut World, ask: &OpenAsk) -> Result<(), Rejection> {
    world.run(DeliverReply { lane: ask.lane.clone().unwrap(), ask: ask.id.clone() })
}

fn answered(waits: bool) -> (World, OpenAsk) {
    let mut world = World::new();
    let ask = world.ask(waits);
    world.bench(LANE).finish_turn("Because.");
    (world, ask)
}

fn is_pending(world: &mut World) -> bool {
    !world.bench(LANE).session.lane.as_ref().unwrap().owed.is_empty()
}

pub fn fill_queue(world: &mut World) {
    world.bench("web").edit_messages(|messages| {
        let filler = Message { status: MessageStatus::Queued, ..messages[0].clone() };
        messages.resize(2 * MOST_OPEN_MESSAGES, filler);
    });
}

#[test]
fn a_reply_is_queued_for_its_caller_and_struck_off_in_one_commit() {
    let (mut world, ask) = answered(false);
    deliver(&mut world, &ask).unwrap();
    assert_eq!(world.last_commit(), ["step web", "step web->api"]);

    let commits = world.commits.len();
    deliver(&mut world, &ask).unwrap();
    let [(text, MessageStatus::Queued)] = &world.replies()[..] else { panic!("{:?}", world.replies()) };
    assert!(text.contains("Because.") && !is_pending(&mut world) && world.commits.len() == commits);
}

#[test]
fn a_reply_that_was_queued_and_not_struck_off_is_not_queued_again() {
    let (mut world, ask) = answered(false);
    deliver(&mut world, &ask).unwrap();
    world.bench(LANE).command(Command::RouteReply(ask.id.clone(), web().session)).unwrap();
    deliver(&mut world, &ask).unwrap();
    assert_eq!((world.replies().len(), is_pending(&mut world)), (1, false));
}

#[test]
fn a_reply_stays_pending_while_its_caller_has_no_room() {
    let (mut world, ask) = answered(false);
    fill_queue(&mut world);
    assert!(deliver(&mut world, &ask).unwrap_err().is_transient());
    assert!(world.delete(LANE).unwrap_err().is_transient() && is_pending(&mut world));

    world.bench("web").edit_messages(|messages| messages.truncate(1));
    deliver(&mut world, &ask).unwrap();
    assert_eq!(world.replies().len(), 1);
}

#[test]
fn a_reply_to_a_caller_that_is_gone_is_dropped_with_a_notice() {
    let (mut world, ask) = answered(false);
    world.delete("web").unwrap();
    deliver(&mut world, &ask).unwrap();
    assert_eq!(
        world.notices,
        [format!("the reply to {} was not delivered: the session was removed", ask.id)]
    );
    assert!(!is_pending(&mut world));
}

#[test]
fn a_caller_that_stops_waiting_gets_the_reply_as_a_message_only_if_it_was_not_there() {
    let (mut world, ask) = answered(true);
    assert!(!world.run(StopWaiting(ask)).unwrap().will_be_delivered && !is_pending(&mut world));

    let ask = world.ask(true);
    assert!(world.run(StopWaiting(ask.clone())).unwrap().will_be_delivered);
    deliver(&mut world, &ask).unwrap();
    assert!(world.replies().is_empty());
    world.bench(LANE).finish_turn("Because.");
    deliver(&mut world, &ask).unwrap();
    assert_eq!(world.replies().len(), 1);
}

#[test]
fn a_reply_that_is_fetched_is_not_delivered_as_well() {
    for is_queued_already in [false, true] {
        let (mut world, ask) = answered(false);
        if is_queued_already {
            deliver(&mut world, &ask).unwrap();
        }
        world.run(CollectReply { id: ask.id.clone(), caller: web().session, waits: false }).unwrap();
        deliver(&mut world, &ask).unwrap();
        assert!(world.replies().iter().all(|(_, status)| *status == MessageStatus::Cancelled));
        assert_eq!(world.replies().len(), usize::from(is_queued_already));
    }
}

#[test]
fn the_commit_that_deletes_a_lane_tells_each_of_its_callers() {
    let mut world = World::new();
    (0..2).for_each(|_| _ = world.ask(false));
    world.delete(LANE).unwrap();
    assert_eq!(world.last_commit(), ["step web", "step web", "delete"]);
    assert_eq!(world.replies().iter().filter(|(text, _)| text.contains("the lane was removed")).count(), 2);
}
