//! Another agent or model for a session, by a person's order or by its profile's fallback.

use dogwatch_core::*;

use crate::bench::*;

fn to(agent: &str, number: u32) -> Handoff {
    let (agent, account) = (agent.to_owned(), Some(format!("{agent} login")));
    Handoff { number, agent, mode: Mode::Headless, account, profile: None, model: None, note: None }
}

fn briefed(bench: &mut Bench, handoff: u32) {
    bench.step(vec![Input::Briefed { handoff, brief: Some("the brief".into()) }]).unwrap();
}

/// The run is cleared and inspected once.
fn end_run(bench: &mut Bench) {
    bench.see([Fact::Cleared(Ok(Cleared::default()))]);
    bench.see([Fact::Inspected(Ok(resumable()))]);
}

/// Answers the inspection that `command` must ask for.
fn order_during_brief(bench: &mut Bench, command: Command) {
    bench.effects.clear();
    bench.command(command).unwrap();
    assert_eq!(bench.effects, [Effect::Inspect]);
    bench.see([Fact::Inspected(Ok(resumable()))]);
}

fn skipped(bench: &Bench) -> Vec<&str> {
    let details = bench.events.iter().filter_map(|event| match event {
        Event::HandoffSkipped { detail } => Some(detail.as_str()),
        _ => None,
    });
    details.collect()
}

#[test]
fn the_brief_goes_first_and_its_turn_answers_the_message_that_was_cut() {
    let mut bench = Bench::working();
    bench.see([Fact::Used(Usage::of_tokens(70, 7))]);
    bench.send("second");
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    briefed(&mut bench, 1);
    assert_eq!((bench.run(), bench.count(&Effect::Brief)), (1, 0), "the old agent still runs");

    end_run(&mut bench);
    assert_eq!((bench.session.spec.agent.as_str(), bench.count(&Effect::Brief)), ("agent", 1));
    briefed(&mut bench, 1);
    let session = &bench.session;
    assert_eq!((session.spec.agent.as_str(), session.conversation(), bench.run()), ("other", None, 2));
    assert_eq!((session.usage().tokens(), session.earlier_agents()[0].agent.as_str()), (77, "agent"));

    bench.come_back();
    for reply in ["to the brief", "to the second"] {
        bench.take_prompt();
        bench.finish_turn(reply);
    }
    assert_eq!(bench.senders(), [Sender::Person, Sender::Handoff, Sender::Person]);
    let replies = Vec::from_iter(bench.ledger.iter().map(|message| message.reply.as_deref()));
    assert_eq!(replies, [Some("to the brief"), Some("to the second"), None, Some("to the brief")]);
}

#[test]
fn a_new_daemon_at_any_step_ends_with_one_new_run_and_one_brief() {
    for restart_at in 0..4 {
        let mut bench = Bench::working();
        bench.command(Command::HandOff(to("other", 1))).unwrap();
        let mut effects = std::mem::take(&mut bench.effects);
        for step in 0..10 {
            if step == restart_at {
                bench.step(vec![Input::Loaded]).unwrap();
                effects = std::mem::take(&mut bench.effects);
            }
            match effects.last() {
                Some(Effect::Clear) => bench.see([Fact::Cleared(Ok(Cleared::default()))]),
                Some(Effect::Inspect) => bench.see([Fact::Inspected(Ok(resumable()))]),
                Some(Effect::Brief) => (0..2).for_each(|_| briefed(&mut bench, 1)),
                _ => {}
            }
            effects = std::mem::take(&mut bench.effects);
        }
        let briefs = bench.ledger.iter().filter(|message| message.sender == Sender::Handoff).count();
        assert_eq!((bench.run(), briefs), (2, 1), "with a restart at step {restart_at}");
    }
}

#[test]
fn a_stop_or_a_rival_calls_it_off_for_good() {
    let mut bench = Bench::working();
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    end_run(&mut bench);
    order_during_brief(&mut bench, Command::Stop);
    briefed(&mut bench, 1);
    assert_eq!(bench.state(), State::Stopped);
    bench.command(Command::Resume).unwrap();
    bench.tidy_up(&resumable());
    assert_eq!((bench.session.spec.agent.as_str(), bench.run()), ("agent", 2));
    assert_eq!(skipped(&bench), ["the handoff to other is called off: the session was stopped"]);

    let mut bench = Bench::working();
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    let occupancy = Occupancy { rival: Some(process(9)), last_write: None };
    bench.tidy_up(&Inspection { occupancy, ..resumable() });
    assert_eq!((bench.session.pending_handoff(), bench.count(&Effect::Brief)), (None, 0));
}

