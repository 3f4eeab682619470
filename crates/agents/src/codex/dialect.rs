//! The conversation with `app-server`: JSON-RPC, with no `jsonrpc` field.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_core::{ConversationId, Fault, Need, TurnEnd};
use serde_json::{Value, json};

use super::calls::{Calls, Purpose, ThreadPurpose, error_text, prompt};
use super::commands::{self, Command, Next};
use super::home::thread_id;
use super::onboarding::Onboarding;
use super::reported::Reported;
use super::requests::Requests;
use super::thread::Threads;
use super::{limits, model, progress};
use crate::common::commands::{failed, ran};
use crate::common::json::{clipped, list, text};
use crate::relay::journal::JournalEntry;
use crate::relay::wire::{FromRelay, ToRelay};
use crate::relay::{Act, Dialect, Out, RelayArgs};

const MOST_SUBAGENTS: usize = 256;
const LONGEST_ID: usize = 256;
const LONGEST_TEXT: usize = 1 << 20;

pub struct AppServer {
    calls: Calls,
    onboarding: Onboarding,
    threads: Threads,
    requests: Requests,
    turn: Turn,
    /// The model's newest message in that turn.
    reply: Option<String>,
    /// The running turn of each.
    subagents: BTreeMap<ConversationId, Value>,
    /// Our prompt, while a turn from elsewhere runs. Sent now, it would cut into that turn.
    held: Option<Value>,
    /// Ours, with what it waits for.
    command: Option<(Command, Awaited)>,
    /// A review begins under one id, and ends under this one.
    root_turn: Value,
    /// Of the present thread.
    model: Option<String>,
    cwd: PathBuf,
    /// An interrupt needs the turn's id.
    owes_interrupt: bool,
    reported: Reported,
}

#[derive(PartialEq)]
enum Turn {
    None,
    /// Our prompt is on its way.
    Requested,
    /// Only the thread's status has told of it so far.
    Unnamed,
    Running(Value),
}

#[derive(PartialEq)]
enum Awaited {
    /// The end of a turn from elsewhere.
    Rest,
    Response,
    Compaction,
    Thread(Value),
}

impl AppServer {
    pub fn new(relay_args: &RelayArgs) -> Self {
        Self {
            calls: Calls::default(),
            onboarding: Onboarding::new(relay_args),
            threads: Threads::new(relay_args),
            requests: Requests::default(),
            turn: Turn::None,
            reply: None,
            subagents: BTreeMap::new(),
            held: None,
            command: None,
            root_turn: Value::Null,
            model: None,
            cwd: relay_args.cwd.clone(),
            owes_interrupt: false,
            reported: Reported::default(),
        }
    }

    fn call(&mut self, purpose: Purpose, method: &str, mut params: Value, out: &mut Out) {
        params["threadId"] = json!(self.threads.current);
        self.calls.send(purpose, method, params, out);
    }

    fn handle_response(&mut self, response: &Value, out: &mut Out) {
        let (result, failed) = (&response["result"], !response["error"].is_null());
        let Some(purpose) = Purpose::of(response) else { return };
        match purpose {
            Purpose::Initialize if failed => {
                out.acts.push(Act::Fail(format!("Codex refused to start: {}", error_text(response))))
            }
            Purpose::Initialize => {
                out.send(json!({"method": "initialized"}));
                self.onboarding.begin(&mut self.calls, out);
            }
            Purpose::Onboarding(purpose) => self.onboarding.handle(purpose, response, &mut self.calls, out),
            Purpose::Prompt if failed => {
                out.say(FromRelay::Unreadable {
                    what: format!("a prompt that Codex refused: {}", error_text(response)),
                });
                if self.turn == Turn::Requested {
                    self.turn = Turn::None;
                }
            }
            Purpose::CommandPrompt if !failed => self.command = None,
            Purpose::Command | Purpose::CommandPrompt => {
                if failed && self.turn == Turn::Requested {
                    self.turn = Turn::None;
                }
                if let Some((command, _)) = &self.command {
                    self.go_on_with_command(command.after(response), out);
                }
            }
            Purpose::Turn if self.turn == Turn::Unnamed && result["data"][0]["status"] == "inProgress" => {
                self.turn = Turn::Running(result["data"][0]["id"].clone());
            }
            Purpose::Permissions if failed => out.say(FromRelay::Unreadable {
                what: format!("the permissions from its arguments in a new thread: {}", error_text(response)),
            }),
            Purpose::Background if !failed => {
                out.say(FromRelay::Background { has_work: !list(&result["data"]).is_empty() })
            }
            Purpose::Thread(purpose) => {
                if matches!(
                    purpose,
                    ThreadPurpose::Start | ThreadPurpose::Resume | ThreadPurpose::Fork | ThreadPurpose::Join
                ) {
                    self.say_model(result, out);
                }
                if let Some(thread) = self.threads.handle_response(purpose, response, &mut self.calls, out) {
                    self.arrive_in(thread, out);
                }
            }
            Purpose::Prompt
            | Purpose::Interrupt
            | Purpose::Turn
            | Purpose::Permissions
            | Purpose::Background => {}
        }
    }

