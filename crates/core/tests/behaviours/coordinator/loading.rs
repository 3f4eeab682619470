use dogwatch_core::*;

use super::world::*;
use crate::bench::*;

fn record(id: &SessionId, was_found: bool) -> SessionRecord {
    let Session { spec, created_at, .. } = Bench::unborn().session;
    let (id, name, options) = (id.clone(), "web".into(), SessionOptions::default());
    SessionRecord {
        id,
        name,
        created_at,
        spec,
        options,
        account: None,
        lane: None,
        was_found,
        worktree: None,
    }
}

fn run(number: u32, is_claimed: bool) -> RunRecord {
    RunRecord { number: RunNumber(number), is_claimed, holder: is_claimed.then(|| process(number)) }
}

fn fate(world: &World, id: &SessionId, was_found: bool, runs: &[RunRecord]) -> FolderFate {
    let sessions = world.benches.iter().map(|bench| &bench.session);
    judge_folder(id, Some(record(id, was_found)), runs, sessions, world.now)
}

#[test]
fn a_folder_without_a_row_is_a_session_again_only_if_a_holder_claimed_a_run_of_it() {
    let (world, id) = (World::new(), SessionId("lost".into()));
    let runs = [run(3, false), run(2, true)];
    let FolderFate::Rebuild(session) = fate(&world, &id, false, &runs) else { panic!() };
    assert_eq!(
        (&*session.name, session.run.number, &session.run.holder),
        ("web-2", RunNumber(2), &Some(process(2)))
    );

    assert_eq!(fate(&world, &id, true, &runs), FolderFate::Remove);
    assert_eq!(fate(&world, &id, false, &runs[..1]), FolderFate::Leave);
    assert_eq!(fate(&world, &id, false, &[]), FolderFate::Remove);
}

#[test]
fn the_folder_of_a_rebooting_lanes_successor_is_kept() {
    let mut world = World::new();
    world.ask(true);
    let Ok(LaneProgress::Retiring { successor: Some(id), .. }) = world.control(LaneAction::Reboot) else {
        panic!()
    };
    assert_eq!(fate(&world, &id, false, &[]), FolderFate::Leave);
}
