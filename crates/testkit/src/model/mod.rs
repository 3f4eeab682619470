//! A scriptable model server on loopback.

mod anthropic;
mod api;
mod chat;
mod content;
mod gate;
mod gemini;
mod http;
mod openai;
mod reply;
mod responses;
mod script;
mod server;
mod side;

use std::sync::Arc;

pub use gate::Gate;
pub use reply::Reply;
pub use script::Request;
use script::{Lifetime, Script};
use server::Server;

/// Stands in for the APIs of all four agents until it is dropped.
///
/// Unless a rule says otherwise, it answers a prompt with `ack: ` and the prompt's first 60 characters,
/// and a tool result with `tool done`. Side requests, such as the one for a title, are answered without
/// being scripted or recorded.
pub struct MockModel {
    script: Arc<Script>,
    server: Server,
}

impl MockModel {
    /// The tokens in and out that every reply claims.
    pub const TOKENS: [u64; 2] = [api::INPUT_TOKENS as u64, api::OUTPUT_TOKENS as u64];

    pub fn start() -> Self {
        let script = Arc::new(Script::default());
        let server = Server::start(Arc::clone(&script)).expect("can't listen on loopback");
        Self { script, server }
    }

    /// The base URL, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address())
    }

    /// Answers every request whose newest user text contains `needle`. The latest matching rule wins.
    pub fn on(&self, needle: &str, reply: Reply) {
        self.script.add_rule(needle, reply, Lifetime::Forever);
    }

    /// Like [`on`](Self::on), for one request. An agent's own retry is a second request.
    pub fn once(&self, needle: &str, reply: Reply) {
        self.script.add_rule(needle, reply, Lifetime::Once);
    }

    /// Has `responder` answer every request that no rule does, at the moment when it comes.
    pub fn answer_with(&self, responder: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.script.set_responder(Box::new(responder));
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.script.requests()
    }

    /// The newest request as the vendor's API has it, for what is not text.
    pub fn last_body(&self) -> serde_json::Value {
        self.script.last_body()
    }

    /// How many replies have had their end and their [tokens](Self::TOKENS), apart from those to side requests.
    pub fn served(&self) -> u64 {
        self.script.whole_replies()
    }

    /// Whether some reply has not ended, and its client has not hung up.
    pub fn is_replying(&self) -> bool {
        self.script.open_exchanges() > 0
    }

    /// Each key or token that a client has shown, sorted.
    pub fn credentials(&self) -> Vec<String> {
        self.script.credentials()
    }

    /// The oldest request that is `wanted`, whether it has already come or is still to come.
    #[track_caller]
    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        match self.script.wait_for(wanted) {
            Some(request) => request,
            None => panic!("the model never got the awaited request; it got {:#?}", self.requests()),
        }
    }

    /// The [`history`](Request::history) of the newest request: what the agent remembers.
    #[track_caller]
    pub fn last_history(&self) -> Vec<String> {
        self.requests().pop().expect("the model has had no request").history
    }
}
