//! Which thread the session is in: starting, resuming or forking it, and following a person to another.

use dogwatch_core::ConversationId;
use dogwatch_os::{Native, Processes};
use serde_json::{Map, Value, json};

use super::args::{APPROVALS, Args, EFFORT, MODEL, PROVIDER, REVIEWER, SANDBOX};
use super::calls::ThreadPurpose::{self, Fork, Identify, Join, Leave, Resume, SaveFirst, SaveNext, Start};
use super::calls::{Calls, Purpose, error_text};
use super::home::thread_id;
use super::socket;
use crate::common::json::text;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;
use crate::relay::{self, Act, Client, Out, RelayArgs};

/// A resumed thread prefers what it has saved to the server's settings, but not to these parameters.
const PARAMETERS: &[(&str, &str)] = &[
    (MODEL, "model"),
    (PROVIDER, "modelProvider"),
    (SANDBOX, "sandbox"),
    (APPROVALS, "approvalPolicy"),
    (REVIEWER, "approvalsReviewer"),
];

/// What a new thread takes over: the user's setting, and its names in an opened thread and in an update.
const CARRIED_OVER: [(&str, &str, &str); 4] = [
    (SANDBOX, "sandbox", "sandboxPolicy"),
    (APPROVALS, "approvalPolicy", "approvalPolicy"),
    (REVIEWER, "approvalsReviewer", "approvalsReviewer"),
    (EFFORT, "reasoningEffort", "effort"),
];

pub struct Threads {
    relay_args: RelayArgs,
    args: Args,
    pub current: Option<ConversationId>,
    /// Where a person has gone. The session follows once its own turn is over.
    next: Option<Next>,
    is_joining: bool,
    /// What the user's arguments came to in the first thread, and what the person has chosen since.
    permissions: Map<String, Value>,
    /// As the present thread has them.
    settings: Map<String, Value>,
}

struct Next {
    thread: ConversationId,
    is_new: bool,
}

impl Threads {
    pub fn new(relay_args: &RelayArgs) -> Self {
        let args = Args::of_server(&relay_args.command);
        Self {
            relay_args: relay_args.clone(),
            args,
            current: None,
            next: None,
            is_joining: false,
            permissions: Map::new(),
            settings: Map::new(),
        }
    }

    pub fn is_current(&self, id: &Value) -> bool {
        self.current.as_ref().is_some_and(|current| *id == current.0)
    }

    pub fn is_joining(&self) -> bool {
        self.is_joining
    }

    /// A person's turn runs in a thread that the session has yet to join.
    pub fn works_elsewhere(&self) -> bool {
        self.next.as_ref().is_some_and(|next| !next.is_new)
    }

    pub fn open(&mut self, calls: &mut Calls, out: &mut Out) {
        let server = relay::agent_process().and_then(|server| Native.invocation(server.pid));
        if let Some(server) = server.filter(|server| server.words.last() == self.relay_args.command.last())
            && let Err(why) = self.args.add_wrappers(
                &server.words,
                self.relay_args.resume.is_none() && self.relay_args.fork.is_none(),
            )
        {
            return out.acts.push(Act::Fail(format!("a wrapper adds to the arguments of codex: {why}")));
        }
        let (mut params, cwd) = (self.parameters(), &self.relay_args.cwd);
        // A new thread takes the server's directory, and so isn't told of one.
        let Some(thread) = self.relay_args.fork.as_ref().or(self.relay_args.resume.as_ref()) else {
            return calls.send(Start, "thread/start", params, out);
        };
        (params["threadId"], params["excludeTurns"]) = (json!(thread), json!(true));
        params["cwd"] = json!(cwd.display().to_string());
        if self.relay_args.fork.is_none() {
            return calls.send(Resume, "thread/resume", params, out);
        }
        // Otherwise the copy would start on its source's goal without being asked.
        params["deferGoalContinuation"] = json!(true);
        calls.send(Fork, "thread/fork", params, out);
    }

    /// What the user's arguments say of a thread.
    pub fn parameters(&self) -> Value {
        let given = PARAMETERS
            .iter()
            .filter_map(|&(key, name)| Some((name.to_owned(), self.args.setting(key)?.into())));
        let mut params = Value::Object(given.collect());
        let cwd = &self.relay_args.cwd;
        if !self.args.more_folders.is_empty() {
            let more = self.args.more_folders.iter().map(|folder| cwd.join(folder));
            params["runtimeWorkspaceRoots"] =
                [cwd.clone()].into_iter().chain(more).map(|path| path.display().to_string()).collect();
        }
        params
    }

