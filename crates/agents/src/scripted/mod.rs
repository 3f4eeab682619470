//! A stand-in agent with no model, for the demo and for tests of the daemon. It proves no real driver.
//!
//! It is its own relay: it speaks that vocabulary, and its history is a journal.

pub mod program;
mod script;

use std::io;
use std::path::PathBuf;

use dogwatch_core::{ConversationId, Mode, Occupancy, ProcessId};

use crate::records::jsonl;
use crate::relay::RelayFollower;
use crate::relay::journal::{self, Journal};
use crate::{
    AllowedCommand, Capabilities, Driver, Follower, LaunchContext, Log, Plan, Program, Setup, Start,
};

/// The hidden `dogwatch` command that is this agent.
pub const COMMAND: &str = "scripted-agent";

pub struct Scripted;

/// In its directory, apart from dogwatch's state as a real agent's is. In a repository it would get committed, so a new
/// one goes into the session's folder.
fn history_file(setup: &Setup, conversation: &ConversationId) -> PathBuf {
    let name = format!("scripted-{conversation}.jsonl");
    let (own, private) = (setup.cwd.join(&name), setup.folder.join(&name));
    let is_in_repository = || setup.cwd.ancestors().any(|folder| folder.join(".git").exists());
    if private.exists() || (!own.exists() && is_in_repository()) { private } else { own }
}

impl Driver for Scripted {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn program(&self) -> Program {
        Program::BuiltIn
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Headless]
    }

    fn account(&self, _: &Setup) -> Option<String> {
        Some(self.name().to_owned())
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities { counts_tokens: true, reports_cost: true, ..Capabilities::default() }
    }

    fn unattended_args(&self, _: &Setup, _: &[AllowedCommand]) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, _: &LaunchContext<'_>) -> io::Result<Plan> {
        let conversation = match start {
            Start::Resume(id) | Start::Afresh(Some(id)) => id.clone(),
            Start::Afresh(None) | Start::Fork(_) => ConversationId(uuid::Uuid::new_v4().to_string()),
        };
        let history = history_file(setup, &conversation);
        let args = [COMMAND.to_owned(), history.display().to_string(), conversation.0];
        let memory = RelayFollower::at_launch(Journal::from_its_end(history));
        Ok(Plan { args: [&args[..], &setup.args].concat(), memory, ..Plan::default() })
    }

    fn follow(&self, _: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        RelayFollower::<Journal>::from_memory(memory)
    }

    fn occupancy(&self, setup: &Setup, conversation: &ConversationId, _: Option<&ProcessId>) -> Occupancy {
        Occupancy { rival: None, last_write: jsonl::last_write(&history_file(setup, conversation)) }
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        journal::has_prompt(&history_file(setup, conversation))
    }

    fn log(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<Log> {
        Ok(journal::log(history_file(setup, conversation)))
    }
}
