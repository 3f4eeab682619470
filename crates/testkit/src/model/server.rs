//! Accepts connections and hands each request to the API that its path belongs to.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{io, thread};

use serde_json::json;

use super::http::Exchange;
use super::script::Script;
use super::{Gate, anthropic, chat, gemini, responses};

pub(super) struct Server {
    address: SocketAddr,
    shutdown: Gate,
}

impl Server {
    pub(super) fn start(script: Arc<Script>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let shutdown = Gate::new();
        let server = Self { address: listener.local_addr()?, shutdown: shutdown.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !shutdown.is_open()).flatten() {
                let (script, shutdown) = (Arc::clone(&script), shutdown.clone());
                // Tests kill agents in mid-request, so a broken connection is not worth a report.
                thread::spawn(move || serve(stream, &script, shutdown).ok());
            }
        });
        Ok(server)
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shutdown.open();
        // Only a connection wakes the thread that is blocked in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(stream: TcpStream, script: &Script, shutdown: Gate) -> io::Result<()> {
    let exchange = Exchange::read(stream, shutdown)?;
    script.note_body(&exchange.body);
    script.attend(&exchange.credential, || route(&exchange, script))
}

fn route(exchange: &Exchange, script: &Script) -> io::Result<()> {
    match exchange.path.as_str() {
        "/v1/messages" => anthropic::serve(exchange, script),
        "/v1/messages/count_tokens" => anthropic::count_tokens(exchange),
        "/v1/responses" => responses::serve(exchange, script),
        "/v1/chat/completions" => chat::serve(exchange, script),
        "/backend-api/wham/accounts/check" => responses::check_account(exchange),
        path if path.ends_with(":countTokens") => gemini::count_tokens(exchange),
        path if path.ends_with(":generateContent") || path.ends_with(":streamGenerateContent") => {
            gemini::serve(exchange, script)
        }
        path => exchange.send_json(404, &[], &json!({ "error": format!("the mock model has no {path}") })),
    }
}
