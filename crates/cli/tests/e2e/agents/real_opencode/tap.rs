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
    /// From now on `opencode serve` is the `real` one, and announces the tap's port in place of its own.
    pub fn install(dog: &Dog, real: &Path) -> Self {
        let (tap, listener) = (Self::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (port_file, port) = (dog.sandbox.home().join("port"), listener.local_addr().unwrap().port());
        let script = format!(
            "#!/bin/bash\necho $5 >{port_file:?}\nexec {real:?} \"$@\" > >(exec sed -u \"s/:$5/:{port}/\")"
        );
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
        let port = std::fs::read_to_string(port_file)?.trim().to_owned();
        let mut server = TcpStream::connect(format!("127.0.0.1:{port}"))?;
        let mut bytes = [0; 1 << 16];
        let size = relay.peek(&mut bytes)?;
        let is_stream =
            ["GET /event ", "GET /api/event "].iter().any(|start| text(&bytes[..size]).starts_with(start));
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
