//! Runs the current test again inside new namespaces.
//!
//! A process with threads can't enter a user namespace, and the other tests must stay outside, so the
//! test executable is started anew for this one test.

use std::io::{self, Read};
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use serde_json::Value;

/// The test gives up by itself after this long, which lets it show its logs.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(175);
/// After that it is killed.
const TIME_TO_SHOW_LOGS: Duration = Duration::from_secs(5);

const INIT_SCRIPT: &str = include_str!("init.sh");
const INSIDE_VARIABLE: &str = "DOGWATCH_TEST_IS_ISOLATED";
const INPUT_VARIABLE: &str = "DOGWATCH_TEST_INPUT";
const START_LINE: &str = "the isolated test began";
const SUCCESS_LINE: &str = "the isolated test ran to its end with ";
const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) fn are_entered() -> bool {
    // A stray variable alone must not pass the real machine off as a sandbox.
    env::var_os(INSIDE_VARIABLE).is_some() && parent_id() == 1
}

/// Returns the input that was given outside.
pub(super) fn report_start() -> Value {
    println!("{START_LINE}");
    env::var(INPUT_VARIABLE).ok().and_then(|input| input.parse().ok()).unwrap_or_default()
}

pub(super) fn report_success(result: &Value) {
    println!("{SUCCESS_LINE}{result}");
}

/// Returns the result that was reported inside, and what else was printed there.
#[track_caller]
pub(super) fn rerun_current_test(agents: &Path, input: &Value, limit: Duration) -> (Value, String) {
    let thread = thread::current();
    let name = thread.name().expect("call sandbox::isolated from the test's own thread");
    let (status, output) = match command(name, agents, input).and_then(|command| run_to_end(command, limit)) {
        Ok(outcome) => outcome,
        Err(error) => panic!("can't isolate {name}, which takes Linux and util-linux: {error}"),
    };
    assert!(
        output.contains(START_LINE),
        "{name} didn't start in new namespaces, which take root or unprivileged user namespaces:\n{output}"
    );
    // A success status is not enough: the harness also gives one when it has run nothing.
    let Some((before, rest)) = output.split_once(SUCCESS_LINE).filter(|_| status.success()) else {
        panic!("failed in isolation ({status}):\n{output}");
    };
    let (result, after) = rest.split_once('\n').unwrap_or((rest, ""));
    let result = result.parse().expect("the result is one line of JSON");
    (result, before.replace(&format!("{START_LINE}\n"), "") + after)
}

fn command(test_name: &str, agents: &Path, input: &Value) -> io::Result<Command> {
    // Each link of this chain dies with its parent, so even a killed test run leaves nothing behind.
    // With a session of its own, the inside can't signal the process group of cargo or open its terminal.
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "setsid", "unshare", "--fork", "--kill-child"]);
    command.args(["--mount", "--pid", "--mount-proc", "--net"]);
    if !rustix::process::geteuid().is_root() {
        command.args(["--user", "--map-root-user"]);
    }
    command.args(["bash", "-c", INIT_SCRIPT, "init"]).args(needed_from_tmp(agents)?).arg("--");
    command.arg(env::current_exe()?).args([test_name, "--exact", "--include-ignored", "--nocapture"]);

    // Without any HOME, libraries look up the real one in the password file.
    command.env_clear().envs([("PATH", SYSTEM_PATH), ("HOME", "/nonexistent"), (INSIDE_VARIABLE, "1")]);
    command.env(INPUT_VARIABLE, input.to_string());
    command.envs(env::var_os("RUST_BACKTRACE").map(|value| ("RUST_BACKTRACE", value)));
    Ok(command)
}

/// The folders that the test needs and that a new `/tmp` would hide, relative to `/tmp`.
fn needed_from_tmp(agents: &Path) -> io::Result<Vec<PathBuf>> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let needed = [
        Some(agents.canonicalize()?),
        agents.parent().map(Path::to_owned),
        checkout.map(Path::to_owned),
        // Cargo compiles this spelling into CARGO_BIN_EXE_*, and it may lead through a link.
        env::var_os("CARGO_TARGET_DIR").map(PathBuf::from),
    ];
    let existing = needed.iter().flatten().filter(|folder| folder.exists());
    Ok(existing.filter_map(|folder| folder.strip_prefix("/tmp").ok()).map(Path::to_owned).collect())
}

/// Returns the status, and both output streams in the order in which they were written.
fn run_to_end(mut command: Command, limit: Duration) -> io::Result<(ExitStatus, String)> {
    let (mut reader, writer) = io::pipe()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the writing end, which would keep the reader from ever seeing the end.
    drop(command);

    let mut output = Vec::new();
    thread::scope(|scope| {
        let (done, ended) = mpsc::channel();
        let output = &mut output;
        scope.spawn(move || done.send(reader.read_to_end(output)));
        ended.recv_timeout(limit + TIME_TO_SHOW_LOGS).map(drop).or_else(|_| child.kill())
    })?;
    Ok((child.wait()?, String::from_utf8_lossy(&output).into_owned()))
}
