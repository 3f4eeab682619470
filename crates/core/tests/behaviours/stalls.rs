//! Work that is owed has an owner, and a person is the owner when nothing else is.

use dogwatch_core::*;

use crate::bench::*;

fn owner(bench: &Bench) -> Option<WorkOwner> {
    bench.session.work_owner()
}

fn until_done() -> Bench {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench
}

fn sending_into(fact: Fact) -> Bench {
    let mut bench = Bench::idle();
    bench.see([fact]);
    bench.send("go");
    bench
}

fn without_program() -> Inspection {
    let program = MissingProgram { detail: "agent is not on your PATH".into(), is_looked_up: true };
    Inspection { missing_program: Some(program), ..resumable() }
}

fn pass_without_program(bench: &mut Bench, whole_seconds: u64) {
    for _ in 0..whole_seconds {
        bench.tidy_up(&without_program());
        bench.pass(seconds(1));
    }
    bench.tidy_up(&without_program());
}

#[test]
fn whatever_holds_the_work_a_person_is_told_after_a_minute_with_the_cause_and_the_way_out() {
    let interrupted = || {
        let mut bench = until_done();
        bench.end_turn(TurnEnd::Interrupted);
        bench
    };
    let held = || {
        let mut bench = until_done();
        bench.command(Command::Auto(false)).unwrap();
        bench.finish_turn("so far");
        bench
    };
    let suspended = || {
        let mut bench = Bench::working();
        bench.see([Fact::Suspended(true)]);
        bench
    };
    let never_written = || sending_into(Fact::PromptBox(PromptBox::Clear));
    for (mut bench, detail, command) in [
        (
            sending_into(Fact::PromptBox(PromptBox::Draft)),
            "a message waits, but there is text in",
            "attach api",
        ),
        (sending_into(Fact::PromptBox(PromptBox::Covered)), "its prompt box can't be seen", "attach api"),
        (sending_into(Fact::Frozen), "something has stopped its process", "restart api"),
        (never_written(), "hasn't taken what was sent", "restart api"),
        (suspended(), "it is suspended", "attach api"),
        (interrupted(), "its task is not done, but its turn was interrupted", "send api TEXT"),
        (held(), "automatic prompts are off", "auto on api"),
    ] {
        bench.pass(seconds(59));
        assert_eq!(
            (owner(&bench), bench.session.needs_person()),
            (Some(WorkOwner::Dogwatch), false),
            "{detail}"
        );
        bench.pass(seconds(1));
        assert_eq!((owner(&bench), &bench.told), (Some(WorkOwner::Person), &vec!["has stalled"]), "{detail}");
        let session = &bench.session;
        assert!(session.detail().unwrap().contains(detail), "{:?}", session.detail());
        assert_eq!(session.first_action().command_line(), format!("dogwatch {command}"));
        assert!(session.next(&bench.policy).what.to_string().contains(command));
        assert_eq!((session.attention(), session.summary().is_busy), (Attention::NeedsYou, false));
    }
}

#[test]
fn a_stall_ends_when_the_work_moves_or_is_withdrawn() {
    let ways: [fn(&mut Bench); 2] = [
        |bench| {
            bench.see([Fact::PromptBox(PromptBox::Clear)]);
            bench.take_prompt();
        },
        |bench| bench.command(Command::Unsend(bench.ledger[0].id.clone())).unwrap(),
    ];
    for way in ways {
        let mut bench = sending_into(Fact::PromptBox(PromptBox::Covered));
        bench.pass(minutes(60));
        way(&mut bench);
        assert_eq!((bench.session.needs_person(), bench.told), (false, vec!["has stalled"]));
    }
}

#[test]
fn an_attached_person_is_given_longer_but_not_the_whole_night() {
    for (leaves_after, told_after) in [(120, 180), (600, 300)] {
        let mut bench = sending_into(Fact::PromptBox(PromptBox::Draft));
        bench.see([Fact::Viewed(true)]);
        for second in 1..=told_after {
            assert!(bench.told.is_empty(), "at {second}");
            bench.pass(seconds(1));
            bench.see([Fact::Viewed(second < leaves_after)]);
        }
        assert_eq!(bench.told, ["has stalled"]);
    }
}

