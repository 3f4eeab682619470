use dogwatch_core::*;

use crate::bench::*;

fn agent() -> Sender {
    Sender::Session("api".into())
}

fn until_done() -> Bench {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench
}

#[test]
fn a_transient_error_is_continued_with_backoff_until_max_continues() {
    let mut bench = Bench::working();
    for (sent, pause) in [(1, 2), (2, 4), (3, 8)] {
        bench.fail_turn(Fault::Transient, None);
        bench.pass(seconds(pause - 1));
        assert_eq!(bench.prompts().len(), sent);
        bench.pass(seconds(1));
        bench.take_prompt();
    }
    bench.fail_turn(Fault::Transient, None);
    assert_eq!((bench.prompts().len(), bench.skips(), bench.wake_at), (4, vec![Guard::ContinueCap], None));
    assert_eq!((bench.statuses()[0], bench.session.needs_person()), ("failed", true));

    bench.send("again");
    bench.take_prompt();
    bench.finish_turn("done");
    assert_eq!((bench.session.prompting().continues, bench.session.needs_person()), (0, false));
}

#[test]
fn an_error_that_would_only_repeat_gets_no_prompt() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Other, None);
    assert_eq!((bench.statuses(), bench.wake_at, bench.session.needs_person()), (vec!["failed"], None, true));
}

#[test]
fn a_parked_task_or_a_switch_stops_every_kind_of_automatic_prompt() {
    let cuts: [fn(&mut Bench); 3] = [
        |bench| bench.fail_turn(Fault::Transient, None),
        |bench| bench.fail_turn(Fault::UsageLimit, None),
        |bench| {
            bench.crash();
            bench.come_back();
        },
    ];
    type Bar = (fn(&mut Bench), Guard);
    let bars: [Bar; 5] = [
        (|bench| bench.mark(WorkStatus::Done, agent()), Guard::Parked),
        (|bench| bench.mark(WorkStatus::AgentReview, Sender::Person), Guard::Parked),
        (|bench| bench.mark(WorkStatus::Blocked, agent()), Guard::Parked),
        (|bench| bench.policy.prompt = Switch::Off, Guard::AutoOff),
        (|bench| bench.policy.prompt = Switch::DryRun, Guard::DryRun),
    ];
    for (cut, (bar, guard)) in cuts.into_iter().flat_map(|cut| bars.map(|bar| (cut, bar))) {
        let mut bench = until_done();
        bar(&mut bench);
        cut(&mut bench);
        bench.pass(minutes(600));
        assert_eq!((bench.state(), bench.prompts().len(), bench.skips()), (State::Idle, 1, vec![guard]));
    }
}

#[test]
fn parking_during_the_wait_counts_too() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
    bench.mark(WorkStatus::Done, Sender::Person);
    bench.pass(minutes(600));
    assert_eq!((bench.state(), bench.prompts().len()), (State::Idle, 1));
}

#[test]
fn auto_off_holds_the_prompt_until_auto_on() {
    let mut bench = Bench::working();
    bench.command(Command::Auto(false)).unwrap();
    bench.fail_turn(Fault::Transient, None);
    bench.pass(minutes(600));
    assert_eq!((bench.prompts().len(), bench.skips()), (1, vec![Guard::AutoOff]));
    bench.command(Command::Auto(true)).unwrap();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation]);
}

#[test]
fn until_done_nudges_up_to_max_nudges_and_says_how_to_stop_it() {
    let mut bench = until_done();
    for _ in 0..10 {
        bench.finish_turn("a little more");
        bench.pass(minutes(9));
        bench.see([Fact::PromptBox(PromptBox::Clear)]);
        bench.take_prompt();
    }
    bench.finish_turn("a little more");
    assert_eq!(bench.senders()[1..], vec![Sender::Nudge; 10]);
    assert_eq!(
        (bench.skips(), bench.wake_at, bench.session.needs_person()),
        (vec![Guard::NudgeCap], None, true)
    );
    assert!(bench.ledger[1].text.contains("`dogwatch mark done`"));
}

