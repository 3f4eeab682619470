use dogwatch_core::*;

use crate::bench::*;

fn agent() -> Sender {
    Sender::Session("api".into())
}

fn marked(task: WorkStatus) -> Bench {
    let mut bench = Bench::working();
    bench.session.options.until_done = true;
    bench.command(Command::Mark { task, note: Some("all green".into()), by: agent() }).unwrap();
    bench.finish_turn("finished");
    bench.pass(minutes(1));
    bench
}

/// In the turn of a person's prompt to a session that was done.
fn asked() -> Bench {
    let mut bench = marked(WorkStatus::Done);
    bench.send("why?");
    bench.take_prompt();
    bench
}

fn use_tool(bench: &mut Bench) {
    [true, false].into_iter().for_each(|in_tool| bench.see([Fact::Saved(Saved::Step { in_tool })]));
}

fn looks(bench: &Bench) -> Vec<jiff::Timestamp> {
    let since =
        |effect: &Effect| if let Effect::LookForChanges(since) = effect { Some(*since) } else { None };
    bench.effects.iter().filter_map(since).collect()
}

fn answer_look(bench: &mut Bench, have_changed: bool) {
    bench.see([Fact::FilesChanged { since: looks(bench).pop().unwrap(), have_changed }]);
}

fn nudges(bench: &mut Bench) -> usize {
    bench.pass(seconds(5));
    bench.senders().into_iter().filter(|sender| *sender == Sender::Nudge).count()
}

#[test]
fn a_question_leaves_a_finished_task_as_it_is_and_tells_nobody_again() {
    for task in [WorkStatus::Done, WorkStatus::UserReview, WorkStatus::AgentReview] {
        let mut bench = marked(task);
        let (told, calls) = (bench.told.clone(), bench.session.needs_person());
        bench.send("why?");
        assert!(bench.session.task_may_reopen());
        bench.take_prompt();
        assert!(bench.session.task_may_reopen() && !bench.session.needs_person());
        bench.finish_turn("because");
        bench.see([says(Source::Status, Activity::Working), Fact::Saved(Saved::Prompt)]);
        bench.mark(task, agent());
        bench.finish_turn(&format!("I typed that\ndogwatch mark {task}"));

        assert_eq!((nudges(&mut bench), bench.session.task(), looks(&bench)), (0, task, vec![]));
        assert_eq!((bench.session.task_may_reopen(), bench.session.needs_person()), (false, calls));
        assert_eq!(
            (&bench.told, bench.session.marking().unwrap().note.as_deref()),
            (&told, Some("all green"))
        );
    }
}

#[test]
fn tools_are_work_only_if_files_have_changed() {
    for (have_changed, task) in [(false, WorkStatus::Done), (true, WorkStatus::InProgress)] {
        let mut bench = asked();
        use_tool(&mut bench);
        answer_look(&mut bench, false);
        bench.finish_turn("there");
        assert_eq!((nudges(&mut bench), bench.session.task_may_reopen()), (0, true));
        answer_look(&mut bench, have_changed);
        assert_eq!((bench.session.task(), bench.session.task_may_reopen()), (task, false));
        assert_eq!(nudges(&mut bench), usize::from(have_changed));
    }
}

#[test]
fn new_work_shows_during_its_turn_and_its_end_is_told_again() {
    let ways: [fn(&mut Bench); 2] = [
        |bench| bench.mark(WorkStatus::InProgress, agent()),
        |bench| {
            use_tool(bench);
            answer_look(bench, true);
        },
    ];
    for take_up_work in ways {
        let mut bench = asked();
        take_up_work(&mut bench);
        assert_eq!(bench.session.task(), WorkStatus::InProgress);
        bench.finish_turn("half of it");
        assert_eq!(nudges(&mut bench), 1);
        bench.take_prompt();
        bench.finish_turn("dogwatch mark done");
        assert_eq!(bench.told, ["is done"; 2]);
    }
}

#[test]
fn work_that_is_marked_done_before_the_look_is_over_is_done_anew() {
    let mut bench = asked();
    use_tool(&mut bench);
    bench.finish_turn("fixed\ndogwatch mark done");
    answer_look(&mut bench, true);
    assert_eq!((nudges(&mut bench), bench.session.task()), (0, WorkStatus::Done));
    assert_eq!((&bench.told[..], &bench.session.marking().unwrap().note), (&["is done"; 2][..], &None));
}

#[test]
fn a_cut_question_is_continued_and_a_lost_look_is_made_again() {
    let mut bench = asked();
    bench.see([Fact::Saved(Saved::Step { in_tool: true })]);
    assert_eq!(looks(&bench), []);
    bench.crash();
    bench.come_back();
    assert_eq!((bench.senders().pop(), looks(&bench).len()), (Some(Sender::Reorientation), 2));
    bench.step(vec![Input::Loaded]).unwrap();
    assert_eq!(looks(&bench).len(), 3);
    answer_look(&mut bench, true);
    assert_eq!(bench.session.task(), WorkStatus::InProgress);
}

#[test]
fn a_prompt_still_reopens_a_blocked_task_and_one_that_gets_no_nudges() {
    for (task, until_done) in [(WorkStatus::Blocked, true), (WorkStatus::Done, false)] {
        let mut bench = marked(task);
        bench.session.options.until_done = until_done;
        bench.send("here you are");
        bench.take_prompt();
        assert_eq!(bench.session.task(), WorkStatus::InProgress);
    }
}

#[test]
fn a_persons_later_mark_outranks_the_changes() {
    let mut bench = asked();
    use_tool(&mut bench);
    bench.mark(WorkStatus::Done, Sender::Person);
    answer_look(&mut bench, true);
    assert_eq!((bench.session.task(), bench.session.task_may_reopen()), (WorkStatus::Done, false));
}
