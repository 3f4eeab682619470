//! Claude Code.

mod account;
mod args;
mod authorship;
mod choices;
mod commands;
mod config_notes;
mod context;
mod dialogs;
mod displayed;
mod edits;
mod finder;
mod follower;
mod footer;
mod frames;
mod history;
mod home;
mod hooks;
mod keyboard;
mod keymap;
mod latitude;
mod launch;
mod limits;
pub(crate) mod log;
mod obstacles;
mod open_calls;
mod permissions;
mod plain_screen;
mod policy;
mod prompt;
mod questions;
mod registry;
mod repair;
mod request;
mod retry;
mod screen;
mod screen_progress;
mod settings;
mod status;
mod subagents;
mod terminal;
mod tools;
mod transcript;
mod unrecognised;
mod usage;

use std::io;
use std::path::Path;

use dogwatch_core::{ConversationId, Latitude, LatitudeRange, Mode, Occupancy, ProcessId};
use dogwatch_os::{Native, Processes};

use self::args::Args;
use self::follower::{ClaudeFollower, Memory};
use self::home::Home;
use self::policy::Extras;
use self::settings::Settings;
use crate::common::wrapper::may_be_wrapped;
use crate::records::jsonl;
use crate::{
    AllowedCommand, Billing, Capabilities, CommandSupport, ConfigNote, Driver, Finder, Follower,
    LaunchContext, Log, Plan, Program, Setup, Start,
};

pub struct Claude;

const HEADLESS_ARGS: &[&str] = &[
    "-p",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
];

impl Driver for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn program(&self) -> Program {
        Program::Installed { name: "claude", package: "@anthropic-ai/claude-code", tested_version: "2.1.358" }
    }

    fn plain_variables(&self) -> &'static [&'static str] {
        &[
            "HOME",
            "CLAUDE_CONFIG_DIR",
            "CLAUDE_CODE_PROJECT_DIR_NAME",
            "CLAUDE_CODE_SAFE_MODE",
            "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
        ]
    }

    fn capabilities(&self, mode: Mode) -> Capabilities {
        Capabilities {
            counts_tokens: true,
            reports_cost: mode == Mode::Headless,
            forks: true,
            takes_mcp: true,
            is_plain: false,
            commands: CommandSupport::AllRuns,
        }
    }

    fn finder(&self) -> Option<&'static dyn Finder> {
        Some(&Claude)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[
            "CLAUDECODE",
            "CLAUDE_PID",
            "CLAUDE_CODE_SESSION_ID",
            "CLAUDE_CODE_CHILD_SESSION",
            "CLAUDE_CODE_ENTRYPOINT",
            "CLAUDE_CODE_EXECPATH",
            "CLAUDE_CODE_MESSAGING_SOCKET",
            "CLAUDE_CODE_MESSAGING_TOKEN",
            "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS",
        ]
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        let args = Args::parse(&setup.args)?;
        self.launch_blocker(setup).map_or(Ok(args.resumed_conversation()), Err)
    }

    fn config_notes(&self, setup: &Setup) -> Vec<ConfigNote> {
        config_notes::of(setup)
    }

    fn reusable_args(&self, args: &[String]) -> Vec<String> {
        Args::without_prompt(args).for_resume().in_mode(None)
    }

    fn args_in_force(&self, args: &[String], memory: &serde_json::Value) -> Vec<String> {
        let mode = Memory::permission_mode(memory);
        let args = Args::without_prompt(args);
        Memory::of(memory)
            .choices
            .with_found_args(&args)
            .applied_to(&args.for_resume().in_mode(mode.as_deref()))
    }

    fn unattended_args(&self, setup: &Setup, commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
        Ok(permissions::unattended_args(setup, commands))
    }

    fn sets_permissions(&self, args: &[String]) -> bool {
        permissions::are_set_by(args)
    }

    fn obstacles(&self, setup: &Setup, _: &Path) -> Vec<String> {
        if may_be_wrapped(self.program(), setup) { Vec::new() } else { obstacles::of(setup) }
    }

    fn latitude(&self, setup: &Setup, _: Option<&ConversationId>) -> LatitudeRange {
        latitude::of(setup)
    }

    fn args_within(&self, most: Latitude) -> Vec<String> {
        latitude::args_within(most)
    }

    fn vendor(&self, _: &Setup) -> Option<String> {
        Some("anthropic".to_owned())
    }

    fn without_model(&self, args: &[String]) -> Option<Vec<String>> {
        Some(Args::without_prompt(args).words_except(&["--model"]))
    }

    fn account(&self, setup: &Setup) -> Option<String> {
        Some(account::name(setup))
    }

    fn billing(&self, setup: &Setup) -> Option<Billing> {
        account::billing(setup)
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        let (mut plan, mut memory) = launch::plan(setup, start, context.last_run)?;
        let wanted = Extras { plugin: setup.mode == Mode::Terminal, server: context.mcp.is_some() };
        memory.given = wanted.without(memory.refused.with(Extras::refused_by(&Settings::of(setup))));
        let mut args = std::mem::take(&mut plan.args);
        match setup.mode {
            Mode::Headless => {
                // First, so that a flag of the user's can override ours.
                args.splice(0..0, HEADLESS_ARGS.iter().map(|&arg| arg.to_owned()));
                plan.env.push(("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS".into(), "1".into()));
                plan.opening = frames::opening();
            }
            Mode::Terminal => plan.on_terminal = true,
        }
        if memory.given.plugin {
            // A plugin, because a second `--settings` would switch off the hooks of the first.
            args.push(format!("--plugin-dir={}", context.folder.display()));
            plan.files.extend(hooks::plugin(context)?);
        }
        args.extend(launch::reading_attachments(setup));
        args.extend(context.mcp.filter(|_| memory.given.server).into_iter().flat_map(launch::with_server));
        Ok(Plan { args, memory: memory.to_value(), ..plan })
    }

    fn follow(&self, setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        Box::new(ClaudeFollower::new(setup, setup.mode, memory))
    }

    fn occupancy(&self, setup: &Setup, conversation: &ConversationId, ours: Option<&ProcessId>) -> Occupancy {
        let home = Home::of(setup);
        // Until the agent has reported its pid, only its wrapper's process is known.
        let wrapper = ours.filter(|ours| !home.registry_entry(ours.pid).exists());
        let is_ours = |process: &ProcessId| {
            Some(process) == ours
                || wrapper.is_some_and(|wrapper| Native.lineage(process.pid).contains(wrapper))
        };
        Occupancy {
            rival: registry::in_conversation(&home, conversation).into_iter().find(|other| !is_ours(other)),
            last_write: home.transcript(conversation).and_then(|path| jsonl::last_write(&path)),
        }
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        Home::of(setup).transcript(conversation).map_or(Ok(false), |path| transcript::has_messages(&path))
    }

    fn shared_processes(&self, setup: &Setup) -> Vec<ProcessId> {
        registry::vendor_daemon(&Home::of(setup))
    }

    fn log(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<Log> {
        Ok(Log::new(Vec::from_iter(Home::of(setup).transcript(conversation)), &log::FORMAT))
    }
}
