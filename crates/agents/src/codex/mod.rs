//! Codex, through its `app-server`. The live state comes from the server, and all that lasts from its rollouts.

mod account;
mod args;
mod calls;
mod changes;
mod commands;
mod descendants;
mod dialect;
mod external;
mod finder;
mod glance;
mod history;
mod home;
mod keymap;
mod latitude;
mod limits;
mod log;
mod model;
mod obstacles;
mod onboarding;
mod open_call;
mod permissions;
mod progress;
mod reported;
mod requests;
mod rollout;
mod sandbox;
mod screen;
mod shared;
mod siblings;
mod socket;
mod subagents;
mod thread;
mod tools;
mod trust;

use std::io;
use std::path::Path;

use dogwatch_core::{ConversationId, Latitude, LatitudeRange, Mode, Occupancy, ProcessId};

use self::args::Args;
use self::dialect::AppServer;
use self::history::Rollouts;
use self::home::Home;
use crate::common::wrapper::may_be_wrapped;
use crate::records::jsonl;
use crate::relay::{self, Dialect, FrameSender, FrameSink, Pipes, Relay, RelayArgs, RelayFollower};
use crate::{
    AllowedCommand, Billing, Capabilities, CommandSupport, Driver, Finder, Follower, LaunchContext, Log,
    Plan, Program, Setup, Start,
};

pub struct Codex;

impl Driver for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn program(&self) -> Program {
        Program::Installed { name: "codex", package: "@openai/codex", tested_version: "0.177.3" }
    }

    fn plain_variables(&self) -> &'static [&'static str] {
        &["HOME", "CODEX_HOME"]
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities {
            counts_tokens: true,
            reports_cost: false,
            forks: true,
            takes_mcp: true,
            is_plain: false,
            commands: CommandSupport::HeldRuns,
        }
    }

    fn drains_on_sigterm(&self) -> bool {
        true
    }

    fn relay(&self) -> Option<&'static dyn Relay> {
        Some(&Codex)
    }

    fn finder(&self) -> Option<&'static dyn Finder> {
        Some(&Codex)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[
            "CODEX_THREAD_ID",
            "CODEX_SESSION_ID",
            "CODEX_CI",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
        ]
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        Ok(Args::parse(&setup.args)?.resumes)
    }

    fn reusable_args(&self, args: &[String]) -> Vec<String> {
        Args::parse(args).map_or_else(|_| args.to_vec(), Args::into_flags)
    }

    fn unattended_args(&self, setup: &Setup, _: &[AllowedCommand]) -> Result<Vec<String>, String> {
        permissions::unattended_args(setup)
    }

    fn sets_permissions(&self, args: &[String]) -> bool {
        permissions::are_set_by(args)
    }

    fn obstacles(&self, setup: &Setup, _: &Path) -> Vec<String> {
        if may_be_wrapped(self.program(), setup) { Vec::new() } else { obstacles::of(setup) }
    }

    fn latitude(&self, setup: &Setup, thread: Option<&ConversationId>) -> LatitudeRange {
        latitude::of(setup, thread)
    }

    fn args_within(&self, most: Latitude) -> Vec<String> {
        latitude::args_within(most)
    }

    fn vendor(&self, setup: &Setup) -> Option<String> {
        Some(account::vendor(setup))
    }

    fn without_model(&self, args: &[String]) -> Option<Vec<String>> {
        Some(args::without_model(args).unwrap_or_else(|| args.to_vec()))
    }

    fn account(&self, setup: &Setup) -> Option<String> {
        Some(account::of(setup).name)
    }

    fn billing(&self, setup: &Setup) -> Option<Billing> {
        account::of(setup).billing
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        let named = Args::parse(&setup.args).map_err(io::Error::other)?.resumes;
        let words = match start {
            // Flags that come with `resume ID` are meant to change that thread.
            Start::Afresh(Some(thread)) if named.as_ref() == Some(thread) => setup.args.clone(),
            Start::Afresh(None) => setup.args.clone(),
            Start::Afresh(Some(thread)) | Start::Resume(thread) | Start::Fork(thread) => {
                let home = Home::of(setup);
                let words = match setup.has_new_model {
                    true => setup.args.clone(),
                    false => model::args_in_force(&setup.args, &home, thread),
                };
                sandbox::args_in_force(words, &home, thread)
            }
        };
        let given = Args::parse(&words).map_err(io::Error::other)?;
        let start = match (start, &named) {
            // Unless the session has since moved on to a thread that is still empty.
            (Start::Afresh(unused), Some(named)) if unused.is_none_or(|id| id == named) => {
                Start::Resume(named)
            }
            _ => start,
        };
        let args = given.for_server(&socket::address(context.folder), context.mcp);
        let memory = RelayFollower::at_launch(Rollouts::at_launch(setup, start));
        Ok(Plan { memory, ..relay::plan(self.name(), setup, start, context, args) })
    }

    fn follow(&self, setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        RelayFollower::<Rollouts>::in_home_of(setup, memory)
    }

    fn occupancy(&self, setup: &Setup, conversation: &ConversationId, ours: Option<&ProcessId>) -> Occupancy {
        let home = Home::of(setup);
        let newest = home.rollouts(conversation).unwrap_or_default().pop();
        Occupancy {
            rival: home.other_writer(conversation, ours),
            last_write: newest.and_then(|path| jsonl::last_write(&path)),
        }
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        Home::of(setup).rollouts(conversation)?.last().map_or(Ok(false), |path| rollout::has_history(path))
    }

    fn is_shared_daemon(&self, words: &[String]) -> bool {
        words.iter().any(|word| word == finder::DAEMONS_FLAG)
    }

    fn log(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<Log> {
        Ok(Log::new(Home::of(setup).rollouts(conversation)?, &log::FORMAT))
    }
}

impl Relay for Codex {
    fn dialect(&self, relay_args: &RelayArgs) -> Box<dyn Dialect> {
        Box::new(AppServer::new(relay_args))
    }

    fn connect(&self, relay_args: &RelayArgs, pipes: Pipes, inbox: FrameSink) -> io::Result<FrameSender> {
        socket::connect(&relay_args.folder, pipes, inbox)
    }
}
