//! Stands between a relay and OpenCode's server, to lose events as a crash or a dropped stream would.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use dogwatch_testkit::eventually;

use crate::support::{Dog, text};

#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The relay's end of the newest event stream.
    stream: Option<TcpStream>,
    /// What has been kept from it, once that has begun.
    lost: Option<String>,
}

impl Tap {
    /// From now on `opencode serve` announces the tap's port before its own.
    pub fn install(dog: &Dog) -> Self {
        let (tap, listener) = (Self::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (port_file, real) = (dog.sandbox.home().join("port"), dog.sandbox.agent("opencode"));
        let greeting = format!("opencode server listening on http://{}", listener.local_addr().unwrap());
        let script =
            format!("echo $5 >{port_file:?}; echo {greeting}; exec {real:?} \"$@\" >{port_file:?}.said");
        dog.sandbox.script("opencode", &script);
        let shared = tap.clone();
        thread::spawn(move || {
            for relay in listener.incoming().map_while(Result::ok) {
                let (tap, port_file) = (shared.clone(), port_file.clone());
                thread::spawn(move || tap.carry(relay, &port_file));
            }
        });
        tap
    }

    pub fn lose_events(&self) {
        self.0.lock().unwrap().lost = Some(String::new());
    }

    pub fn wait_until_lost(&self, needle: &str) {
        eventually(needle, || self.0.lock().unwrap().lost.as_ref()?.contains(needle).then_some(()));
    }

    /// The next stream is whole.
    pub fn drop_stream(&self) {
        let stream = self.0.lock().unwrap().stream.take().unwrap();
        let _ = stream.shutdown(Shutdown::Both);
    }

    fn carry(&self, mut relay: TcpStream, port_file: &Path) -> io::Result<()> {
        let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
        let port = eventually("the server to listen", || {
            let port = read(port_file).trim().to_owned();
            (!port.is_empty() && read(&port_file.with_extension("said")).contains(&port)).then_some(port)
        });
        let mut server = TcpStream::connect(format!("127.0.0.1:{port}"))?;
        let mut bytes = [0; 1 << 16];
        let size = relay.peek(&mut bytes)?;
        let is_stream = bytes[..size].starts_with(b"GET /event ");
        if is_stream {
            *self.0.lock().unwrap() = State { stream: Some(relay.try_clone()?), lost: None };
        }
        let (mut from, mut to) = (relay.try_clone()?, server.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Both)));
        while let Ok(size @ 1..) = server.read(&mut bytes) {
            match self.0.lock().unwrap().lost.as_mut().filter(|_| is_stream) {
                Some(lost) => lost.push_str(&text(&bytes[..size])),
                None => relay.write_all(&bytes[..size])?,
            }
        }
        relay.shutdown(Shutdown::Both)
    }
}
