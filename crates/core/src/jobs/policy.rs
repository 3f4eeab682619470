//! The settings that decisions about jobs depend on.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JobPolicy {
    /// Jobs at work in a batch that sets no number of its own.
    pub parallel: u32,
    /// Checks at once on the host.
    pub checks: u32,
    pub max_rounds: u32,
    /// Live agents of jobs on the host, counting those that wait for a person or a limit.
    pub max_agents: u32,
    /// `watch.reserve`: the percent of a weekly allowance on which no job starts.
    pub reserve: u8,
}

impl Default for JobPolicy {
    fn default() -> Self {
        Self { parallel: 3, checks: 1, max_rounds: 3, max_agents: 10, reserve: 0 }
    }
}
