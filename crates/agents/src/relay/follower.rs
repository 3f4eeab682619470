//! Reading a relay, whatever its vendor.

use std::path::PathBuf;

use dogwatch_core::{Activity, Answer, Ask, Fact, Progress, PromptBox, Retry, SlashCommand, Source};
use dogwatch_holder::protocol::Screen;
use dogwatch_holder::record::{Entry, Record};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wire::{FromRelay, ToRelay};
use crate::common::answers::ANSWER_MISMATCH;
use crate::common::provider::with_attempt;
use crate::{EncodedInput, Follower, Instruction, Setup, View};

const LONGEST_UNSAVED: usize = 1 << 20;

/// The durable side of a run: a [journal](super::journal), or the vendor's own record.
pub trait History: Default + Serialize + DeserializeOwned + Send + 'static {
    fn read_new(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)>;

    fn watched(&self) -> Vec<PathBuf>;

    /// For one that is kept in the agent's home, which a wrapper can turn out to have moved.
    fn move_home(&mut self, _setup: &Setup) {}
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound = "H: History")]
pub struct RelayFollower<H> {
    history: H,
    seq: u64,
    activity: Option<Activity>,
    asks: Vec<Ask>,
    progress: Progress,
    /// When its wait for a retry ends, or the latest possible time if it named none.
    retry_at: Option<Timestamp>,
    subagent_retry_at: Option<Timestamp>,
    /// The relay of a run that an older release launched passes them over.
    takes_commands: bool,
    #[serde(skip)]
    unsaved: String,
}

impl<H: History> RelayFollower<H> {
    /// For [`Plan::memory`](crate::Plan::memory).
    pub fn at_launch(history: H) -> serde_json::Value {
        Self { history, takes_commands: true, ..Self::default() }.memory()
    }

    pub fn from_memory(memory: serde_json::Value) -> Box<dyn Follower> {
        Box::new(serde_json::from_value::<Self>(memory).unwrap_or_default())
    }

    pub fn in_home_of(setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        let mut follower = serde_json::from_value::<Self>(memory).unwrap_or_default();
        // A session that has lost its launch settings keeps the home that its memory has.
        if !setup.env.is_empty() {
            follower.history.move_home(setup);
        }
        Box::new(follower)
    }

    /// Takes a relay's line directly, with no spool in between.
    pub(super) fn handle_directly(&mut self, said: FromRelay) -> Option<Fact> {
        self.seq += 1;
        self.take(said)
    }

    pub(super) fn is_retrying(&self) -> bool {
        self.retry_at.is_some()
    }

    fn says(&self) -> Fact {
        Fact::Says(
            Source::Protocol,
            self.asks.first().map(|ask| Activity::Waiting(ask.need)).or(self.activity),
        )
    }

    fn note_output(&mut self, text: &str) -> Option<Fact> {
        // After a gap this is all that there may be to go by.
        self.activity.get_or_insert(Activity::Working);
        self.progress.output = self.seq;
        if self.unsaved.len() < LONGEST_UNSAVED {
            self.unsaved.push_str(text);
        }
        self.end_retry()
    }

    fn end_retry(&mut self) -> Option<Fact> {
        self.subagent_retry_at = None;
        self.retry_at.take().map(|_| Fact::Retrying(None))
    }

