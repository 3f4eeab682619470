//! A message is answered, or else its sender or a person hears that it wasn't.

use dogwatch_core::*;

use crate::bench::*;

fn from_agent(bench: &mut Bench, text: &str) {
    let sender = Sender::Session("other".into());
    bench.command(Command::Send { text: text.into(), attachments: Vec::new(), key: None, sender }).unwrap();
}

fn written(bench: &mut Bench) {
    let (write, _) = bench.prompts().pop().unwrap();
    bench.see([Fact::Wrote(write), says(Source::Status, Activity::Working)]);
}

#[test]
fn a_message_to_a_done_session_is_taken_up_after_a_crash_or_an_error() {
    let cuts: [fn(&mut Bench); 2] = [
        |bench| {
            bench.crash();
            bench.come_back();
        },
        |bench| {
            bench.fail_turn(Fault::Transient, None);
            bench.pass(seconds(2));
        },
    ];
    for cut in cuts {
        let mut bench = Bench::idle();
        bench.mark(WorkStatus::Done, Sender::Person);
        from_agent(&mut bench, "one more fix");
        bench.take_prompt();
        cut(&mut bench);
        bench.take_prompt();
        bench.finish_turn("fixed");
        assert_eq!((bench.statuses(), bench.session.task()), (vec!["answered"; 2], WorkStatus::Done));
    }
}

#[test]
fn a_failure_outlasts_the_next_message_until_a_person_dismisses_it() {
    let mut bench = Bench::idle();
    from_agent(&mut bench, "first");
    from_agent(&mut bench, "second");
    bench.take_prompt();
    bench.fail_turn(Fault::Other, None);
    bench.take_prompt();
    bench.finish_turn("done");
    bench.send("unrelated");
    assert_eq!(
        (bench.session.needs_person(), bench.told.last()),
        (true, Some(&"has failed to answer a message"))
    );
    bench.command(Command::Unsend(bench.ledger[0].id.clone())).unwrap();
    assert_eq!((bench.session.needs_person(), bench.statuses()[0]), (false, "failed"));
}

#[test]
fn a_person_who_goes_on_after_their_own_message_failed_is_not_told_again() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Other, None);
    bench.send("shorter");
    assert_eq!(
        (bench.session.needs_person(), bench.told),
        (false, vec!["has stopped with its work unfinished"])
    );
}

#[test]
fn a_promised_reply_has_room_in_a_full_queue() {
    let mut bench = Bench::working();
    let send = || {
        Input::Command(Command::Send {
            text: "more".into(),
            attachments: Vec::new(),
            key: None,
            sender: Sender::Person,
        })
    };
    bench.step((1..MOST_OPEN_MESSAGES).map(|_| send()).collect()).unwrap();
    assert_eq!(bench.step(vec![send()]), Err(Refusal::QueueFull(MOST_OPEN_MESSAGES)));
    let sender = Sender::Team("web".into());
    let reply = Relayed { text: "yes".into(), key: None, sender, chain: vec![], remote_origin: None };
    bench.command(Command::Reply(reply)).unwrap();
    assert_eq!(bench.session.queued(), MOST_OPEN_MESSAGES);
}

#[test]
fn a_prompt_that_a_frozen_agent_never_saved_goes_to_the_next_run() {
    for is_behind_a_launcher in [false, true] {
        let mut bench = Bench::idle();
        bench.send("the task");
        written(&mut bench);
        if is_behind_a_launcher {
            bench.now += seconds(6);
            bench
                .step(vec![Input::Observed(Observation {
                    run: bench.session.run.number,
                    at: bench.now,
                    fact: Fact::Viewed(false),
                })])
                .unwrap();
        }
        bench.see([Fact::Frozen, Fact::Probed(alive())]);
        bench.pass(seconds(30));
        bench.crash();
        assert_eq!(bench.statuses(), ["queued"]);
    }
}

#[test]
fn an_unreadable_history_holds_back_no_prompt_from_a_new_conversation_unless_a_tool_ran() {
    for (facts, resumable_then, status) in [
        (vec![], false, "queued"),
        (vec![], true, "unconfirmed"),
        (vec![Fact::CallsTool], false, "unconfirmed"),
    ] {
        let mut bench = Bench::idle();
        bench.send("the task");
        written(&mut bench);
        bench.see(facts.into_iter().chain([Fact::Saved(Saved::Unreadable), killed()]));
        bench.tidy_up(&Inspection { resumable: resumable_then, ..resumable() });
        assert_eq!(bench.statuses(), [status]);
    }
}

#[test]
fn the_news_of_each_failed_message_has_the_way_out_for_that_message() {
    let mut bench = Bench::idle();
    for text in ["first", "second"] {
        from_agent(&mut bench, text);
        bench.take_prompt();
        bench.fail_turn(Fault::Other, None);
    }
    from_agent(&mut bench, "third");
    bench.take_prompt();
    let news = Vec::from_iter(bench.session.incidents(bench.now).into_iter().filter_map(|it| it.news));
    for message in &bench.ledger[..2] {
        let about_it = news.iter().find(|news| *news.detail == *message.text).unwrap();
        assert!(about_it.advice.as_ref().unwrap().to_string().contains(&format!("unsend {}`", message.id)));
    }
}
