//! Nights of random faults in virtual time. The core is real, and all around it is a model.
//!
//! The checks go by what truly happened in the model. `DOGWATCH_SEED` replays one night, and
//! `DOGWATCH_NIGHTS` sets how many there are.

mod agent;
mod budgets;
mod clock;
mod coverage;
mod daemon;
mod dice;
mod evening;
mod faults;
mod holder;
mod morning;
mod night;
mod person;
mod provider;
mod reading;
mod receipts;
mod safety;
mod tally;
mod transcript;
mod turn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use coverage::Coverage;
use night::Night;

const NIGHTS: u64 = 2000;
const THREADS: u64 = 2;
const TAIL: usize = 60;

#[test]
fn every_night_is_safe_and_settles_once_the_faults_stop() {
    if let Some(seed) = setting("DOGWATCH_SEED") {
        let night = play(seed, true);
        println!("{}", night.story.join("\n"));
        return assert!(night.violation.is_none(), "{}", report(seed));
    }
    let nights = setting("DOGWATCH_NIGHTS").unwrap_or(NIGHTS);
    let first_failure = AtomicU64::new(u64::MAX);
    let play_share = |first: u64| {
        let mut coverage = Coverage::new();
        let seeds = (first..nights).step_by(THREADS as usize);
        for seed in seeds.take_while(|&seed| seed < first_failure.load(Ordering::Relaxed)) {
            let night = play(seed, false);
            if night.violation.is_some() {
                first_failure.fetch_min(seed, Ordering::Relaxed);
            }
            coverage.extend(night.coverage);
        }
        coverage
    };
    let coverage: Coverage = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|first| scope.spawn(move || play_share(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let seed = first_failure.into_inner();
    assert!(seed == u64::MAX, "{}", report(seed));
    let missed = coverage::missed(&coverage);
    assert!(nights < NIGHTS || missed.is_empty(), "no night reached {missed:?}");
}

#[test]
fn a_seed_always_tells_the_same_story() {
    for seed in 0..10 {
        assert!(play(seed, true).story == play(seed, true).story, "seed {seed} told two stories");
    }
}

fn play(seed: u64, tells_story: bool) -> Night {
    let mut night = evening::set_up(seed, tells_story);
    if catch_unwind(AssertUnwindSafe(|| night.run())).is_err() {
        night.violation = Some("nothing panics".to_owned());
    }
    night
}

/// Words cost more than the night itself, so a night that failed is played again for them.
fn report(seed: u64) -> String {
    let Night { story, violation, .. } = play(seed, true);
    format!(
        "{}\n\nseed {seed} failed the check: {}\n\
         replay it with: DOGWATCH_SEED={seed} cargo test -p dogwatch-core --test simulation every_night",
        story[story.len().saturating_sub(TAIL)..].join("\n"),
        violation.unwrap_or_default(),
    )
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}
