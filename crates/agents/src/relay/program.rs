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

use super::journal::{self, Kept};
use super::wire::{Said, Told};
use super::{Act, Brief, Client, Inbox, Out, Pipes, Relay, Restart};
use crate::handshake::{self, Handshake};

/// Between the agent's exit and the end of its connection, whichever comes first.
const TO_END: Duration = Duration::from_secs(2);
const TO_BE_COLLECTED: Duration = Duration::from_secs(30);
pub(super) const MOST_WAITING: usize = 256;
/// Well above what a full inbox can call for at once.
const MOST_UNSENT: usize = 4 * MOST_WAITING;
const MOST_COMPLAINTS: u32 = 10;

pub(super) enum News {
    Connected,
    Told(Told),
    Frame(Value),
    Unreadable(String),
    Overheard(String),
    HandshakeDue,
    Silence,
    Closed,
    Failed(io::Error),
    Exited(ExitStatus),
}

struct Running {
    brief: Brief,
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
pub fn run(relay: &'static dyn Relay, brief: &Brief) -> io::Result<ExitStatus> {
    files::create_private_dir(&brief.folder)?;
    let brief = Brief { secret: uuid::Uuid::new_v4().simple().to_string(), ..brief.clone() };
    let (news, inbox) = mpsc::sync_channel(MOST_WAITING);
    let mut running = start(relay, brief, &news)?;
    let orders = news.clone();
    // The end of this input is only the holder's death, which the agent outlives.
    thread::spawn(move || {
        let told =
            io::stdin().lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
        told.map(News::Told).try_for_each(|told| orders.send(told))
    });
    let ended = converse(relay, &mut running, &news, &inbox);
    let Some((program, args)) = relay.versioned(&running.brief.command).split_first() else { return ended };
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
    news: &mpsc::SyncSender<News>,
    inbox: &mpsc::Receiver<News>,
) -> io::Result<ExitStatus> {
    let mut dialect = relay.dialect(&running.brief);
    let (mut status, mut is_closed, mut failure, mut end_by) = (None, false, None, None::<Instant>);
    while status.is_none() || !is_closed {
        let next = match (end_by, running.handshake.look_at(), dialect.awaited_silence()) {
            (Some(end), ..) => inbox.recv_timeout(end.saturating_duration_since(Instant::now())).ok(),
            (None, Some(at), _) => {
                let wait = at.duration_since(Timestamp::now()).try_into().unwrap_or_default();
                inbox.recv_timeout(wait).ok().or(Some(News::HandshakeDue))
            }
            (None, None, Some(silence)) => inbox.recv_timeout(silence).ok().or(Some(News::Silence)),
            (None, None, None) => inbox.recv().ok(),
        };
        let mut out = Out { now: Timestamp::now(), acts: Vec::new() };
        match next {
            None => break,
            Some(News::Connected) => dialect.open(&mut out),
            Some(News::Told(told)) => dialect.apply_command(told, &mut out),
            Some(News::Frame(frame)) => {
                dialect.hear(&frame, &mut out);
                match running.handshake {
                    Handshake::Recognised => {}
                    _ if out.acts.is_empty() => running.handshake.overhear(&frame.to_string(), out.now),
                    _ => running.handshake = Handshake::Recognised,
                }
            }
            Some(News::Overheard(words)) => running.handshake.overhear(&words, out.now),
            Some(News::HandshakeDue) => {
                out.acts.extend(running.handshake.look(running.launcher.as_ref(), out.now).map(Act::Fail))
            }
            Some(News::Unreadable(what)) => out.say(Said::Unreadable { what }),
            Some(News::Silence) => dialect.hear_silence(&mut out),
            Some(News::Closed) => is_closed = true,
            Some(News::Failed(error)) if running.is_to_restart(&error) => {
                running.end_agent(status.is_some(), inbox)?;
                *running = start(relay, Brief { is_restart: true, ..running.brief.clone() }, news)?;
                (dialect, status, is_closed, end_by) = (relay.dialect(&running.brief), None, false, None);
            }
            Some(News::Failed(error)) => failure = Some(error),
            Some(News::Exited(exit)) => status = Some(exit),
        }
        out.acts.into_iter().try_for_each(|act| running.perform(act))?;
        // A launcher can die and leave the agent at work.
        if is_closed || failure.is_some() || (status.is_some() && !running.agent_lives()) {
            end_by.get_or_insert(Instant::now() + TO_END);
        }
    }
    status.ok_or_else(|| failure.unwrap_or_else(|| io::Error::other("the agent closed its connection")))
}

fn start(relay: &'static dyn Relay, brief: Brief, news: &mpsc::SyncSender<News>) -> io::Result<Running> {
    let (program, args) =
        brief.command.split_first().ok_or_else(|| io::Error::other("no program was named"))?;
    let spawned = relay.command(program, args, &brief)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::other(format!("can't start {program}: {error}")))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).map(|(input, output)| Pipes { input, output });
    let pipes = pipes.ok_or_else(|| io::Error::other("the agent has no pipes"))?;
    let (outlet, frames) = mpsc::sync_channel(MOST_UNSENT);
    let running = Running {
        brief: brief.clone(),
        child: child.id(),
        launcher: Native.get(child.id()).ok().flatten().map(|process| process.id),
        agent: None,
        outlet,
        complaints: 0,
        handshake: Handshake::Silent,
        has_checked_in: false,
    };

    let (exits, news) = (news.clone(), news.clone());
    thread::spawn(move || exits.send(child.wait().map_or_else(News::Failed, News::Exited)));
    thread::spawn(move || {
        let sent = relay.connect(&brief, pipes, Inbox(news.clone())).and_then(|mut send| {
            let _ = news.send(News::Connected);
            frames.iter().try_for_each(|frame| send(&frame))
        });
        sent.or_else(|error| news.send(News::Failed(error)))
    });
    Ok(running)
}

