//! Whether another host is there.

use std::time::Duration;

use dogwatch_core::{Contact, Reach, Reception};
use jiff::Timestamp;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_000_000 + second).unwrap()
}

/// Listening since 0, to a host that beats every 10 s.
fn watching(now: i64) -> Reception {
    Reception {
        since: Some(at(0)),
        proven_at: Some(at(now)),
        heartbeat: Duration::from_secs(10),
        has_fault: false,
    }
}

fn heard_at(second: i64) -> Contact {
    let mut contact = Contact::default();
    contact.hear(at(second));
    contact
}

fn key(contact: &Contact) -> Option<String> {
    contact.incident("box", "is unreachable", String::new()).map(|incident| incident.key)
}

#[test]
fn four_missed_heartbeats_are_one_incident_until_it_is_heard_again() {
    let mut contact = heard_at(5);
    assert_eq!(contact.judge(watching(44), at(44)), (Reach::Reachable, Some(at(45))));
    assert_eq!(contact.judge(watching(45), at(45)), (Reach::Unreachable, None));
    let first = key(&contact).unwrap();

    let after_a_restart = Reception { since: Some(at(900)), ..watching(901) };
    assert_eq!(contact.judge(after_a_restart, at(901)).0, Reach::Unreachable);
    assert_eq!(key(&contact), Some(first.clone()));

    contact.hear(at(1000));
    assert_eq!((contact.judge(watching(1000), at(1000)).0, key(&contact)), (Reach::Reachable, None));
    contact.judge(watching(2000), at(2000));
    assert!(key(&contact).is_some_and(|second| second != first));
}

#[test]
fn time_that_the_observer_slept_through_counts_against_nobody_and_vouches_for_nobody() {
    let mut contact = heard_at(5);
    let awake_again = Reception { since: Some(at(30_000)), ..watching(30_000) };
    assert_eq!(contact.judge(awake_again, at(30_000)), (Reach::Connecting, Some(at(30_040))));
    assert_eq!(key(&contact), None);
}

#[test]
fn an_observer_that_may_be_deaf_itself_blames_nobody() {
    for deaf in
        [Reception { since: None, ..watching(99) }, Reception { proven_at: Some(at(44)), ..watching(99) }]
    {
        let mut contact = heard_at(5);
        assert_eq!((contact.judge(deaf, at(99)).0, key(&contact)), (Reach::Unreachable, None));
    }
}

#[test]
fn a_broken_connection_shows_at_once_and_wakes_nobody_if_it_comes_back() {
    let mut contact = heard_at(5);
    let broken = Reception { has_fault: true, ..watching(6) };
    assert_eq!((contact.judge(broken, at(6)), key(&contact)), ((Reach::Unreachable, Some(at(45))), None));
}

#[test]
fn a_clock_that_was_set_back_keeps_no_host_alive() {
    let mut contact = heard_at(5000);
    assert_eq!(contact.judge(watching(1), at(1)).0, Reach::Connecting);
    assert_eq!(contact.judge(watching(40), at(40)).0, Reach::Unreachable);
}
