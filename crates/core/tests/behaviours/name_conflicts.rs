//! Two machines under one name.

use dogwatch_core::NameClaim;
use jiff::Timestamp;

fn claim(second: i64, instance: &str) -> NameClaim {
    NameClaim { started_at: Timestamp::from_second(second).ok(), instance: instance.to_owned() }
}

#[test]
fn only_the_younger_of_two_daemons_gives_way_and_a_tie_has_one_loser() {
    for (keeper, loser) in [(claim(1, "b"), claim(2, "a")), (claim(1, "a"), claim(1, "b"))] {
        assert!(loser.gives_way_to(&keeper));
        assert!(!keeper.gives_way_to(&loser) && !keeper.gives_way_to(&keeper));
    }
}

#[test]
fn a_hosts_own_last_daemon_is_suspect_only_once_a_namesake_has_been_met() {
    let (ours, last) = (claim(2, "a"), claim(1, "a"));
    assert!(!ours.suspects(&last, false) && ours.suspects(&last, true));
    assert!(ours.suspects(&claim(1, "b"), false));
    assert!(!ours.suspects(&ours, true));
}
