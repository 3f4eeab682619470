use dogwatch_core::*;

use crate::bench::*;

const RM: Command = Command::Remove(WorktreeOrder::RemoveIfClean);

fn asleep_in_worktree() -> Bench {
    let mut bench = Bench::idle();
    bench.in_worktree("/code/api");
    bench.command(Command::Sleep).unwrap();
    bench.tidy_up(&resumable());
    bench
}

fn message() -> Command {
    Command::Send { text: "go on".into(), attachments: Vec::new(), key: None, sender: Sender::Person }
}

fn report(bench: &mut Bench, outcome: WorktreeOutcome) {
    bench.step(vec![Input::Worktree(outcome)]).unwrap();
}

/// Has another session begin to remove the worktree at `/code/api`.
fn let_neighbour_remove(bench: &mut Bench) {
    let mut neighbour = asleep_in_worktree();
    neighbour.command(RM).unwrap();
    bench.host.summaries.insert(SessionId("neighbour".into()), neighbour.session.summary());
}

#[test]
fn of_a_removal_and_a_launch_the_later_one_is_refused() {
    for launch in [message(), Command::Wake, Command::Resume, Command::Restart] {
        let mut bench = asleep_in_worktree();
        bench.command(RM).unwrap();
        assert_eq!(bench.command(launch.clone()), Err(Refusal::BeingRemoved));

        let mut bench = asleep_in_worktree();
        bench.command(launch).unwrap();
        assert_eq!(bench.command(RM), Err(Refusal::Running));
    }
}

#[test]
fn a_new_daemon_takes_up_a_removal_at_either_stage() {
    let mut bench = asleep_in_worktree();
    let counts = |bench: &Bench| [Effect::RemoveWorktree, Effect::Forget].map(|effect| bench.count(&effect));
    bench.command(RM).unwrap();
    bench.command(RM).unwrap();
    assert_eq!(bench.command(Command::Remove(WorktreeOrder::Keep)), Err(Refusal::BeingRemoved));
    assert_eq!(counts(&bench), [1, 0]);
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!(counts(&bench), [2, 0]);

    report(&mut bench, WorktreeOutcome::Removed(SavedWork::default()));
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!(counts(&bench), [2, 2]);
    assert_eq!(bench.command(message()), Err(Refusal::BeingRemoved));
}

#[test]
fn a_removal_that_is_called_off_leaves_the_session_as_it_was() {
    let mut bench = asleep_in_worktree();
    let before = bench.session.clone();
    bench.command(RM).unwrap();
    report(&mut bench, WorktreeOutcome::Kept("it has 1 unpushed commit".into()));
    assert_eq!((&bench.session, bench.count(&Effect::Forget)), (&before, 0));
}

#[test]
fn a_resume_that_falls_due_waits_for_any_removal_of_the_worktree() {
    for is_own in [true, false] {
        let mut bench = Bench::idle();
        bench.in_worktree("/code/api");
        // The first resume has no pause before it.
        bench.crash();
        bench.come_back();
        bench.crash();
        if is_own {
            bench.command(RM).unwrap()
        } else {
            let_neighbour_remove(&mut bench)
        }
        bench.pass(minutes(10));
        bench.tidy_up(&resumable());
        assert_eq!((bench.run(), bench.depends_on_peers), (2, !is_own));

        bench.host.summaries.clear();
        let called_off = is_own.then(|| Input::Worktree(WorktreeOutcome::Kept("it is locked".into())));
        bench.step(Vec::from_iter(called_off)).unwrap();
        bench.tidy_up(&resumable());
        assert_eq!(bench.run(), 3);
    }
}

#[test]
fn no_other_session_starts_in_a_worktree_that_is_being_removed() {
    let mut bench = asleep_in_worktree();
    let_neighbour_remove(&mut bench);
    assert_eq!(bench.command(message()), Err(Refusal::WorktreeBeingRemoved));

    for (directory, created) in
        [("/code/api/src", Err(Refusal::WorktreeBeingRemoved)), ("/code/api-2", Ok(()))]
    {
        let mut bench = Bench::unborn();
        bench.session.spec.cwd = directory.into();
        let_neighbour_remove(&mut bench);
        assert_eq!(bench.step(vec![Input::Created]), created);
    }
}
