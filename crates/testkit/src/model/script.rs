//! The rules that pick a reply, and the record of what was asked.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Reply;
use crate::wait::TIMEOUT;

const ECHOED_CHARACTERS: usize = 60;

/// What an agent asked of the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The last user text since the model last spoke. Empty when the request only brings tool results.
    pub text: String,
    /// Every user text that was sent along, `text` included, without the agent's own context and reminders.
    pub history: Vec<String>,
    /// The tool results since the model last spoke, without the agent's wrapping.
    pub tool_results: Vec<String>,
    /// The tool results since the last user text.
    pub results_of_turn: Vec<String>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The agent's own id for the conversation. Empty if it sends none.
    pub conversation: String,
}

impl Request {
    pub(super) fn model_spoke(&mut self) {
        self.text.clear();
        self.tool_results.clear();
    }

    pub(super) fn user_said<'a>(&mut self, texts: impl Iterator<Item = &'a str>) {
        for text in texts {
            self.text = text.to_owned();
            self.history.push(text.to_owned());
            self.results_of_turn.clear();
        }
    }

    pub(super) fn tools_gave(&mut self, results: impl IntoIterator<Item = String>) {
        for result in results {
            self.results_of_turn.push(result.clone());
            self.tool_results.push(result);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Lifetime {
    Once,
    Forever,
}

struct Rule {
    needle: String,
    reply: Reply,
    lifetime: Lifetime,
}

type Responder = Box<dyn FnMut(&Request) -> Reply + Send>;

#[derive(Default)]
pub(super) struct Script {
    rules: Mutex<Vec<Rule>>,
    responder: Mutex<Option<Responder>>,
    requests: Mutex<Vec<Request>>,
    last_body: Mutex<serde_json::Value>,
    replies: Mutex<Vec<Reply>>,
    request_came: Condvar,
    credentials: Mutex<BTreeSet<String>>,
    open_exchanges: AtomicUsize,
}

impl Script {
    pub(super) fn add_rule(&self, needle: &str, reply: Reply, lifetime: Lifetime) {
        lock(&self.rules).push(Rule { needle: needle.to_owned(), reply, lifetime });
    }

    pub(super) fn set_responder(&self, responder: Responder) {
        *lock(&self.responder) = Some(responder);
    }

    pub(super) fn answer(&self, request: Request) -> Reply {
        // Choose before recording, so that a rule added after `wait_for` can't catch the awaited request.
        let reply = self.apply_rules(&request.text).unwrap_or_else(|| match &mut *lock(&self.responder) {
            Some(responder) => responder(&request),
            None => default_reply(&request),
        });
        self.note_reply(reply.clone());
        lock(&self.requests).push(request);
        self.request_came.notify_all();
        reply
    }

    /// Counts an exchange as open while `serve` runs.
    pub(super) fn attend<T>(&self, credential: &str, serve: impl FnOnce() -> T) -> T {
        lock(&self.credentials).extend((!credential.is_empty()).then(|| credential.to_owned()));
        self.open_exchanges.fetch_add(1, Ordering::SeqCst);
        let result = serve();
        self.open_exchanges.fetch_sub(1, Ordering::SeqCst);
        result
    }

    pub(super) fn open_exchanges(&self) -> usize {
        self.open_exchanges.load(Ordering::SeqCst)
    }

    pub(super) fn credentials(&self) -> Vec<String> {
        lock(&self.credentials).iter().cloned().collect()
    }

    /// Side requests offer no tools.
    pub(super) fn note_body(&self, body: &serde_json::Value) {
        if body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
            lock(&self.last_body).clone_from(body);
        }
    }

    pub(super) fn last_body(&self) -> serde_json::Value {
        lock(&self.last_body).clone()
    }

    pub(super) fn note_reply(&self, reply: Reply) {
        lock(&self.replies).push(reply);
    }

    pub(super) fn whole_replies(&self) -> u64 {
        lock(&self.replies).iter().filter(|reply| reply.is_whole()).count() as u64
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        lock(&self.requests).clone()
    }

    pub(super) fn wait_for(&self, wanted: impl Fn(&Request) -> bool) -> Option<Request> {
        let mut found = None;
        let _requests = self.request_came.wait_timeout_while(lock(&self.requests), TIMEOUT, |requests| {
            found = requests.iter().find(|request| wanted(request)).cloned();
            found.is_none()
        });
        found
    }

    fn apply_rules(&self, text: &str) -> Option<Reply> {
        let mut rules = lock(&self.rules);
        let latest = rules.iter().rposition(|rule| text.contains(&rule.needle))?;
        Some(match rules[latest].lifetime {
            Lifetime::Once => rules.remove(latest).reply,
            Lifetime::Forever => rules[latest].reply.clone(),
        })
    }
}

fn default_reply(request: &Request) -> Reply {
    if request.text.is_empty() && !request.tool_results.is_empty() {
        return Reply::text("tool done");
    }
    let start: String = request.text.chars().take(ECHOED_CHARACTERS).collect();
    Reply::text(format!("ack: {start}"))
}

/// A test's predicate may panic under a lock. That must not set off more panics that bury it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
