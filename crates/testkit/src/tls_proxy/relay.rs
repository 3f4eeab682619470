//! A TCP relay on loopback that fails in the ways of a phone's network.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

pub(super) struct Relay {
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_refusing: bool,
    /// Kept here, so that a silent one stays open after its other side has gone.
    connections: Vec<Arc<Connection>>,
}

struct Connection {
    client: Side,
    server: Side,
}

struct Side {
    stream: TcpStream,
    /// Whatever is meant for this side is dropped.
    is_deaf: AtomicBool,
}

impl Relay {
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("listen on loopback");
        let relay =
            Self { port: listener.local_addr().expect("it has a port").port(), state: Arc::default() };
        let state = Arc::downgrade(&relay.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { return };
                let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
                if state.is_refusing {
                    reset_on_close(&client);
                } else {
                    state.connections.extend(Connection::open(client, server_port));
                }
            }
        });
        relay
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn reset(&self) {
        for connection in self.state().connections.drain(..) {
            for side in [&connection.client, &connection.server] {
                side.is_deaf.store(true, Ordering::SeqCst);
                reset_on_close(&side.stream);
            }
            for side in [&connection.client, &connection.server] {
                // This sends nothing, and ends the thread that reads. The last of the two closes the sockets.
                let _ = side.stream.shutdown(Shutdown::Read);
            }
        }
    }

    pub fn go_silent(&self) {
        for connection in &self.state().connections {
            connection.client.is_deaf.store(true, Ordering::SeqCst);
            connection.server.is_deaf.store(true, Ordering::SeqCst);
        }
    }

    pub fn lose_answers(&self) {
        for connection in &self.state().connections {
            connection.client.is_deaf.store(true, Ordering::SeqCst);
        }
    }

    pub fn refuse(&self, is_refusing: bool) {
        self.state().is_refusing = is_refusing;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connection {
    fn open(client: TcpStream, server_port: u16) -> io::Result<Arc<Self>> {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
        let connection = Arc::new(Self { client: Side::new(client)?, server: Side::new(server)? });
        let (up, down) = (connection.clone(), connection.clone());
        thread::spawn(move || up.client.pass_on(&up.server));
        thread::spawn(move || down.server.pass_on(&down.client));
        Ok(connection)
    }
}

impl Side {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self { stream, is_deaf: AtomicBool::new(false) })
    }

    fn pass_on(&self, to: &Self) {
        let mut buffer = [0; 16 * 1024];
        while let Ok(count @ 1..) = (&self.stream).read(&mut buffer) {
            if !to.is_deaf.load(Ordering::SeqCst) && (&to.stream).write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        if !to.is_deaf.load(Ordering::SeqCst) {
            let _ = to.stream.shutdown(Shutdown::Write);
        }
    }
}

fn reset_on_close(stream: &TcpStream) {
    let _ = rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO));
}
