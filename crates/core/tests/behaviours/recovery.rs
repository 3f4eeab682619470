use std::time::Duration;

use dogwatch_core::*;

use crate::bench::*;

fn reorientations(bench: &Bench) -> usize {
    bench.ledger.iter().filter(|message| message.sender == Sender::Reorientation).count()
}

#[test]
fn a_cut_turn_gets_one_reorientation_ahead_of_the_queue_and_its_reply() {
    let mut bench = Bench::working();
    bench.send("second");
    bench.crash();
    bench.come_back();
    // It dies again before it has saved the prompt.
    bench.crash();
    bench.pass(seconds(2));
    bench.tidy_up(&resumable());
    bench.come_back();
    assert_eq!((bench.statuses(), reorientations(&bench)), (vec!["received", "queued", "sent"], 1));

    bench.take_prompt();
    bench.finish_turn("carried on");
    assert_eq!(bench.statuses(), ["answered", "sent", "answered"]);
    assert_eq!(bench.ledger[0].reply.as_deref(), Some("carried on"));
}

#[test]
fn a_turn_that_was_over_gets_no_prompt() {
    let mut finished_unseen = Bench::working();
    finished_unseen.see([killed(), Fact::Saved(Saved::End(TurnEnd::Completed))]);
    let mut withdrawn = Bench::working();
    withdrawn.see([says(Source::Status, Activity::Idle)]);
    withdrawn.pass(seconds(1));
    for mut bench in [Bench::idle(), finished_unseen, withdrawn] {
        bench.crash();
        assert_eq!((bench.run(), reorientations(&bench)), (2, 0));
    }
}

#[test]
fn a_turn_that_began_and_was_cut_while_the_daemon_was_away_gets_its_prompt() {
    let mut bench = Bench::idle();
    bench.pass(seconds(60));
    bench.see([Fact::Saved(Saved::Prompt), Fact::Probed(Probe { agent: Presence::Rebooted, ..alive() })]);
    bench.tidy_up(&resumable());
    assert!(bench.ledger[0].text.contains("the machine restarted"));
}

#[test]
fn a_person_who_goes_on_first_cancels_the_reorientation() {
    let mut bench = Bench::working();
    bench.crash();
    bench.started();
    bench.see([Fact::Saved(Saved::Prompt)]);
    assert_eq!(bench.statuses(), ["failed", "cancelled"]);
}

#[test]
fn attempts_back_off_and_run_out() {
    let mut bench = Bench::idle();
    for (pause, run) in [(0, 2), (2000, 3), (4000, 4)] {
        bench.crash();
        if pause > 0 {
            bench.pass(Duration::from_millis(pause - 1));
            assert_eq!(bench.state(), State::Dead);
            assert_eq!(bench.session.next(&bench.policy).at, bench.wake_at);
            bench.pass(Duration::from_millis(1));
            bench.tidy_up(&resumable());
        }
        assert_eq!(bench.run(), run);
        bench.come_back();
    }
    bench.crash();
    assert_eq!((bench.verdict(), bench.wake_at), ((State::Failed, Some(Reason::RetryCap)), None));
    assert_eq!(bench.skips(), [Guard::RetryCap]);
}

#[test]
fn a_stable_run_refills_the_attempts() {
    let mut bench = Bench::idle();
    for run in 2..10 {
        bench.crash();
        assert_eq!(bench.run(), run);
        bench.come_back();
        bench.pass(bench.policy.stable_after);
    }
}