    /// Returns the thread, if with this response the session has arrived in it.
    pub fn handle_response<'a>(
        &mut self,
        purpose: ThreadPurpose,
        response: &'a Value,
        calls: &mut Calls,
        out: &mut Out,
    ) -> Option<&'a Value> {
        let result = &response["result"];
        let (thread, words) = (&result["thread"], error_text(response));
        match (purpose, thread_id(text(&thread["id"]))) {
            (Start | Fork, Some(id)) => {
                self.keep_permissions(result);
                save(SaveFirst, &id, calls, out);
                self.next = Some(Next { thread: id, is_new: true });
                self.is_joining = true;
            }
            (SaveFirst, _) => {
                let first = self.next.take()?;
                self.arrive(first.thread, out);
                return Some(thread);
            }
            (Resume, Some(id)) => {
                self.keep_permissions(result);
                self.arrive(id, out);
                return Some(thread);
            }
            (Join, Some(id)) => {
                self.next.take_if(|next| next.thread == id);
                calls.send(Leave, "thread/unsubscribe", json!({"threadId": self.current}), out);
                self.arrive(id, out);
                return Some(thread);
            }
            (Identify, Some(_)) => self.consider(thread, false),
            (Resume, None) if words.contains("no rollout found") => {
                out.say(FromRelay::ConversationGone { detail: words })
            }
            (Start, None) => fail("start", &words, out),
            (Resume, None) => fail("resume", &words, out),
            (Fork, None) => fail("fork", &words, out),
            (Join, None) => {
                (self.next, self.is_joining) = (None, false);
                out.say(FromRelay::Unreadable { what: format!("a move to another thread: {words}") });
            }
            (Identify, None) | (SaveNext | Leave | ThreadPurpose::List, _) => {}
        }
        None
    }

    /// Not a subagent, a side chat, or the thread in which the interface thinks of a title.
    pub fn consider(&mut self, thread: &Value, is_new: bool) {
        let is_a_persons = thread["ephemeral"] == false
            && thread["parentThreadId"].is_null()
            && thread["source"].is_string()
            && thread["threadSource"].as_str().is_none_or(|source| source == "user");
        if let Some(id) = thread_id(text(&thread["id"]))
            && is_a_persons
            && self.current.as_ref().is_some_and(|current| *current != id)
            && self.next.as_ref().is_none_or(|next| next.thread != id)
        {
            self.next = Some(Next { thread: id, is_new });
        }
    }

    pub fn follow_person(&mut self, calls: &mut Calls, out: &mut Out) {
        let Some(Next { thread, is_new }) = self.next.as_ref().filter(|_| !self.is_joining) else { return };
        self.is_joining = true;
        if *is_new {
            save(SaveNext, thread, calls, out);
        }
        // The interface starts threads with the permissions of the config file, whatever the server was told.
        if *is_new && !self.permissions.is_empty() {
            let mut settings = Value::Object(self.permissions.clone());
            settings["threadId"] = json!(thread);
            calls.send(Purpose::Permissions, "thread/settings/update", settings, out);
        }
        calls.send(Join, "thread/resume", json!({"threadId": thread, "excludeTurns": true}), out);
    }

    fn keep_permissions(&mut self, opened: &Value) {
        for (key, given_as, taken_as) in CARRIED_OVER {
            self.settings.insert(taken_as.to_owned(), opened[given_as].clone());
            if self.args.setting(key).is_some() {
                self.permissions.insert(taken_as.to_owned(), opened[given_as].clone());
            }
        }
    }

    /// Only what has changed, since a named permission profile is told as a policy that lacks some of its rules.
    pub fn keep_changes(&mut self, updated: &Value) {
        for (.., name) in CARRIED_OVER {
            let now = &updated[name];
            if self.settings.insert(name.to_owned(), now.clone()).as_ref() != Some(now) && !now.is_null() {
                self.permissions.insert(name.to_owned(), now.clone());
            }
        }
    }

    fn arrive(&mut self, thread: ConversationId, out: &mut Out) {
        let address = format!("--remote={}", socket::address(&self.relay_args.folder));
        let program = self.relay_args.command.first().cloned().unwrap_or_default();
        let command = [program, "resume".to_owned(), thread.0.clone(), address];
        let command = command.into_iter().chain(self.args.for_interface()).collect();
        out.keep(JournalEntry::Conversation { id: thread.clone() });
        out.acts.push(Act::Offer(Client { command, env: Default::default() }));
        (self.current, self.is_joining) = (Some(thread), false);
    }
}

fn fail(verb: &str, error_text: &str, out: &mut Out) {
    out.acts.push(Act::Fail(format!("Codex can't {verb} the thread: {error_text}")));
}

/// No client can join a thread that has no rollout, and Codex writes none before the first turn.
/// Taking it out of the sections that it was never in makes Codex write one, and changes nothing else.
fn save(purpose: ThreadPurpose, thread: &ConversationId, calls: &mut Calls, out: &mut Out) {
    calls.send(purpose, "thread/section/move", json!({"threadId": thread, "sectionId": null}), out);
}