#[test]
fn only_the_last_line_of_a_reply_marks_the_task() {
    let cases = [
        ("All green.\n\n`dogwatch mark done`\n", WorkStatus::Done),
        ("I need a key.\n```\n$ dogwatch mark blocked --note key\n```", WorkStatus::Blocked),
        ("dogwatch mark done\nis what I will run later", WorkStatus::InProgress),
        ("I won't run dogwatch mark done", WorkStatus::InProgress),
    ];
    for (reply, task) in cases {
        let mut bench = until_done();
        bench.finish_turn(reply);
        assert_eq!(
            (bench.session.task(), bench.prompts().len() == 2),
            (task, task == WorkStatus::InProgress),
            "{reply}"
        );
        assert_eq!(bench.session.needs_person(), task == WorkStatus::Blocked);
    }
}

#[test]
fn no_nudge_follows_a_persons_interrupt_or_goes_before_a_message_or_background_work() {
    let mut bench = until_done();
    bench.command(Command::Interrupt).unwrap();
    bench.end_turn(TurnEnd::Interrupted);
    bench.pass(minutes(60));
    assert_eq!((bench.prompts().len(), bench.wake_at), (1, None));

    let mut bench = until_done();
    bench.send("second");
    bench.finish_turn("done");
    bench.take_prompt();
    bench.see([Fact::Background(true)]);
    bench.finish_turn("the tests are running");
    bench.pass(minutes(44));
    assert_eq!(bench.senders(), [Sender::Person, Sender::Person]);
}

#[test]
fn a_persons_new_prompt_reopens_the_task_unless_they_parked_it_later() {
    for (by, task) in [(agent(), WorkStatus::InProgress), (Sender::Person, WorkStatus::Done)] {
        let mut bench = Bench::working();
        bench.send("second");
        bench.pass(seconds(1));
        bench.mark(WorkStatus::Done, by);
        bench.finish_turn("done");
        bench.take_prompt();
        assert_eq!(bench.session.task(), task);
        bench.see([Fact::Saved(Saved::Prompt)]);
        assert_eq!(bench.session.task(), WorkStatus::InProgress);
    }
}

#[test]
fn a_turn_that_began_by_itself_can_mark_the_task_too() {
    let mut bench = until_done();
    bench.see([Fact::Background(true)]);
    bench.finish_turn("the tests are running");
    bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Step { in_tool: false })]);
    bench.finish_turn("dogwatch mark done");
    assert_eq!(bench.session.task(), WorkStatus::Done);
}

#[test]
fn a_nudge_that_is_never_sent_costs_nothing() {
    let mut bench = until_done();
    bench.policy.prompt = Switch::DryRun;
    bench.finish_turn("done");
    assert_eq!((bench.skips(), bench.session.prompting().nudges), (vec![Guard::DryRun], 0));
}

#[test]
fn a_pause_keeps_the_host_awake_and_a_draft_in_the_way_calls_a_person() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Transient, None);
    assert_eq!((bench.session.summary().is_busy, bench.session.needs_person()), (true, false));
    bench.see([Fact::PromptBox(PromptBox::Draft)]);
    assert_eq!((bench.session.summary().is_busy, bench.session.needs_person()), (false, true));
}

#[test]
fn resume_and_restart_take_up_work_that_the_cap_left_unfinished() {
    for command in [Command::Resume, Command::Restart] {
        let mut bench = Bench::working();
        bench.set("/prompting/continues", 3);
        bench.fail_turn(Fault::Transient, None);
        bench.command(command).unwrap();
        bench.tidy_up(&resumable());
        bench.come_back();
        assert_eq!(
            (bench.senders(), bench.session.needs_person()),
            (vec![Sender::Person, Sender::Continuation], false)
        );
    }
}

#[test]
fn a_mark_that_is_heard_before_the_receipt_of_its_prompt_stands() {
    for (is_taken_first, task) in [(true, WorkStatus::Done), (false, WorkStatus::InProgress)] {
        let mut bench = Bench::idle();
        let (id, sent_at) = (bench.send("finish it"), bench.now);
        bench.pass(seconds(1));
        bench.mark(WorkStatus::Done, agent());
        bench.pass(seconds(1));
        let at = if is_taken_first { sent_at } else { bench.now };
        let fact = Fact::Saved(Saved::Receipt(id));
        bench.step(vec![Input::Observed(Observation { run: bench.session.run.number, at, fact })]).unwrap();
        assert_eq!(bench.session.task(), task);
    }
}
