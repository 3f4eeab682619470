//! A pull request as a forge tells it, in words that fit every forge.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::words::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub opened_at: Timestamp,
    /// When it was merged or closed.
    pub ended_at: Option<Timestamp>,
    /// Its newest commit.
    pub head: String,
    /// The branch that it is to be merged into.
    pub base: String,
    pub life: PullState,
    pub merging: Mergeability,
    /// By those with write access.
    pub review: Review,
    /// Of `head`, and of its turn in a merge queue.
    pub checks: Vec<Check>,
    /// From those with write access and from listed bots, oldest first.
    pub comments: Vec<Comment>,
    /// What this login is not shown, in our own words.
    pub gap: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Draft,
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mergeability {
    /// The forge hasn't worked it out yet.
    Unknown,
    Clean,
    /// By a rule of the repository.
    Blocked,
    Conflicting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    None,
    ChangesRequested,
    Approved,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    pub summary: String,
    pub url: String,
    /// The end of it, where the forge has one.
    pub log: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Pending,
    Passed,
    Failed,
    /// Cancelled, or waiting for a person. There is nothing to fix, and it isn't green.
    Void,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    /// Unique in its pull request, whatever kind of comment it is.
    pub id: String,
    pub author: String,
    /// Such as `src/main.rs:10`.
    pub place: Option<String>,
    pub text: String,
    pub at: Timestamp,
}

words! {
    PullStatus {
        None = "none",
        Draft = "draft",
        Open = "open",
        CiFailing = "ci_failing",
        ChangesRequested = "changes_requested",
        Conflicting = "conflicting",
        Approved = "approved",
        /// Green, with every approval that the forge asks for and nothing else in the way.
        Mergeable = "mergeable",
        Merged = "merged",
        Closed = "closed",
    }
}

impl PullStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::None | Self::Merged | Self::Closed)
    }
}

impl Pull {
    pub(crate) fn checks_with(&self, outcome: Outcome) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.outcome == outcome)
    }

    pub fn has_check(&self, outcome: Outcome) -> bool {
        self.checks_with(outcome).next().is_some()
    }

    pub(crate) fn status(&self, awaits_checks: bool) -> PullStatus {
        let is_green = self.checks.iter().all(|check| check.outcome == Outcome::Passed);
        match (self.life, self.review, self.merging) {
            (PullState::Merged, ..) => PullStatus::Merged,
            (PullState::Closed, ..) => PullStatus::Closed,
            _ if self.has_check(Outcome::Failed) => PullStatus::CiFailing,
            (_, Review::ChangesRequested, _) => PullStatus::ChangesRequested,
            (_, _, Mergeability::Conflicting) => PullStatus::Conflicting,
            (PullState::Draft, ..) => PullStatus::Draft,
            (PullState::Open, _, Mergeability::Clean) if is_green && !awaits_checks => PullStatus::Mergeable,
            (PullState::Open, Review::Approved, _) => PullStatus::Approved,
            (PullState::Open, Review::None, _) => PullStatus::Open,
        }
    }
}
