//! What happened in a round of jobs. Only `claims` and `events` are dogwatch's own words.

use std::collections::{BTreeMap, BTreeSet};

use dogwatch_testkit::coder::CheckRun;
use serde::{Deserialize, Serialize};

use super::backlog::Job;
use super::faults::Fault;
use crate::census::Life;
use crate::record::{Time, clock};

/// A request that the model got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exchange {
    pub at: Time,
    pub job: String,
    pub is_review: bool,
    /// The agent's own id for it.
    pub conversation: String,
    /// How often the job's text stands in the conversation.
    pub briefs: usize,
    /// The job's text is its newest prompt, and no tool has answered since.
    pub is_opening: bool,
    /// Its newest prompt, if it brings one.
    pub prompt: String,
    /// The commit and the files that its tool has found in the worktree.
    pub sight: Option<(String, BTreeSet<String>)>,
    pub reply: String,
    /// Whether the agent was still there when the reply was sent.
    pub is_served: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blow {
    pub at: Time,
    pub fault: Fault,
    /// The worktree of the process that it hit.
    pub place: Option<String>,
    pub meets_a_check: bool,
    pub meets_work_in_git: bool,
}

/// The repository at the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Repository {
    pub tips: BTreeMap<String, String>,
    pub parents: BTreeMap<String, Vec<String>>,
    /// Each move of a batch's branch by its reflog, with the end of the second in which it came.
    pub moves: Vec<(String, Time)>,
    /// The words of each file in `src`, by `BRANCH:FILE`, for the batches' branches.
    pub words: BTreeMap<String, BTreeSet<String>>,
    /// Whether the person's branch or working tree has changed.
    pub is_touched: bool,
}

impl Repository {
    pub fn tip_of(&self, job: &str) -> Option<&String> {
        self.tips.get(&format!("dogwatch-jobs/{job}"))
    }

    pub fn contains(&self, commit: &str, ancestor: &str) -> bool {
        let (mut seen, mut open) = (BTreeSet::new(), vec![commit]);
        while let Some(commit) = open.pop() {
            if seen.insert(commit) {
                open.extend(self.parents.get(commit).into_iter().flatten().map(String::as_str));
            }
        }
        seen.contains(ancestor)
    }

    /// Whether its batch's branch has its last commit, and all that it was to write.
    pub fn has_merged(&self, job: &Job) -> bool {
        let branch = format!("dogwatch/{}", job.batch());
        let names_it = |file: &str| {
            self.words.get(&format!("{branch}:{file}")).is_some_and(|it| it.contains(job.name()))
        };
        let tips = self.tips.get(&branch).zip(self.tip_of(job.name()));
        tips.is_some_and(|(batch, own)| self.contains(batch, own))
            && names_it(job.name())
            && job.assignment.list.as_deref().is_none_or(names_it)
    }
}

/// What `jobs --json` says of a job at the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    pub name: String,
    pub state: String,
    pub reason: Option<String>,
    pub detail: String,
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub backlog: Vec<Job>,
    pub exchanges: Vec<Exchange>,
    pub checks: Vec<CheckRun>,
    pub faults: Vec<Blow>,
    pub agents: Vec<Life>,
    pub repository: Repository,
    pub claims: Vec<Claim>,
    /// With whom each is about. They explain a miss, and aren't judged.
    pub events: Vec<(Time, String, String)>,
    pub daemon_log: String,
}

impl Record {
    /// With those of its reviewers.
    pub fn exchanges_of(&self, job: &Job) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().filter(move |exchange| exchange.job == job.name())
    }

    /// All sides in the order of time, a line for each thing. What is about no one job is about `-`.
    pub fn story(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let mut lines = self.events.clone();
        for Exchange { at, job, conversation, prompt, reply, is_served, .. } in &self.exchanges {
            let fate = if *is_served { "" } else { " (unsent)" };
            lines.push((
                *at,
                job.clone(),
                format!("MODEL {conversation} {:.90} -> {reply:.90}{fate}", format!("{prompt:?}")),
            ));
        }
        for Blow { at, fault, place, .. } in &self.faults {
            lines.push((*at, place.clone().unwrap_or("-".to_owned()), format!("FAULT {fault:?}")));
        }
        for CheckRun { commit, has_passed, ended_at } in &self.checks {
            lines.push((*ended_at, "check".to_owned(), format!("CHECK {commit} passed: {has_passed}")));
        }
        for life in &self.agents {
            for (at, seen) in [(life.first_seen, "first"), (life.last_seen, "last")] {
                lines.push((
                    at,
                    life.session.clone().unwrap_or_default(),
                    format!("AGENT {} {seen} seen", life.pid),
                ));
            }
        }
        lines.retain(|line| is_wanted(&line.1));
        lines.sort_by_key(|line| line.0);
        let jobs = self.backlog.iter().filter(|job| is_wanted(job.name())).map(|job| format!("{job:?}\n"));
        let lines = lines.iter().map(|(at, who, what)| format!("{} {who:<14}{what}\n", clock(*at)));
        jobs.chain(lines).chain([self.daemon_log.clone()]).collect()
    }
}
