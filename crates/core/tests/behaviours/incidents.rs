//! What a person is told, and how often.

use dogwatch_core::*;

use crate::bench::*;
use crate::found::{crash, finding, found};
use crate::requests::asks;
use crate::wedges::{apply_command, until_wedged, watched, wedged};

fn agent() -> Sender {
    Sender::Session("s".into())
}

#[test]
fn turns_and_whatever_heals_are_no_incidents() {
    let mut bench = wedged();
    apply_command(&mut bench);
    bench.take_prompt();
    bench.crash();
    bench.come_back();
    bench.take_prompt();
    bench.fail_turn(Fault::Throttle, None);
    bench.pass(minutes(1));
    bench.take_prompt();
    bench.finish_turn("done");
    assert_eq!((bench.state(), bench.run(), bench.told), (State::Idle, 2, vec![]));
}

#[test]
fn each_request_is_one_incident() {
    let mut bench = Bench::working();
    for key in ["a", "a", "b"] {
        asks(&mut bench, key);
        bench.step(vec![Input::Loaded]).unwrap();
    }
    assert_eq!(bench.told, ["needs permission"; 2]);
}

#[test]
fn the_state_that_outlasts_a_request_is_no_second_incident() {
    for meanwhile in [Activity::Waiting(Need::Permission), Activity::Unknown, Activity::Idle] {
        let mut bench = Bench::working();
        asks(&mut bench, "a");
        bench.pass(minutes(1));

        bench.see([Fact::Asks(None), says(Source::Status, meanwhile)]);
        bench.step(vec![Input::Loaded]).unwrap();
        assert_eq!(bench.state(), State::NeedsInput, "{meanwhile:?}");
        bench.pass(seconds(3));
        bench.see([says(Source::Status, Activity::Working)]);

        assert_eq!(bench.told, ["needs permission"], "{meanwhile:?}");
    }
}

#[test]
fn a_wait_that_goes_on_without_its_request_is_told() {
    let mut bench = Bench::working();
    asks(&mut bench, "a");
    bench.see([Fact::Asks(None)]);
    bench.pass(seconds(5));
    assert_eq!(bench.told, ["needs permission"; 2]);
}

#[test]
fn a_login_is_asked_for_once_through_a_crash() {
    let mut bench = Bench::working();
    bench.fail_turn(Fault::Login, None);
    bench.crash();
    bench.come_back();
    assert_eq!((bench.state(), bench.run(), bench.told), (State::NeedsInput, 2, vec!["needs a login"]));
}

#[test]
fn a_wedge_that_is_left_is_announced_once_whatever_second_reason_arrives() {
    let mut bench = watched(silence);
    bench.command(Command::Auto(false)).unwrap();
    until_wedged(&mut bench);
    bench.see([Fact::Saved(Saved::Step { in_tool: true })]);
    assert_eq!(bench.state(), State::Working);
    until_wedged(&mut bench);
    assert_eq!((bench.verdict().1, &bench.told[..]), (Some(Reason::ToolStalled), &["is wedged"][..]));

    bench.finish_turn("done");
    bench.send("more");
    bench.take_prompt();
    until_wedged(&mut bench);
    assert_eq!(bench.told, ["is wedged"; 2]);
}

#[test]
fn a_death_is_an_incident_if_it_is_left() {
    let mut bench = Bench::working();
    bench.policy.resume = Switch::Off;
    bench.crash();
    assert_eq!(bench.told, ["has died, and is not resumed"]);
}

#[test]
fn a_doubt_is_an_incident_once_it_is_overdue() {
    let mut bench = Bench::idle();
    bench.see([Fact::Says(Source::Status, None)]);
    bench.pass(minutes(4));
    assert_eq!((bench.state(), bench.told.len()), (State::Detecting, 0));
    bench.pass(minutes(60));
    assert_eq!(bench.told, ["needs a look"]);
}

#[test]
fn an_unconfirmed_message_is_an_incident() {
    let mut bench = Bench::idle();
    bench.send("hello");
    bench.see([Fact::Wrote(WriteId(1))]);
    bench.pass(minutes(10));
    assert_eq!(bench.told, ["may have missed a message"]);
}

#[test]
fn a_limit_lasts_through_refused_tries_but_not_for_ever_in_a_stopped_session() {
    let mut bench = Bench::working();
    for _ in 0..3 {
        bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
        bench.pass(minutes(61));
        bench.take_prompt();
    }
    bench.fail_turn(Fault::UsageLimit, Some(bench.now + minutes(60)));
    assert_eq!(bench.told, ["has hit a limit"]);

    bench.send("later");
    bench.command(Command::Stop).unwrap();
    bench.tidy_up(&resumable());
    bench.pass(minutes(61));
    assert!(bench.told_keys.iter().all(|key| key.contains("stalled")), "{:?}", bench.told_keys);
}

#[test]
fn an_agents_mark_is_one_incident_however_often_it_is_said_and_a_persons_is_none() {
    let mut bench = Bench::working();
    for task in [
        WorkStatus::Blocked,
        WorkStatus::AgentReview,
        WorkStatus::UserReview,
        WorkStatus::Done,
        WorkStatus::Done,
        WorkStatus::Done,
    ] {
        bench.pass(seconds(1));
        bench.mark(task, agent());
    }
    bench.mark(WorkStatus::Blocked, Sender::Person);
    assert_eq!(bench.told, ["is blocked", "is ready for your review", "is done"]);
}

#[test]
fn a_found_session_tells_what_is_new_and_not_its_history() {
    let mut old = Bench::unborn();
    let mut sighting = finding(Owner::Person);
    sighting.external.as_of = Some(old.now - minutes(60));
    old.step(vec![Input::Found(sighting)]).unwrap();
    asks(&mut old, "since an hour ago");
    assert_eq!((old.state(), old.told), (State::NeedsInput, vec![]));

    let mut live = found(finding(Owner::Person));
    asks(&mut live, "now");
    live.see([crash()]);
    assert_eq!((live.state(), live.told), (State::Dead, vec!["needs permission"]));
}
