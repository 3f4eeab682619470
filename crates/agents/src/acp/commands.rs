//! The commands that an agent has announced. It would give any other to the model as text.

use std::time::Duration;

use dogwatch_core::SlashCommand;
use serde_json::Value;

use crate::common::commands::{MOST_COMMANDS, unknown};
use crate::common::json::{list, text};

/// An agent announces them a moment after its session is ready, or never.
pub const TO_ANNOUNCE: Duration = Duration::from_secs(10);

/// These are run as `session/new`. An agent's own may move to another conversation and not say so, as Qwen's does,
/// and a resume would then load the old one.
const FOR_A_NEW_CONVERSATION: [&str; 3] = ["clear", "new", "reset"];

pub fn asks_for_new_conversation(text: &str) -> bool {
    SlashCommand::parse(text).is_some_and(|it| FOR_A_NEW_CONVERSATION.contains(&it.name))
}

#[derive(Default)]
pub struct Commands(Option<Vec<String>>);

impl Commands {
    pub fn are_known(&self) -> bool {
        self.0.is_some()
    }

    pub fn stop_waiting(&mut self) {
        self.0.get_or_insert_default();
    }

    pub fn handle_update(&mut self, update: &Value) {
        if update["sessionUpdate"] == "available_commands_update" {
            let commands = list(&update["availableCommands"]).iter();
            let names = commands.flat_map(|it| list(&it["_meta"]["altNames"]).iter().chain([&it["name"]]));
            // Gemini lists each subcommand too, as `memory show`.
            let first_words = names.filter_map(|name| text(name).trim_start_matches('/').split(' ').next());
            self.0 = Some(first_words.take(MOST_COMMANDS).map(str::to_owned).collect());
        }
    }

    /// Returns the text to send. Some agents take only a space for the end of the name.
    pub fn check(&self, text: &str) -> Result<String, String> {
        let names = self.0.iter().flatten().map(String::as_str);
        match SlashCommand::parse(text) {
            Some(SlashCommand { name, arguments }) if names.clone().any(|known| known == name) => {
                Ok(format!("/{name} {arguments}").trim_end().to_owned())
            }
            command => Err(unknown(command.map_or("", |it| it.name), names.chain(FOR_A_NEW_CONVERSATION))),
        }
    }
}
