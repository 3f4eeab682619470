//! A command of the agent's own, such as `/compact`, which a person has dogwatch run.

use serde::{Deserialize, Serialize};

use super::words::words;

/// In bytes.
pub(crate) const LONGEST_COMMAND_NAME: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlashCommand<'a> {
    /// Without the slash.
    pub name: &'a str,
    pub arguments: &'a str,
}

impl<'a> SlashCommand<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let rest = text.trim().strip_prefix('/')?;
        let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let is_name = name.len() <= LONGEST_COMMAND_NAME
            && name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
            && name.chars().all(|letter| letter.is_alphanumeric() || "-_:./@".contains(letter));
        is_name.then_some(Self { name, arguments: arguments.trim_start() })
    }

    /// The agents' terminals agree on these words.
    pub(crate) fn ends_agent(&self) -> bool {
        matches!(self.name, "exit" | "quit" | "logout")
    }

    /// Its name has nothing that a path or a file's name would have.
    pub fn has_plain_name(&self) -> bool {
        self.name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_:".contains(letter))
    }
}

/// How a command ended that started no turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandOutcome {
    /// With its output, which may be empty.
    Ran(String),
    /// The agent doesn't know it, or told of an error.
    Failed(String),
}

words! {
    /// What a command has been seen to do. It stays `sent` until the agent is idle, since a turn may yet follow.
    CommandEffect {
        OpenedDialog = "opened_dialog",
        ChangedConversation = "changed_conversation",
        Ran = "ran",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_a_slash_a_name_and_any_arguments() {
        let parts = |text| SlashCommand::parse(text).map(|it| (it.name, it.arguments, it.has_plain_name()));
        assert_eq!(parts(" /compact\n"), Some(("compact", "", true)));
        assert_eq!(parts("/skill:fix\n  one\ntwo"), Some(("skill:fix", "one\ntwo", true)));
        assert_eq!(parts("/team/review it"), Some(("team/review", "it", false)));
        for text in ["compact", "!ls", "/", "/ compact", "// note", "/a\u{1b}[2J", "/a\u{200b}", "\u{feff}/a"]
        {
            assert_eq!(parts(text), None, "{text:?}");
        }
    }
}
