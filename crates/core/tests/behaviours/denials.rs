//! `watch.deny_after`.

use dogwatch_core::*;

use crate::bench::*;

fn working() -> Bench {
    let mut bench = Bench::working();
    bench.policy.deny_after = Some(minutes(10));
    bench
}

fn permission(key: &str) -> Ask {
    Ask { rule: Some(format!("Bash({key})")), ..Ask::new(key.into(), Need::Permission, key.into()) }
}

fn asks(bench: &mut Bench, ask: Ask) {
    let waiting = says(Source::Status, Activity::Waiting(ask.need));
    bench.see([waiting, Fact::Asks(Some(ask)), Fact::PromptBox(PromptBox::Covered)]);
}

fn answers(bench: &Bench) -> Vec<Answer> {
    let answer = |effect: &Effect| match effect {
        Effect::Write(_, Action::Answer { answer, .. }) => Some(answer.clone()),
        _ => None,
    };
    bench.effects.iter().filter_map(answer).collect()
}

fn takes_answer(bench: &mut Bench) {
    let wrote = Fact::Wrote(bench.session.run.control().unwrap().write);
    bench.see([wrote, Fact::Asks(None), says(Source::Status, Activity::Working)]);
}

fn is_denied(bench: &mut Bench, ask: Ask) {
    asks(bench, ask);
    bench.pass(minutes(10));
    takes_answer(bench);
}

fn next(bench: &Bench) -> String {
    bench.session.next(&bench.policy).what.to_string()
}

#[test]
fn nothing_is_denied_by_default() {
    let mut bench = Bench::working();
    asks(&mut bench, permission("push"));
    assert_eq!((bench.wake_at, bench.session.denial_due_at(&bench.policy)), (None, None));
}

#[test]
fn a_permission_or_a_question_is_denied_on_time_with_its_reason() {
    for need in [Need::Permission, Need::Question] {
        let mut bench = working();
        asks(&mut bench, Ask { need, takes_reason: true, ..permission("push") });
        let due = Some(bench.now + minutes(10));
        assert_eq!(
            (bench.session.denial_due_at(&bench.policy), bench.session.next(&bench.policy).at),
            (due, due)
        );
        assert!(next(&bench).ends_with("after watch.deny_after it is denied (denial 1 of 5)"));

        bench.pass(seconds(599));
        assert_eq!(answers(&bench), []);
        bench.pass(seconds(1));
        assert!(
            matches!(&answers(&bench)[..], [Answer::DenyBecause(why)] if why.contains("mark it blocked"))
        );
        let (request, rule) = (RequestId("r1".into()), Some("Bash(push)".into()));
        assert!(bench.events.contains(&Event::Denied {
            request,
            need,
            tool: None,
            detail: "push".into(),
            rule
        }));

        takes_answer(&mut bench);
        bench.finish_turn("I found another way");
        assert_eq!((bench.statuses(), bench.wake_at), (vec!["answered"], None));
    }
}

#[test]
fn a_denial_that_ends_the_turn_is_followed_by_a_prompt_whose_turn_answers_the_message() {
    let mut bench = working();
    for round in 0..bench.policy.max_denials {
        is_denied(&mut bench, permission(&round.to_string()));
        bench.end_turn(TurnEnd::Interrupted);
        assert!(bench.ledger.last().unwrap().text.contains("Find another way"));
        bench.take_prompt();
    }
    bench.finish_turn("I need that push.\ndogwatch mark blocked");
    assert_eq!((answers(&bench), bench.statuses()[0]), (vec![Answer::Deny; 5], "answered"));
    assert_eq!(bench.session.task(), WorkStatus::Blocked);
}

#[test]
fn a_denial_without_words_is_explained_once_after_its_turn_unless_the_task_is_marked() {
    for is_marked in [false, true] {
        let mut bench = working();
        is_denied(&mut bench, permission("push"));
        if is_marked {
            bench.mark(WorkStatus::Done, Sender::Session("api".into()));
        }
        bench.finish_turn("I was refused");
        if !is_marked {
            bench.take_prompt();
            bench.finish_turn("I found another way");
        }
        assert_eq!(bench.senders()[1..], vec![Sender::Continuation; usize::from(!is_marked)]);
    }
}

