//! What both versions do for a slash command. Custom ones are the server's, and the rest are its interface's.

use dogwatch_core::{Activity, CommandOutcome, SlashCommand};

use crate::common::commands::{failed, unknown};
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

const BUILT_IN: [&str; 4] = ["clear", "compact", "new", "summarize"];
pub const COMPACTED: &str = "Context compacted";

/// Ours, until it has ended or become a prompt.
pub struct Command {
    pub id: String,
    pub text: String,
    pub is_compacting: bool,
}

/// The interface's commands that the server has a call for.
pub enum BuiltIn {
    Compact,
    New,
}

impl Command {
    pub fn begin(id: String, text: String, out: &mut Out) -> Self {
        out.say(FromRelay::State { activity: Activity::Working });
        Self { id, text, is_compacting: false }
    }

    /// Its name and its arguments.
    pub fn parts(&self) -> (&str, &str) {
        SlashCommand::parse(&self.text).map_or(("", ""), |it| (it.name, it.arguments))
    }

    /// For one that isn't among the server's `names`.
    pub fn built_in<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<BuiltIn, CommandOutcome> {
        match self.parts() {
            ("compact" | "summarize", "") => Ok(BuiltIn::Compact),
            ("new" | "clear", "") => Ok(BuiltIn::New),
            (name, _) if BUILT_IN.contains(&name) => {
                Err(failed(&format!("OpenCode's /{name} takes no arguments")))
            }
            (name, _) => {
                let why = unknown(name, names.chain(BUILT_IN));
                Err(failed(&format!("{why}. Its interface has more, in `dogwatch attach`")))
            }
        }
    }

    /// An open turn reports the state itself, as it ends.
    pub fn end(self, outcome: CommandOutcome, is_in_turn: bool, out: &mut Out) {
        out.keep(JournalEntry::Command { id: self.id, text: self.text, outcome });
        if !is_in_turn {
            out.say(FromRelay::State { activity: Activity::Idle });
        }
    }
}
