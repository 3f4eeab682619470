//! The relay as a process. It ends when its agent does, and in the same way.

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, TrySendError};
use std::thread;
use std::time::{Duration, Instant};

use dogwatch_core::ProcessId;
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes, files};
use jiff::Timestamp;
use serde_json::Value;

use super::journal::{self, JournalEntry};
use super::wire::{FromRelay, ToRelay};
use super::{Act, Client, FrameSink, Out, Pipes, Relay, RelayArgs, Restart};
use crate::common::handshake::{self, Handshake};

/// Between the agent's exit and the end of its connection, whichever comes first.
const TO_END: Duration = Duration::from_secs(2);
const TO_BE_COLLECTED: Duration = Duration::from_secs(30);
pub(super) const MOST_WAITING: usize = 256;
/// Well above what a full inbox can call for at once.
const MOST_UNSENT: usize = 4 * MOST_WAITING;
const MOST_UNREADABLE_REPORTS: u32 = 10;

pub(super) enum RelayEvent {
    Connected,
    ToRelay(ToRelay),
    Frame(Value),
    Unreadable(String),
    Unrecognised(String),
    HandshakeDue,
    Silence,
    Closed,
    Failed(io::Error),
    Exited(ExitStatus),
}

struct Running {
    relay_args: RelayArgs,
    child: u32,
    /// The child, unless it ended at once.
    launcher: Option<ProcessId>,
    agent: Option<ProcessId>,
    outlet: mpsc::SyncSender<Value>,
    complaints: u32,
    handshake: Handshake,
    has_checked_in: bool,
}

/// Returns how the agent ended. Whatever keeps it from checking in is told with its version.
pub fn run(relay: &'static dyn Relay, relay_args: &RelayArgs) -> io::Result<ExitStatus> {
    files::create_private_dir(&relay_args.folder)?;
    let relay_args = RelayArgs { secret: uuid::Uuid::new_v4().simple().to_string(), ..relay_args.clone() };
    let (events, inbox) = mpsc::sync_channel(MOST_WAITING);
    let mut running = start(relay, relay_args, &events)?;
    let orders = events.clone();
    // The end of this input is only the holder's death, which the agent outlives.
    thread::spawn(move || {
        let told =
            io::stdin().lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
        told.map(RelayEvent::ToRelay).try_for_each(|told| orders.send(told))
    });
    let ended = converse(relay, &mut running, &events, &inbox);
    let Some((program, args)) = relay.versioned(&running.relay_args.command).split_first() else {
        return ended;
    };
    let mut agent = Command::new(program);
    agent.args(args);
    match ended {
        Err(error) if !running.has_checked_in => Err(io::Error::other(format!(
            "{}. {}",
            error.to_string().trim_end_matches('.'),
            handshake::version_of(agent)
        ))),
        // From 126 on, the codes stand for a program that couldn't be run, or for a signal.
        Ok(status) if !running.has_checked_in && matches!(status.code(), Some(1..126)) => {
            if let Some(version) = handshake::known_version_of(agent) {
                let _ = write!(io::stderr(), "{version}");
            }
            Ok(status)
        }
        ended => ended,
    }
}

fn converse(
    relay: &'static dyn Relay,
    running: &mut Running,
    events: &mpsc::SyncSender<RelayEvent>,
    inbox: &mpsc::Receiver<RelayEvent>,
) -> io::Result<ExitStatus> {
    let mut dialect = relay.dialect(&running.relay_args);
    let (mut status, mut is_closed, mut failure, mut end_by) = (None, false, None, None::<Instant>);
    while status.is_none() || !is_closed {
        let next = match (end_by, running.handshake.look_at(), dialect.idle_timeout()) {
            (Some(end), ..) => inbox.recv_timeout(end.saturating_duration_since(Instant::now())).ok(),
            (None, Some(at), _) => {
                let wait = at.duration_since(Timestamp::now()).try_into().unwrap_or_default();
                inbox.recv_timeout(wait).ok().or(Some(RelayEvent::HandshakeDue))
            }
            (None, None, Some(silence)) => inbox.recv_timeout(silence).ok().or(Some(RelayEvent::Silence)),
            (None, None, None) => inbox.recv().ok(),
        };
        let mut out = Out { now: Timestamp::now(), acts: Vec::new() };
        match next {
            None => break,
            Some(RelayEvent::Connected) => dialect.open(&mut out),
            Some(RelayEvent::ToRelay(told)) => dialect.apply_command(told, &mut out),
            Some(RelayEvent::Frame(frame)) => {
                dialect.handle(&frame, &mut out);
                match running.handshake {
                    Handshake::Recognised => {}
                    _ if out.acts.is_empty() => {
                        running.handshake.note_unrecognised(&frame.to_string(), out.now)
                    }
                    _ => running.handshake = Handshake::Recognised,
                }
            }
            Some(RelayEvent::Unrecognised(words)) => running.handshake.note_unrecognised(&words, out.now),
            Some(RelayEvent::HandshakeDue) => {
                out.acts.extend(running.handshake.poll(running.launcher.as_ref(), out.now).map(Act::Fail))
            }
            Some(RelayEvent::Unreadable(what)) => out.say(FromRelay::Unreadable { what }),
            Some(RelayEvent::Silence) => dialect.handle_silence(&mut out),
            Some(RelayEvent::Closed) => is_closed = true,
            Some(RelayEvent::Failed(error)) if running.is_to_restart(&error) => {
                running.end_agent(status.is_some(), inbox)?;
                *running =
                    start(relay, RelayArgs { is_restart: true, ..running.relay_args.clone() }, events)?;
                (dialect, status, is_closed, end_by) =
                    (relay.dialect(&running.relay_args), None, false, None);
            }
            Some(RelayEvent::Failed(error)) => failure = Some(error),
            Some(RelayEvent::Exited(exit)) => status = Some(exit),
        }
        out.acts.into_iter().try_for_each(|act| running.perform(act))?;
        // A launcher can die and leave the agent at work.
        if is_closed || failure.is_some() || (status.is_some() && !running.agent_lives()) {
            end_by.get_or_insert(Instant::now() + TO_END);
        }
    }
    status.ok_or_else(|| failure.unwrap_or_else(|| io::Error::other("the agent closed its connection")))
}

