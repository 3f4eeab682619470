//! The `dogwatch` command: a thin client of the daemon's API.

mod arguments;
mod backlog;
mod client;
mod commands;
mod config_edit;
mod dispatch;
mod failure;
mod iris;
#[cfg(test)]
mod manual;
mod mcp;
mod output;
mod top;
mod web;

use std::process::ExitCode;

use crate::arguments::{Command, DaemonCommand};

fn main() -> ExitCode {
    let command = arguments::parse();
    if matches!(
        command,
        Command::Daemon(DaemonCommand::Run { detached: true, .. } | DaemonCommand::Replace)
            | Command::PrepareWorktree
            | Command::RunTask { .. }
    ) {
        dogwatch_os::detach::detach_from_caller();
    }
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(
            |runtime| {
                let outcome = runtime.block_on(dispatch::run(command));
                // A daemon may be in the middle of ending a run. The next one takes that up again.
                runtime.shutdown_background();
                outcome
            },
        );
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn only_two_files_use_the_daemons_crate() {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let uses_it = |file: &walkdir::DirEntry| {
            std::fs::read_to_string(file.path())
                .is_ok_and(|text| text.contains(concat!("dogwatch", "_daemon")))
        };
        let files = walkdir::WalkDir::new(&sources).sort_by_file_name().into_iter().flatten().filter(uses_it);
        let files: Vec<_> =
            files.map(|file| file.path().strip_prefix(&sources).unwrap().to_owned()).collect();
        assert_eq!(
            files,
            ["client/stored_state.rs", "commands/daemon.rs"].map(Path::new),
            "the rest use the API"
        );
    }
}
