//! The sums over all rounds of jobs.

use std::collections::BTreeMap;
use std::fmt;

use super::judge::{self, Finding, Kind};
use super::record::Record;

const STARTED: &str = "jobs that reached the model";
const READY: &str = "jobs in their batch's branch";
const FAULTS: &str = "faults";

/// By words of the prompts that tell of each.
const ROUNDS: [(&str, &str); 4] = [
    ("The job is not done", "jobs told of a failed check"),
    ("conflict markers", "jobs told of a conflict"),
    ("passes alone", "jobs told of a failed merge"),
    ("A reviewer asks", "jobs told of an objection"),
];

const ROWS: [(Kind, &str); 6] = [
    (Kind::Lost, "jobs lost"),
    (Kind::StartedTwice, "jobs started twice"),
    (Kind::Unchecked, "commits ready without a pass"),
    (Kind::WithoutPrerequisite, "jobs started without their prerequisites' code"),
    (Kind::OverBudget, "jobs more than a request past a budget"),
    (Kind::PersonsWorkTouched, "rounds that touched the person's work"),
];

#[derive(Default)]
pub struct Card {
    counts: BTreeMap<String, u64>,
    findings: BTreeMap<Kind, u64>,
}

impl Card {
    pub fn add(&mut self, record: &Record, findings: &[Finding]) {
        let mut count =
            |label: &str, holds: bool| *self.counts.entry(label.to_owned()).or_default() += u64::from(holds);
        for job in &record.backlog {
            let is_started = record.exchanges_of(job).next().is_some();
            let mode = if job.is_headless { "headless" } else { "in a terminal" };
            count("jobs", true);
            count(STARTED, is_started);
            count(&format!("{STARTED}: {} {mode}", job.agent), is_started);
            count(&format!("{STARTED}: with prerequisites"), is_started && !job.after.is_empty());
            count(READY, record.repository.has_merged(job));
            let openings = record.exchanges_of(job).filter(|it| it.is_opening && !it.is_review);
            count("jobs whose first request came again", openings.count() > 1);
            for (words, label) in ROUNDS {
                count(label, record.exchanges_of(job).any(|exchange| exchange.prompt.contains(words)));
            }
            if let Some(late) = judge::replies_past_budget(record, job) {
                count(&format!("jobs with a used-up budget, and {late} replies past it"), true);
            }
        }
        for claim in &record.claims {
            count(
                &format!("jobs said to be {} {}", claim.state, claim.reason.as_deref().unwrap_or_default()),
                true,
            );
        }
        for blow in &record.faults {
            let label = format!("{FAULTS}: {:?}", blow.fault);
            count(FAULTS, true);
            count(&label, true);
            count(&format!("{label} during a check"), blow.meets_a_check);
            count(&format!("{label} during work in git"), blow.meets_work_in_git);
        }
        for finding in findings {
            *self.findings.entry(finding.kind).or_default() += 1;
        }
    }

    pub fn started(&self) -> u64 {
        self.counts[STARTED]
    }

    pub fn has_evidence(&self) -> bool {
        [READY, FAULTS].iter().all(|label| self.counts.get(*label).is_some_and(|&count| count > 0))
    }

    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }
}

impl fmt::Display for Card {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (label, count) in self.counts.iter().filter(|(_, count)| **count > 0) {
            writeln!(out, "{label:<56}{count:>6}")?;
        }
        writeln!(out)?;
        ROWS.iter().try_for_each(|(kind, label)| {
            writeln!(out, "{label:<56}{:>6}", self.findings.get(kind).unwrap_or(&0))
        })
    }
}
