//! Running dogwatch on another host, through the system's `ssh`.

pub(crate) mod connection;

use std::process::Stdio;
use std::time::Duration;

use dogwatch_api::HOSTS_PROTOCOL;
use dogwatch_config::SshHost;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Join};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::qualify::plain;
use crate::roster::mismatch;

/// The hidden command that is the other end.
pub const BRIDGE: &str = "bridge";
const GREETING: &str = "dogwatch-bridge";
/// A command's shell has often not read the files that add these to its PATH.
const USUAL_COMMAND: &str = r#"sh -c 'PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin"; exec dogwatch "$@"' sh"#;
/// Some of a user's settings are meant for logins, and would fail a second connection or keep this one open.
const OPTIONS: &[&str] = &[
    "ClearAllForwardings=yes",
    "ControlMaster=no",
    "RemoteCommand=none",
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=3",
];
const TO_GREET: Duration = Duration::from_secs(30);
const TO_EXIT: Duration = Duration::from_secs(2);
/// Of what a shell's start-up files print, and of what ssh complains of.
const MOST_NOISE: u64 = 64 << 10;

/// The first line that the other end prints.
pub fn greeting() -> String {
    format!("\n{GREETING} {HOSTS_PROTOCOL} {}\n", env!("CARGO_PKG_VERSION"))
}

/// `arguments` are dogwatch's, and are quoted for the other host's shell.
pub fn command(host: &SshHost, flags: &[&str], arguments: &[&str]) -> Command {
    let program = host.command.as_ref().map_or(USUAL_COMMAND, |command| &command.0);
    let arguments = shlex::try_join(arguments.iter().copied()).unwrap_or_default();
    let mut ssh = Command::new("ssh");
    ssh.args(flags).arg("-x").args(OPTIONS.iter().flat_map(|option| ["-o", option]));
    ssh.arg("--").arg(&host.ssh.0).arg(format!("{program} {arguments}"));
    ssh
}

pub type Pipes = Join<BufReader<ChildStdout>, ChildStdin>;

/// Whether ssh may ask for a password, or about a host's key.
#[derive(Clone, Copy)]
pub enum Login {
    Attended,
    Unattended,
}

/// It ends when this is dropped.
pub struct Ssh {
    child: Child,
    complaint: JoinHandle<String>,
    destination: String,
}

impl Ssh {
    /// Returns once the other end has greeted.
    pub async fn open(
        host: &SshHost,
        arguments: &[&str],
        login: Login,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<(Self, Pipes), String> {
        let (flags, timeout): (&[&str], _) = match login {
            Login::Attended => (&["-T"], Duration::MAX),
            // A connection that stands all day mustn't lend that host the person's ssh-agent.
            Login::Unattended => (&["-T", "-a", "-o", "BatchMode=yes"], TO_GREET),
        };
        let mut ssh = command(host, flags, &[&[BRIDGE], arguments].concat());
        prepare(ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true));
        let mut child = ssh.spawn().map_err(|error| format!("can't run ssh: {error}"))?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("ssh has no pipes".to_owned());
        };
        let complaint = tokio::spawn(async {
            let (mut errors, mut said) = (errors.take(MOST_NOISE), Vec::new());
            let _ = errors.read_to_end(&mut said).await;
            let _ = tokio::io::copy(&mut errors.into_inner(), &mut tokio::io::sink()).await;
            String::from_utf8_lossy(&said).into_owned()
        });
        let (ssh, mut output) =
            (Self { child, complaint, destination: host.ssh.0.clone() }, BufReader::new(output));
        match tokio::time::timeout(timeout, read_greeting(&mut output)).await {
            Ok(Some((HOSTS_PROTOCOL, _))) => Ok((ssh, tokio::io::join(output, input))),
            Ok(Some((protocol, version))) => Err(mismatch(protocol, &version)),
            Ok(None) => Err(ssh.why_it_ended().await),
            Err(_) => Err(format!("it gave no answer in {}s", TO_GREET.as_secs())),
        }
    }

    /// Its exit code, and all that it printed on standard error.
    pub async fn finish(mut self) -> (Option<i32>, String) {
        let status = tokio::time::timeout(TO_EXIT, self.child.wait()).await.ok().and_then(Result::ok);
        let said = tokio::time::timeout(TO_EXIT, self.complaint).await.ok().and_then(Result::ok);
        (status.and_then(|status| status.code()), said.unwrap_or_default())
    }

    pub async fn why_it_ended(self) -> String {
        let destination = self.destination.clone();
        let (code, said) = self.finish().await;
        explain(code, &said, &destination)
    }
}

async fn read_greeting(output: &mut BufReader<ChildStdout>) -> Option<(u32, String)> {
    let (mut output, mut line) = (output.take(MOST_NOISE), Vec::new());
    while output.read_until(b'\n', &mut line).await.ok()? > 0 {
        let text = plain(&String::from_utf8_lossy(&std::mem::take(&mut line)));
        if let [GREETING, protocol, version, ..] = text.split_whitespace().collect::<Vec<_>>()[..] {
            return Some((protocol.parse().ok()?, version.to_owned()));
        }
    }
    None
}

fn explain(code: Option<i32>, said: &str, destination: &str) -> String {
    const LONGEST: usize = 300;
    let last = plain(said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("the connection ended"));
    let last = last[..last.floor_char_boundary(LONGEST)].trim().trim_end_matches('.');
    match code {
        Some(126 | 127) => {
            format!("its shell can't run dogwatch ({last}); install it there, or set `command`")
        }
        _ if said.contains("Host key verification failed") => {
            format!("its host key is not known, or has changed; run `ssh {destination}` to look at it")
        }
        _ if is_denial(last) => format!(
            "{last}; ssh must log in without asking, and `dogwatch daemon start` lends the daemon this shell's ssh-agent"
        ),
        _ => last.to_owned(),
    }
}

pub fn is_denial(fault: &str) -> bool {
    fault.contains("Permission denied (")
}
