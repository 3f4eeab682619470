use dogwatch_core::{ChainError, Traffic, check_chain};

/// `in_pool` is a letter for each lane, and each wait is two letters. The last is the new ask.
fn check(max_processes: usize, in_pool: &str, waits: &[&str]) -> Result<(), ChainError> {
    let waits: Vec<(String, String)> =
        waits.iter().map(|wait| (wait[..1].into(), wait[1..].into())).collect();
    let asked = waits.last().unwrap().1.clone();
    Traffic { max_processes, in_pool: in_pool.chars().map(String::from).collect(), waits }.check(&asked)
}

#[test]
fn a_chain_may_be_five_deep_and_may_not_return_to_a_team() {
    let chain = |teams: &str| teams.chars().map(String::from).collect::<Vec<_>>();
    assert_eq!(check_chain(&chain("uabcd"), "e"), Ok(()));
    assert_eq!(check_chain(&chain("uabcde"), "f"), Err(ChainError::TooDeep));
    assert_eq!(
        [check_chain(&chain("ab"), "a"), check_chain(&chain("a"), "a")],
        [Err(ChainError::Cycle), Err(ChainError::Itself)]
    );
}

#[test]
fn an_ask_fails_only_when_every_slot_waits_for_one_that_has_none() {
    assert_eq!(check(1, "a", &["ab"]), Err(ChainError::NoSlot(1)));
    assert_eq!(check(2, "ab", &["ab", "bc"]), Err(ChainError::NoSlot(2)));
    assert_eq!(check(2, "ax", &["xy", "ab"]), Err(ChainError::NoSlot(2)));
    assert_eq!(check(2, "a", &["ab"]), Ok(()));
    // x is busy, and will finish.
    assert_eq!(check(2, "ax", &["ab"]), Ok(()));
    assert_eq!(check(3, "axy", &["xy", "ab"]), Ok(()));
    assert_eq!(check(2, "ab", &["ab"]), Ok(()));
    assert_eq!(Traffic::default().check("a"), Err(ChainError::NoPool));
}

#[test]
fn two_chains_that_would_wait_for_each_other_are_a_deadlock_though_neither_is_a_cycle() {
    assert_eq!(check(10, "abcd", &["ab", "bc", "cd", "da"]), Err(ChainError::Deadlock));
    assert_eq!(check(10, "abcd", &["ab", "cd", "da"]), Ok(()));
}
