//! The conversation with Codex's own daemon, about one of its threads and that thread's subagents.
//!
//! The daemon keeps a thread loaded while anyone subscribes to it. So we subscribe only while it works, and a
//! thread that its person has left is closed as usual. Statuses come for every thread, subscribed or not.

use std::collections::BTreeMap;

use dogwatch_core::ConversationId;
use serde_json::{Value, json};

use super::calls::ThreadPurpose::{Identify, Join, Leave, List};
use super::calls::{Calls, Purpose, error_text, prompt};
use super::home::thread_id;
use super::reported::Reported;
use super::requests::Requests;
use super::{limits, progress};
use crate::common::json::{list, text};
use crate::relay::wire::{FromRelay, ToRelay};
use crate::relay::{Act, Dialect, Out};

/// A thread in this state gets no prompt, which would load it again with the config's sandbox.
const NOT_LOADED: &str = "notLoaded";
const MOST_THREADS: usize = 4096;
const DEEPEST_SUBAGENT: usize = 32;

pub struct SharedServer {
    own: ConversationId,
    calls: Calls,
    requests: Requests,
    threads: BTreeMap<ConversationId, Thread>,
    /// Our prompt, while a turn from elsewhere runs. Sent now, it would cut into that turn.
    held: Option<Value>,
    /// Our prompt is on its way.
    is_requested: bool,
    owes_interrupt: bool,
    reported: Reported,
}

#[derive(Default)]
struct Thread {
    parent: Option<ConversationId>,
    /// `None` until the daemon has told.
    is_active: Option<bool>,
    is_subscribed: bool,
    /// The running one, until it has been told to stop.
    turn: Option<Value>,
    /// An interrupt needs the turn's id.
    owes_interrupt: bool,
}

impl SharedServer {
    pub fn new(own: ConversationId) -> Self {
        Self {
            own,
            calls: Calls::default(),
            requests: Requests::default(),
            threads: BTreeMap::new(),
            held: None,
            is_requested: false,
            owes_interrupt: false,
            reported: Reported::default(),
        }
    }

    /// Asks whose it is, if it is new.
    fn thread(&mut self, id: &Value, out: &mut Out) -> Option<&mut Thread> {
        let id = thread_id(text(id))?;
        if !self.threads.contains_key(&id) && self.threads.len() < MOST_THREADS {
            self.calls.send(Identify, "thread/read", json!({"threadId": id}), out);
            self.threads.insert(id.clone(), Thread::default());
        }
        self.threads.get_mut(&id)
    }

    fn is_ours(&self, id: &ConversationId) -> bool {
        let line = std::iter::successors(Some(id), |id| self.threads.get(id)?.parent.as_ref());
        line.take(DEEPEST_SUBAGENT).any(|id| *id == self.own)
    }

    /// The daemon subscribes every client to every new subagent, also to those of other people's threads.
    fn is_about_our_thread(&self, params: &Value) -> bool {
        thread_id(text(&params["threadId"])).is_some_and(|id| self.is_ours(&id))
    }

    fn handle_response(&mut self, response: &Value, out: &mut Out) {
        let (result, failed) = (&response["result"], !response["error"].is_null());
        match Purpose::of(response) {
            Some(Purpose::Initialize | Purpose::Thread(List)) if failed => {
                out.acts.push(Act::Fail(format!("it refused: {}", error_text(response))))
            }
            Some(Purpose::Initialize) => {
                out.send(json!({"method": "initialized"}));
                self.thread(&json!(self.own), out);
                self.calls.send(List, "thread/loaded/list", json!({}), out);
            }
            Some(Purpose::Thread(List)) => {
                list(&result["data"]).iter().for_each(|id| _ = self.thread(id, out))
            }
            Some(Purpose::Thread(Identify)) => {
                let told = &result["thread"];
                let Some(thread) = self.thread(&told["id"], out) else { return };
                thread.parent = thread_id(text(&told["parentThreadId"]));
                // A notification that came first may be newer.
                let status = &told["status"]["type"];
                thread.is_active = thread.is_active.or((status != NOT_LOADED).then(|| status == "active"));
                self.thread(&told["parentThreadId"], out);
            }
            Some(Purpose::Thread(Join)) if !failed => {
                let turn = &result["initialTurnsPage"]["data"][0];
                list(&turn["items"]).iter().for_each(|item| self.requests.note_item(item));
                if let Some(thread) = self.thread(&result["thread"]["id"], out)
                    && turn["status"] == "inProgress"
                    && thread.is_active == Some(true)
                {
                    thread.turn.get_or_insert(turn["id"].clone());
                }
            }
            Some(Purpose::Prompt) if failed => {
                self.is_requested = false;
                let what = format!("a prompt that Codex refused: {}", error_text(response));
                out.say(FromRelay::Unreadable { what });
            }
            Some(Purpose::Thread(Join)) => out.say(FromRelay::Unreadable {
                what: format!("a thread that Codex's daemon wouldn't share: {}", error_text(response)),
            }),
            Some(_) | None => {}
        }
    }