#[test]
fn each_guard_names_itself_once_and_a_person_overrides_it() {
    let cases = [
        (Policy { resume: Switch::Off, ..Policy::default() }, Guard::AutoOff),
        (Policy { resume: Switch::DryRun, ..Policy::default() }, Guard::DryRun),
        (Policy { exclude: vec!["/code/".into()], ..Policy::default() }, Guard::ExcludedDirectory),
        (Policy { window: seconds(1), ..Policy::default() }, Guard::OutsideWindow),
    ];
    for (policy, guard) in cases {
        let mut bench = Bench { policy, ..Bench::idle() };
        bench.see([killed()]);
        bench.pass(seconds(2));
        bench.tidy_up(&resumable());
        bench.step(vec![Input::Loaded]).unwrap();
        assert_eq!((bench.state(), bench.skips()), (State::Dead, vec![guard]));
        bench.command(Command::Resume).unwrap();
        bench.tidy_up(&resumable());
        assert_eq!(bench.run(), 2);
    }
}

#[test]
fn no_run_starts_while_a_process_of_the_last_may_be_left() {
    let mut bench = Bench::idle();
    bench.see([killed()]);
    bench.see([Fact::Cleared(Err("process 7 would not end".into())), Fact::Inspected(Ok(resumable()))]);
    assert_eq!((bench.state(), bench.run()), (State::Detecting, 1));
    bench.pass(seconds(1));
    bench.tidy_up(&resumable());
    assert_eq!(bench.run(), 2);
}

#[test]
fn a_run_that_finds_it_came_second_gives_way_and_one_that_came_first_does_not() {
    let rival = |pid| {
        Fact::Probed(Probe {
            occupancy: Occupancy { rival: Some(process(pid)), last_write: None },
            ..alive()
        })
    };
    for (pid, gives_way) in [(7, true), (7000, false)] {
        let mut bench = Bench::starting();
        bench.send("held");
        bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]);
        bench.see([rival(pid)]);
        assert_eq!((bench.count(&Effect::Clear) == 1, bench.statuses()), (gives_way, vec!["queued"]));
    }
}

#[test]
fn a_conversation_never_starts_again_empty() {
    let nothing = Inspection { resumable: false, ..resumable() };
    let (mut unused, mut used) = (Bench::idle(), Bench::working());
    for bench in [&mut unused, &mut used] {
        bench.see([killed()]);
        bench.tidy_up(&nothing);
    }
    assert_eq!((unused.run(), unused.session.run.resumes), (2, false));
    assert_eq!(used.verdict(), (State::Failed, Some(Reason::TranscriptGone)));
}

#[test]
fn work_that_outlasts_its_turn_counts_as_cut() {
    for (outlasts_by, expected) in [(0, 0), (2, 1)] {
        let mut bench = Bench::working();
        bench.see([Fact::Saved(Saved::End(TurnEnd::Completed))]);
        bench.pass(seconds(outlasts_by));
        bench.crash();
        assert_eq!(reorientations(&bench), expected);
    }
}

#[test]
fn a_turn_that_a_person_had_just_interrupted_is_not_taken_up_again() {
    let mut bench = Bench::working();
    bench.command(Command::Interrupt).unwrap();
    bench.crash();
    assert_eq!(bench.statuses(), ["cancelled"]);
}

#[test]
fn an_interrupt_on_the_way_out_is_a_cut_and_one_that_left_it_idle_is_not() {
    for (went_idle, expected) in [(false, 1), (true, 0)] {
        let mut bench = Bench::working();
        match went_idle {
            true => bench.end_turn(TurnEnd::Interrupted),
            false => bench.see([Fact::Saved(Saved::End(TurnEnd::Interrupted))]),
        }
        bench.see([Fact::Exited(Exit { code: Some(0), ..Exit::default() }, Occupancy::default())]);
        bench.tidy_up(&resumable());
        assert_eq!(reorientations(&bench), expected);
    }
}

#[test]
fn a_persons_interrupt_stands_though_a_subagent_keeps_the_agent_from_going_idle() {
    for by_command in [false, true] {
        let mut bench = Bench::working();
        if by_command {
            bench.command(Command::Interrupt).unwrap();
        }
        bench.see([Fact::Saved(Saved::End(TurnEnd::Interrupted))]);
        bench.pass(seconds(if by_command { 0 } else { 3 }));
        bench.command(Command::Restart).unwrap();
        bench.tidy_up(&resumable());
        assert_eq!(bench.statuses(), ["cancelled"]);
    }
}