fn start(
    relay: &'static dyn Relay,
    relay_args: RelayArgs,
    events: &mpsc::SyncSender<RelayEvent>,
) -> io::Result<Running> {
    let (program, args) =
        relay_args.command.split_first().ok_or_else(|| io::Error::other("no program was named"))?;
    let spawned =
        relay.command(program, args, &relay_args)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::other(format!("can't start {program}: {error}")))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).map(|(input, output)| Pipes { input, output });
    let pipes = pipes.ok_or_else(|| io::Error::other("the agent has no pipes"))?;
    let (outlet, frames) = mpsc::sync_channel(MOST_UNSENT);
    let running = Running {
        relay_args: relay_args.clone(),
        child: child.id(),
        launcher: Native.get(child.id()).ok().flatten().map(|process| process.id),
        agent: None,
        outlet,
        complaints: 0,
        handshake: Handshake::Silent,
        has_checked_in: false,
    };

    let (exits, events) = (events.clone(), events.clone());
    thread::spawn(move || exits.send(child.wait().map_or_else(RelayEvent::Failed, RelayEvent::Exited)));
    thread::spawn(move || {
        let sent = relay.connect(&relay_args, pipes, FrameSink(events.clone())).and_then(|mut send| {
            let _ = events.send(RelayEvent::Connected);
            frames.iter().try_for_each(|frame| send(&frame))
        });
        sent.or_else(|error| events.send(RelayEvent::Failed(error)))
    });
    Ok(running)
}

impl Running {
    fn is_to_restart(&self, error: &io::Error) -> bool {
        !self.relay_args.is_restart && error.get_ref().is_some_and(|cause| cause.is::<Restart>())
    }

    /// Also takes its exit event, which would be mistaken for that of the next start.
    fn end_agent(&self, has_exited: bool, inbox: &mpsc::Receiver<RelayEvent>) -> io::Result<()> {
        let tree = Tree { agent: self.launcher.clone(), ..Tree::default() };
        let is_gone = tree.end(&Native, TO_END, TO_END)?.survivors.is_empty();
        let mut rest = std::iter::from_fn(|| inbox.recv_timeout(TO_BE_COLLECTED).ok());
        match is_gone && (has_exited || rest.any(|events| matches!(events, RelayEvent::Exited(_)))) {
            true => Ok(()),
            false => Err(io::Error::other("the agent has to be started in another way, and wouldn't end")),
        }
    }

    fn agent_lives(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| Native.is_alive(agent).unwrap_or(true))
    }

    fn perform(&mut self, act: Act) -> io::Result<()> {
        match act {
            Act::Say(said) => self.say(&said),
            Act::Keep(kept) => self.keep(&kept)?,
            Act::Send(frame) => self.send(frame)?,
            Act::Offer(client) => {
                files::write_durably(&Client::file(&self.relay_args.folder), &serde_json::to_vec(&client)?)?
            }
            Act::Fail(words) => return Err(io::Error::other(words)),
        }
        Ok(())
    }

    /// To wait for room could deadlock, since the agent may be waiting for us to read.
    fn send(&self, frame: Value) -> io::Result<()> {
        match self.outlet.try_send(frame) {
            Err(TrySendError::Full(_)) => Err(io::Error::other(format!(
                "the agent has stopped reading, with {MOST_UNSENT} frames unsent"
            ))),
            // The connection's own thread tells why it ended.
            Ok(()) | Err(TrySendError::Disconnected(_)) => Ok(()),
        }
    }

    /// A full disk must not end the agent. It only has to wait, once its output has backed up.
    fn keep(&mut self, kept: &JournalEntry) -> io::Result<()> {
        while let Err(error) = journal::append(&self.relay_args.journal, kept.clone()) {
            let what = format!("its journal, which can't be written: {error}");
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    thread::sleep(Duration::from_secs(1))
                }
                // Sent without this line, the prompt could be sent again.
                _ if *kept == JournalEntry::Offered => {
                    return Err(io::Error::other(format!("a prompt needs {what}")));
                }
                _ => {
                    self.say(&FromRelay::Unreadable { what });
                    break;
                }
            }
        }
        Ok(())
    }

    fn say(&mut self, said: &FromRelay) {
        self.has_checked_in |= matches!(said, FromRelay::State { .. });
        match said {
            // By its check-in, any launcher has started it.
            FromRelay::State { .. } if self.agent.is_none() => {
                self.agent = Native.launched_program(self.child);
                self.agent.clone().into_iter().for_each(|process| self.say(&FromRelay::Agent { process }));
            }
            FromRelay::Unreadable { .. } if self.complaints == MOST_UNREADABLE_REPORTS => return,
            FromRelay::Unreadable { .. } => self.complaints += 1,
            _ => {}
        }
        // With the holder gone nobody listens, and the journal goes on alone.
        let _ = writeln!(io::stdout(), "{}", serde_json::to_string(said).unwrap_or_default());
    }
}
