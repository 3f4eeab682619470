//! Following a thread's rollouts as they grow: receipts, replies and the ends of turns.
//!
//! The relay's journal says only which thread the session is in, and which turns are its subagents'.

use std::path::{Path, PathBuf};
use std::time::Duration;

use dogwatch_core::{ConversationId, Fact, Message, MessageId, MessageStatus, Saved, SlashCommand, TurnEnd};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::descendants::{self, Descendants};
use super::glance::{self, Commands};
use super::home::{Home, later_part};
use super::limits;
use super::rollout::{self, Line};
use super::subagents::Subagents;
use super::tools;
use crate::common::tool_calls::OpenCalls;
use crate::records::listing::LastListing;
use crate::records::{jsonl, jsonl_search};
use crate::relay::History;
use crate::relay::journal::{self, Journal, JournalEntry};
use crate::terminal::typing;
use crate::{Setup, Start, View};

/// A move to an old thread shows only once a prompt has been saved there.
const TO_NOTICE_A_MOVE: Duration = Duration::from_secs(2);
const MOST_OPEN_CALLS: usize = 256;
const LONGEST_ID: usize = 256;

type Facts = Vec<(Fact, Timestamp)>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollouts {
    home: Home,
    journal: Journal,
    thread: Option<ConversationId>,
    path: Option<PathBuf>,
    offset: u64,
    /// Records from before the session came to this thread are not reported.
    not_before: Option<Timestamp>,
    /// The thread that is yet to be named begins as a copy.
    is_fork: bool,
    /// Prompts are typed into Codex's own interface, so they carry no id of ours.
    is_typed: bool,
    turn: Turn,
    calls: OpenCalls,
    commands: Commands,
    subagents: Subagents,
    /// In place of `subagents`, where there is no relay.
    descendants: Option<Descendants>,
    /// Whether this process has seen the receipt. Rollouts aren't synced, so a power cut can take it back.
    #[serde(skip)]
    receipt_is_checked: bool,
    #[serde(skip)]
    newest_folder: LastListing,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    /// It has a prompt or a step of the model's. Codex also runs turns to compact, and for a person's `!`.
    is_open: bool,
    /// When Codex began it, or was last seen in it.
    runs_at: Option<Timestamp>,
    open_calls: Vec<String>,
    used_up_until: Option<Timestamp>,
    /// Our message, and an offset from before its record.
    receipt: Option<(MessageId, u64)>,
}

impl Rollouts {
    pub fn at_launch(setup: &Setup, start: Start<'_>) -> Self {
        let (home, journal) = (Home::of(setup), Journal::from_its_end(journal::of(setup)));
        let Start::Resume(thread) = start else {
            return Self { home, journal, is_fork: matches!(start, Start::Fork(_)), ..Self::default() };
        };
        let path = home.rollouts(thread).unwrap_or_default().pop();
        let offset = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        Self { home, journal, thread: Some(thread.clone()), path, offset, ..Self::default() }
    }

    /// With no relay, from the end of the thread's newest file.
    pub fn without_relay(home: Home, thread: ConversationId, path: Option<PathBuf>) -> Self {
        let offset = path.as_deref().map_or(0, jsonl_search::whole_length);
        let descendants = Some(Descendants::after(Timestamp::now()));
        Self { home, thread: Some(thread), path, offset, descendants, is_typed: true, ..Self::default() }
    }

    pub fn for_another_process(self) -> Self {
        Self { turn: Turn::default(), ..self }
    }

    /// How the turn before the offset stands. Its usage is left to be counted at leisure.
    pub fn recall_last_turn(&mut self, now: Timestamp) -> Facts {
        let Some(path) = &self.path else { return Facts::new() };
        let begins = |record: &Value| matches!(rollout::classify(record), Line::TurnStarted);
        let mut facts = Facts::new();
        let counted_until = descendants::last_record_before(path, self.offset).unwrap_or(now);
        let descendants = self.descendants.insert(Descendants::after(counted_until));
        for record in jsonl_search::last_turn(path, self.offset, begins) {
            let at = jsonl::written_at(&record).unwrap_or(now);
            descendants.note_named(&record, now);
            facts.extend(
                tools::follow(&rollout::classify(&record), None, &mut self.calls).map(|fact| (fact, at)),
            );
            let shown = self.commands.follow(&rollout::classify(&record));
            facts.extend(shown.into_iter().chain(glance::context(&record)).map(|fact| (fact, at)));
            let told = self.turn.take(rollout::classify(&record), at, None, (self.offset, true));
            facts.extend(
                told.into_iter().filter(|fact| !matches!(fact, Fact::Used(_))).map(|fact| (fact, at)),
            );
        }
        facts
    }

