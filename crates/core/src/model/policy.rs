//! The settings that decisions depend on.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::handoff::FallbackPolicy;
use super::words::words;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub launch_grace: Duration,
    pub wedge_after: Duration,
    pub tool_wedge_after: Duration,
    pub detect_deadline: Duration,
    pub stall_after: Duration,
    pub sleep_after: Option<Duration>,
    /// For a permission or a question that waits with nobody attached.
    pub deny_after: Option<Duration>,
    pub max_denials: u32,
    pub resume: Switch,
    pub resume_found: Switch,
    /// For every prompt of dogwatch's own.
    pub prompt: Switch,
    pub window: Duration,
    pub max_attempts: u32,
    pub max_continues: u32,
    pub max_nudges: u32,
    pub stable_after: Duration,
    pub backoff: Duration,
    pub per_tick: u32,
    pub tick: Duration,
    pub limit_grace: Duration,
    /// In percent of the weekly allowance.
    pub reserve: u8,
    /// Absolute, with links resolved.
    pub exclude: Vec<PathBuf>,
    pub max_processes: u32,
    pub asks_per_minute: NonZeroU32,
    pub permissions: Permissions,
    pub reactions: Reactions,
    pub fallback: Option<FallbackPolicy>,
}

/// Who answers when the agent asks for a permission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permissions {
    /// A person.
    Ask,
    Allow,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    Off,
    /// Decide and log, but do nothing.
    DryRun,
    On,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            launch_grace: Duration::from_secs(150),
            wedge_after: Duration::from_mins(6),
            tool_wedge_after: Duration::from_mins(45),
            detect_deadline: Duration::from_mins(5),
            stall_after: Duration::from_mins(1),
            sleep_after: None,
            deny_after: None,
            max_denials: 5,
            resume: Switch::On,
            resume_found: Switch::Off,
            prompt: Switch::On,
            window: Duration::from_hours(24),
            max_attempts: 3,
            max_continues: 3,
            max_nudges: 10,
            stable_after: Duration::from_mins(10),
            backoff: Duration::from_secs(2),
            per_tick: 3,
            tick: Duration::from_secs(10),
            limit_grace: Duration::from_mins(2),
            reserve: 0,
            exclude: Vec::new(),
            max_processes: 10,
            asks_per_minute: const { NonZeroU32::new(60).unwrap() },
            permissions: Permissions::Ask,
            reactions: Reactions::default(),
            fallback: None,
        }
    }
}

impl Policy {
    pub(crate) fn excludes(&self, directory: &Path) -> bool {
        self.exclude.iter().any(|excluded| directory.starts_with(excluded))
    }

    /// How long a mass silence holds off healing. It leaves time to heal before a person is called.
    pub(crate) fn silence_hold(&self) -> Duration {
        self.detect_deadline / 2
    }

    /// The pause before the next attempt, when `spent` have been made. The first is immediate.
    pub(crate) fn pause_after(&self, spent: u32) -> Duration {
        const LONGEST: Duration = Duration::from_hours(1);
        match spent.checked_sub(1) {
            None => Duration::ZERO,
            Some(doublings) => {
                self.backoff.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST.max(self.backoff))
            }
        }
    }
}

words! {
    Reaction {
        CiFailed = "ci_failed",
        Comments = "comments",
        Conflicts = "conflicts",
        Mergeable = "mergeable",
        Merged = "merged",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reactions {
    pub ci_failed: Switch,
    pub comments: Switch,
    pub conflicts: Switch,
    pub mergeable: Switch,
    pub merged: Switch,
    pub max_ci_failed: u32,
    pub max_comments: u32,
    pub max_conflicts: u32,
    /// A plain program might run a message as commands, so a person is told instead.
    pub has_agent: bool,
}

impl Default for Reactions {
    fn default() -> Self {
        Self {
            ci_failed: Switch::On,
            comments: Switch::On,
            conflicts: Switch::On,
            mergeable: Switch::On,
            merged: Switch::On,
            max_ci_failed: 2,
            max_comments: 10,
            max_conflicts: 3,
            has_agent: true,
        }
    }
}

impl Reactions {
    pub(crate) fn switch(&self, reaction: Reaction) -> Switch {
        match reaction {
            Reaction::CiFailed => self.ci_failed,
            Reaction::Comments => self.comments,
            Reaction::Conflicts => self.conflicts,
            Reaction::Mergeable => self.mergeable,
            Reaction::Merged => self.merged,
        }
    }
}
