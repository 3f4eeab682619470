//! The `dogwatch` command: a thin client of the daemon's API.

mod amount;
mod arguments;
mod commands;
mod config_edit;
mod connection;
mod failure;
mod inbox_text;
mod iris;
mod mcp;
mod moment;
mod render;
mod service;
mod terminal;
mod top;
mod upgrade;
mod web;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command, DaemonCommand};

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    if matches!(command, Command::Daemon(DaemonCommand::Run { detached: true, .. } | DaemonCommand::Replace))
    {
        dogwatch_os::detach::leave_caller();
    }
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(
            |runtime| {
                let outcome = runtime.block_on(commands::run(command));
                // A daemon may be in the middle of ending a run. The next one takes that up again.
                runtime.shutdown_background();
                outcome
            },
        );
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