    pub fn read_without_relay(&mut self, view: &View<'_>) -> Facts {
        let mut facts = Facts::from_iter(self.check_receipt().map(|lost| (lost, Timestamp::MIN)));
        self.descendants.get_or_insert_with(|| Descendants::after(view.now));
        match self.has_later_file() {
            true => self.read_all_files(view, Timestamp::MAX, &mut facts),
            false => self.read_file(view, Timestamp::MAX, &mut facts),
        }
        if let Some((descendants, thread)) = self.descendants.as_mut().zip(self.thread.as_ref()) {
            descendants.read_new(&self.home, thread, view.now, &mut facts);
        }
        facts
    }

    pub fn descendants(&self) -> Option<&Descendants> {
        self.descendants.as_ref()
    }

    /// All of a day's threads are in one folder, and a write to any of them brings a look at this one.
    fn has_later_file(&mut self) -> bool {
        let folder = self.home.newest_folder();
        if !self.newest_folder.renew(&folder) {
            return false;
        }
        let later = |path: &Path| later_part(path, self.thread.as_ref()?);
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| later(&entry.path())).max() > self.path.as_deref().and_then(later)
    }

    pub fn place(&self) -> Option<(PathBuf, u64)> {
        self.path.clone().map(|path| (path, self.offset))
    }

    /// When a turn that has no end yet, its own or a subagent's, was last known to run.
    pub fn runs_at(&self) -> Option<Timestamp> {
        self.turn.runs_at.max(self.descendants().and_then(Descendants::runs_at))
    }

    fn check_receipt(&mut self) -> Option<Fact> {
        let unchecked = !std::mem::replace(&mut self.receipt_is_checked, true);
        let (message, from) = self.turn.receipt.clone().filter(|_| unchecked)?;
        let is_it = |record: &Value| match rollout::classify(record) {
            Line::Prompt { client_id, .. } => self.is_typed || client_id.is_none_or(|id| id == message.0),
            _ => false,
        };
        if !jsonl::has_lost(self.path.as_deref()?, from, is_it) {
            return None;
        }
        self.turn = Turn::default();
        Some(Fact::Saved(Saved::Lost(message)))
    }

    /// Reads the present file to its end, and then any that Codex has begun since.
    fn read_all_files(&mut self, view: &View<'_>, until: Timestamp, facts: &mut Facts) {
        let Some(thread) = &self.thread else { return };
        let all = self.home.rollouts(thread).unwrap_or_default();
        let read_so_far =
            all.iter().position(|path| Some(path) == self.path.as_ref()).map_or(0, |place| place + 1);
        self.read_file(view, until, facts);
        for path in all.into_iter().skip(read_so_far) {
            (self.path, self.offset, self.turn) = (Some(path), 0, Turn::default());
            self.read_file(view, until, facts);
        }
    }

    fn read_file(&mut self, view: &View<'_>, until: Timestamp, facts: &mut Facts) {
        let Some(path) = &self.path else { return };
        let read = jsonl::read(path, self.offset, u64::MAX, |record| {
            let at = record.as_ref().and_then(jsonl::written_at);
            self.not_before.take_if(|not_before| at.is_some_and(|at| at >= *not_before));
            match (record, at.unwrap_or(view.now)) {
                (_, at) if self.not_before.is_some() || at > until => {}
                (Some(record), at) => {
                    let line = rollout::classify(&record);
                    self.descendants
                        .iter_mut()
                        .for_each(|descendants| descendants.note_named(&record, view.now));
                    facts.extend(tools::follow(&line, None, &mut self.calls).map(|fact| (fact, at)));
                    let shown = self.commands.follow(&line);
                    facts.extend(shown.into_iter().chain(glance::context(&record)).map(|fact| (fact, at)));
                    let told = self.turn.take(line, at, view.awaiting_receipt, (self.offset, self.is_typed));
                    facts.extend(told.into_iter().map(|fact| (fact, at)));
                }
                (None, _) => facts.push(unreadable()),
            }
        });
        match read {
            Ok(next) => self.offset = next,
            Err(_) => facts.push(unreadable()),
        }
    }
}

impl History for Rollouts {
    fn move_home(&mut self, setup: &Setup) {
        self.home = Home::of(setup);
    }

