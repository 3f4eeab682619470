//! Many nights on all cores, and what came of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use crate::coverage::Reached;
use crate::night::Night;

const SEEDS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Campaign {
    pub nights: u64,
    /// In how many nights each thing happened.
    pub reached: BTreeMap<Reached, u64>,
    /// The seeds that failed each check.
    failures: BTreeMap<String, BTreeSet<u64>>,
}

impl Campaign {
    /// With `fails_fast`, no night is begun after one has failed.
    pub fn play(seeds: Range<u64>, threads: u64, fails_fast: bool) -> Self {
        let shared = Mutex::new((seeds, Self::default()));
        let next_seed = || {
            let (seeds, campaign) = &mut *shared.lock().unwrap();
            seeds.next().filter(|_| !fails_fast || campaign.failures.is_empty())
        };
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    while let Some(seed) = next_seed() {
                        let night = Night::play(seed, false);
                        shared.lock().unwrap().1.add(seed, night);
                    }
                });
            }
        });
        shared.into_inner().unwrap().1
    }

    fn add(&mut self, seed: u64, night: Night) {
        self.nights += 1;
        night.coverage.into_iter().for_each(|reached| *self.reached.entry(reached).or_default() += 1);
        if let Some(violation) = night.violation {
            self.failures.entry(violation.rule).or_default().insert(seed);
        }
    }

    pub fn first_failure(&self) -> Option<u64> {
        self.failures.values().flatten().min().copied()
    }
}

impl fmt::Display for Campaign {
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
