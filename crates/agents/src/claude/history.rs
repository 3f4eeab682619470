//! Following a transcript as it grows: receipts, replies and the ends of turns.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_core::{ConversationId, Cost, Fact, Message, MessageId, Saved, TurnEnd};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::choices::Choices;
use super::commands::{Sighting, Tracker};
use super::home::Home;
use super::subagents::Subagents;
use super::transcript::{self, Line, blocks};
use super::usage::{self, CostTotal, Tokens};
use super::{context, prompt, retry, tools};
use crate::View;
use crate::common::tool_calls::OpenCalls;
use crate::records::{jsonl, jsonl_search};
use crate::terminal::typing;

const LONGEST_REPLY: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    pub conversation: ConversationId,
    path: Option<PathBuf>,
    offset: u64,
    /// Records from before the session came to this conversation are not reported.
    not_before: Option<Timestamp>,
    pub turn_open: bool,
    /// The calls that have no result yet. Several can run at once.
    #[serde(default)]
    open_tools: Vec<Value>,
    #[serde(default)]
    calls: OpenCalls,
    #[serde(default)]
    command: Tracker,
    /// The newest receipt, while its turn is open.
    receipt: Option<Receipt>,
    /// Whether this process has seen the receipt. Transcripts aren't synced, so a power cut can take it back.
    #[serde(skip)]
    receipt_is_checked: bool,
    /// The model's newest message, which arrives as one record for each of its blocks.
    message_id: String,
    message_text: String,
    #[serde(default)]
    tokens: Tokens,
    #[serde(default)]
    spending: CostTotal,
    /// `None` in the memory of a release that didn't count them.
    #[serde(default)]
    subagents: Option<Subagents>,
    /// Older records are never reported, wherever they stand: a fork's copies keep their times.
    #[serde(default)]
    came_at: Option<Timestamp>,
    /// The conversation has just been found, and how it stands is yet to be told.
    #[serde(default)]
    is_unread: bool,
    /// The conversation that it begins as a repaired copy of, until that has been reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "mends")]
    repairs: Option<ConversationId>,
    /// Why the newest request failed, until the conversation moves on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Receipt {
    message: MessageId,
    /// The uuid of its record, which is somewhere after `from`.
    record: Value,
    from: u64,
}

impl History {
    /// From the present end of the transcript.
    pub fn at_launch(home: &Home, conversation: ConversationId) -> Self {
        let path = home.transcript(&conversation);
        let offset = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        Self::from(conversation, path, offset)
    }

    pub fn as_found(conversation: ConversationId, path: Option<PathBuf>) -> Self {
        let offset = path.as_deref().map_or(0, jsonl_search::whole_length);
        let spending = path.clone().map_or(CostTotal::at(None, 0), |path| CostTotal::FoundAt(path, offset));
        Self { is_unread: true, spending, ..Self::from(conversation, path, offset) }
    }

    /// It has no turn open, and its total goes on from the last that was saved.
    pub fn for_another_process(self) -> Self {
        let spending = CostTotal::at(self.path.as_deref(), self.offset);
        Self { turn_open: false, open_tools: Vec::new(), receipt: None, spending, ..self }
    }

    fn from(conversation: ConversationId, path: Option<PathBuf>, offset: u64) -> Self {
        Self {
            is_unread: false,
            repairs: None,
            request_error: None,
            conversation,
            offset,
            tokens: Tokens::default(),
            spending: CostTotal::at(path.as_deref(), offset),
            subagents: Some(path.as_deref().map(Subagents::from_their_ends).unwrap_or_default()),
            came_at: None,
            path,
            not_before: None,
            turn_open: false,
            open_tools: Vec::new(),
            calls: OpenCalls::default(),
            command: Tracker::default(),
            receipt: None,
            receipt_is_checked: true,
            message_id: String::new(),
            message_text: String::new(),
        }
    }

    /// For a conversation that is about to begin as a copy. `None` is a source that only Claude knows.
    pub fn of_fork(home: &Home, conversation: ConversationId, source: Option<ConversationId>) -> Self {
        let spending = source.map_or(CostTotal::Unknown, |source| Self::at_launch(home, source).spending);
        Self { spending, came_at: Some(Timestamp::now()), ..Self::at_launch(home, conversation) }
    }

    /// For one that the user's arguments name. A wrapper may keep it where it is found only later.
    pub fn of_named(home: &Home, conversation: ConversationId) -> Self {
        let history = Self::at_launch(home, conversation);
        Self { came_at: history.path.is_none().then(Timestamp::now), ..history }
    }

    pub fn repairing(self, original: ConversationId) -> Self {
        Self { repairs: Some(original), ..self }
    }

