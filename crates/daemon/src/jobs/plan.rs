//! What the engine finds out about jobs that are to be added, before anything slow is done.

use dogwatch_agents::{Driver, Setup};
use dogwatch_core::JobOptions;

use super::settings::JobSettings;

pub struct JobPlan {
    pub options: JobOptions,
    pub settings: JobSettings,
    /// Each agent and the reviewer, as it would be launched in the person's own folder.
    pub launches: Vec<(&'static dyn Driver, Setup)>,
    /// Whether the project has a `setup` command.
    pub has_setup: bool,
}
