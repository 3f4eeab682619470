//! A team as the config has it, and the conversation that its first lane continues.

use std::path::PathBuf;

use crate::model::ConversationId;

const MOST_NAMED: usize = 10;

/// Without its arguments, which can hold keys.
#[derive(Clone, Debug, PartialEq)]
pub struct Team {
    pub name: String,
    pub agent: String,
    pub directory: PathBuf,
    /// Set if it has `continue`, which is acted on once for each value of this.
    pub continue_setting: Option<String>,
}

/// The conversation to continue, if any, or a sentence that names several.
pub type Takeover = Result<Option<ConversationId>, String>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("team {team} is to continue {conversation}, which is no conversation of its directory")]
pub struct NoSuchConversation {
    team: String,
    conversation: String,
}

/// `seen` is the conversations of the team's directory, newest first. `named` is the one that its config names.
pub fn choose_takeover(
    team: &str,
    named: Option<&str>,
    mut seen: Vec<ConversationId>,
) -> Result<Takeover, NoSuchConversation> {
    if let Some(named) = named {
        let missing = || NoSuchConversation { team: team.to_owned(), conversation: named.to_owned() };
        return seen.into_iter().find(|id| id.0 == named).map(|id| Ok(Some(id))).ok_or_else(missing);
    }
    if seen.len() < 2 {
        return Ok(Ok(seen.pop()));
    }
    let newest: Vec<&str> = seen.iter().take(MOST_NAMED).map(|id| id.0.as_str()).collect();
    Ok(Err(format!(
        "the directory of team {team} has {} conversations, newest first: {}{}; \
         set continue = \"ID\" under [teams.{team}] to choose one, or remove that key",
        seen.len(),
        newest.join(", "),
        if seen.len() > MOST_NAMED { " and more" } else { "" },
    )))
}
