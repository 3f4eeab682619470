//! The WebSocket to the server, over a Unix socket.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use crate::relay::{FrameSender, FrameSink, LONGEST_FRAME, Pipes};

const NAME: &str = "server.sock";
const BETWEEN_TRIES: Duration = Duration::from_millis(20);
/// For a server that isn't ours to end, to take a connection or a frame.
const TO_RESPOND: Duration = Duration::from_secs(10);

/// One stream for a reading and a sending thread. The reader writes too, to answer pings.
#[derive(Clone)]
struct Shared {
    stream: Arc<UnixStream>,
    writing: Arc<Mutex<()>>,
}

/// Of any length: Codex makes it a link to a socket with a short path.
pub fn address(folder: &Path) -> String {
    format!("unix://{}", folder.join(NAME).display())
}

pub fn connect(folder: &Path, pipes: Pipes, inbox: FrameSink) -> io::Result<FrameSender> {
    // The server doesn't use its pipes, so all that they tell is that it has ended.
    let note_unrecognised = inbox.unrecognised_sink();
    let server = thread::spawn(move || {
        let Pipes { input: _kept_open, mut output } = pipes;
        let mut bytes = [0; 1024];
        loop {
            match output.read(&mut bytes) {
                Ok(size @ 1..) => note_unrecognised(&bytes[..size]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return,
            }
        }
    });
    let stream = loop {
        match folder.join(NAME).canonicalize().and_then(|path| dogwatch_os::socket::connect(&path)) {
            Ok(stream) => break stream,
            Err(error) if server.is_finished() => return Err(error),
            Err(_) => thread::sleep(BETWEEN_TRIES),
        }
    };
    open(stream, inbox)
}

/// Connects to a server that is already running. Dropping the sender closes the connection.
pub fn join(link: &Path, inbox: FrameSink) -> io::Result<FrameSender> {
    struct SharedSocket(UnixStream);
    impl Drop for SharedSocket {
        fn drop(&mut self) {
            let _ = self.0.shutdown(Shutdown::Both);
        }
    }
    let stream = link.canonicalize().and_then(|path| dogwatch_os::socket::connect(&path));
    let stream = stream.map_err(|error| io::Error::other(format!("{}: {error}", link.display())))?;
    stream.set_read_timeout(Some(TO_RESPOND))?;
    stream.set_write_timeout(Some(TO_RESPOND))?;
    let joined = SharedSocket(stream.try_clone()?);
    let mut send = open(stream, inbox)?;
    Ok(Box::new(move |frame| {
        let _kept = &joined;
        send(frame)
    }))
}

fn open(stream: UnixStream, inbox: FrameSink) -> io::Result<FrameSender> {
    let stream = Shared { stream: Arc::new(stream), writing: Arc::default() };
    let longest = Some(LONGEST_FRAME as usize);
    let config = WebSocketConfig::default().max_frame_size(longest).max_message_size(longest);
    let (reader, _) =
        tungstenite::client::client_with_config("ws://localhost/", stream.clone(), Some(config))
            .map_err(|error| io::Error::other(format!("Codex's server refused the connection: {error}")))?;
    stream.stream.set_read_timeout(None)?;
    thread::spawn(move || pass_on(reader, &inbox));
    let mut writer = WebSocket::from_raw_socket(stream, Role::Client, None);
    Ok(Box::new(move |frame| writer.send(Message::text(frame.to_string())).map_err(io::Error::other)))
}

fn pass_on(mut reader: WebSocket<Shared>, inbox: &FrameSink) {
    loop {
        match reader.read() {
            Ok(Message::Text(text)) => inbox.bytes(text.as_bytes()),
            Ok(_) => {}
            Err(tungstenite::Error::Io(error)) if error.kind() == io::ErrorKind::Interrupted => {}
            // There is no reading on past it, so the run ends and is resumed.
            Err(tungstenite::Error::Capacity(_)) => {
                return inbox.unreadable(format!("a frame of over {} MiB", LONGEST_FRAME >> 20));
            }
            Err(_) => return,
        }
    }
}

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.stream).read(buffer)
    }
}

impl Write for Shared {
    /// Each call holds whole frames, which must not mix with the other thread's.
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        (&*self.stream).write_all(frames).map(|()| frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