    fn go_on_with_command(&mut self, next: Next, out: &mut Out) {
        let Some((command, _)) = self.command.take() else { return };
        let mut awaited = Awaited::Response;
        match next {
            Next::Call(method, params) => self.call(Purpose::Command, method, params, out),
            Next::ListSkills => self.calls.send(
                Purpose::Command,
                "skills/list",
                json!({"cwds": [self.cwd], "forceReload": true}),
                out,
            ),
            Next::NewThread => {
                let mut params = self.threads.parameters();
                self.model.iter().for_each(|model| params["model"] = json!(model));
                self.calls.send(Purpose::Command, "thread/start", params, out);
            }
            Next::Prompt(method, params) => {
                self.turn = Turn::Requested;
                self.call(Purpose::CommandPrompt, method, params, out);
            }
            Next::AwaitTurn => awaited = Awaited::Compaction,
            Next::Join(thread) => {
                self.threads.consider(&thread, true);
                awaited = Awaited::Thread(thread["id"].clone());
            }
            Next::End(outcome) => {
                return out.keep(JournalEntry::Command { id: command.id, text: command.text, outcome });
            }
        }
        self.command = Some((command, awaited));
    }

    /// While no turn runs.
    fn settle_command(&mut self, out: &mut Out) {
        let next = match self.command.as_ref().filter(|_| !self.threads.is_joining()) {
            Some((command, Awaited::Rest)) => command.begin(),
            Some((_, Awaited::Thread(id))) if self.threads.is_current(id) => Next::End(ran("")),
            Some((_, Awaited::Thread(_))) => Next::End(failed("Codex wouldn't open the new thread")),
            Some((_, Awaited::Response | Awaited::Compaction)) | None => return,
        };
        self.go_on_with_command(next, out);
    }

    fn say_model(&mut self, settings: &Value, out: &mut Out) {
        self.model = model::name(&settings["model"]);
        self.model.clone().into_iter().for_each(|name| out.say(FromRelay::Model { name }));
    }

    /// A turn may be under way there.
    fn arrive_in(&mut self, thread: &Value, out: &mut Out) {
        let under_way = self.threads.current.as_ref().and_then(|current| self.subagents.remove(current));
        self.turn = under_way.map_or(Turn::None, Turn::Running);
        if thread["status"]["type"] == "active" && self.turn == Turn::None {
            self.turn = Turn::Unnamed;
            self.call(Purpose::Turn, "thread/turns/list", json!({"limit": 1, "itemsView": "notLoaded"}), out);
        }
    }

    fn handle_notification(&mut self, method: &str, params: &Value, out: &mut Out) {
        let (thread, turn) = (&params["threadId"], &params["turn"]["id"]);
        let is_own = self.threads.is_current(thread);
        if self.is_working()
            && let Some(sign) = progress::sign(method, params, is_own, out.now)
        {
            out.say(sign);
        }
        match method {
            "thread/started" => self.threads.consider(&params["thread"], true),
            "thread/settings/updated" if is_own => {
                self.threads.keep_changes(&params["threadSettings"]);
                self.say_model(&params["threadSettings"], out);
            }
            "thread/status/changed" => self.handle_status(thread, params["status"]["type"] == "active", out),
            "turn/started" if is_own => {
                (self.turn, self.root_turn) =
                    (Turn::Running(turn.clone()), params["turn"]["rootTurnId"].clone());
            }
            "turn/started" if self.subagents.len() < MOST_SUBAGENTS => {
                let Some(id) = thread_id(text(thread)) else { return };
                out.keep(JournalEntry::Subagent { id: id.clone(), turn: clipped(text(turn), LONGEST_ID) });
                self.subagents.insert(id, turn.clone());
            }
            "turn/completed" => {
                self.requests.end_turn(turn);
                let is_root = matches!(self.turn, Turn::Running(_)) && self.root_turn == *turn;
                if is_own
                    && (is_root || self.turn == Turn::Unnamed || self.turn == Turn::Running(turn.clone()))
                {
                    if matches!(self.command, Some((_, Awaited::Compaction))) {
                        self.go_on_with_command(Next::End(commands::end_of_compaction(&params["turn"])), out);
                    }
                    self.turn = Turn::None;
                    self.report_end(&params["turn"], out);
                    self.ask_for_background(out);
                }
                self.subagents.retain(|_, running| running != turn);
            }
            "item/started" => self.requests.note_item(&params["item"]),
            "item/completed" if is_own && self.turn == Turn::None => self.ask_for_background(out),
            "item/completed" if is_own && params["item"]["type"] == "agentMessage" => {
                self.reply = Some(clipped(text(&params["item"]["text"]), LONGEST_TEXT));
            }
            "serverRequest/resolved" => self.requests.resolve(&params["requestId"]),
            "account/rateLimits/updated" => {
                limits::allowances(&params["rateLimits"]).for_each(|said| out.say(said))
            }
            // It goes on in a new rollout, which the daemon must look for.
            "thread/reverted" if is_own => self
                .threads
                .current
                .clone()
                .into_iter()
                .for_each(|id| out.keep(JournalEntry::Conversation { id })),
            "thread/archived" | "thread/deleted" if is_own => {
                let detail = format!("its thread was {}", method.trim_start_matches("thread/"));
                out.say(FromRelay::ConversationGone { detail });
            }
            _ => {}
        }
    }

