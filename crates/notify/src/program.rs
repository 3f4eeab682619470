//! Running a notifier's program, with no shell and for a bounded time.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use dogwatch_config::{expand_home, spell_duration};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use super::{MOST_SAID, Undelivered};

/// Few, since a program that fails may have done its work all the same.
const TRIES: u32 = 5;

pub async fn run(words: &[String], input: String, timeout: Duration) -> Result<(), Undelivered> {
    let (program, arguments) =
        words.split_first().ok_or_else(|| Undelivered::for_good("it has no `command`"))?;
    let mut command = Command::new(expand_home(program.as_ref()));
    command.args(arguments).current_dir("/").process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    dogwatch_os::detach::end_with_this_thread(&mut command);
    let mut child =
        tokio::process::Command::from(command).spawn().map_err(|error| unstarted(program, &error))?;

    let mut said = Vec::new();
    let cause = match tokio::time::timeout(timeout, communicate(&mut child, input, &mut said)).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => format!("{program} ended with {status}"),
        Ok(Err(error)) => format!("can't wait for {program}: {error}"),
        Err(_) => {
            child.id().into_iter().for_each(dogwatch_os::kill_group_of_child);
            format!("{program} was ended after {}", spell_duration(timeout))
        }
    };
    Err(Undelivered {
        said: String::from_utf8_lossy(&said).into_owned(),
        ..Undelivered::worth_tries(TRIES, cause)
    })
}

/// Until it exits. It need not read its input, and what it leaves behind may keep its pipes open.
async fn communicate(
    child: &mut Child,
    input: String,
    said: &mut Vec<u8>,
) -> io::Result<std::process::ExitStatus> {
    let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
    let feed = async { stdin?.write_all(input.as_bytes()).await.ok() };
    let listen = async {
        let mut start = stderr?.take(MOST_SAID);
        start.read_to_end(said).await.ok()?;
        io::copy(&mut start.into_inner(), &mut io::sink()).await.ok()
    };
    tokio::select! {
        biased;
        _ = async { tokio::join!(feed, listen) } => child.wait().await,
        status = child.wait() => status,
    }
}

/// Its arguments may be secret, and so may the rest of a command line that was written as one word.
fn unstarted(program: &str, error: &io::Error) -> Undelivered {
    let name = program.split_whitespace().next().unwrap_or_default();
    match error.kind() {
        io::ErrorKind::NotFound if name != program => Undelivered::for_good(format!(
            "can't find \"{name} …\"; write each argument as a text of its own"
        )),
        io::ErrorKind::NotFound => {
            Undelivered::for_good(format!("can't find {name}; install it, or put it on the daemon's PATH"))
        }
        _ => Undelivered::worth_tries(TRIES, format!("can't run {name}: {error}")),
    }
}
