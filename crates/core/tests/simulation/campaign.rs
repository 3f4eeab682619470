//! Many nights on all cores, and what came of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

const SEEDS_SHOWN: usize = 20;
const TAIL: usize = 60;

/// One kind of night. `R` is a case that its nights can reach.
pub struct Simulation<R> {
    /// A filter for the test that plays them.
    pub test: &'static str,
    /// This many must between them reach every case.
    pub nights: u64,
    /// With a seed, and whether to tell the story.
    pub play: fn(u64, bool) -> Outcome<R>,
    pub missed: fn(&BTreeSet<R>) -> Vec<R>,
}

pub struct Outcome<R> {
    pub story: Vec<String>,
    pub reached: BTreeSet<R>,
    /// The check that failed.
    pub violation: Option<String>,
}

impl<R: Ord + Send + fmt::Debug> Simulation<R> {
    pub fn check(&self) {
        if let Some(seed) = setting("DOGWATCH_SEED") {
            let night = (self.play)(seed, true);
            println!("{}", night.story.join("\n"));
            return assert!(night.violation.is_none(), "{}", self.report(seed, 0));
        }
        let first = setting("DOGWATCH_FIRST_SEED").unwrap_or(0);
        let seeds = first..first.saturating_add(setting("DOGWATCH_NIGHTS").unwrap_or(self.nights));
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        let threads = setting("DOGWATCH_THREADS").unwrap_or(cores).max(1);
        let fails_fast = setting("DOGWATCH_FAIL_FAST").is_some_and(|on| on > 0);
        let campaign = Campaign::play(self.play, seeds, threads, fails_fast);
        if let Some(seed) = campaign.first_failure() {
            panic!("{campaign}\n{}", self.report(seed, TAIL));
        }
        println!("{campaign}");
        let missed = (self.missed)(&campaign.reached.into_keys().collect());
        assert!(campaign.nights < self.nights || missed.is_empty(), "no night reached {missed:?}");
    }

    pub fn check_replay(&self) {
        for seed in 0..10 {
            assert!(
                (self.play)(seed, true).story == (self.play)(seed, true).story,
                "seed {seed} told two stories"
            );
        }
    }

    /// Words cost more than the night itself, so a night that failed is played again for its last `lines`.
    fn report(&self, seed: u64, lines: usize) -> String {
        let Outcome { story, violation, .. } = (self.play)(seed, true);
        let rule = violation.expect("a seed always tells the same story");
        format!(
            "{}\n\nseed {seed} failed the check: {rule}\n\
             replay it with: DOGWATCH_SEED={seed} cargo test -p dogwatch-core --test simulation {}",
            story[story.len().saturating_sub(lines)..].join("\n"),
            self.test,
        )
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

struct Campaign<R> {
    nights: u64,
    /// In how many nights each thing happened.
    reached: BTreeMap<R, u64>,
    /// The seeds that failed each check.
    failures: BTreeMap<String, BTreeSet<u64>>,
}

impl<R: Ord + Send> Campaign<R> {
    /// With `fails_fast`, no night is begun after one has failed.
    fn play(play: fn(u64, bool) -> Outcome<R>, seeds: Range<u64>, threads: u64, fails_fast: bool) -> Self {
        let shared =
            Mutex::new((seeds, Self { nights: 0, reached: BTreeMap::new(), failures: BTreeMap::new() }));
        let next_seed = || {
            let (seeds, campaign) = &mut *shared.lock().unwrap();
            seeds.next().filter(|_| !fails_fast || campaign.failures.is_empty())
        };
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    while let Some(seed) = next_seed() {
                        let night = play(seed, false);
                        shared.lock().unwrap().1.add(seed, night);
                    }
                });
            }
        });
        shared.into_inner().unwrap().1
    }

    fn add(&mut self, seed: u64, night: Outcome<R>) {
        self.nights += 1;
        night.reached.into_iter().for_each(|reached| *self.reached.entry(reached).or_default() += 1);
        if let Some(violation) = night.violation {
            self.failures.entry(violation).or_default().insert(seed);
        }
    }

    fn first_failure(&self) -> Option<u64> {
        self.failures.values().flatten().min().copied()
    }
}

impl<R: fmt::Debug> fmt::Display for Campaign<R> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let failed: usize = self.failures.values().map(BTreeSet::len).sum();
        writeln!(out, "{failed} of {} nights failed.", self.nights)?;
        for (rule, seeds) in &self.failures {
            let shown: Vec<_> = seeds.iter().take(SEEDS_SHOWN).map(u64::to_string).collect();
            let more = if seeds.len() > SEEDS_SHOWN { " ..." } else { "" };
            writeln!(out, "{:>6} {rule}: {}{more}", seeds.len(), shown.join(" "))?;
        }
        let mut rarest: Vec<_> = self.reached.iter().collect();
        rarest.sort_by_key(|(_, nights)| **nights);
        let rarest: Vec<_> =
            rarest.iter().take(5).map(|(what, nights)| format!("{what:?} in {nights}")).collect();
        writeln!(out, "The rarest cases: {}.", rarest.join(", "))
    }
}
