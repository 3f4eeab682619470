//! Jobs on the real agents through seeded faults, judged by git, the check's own notes and the model's requests.

mod backlog;
mod card;
mod faults;
mod judge;
mod record;
mod round;

use std::fs;
use std::path::Path;
use std::time::Duration;

use card::Card;
use dogwatch_testkit::sandbox;
use record::Record;
use serde_json::{from_value, json};

use crate::setting;

const TIME_FOR_A_ROUND: Duration = Duration::from_secs(2400);

#[test]
#[ignore = "needs the real agents; run scripts/test"]
fn jobs_come_through_random_faults() {
    let (wanted, size) = (setting("DOGWATCH_JOBS", 1), setting("DOGWATCH_ROUND_JOBS", 6));
    let mut card = Card::default();
    for seed in setting("DOGWATCH_SEED", 1).. {
        let record = sandbox::isolated_job(&json!([seed, size]), TIME_FOR_A_ROUND, |sandbox, plan| {
            let [seed, size]: [u64; 2] = from_value(plan).unwrap();
            json!(round::play(sandbox, seed, size as usize))
        });
        let record: Record = from_value(record).unwrap();
        let findings = judge::findings(&record);
        println!("seed {seed}: {} jobs, {} faults", record.backlog.len(), record.faults.len());
        findings.iter().for_each(|finding| println!("  {finding}"));
        let story = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("scorecard-jobs-{seed}.log"));
        fs::write(&story, record.story(|_| true)).unwrap();
        if let Some(finding) = findings.first() {
            let is_involved = |name: &str| name == "-" || name.contains(&finding.job);
            println!("{}The whole round is in {}.", record.story(is_involved), story.display());
        }
        card.add(&record, &findings);
        if card.started() >= wanted {
            break;
        }
    }
    println!("\n{card}");
    assert!(card.has_evidence(), "too little happened to judge");
    assert!(card.is_clean(), "the scorecard has a miss");
}
