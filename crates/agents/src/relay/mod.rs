//! For agents that hold a conversation over a protocol, rather than printing and reading lines.
//!
//! A relay is the holder's child and the agent's parent. It outlives the daemon, so no frame is missed. A
//! vendor supplies a [`Dialect`], which has no I/O, and a way to connect. The relay tells the daemon what
//! happens in one vocabulary, which [`RelayFollower`] reads for all of them.

mod follower;
mod in_process;
pub mod journal;
mod program;
pub mod wire;

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::mpsc;

use dogwatch_core::{ConversationId, ProcessId};
use dogwatch_os::{Native, Processes, files};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::follower::{History, RelayFollower};
pub use self::in_process::{InProcessRelay, Wake};
use self::journal::JournalEntry;
use self::program::RelayEvent;
pub use self::program::run;
use self::wire::{FromRelay, ToRelay};
use crate::common::json;
use crate::{LaunchContext, McpServer, Plan, Setup, Start};

/// The hidden `dogwatch` command that is a relay.
pub const COMMAND: &str = "relay";
pub(crate) const LONGEST_FRAME: u64 = 32 << 20;
const CLIENT_LOCK: &str = "client.lock";

pub trait Relay: Sync {
    fn dialect(&self, relay_args: &RelayArgs) -> Box<dyn Dialect>;

    /// How to start the agent, given the program and arguments of the plan. What this adds is recorded nowhere.
    fn command(&self, program: &str, args: &[String], _brief: &RelayArgs) -> io::Result<Command> {
        let mut command = Command::new(program);
        command.args(args);
        Ok(command)
    }

    /// The start of the agent's command that prints its version when `--version` is added.
    fn versioned<'a>(&self, command: &'a [String]) -> &'a [String] {
        command.get(..1).unwrap_or_default()
    }

    /// May block until the agent listens. Its frames then go to `inbox`, from a thread that this starts.
    /// It can fail with [`Restart`].
    fn connect(&self, relay_args: &RelayArgs, pipes: Pipes, inbox: FrameSink) -> io::Result<FrameSender>;
}

/// One vendor's protocol, as a state machine.
pub trait Dialect {
    fn open(&mut self, out: &mut Out);

    fn apply_command(&mut self, told: ToRelay, out: &mut Out);

    /// Unknown frames are ignored. The agent counts as recognised once a frame has led to an act.
    fn handle(&mut self, frame: &Value, out: &mut Out);

    /// After this long without a frame, [`Dialect::handle_silence`] is called.
    fn idle_timeout(&self) -> Option<std::time::Duration> {
        None
    }

    fn handle_silence(&mut self, _out: &mut Out) {}
}

/// The agent that this relay has started, behind any wrapper.
pub fn agent_process() -> Option<ProcessId> {
    let relay = std::process::id();
    let processes = Native.family(relay).or_else(|| Native.all().ok()).unwrap_or_default();
    let child = processes.iter().find(|process| process.parent == relay)?;
    Native.launched_program(child.id.pid)
}

/// Sends one frame to the agent. It has a thread of its own, so it may block.
pub type FrameSender = Box<dyn FnMut(&Value) -> io::Result<()> + Send>;

/// What a relay is told on its command line.
#[derive(Clone, Debug, Default)]
pub struct RelayArgs {
    /// A private folder of the run.
    pub folder: PathBuf,
    pub journal: PathBuf,
    pub cwd: PathBuf,
    pub resume: Option<ConversationId>,
    /// The conversation to begin with a copy of.
    pub fork: Option<ConversationId>,
    /// See [`Setup::has_new_model`].
    pub has_new_model: bool,
    pub mcp: Option<McpServer>,
    /// The agent's program, and its arguments.
    pub command: Vec<String>,
    /// Made up by [`run`], for an agent that listens where others could reach it.
    pub secret: String,
    /// The first start ended in a [`Restart`].
    pub is_restart: bool,
}

/// The agent's greeting shows that it has to be started in another way. That is done once.
#[derive(Debug, thiserror::Error)]
#[error("the agent had to be started again")]
pub struct Restart;

/// The agent's standard input and output.
pub struct Pipes {
    pub input: ChildStdin,
    pub output: ChildStdout,
}

/// What a dialect wants done, in order.
#[derive(Debug, Default)]
pub struct Out {
    pub now: Timestamp,
    pub acts: Vec<Act>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    Say(FromRelay),
    /// On disk before the next act.
    Keep(JournalEntry),
    Send(Value),
    Offer(Client),
    /// Ends the run with this error.
    Fail(String),
}