    /// Statuses come for every thread, and turns only for those that we have joined and their subagents.
    fn handle_status(&mut self, thread: &Value, is_active: bool, out: &mut Out) {
        let is_subagent = self.subagents.keys().any(|id| *thread == id.0);
        match (self.threads.is_current(thread), is_active, &self.turn) {
            (true, true, Turn::None | Turn::Requested) => self.turn = Turn::Unnamed,
            (true, false, Turn::Unnamed) => self.turn = Turn::None,
            (true, ..) => {}
            (false, true, _) if is_subagent => {}
            (false, true, _) => {
                self.calls.send(ThreadPurpose::Identify, "thread/read", json!({"threadId": thread}), out)
            }
            (false, false, _) => self.subagents.retain(|id, _| *thread != id.0),
        }
    }

    fn report_end(&mut self, turn: &Value, out: &mut Out) {
        let reply = self.reply.take();
        let end = match text(&turn["status"]) {
            "completed" => TurnEnd::Completed,
            "failed" => {
                let detail = clipped(text(&turn["error"]["message"]), LONGEST_TEXT);
                TurnEnd::Failed { fault: Fault::Other, detail, until: None }
            }
            _ => return,
        };
        out.say(FromRelay::Ended { end, reply });
    }

    fn ask_for_background(&mut self, out: &mut Out) {
        self.call(Purpose::Background, "thread/backgroundTerminals/list", json!({}), out);
    }

    fn is_working(&self) -> bool {
        self.turn != Turn::None
            || !self.subagents.is_empty()
            || self.held.is_some()
            || self.command.is_some()
            || self.threads.works_elsewhere()
    }

    /// Sends any calls that are now possible, and reports any change of state.
    fn settle(&mut self, out: &mut Out) {
        if self.onboarding.take_readiness() {
            self.threads.open(&mut self.calls, out);
        }
        let ask = self.requests.min_version().or_else(|| self.onboarding.ask());
        // A login waits for the thread, so that whoever hears of it can attach.
        let ask = ask.filter(|ask| self.threads.current.is_some() || ask.need != Need::Login);
        self.reported.tell_ask(ask, out);
        if self.threads.current.is_none() {
            return;
        }
        if self.turn == Turn::None {
            self.owes_interrupt = false;
            self.threads.follow_person(&mut self.calls, out);
            self.settle_command(out);
            if let Some(prompt) = self.held.take_if(|_| !self.threads.is_joining()) {
                self.turn = Turn::Requested;
                self.call(Purpose::Prompt, "turn/start", prompt, out);
            }
        }
        if let Turn::Running(turn) = &self.turn
            && std::mem::take(&mut self.owes_interrupt)
        {
            self.call(Purpose::Interrupt, "turn/interrupt", json!({"turnId": turn}), out);
        }
        self.reported.tell_work(self.is_working(), out);
    }
}

impl Dialect for AppServer {
    fn open(&mut self, out: &mut Out) {
        self.calls.initialize(out);
    }

    fn apply_command(&mut self, told: ToRelay, out: &mut Out) {
        match told {
            ToRelay::Prompt { id, text, attachments, .. } => {
                self.held = Some(prompt(&id, &text, &attachments))
            }
            ToRelay::Command { id, text } => self.command = Some((Command { id, text }, Awaited::Rest)),
            ToRelay::Answer { key, answer } => {
                self.onboarding.answer(&key, &answer, &mut self.calls, out);
                out.acts.extend(self.requests.answer(&key, &answer).map(Act::Send))
            }
            ToRelay::Interrupt => {
                self.owes_interrupt = true;
                for (thread, turn) in &self.subagents {
                    self.calls.send(
                        Purpose::Interrupt,
                        "turn/interrupt",
                        json!({"threadId": thread, "turnId": turn}),
                        out,
                    );
                }
            }
        }
        self.settle(out);
    }

    fn handle(&mut self, frame: &Value, out: &mut Out) {
        match (frame["method"].as_str(), &frame["id"]) {
            (None, _) => self.handle_response(frame, out),
            (Some(method), Value::Null) => self.handle_notification(method, &frame["params"], out),
            (Some(method), id) => {
                out.acts.extend(self.requests.add(id, method, &frame["params"]).map(Act::Send))
            }
        }
        self.settle(out);
    }

    fn idle_timeout(&self) -> Option<Duration> {
        self.onboarding.idle_timeout()
    }

    fn handle_silence(&mut self, out: &mut Out) {
        self.onboarding.handle_silence(&mut self.calls, out);
        self.settle(out);
    }
}
