use std::path::Path;

use dogwatch_core::*;

use crate::bench::*;

const TREE: &str = "/code/api";

fn after(command: Command) -> Session {
    let mut bench = Bench::idle();
    bench.command(command).unwrap();
    bench.tidy_up(&resumable());
    bench.session
}

/// After a merge, and at `rm`.
fn keeps(session: &Session, owner: &Session, tree: &str) -> [bool; 2] {
    [RemovalTrigger::Merge, RemovalTrigger::Rm]
        .map(|occasion| session.keeps_worktree_of(owner, Path::new(tree), occasion))
}

#[test]
fn another_session_keeps_a_worktree_while_it_runs_there_or_will_need_it() {
    let mut owner = after(Command::Stop);
    owner.id = SessionId("owner".into());
    let running = Bench::idle().session;
    assert_eq!(keeps(&running, &owner, TREE), [true, true]);
    assert_eq!(keeps(&running, &owner, "/code/ap"), [false, false]);
    assert_eq!(keeps(&after(Command::Sleep), &owner, TREE), [true, false]);

    let stopped = after(Command::Stop);
    assert_eq!(keeps(&stopped, &owner, TREE), [false, false]);
    let stopped = stopped.with_worktree(Some(TREE.into()));
    assert_eq!(keeps(&stopped, &owner, TREE), [false, true]);
}

#[test]
fn an_owner_that_runs_again_keeps_its_worktree_from_a_merge_but_not_from_rm() {
    let (running, stopped) = (Bench::idle().session, after(Command::Stop));
    assert_eq!(keeps(&running, &running, TREE), [true, false]);
    assert_eq!(keeps(&stopped, &stopped, TREE), [false, false]);
}

#[test]
fn a_worktree_goes_to_a_new_session_only_once_the_last_one_is_stopped() {
    let is_taken = |session: Session, tree| session.is_working_in(Path::new(tree));
    assert!(is_taken(Bench::idle().session, TREE) && is_taken(after(Command::Sleep), TREE));
    assert!(!is_taken(after(Command::Stop), TREE) && !is_taken(Bench::idle().session, "/code/ap"));
}
