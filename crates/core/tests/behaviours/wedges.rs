use dogwatch_core::*;

use crate::bench::*;
use crate::pack::Pack;

pub fn watched(signs: fn(u32) -> Progress) -> Bench {
    Bench { signs: Some(signs), ..Bench::working() }
}

pub fn wedged() -> Bench {
    let mut bench = watched(silence);
    until_wedged(&mut bench);
    bench
}

pub fn until_wedged(bench: &mut Bench) {
    while bench.state() != State::Wedged {
        bench.now = bench.wake_at.expect("it is no longer watched");
        bench.tick();
    }
}

fn interrupts(bench: &Bench) -> Vec<WriteId> {
    let interrupt =
        |effect: &Effect| if let Effect::Write(id, Action::Interrupt) = effect { Some(*id) } else { None };
    bench.effects.iter().filter_map(interrupt).collect()
}

pub fn apply_command(bench: &mut Bench) {
    bench.see([Fact::Wrote(*interrupts(bench).last().unwrap())]);
    bench.end_turn(TurnEnd::Interrupted);
}

fn restart(bench: &mut Bench) {
    bench.tidy_up(&resumable());
    bench.come_back();
    bench.take_prompt();
}

fn remedies(bench: &Bench) -> Vec<Remedy> {
    let remedy = |event: &Event| if let Event::Healing { remedy } = event { Some(*remedy) } else { None };
    bench.events.iter().filter_map(remedy).collect()
}

fn health(bench: &Bench) -> Vec<Option<Reason>> {
    let reason = |event: &Event| if let Event::Health { reason, .. } = event { Some(*reason) } else { None };
    bench.events.iter().filter_map(reason).collect()
}

#[test]
fn a_stalled_stream_is_wedged_after_wedge_after_and_is_interrupted_and_continued() {
    let mut bench = watched(silence);
    bench.send("second");
    bench.pass(minutes(6));
    assert_eq!(bench.state(), State::Working);
    bench.pass(seconds(36));
    assert_eq!(bench.verdict(), (State::Wedged, Some(Reason::Stalled)));

    apply_command(&mut bench);
    bench.take_prompt();
    bench.finish_turn("at last");
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation, Sender::Person]);
    assert_eq!((bench.statuses()[0], bench.ledger[0].reply.as_deref()), ("answered", Some("at last")));
}

#[test]
fn a_slow_stream_a_silent_tool_a_busy_tool_and_a_retry_are_working() {
    type Case = (fn(u32) -> Progress, bool, u64);
    let cases: [Case; 4] = [
        (streaming, false, 600),
        (silence, true, 44),
        (|look| Progress { tools: look.into(), ..Progress::default() }, true, 600),
        (|_| Progress { is_excused: true, ..Progress::default() }, false, 600),
    ];
    for (signs, in_tool, span) in cases {
        let mut bench = watched(signs);
        bench.see([Fact::Saved(Saved::Step { in_tool })]);
        bench.pass(minutes(span));
        assert!(!bench.was_ever(State::Wedged), "{in_tool} {span}");
    }
}

#[test]
fn each_kind_of_wedge_has_its_name() {
    type Case = (fn(u32) -> Progress, bool, Reason);
    let cases: [Case; 3] = [
        (silence, true, Reason::ToolStalled),
        // An MCP server's idle ticking is nothing to do with the model.
        (|look| Progress { tools: look.into(), ..Progress::default() }, false, Reason::Stalled),
        (|look| Progress { repeats: look, ..streaming(look) }, false, Reason::Looping),
    ];
    for (signs, in_tool, reason) in cases {
        let mut bench = watched(signs);
        bench.see([Fact::Saved(Saved::Step { in_tool })]);
        until_wedged(&mut bench);
        assert_eq!(bench.verdict().1, Some(reason));
    }
}

#[test]
fn a_loop_inside_a_tool_gets_less_than_a_tools_timeout() {
    let mut bench = watched(|look| Progress { repeats: 10 * look, tools: look.into(), ..streaming(look) });
    let start = bench.now;
    bench.see([Fact::Saved(Saved::Step { in_tool: true })]);
    until_wedged(&mut bench);
    assert_eq!(bench.verdict().1, Some(Reason::Looping));
    assert!(bench.now < start + bench.policy.tool_wedge_after / 2);
}

#[test]
fn a_dialog_is_interrupted_only_over_a_protocol() {
    for (source, count) in [(Source::Status, 0), (Source::Protocol, 1)] {
        let mut bench = Bench::working();
        bench.see([Fact::Says(Source::Status, None), says(source, Activity::Waiting(Need::Dialog))]);
        bench.command(Command::Interrupt).unwrap();
        assert_eq!(interrupts(&bench).len(), count);
    }
}

