//! The connection to one holder.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_holder::protocol::{self, Decoder, Frame, ToHolder};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::report::{RunEvent, RunReporter};
use super::supervised::AbortOnDrop;

/// A holder answers a greeting or a write at once, unless something is wrong with it.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct HolderLink {
    outbox: mpsc::UnboundedSender<ToHolder>,
    watches_screen: bool,
    _task: AbortOnDrop,
}

impl HolderLink {
    pub fn open(socket: PathBuf, reporter: RunReporter, runtime: &tokio::runtime::Handle) -> Self {
        let (outbox, queue) = mpsc::unbounded_channel();
        let _ = outbox.send(ToHolder::Supervise { version: protocol::VERSION });
        let task = runtime.spawn(async move {
            let Err(error) = run_connection(socket, queue, &reporter).await else { return };
            reporter.send(RunEvent::HolderLost(error.to_string()));
        });
        Self { outbox, watches_screen: false, _task: AbortOnDrop(task.abort_handle()) }
    }

    pub fn send(&self, message: ToHolder) {
        let _ = self.outbox.send(message);
    }

    pub fn watch_screen(&mut self, on: bool) {
        if std::mem::replace(&mut self.watches_screen, on) != on {
            self.send(ToHolder::WatchScreen { on });
        }
    }
}

async fn run_connection(
    socket: PathBuf,
    mut queue: mpsc::UnboundedReceiver<ToHolder>,
    reporter: &RunReporter,
) -> io::Result<()> {
    // Connecting blocks when a frozen holder's backlog is full.
    let connecting = tokio::task::spawn_blocking(move || dogwatch_os::socket::connect(&socket));
    let stream = timeout(TIMEOUT, connecting).await???;
    stream.set_nonblocking(true)?;
    let mut stream = UnixStream::from_std(stream)?;
    let (mut decoder, mut buffer, mut answer_due) = (Decoder::default(), [0; 4096], None);
    loop {
        tokio::select! {
            // If the daemon itself was paused, an answer that has arrived must win over its deadline.
            biased;
            message = queue.recv() => {
                let Some(message) = message else { return Ok(()) };
                timeout(TIMEOUT, stream.write_all(&protocol::encode_message(&message))).await??;
                if matches!(message, ToHolder::Supervise { .. } | ToHolder::Write { .. }) {
                    answer_due.get_or_insert(Instant::now() + TIMEOUT);
                }
            }
            count = stream.read(&mut buffer) => {
                match count? {
                    0 => return Err(io::Error::other("it closed the connection")),
                    count => decoder.push(&buffer[..count]),
                }
                answer_due = None;
                while let Some(frame) = decoder.pop().map_err(io::Error::other)? {
                    if let Frame::Message(message) = frame {
                        reporter.send(RunEvent::Holder(message));
                    }
                }
            }
            () = sleep_until(answer_due.unwrap_or_else(Instant::now)), if answer_due.is_some() => {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }
}