#[test]
fn a_continuation_with_a_dropped_prompts_words_remembers_its_tools_across_a_crash() {
    for (was_dropped, in_tool) in [(true, true), (true, false), (false, true)] {
        let mut bench = Bench::working();
        bench.see([Fact::Saved(Saved::Step { in_tool })]);
        bench.see(was_dropped.then_some(Fact::Saved(Saved::Withdrawn)));
        bench.fail_turn(Fault::Transient, None);
        bench.crash();
        let continuation = bench.session.next_message().unwrap();
        assert_eq!(&*continuation.text == "first", was_dropped);
        assert_eq!(continuation.has_used_tools, was_dropped && in_tool);
    }
}

#[test]
fn a_dropped_prompt_is_sent_again_with_its_files() {
    let mut bench = Bench::idle();
    let file = AttachedFile { id: "1".into(), name: "a".into(), size: 1, path: "/a".into(), inline: None };
    let (text, attachments) = ("see".to_owned(), vec![file.clone()]);
    bench.command(Command::Send { text, attachments, key: None, sender: Sender::Person }).unwrap();
    bench.take_prompt();
    bench.see([Fact::Saved(Saved::Withdrawn)]);
    bench.fail_turn(Fault::Transient, None);
    let continuation = bench.session.next_message().unwrap();
    assert_eq!((&continuation.sender, &continuation.attachments), (&Sender::Continuation, &vec![file]));
    assert_eq!(continuation.shown_text(), "see\n\n[Attached: a]");
}

#[test]
fn a_message_is_unconfirmed_once_the_continuation_that_had_its_words_is_lost() {
    for (was_dropped, expected) in [(true, "unconfirmed"), (false, "received")] {
        let mut bench = Bench::working();
        bench.see(was_dropped.then_some(Fact::Saved(Saved::Withdrawn)));
        bench.fail_turn(Fault::Transient, None);
        bench.pass(minutes(1));
        bench.take_prompt();
        let (_, continuation) = bench.prompts().pop().unwrap();
        bench.see([killed(), Fact::Saved(Saved::Lost(continuation))]);
        bench.tidy_up(&resumable());
        assert_eq!(bench.statuses()[..2], [expected, "failed"]);
        assert_eq!(reorientations(&bench), usize::from(!was_dropped));
    }
}

#[test]
fn a_conversation_that_someone_else_has_had_is_resumed_only_on_request() {
    let mut bench = Bench::idle();
    bench.see([killed()]);
    bench.tidy_up(&Inspection {
        occupancy: Occupancy { rival: Some(process(7)), last_write: None },
        ..resumable()
    });
    bench.pass(seconds(1));
    bench.tidy_up(&resumable());
    assert_eq!(
        (bench.state(), bench.skips(), bench.wake_at),
        (State::Dead, vec![Guard::OpenElsewhere], None)
    );
    bench.command(Command::Resume).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!(bench.run(), 2);
}

#[test]
fn a_leftover_that_will_not_end_is_named_and_an_agent_that_will_not_is_a_doubt() {
    let mut bench = Bench::idle();
    bench.command(Command::Restart).unwrap();
    for _ in 0..20 {
        bench.see([Fact::Cleared(Err("process 101 would not end".into()))]);
        bench.pass(seconds(30));
    }
    assert_eq!(
        (bench.state(), bench.session.needs_person(), bench.count(&Effect::Clear)),
        (State::Detecting, true, 21)
    );

    bench.see([Fact::Cleared(Ok(Cleared { ended: 0, survivors: vec![7] }))]);
    bench.tidy_up(&resumable());
    assert!(bench.run() == 2 && bench.events.contains(&Event::Leftovers { count: 0, survivors: vec![7] }));
}
