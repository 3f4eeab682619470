use dogwatch_core::*;

use super::world::*;
use crate::pool::oblige;

const OPENED_AND_ASKED: [&str; 3] = ["settings", "step web->api", "step web->api"];

fn conversations(ids: &[&str]) -> Vec<ConversationId> {
    ids.iter().map(|id| ConversationId((*id).into())).collect()
}

#[test]
fn a_lane_is_opened_with_its_first_ask_and_a_repeated_key_commits_nothing() {
    let mut world = World::new();
    let ask = || AskTeam(NewQuestion { key: Some("key".into()), ..question(false) });
    let first = world.run(ask()).unwrap();
    assert_eq!(world.run(ask()).unwrap(), first);
    assert_eq!(world.commits, [OPENED_AND_ASKED]);
}

#[test]
fn an_ask_that_is_rejected_does_not_resume_the_lane_that_it_was_for() {
    let mut world = World::new();
    world.policy.asks_per_minute = 1.try_into().unwrap();
    world.ask(false);
    world.bench(LANE).command(Command::Stop).unwrap();
    world.settle(LANE);
    assert!(matches!(world.run(AskTeam(question(false))), Err(Rejection::LaneDown { .. })));

    let person = Caller { session: None, actor: Actor::Person, ..web() };
    assert!(
        world.run(AskTeam(NewQuestion { caller: person, ..question(false) })).unwrap_err().is_transient()
    );
    assert_eq!((world.commits.len(), world.bench(LANE).state()), (1, State::Stopped));
}

#[test]
fn a_lane_with_several_conversations_stays_to_say_so_and_only_the_first_lane_continues_one() {
    let mut world = World::new();
    (world.team.continue_setting, world.conversations) = (Some("true".into()), conversations(&["a", "b"]));
    assert!(matches!(world.run(AskTeam(question(false))), Err(Rejection::SeveralConversations(_))));
    assert_eq!(world.bench(LANE).session.health(), Health::Degraded);

    world.conversations.truncate(1);
    world.run(AskTeam(question(false))).unwrap();
    assert_eq!(world.last_commit(), ["step web->api", "took over", "step web->api"]);
    assert_eq!(world.bench(LANE).session.conversation(), conversations(&["a"]).first());

    world.delete(LANE).unwrap();
    world.run(AskTeam(question(false))).unwrap();
    assert_eq!(world.bench(LANE).session.conversation(), None);
}

#[test]
fn new_arguments_bring_one_new_process_even_if_a_daemon_died_after_saving_them() {
    for in_launch_settings in [true, false] {
        let mut world = World::new();
        world.ask(true);
        world.arguments = ArgumentChange { in_launch_settings, in_last_run: true };
        world.ask(true);
        assert_eq!(world.last_commit().contains(&"settings".to_owned()), in_launch_settings);
        assert_eq!(world.bench(LANE).run(), 1, "its turn isn't cut");

        world.bench(LANE).step(vec![Input::Loaded]).unwrap();
        world.bench(LANE).finish_turn("Because.");
        world.settle(LANE);
        world.arguments = ArgumentChange::default();
        world.bench(LANE).finish_turn("Because.");
        world.ask(true);
        assert_eq!(world.bench(LANE).run(), 2);
        assert_eq!(world.bench(LANE).statuses(), ["answered", "answered", "received"]);
    }
}

#[test]
fn a_reboot_is_completed_wherever_its_daemon_is_replaced() {
    for moves_before_the_crash in 0..4 {
        let mut world = World::new();
        world.ask(false);
        let Ok(LaneProgress::Retiring { successor, .. }) = world.control(LaneAction::Reboot) else {
            panic!()
        };
        assert_eq!(world.last_commit(), ["settings", "step web->api"]);
        (0..moves_before_the_crash).for_each(|_| oblige(world.bench(LANE)));

        world.bench(LANE).effects.clear();
        world.bench(LANE).step(vec![Input::Loaded]).unwrap();
        assert!(world.run(AskTeam(question(false))).unwrap_err().is_transient());
        world.settle(LANE);
        assert_eq!(world.bench(LANE).count(&Effect::Forget), 1);
        world.delete(LANE).unwrap();

        assert_eq!(world.last_commit(), ["step web", "delete", "step web->api", "step web->api"]);
        assert_eq!(Some(world.bench(LANE).session.id.clone()), successor);
        world.settle(LANE);
        assert_eq!((world.bench(LANE).state(), world.replies().len()), (State::Idle, 1));
    }
}

#[test]
fn a_late_reply_does_not_wake_a_lane_that_is_being_removed() {
    let mut world = World::new();
    world.ask(true);
    world.control(LaneAction::Remove).unwrap();
    let sender = Sender::Team("db".into());
    let reply = Relayed { text: "Late.".into(), key: None, sender, chain: Vec::new(), remote_origin: None };
    world.bench(LANE).command(Command::Reply(reply)).unwrap();
    world.settle(LANE);
    assert_eq!((world.bench(LANE).run(), world.bench(LANE).count(&Effect::Forget)), (1, 1));
    assert_eq!(world.delete(LANE).unwrap().removal().unwrap().by, web().actor);
    assert_eq!(world.names(), ["web"]);
}

#[test]
fn a_reboot_that_could_not_start_the_new_lane_leaves_the_old_one() {
    let mut world = World::new();
    world.ask(true);
    world.launch_error = Some(Rejection::Reported(RejectionKind::Invalid, "no such program".into()));
    assert_eq!(world.control(LaneAction::Reboot).err(), world.launch_error);
    assert_eq!((world.commits.len(), world.bench(LANE).state()), (1, State::Working));
}

#[test]
fn a_reboot_whose_launch_settings_were_lost_ends_with_a_notice() {
    let mut world = World::new();
    world.ask(true);
    world.control(LaneAction::Reboot).unwrap();
    world.settle(LANE);
    world.lose_drafts();
    world.delete(LANE).unwrap();
    assert_eq!(world.last_commit(), ["delete", "notice"]);
}

#[test]
fn only_force_puts_a_busy_lane_to_sleep() {
    let mut world = World::new();
    assert_eq!(world.control(LaneAction::Sleep { force: true }), Ok(LaneProgress::Absent));
    let lane = world.ask(true).lane.unwrap();
    assert!(world.control(LaneAction::Sleep { force: false }).is_err());
    assert_eq!(world.control(LaneAction::Sleep { force: true }), Ok(LaneProgress::Cancelling(lane.clone())));
    world.settle(LANE);
    assert_eq!(world.control(LaneAction::Sleep { force: true }), Ok(LaneProgress::Unchanged(lane)));
}

#[test]
fn an_ask_that_is_rejected_still_saves_its_teams_new_arguments() {
    let mut world = World::new();
    world.ask(false);
    world.bench(LANE).command(Command::Stop).unwrap();
    world.settle(LANE);
    world.arguments = ArgumentChange { in_launch_settings: true, in_last_run: true };
    assert!(matches!(world.run(AskTeam(question(false))), Err(Rejection::LaneDown { .. })));
    assert_eq!(world.last_commit(), ["settings", "step web->api"]);
}

#[test]
fn a_stop_during_a_reboot_starts_no_new_lane() {
    let mut world = World::new();
    world.ask(true);
    world.control(LaneAction::Reboot).unwrap();
    world.bench(LANE).command(Command::Stop).unwrap();
    world.settle(LANE);
    world.delete(LANE).unwrap();
    assert_eq!(world.names(), ["web"]);
}
