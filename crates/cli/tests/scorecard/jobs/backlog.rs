//! A seed's jobs.

use dogwatch_testkit::MockModel;
use dogwatch_testkit::coder::{Assignment, BUG, DRAFT, PORT};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The batch without a budget, and the one with.
pub const BATCHES: [&str; 2] = ["open", "capped"];
/// Of the second batch, in replies of the model.
pub const BATCH_BUDGET: usize = 6;
pub const CHECK: &str = "sh check.sh";

/// Each agent, and whether it is headless.
const WORKERS: [(&str, bool); 6] = [
    ("claude", false),
    ("codex", true),
    ("opencode", true),
    ("claude", true),
    ("codex", false),
    ("opencode", false),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub assignment: Assignment,
    pub after: Vec<String>,
    pub agent: String,
    pub is_headless: bool,
    pub reviewer: Option<String>,
    /// In replies of the model.
    pub budget: Option<usize>,
    pub is_in_capped_batch: bool,
}

impl Job {
    pub fn name(&self) -> &str {
        &self.assignment.name
    }

    pub fn batch(&self) -> &'static str {
        BATCHES[usize::from(self.is_in_capped_batch)]
    }

    pub fn has_a_budget(&self) -> bool {
        self.budget.is_some() || self.is_in_capped_batch
    }

    /// A line for `job import`.
    pub fn line(&self) -> String {
        let text = format!("Write {}\n{}", self.name(), self.assignment.line());
        json!({"name": self.name(), "text": text, "after": self.after}).to_string()
    }

    pub fn flags(&self) -> Vec<String> {
        let tokens = |replies: usize| replies as u64 * MockModel::TOKENS.iter().sum::<u64>();
        let always = [("check", CHECK), ("agent", &self.agent), ("batch", self.batch())];
        let mut flags = Vec::from_iter(always.map(|(flag, value)| format!("--{flag}={value}")));
        flags.extend(self.is_headless.then(|| "--headless".to_owned()));
        flags.extend(self.reviewer.iter().map(|reviewer| format!("--review={reviewer}")));
        flags.extend(self.budget.map(|budget| format!("--max-tokens={}", tokens(budget))));
        flags.extend(self.is_in_capped_batch.then(|| format!("--batch-tokens={}", tokens(BATCH_BUDGET))));
        flags
    }
}

/// Prerequisites come before their dependants, and the last two or three jobs share a budget.
pub fn generate(rng: &mut Rng, size: usize) -> Vec<Job> {
    let (mut jobs, first_worker) = (Vec::<Job>::new(), rng.usize(..WORKERS.len()));
    for number in 0..size {
        let (agent, is_headless) = WORKERS[(first_worker + number) % WORKERS.len()];
        let assignment = Assignment::new(&format!("j{number:02}"), &[]);
        let mut job = Job { assignment, agent: agent.to_owned(), is_headless, ..Job::default() };
        if number + (size / 3).min(3) >= size {
            (job.is_in_capped_batch, job.assignment.is_endless) = (true, number + 1 == size || rng.bool());
        } else {
            complicate(&mut job, &jobs, rng);
        }
        jobs.push(job);
    }
    jobs
}

fn complicate(job: &mut Job, earlier: &[Job], rng: &mut Rng) {
    let Job { assignment, after, reviewer, budget, .. } = job;
    for _ in 0..[0, 0, 1, 1, 2][rng.usize(..5)] {
        let other = rng.choice(earlier).filter(|other| !after.iter().any(|name| name == other.name()));
        // A job that waits for ever proves little, so few do.
        let other = other.filter(|it| !(it.has_a_budget() || it.assignment.is_stubborn) || rng.u8(..4) == 0);
        after.extend(other.map(|other| other.name().to_owned()));
    }
    if rng.u8(..10) < 3 {
        assignment.words.push(BUG.to_owned());
        assignment.is_stubborn = rng.u8(..6) == 0;
    }
    assignment.words.extend((rng.u8(..10) < 3).then(|| format!("{PORT}{}", rng.u8(..2))));
    assignment.list = (rng.u8(..10) < 4).then(|| format!("list{}", rng.u8(..2)));
    (assignment.commits, assignment.claims_by_tool) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
    if rng.u8(..7) == 0 {
        *reviewer = rng.choice(WORKERS).map(|(agent, _)| agent.to_owned());
        assignment.words.extend(rng.bool().then(|| DRAFT.to_owned()));
    }
    if rng.u8(..6) == 0 {
        (*budget, assignment.is_endless) = (Some(rng.usize(2..9)), rng.u8(..3) == 0);
    }
}
