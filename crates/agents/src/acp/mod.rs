//! Any agent that speaks the Agent Client Protocol, version 1, on its standard input and output.

pub mod arguments;
mod commands;
mod content;
mod context;
mod cost;
mod dialect;
mod errors;
mod model;
mod opening;
mod permissions;
mod quirks;
mod rpc;
mod turn;

use std::io;

use dogwatch_core::{ConversationId, Mode};

pub use self::quirks::{Quirks, Retry};
pub use self::rpc::NEEDS_LOGIN;
use crate::relay::journal::{self, Journal};
use crate::relay::{self, Relay, RelayFollower};
use crate::{
    Capabilities, CommandSupport, Driver, Follower, LaunchContext, Log, Plan, Program, Setup, Start,
};

pub struct Acp;

impl Driver for Acp {
    fn name(&self) -> &'static str {
        "acp"
    }

    fn program(&self) -> Program {
        Program::FirstArgument
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Headless]
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities { takes_mcp: true, commands: CommandSupport::HeldRuns, ..Capabilities::default() }
    }

    fn relay(&self) -> Option<&'static dyn Relay> {
        Some(&Quirks::NONE)
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        let args = setup.args.iter().skip(1).cloned().collect();
        let memory = RelayFollower::at_launch(Journal::from_its_end(journal::of(setup)));
        Ok(Plan { memory, ..relay::plan(self.name(), setup, start, context, args) })
    }

    fn follow(&self, _: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        RelayFollower::<Journal>::from_memory(memory)
    }

    /// Only loading the conversation can tell for sure.
    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        journal::has_prompt_in(&journal::of(setup), conversation)
    }

    fn log(&self, setup: &Setup, _: &ConversationId) -> io::Result<Log> {
        Ok(journal::log(journal::of(setup)))
    }
}