#[test]
fn no_prompt_follows_a_person_s_interrupt() {
    for is_at_terminal in [false, true] {
        let mut bench = working();
        is_denied(&mut bench, permission("push"));
        match is_at_terminal {
            true => bench.see([Fact::Viewed(true)]),
            false => bench.command(Command::Interrupt).unwrap(),
        }
        bench.end_turn(TurnEnd::Interrupted);
        assert_eq!(bench.statuses(), ["cancelled"]);
    }
}

#[test]
fn the_time_counts_only_while_nobody_is_attached() {
    for attached in [Fact::Viewed, Fact::HasClient] {
        let mut bench = working();
        asks(&mut bench, permission("push"));
        bench.pass(minutes(9));
        bench.see([attached(true)]);
        bench.pass(minutes(60));
        assert_eq!(bench.session.denial_due_at(&bench.policy), None);
        bench.see([attached(false)]);
        bench.pass(minutes(9));
        assert_eq!(answers(&bench), []);
        bench.pass(minutes(1));
        assert_eq!(answers(&bench), [Answer::Deny]);
    }
}

#[test]
fn the_time_starts_again_with_a_new_daemon_and_with_a_new_request() {
    let mut bench = working();
    asks(&mut bench, permission("push"));
    bench.now += minutes(60);
    bench.host.watching_since = bench.now;
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!(bench.session.denial_due_at(&bench.policy), Some(bench.now + minutes(10)));
    bench.pass(minutes(9));
    asks(&mut bench, permission("pull"));
    bench.pass(minutes(9));
    assert_eq!(answers(&bench), []);
}

#[test]
fn the_budget_outlives_a_crash_and_then_a_person_is_called_and_refills_it() {
    let mut bench = working();
    bench.policy.max_denials = 1;
    is_denied(&mut bench, permission("push"));
    bench.crash();
    bench.come_back();
    bench.take_prompt();
    asks(&mut bench, permission("pull"));
    assert_eq!(bench.session.denial_due_at(&bench.policy), None);
    assert_eq!(bench.told.last(), Some(&"needs permission"));
    bench.pass(minutes(600));
    assert_eq!((answers(&bench).len(), bench.skips()), (1, vec![Guard::DenialCap]));
    assert!(next(&bench).ends_with("it is not denied: watch.max_denials is used up"));

    let answer = Command::Answer { request: None, answer: Answer::Allow };
    bench.step(vec![Input::By(Actor::Person), Input::Command(answer)]).unwrap();
    takes_answer(&mut bench);
    is_denied(&mut bench, permission("fetch"));
    assert_eq!(answers(&bench), [Answer::Deny, Answer::Allow, Answer::Deny]);
}

#[test]
fn auto_off_and_a_dry_run_only_log() {
    for (auto, switch, guard) in [
        (false, Switch::On, Guard::AutoOff),
        (true, Switch::Off, Guard::AutoOff),
        (true, Switch::DryRun, Guard::DryRun),
    ] {
        let mut bench = working();
        bench.policy.prompt = switch;
        bench.command(Command::Auto(auto)).unwrap();
        asks(&mut bench, permission("push"));
        bench.pass(minutes(60));
        bench.tick();
        assert_eq!((answers(&bench), bench.skips()), (vec![], vec![guard]));
        assert_eq!(bench.told, ["needs permission"]);

        bench.policy.prompt = Switch::On;
        bench.command(Command::Auto(true)).unwrap();
        assert_eq!(answers(&bench), [Answer::Deny]);
    }
}

#[test]
fn dialogs_and_what_can_t_be_answered_are_left_to_a_person() {
    let dialog = Ask { need: Need::Dialog, ..permission("trust") };
    for ask in [dialog, Ask { answerable: false, ..permission("push") }] {
        let mut bench = working();
        asks(&mut bench, ask);
        bench.pass(minutes(60));
        assert_eq!((answers(&bench), bench.told.len()), (vec![], 1));
    }
}

#[test]
fn a_job_calls_a_person_only_once_its_denials_are_used_up() {
    let (mut plain, mut job) = (working(), working());
    job.session.options.job = Some(JobId { batch: BatchId(1), number: 1 });
    job.policy.max_denials = 1;
    is_denied(&mut plain, permission("push"));
    is_denied(&mut job, permission("push"));
    assert_eq!((plain.told.len(), job.told.len()), (1, 0));
    asks(&mut job, permission("pull"));
    assert_eq!(job.told, ["needs permission"]);
}
