//! From the first frame to a session that can take a prompt.

use std::time::Duration;

use dogwatch_core::ConversationId;
use serde_json::{Value, json};

use super::errors::{self, LONGEST_DETAIL};
use super::quirks::Quirks;
use super::rpc::{NEEDS_LOGIN, NO_SUCH_METHOD, Outcome, Rpc};
use crate::McpServer;
use crate::common::json::{clipped, list, text};
use crate::relay::wire::FromRelay;
use crate::relay::{Act, Out, RelayArgs};

const VERSION: u64 = 1;
const LONGEST_ID: usize = 1024;
/// Nothing marks the end of a replay but a silence. One that is yet to begin is given longer.
const AFTER_REPLAY: Duration = Duration::from_millis(500);
const BEFORE_REPLAY: Duration = Duration::from_secs(3);

pub struct Opening {
    cwd: String,
    servers: Vec<Value>,
    resume: Option<ConversationId>,
    step: Step,
    can_list: bool,
    pub takes_images: bool,
    ways_to_log_in: String,
    has_replayed: bool,
}

enum Step {
    Initializing,
    Creating,
    /// `session/resume` is a load without a replay.
    Loading {
        replays: bool,
    },
    /// The load failed with these words, which don't say whether the conversation exists.
    Listing(String),
    Replaying,
    Failed,
}

impl Opening {
    pub fn new(relay_args: &RelayArgs) -> Self {
        Self {
            cwd: relay_args.cwd.display().to_string(),
            servers: relay_args.mcp.iter().map(server).collect(),
            resume: relay_args.resume.clone(),
            step: Step::Initializing,
            can_list: false,
            takes_images: false,
            ways_to_log_in: String::new(),
            has_replayed: false,
        }
    }