#[test]
fn idle_for_a_day_suspended_or_waiting_for_a_person_is_not_wedged() {
    let asking = says(Source::Status, Activity::Waiting(Need::Permission));
    for fact in [says(Source::Status, Activity::Idle), Fact::Suspended(true), asking] {
        let mut bench = watched(silence);
        bench.see([fact.clone()]);
        bench.pass(minutes(24 * 60));
        bench.see([says(Source::Status, Activity::Working), Fact::Suspended(false)]);
        bench.pass(minutes(5));
        assert!(!bench.was_ever(State::Wedged), "{fact:?}");
    }
}

#[test]
fn the_clock_alone_never_makes_a_wedge() {
    let mut bench = Bench::working();
    bench.pass(minutes(600));
    assert_eq!(bench.state(), State::Working);
}

#[test]
fn a_frozen_process_is_wedged_and_then_restarted_whatever_its_tools_do() {
    let mut bench = watched(|look| Progress { tools: look.into(), ..Progress::default() });
    bench.see([Fact::Saved(Saved::Step { in_tool: true }), Fact::Frozen]);
    bench.pass(minutes(7));
    assert_eq!(bench.verdict(), (State::Wedged, Some(Reason::Frozen)));
    restart(&mut bench);
    bench.finish_turn("thawed");
    assert_eq!((remedies(&bench), bench.statuses()), (vec![Remedy::Restart], vec!["answered"; 2]));
}

#[test]
fn a_frozen_idle_agent_is_wedged_only_once_a_message_waits() {
    let mut bench = Bench { signs: Some(silence), ..Bench::idle() };
    bench.see([Fact::Frozen]);
    bench.pass(minutes(60));
    assert_eq!(bench.state(), State::Idle);
    bench.send("hello");
    until_wedged(&mut bench);
    restart(&mut bench);
    assert_eq!(bench.senders(), [Sender::Person]);
}

#[test]
fn escalation_is_interrupt_then_restart_then_failed() {
    let mut bench = wedged();
    apply_command(&mut bench);
    bench.take_prompt();
    until_wedged(&mut bench);
    restart(&mut bench);
    until_wedged(&mut bench);
    bench.tidy_up(&resumable());
    assert_eq!(remedies(&bench), [Remedy::Interrupt, Remedy::Restart, Remedy::GiveUp]);
    assert_eq!(
        (bench.verdict(), bench.run(), bench.wake_at),
        ((State::Failed, Some(Reason::Stalled)), 2, None)
    );
}

#[test]
fn an_interrupt_that_is_ignored_leads_to_a_restart_and_one_prompt() {
    let mut bench = wedged();
    bench.pass(seconds(10));
    // Its dying words, which must not pass for a person's interrupt.
    bench.see([Fact::Saved(Saved::End(TurnEnd::Interrupted))]);
    restart(&mut bench);
    assert_eq!((bench.run(), bench.senders()), (2, vec![Sender::Person, Sender::Reorientation]));
}

#[test]
fn a_prompt_that_the_interrupt_withdrew_is_erased_and_delivered_again_in_place_of_continue() {
    let withdrawn = || {
        let mut bench = wedged();
        bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Returned)]);
        bench
    };
    let mut bench = withdrawn();
    let Some(Effect::Write(erase, Action::Erase)) = bench.effects.last().cloned() else {
        panic!("not erased")
    };
    bench.see([Fact::Wrote(erase), Fact::PromptBox(PromptBox::Clear)]);
    bench.take_prompt();
    bench.finish_turn("done");
    assert_eq!((bench.prompts().len(), bench.statuses()), (2, vec!["answered"]));

    // A resume brings the withdrawn record back, so sending it again could double it.
    let mut bench = withdrawn();
    bench.crash();
    bench.come_back();
    assert_eq!((bench.prompts().len(), bench.statuses()), (1, vec!["unconfirmed"]));
}

#[test]
fn a_persons_own_prompt_is_never_knocked_back_into_the_box() {
    let mut bench = Bench { signs: Some(silence), ..Bench::idle() };
    bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Prompt)]);
    until_wedged(&mut bench);
    assert_eq!(remedies(&bench), [Remedy::Restart]);
}

#[test]
fn a_guarded_wedge_is_left_alone_for_a_person_and_ends_by_itself_with_progress() {
    type Case = (fn(&mut Bench), Guard);
    let cases: [Case; 4] = [
        (|bench| bench.command(Command::Auto(false)).unwrap(), Guard::AutoOff),
        (|bench| bench.policy.prompt = Switch::Off, Guard::AutoOff),
        (|bench| bench.policy.prompt = Switch::DryRun, Guard::DryRun),
        (|bench| bench.see([Fact::PromptBox(PromptBox::Draft)]), Guard::Draft),
    ];
    for (arrange, guard) in cases {
        let mut bench = watched(silence);
        arrange(&mut bench);
        bench.pass(minutes(60));
        assert_eq!((bench.state(), bench.skips(), remedies(&bench)), (State::Wedged, vec![guard], vec![]));
        assert!(bench.session.needs_person());
        bench.signs = Some(streaming);
        bench.pass(minutes(1));
        assert_eq!(bench.state(), State::Working);
    }
}