#[test]
fn a_long_turn_a_limit_and_a_backoff_are_no_stalls() {
    let mut bench = until_done();
    bench.policy.backoff = minutes(20);
    bench.signs = Some(streaming);
    bench.send("second");
    bench.pass(minutes(120));
    assert_eq!(owner(&bench), Some(WorkOwner::Agent));
    bench.fail_turn(Fault::Transient, None);
    bench.pass(minutes(20));
    bench.take_prompt();
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(300)));
    bench.pass(minutes(300));
    assert_eq!((owner(&bench), bench.told), (Some(WorkOwner::Dogwatch), vec!["has hit a limit"]));
}

#[test]
fn a_stop_ends_the_turn_and_the_task_but_not_the_queue() {
    let mut bench = until_done();
    bench.command(Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    bench.pass(minutes(60));
    assert_eq!((owner(&bench), bench.wake_at), (None, None));
    bench.send("later");
    bench.pass(seconds(10));
    assert_eq!(bench.session.detail().unwrap(), "a message waits, but it is stopped");
}

#[test]
fn a_death_that_is_left_with_work_owed_needs_a_person_and_is_told_once() {
    let mut bench = Bench::working();
    bench.policy.resume = Switch::Off;
    bench.crash();
    bench.pass(minutes(60));
    assert_eq!((bench.session.needs_person(), bench.told), (true, vec!["has died, and is not resumed"]));
}

#[test]
fn a_missing_program_is_waited_for_at_no_cost_and_reported_if_it_stays_away() {
    for (away, told) in [(8, vec![]), (600, vec!["has stalled"])] {
        let mut bench = Bench::idle();
        bench.see([killed()]);
        pass_without_program(&mut bench, away);
        assert_eq!((bench.verdict(), &bench.told), ((State::Dead, Some(Reason::ProgramMissing)), &told));
        assert!(bench.session.next(&bench.policy).what.to_string().contains("resume api --refresh-env"));
        bench.pass(seconds(30));
        bench.tidy_up(&resumable());
        bench.come_back();
        assert_eq!((bench.run(), bench.session.attempts(), bench.session.needs_person()), (2, 1, false));
    }
}

#[test]
fn a_person_who_resumes_without_the_program_hears_at_once() {
    let mut bench = Bench::idle();
    bench.command(Command::Restart).unwrap();
    bench.tidy_up(&without_program());
    assert_eq!(bench.verdict(), (State::Failed, Some(Reason::LaunchFailed)));
    assert!(bench.session.detail().unwrap().contains("--refresh-env"));
}

#[test]
fn a_failed_first_launch_is_tried_again_only_for_a_job() {
    let job = dogwatch_core::JobId { batch: dogwatch_core::BatchId(1), number: 1 };
    for (job, state) in [(None, State::Failed), (Some(job), State::Starting)] {
        let mut bench = Bench::starting();
        bench.session.options.job = job;
        bench.send("the job");
        bench.see([Fact::Exited(Exit { code: Some(1), ..Exit::default() }, Occupancy::default())]);
        bench.tidy_up(&Inspection { resumable: false, ..resumable() });
        assert_eq!((bench.state(), bench.statuses()), (state, vec!["queued"]));
    }
}

#[test]
fn a_half_installed_program_does_not_use_up_the_attempts_in_seconds() {
    let mut bench = Bench::idle();
    bench.crash();
    for _ in 0..30 {
        if bench.state() == State::Starting {
            bench.see([Fact::Exited(Exit { code: Some(127), ..Exit::default() }, Occupancy::default())]);
        }
        bench.pass(seconds(1));
        bench.tidy_up(&resumable());
    }
    assert_eq!((bench.state(), bench.session.attempts()), (State::Dead, 2));
}

#[test]
fn a_message_behind_an_unknown_screen_calls_a_person_as_soon_as_any_other() {
    let mut bench = Bench::idle();
    bench.see([says(Source::Screen, Activity::Unknown), Fact::PromptBox(PromptBox::Unseen)]);
    bench.send("go");
    bench.pass(seconds(61));
    assert_eq!((bench.state(), owner(&bench)), (State::Detecting, Some(WorkOwner::Person)));
    assert_eq!(bench.session.stall_report().unwrap().action.command_line(), "dogwatch attach api");
}