    /// Offers no files and no terminal, so the agent uses its own.
    pub fn begin(&self, rpc: &mut Rpc, out: &mut Out) {
        let client = json!({"name": "dogwatch", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        rpc.request("initialize", params, out);
    }

    /// Returns the session once it is ready.
    pub fn go_on(
        &mut self,
        outcome: Outcome<'_>,
        quirks: &Quirks,
        rpc: &mut Rpc,
        out: &mut Out,
    ) -> Option<ConversationId> {
        match (std::mem::replace(&mut self.step, Step::Failed), outcome) {
            (Step::Listing(detail), Ok(listed)) if self.is_missing_from(listed) => {
                out.say(FromRelay::ConversationGone {
                    detail: format!("the agent has no such conversation: {detail}"),
                })
            }
            (Step::Listing(detail), _) => {
                fail(format!("the agent couldn't load the conversation: {detail}"), out)
            }
            (_, Err(error)) if error["code"] == NEEDS_LOGIN => {
                let (detail, ways) = (errors::detail(error), &self.ways_to_log_in);
                let fix = "Log in with its own command, or give it a key";
                fail(format!("the agent needs authentication ({detail}). {fix}{ways}"), out)
            }
            (Step::Initializing, Ok(agent)) => {
                match quirks.oldest.and_then(|oldest| oldest.refusal(text(&agent["agentInfo"]["version"]))) {
                    Some(refusal) => fail(refusal, out),
                    None => self.ask_for_session(agent, rpc, out),
                }
            }
            (Step::Creating, Ok(session)) => match id_of(session) {
                Ok(id) => return Some(id),
                Err(why) => fail(why, out),
            },
            (Step::Loading { replays }, Ok(_)) if !replays || quirks.replays_before_reply => {
                return self.resume.clone();
            }
            (Step::Loading { .. }, Ok(_)) => self.step = Step::Replaying,
            (Step::Loading { .. }, Err(error)) if errors::says_conversation_is_gone(error) => {
                out.say(FromRelay::ConversationGone { detail: errors::detail(error) })
            }
            (Step::Loading { .. }, Err(error)) if self.can_list => {
                self.step = Step::Listing(errors::detail(error));
                rpc.request("session/list", json!({"cwd": self.cwd}), out);
            }
            (Step::Loading { .. }, Err(error)) => {
                fail(format!("the agent couldn't load the conversation: {}", errors::detail(error)), out)
            }
            (Step::Initializing, Err(error)) if error["code"] == NO_SUCH_METHOD => {
                fail("the program doesn't speak the Agent Client Protocol".to_owned(), out)
            }
            (Step::Initializing | Step::Creating, Err(error)) => {
                fail(format!("the agent wouldn't start a session: {}", errors::detail(error)), out)
            }
            (Step::Replaying | Step::Failed, _) => {}
        }
        None
    }

    pub fn note_update(&mut self, update: &Value) {
        self.has_replayed |= text(&update["sessionUpdate"]).ends_with("_chunk");
    }

    pub fn idle_timeout(&self) -> Option<Duration> {
        let silence = if self.has_replayed { AFTER_REPLAY } else { BEFORE_REPLAY };
        matches!(self.step, Step::Replaying).then_some(silence)
    }

    pub fn session_after_silence(&self) -> Option<ConversationId> {
        self.idle_timeout().and(self.resume.clone())
    }

    pub fn ask_for_new_session(&self, rpc: &mut Rpc, out: &mut Out) {
        rpc.request("session/new", json!({"cwd": self.cwd, "mcpServers": self.servers}), out);
    }

    fn ask_for_session(&mut self, agent: &Value, rpc: &mut Rpc, out: &mut Out) {
        if let Some(version) = agent["protocolVersion"].as_u64().filter(|&version| version != VERSION) {
            return fail(
                format!("the agent speaks version {version} of the protocol, and dogwatch {VERSION}"),
                out,
            );
        }
        let ways = list(&agent["authMethods"])
            .iter()
            .filter_map(|way| way["description"].as_str().or(way["name"].as_str()));
        let ways = clipped(&ways.collect::<Vec<_>>().join("; "), LONGEST_DETAIL);
        self.ways_to_log_in = if ways.is_empty() { ways } else { format!(". It offers: {ways}") };
        self.can_list = agent["agentCapabilities"]["sessionCapabilities"]["list"].is_object();
        self.takes_images = agent["agentCapabilities"]["promptCapabilities"]["image"] == true;
        let can_resume = agent["agentCapabilities"]["sessionCapabilities"]["resume"].is_object();
        let can_load = can_resume || agent["agentCapabilities"]["loadSession"] == true;
        if !can_load {
            out.say(FromRelay::NotResumable);
        }
        match &self.resume {
            None => {
                self.step = Step::Creating;
                self.ask_for_new_session(rpc, out);
            }
            Some(id) if can_load => {
                self.step = Step::Loading { replays: !can_resume };
                rpc.request(
                    if can_resume { "session/resume" } else { "session/load" },
                    json!({"sessionId": id, "cwd": self.cwd, "mcpServers": self.servers}),
                    out,
                );
            }
            Some(_) => fail("the agent can't load a conversation".to_owned(), out),
        }
    }

    fn is_missing_from(&self, listed: &Value) -> bool {
        let is_whole = listed["sessions"].is_array() && listed["nextCursor"].is_null();
        is_whole && list(&listed["sessions"]).iter().all(|session| session["sessionId"] != json!(self.resume))
    }
}

pub fn id_of(session: &Value) -> Result<ConversationId, String> {
    match text(&session["sessionId"]) {
        id if (1..=LONGEST_ID).contains(&id.len()) => Ok(ConversationId(id.to_owned())),
        _ => Err("the agent gave its session no usable id".to_owned()),
    }
}

fn server(McpServer { program, args, env }: &McpServer) -> Value {
    let env: Value = env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"name": McpServer::NAME, "command": program, "args": args, "env": env})
}

fn fail(words: String, out: &mut Out) {
    out.acts.push(Act::Fail(words));
}
