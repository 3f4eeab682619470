//! Gemini CLI, through the Agent Client Protocol. Its terminal hides its limit dialog, so it runs only headless.

mod args;
mod chat;
mod history;
mod home;
mod latitude;
mod obstacles;
mod permissions;
mod quirks;
mod settings;
mod tokens;

use std::io;
use std::path::Path;

use dogwatch_core::{ConversationId, Latitude, LatitudeRange, Mode, Occupancy, ProcessId};

use self::history::GeminiHistory;
use self::home::Home;
use crate::acp::arguments::without_flag;
use crate::common::wrapper::may_be_wrapped;
use crate::records::jsonl;
use crate::relay::{self, Relay, RelayFollower, journal};
use crate::{
    AllowedCommand, Billing, Capabilities, CommandSupport, Driver, Follower, LaunchContext, Log, MinVersion,
    Plan, Program, Setup, Start,
};

pub struct Gemini;

impl Driver for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn program(&self) -> Program {
        Program::Installed { name: "gemini", package: "@google/gemini-cli", tested_version: "0.72.0" }
    }

    fn min_version(&self) -> Option<MinVersion> {
        quirks::QUIRKS.oldest
    }

    fn modes(&self) -> &'static [Mode] {
        &[Mode::Headless]
    }

    fn plain_variables(&self) -> &'static [&'static str] {
        &["HOME", "GEMINI_CLI_HOME"]
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities {
            counts_tokens: true,
            reports_cost: false,
            forks: false,
            takes_mcp: true,
            is_plain: false,
            commands: CommandSupport::HeldRuns,
        }
    }

    fn relay(&self) -> Option<&'static dyn Relay> {
        Some(&quirks::QUIRKS)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID"]
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        args::ARGUMENTS.check(self.name(), &setup.args).map(|()| None)
    }

    fn unattended_args(&self, setup: &Setup, commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
        Ok(permissions::unattended_args(setup, commands))
    }

    fn sets_permissions(&self, args: &[String]) -> bool {
        permissions::are_set_by(args)
    }

    fn obstacles(&self, setup: &Setup, worktrees: &Path) -> Vec<String> {
        if may_be_wrapped(self.program(), setup) { Vec::new() } else { obstacles::of(setup, worktrees) }
    }

    fn latitude(&self, setup: &Setup, _: Option<&ConversationId>) -> LatitudeRange {
        latitude::of(setup)
    }

    fn args_within(&self, most: Latitude) -> Vec<String> {
        latitude::args_within(most)
    }

    fn vendor(&self, _: &Setup) -> Option<String> {
        Some("google".to_owned())
    }

    fn without_model(&self, args: &[String]) -> Option<Vec<String>> {
        Some(without_flag(args, &["-m", "--model"]))
    }

    fn account(&self, setup: &Setup) -> Option<String> {
        Some(Home::of(setup).account(setup))
    }

    fn billing(&self, setup: &Setup) -> Option<Billing> {
        Home::of(setup).billing(setup)
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        // As it starts, Gemini deletes every conversation that is empty, so there would be nothing to load.
        let start = if GeminiHistory::ended_empty(context.last_run) { Start::Afresh(None) } else { start };
        let Plan { args, files, .. } = permissions::with_policy(setup, context.folder)?;
        let args = std::iter::once("--acp".to_owned()).chain(args).collect();
        let memory = RelayFollower::at_launch(GeminiHistory::at_launch(setup, start));
        Ok(Plan { memory, files, ..relay::plan(self.name(), setup, start, context, args) })
    }

    fn follow(&self, setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        RelayFollower::<GeminiHistory>::in_home_of(setup, memory)
    }

    fn occupancy(&self, setup: &Setup, conversation: &ConversationId, _: Option<&ProcessId>) -> Occupancy {
        let chat = Home::of(setup).chat_of_project(&setup.cwd, conversation);
        Occupancy { rival: None, last_write: chat.and_then(|path| jsonl::last_write(&path)) }
    }

    /// A chat file that is out of sight may still be there, and a load will tell.
    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        let in_chat = || Home::of(setup).chat(conversation).map_or(Ok(false), |path| chat::has_prompt(&path));
        Ok(journal::has_prompt_in(&journal::of(setup), conversation)? || in_chat()?)
    }

    fn log(&self, setup: &Setup, _: &ConversationId) -> io::Result<Log> {
        Ok(journal::log(journal::of(setup)))
    }
}