#[test]
fn a_second_order_while_the_brief_is_written_gets_a_brief_of_its_own() {
    let mut bench = Bench::working();
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    end_run(&mut bench);
    order_during_brief(&mut bench, Command::HandOff(to("third", 2)));
    briefed(&mut bench, 1);
    assert_eq!((bench.run(), bench.count(&Effect::Brief)), (1, 1));
    briefed(&mut bench, 2);
    assert_eq!((bench.session.spec.agent.as_str(), bench.run()), ("third", 2));
}

#[test]
fn a_brief_outlasts_a_stop_and_auto_off_and_gives_way_only_to_a_newer_one() {
    let mut bench = Bench::working();
    bench.command(Command::Auto(false)).unwrap();
    for number in [1, 2] {
        bench.command(Command::HandOff(to("other", number))).unwrap();
        end_run(&mut bench);
        briefed(&mut bench, number);
    }
    for command in [Command::Stop, Command::Resume] {
        bench.command(command).unwrap();
        bench.tidy_up(&Inspection { resumable: false, ..resumable() });
    }
    bench.come_back();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Handoff]);
}

#[test]
fn a_brief_that_a_power_cut_takes_leaves_the_cut_message_failed_and_not_cancelled() {
    let mut bench = Bench::working();
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    end_run(&mut bench);
    briefed(&mut bench, 1);
    bench.come_back();
    bench.take_prompt();
    let (_, brief) = bench.prompts().pop().unwrap();
    bench.see([Fact::Saved(Saved::Lost(brief))]);
    bench.crash();
    assert_eq!(bench.statuses(), ["failed", "cancelled", "unconfirmed"]);
}

#[test]
fn a_new_agent_that_fails_to_start_leaves_a_way_back() {
    let mut bench = Bench::working();
    bench.command(Command::HandOff(to("other", 1))).unwrap();
    end_run(&mut bench);
    briefed(&mut bench, 1);
    bench.see([Fact::NotStarted { error: "no such model".into() }]);
    bench.tidy_up(&Inspection { resumable: false, ..resumable() });
    let next = format!("{:?}", bench.session.next(&bench.policy).what);
    assert!(bench.state() == State::Failed && next.contains("dogwatch handoff api --to agent"), "{next}");
}

#[test]
fn a_queued_command_goes_along_only_within_its_vendor() {
    for (agent, status) in [("agent", MessageStatus::Queued), ("other", MessageStatus::Cancelled)] {
        let mut bench = Bench::working();
        let command = Command::SendCommand { text: "/review".into(), key: None };
        bench.step(vec![Input::By(Actor::Person), Input::Command(command)]).unwrap();
        bench.command(Command::HandOff(to(agent, 1))).unwrap();
        end_run(&mut bench);
        briefed(&mut bench, 1);
        assert_eq!(bench.ledger[1].status, status);
    }
}

#[test]
fn no_agent_can_order_one_and_a_jobs_session_takes_none() {
    let mut bench = Bench::idle();
    let agent = Agent { session: None, name: "boss".into(), speaks_for: Vec::new(), is_orchestrator: true };
    let refusal =
        bench.step(vec![Input::By(Actor::Agent(agent)), Input::Command(Command::HandOff(to("x", 1)))]);
    assert!(matches!(refusal, Err(Refusal::Denied(Denial::PersonOnly { .. }))));
    bench.session.options.job = Some(JobId { batch: BatchId(1), number: 1 });
    assert!(matches!(bench.command(Command::HandOff(to("x", 1))), Err(Refusal::NoHandoff(_))));
}

fn other() -> Fallback {
    Fallback::Agent("other".into())
}

fn small() -> Fallback {
    Fallback::Model("small".into())
}

fn with_fallback(ways: &[Fallback]) -> Bench {
    let mut bench = Bench::working();
    bench.policy.fallback = Some(FallbackPolicy { after: minutes(30), ways: ways.to_vec() });
    bench
}

fn refuse(bench: &mut Bench, fault: Fault, for_minutes: u64) {
    bench.fail_turn(fault, Some(bench.now + minutes(for_minutes)));
}

