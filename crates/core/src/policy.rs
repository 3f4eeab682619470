//! The settings that decisions depend on.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub launch_grace: Duration,
    pub wedge_after: Duration,
    pub tool_wedge_after: Duration,
    pub detect_deadline: Duration,
    pub resume: Switch,
    pub window: Duration,
    pub max_attempts: u32,
    pub stable_after: Duration,
    pub backoff: Duration,
    /// Absolute, with links resolved.
    pub exclude: Vec<PathBuf>,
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
            resume: Switch::On,
            window: Duration::from_hours(24),
            max_attempts: 3,
            stable_after: Duration::from_mins(10),
            backoff: Duration::from_secs(2),
            exclude: Vec::new(),
        }
    }
}

impl Policy {
    /// The pause before the next attempt, when `spent` have been made. The first is immediate.
    pub fn pause_after(&self, spent: u32) -> Duration {
        const LONGEST: Duration = Duration::from_hours(1);
        match spent.checked_sub(1) {
            None => Duration::ZERO,
            Some(doublings) => {
                self.backoff.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST.max(self.backoff))
            }
        }
    }
}