#[test]
fn the_first_reason_stays_and_only_a_successful_turn_clears_it() {
    let mut bench = wedged();
    apply_command(&mut bench);
    bench.take_prompt();
    bench.see([Fact::Frozen]);
    until_wedged(&mut bench);
    restart(&mut bench);
    assert_eq!(health(&bench), [Some(Reason::Stalled)]);
    bench.finish_turn("done");
    assert_eq!((health(&bench), bench.session.degraded()), (vec![Some(Reason::Stalled), None], None));
}

#[test]
fn a_success_on_a_healthy_session_clears_nothing_anywhere() {
    let mut pack = Pack::of([wedged(), Bench::working()]);
    pack.with(1, |bench| bench.finish_turn("done"));
    assert_eq!(pack.map(health), [vec![Some(Reason::Stalled)], vec![]]);
}

#[test]
fn a_long_turn_that_has_recovered_starts_again_at_the_gentlest_remedy() {
    let mut bench = wedged();
    apply_command(&mut bench);
    bench.take_prompt();
    bench.see([Fact::Saved(Saved::Reply("on it".into()))]);
    bench.signs = Some(streaming);
    bench.pass(minutes(11));
    bench.signs = Some(silence);
    until_wedged(&mut bench);
    assert_eq!(remedies(&bench), [Remedy::Interrupt; 2]);
}

#[test]
fn a_host_that_slept_or_whose_clock_jumped_wedges_and_kills_nothing() {
    for hours in [8, -8] {
        for mut bench in [watched(silence), Bench { signs: Some(silence), ..Bench::starting() }] {
            bench.pass(minutes(2));
            let before = bench.state();
            bench.now += jiff::SignedDuration::from_hours(hours);
            bench.host.watching_since = bench.now;
            bench.tick();
            bench.pass(minutes(2));
            assert_eq!((bench.state(), &bench.session.run.phase), (before, &Phase::Live));
            bench.pass(minutes(5));
            assert_ne!(bench.session.run.phase, Phase::Live, "its timers were lost");
        }
    }
}

#[test]
fn when_most_fall_silent_together_the_timers_are_held_and_then_one_is_healed_at_a_time() {
    let mut pack = Pack::of([silence, silence, silence, silence, streaming].map(watched));
    pack.pass(minutes(9));
    assert_eq!(pack.map(Bench::verdict)[..4], [(State::Detecting, Some(Reason::MassSilence)); 4]);
    pack.pass(seconds(37));
    assert_eq!(pack.map(|bench| interrupts(bench).len()), [1, 0, 0, 0, 0]);

    let mut pack = Pack::of([(); 3].map(|()| watched(silence)));
    pack.pass(minutes(7));
    pack.each(|bench| bench.see([Fact::Saved(Saved::Step { in_tool: false })]));
    assert_eq!(pack.map(|bench| (bench.state(), health(bench))), vec![(State::Working, vec![]); 3]);
}

#[test]
fn a_turn_that_began_after_our_interrupt_is_not_restarted() {
    for opening in [Saved::Prompt, Saved::Step { in_tool: false }] {
        let mut bench = wedged();
        bench.see([Saved::End(TurnEnd::Interrupted), opening].map(Fact::Saved));
        bench.signs = Some(streaming);
        bench.pass(minutes(60));
        assert_eq!((bench.state(), remedies(&bench)), (State::Working, vec![Remedy::Interrupt]));
    }
}

#[test]
fn a_withdrawn_prompt_that_a_person_cleared_from_the_box_is_not_continued() {
    let mut bench = wedged();
    bench.see([says(Source::Status, Activity::Idle), Fact::PromptBox(PromptBox::Clear)]);
    bench.pass(minutes(1));
    assert_eq!((bench.statuses(), bench.session.needs_person()), (vec!["failed"], true));
}

#[test]
fn a_draft_still_guards_a_wedge_when_a_new_daemon_has_yet_to_see_the_screen() {
    let mut bench = watched(silence);
    bench.see([Fact::PromptBox(PromptBox::Draft), Fact::Frozen]);
    until_wedged(&mut bench);
    bench.step(vec![Input::Loaded]).unwrap();
    bench.see([Fact::Probed(alive())]);
    assert_eq!(remedies(&bench), []);
}
