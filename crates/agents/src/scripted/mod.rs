//! A stand-in agent with no model, for the demo and for tests of the daemon. It proves no real driver.

mod follower;
pub mod program;

use std::io;
use std::path::PathBuf;

use dogwatch_core::{ConversationId, Mode, Occupancy, ProcessId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Driver, Follower, LogEntry, LogPage, Plan, Program, Setup, Site, Speaker, Start, jsonl};

/// The hidden `dogwatch` command that is this agent.
pub const COMMAND: &str = "scripted-agent";

const REFUSAL: &str = "the allowance is used up";

pub struct Scripted;

/// A line of its standard input.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Told {
    Prompt { id: String, text: String },
    Answer { allow: bool },
    Interrupt,
}

/// A line of its standard output.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Said {
    Idle,
    Working,
    Asking { key: String, command: String },
}

/// A line of its history file.
#[derive(Serialize, Deserialize)]
struct Line {
    at: Timestamp,
    #[serde(flatten)]
    kept: Kept,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kept {
    Prompt { id: String, text: String },
    Tool { command: String },
    Reply { text: String },
    Interrupted,
    Refused { until: Timestamp },
}

fn history_file(setup: &Setup, conversation: &ConversationId) -> PathBuf {
    setup.cwd.join(format!("scripted-{conversation}.jsonl"))
}

impl Driver for Scripted {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn program(&self) -> Program {
        Program::BuiltIn
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        match setup.mode {
            Mode::Headless => Ok(None),
            Mode::Terminal => Err("the scripted agent has no terminal; add --headless".to_owned()),
        }
    }

    fn account(&self, _: &Setup) -> Option<String> {
        Some(self.name().to_owned())
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, _: &Site<'_>) -> io::Result<Plan> {
        let conversation = match start {
            Start::Resume(id) | Start::Afresh(Some(id)) => id.clone(),
            Start::Afresh(None) => ConversationId(uuid::Uuid::new_v4().to_string()),
        };
        let history = history_file(setup, &conversation);
        let args = [COMMAND.to_owned(), history.display().to_string()].into_iter().chain(setup.args.clone());
        let memory = follower::ScriptedFollower::at_launch(conversation, history).memory();
        Ok(Plan { args: args.collect(), memory, ..Plan::default() })
    }

    fn follow(&self, _: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        Box::new(serde_json::from_value::<follower::ScriptedFollower>(memory).unwrap_or_default())
    }

    fn occupancy(&self, setup: &Setup, conversation: &ConversationId, _: Option<&ProcessId>) -> Occupancy {
        Occupancy { rival: None, last_write: jsonl::last_write(&history_file(setup, conversation)) }
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        history_file(setup, conversation).try_exists()
    }

    fn read_log(&self, setup: &Setup, conversation: &ConversationId, from: u64) -> io::Result<LogPage> {
        let (kept, next) = read_history(&history_file(setup, conversation), from, jsonl::PAGE)?;
        let entries = kept.into_iter().map(|Line { at, kept }| {
            let (speaker, text) = match kept {
                Kept::Prompt { text, .. } => (Speaker::User, text),
                Kept::Tool { command } => (Speaker::Tool, command),
                Kept::Reply { text } => (Speaker::Agent, text),
                Kept::Interrupted => (Speaker::Note, "interrupted".to_owned()),
                Kept::Refused { .. } => (Speaker::Note, REFUSAL.to_owned()),
            };
            LogEntry { at: Some(at), speaker, text }
        });
        Ok(LogPage { entries: entries.collect(), next })
    }
}

fn read_history(path: &std::path::Path, from: u64, budget: u64) -> io::Result<(Vec<Line>, u64)> {
    let mut kept = Vec::new();
    match jsonl::read(path, from, budget, |line| {
        kept.extend(line.and_then(|line| serde_json::from_value(line).ok()))
    }) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((kept, from)),
        next => Ok((kept, next?)),
    }
}
