//! OpenCode, as a private `opencode serve` that a relay speaks to over HTTP.
//!
//! The two major versions have little in common past that, so each has a dialect. `server.rs` tells them apart.

mod args;
mod calls;
mod commands;
mod credentials;
mod edits;
mod faults;
mod http;
mod latitude;
mod permissions;
mod server;
mod size_limits;
mod usage;
mod v1;
mod v2;

use std::io;

use dogwatch_core::{ConversationId, Latitude, LatitudeRange, Mode, Occupancy, ProcessId};

use self::args::Args;
use crate::acp::arguments::without_flag;
use crate::records::jsonl;
use crate::relay::journal::{self, Journal};
use crate::relay::{self, Relay, RelayFollower};
use crate::{
    AllowedCommand, Billing, Capabilities, CommandSupport, Driver, Follower, LaunchContext, Log, MinVersion,
    Plan, Program, Setup, Start,
};

/// Older ones end a turn only if the reply's id sorts after the prompt's, and our ids are hashes.
const OLDEST: MinVersion =
    MinVersion { release: "1.18.15", harm: "answer one prompt over and over", upgrade: "opencode upgrade" };

pub struct OpenCode;

impl Driver for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn program(&self) -> Program {
        Program::Installed { name: "opencode", package: "opencode-ai", tested_version: "1.19.5" }
    }

    fn other_tested_versions(&self) -> &'static [&'static str] {
        &["2.2.5"]
    }

    fn min_version(&self) -> Option<MinVersion> {
        Some(OLDEST)
    }

    fn known_issues(&self, setup: &Setup, version: &str) -> Vec<(&'static str, &'static str)> {
        let rules =
            ("this version ignores OPENCODE_PERMISSION", "move those rules to `permission` in opencode.json");
        Vec::from_iter(
            setup.variable("OPENCODE_PERMISSION").filter(|_| version.starts_with("2.")).map(|_| rules),
        )
    }

    fn plain_variables(&self) -> &'static [&'static str] {
        &["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_CONFIG"]
    }

    fn capabilities(&self, _: Mode) -> Capabilities {
        Capabilities {
            counts_tokens: true,
            reports_cost: true,
            forks: true,
            takes_mcp: true,
            is_plain: false,
            commands: CommandSupport::HeldRuns,
        }
    }

    fn relay(&self) -> Option<&'static dyn Relay> {
        Some(&server::Server)
    }

    /// Not its password, which another driver's program may need to stay locked.
    fn session_variables(&self) -> &'static [&'static str] {
        &["OPENCODE", "OPENCODE_PID", "OPENCODE_SESSION_ID"]
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        Ok(Args::parse(&setup.args)?.session.map(ConversationId))
    }

    fn reusable_args(&self, args: &[String]) -> Vec<String> {
        Args::parse(args).map_or_else(|_| args.to_vec(), |args| args.lasting)
    }

    fn unattended_args(&self, setup: &Setup, commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
        permissions::unattended_args(setup, commands)
    }

    fn sets_permissions(&self, args: &[String]) -> bool {
        permissions::are_set_by(args)
    }

    fn latitude(&self, setup: &Setup, _: Option<&ConversationId>) -> LatitudeRange {
        latitude::of(setup)
    }

    fn args_within(&self, most: Latitude) -> Vec<String> {
        latitude::args_within(most)
    }

    fn vendor(&self, setup: &Setup) -> Option<String> {
        credentials::vendor(setup)
    }

    fn without_model(&self, args: &[String]) -> Option<Vec<String>> {
        Some(without_flag(args, &["-m", "--model"]))
    }

    fn account(&self, setup: &Setup) -> Option<String> {
        credentials::account(setup)
    }

    fn billing(&self, setup: &Setup) -> Option<Billing> {
        credentials::billing(setup)
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        // A conversation that looks unused may hold a prompt that the journal missed.
        let start = if let Start::Afresh(Some(unused)) = start { Start::Resume(unused) } else { start };
        let args = [&[server::SUBCOMMAND.to_owned()], &setup.args[..]].concat();
        Ok(Plan {
            env: server::without_proxy(setup),
            memory: RelayFollower::at_launch(Journal::from_its_end(journal::of(setup))),
            ..relay::plan(self.name(), setup, start, context, args)
        })
    }

    fn follow(&self, _: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        RelayFollower::<Journal>::from_memory(memory)
    }

    fn occupancy(&self, setup: &Setup, _: &ConversationId, _: Option<&ProcessId>) -> Occupancy {
        Occupancy { rival: None, last_write: jsonl::last_write(&journal::of(setup)) }
    }

    /// Whether OpenCode still has it shows only once its server runs.
    fn is_resumable(&self, setup: &Setup, _: &ConversationId) -> io::Result<bool> {
        journal::has_prompt(&journal::of(setup))
    }

    fn is_shared_daemon(&self, words: &[String]) -> bool {
        words.ends_with(&[server::SUBCOMMAND, "--service"].map(str::to_owned))
    }

    fn log(&self, setup: &Setup, _: &ConversationId) -> io::Result<Log> {
        Ok(journal::log(journal::of(setup)))
    }
}