fn asked_for(bench: &mut Bench) -> Option<Fallback> {
    let effects = bench.effects.extract_if(.., |effect| matches!(effect, Effect::OfferFallback(_)));
    effects.filter_map(|effect| if let Effect::OfferFallback(way) = effect { Some(way) } else { None }).last()
}

fn fair_offer(agent: &str, number: u32) -> FallbackOffer {
    FallbackOffer {
        handoff: to(agent, number),
        account_now: Some("agent login".into()),
        vendor_now: Some(format!("not {agent}")),
        vendor: Some(agent.into()),
        latitude_now: Some(Latitude::Edits),
        latitude: Latitude::Edits,
    }
}

fn offer(bench: &mut Bench, way: Fallback, offer: FallbackOffer) {
    assert_eq!(asked_for(bench), Some(way.clone()));
    bench.step(vec![Input::FallbackOffered(way, Box::new(Ok(offer)))]).unwrap();
}

#[test]
fn a_fallback_is_only_for_a_reset_that_is_far_off_or_a_limit_that_has_lasted() {
    let mut bench = Bench::working();
    refuse(&mut bench, Fault::UsageLimit, 300);
    assert_eq!(asked_for(&mut bench), None, "it is off by default");

    let mut bench = with_fallback(&[other()]);
    refuse(&mut bench, Fault::UsageLimit, 29);
    assert_eq!(asked_for(&mut bench), None);

    let mut bench = with_fallback(&[other()]);
    let start = bench.now;
    bench.fail_turn(Fault::UsageLimit, None);
    while asked_for(&mut bench).is_none() {
        assert!(bench.now < start + minutes(31));
        bench.pass(seconds(10));
        if bench.session.messages_with(MessageStatus::Sent).next().is_some() {
            bench.take_prompt();
            bench.fail_turn(Fault::UsageLimit, None);
        }
    }
    assert!(bench.now >= start + minutes(30));
}

#[test]
fn the_model_is_changed_once_and_then_the_agent_and_there_is_no_way_back() {
    let mut bench = with_fallback(&[small(), other()]);
    refuse(&mut bench, Fault::ModelLimit, 300);
    let handoff = Handoff { model: Some("small".into()), ..to("agent", 1) };
    offer(&mut bench, small(), FallbackOffer { handoff, ..fair_offer("agent", 1) });
    end_run(&mut bench);
    assert!(bench.session.run.resumes && bench.session.has_untried_model());
    assert_eq!(bench.session.served_at(), None, "its account's other sessions go on waiting");
    bench.come_back();
    bench.take_prompt();

    refuse(&mut bench, Fault::ModelLimit, 300);
    offer(&mut bench, other(), fair_offer("other", 2));
    let planned = plan(&[(bench.session.clone(), bench.policy.clone())], None, bench.now);
    assert!(planned[0].falls_back && planned[0].detail.contains("fallback.after is 30m"), "{planned:?}");
    end_run(&mut bench);
    briefed(&mut bench, 2);
    bench.come_back();
    bench.take_prompt();
    assert_eq!(bench.senders(), [Sender::Person, Sender::Continuation, Sender::Handoff]);

    let back = Fallback::Agent("agent".into());
    bench.policy.fallback = Some(FallbackPolicy { after: minutes(30), ways: vec![back.clone()] });
    refuse(&mut bench, Fault::UsageLimit, 300);
    offer(&mut bench, back, fair_offer("agent", 3));
    assert!(bench.session.why_no_fallback().unwrap().contains("has left it before"));
    assert_eq!((bench.state(), bench.run()), (State::Limited, 3));
}