    fn take(&mut self, said: FromRelay) -> Option<Fact> {
        match said {
            FromRelay::Agent { process } => Some(Fact::AgentIs(process)),
            FromRelay::Model { name } => Some(Fact::ModelIs(name)),
            FromRelay::ContextTokens { tokens } => Some(Fact::ContextTokens(tokens)),
            FromRelay::ContextWindow { tokens } => Some(Fact::ContextWindow(tokens)),
            FromRelay::State { activity: Activity::Working } => {
                self.activity = Some(Activity::Working);
                None
            }
            FromRelay::State { activity } => {
                (self.activity, self.progress.repeats, self.unsaved) = (Some(activity), 0, String::new());
                self.end_retry()
            }
            FromRelay::Asks { asks } => {
                self.asks = asks;
                None
            }
            FromRelay::Output { text } => self.note_output(&text),
            FromRelay::Request => {
                (self.progress.repeats, self.unsaved) =
                    (self.progress.repeats.saturating_add(1), String::new());
                None
            }
            FromRelay::Step => {
                (self.progress.repeats, self.unsaved) = (0, String::new());
                self.note_output("")
            }
            FromRelay::Ended { end, reply } => Some(Fact::ReportsEnd { end, reply }),
            FromRelay::Retry { until, refusal, error } => {
                (self.progress.output, self.retry_at) = (self.seq, Some(until.unwrap_or(Timestamp::MAX)));
                self.unsaved.clear();
                let is_error = refusal.is_none();
                let detail = with_attempt(&error.or(refusal).unwrap_or_default(), None, None);
                Some(Fact::Retrying(Some(Retry { detail, until, is_error })))
            }
            FromRelay::SubagentRetry { until } => {
                (self.progress.output, self.subagent_retry_at) = (self.seq, until.or(Some(Timestamp::MAX)));
                None
            }
            FromRelay::Allowance { period, used_percent, resets_at } => {
                Some(Fact::Allowance { period, used_percent, resets_at })
            }
            FromRelay::Background { has_work } => Some(Fact::Background(has_work)),
            FromRelay::ToolReturned { call } => Some(Fact::ToolReturned(call)),
            FromRelay::SubagentEnded { subagent } => Some(Fact::SubagentEnded(subagent)),
            FromRelay::KnowsRepeats => Some(Fact::KnowsRepeats),
            FromRelay::NotResumable => Some(Fact::NotResumable),
            FromRelay::ConversationGone { detail } => Some(Fact::ConversationGone(detail)),
            FromRelay::Unreadable { what } => Some(Fact::Unreadable(what)),
        }
    }

    fn checked(&self, key: &str, answer: &Answer) -> Result<Answer, String> {
        let ask = self.asks.iter().find(|ask| ask.key == key).ok_or("that request is over")?;
        let answer = ask.resolve(answer)?;
        let (Answer::Picks(picks), []) = (&answer, &ask.form[..]) else { return Ok(answer) };
        // A request without a form takes its option by label.
        match answer.only_option().and_then(|place| ask.options.get(place)) {
            Some(label) if ask.options.iter().filter(|other| *other == label).count() > 1 => {
                Err("two of its options have that label, so it couldn't tell which is meant".to_owned())
            }
            label => Ok(Answer::Text(
                label.or_else(|| picks.first()?.text.as_ref()).ok_or(ANSWER_MISMATCH)?.clone(),
            )),
        }
    }
}

impl<H: History> Follower for RelayFollower<H> {
    fn handle(&mut self, record: &Record) -> Vec<Fact> {
        let before = self.says();
        if std::mem::replace(&mut self.seq, record.seq).saturating_add(1) < record.seq {
            (self.activity, self.asks) = (None, Vec::new());
        }
        let said = match &record.entry {
            Entry::Line { text } => serde_json::from_str(text).ok(),
            _ => None,
        };
        let fact = said.and_then(|said| self.take(said));
        fact.into_iter().chain(Some(self.says()).filter(|says| *says != before)).collect()
    }

    fn poll(&mut self, view: &View<'_>) -> Vec<Fact> {
        self.progress.is_excused = self.retry_at.max(self.subagent_retry_at).is_some_and(|at| view.now < at);
        vec![self.says(), Fact::Asks(self.asks.first().cloned()), Fact::PromptBox(PromptBox::Clear)]
    }

    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        self.history.read_new(view)
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn watched(&self) -> Vec<PathBuf> {
        self.history.watched()
    }

    fn check_command(&self, _: SlashCommand<'_>) -> Result<(), String> {
        let cure = "an older dogwatch started this run, and takes no commands; restart the session first";
        if self.takes_commands { Ok(()) } else { Err(cure.to_owned()) }
    }

    fn encode(&self, order: Instruction<'_>, _: Option<&Screen>) -> Result<EncodedInput, String> {
        let told = match order {
            Instruction::Prompt(message) if message.is_command => {
                ToRelay::Command { id: message.id.to_string(), text: message.text.trim().to_owned() }
            }
            Instruction::Prompt(message) => ToRelay::Prompt {
                id: message.id.to_string(),
                text: message.text.to_string(),
                has_used_tools: message.has_used_tools,
                attachments: message.attachments.clone(),
            },
            Instruction::Answer { key, answer } => {
                ToRelay::Answer { key: key.to_owned(), answer: self.checked(key, answer)? }
            }
            Instruction::Interrupt => ToRelay::Interrupt,
            Instruction::Erase | Instruction::Submit => return Err("it has no prompt box".to_owned()),
        };
        Ok(EncodedInput::line(&serde_json::to_value(told).unwrap_or_default()))
    }

    fn unsaved_text(&self) -> Option<&str> {
        Some(self.unsaved.as_str()).filter(|text| !text.is_empty())
    }

    fn memory(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}