    fn read_new(&mut self, view: &View<'_>) -> Facts {
        let mut facts = Facts::from_iter(self.check_receipt().map(|lost| (lost, Timestamp::MIN)));
        // A search of all rollouts is too much for every look. The relay names the thread again when one is due.
        let mut must_search = self.path.is_none();
        let kept = self.journal.read_on_showing(view, |kept, at| {
            if let JournalEntry::Subagent { id, turn } = kept {
                self.subagents.note_turn(id, turn, at);
            }
        });
        for (fact, at) in kept {
            if let Fact::ConversationIs(thread) = &fact {
                if self.thread.as_ref().is_some_and(|old| old != thread) {
                    self.read_all_files(view, at, &mut facts);
                    (self.path, self.not_before) = (None, at.checked_sub(TO_NOTICE_A_MOVE).ok());
                }
                // The fork of a thread in the older form repeats all its records, before it is named.
                if std::mem::take(&mut self.is_fork) {
                    self.not_before = Some(at);
                }
                (self.thread, must_search) = (Some(thread.clone()), true);
            }
            facts.push((fact, at));
        }
        match must_search {
            true => self.read_all_files(view, Timestamp::MAX, &mut facts),
            false => self.read_file(view, Timestamp::MAX, &mut facts),
        }
        self.subagents.read_new(&self.home, view.now, &mut facts);
        // The file is made before the check-in, so Codex is keeping it somewhere else.
        facts.extend((self.path.is_none() && view.awaiting_receipt.is_some()).then(unreadable));
        facts
    }

    fn watched(&self) -> Vec<PathBuf> {
        self.journal.watched().into_iter().chain(self.path.clone()).chain(self.subagents.watched()).collect()
    }
}

impl Turn {
    fn take(
        &mut self,
        line: Line<'_>,
        at: Timestamp,
        awaited: Option<&Message>,
        (offset, is_typed): (u64, bool),
    ) -> Vec<Fact> {
        let has_ended = matches!(line, Line::Completed | Line::Aborted | Line::Failed(_));
        self.runs_at.take_if(|_| has_ended);
        let saved = match line {
            Line::TurnStarted => {
                *self = Self { runs_at: Some(at), ..Self::default() };
                return Vec::new();
            }
            // If there is a relay, that reports it.
            Line::Model(name) if is_typed => return vec![Fact::ModelIs(name)],
            Line::Used(usage) => return vec![Fact::Used(usage)],
            Line::RateLimits(snapshot) => {
                self.used_up_until = limits::used_up_until(snapshot);
                return Vec::new();
            }
            // The model would see this on a resume, even if a kill came before the record with our id.
            Line::Input(text) if awaited.is_some_and(|ours| is_input_of(ours, &text)) => {
                return vec![Fact::Saved(Saved::Unreadable)];
            }
            Line::Prompt { client_id, text } => match awaited.filter(|ours| {
                // Codex words a review's prompt itself, and gives it no id.
                let is_review = ours.is_command
                    && SlashCommand::parse(&ours.text).is_some_and(|it| it.name == "review")
                    && ours.status == MessageStatus::Sent
                    && client_id.is_none();
                is_review
                    || client_id == Some(&ours.id.0)
                    || (is_typed && typing::is_recorded_as(ours, &text))
            }) {
                Some(ours) => {
                    self.receipt = Some((ours.id.clone(), offset));
                    Saved::Receipt(ours.id.clone())
                }
                None => Saved::Prompt,
            },
            Line::Reply(text) => {
                self.is_open = true;
                return vec![Fact::Saved(self.step()), Fact::Saved(Saved::Reply(text))];
            }
            Line::Thought => self.step(),
            Line::Call { id, .. } => {
                if self.open_calls.len() < MOST_OPEN_CALLS && id.len() <= LONGEST_ID {
                    self.open_calls.push(id.to_owned());
                }
                self.step()
            }
            // A resume may supply the result that a cut turn lacks, and that opens no turn.
            Line::Result { id, .. } if self.is_open => {
                self.open_calls.retain(|open| open != id);
                self.step()
            }
            Line::Completed if self.is_open => Saved::End(TurnEnd::Completed),
            Line::Aborted if self.is_open => Saved::End(TurnEnd::Interrupted),
            // It can fail to make room before it saves our prompt.
            Line::Failed(error) if self.is_open || awaited.is_some() => {
                Saved::End(limits::failure(error, at, self.used_up_until))
            }
            Line::Result { .. } | Line::Completed | Line::Aborted | Line::Failed(_) => return Vec::new(),
            Line::Input(_) | Line::Model(_) | Line::Other => return Vec::new(),
        };
        match saved {
            Saved::End(_) => *self = Self::default(),
            _ => (self.is_open, self.runs_at) = (true, Some(at)),
        }
        vec![Fact::Saved(saved)]
    }

    fn step(&self) -> Saved {
        Saved::Step { in_tool: !self.open_calls.is_empty() }
    }
}

/// A fact with no time of its own gets that of the fact before it.
fn unreadable() -> (Fact, Timestamp) {
    (Fact::Saved(Saved::Unreadable), Timestamp::MIN)
}

/// Codex puts a tag around each image.
fn is_input_of(ours: &Message, input: &str) -> bool {
    input.trim() == ours.text.trim() || (!ours.attachments.is_empty() && input.contains(ours.text.trim()))
}