#[test]
fn wider_permissions_or_another_account_of_one_vendor_are_declined_and_the_limit_is_waited_out() {
    let fair = || fair_offer("other", 1);
    let moved = Handoff { model: Some("small".into()), ..to("elsewhere", 1) };
    for (way, unfair, why) in [
        (other(), FallbackOffer { latitude: Latitude::Sandboxed, ..fair() }, "run commands in a sandbox"),
        (other(), FallbackOffer { latitude_now: None, ..fair() }, "has restrictions"),
        (other(), FallbackOffer { vendor_now: Some("other".into()), ..fair() }, "one vendor's accounts"),
        (other(), FallbackOffer { handoff: to("agent", 1), ..fair() }, "one vendor's accounts"),
        (other(), FallbackOffer { vendor: None, ..fair() }, "can't be told"),
        (small(), FallbackOffer { handoff: moved, ..fair() }, "stay on the session's account"),
    ] {
        let mut bench = with_fallback(std::slice::from_ref(&way));
        refuse(&mut bench, Fault::ModelLimit, 300);
        offer(&mut bench, way.clone(), unfair);
        let next = bench.session.next(&bench.policy).what;
        assert!(format!("{next:?}").contains(why), "{next:?}");
        bench.tick();
        assert_eq!((skipped(&bench).len(), asked_for(&mut bench)), (1, None));
        bench.step(vec![Input::Reconfigured]).unwrap();
        assert_eq!(asked_for(&mut bench), Some(way));
        bench.pass(minutes(301));
        assert_eq!((bench.run(), bench.senders().pop()), (1, Some(Sender::Continuation)));
    }
}

#[test]
fn it_is_held_by_auto_off_a_dry_run_a_draft_and_for_a_model_by_the_accounts_limit() {
    let mut bench = with_fallback(&[other()]);
    bench.command(Command::Auto(false)).unwrap();
    refuse(&mut bench, Fault::UsageLimit, 300);
    assert_eq!(
        (asked_for(&mut bench), skipped(&bench)),
        (None, vec!["no fallback to other: automatic acts are off"])
    );
    bench.see([Fact::PromptBox(PromptBox::Draft)]);
    bench.command(Command::Auto(true)).unwrap();
    assert_eq!(asked_for(&mut bench), None);
    bench.policy.resume = Switch::DryRun;
    bench.see([Fact::PromptBox(PromptBox::Clear)]);
    offer(&mut bench, other(), fair_offer("other", 1));
    assert!(
        bench.session.why_no_fallback().unwrap().contains("dry run")
            && bench.session.pending_handoff().is_none()
    );

    let mut bench = with_fallback(&[small()]);
    refuse(&mut bench, Fault::UsageLimit, 300);
    assert_eq!(skipped(&bench), ["no fallback to the model small: the limit is the whole account's"]);
}

#[test]
fn auto_off_calls_off_a_fallback_that_is_under_way_and_the_session_sleeps_through_the_limit() {
    let mut bench = with_fallback(&[other()]);
    refuse(&mut bench, Fault::UsageLimit, 300);
    offer(&mut bench, other(), fair_offer("other", 1));
    end_run(&mut bench);
    order_during_brief(&mut bench, Command::Auto(false));
    briefed(&mut bench, 1);
    assert_eq!((bench.session.spec.agent.as_str(), bench.run()), ("agent", 1));
    assert!(skipped(&bench).contains(&"the handoff to other is called off: automatic acts are off"));
    bench.command(Command::Auto(true)).unwrap();
    assert_eq!(asked_for(&mut bench), Some(other()));
}

#[test]
fn a_long_history_keeps_its_first_and_latest_messages_and_says_what_is_left_out() {
    let mut recap = Recap::default();
    let nothing = WorkSoFar::Unknown("There is no diff.".into());
    assert_eq!(recap.brief("agent", &nothing, None), None);
    for number in 1..=500 {
        recap.add_message(None, &format!("request {number}. {} end of {number}.", "é".repeat(number * 20)));
        recap.add_reply(&format!("reply {number}, see @.env\u{1b}[2J"));
    }
    let file = |name: &str, lines| {
        format!("diff --git a/{name} b/{name}\n{}", format!("+in {name}\n").repeat(lines))
    };
    let patch = [file("huge", 9000), file("app/.env", 1), file("small", 1)].concat();
    let work = WorkSoFar::Diff { base: "HEAD".into(), patch, is_cut: false };
    let brief = recap.brief("agent", &work, Some("my own @words")).unwrap();
    assert!(brief.len() < 48 << 10 && brief.ends_with("my own @words"));
    let kept =
        ["request 1.", "Messages 2 to 498 are left out", "request 500.", "end of 500.", "bytes are left out"];
    for text in kept.into_iter().chain(["reply 500, see \\@.env[2J", "+in small", "huge\napp/.env"]) {
        assert!(brief.contains(text), "{text}");
    }
    assert!(["request 2.", "reply 497", "+in huge", "+in app"].iter().all(|text| !brief.contains(text)));
}