impl Running {
    fn is_to_restart(&self, error: &io::Error) -> bool {
        !self.brief.is_restart && error.get_ref().is_some_and(|cause| cause.is::<Restart>())
    }

    /// Takes the news of its exit too, which would pass for that of the next.
    fn end_agent(&self, has_exited: bool, inbox: &mpsc::Receiver<News>) -> io::Result<()> {
        let tree = Tree { agent: self.launcher.clone(), ..Tree::default() };
        let is_gone = tree.end(&Native, TO_END, TO_END)?.survivors.is_empty();
        let mut rest = std::iter::from_fn(|| inbox.recv_timeout(TO_BE_COLLECTED).ok());
        match is_gone && (has_exited || rest.any(|news| matches!(news, News::Exited(_)))) {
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
                files::write_durably(&Client::file(&self.brief.folder), &serde_json::to_vec(&client)?)?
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
    fn keep(&mut self, kept: &Kept) -> io::Result<()> {
        while let Err(error) = journal::append(&self.brief.journal, kept.clone()) {
            let what = format!("its journal, which can't be written: {error}");
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    thread::sleep(Duration::from_secs(1))
                }
                // Sent without this line, the prompt could be sent again.
                _ if *kept == Kept::Offered => {
                    return Err(io::Error::other(format!("a prompt needs {what}")));
                }
                _ => {
                    self.say(&Said::Unreadable { what });
                    break;
                }
            }
        }
        Ok(())
    }

    fn say(&mut self, said: &Said) {
        self.has_checked_in |= matches!(said, Said::State { .. });
        match said {
            // By its check-in, any launcher has started it.
            Said::State { .. } if self.agent.is_none() => {
                self.agent = Native.last_heir_of_streams(self.child);
                self.agent.clone().into_iter().for_each(|process| self.say(&Said::Agent { process }));
            }
            Said::Unreadable { .. } if self.complaints == MOST_COMPLAINTS => return,
            Said::Unreadable { .. } => self.complaints += 1,
            _ => {}
        }
        // With the holder gone nobody listens, and the journal goes on alone.
        let _ = writeln!(io::stdout(), "{}", serde_json::to_string(said).unwrap_or_default());
    }
}