    /// The transcript ends in half a line, as when the disk was full.
    pub fn breaks_off_in_a_turn(&self) -> bool {
        let has_rest = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > self.offset);
        self.turn_open && self.path.as_ref().is_some_and(has_rest)
    }

    /// For a conversation that the agent moved to at about that time.
    pub fn after_move(home: &Home, conversation: ConversationId, at: Timestamp) -> Self {
        let end = Self::at_launch(home, conversation);
        let earliest = at.checked_sub(Duration::from_secs(1)).unwrap_or(at);
        // What another process wrote before it left has been told by that one, however recently.
        let left_at = end.path.as_deref().and_then(|path| transcript::left_within(path, earliest..at));
        let not_before =
            left_at.and_then(|left_at| left_at.checked_add(Duration::from_millis(1)).ok()).or(Some(earliest));
        let offset = end.offset.saturating_sub(jsonl::PAGE);
        let spending = CostTotal::at(end.path.as_deref(), offset);
        Self {
            offset,
            not_before,
            spending,
            subagents: Some(Subagents::default()),
            came_at: not_before,
            ..end
        }
    }

    pub fn watched(&self, home: &Home) -> Vec<PathBuf> {
        let with_subagents = |path: PathBuf| {
            let folders = self.subagents.iter().flat_map(|subagents| subagents.watched(&path));
            folders.chain([path.clone()]).collect()
        };
        self.path.clone().map_or_else(|| home.likely_transcripts(&self.conversation), with_subagents)
    }

    /// A total that Claude has reported.
    pub fn note_total(&mut self, total: Cost) -> Option<Fact> {
        self.spending.take(total).map(Fact::Used)
    }

    pub fn read_new(
        &mut self,
        home: &Home,
        view: &View<'_>,
        choices: &mut Choices,
    ) -> Vec<(Fact, Timestamp)> {
        let mut awaited = view.awaiting_receipt;
        // Claude moves the file when the session enters a worktree.
        self.path =
            self.path.take().filter(|path| path.exists()).or_else(|| home.transcript(&self.conversation));
        // A fact with no time of its own gets that of the fact before it.
        let untimed = |fact| (fact, Timestamp::MIN);
        let mut facts = vec![untimed(match self.repairs.take() {
            Some(original) => Fact::MendedCopy { original, copy: self.conversation.clone() },
            None => Fact::ConversationIs(self.conversation.clone()),
        })];
        facts.extend(self.check_receipt().map(untimed));
        let is_unread = std::mem::take(&mut self.is_unread);
        let Some(path) = self.path.clone() else { return facts };
        if is_unread {
            facts.extend(self.recall_last_turn(&path, view.now));
        }
        let read = jsonl::read(&path, self.offset, u64::MAX, |record| match record {
            Some(record) => {
                let (at, mut told) = (jsonl::written_at(&record).unwrap_or(view.now), Vec::new());
                self.take(&record, &mut awaited, choices, &mut told);
                facts.extend(told.into_iter().map(|fact| (fact, at)));
            }
            None if self.not_before.is_some() => {}
            None => facts.push(untimed(Fact::Saved(Saved::Unreadable))),
        });
        match read {
            Ok(next) => self.offset = next,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) => facts.push(untimed(Fact::Saved(Saved::Unreadable))),
        }
        self.subagents.get_or_insert_with(|| Subagents::from_their_ends(&path)).read_new(
            &path,
            |fact, at| {
                let at = at.unwrap_or(view.now);
                facts.extend(self.came_at.is_none_or(|came| at >= came).then_some((fact, at)));
            },
        );
        facts
    }

    /// What came before the offset. Its usage is counted later.
    fn recall_last_turn(&mut self, path: &Path, now: Timestamp) -> Vec<(Fact, Timestamp)> {
        let subagents = self.subagents.iter().flat_map(|subagents| subagents.counted(path));
        let backlog = subagents.chain([(path.to_owned(), self.offset)]).collect();
        let mut facts = vec![(Fact::Uncounted(backlog), Timestamp::MIN)];
        let is_prompt = |record: &Value| matches!(transcript::classify(record), Line::Prompt { .. });
        let (mut at, mut is_bare) = (now, false);
        for record in jsonl_search::last_turn(path, self.offset, is_prompt) {
            let mut told = Vec::new();
            at = jsonl::written_at(&record).unwrap_or(at);
            self.tokens.take(&record);
            // Each shows that somebody went on from an open turn, which then was not left cut.
            let is_left = is_bare && usage::saved_total(&record).is_some();
            if self.turn_open && (is_left || matches!(transcript::classify(&record), Line::Filler)) {
                self.turn_open = false;
                told.push(Fact::Saved(Saved::End(TurnEnd::Interrupted)));
            }
            self.follow_turn(&record, &mut None, &mut told);
            let saved = told.iter().rfind(|fact| matches!(fact, Fact::Saved(_)));
            is_bare = saved.map_or(is_bare, |last| *last == Fact::Saved(Saved::Prompt));
            facts.extend(told.into_iter().map(|fact| (fact, at)));
        }
        facts
    }

    fn check_receipt(&mut self) -> Option<Fact> {
        let unchecked = !std::mem::replace(&mut self.receipt_is_checked, true);
        let receipt = self.receipt.as_ref().filter(|_| unchecked)?;
        let has_lost = |path| jsonl::has_lost(path, receipt.from, |record| record["uuid"] == receipt.record);
        let lost = self.receipt.clone().filter(|_| self.path.as_deref().is_none_or(has_lost))?;
        (self.receipt, self.turn_open) = (None, false);
        Some(Fact::Saved(Saved::Lost(lost.message)))
    }

    fn take(
        &mut self,
        record: &Value,
        awaited: &mut Option<&Message>,
        choices: &mut Choices,
        facts: &mut Vec<Fact>,
    ) {
        let (at, spent) = (jsonl::written_at(record), usage::saved_total(record));
        let spent = spent.and_then(|total| self.spending.take(total));
        self.not_before.take_if(|not_before| at.is_some_and(|at| at >= *not_before));
        if self.not_before.is_some() || at.zip(self.came_at).is_some_and(|(at, came)| at < came) {
            return;
        }
        self.spending.notice_copy(record);
        facts.extend(choices.take(record));
        facts.extend(spent.or_else(|| self.tokens.take(record)).map(Fact::Used));
        self.follow_turn(record, awaited, facts);
    }

    fn follow_turn(&mut self, record: &Value, awaited: &mut Option<&Message>, facts: &mut Vec<Fact>) {
        let content = &record["message"]["content"];
        if record["isSidechain"] != true {
            facts.extend(tools::follow(record, None, &mut self.calls));
            facts.extend(tools::begun_and_ended(record));
        }
        facts.extend(context::tokens_in(record));
        self.request_error = retry::saved_error(record).or(self.request_error.take());
        let command = awaited.filter(|message| message.is_command);
        let becomes_prompt = match command.and_then(|ours| Some((ours, self.command.take(record, ours)?))) {
            Some((ours, Sighting::End(outcome))) => {
                return facts.push(Fact::CommandEnded(ours.id.clone(), outcome));
            }
            Some((_, Sighting::Call)) => return,
            Some((_, Sighting::Prompt)) => true,
            None => false,
        };
        let saved = match transcript::classify(record) {
            _ if let Some(ours) = awaited.take_if(|_| becomes_prompt) => Saved::Receipt(ours.id.clone()),
            Line::Prompt { text, uuids } => {
                let is_ours = |message: &mut &Message| {
                    uuids.contains(&prompt::uuid(message).as_str()) || typing::is_recorded_as(message, &text)
                };
                awaited.take_if(is_ours).map_or(Saved::Prompt, |ours| Saved::Receipt(ours.id.clone()))
            }
            Line::Model { id, text, ends_turn } => {
                facts.extend(record["message"]["model"].as_str().map(|name| Fact::ModelIs(name.to_owned())));
                self.add_block(id, &text, facts);
                self.open_tools.extend(blocks(content, "tool_use").map(|call| call["id"].clone()));
                if ends_turn { Saved::End(TurnEnd::Completed) } else { self.step() }
            }
            Line::Wakeup => Saved::Step { in_tool: false },
            // A resume supplies the result that a cut turn lacks, and that opens no turn.
            Line::ToolResult if self.turn_open => {
                self.open_tools
                    .retain(|id| blocks(content, "tool_result").all(|result| result["tool_use_id"] != *id));
                self.step()
            }
            Line::Filler if self.turn_open => Saved::TakenUp,
            Line::End(end) => Saved::End(end),
            Line::Epilogue if self.turn_open => Saved::End(TurnEnd::Completed),
            Line::CalledOff => return facts.push(Fact::Saved(Saved::CalledOff)),
            Line::ToolResult | Line::Filler | Line::Epilogue | Line::Other => return,
        };
        (self.turn_open, self.request_error) = (!matches!(saved, Saved::End(_)), None);
        self.receipt.take_if(|_| !self.turn_open);
        self.open_tools.retain(|_| matches!(saved, Saved::Step { in_tool: true }));
        if let Saved::Receipt(message) = &saved {
            self.receipt =
                Some(Receipt { message: message.clone(), record: record["uuid"].clone(), from: self.offset });
        }
        facts.push(Fact::Saved(saved));
    }

    fn step(&self) -> Saved {
        Saved::Step { in_tool: !self.open_tools.is_empty() }
    }

    fn add_block(&mut self, id: &str, text: &str, facts: &mut Vec<Fact>) {
        if self.message_id != id {
            (self.message_id, self.message_text) = (id.to_owned(), String::new());
        }
        if !text.is_empty() {
            let reply = &mut self.message_text;
            reply.extend([if reply.is_empty() { "" } else { "\n" }, text]);
            reply.truncate(reply.floor_char_boundary(LONGEST_REPLY));
            facts.push(Fact::Saved(Saved::Reply(reply.clone())));
        }
    }
}
