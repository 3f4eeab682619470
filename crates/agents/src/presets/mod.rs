//! Agents that the Agent Client Protocol's driver runs under their own names.
//!
//! Each is a row of [`table`], and an [`Adapter`] for where its frames fall short of the protocol.

mod adapter;
mod copilot;
mod kimi;
mod permissions;
mod qwen;
pub mod table;

use std::io::{self, Write};
use std::sync::atomic::Ordering;

use dogwatch_core::{ConversationId, Mode};

use self::adapter::{AdaptedStream, Adapter};
use self::permissions::PermissionFlags;
use crate::acp::arguments::{Arguments, has_flag};
use crate::acp::{Acp, Quirks};
use crate::common::json;
use crate::driver::no_unattended_settings;
use crate::relay::journal::{self, Journal};
use crate::relay::{self, Dialect, FrameSender, FrameSink, Pipes, Relay, RelayArgs, RelayFollower};
use crate::{
    AllowedCommand, Capabilities, Driver, Follower, LaunchContext, Log, Plan, Program, Setup, Start,
};

pub struct Preset {
    /// The name of the agent in dogwatch, and of its program.
    name: &'static str,
    package: &'static str,
    tested_version: &'static str,
    /// It goes before the user's arguments.
    acp_argument: &'static str,
    arguments: Arguments,
    session_variables: &'static [&'static str],
    /// `None` for one that takes permissions only from its own files.
    permissions: Option<PermissionFlags>,
    quirks: Quirks,
    adapter: fn() -> Box<dyn Adapter>,
}

impl Driver for &'static Preset {
    fn name(&self) -> &'static str {
        self.name
    }

    fn program(&self) -> Program {
        Program::Installed { name: self.name, package: self.package, tested_version: self.tested_version }
    }

    fn modes(&self) -> &'static [Mode] {
        Acp.modes()
    }

    fn capabilities(&self, mode: Mode) -> Capabilities {
        Acp.capabilities(mode)
    }

    fn relay(&self) -> Option<&'static dyn Relay> {
        Some(*self)
    }

    fn session_variables(&self) -> &'static [&'static str] {
        self.session_variables
    }

    fn check(&self, setup: &Setup) -> Result<Option<ConversationId>, String> {
        self.arguments.check(self.name, &setup.args).map(|()| None)
    }

    fn unattended_args(&self, setup: &Setup, commands: &[AllowedCommand]) -> Result<Vec<String>, String> {
        let permissions = self.permissions.as_ref().ok_or_else(|| no_unattended_settings(self.name))?;
        Ok((permissions.unattended_args)(&setup.args, commands))
    }

    fn sets_permissions(&self, args: &[String]) -> bool {
        self.permissions.as_ref().is_some_and(|permissions| has_flag(args, permissions.flags))
    }

    fn plan(&self, setup: &Setup, start: Start<'_>, context: &LaunchContext<'_>) -> io::Result<Plan> {
        let args = std::iter::once(self.acp_argument.to_owned()).chain(setup.args.iter().cloned()).collect();
        let memory = RelayFollower::at_launch(Journal::from_its_end(journal::of(setup)));
        Ok(Plan { memory, ..relay::plan(self.name, setup, start, context, args) })
    }

    fn follow(&self, setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        Acp.follow(setup, memory)
    }

    fn is_resumable(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<bool> {
        Acp.is_resumable(setup, conversation)
    }

    fn log(&self, setup: &Setup, conversation: &ConversationId) -> io::Result<Log> {
        Acp.log(setup, conversation)
    }
}

impl Relay for Preset {
    fn dialect(&self, relay_args: &RelayArgs) -> Box<dyn Dialect> {
        self.quirks.dialect(relay_args)
    }

    /// An adapter may read the agent's files, so it works on the connection's thread and not in the dialect.
    fn connect(
        &self,
        relay_args: &RelayArgs,
        Pipes { mut input, output }: Pipes,
        inbox: FrameSink,
    ) -> io::Result<FrameSender> {
        let mut adapting = AdaptedStream::new((self.adapter)(), relay_args);
        let is_prompt_out = adapting.is_prompt_out.clone();
        std::thread::spawn(move || {
            inbox.read_lines(output, |line| match json::parse(line) {
                Some(frame) => adapting.adapt(frame).into_iter().for_each(|frame| inbox.frame(frame)),
                None => inbox.bytes(line),
            })
        });
        Ok(Box::new(move |frame| {
            // A command may never be saved, and is never sent again.
            let is_command = json::text(&frame["params"]["prompt"][0]["text"]).starts_with('/');
            is_prompt_out.fetch_or(frame["method"] == "session/prompt" && !is_command, Ordering::SeqCst);
            input.write_all(format!("{frame}\n").as_bytes())
        }))
    }
}
