//! Headless mode: stream-json in both directions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dogwatch_core::{Activity, Cost, Fact, Need, Progress, PromptBox, Source, TurnEnd};
use dogwatch_holder::record::Record;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::commands::Offered;
use super::context::Window;
use super::follower::Received;
use super::open_calls::DirectorySearch;
use super::request::ToolRequest;
use super::retry::Attempt;
use super::transcript::blocks;
use super::{home, limits, prompt};
use crate::common::answers::ANSWER_MISMATCH;
use crate::common::json::{clipped, list};
use crate::terminal::typing;
use crate::{EncodedInput, Instruction, View};

const HELLO: &str = "dogwatch-hello";
const MOST_REQUESTS: usize = 64;
const LONGEST_UNSAVED: usize = 1 << 20;
const LONGEST_REASON: usize = 1000;
/// A compaction streams nothing, and tells how far it has come every 30 seconds.
const TO_REPORT_COMPACTION_MS: i64 = 35_000;

/// Claude says nothing before its first prompt unless it is asked.
pub fn opening() -> String {
    EncodedInput::line(&control(HELLO, "initialize")).text
}

fn control(id: &str, subtype: &str) -> Value {
    json!({"type": "control_request", "request_id": id, "request": {"subtype": subtype}})
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frames {
    activity: Option<Activity>,
    /// It reports its own state, so the frames around a turn need not stand in for that.
    reports_state: bool,
    had_gap: bool,
    pub commands: Offered,
    requests: Vec<(String, ToolRequest)>,
    /// By request. One isn't shown until its search is over.
    searches: BTreeMap<String, DirectorySearch>,
    /// The uuid that the transcript will have for the newest of the main agent's frames.
    newest_record: Option<String>,
    pub progress: Progress,
    /// When the wait for a retry ends, in milliseconds since the Unix epoch.
    retry_at: i64,
    /// Until the model is heard from, or the turn ends.
    pub retry: Option<Attempt>,
    /// The length of the summary that it is writing, and when the next word of that is due.
    compaction: Option<(u64, i64)>,
    pub window: Window,
    #[serde(skip)]
    pub unsaved: String,
    /// The last words of a turn that is over, which the transcript has only a little later.
    #[serde(skip)]
    pub final_reply: String,
}

impl Frames {
    pub fn handle(&mut self, record: &Record, line: &str) -> Received {
        let mut heard = Received::default();
        let Some(frame) = crate::common::json::parse(line.as_bytes()) else {
            heard.facts.push(Fact::Unreadable(format!("a frame of {} bytes that is not JSON", line.len())));
            return heard;
        };
        let before = self.activity;
        self.note_progress(record, &frame);
        self.note_retry(&frame);
        if (frame["type"] == "user" || frame["type"] == "assistant") && frame["parent_tool_use_id"].is_null()
        {
            self.newest_record = frame["uuid"].as_str().map(str::to_owned);
        }
        match (frame["type"].as_str().unwrap_or_default(), frame["subtype"].as_str()) {
            ("control_response", _) if frame["response"]["request_id"] == HELLO => {
                let hello = &frame["response"]["response"];
                self.commands.replace(&hello["commands"]);
                heard.pid = hello["pid"].as_u64().and_then(|pid| u32::try_from(pid).ok());
                self.activity.get_or_insert(hello["session_state"].as_str().map_or(Activity::Idle, activity));
            }
            ("system", Some("session_state_changed")) => {
                self.reports_state = true;
                self.activity = frame["state"].as_str().map(activity);
                if !matches!(self.activity, Some(Activity::Waiting(_)))
                    && matches!(before, Some(Activity::Waiting(_)))
                {
                    self.requests.clear();
                }
            }
            ("system", Some("commands_changed")) => self.commands.replace(&frame["commands"]),
            ("system", Some("init")) => {
                self.commands.add(list(&frame["slash_commands"]));
                heard.conversation = frame["session_id"].as_str().and_then(home::conversation_id);
                self.final_reply.clear();
                self.window.begin_turn(&frame);
                self.assume_activity(Activity::Working);
            }
            ("assistant", _) if frame["parent_tool_use_id"].is_null() => {
                heard
                    .facts
                    .extend(blocks(&frame["message"]["content"], "tool_use").next().map(|_| Fact::CallsTool));
                let failure = frame["error"].is_string().then(|| limits::failure(&frame));
                heard.facts.extend(failure.map(|end| Fact::ReportsEnd { end, reply: None }));
            }
            ("system", Some("background_tasks_changed")) => {
                heard.facts.push(Fact::Background(frame["tasks"].get(0).is_some()));
            }
            ("rate_limit_event", _) => heard.facts.extend(limits::allowances(&frame)),
            ("result", _) => {
                let total = frame["total_cost_usd"].as_f64().and_then(Cost::from_dollars);
                heard.total = frame["session_id"].as_str().and_then(home::conversation_id).zip(total);
                if frame["terminal_reason"] == "completed" && frame["is_error"] == false {
                    self.final_reply = std::mem::take(&mut self.unsaved);
                    let reply = frame["result"].as_str().map(str::to_owned);
                    heard.facts.push(Fact::ReportsEnd { end: TurnEnd::Completed, reply });
                }
                heard.facts.extend(self.window.end_turn(&frame));
                heard.facts.extend(reason_to_give_up(&frame).map(Fact::GivesUp));
                self.unsaved.clear();
                self.compaction = None;
                self.assume_activity(Activity::Idle);
            }
            ("control_request", _) => self.note_request(&frame),
            ("control_cancel_request", _) => self.requests.retain(|(id, _)| frame["request_id"] != **id),
            ("stream_event", _) if frame["parent_tool_use_id"].is_null() => self.note_stream(&frame["event"]),
            _ => {}
        }
        if self.activity != before {
            heard.facts.push(self.says());
        }
        heard
    }

    pub fn poll(&mut self, view: &View<'_>, transcript: impl FnOnce() -> Option<PathBuf>) -> Vec<Fact> {
        self.requests.retain(|(id, _)| Some(id.as_str()) != view.answered);
        let quiet_until = self.compaction.map_or(self.retry_at, |(_, due)| due.max(self.retry_at));
        self.progress.is_excused = view.now.as_millisecond() < quiet_until;
        self.searches.retain(|id, _| self.requests.iter().any(|(open, _)| open == id));
        let ask = self.requests.first_mut().and_then(|(id, request)| {
            if let Some(search) = self.searches.get_mut(id) {
                request.cwd = search.poll(transcript().as_deref(), view.now)?;
                self.searches.remove(id);
            }
            Some(request.ask_headless(id.clone()))
        });
        vec![self.says(), Fact::Asks(ask), Fact::PromptBox(PromptBox::Clear)]
    }

    pub fn next_poll_at(&self, now: Timestamp) -> Option<Timestamp> {
        self.searches.values().filter_map(|search| search.until).find(|until| *until > now)
    }

    /// Frames were lost, and none since has told the state.
    pub fn is_state_unknown(&self) -> bool {
        self.had_gap && self.activity.is_none()
    }

    /// Frames were lost, so nothing that came before them holds.
    pub fn forget(&mut self) {
        (self.activity, self.requests, self.retry, self.had_gap) = (None, Vec::new(), None, true);
    }

    pub fn encode(&self, order: Instruction<'_>) -> Result<EncodedInput, String> {
        Ok(EncodedInput::line(&match order {
            Instruction::Prompt(message) => json!({
                "type": "user",
                "uuid": prompt::uuid(message),
                "message": {"role": "user", "content": typing::as_given(message)},
            }),
            Instruction::Answer { key, answer } => {
                let (_, request) =
                    self.requests.iter().find(|(id, _)| id == key).ok_or("that request is over")?;
                let verdict = request.response(answer).ok_or(ANSWER_MISMATCH)?;
                let response = json!({"subtype": "success", "request_id": key, "response": verdict});
                json!({"type": "control_response", "response": response})
            }
            Instruction::Interrupt => control("dogwatch-interrupt", "interrupt"),
            Instruction::Erase | Instruction::Submit => {
                return Err("a headless agent has no prompt box".to_owned());
            }
        }))
    }

    fn says(&self) -> Fact {
        let waiting = self.requests.first().map(|(_, request)| Activity::Waiting(request.need()));
        Fact::Says(Source::Protocol, waiting.or(self.activity))
    }

    fn assume_activity(&mut self, activity: Activity) {
        if !self.reports_state {
            self.activity = Some(activity);
        }
    }

    fn note_request(&mut self, frame: &Value) {
        let asked = &frame["request"];
        let request = match asked["subtype"].as_str() {
            Some("can_use_tool") => ToolRequest::new(&asked["tool_name"], &asked["input"], &Value::Null),
            Some("elicitation") => ToolRequest::of_server(asked),
            _ => return,
        };
        if let Some(id) = frame["request_id"].as_str().filter(|_| self.requests.len() < MOST_REQUESTS) {
            let search = DirectorySearch::new(asked, self.newest_record.clone());
            self.searches.extend(search.filter(|_| request.runs_a_command()).map(|it| (id.to_owned(), it)));
            self.requests.push((id.to_owned(), request));
        }
    }

    /// Subagents' frames count. Heartbeats and pings don't.
    fn note_progress(&mut self, record: &Record, frame: &Value) {
        let is_main = frame["parent_tool_use_id"].is_null();
        let kind = frame["subtype"].as_str().or(frame["event"]["type"].as_str());
        match (frame["type"].as_str().unwrap_or_default(), kind) {
            ("stream_event", Some("message_start")) if is_main => self.progress.repeats += 1,
            ("assistant" | "user" | "result", _) if is_main => self.progress.repeats = 0,
            ("system", Some("api_retry")) => {
                self.retry_at =
                    record.at.saturating_add(frame["retry_delay_ms"].as_f64().unwrap_or(0.0) as i64);
            }
            ("system", Some("status")) if frame["status"] == "compacting" => {
                let length = frame["compact_output_chars"].as_u64().unwrap_or(0);
                if self.compaction.is_some_and(|(before, _)| length == before) {
                    return;
                }
                self.compaction = Some((length, record.at.saturating_add(TO_REPORT_COMPACTION_MS)));
            }
            ("system", Some("status")) if self.compaction.take().is_some() => {}
            ("stream_event", Some("content_block_start" | "content_block_delta"))
            | ("assistant" | "user", _)
            | ("system", Some("task_started" | "task_progress" | "task_notification" | "compact_boundary")) =>
                {}
            _ => return,
        }
        self.progress.output = record.seq;
    }

    fn note_retry(&mut self, frame: &Value) {
        match frame["type"].as_str().unwrap_or_default() {
            "system" if frame["subtype"] == "api_retry" => self.retry = Some(Attempt::of(frame)),
            "stream_event" | "assistant" | "result" => self.retry = None,
            _ => {}
        }
    }

    fn note_stream(&mut self, event: &Value) {
        if event["type"] == "message_start" {
            self.unsaved.clear();
        } else if self.unsaved.len() < LONGEST_UNSAVED {
            let is_another_text = event["content_block"]["type"] == "text" && !self.unsaved.is_empty();
            self.unsaved.extend(is_another_text.then_some("\n\n"));
            self.unsaved.extend(event["delta"]["text"].as_str());
        }
    }
}

/// For every end but an answer and an interrupt, so that a new kind of end is no silent one.
fn reason_to_give_up(result: &Value) -> Option<String> {
    let reason =
        result["terminal_reason"].as_str().filter(|it| *it != "completed" && !it.starts_with("aborted"))?;
    let error = result["errors"][0].as_str().map(|error| clipped(error, LONGEST_REASON));
    Some(error.unwrap_or_else(|| format!("Claude Code ended it as {}", clipped(reason, LONGEST_REASON))))
}

fn activity(state: &str) -> Activity {
    match state {
        "idle" => Activity::Idle,
        "running" => Activity::Working,
        "requires_action" => Activity::Waiting(Need::Permission),
        _ => Activity::Unknown,
    }
}
