//! The conversation that a team's `continue` setting names.

use dogwatch_agents::Setup;
use dogwatch_core::ConversationId;

use super::teams::{Continue, Team};

const MOST_NAMED: usize = 10;

/// The one that is meant, if any, or a sentence that names several.
pub type Continued = Result<Option<ConversationId>, String>;

impl Team {
    /// It only reads. `setup` says whose home and which directory.
    pub fn conversation_to_continue(&self, name: &str, setup: &Setup) -> Result<Continued, String> {
        let finder = self.driver()?.finder().filter(|_| self.continues != Continue::Never);
        let Some(mut seen) = finder.map(|finder| finder.in_directory(setup)) else { return Ok(Ok(None)) };
        if let Continue::Named(id) = &self.continues {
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
}
