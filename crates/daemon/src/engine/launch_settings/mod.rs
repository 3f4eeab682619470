//! Checking and preparing the launch settings of sessions and lanes, before anything is committed.

pub mod caps;
pub mod drafts;
pub mod handoffs;
pub mod job_sessions;
pub mod lanes;
mod unattended;

use std::collections::HashMap;

use dogwatch_agents::Driver;
use dogwatch_core::{Session, SessionId};

use self::drafts::Draft;
use self::lanes::LaneEnvironment;
use crate::session_folder::Manifest;

/// What an operation may need and the core must not see, since it can hold keys.
#[derive(Default)]
pub struct LaunchSettings {
    pub for_new_lane: LaneEnvironment,
    pub prepared: HashMap<SessionId, (&'static dyn Driver, Manifest)>,
}

impl LaunchSettings {
    pub fn for_new_lane(environment: LaneEnvironment) -> Self {
        Self { for_new_lane: environment, prepared: HashMap::new() }
    }

    /// Keeps the draft's settings, and returns the part that the core gets.
    pub fn add(&mut self, Draft { session, driver, manifest, .. }: Draft) -> Session {
        self.prepared.insert(session.id.clone(), (driver, manifest));
        session
    }
}
