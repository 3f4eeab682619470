//! The conversation that a team with `continue` takes over.

use dogwatch_agents::Setup;
use dogwatch_core::{ConversationId, Pair};

use crate::config::{Continue, Team};
use crate::engine::Engine;
use crate::problem::Problem;

const MOST_NAMED: usize = 10;

/// The one that is meant, if any, or a sentence that names several.
pub type Found = Result<Option<ConversationId>, String>;

/// It only reads. `setup` says whose home and which directory.
pub fn conversation_to_continue(name: &str, team: &Team, setup: &Setup) -> Result<Found, String> {
    let finder = team.driver()?.finder().filter(|_| team.continues != Continue::Never);
    let Some(mut seen) = finder.map(|finder| finder.in_directory(setup)) else { return Ok(Ok(None)) };
    if let Continue::Named(id) = &team.continues {
        let missing =
            || format!("team {name} is to continue {id}, which is no conversation of its directory");
        seen = vec![seen.into_iter().find(|it| it.conversation.0 == *id).ok_or_else(missing)?];
    }
    if seen.len() < 2 {
        return Ok(Ok(seen.pop().map(|only| only.conversation)));
    }
    let named: Vec<&str> = seen.iter().take(MOST_NAMED).map(|it| it.conversation.0.as_str()).collect();
    Ok(Err(format!(
        "the directory of team {name} has {} conversations, newest first: {}{}; \
         set continue = \"ID\" under [teams.{name}] to choose one, or remove that key",
        seen.len(),
        named.join(", "),
        if seen.len() > MOST_NAMED { " and more" } else { "" },
    )))
}

impl Engine {
    /// A conversation has one process, so only the team's first lane gets it.
    pub fn conversation_to_take_over(&self, pair: &Pair, setup: &Setup) -> Result<Found, Problem> {
        let (name, team) = self.config.team(&pair.to)?;
        if self.store.read().has_taken_over(name, &setting(team))? {
            return Ok(Ok(None));
        }
        let found = conversation_to_continue(name, team, setup).map_err(Problem::Invalid)?;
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
