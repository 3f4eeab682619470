//! The conversation that a team with `continue` takes over.

use dogwatch_agents::Setup;
use dogwatch_config::{Continue, Continued, Team};
use dogwatch_core::Pair;

use crate::engine::Engine;
use crate::problem::Problem;

impl Engine {
    /// A conversation has one process, so only the team's first lane gets it.
    pub fn conversation_to_take_over(&self, pair: &Pair, setup: &Setup) -> Result<Continued, Problem> {
        let (name, team) = self.config.team(&pair.to)?;
        if self.store.read().has_taken_over(name, &setting(team))? {
            return Ok(Ok(None));
        }
        let found = team.conversation_to_continue(name, setup).map_err(Problem::Invalid)?;
        if let (Ok(Some(conversation)), Ok(driver)) = (&found, team.driver()) {
            self.check_unoccupied(driver, setup, conversation).map_err(|problem| {
                Problem::Conflict(format!("team {name} is to continue {conversation}, but {problem}"))
            })?;
        }
        Ok(found)
    }

    pub fn note_takeover(&mut self, team: &str) {
        let continuing = self.config.teams.get(team).filter(|it| it.continues != Continue::Never);
        if let Some(Err(error)) = continuing.map(|it| self.store.note_takeover(team, &setting(it))) {
            tracing::error!(%error, team, "can't note that a conversation was taken over");
        }
    }

    /// So that a team that is added again can take over again.
    pub fn forget_takeovers_of_removed_teams(&mut self) {
        let teams: Vec<&str> = self.config.teams.keys().map(|name| name.0.as_str()).collect();
        if let Err(error) = self.store.forget_takeovers_but_of(&teams) {
            tracing::error!(%error, "can't forget the takeovers of removed teams");
        }
    }
}

fn setting(team: &Team) -> String {
    serde_json::json!([team.path, team.agent, team.continues]).to_string()
}