/// How to start the vendor's own interface against this run. It can hold a password, so its file is private.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub command: Vec<String>,
    /// Added to the run's environment.
    pub env: BTreeMap<String, String>,
}

/// Where the agent's frames go. Dropping it says that the connection has ended.
pub struct FrameSink(mpsc::SyncSender<RelayEvent>);

impl Out {
    pub fn say(&mut self, said: FromRelay) {
        self.acts.push(Act::Say(said));
    }

    pub fn keep(&mut self, kept: JournalEntry) {
        self.acts.push(Act::Keep(kept));
    }

    pub fn send(&mut self, frame: Value) {
        self.acts.push(Act::Send(frame));
    }
}

impl Client {
    /// In the folder that [`LaunchContext::folder`] named.
    pub fn file(folder: &Path) -> PathBuf {
        folder.join("client.json")
    }

    /// Shows that an interface is open, for as long as the file is.
    pub fn announce(folder: &Path) -> io::Result<File> {
        let file = files::private().open(folder.join(CLIENT_LOCK))?;
        file.lock_shared().map(|()| file)
    }

    pub fn is_open(folder: &Path) -> bool {
        File::open(folder.join(CLIENT_LOCK))
            .is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}

impl FrameSink {
    pub fn frame(&self, frame: Value) {
        let _ = self.0.send(RelayEvent::Frame(frame));
    }

    pub fn bytes(&self, bytes: &[u8]) {
        match json::parse(bytes) {
            Some(frame) => self.frame(frame),
            None if bytes.trim_ascii().is_empty() => {}
            None => {
                self.unrecognised_sink()(bytes);
                self.unreadable(format!("a frame of {} bytes that is not JSON", bytes.len()))
            }
        }
    }

    /// Takes output that is no frame, which may be all that an agent of another version says.
    pub(crate) fn unrecognised_sink(&self) -> impl Fn(&[u8]) + Send + use<> {
        let events = self.0.clone();
        move |bytes| _ = events.send(RelayEvent::Unrecognised(String::from_utf8_lossy(bytes).into_owned()))
    }

    pub fn unreadable(&self, what: String) {
        let _ = self.0.send(RelayEvent::Unreadable(what));
    }

    /// Calls `each` with every line that isn't too long, until the stream ends.
    pub(crate) fn read_lines(&self, stream: impl Read, mut each: impl FnMut(&[u8])) {
        let mut reader = BufReader::new(stream);
        loop {
            let mut line = Vec::new();
            match reader.by_ref().take(LONGEST_FRAME).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => return,
                Ok(size) if size as u64 == LONGEST_FRAME && !line.ends_with(b"\n") => {
                    self.unreadable(format!("a frame of over {} MiB", LONGEST_FRAME >> 20));
                    let _ = reader.skip_until(b'\n');
                }
                Ok(_) => each(&line),
            }
        }
    }
}

impl Drop for FrameSink {
    fn drop(&mut self) {
        let _ = self.0.send(RelayEvent::Closed);
    }
}

impl Pipes {
    /// A JSON frame on each line, in both directions.
    pub(crate) fn into_json_lines(self, inbox: FrameSink) -> FrameSender {
        let Self { mut input, output } = self;
        std::thread::spawn(move || inbox.read_lines(output, |line| inbox.bytes(line)));
        Box::new(move |frame| input.write_all(format!("{frame}\n").as_bytes()))
    }
}

/// Runs the agent's program with `args` under the relay of the driver with this name.
pub fn plan(
    driver: &str,
    setup: &Setup,
    start: Start<'_>,
    context: &LaunchContext<'_>,
    args: Vec<String>,
) -> Plan {
    let text = |path: &Path| path.display().to_string();
    let mut words =
        vec![COMMAND.to_owned(), driver.to_owned(), text(context.folder), text(&journal::of(setup))];
    match start {
        Start::Afresh(_) => {}
        Start::Resume(conversation) => words.push(format!("--resume={conversation}")),
        Start::Fork(source) => words.push(format!("--fork={source}")),
    }
    words.extend(setup.has_new_model.then(|| "--new-model".to_owned()));
    words.extend(context.mcp.map(|server| format!("--mcp={}", serde_json::json!(server))));
    words.extend(["--".to_owned(), text(context.program)].into_iter().chain(args));
    Plan { is_built_in: true, args: words, ..Plan::default() }
}
