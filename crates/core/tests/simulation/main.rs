//! Nights of random faults in virtual time. The core is real, and all around it is a model.
//!
//! The checks go by what truly happened in the model. `docs/architecture.md` lists the variables that choose
//! the nights.

mod agent;
mod budgets;
mod campaign;
mod caps;
mod clock;
mod coverage;
mod daemon;
mod dice;
mod drafts;
mod evening;
mod faults;
mod giving_up;
mod holder;
mod morning;
mod mutants;
mod night;
mod person;
mod provider;
mod reading;
mod receipts;
mod removal;
mod requests;
mod safety;
mod stalls;
mod tally;
mod transcript;
mod turn;

use campaign::Campaign;
use night::{Night, Violation};

const NIGHTS: u64 = 2000;
const TAIL: usize = 60;

#[test]
fn every_night_is_safe_and_settles_once_the_faults_stop() {
    if let Some(seed) = setting("DOGWATCH_SEED") {
        let night = Night::play(seed, true);
        println!("{}", night.story.join("\n"));
        return assert!(night.violation.is_none(), "{}", report(seed, 0));
    }
    let first = setting("DOGWATCH_FIRST_SEED").unwrap_or(0);
    let campaign = play_cleanly(first, setting("DOGWATCH_NIGHTS").unwrap_or(NIGHTS));
    let missed = coverage::missed(&campaign.reached.into_keys().collect());
    assert!(campaign.nights < NIGHTS || missed.is_empty(), "no night reached {missed:?}");
}

#[test]
fn a_seed_always_tells_the_same_story() {
    for seed in 0..10 {
        assert!(
            Night::play(seed, true).story == Night::play(seed, true).story,
            "seed {seed} told two stories"
        );
    }
}

fn play_cleanly(first: u64, nights: u64) -> Campaign {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let threads = setting("DOGWATCH_THREADS").unwrap_or(cores).max(1);
    let fails_fast = setting("DOGWATCH_FAIL_FAST").is_some_and(|on| on > 0);
    let campaign = Campaign::play(first..first.saturating_add(nights), threads, fails_fast);
    if let Some(seed) = campaign.first_failure() {
        panic!("{campaign}\n{}", report(seed, TAIL));
    }
    println!("{campaign}");
    campaign
}

/// Words cost more than the night itself, so a night that failed is played again for its last `lines`.
fn report(seed: u64, lines: usize) -> String {
    let Night { story, violation, .. } = Night::play(seed, true);
    let Violation { rule, seat } = violation.expect("a seed always tells the same story");
    format!(
        "{}\n\nseed {seed} failed the check: {rule} (s{seat})\n\
         replay it with: DOGWATCH_SEED={seed} cargo test -p dogwatch-core --test simulation every_night",
        story[story.len().saturating_sub(lines)..].join("\n"),
    )
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}
