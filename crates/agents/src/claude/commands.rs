//! Slash commands and skills: which of them Claude has, and what its transcript says of one.

use std::collections::BTreeSet;
use std::path::Path;

use dogwatch_core::{CommandOutcome, Message, MessageStatus, SlashCommand};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::prompt;
use super::transcript::text_of;
use crate::common::commands::{MOST_COMMANDS, failed, ran, unknown};
use crate::common::json::{list, text};
use crate::records::jsonl;

/// Built in, and also the names of common paths.
const NAMED_LIKE_PATHS: [&str; 2] = ["run", "init"];

/// What a headless Claude has listed. It gives any other command to the model as text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offered(BTreeSet<String>);

impl Offered {
    pub fn replace(&mut self, commands: &Value) {
        self.0.clear();
        self.add(list(commands).iter().flat_map(|it| list(&it["aliases"]).iter().chain([&it["name"]])));
    }

    pub fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a Value>) {
        let room = MOST_COMMANDS.saturating_sub(self.0.len());
        self.0.extend(names.into_iter().filter_map(Value::as_str).take(room).map(str::to_owned));
    }

    pub fn check(&self, name: &str) -> Result<(), String> {
        if self.0.contains(name) { Ok(()) } else { Err(unknown(name, self.0.iter().map(String::as_str))) }
    }
}

/// A terminal refuses an unknown command by itself, unless that could be a path, which it gives to the model.
pub fn check_typed(command: SlashCommand<'_>, home: &Path, cwd: &Path) -> Result<(), String> {
    let name = command.name;
    let could_be_path = !command.has_plain_name()
        || (Path::new("/").join(name).exists() && !NAMED_LIKE_PATHS.contains(&name));
    let mut folders = cwd.ancestors().map(|folder| folder.join(".claude")).chain([home.to_owned()]);
    let files = [format!("commands/{}.md", name.replace(':', "/")), format!("skills/{name}/SKILL.md")];
    match could_be_path && !folders.any(|folder| files.iter().any(|file| folder.join(file).exists())) {
        true => Err(format!("the agent has no command /{name}, and would take it for a path")),
        false => Ok(()),
    }
}

/// A record that is about a command.
pub enum Trace {
    /// The command as it ran, under its main name.
    Call {
        text: String,
        becomes_prompt: bool,
    },
    End(CommandOutcome),
    /// Claude's own warning, which has no call before it.
    Warning(String),
}

impl Trace {
    pub fn of(record: &Value) -> Option<Self> {
        let content = match (text(&record["type"]), text(&record["subtype"])) {
            _ if record["isSidechain"] == true || record["isMeta"] == true => return None,
            ("user", _) if record["promptSource"].is_null() => text_of(&record["message"]["content"]),
            ("system", "local_command") => text_of(&record["content"]),
            ("system", "informational") if record["level"] == "warning" => {
                return Some(Self::Warning(text_of(&record["content"])));
            }
            _ => return None,
        };
        let inside = |tag: &str| {
            let (_, rest) = content.split_once(&format!("<{tag}>"))?;
            Some(rest.rsplit_once(&format!("</{tag}>")).map_or(rest, |(inside, _)| inside))
        };
        match content.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag) {
            Some(tag @ "local-command-stdout") => Some(Self::End(ran(inside(tag)?))),
            Some(tag @ "local-command-stderr") => Some(Self::End(failed(inside(tag)?))),
            Some(tag @ ("command-name" | "command-message")) => {
                let words = [inside("command-name")?, inside("command-args").unwrap_or_default()];
                let text = words.join(" ").trim_end().to_owned();
                Some(Self::Call { text, becomes_prompt: tag == "command-message" })
            }
            // A skill that runs in a subagent is saved as it was typed.
            None if SlashCommand::parse(&content).is_some() => {
                Some(Self::Call { text: content, becomes_prompt: false })
            }
            _ => None,
        }
    }
}

/// Follows our command through the transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tracker {
    /// The newest call is ours, so the output that follows is too.
    is_ours: bool,
}

pub enum Sighting {
    /// Its output is to follow.
    Call,
    Prompt,
    End(CommandOutcome),
}

impl Tracker {
    pub fn take(&mut self, record: &Value, ours: &Message) -> Option<Sighting> {
        let name = SlashCommand::parse(&ours.text)?.name;
        // An alias is saved under another name, so the first call after our write counts, whatever its name.
        let is_next = ours.status == MessageStatus::Sent
            && jsonl::written_at(record)
                .is_some_and(|at| at.as_millisecond() >= ours.changed_at.as_millisecond());
        match Trace::of(record)? {
            Trace::Call { text, becomes_prompt } => {
                let has_its_name = SlashCommand::parse(&text).is_some_and(|call| call.name == name);
                let is_late = ours.status == MessageStatus::Unconfirmed && has_its_name;
                let is_ours = is_next || is_late || record["uuid"] == prompt::uuid(ours);
                self.is_ours = is_ours && !becomes_prompt;
                is_ours.then_some(if becomes_prompt { Sighting::Prompt } else { Sighting::Call })
            }
            Trace::End(outcome) => std::mem::take(&mut self.is_ours).then_some(Sighting::End(outcome)),
            Trace::Warning(words) => (is_next && words.contains(name)).then(|| Sighting::End(failed(&words))),
        }
    }
}