    fn handle_status(&mut self, id: &Value, status: &str, out: &mut Out) {
        let (is_active, is_own) = (status == "active", *id == self.own.0);
        self.is_requested &= !(is_own && is_active);
        if !is_active {
            self.requests.end_thread(id);
        }
        if status == NOT_LOADED && !is_own {
            return self.threads.retain(|known, _| *id != known.0);
        }
        if let Some(thread) = self.thread(id, out) {
            thread.is_active = (status != NOT_LOADED).then_some(is_active);
            thread.turn.take_if(|_| !is_active);
            thread.owes_interrupt &= is_active;
            // Without having asked, we may be subscribed to a subagent.
            thread.is_subscribed |= !is_active && thread.parent.is_some();
        }
    }

    fn handle_notification(&mut self, method: &str, params: &Value, out: &mut Out) {
        let id = &params["threadId"];
        match method {
            "thread/status/changed" => self.handle_status(id, text(&params["status"]["type"]), out),
            "turn/started" => {
                self.thread(id, out).into_iter().for_each(|it| it.turn = Some(params["turn"]["id"].clone()))
            }
            "account/rateLimits/updated" => {
                limits::allowances(&params["rateLimits"]).for_each(|said| out.say(said))
            }
            _ if !self.is_about_our_thread(params) => {}
            "serverRequest/resolved" => self.requests.resolve(&params["requestId"]),
            "turn/completed" => self.requests.end_turn(&params["turn"]["id"]),
            _ => {
                if method == "item/started" {
                    self.requests.note_item(&params["item"]);
                }
                let sign = progress::sign(method, params, *id == self.own.0, out.now);
                sign.filter(|_| self.reported.is_working()).into_iter().for_each(|it| out.say(it));
            }
        }
    }

    /// Sends any calls that are now possible, and reports any change of state.
    fn settle(&mut self, out: &mut Out) {
        let Some(is_busy) = self.threads.get(&self.own).and_then(|own| own.is_active) else { return };
        let prompt = self.held.take_if(|_| !is_busy);
        self.is_requested |= prompt.is_some();
        let works = |id: &ConversationId, thread: &Thread| match *id == self.own {
            true => is_busy || self.is_requested,
            false => thread.is_active == Some(true) && self.is_ours(id),
        };
        let working: Vec<_> =
            self.threads.iter().filter(|(id, it)| works(id, it)).map(|(id, _)| id.clone()).collect();
        let interrupts = std::mem::take(&mut self.owes_interrupt);
        for (id, thread) in &mut self.threads {
            let is_wanted = working.contains(id);
            match (std::mem::replace(&mut thread.is_subscribed, is_wanted), is_wanted) {
                // The daemon then repeats the requests that wait.
                (false, true) => {
                    let last_turn = json!({"limit": 1, "itemsView": "full"});
                    let params = json!({"threadId": id, "excludeTurns": true, "initialTurnsPage": last_turn});
                    self.calls.send(Join, "thread/resume", params, out);
                }
                (true, false) => self.calls.send(Leave, "thread/unsubscribe", json!({"threadId": id}), out),
                (false, false) | (true, true) => {}
            }
            // This interrupt must not reach a later turn.
            thread.owes_interrupt = is_wanted && (thread.owes_interrupt || interrupts);
            if let Some(turn) = thread.turn.take_if(|_| thread.owes_interrupt) {
                thread.owes_interrupt = false;
                let params = json!({"threadId": id, "turnId": turn});
                self.calls.send(Purpose::Interrupt, "turn/interrupt", params, out);
            }
        }
        if let Some(mut prompt) = prompt {
            prompt["threadId"] = json!(self.own);
            self.calls.send(Purpose::Prompt, "turn/start", prompt, out);
        }
        self.reported.tell_ask(self.requests.min_version(), out);
        self.reported.tell_work(!working.is_empty(), out);
    }
}

impl Dialect for SharedServer {
    fn open(&mut self, out: &mut Out) {
        self.calls.initialize(out);
    }

    fn apply_command(&mut self, told: ToRelay, out: &mut Out) {
        match told {
            ToRelay::Prompt { id, text, attachments, .. } => {
                self.held = Some(prompt(&id, &text, &attachments))
            }
            ToRelay::Answer { key, answer } => {
                out.acts.extend(self.requests.answer(&key, &answer).map(Act::Send))
            }
            // The daemon refuses one for a run that it doesn't hold.
            ToRelay::Command { .. } => {}
            ToRelay::Interrupt => self.owes_interrupt = true,
        }
        self.settle(out);
    }

    fn handle(&mut self, frame: &Value, out: &mut Out) {
        let params = &frame["params"];
        match (frame["method"].as_str(), &frame["id"]) {
            (None, _) => self.handle_response(frame, out),
            (Some(method), Value::Null) => self.handle_notification(method, params, out),
            // The interface serves these tools itself.
            (Some("item/tool/call"), _) => {}
            // Nothing is refused, since the first answer counts and the interface may have a better one.
            (Some(method), id) if self.is_about_our_thread(params) => {
                _ = self.requests.add(id, method, params)
            }
            (Some(_), _) => {}
        }
        self.settle(out);
    }
}
