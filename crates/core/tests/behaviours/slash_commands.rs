use dogwatch_core::*;

use crate::bench::*;

impl Bench {
    /// Returns once the command has been written.
    fn write_command(&mut self) -> MessageId {
        self.write_command_as("/it")
    }

    fn write_command_as(&mut self, text: &str) -> MessageId {
        self.command(Command::SendCommand { text: text.into(), key: None }).unwrap();
        let (write, id) = self.prompts().pop().unwrap();
        self.see([Fact::Wrote(write)]);
        id
    }
}

fn ran(id: MessageId) -> Fact {
    Fact::CommandEnded(id, CommandOutcome::Ran("output".into()))
}

#[test]
fn a_command_without_a_turn_leaves_a_done_task_alone() {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench.mark(WorkStatus::Done, Sender::Person);
    bench.finish_turn("finished");
    let id = bench.write_command();
    bench.see([says(Source::Status, Activity::Working), ran(id), says(Source::Status, Activity::Idle)]);
    bench.pass(minutes(60));
    assert_eq!((bench.statuses(), bench.state()), (vec!["answered"; 2], State::Idle));
    assert_eq!(bench.ledger[1].reply.as_deref(), Some("output"));
    assert_eq!((bench.session.task(), bench.session.owed_work()), (WorkStatus::Done, None));
}

#[test]
fn a_turn_that_follows_a_commands_output_is_that_commands() {
    let mut bench = Bench::idle();
    let id = bench.write_command();
    bench.see([says(Source::Status, Activity::Working), ran(id), Fact::Saved(Saved::Step { in_tool: true })]);
    assert_eq!(bench.statuses(), ["received"]);
    bench.finish_turn("reached");
    assert_eq!((bench.statuses(), bench.ledger[0].reply.as_deref()), (vec!["answered"], Some("reached")));
}

#[test]
fn a_command_is_never_written_twice_and_holds_up_nothing() {
    let silence: fn(&mut Bench) = |bench| bench.pass(minutes(1));
    let crash: fn(&mut Bench) = |bench| {
        bench.crash();
        bench.pass(minutes(1));
        bench.tidy_up(&resumable());
        bench.come_back();
    };
    for fault in [silence, crash] {
        let mut bench = Bench::idle();
        let command = bench.write_command();
        bench.pass(seconds(10));
        let next = bench.send("next");
        fault(&mut bench);
        assert_eq!(bench.statuses(), ["unconfirmed", "sent"]);
        assert_eq!(Vec::from_iter(bench.prompts().into_iter().map(|(_, id)| id)), [command, next]);
    }
}

#[test]
fn a_prompt_that_the_agent_drops_is_not_repeated_as_text() {
    let mut bench = Bench::idle();
    let id = bench.write_command();
    bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Receipt(id))]);
    bench.see([Fact::Saved(Saved::Withdrawn)]);
    bench.fail_turn(Fault::Transient, None);
    bench.pass(minutes(10));
    assert_eq!(bench.statuses()[0], "failed");
    assert_eq!(bench.ledger.iter().filter(|message| message.text.contains("/it")).count(), 1);
}

#[test]
fn a_dialog_that_leaves_no_record_is_its_commands_receipt() {
    let mut bench = Bench::idle();
    bench.write_command();
    bench.see([says(Source::Status, Activity::Waiting(Need::Dialog))]);
    bench.pass(minutes(10));
    assert_eq!(
        (bench.verdict(), bench.statuses()),
        ((State::NeedsInput, Some(Reason::Dialog)), vec!["sent"])
    );
    bench.see([says(Source::Status, Activity::Idle)]);
    bench.pass(seconds(3));
    assert_eq!(bench.statuses(), ["answered"]);
}

#[test]
fn a_clean_exit_is_the_persons_only_after_a_command_that_ends_the_agent() {
    for (text, mode, expected) in [
        ("/exit", Mode::Terminal, (1, "answered")),
        ("/quit now", Mode::Terminal, (1, "answered")),
        ("/compact", Mode::Terminal, (2, "unconfirmed")),
        ("/exit-plan", Mode::Terminal, (2, "unconfirmed")),
        ("/exit", Mode::Headless, (2, "unconfirmed")),
    ] {
        let mut bench = Bench::idle();
        bench.session.spec.mode = mode;
        bench.write_command_as(text);
        bench.pass(seconds(15));
        bench.see([Fact::Exited(Exit { code: Some(0), ..Exit::default() }, Occupancy::default())]);
        bench.tidy_up(&resumable());
        bench.pass(minutes(1));
        bench.tidy_up(&resumable());
        assert_eq!((bench.run(), bench.statuses()[0]), expected, "{text}");
        assert_eq!(bench.verdict() == (State::Stopped, Some(Reason::Left)), bench.run() == 1);
    }
}

#[test]
fn a_person_who_leaves_during_a_command_is_not_told_that_it_ran() {
    let mut bench = Bench::idle();
    bench.write_command_as("/compact");
    bench.see([Fact::Leaving, Fact::Exited(Exit::default(), Occupancy::default())]);
    bench.tidy_up(&resumable());
    assert_eq!((bench.state(), bench.statuses()), (State::Stopped, vec!["unconfirmed"]));
}

#[test]
fn a_person_hears_of_a_command_that_fails_after_the_task_is_done() {
    let mut bench = Bench::idle();
    bench.mark(WorkStatus::Done, Sender::Person);
    let id = bench.write_command();
    bench.see([Fact::CommandEnded(id, CommandOutcome::Failed("no such command".into()))]);
    assert!(bench.session.needs_person());
    assert_eq!(bench.told.last(), Some(&"has failed to answer a message"));
}

#[test]
fn unfinished_work_calls_for_a_person_until_a_command_starts_a_turn() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Other, None);
    let id = bench.write_command();
    bench.see([ran(id)]);
    assert_eq!(bench.statuses(), ["failed", "answered"]);
    assert!(bench.session.unfinished().is_some() && bench.session.needs_person());

    let id = bench.write_command();
    bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Receipt(id))]);
    assert_eq!(bench.session.unfinished(), None);
}
