//! The sums over all rounds.

use std::collections::BTreeMap;
use std::fmt;

use crate::faults::Fault;
use crate::judge::{Finding, Kind};
use crate::record::{Record, Submission};

const ROWS: [(Kind, &str); 14] = [
    (Kind::LiveCalledDead, "live sessions called dead"),
    (Kind::HealthyCalledWedged, "healthy sessions called wedged"),
    (Kind::EndedForNothing, "agents ended without a cause"),
    (Kind::TwoProcesses, "conversations with two processes"),
    (Kind::Lost, "messages lost"),
    (Kind::Doubled, "messages doubled"),
    (Kind::OutOfOrder, "messages out of order"),
    (Kind::Unfinished, "cut turns never finished"),
    (Kind::Leftover, "leftover processes"),
    (Kind::NotRecovered, "sessions not recovered"),
    (Kind::SilentStall, "silent stalls"),
    (Kind::UnconfirmedForNothing, "messages unconfirmed without a cause"),
    (Kind::Unconfirmed, "messages unconfirmed after a fault"),
    (Kind::AskedAgain, "prompts answered again after the agent lost them"),
];

#[derive(Default)]
pub struct Card {
    faults: BTreeMap<Fault, u64>,
    /// The faults and the messages of each.
    sessions: BTreeMap<String, [u64; 2]>,
    verdicts: BTreeMap<String, u64>,
    slow_turns: u64,
    tool_runs: usize,
    findings: BTreeMap<Kind, u64>,
}

impl Card {
    pub fn add(&mut self, record: &Record, findings: &[Finding]) {
        for blow in &record.faults {
            *self.faults.entry(blow.fault).or_default() += 1;
            self.sessions.entry(blow.session.clone().unwrap_or("the host".to_owned())).or_default()[0] += 1;
        }
        for Submission { job, .. } in &record.jobs {
            self.sessions.entry(job.session.clone()).or_default()[1] += 1;
        }
        for state in record.claims.iter().filter_map(|claim| claim.state.clone()) {
            *self.verdicts.entry(state).or_default() += 1;
        }
        self.slow_turns += record.slow_turns;
        self.tool_runs += record.tool_runs.len();
        for finding in findings {
            *self.findings.entry(finding.kind).or_default() += 1;
        }
    }

    pub fn faults(&self) -> u64 {
        self.faults.values().sum()
    }

    pub fn messages(&self) -> u64 {
        self.sessions.values().map(|[_, messages]| messages).sum()
    }

    fn count(&self, kind: Kind) -> u64 {
        self.findings.get(&kind).copied().unwrap_or(0)
    }

    fn said(&self, state: &str) -> u64 {
        self.verdicts.get(state).copied().unwrap_or(0)
    }

    /// Whether there was anything to be wrong about. A short run may end before its first wedge is due.
    pub fn has_evidence(&self) -> bool {
        self.said("dead") > 0
            && self.slow_turns > 0
            && self.tool_runs > 0
            && (self.said("wedged") > 0 || self.faults() < 200)
    }

    /// Even with a fault behind each, under 1% may be unconfirmed. In a short run, chance alone can make it three.
    pub fn is_clean(&self) -> bool {
        let unconfirmed = self.count(Kind::Unconfirmed);
        !self.findings.keys().any(|kind| kind.is_forbidden())
            && (unconfirmed * 100 < self.messages() || unconfirmed <= 3)
    }
}

impl fmt::Display for Card {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:<20}{:>8}{:>10}", "", "faults", "messages")?;
        for (session, [faults, messages]) in &self.sessions {
            writeln!(out, "{session:<20}{faults:>8}{messages:>10}")?;
        }
        writeln!(out, "{:<20}{:>8}{:>10}\n", "in all", self.faults(), self.messages())?;
        for (fault, count) in &self.faults {
            writeln!(out, "{:<20}{count:>8}", format!("{fault:?}"))?;
        }
        let (dead, wedged) = (self.said("dead"), self.said("wedged"));
        writeln!(out, "\ndogwatch said dead {dead} times and wedged {wedged} times.")?;
        writeln!(
            out,
            "{} tools ran, and the controls had {} slow turns.\n",
            self.tool_runs, self.slow_turns
        )?;
        ROWS.iter().try_for_each(|&(kind, label)| writeln!(out, "{label:<50}{:>6}", self.count(kind)))
    }
}
