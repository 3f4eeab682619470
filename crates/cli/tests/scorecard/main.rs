//! The scorecard: the real agents work through seeded faults, and dogwatch is judged from outside.
//!
//! By itself this plays one short round of messages and one of jobs. `scripts/scorecard` sets the variables for a
//! whole card.
#![cfg(target_os = "linux")]

mod alerts;
mod card;
mod cast;
mod census;
mod faults;
mod jobs;
mod judge;
mod provider;
mod record;
mod round;
mod stalls;

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use card::Card;
use dogwatch_testkit::sandbox;
use record::Record;
use round::Plan;
use serde_json::{from_value, json};

const TIME_FOR_A_ROUND: Duration = Duration::from_secs(600);

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} isn't a number")))
}

#[test]
#[ignore = "needs the real agents; run scripts/test"]
fn the_real_agents_come_through_random_faults() {
    let (faults, messages) = (setting("DOGWATCH_FAULTS", 1), setting("DOGWATCH_MESSAGES", 1));
    let seconds = setting("DOGWATCH_ROUND_SECONDS", 45);
    let mut card = Card::default();
    for seed in setting("DOGWATCH_SEED", 1).. {
        let record =
            sandbox::isolated_job(&json!(Plan { seed, seconds }), TIME_FOR_A_ROUND, |sandbox, plan| {
                json!(round::play(sandbox, from_value(plan).unwrap()))
            });
        let record: Record = from_value(record).unwrap();
        let findings = judge::findings(&record);
        println!("seed {seed}: {} faults, {} messages", record.faults.len(), record.jobs.len());
        findings.iter().for_each(|finding| println!("  {finding}"));
        let story = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("scorecard-{seed}.log"));
        fs::write(&story, record.story(|_| true)).unwrap();
        if let Some(finding) = findings.iter().find(|finding| finding.kind.is_forbidden()) {
            let is_involved = |session: Option<&str>| session.is_none_or(|name| name == finding.session);
            println!("{}The whole round is in {}.", record.story(is_involved), story.display());
        }
        card.add(&record, &findings);
        if card.faults() >= faults && card.messages() >= messages {
            break;
        }
    }
    println!("\n{card}");
    assert!(card.has_evidence(), "too little happened to judge");
    assert!(card.is_clean(), "the scorecard has a miss");
}
