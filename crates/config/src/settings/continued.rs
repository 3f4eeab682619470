//! The conversation that a team's `continue` setting names.

use dogwatch_agents::Setup;
use dogwatch_core::{Takeover, choose_takeover};

use super::teams::{Continue, Team};

impl Team {
    /// It only reads. `setup` says whose home and which directory.
    pub fn conversation_to_continue(&self, name: &str, setup: &Setup) -> Result<Takeover, String> {
        let (finder, named) = match (self.driver()?.finder(), &self.continues) {
            (None, _) | (_, Continue::Never) => return Ok(Ok(None)),
            (Some(finder), Continue::TheOnlyOne) => (finder, None),
            (Some(finder), Continue::Named(id)) => (finder, Some(id.as_str())),
        };
        let seen = finder.in_directory(setup).into_iter().map(|found| found.conversation);
        choose_takeover(name, named, seen.collect()).map_err(|missing| missing.to_string())
    }
}
