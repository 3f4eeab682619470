//! Running the system tools that the kit relies on.

use std::process::Command;

/// Returns the standard output of a command that has to succeed.
#[track_caller]
pub(crate) fn run(command: &mut Command) -> String {
    let output = command.output();
    let program = command.get_program().display();
    let output = output.unwrap_or_else(|error| panic!("can't run {program}: {error}; run scripts/test"));
    assert!(
        output.status.success(),
        "{program} {:?} failed ({}): {}",
        command.get_args().collect::<Vec<_>>(),
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}
