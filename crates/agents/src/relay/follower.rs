//! Reading a relay, whatever its vendor.

use std::path::PathBuf;

use dogwatch_core::{Activity, Answer, Ask, Fact, Progress, PromptBox, Retry, Source};
use dogwatch_holder::protocol::Screen;
use dogwatch_holder::record::{Entry, Record};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wire::{Said, Told};
use crate::answers::UNFIT;
use crate::{Follower, Order, Setup, View, Writing};

const LONGEST_UNSAVED: usize = 1 << 20;

/// The durable side of a run: a [journal](super::journal), or the vendor's own record.
pub trait History: Default + Serialize + DeserializeOwned + Send + 'static {
    fn read_on(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)>;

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
    /// The end of its wait for a retry, which is the end of time if it named none.
    retry_at: Option<Timestamp>,
    #[serde(skip)]
    unsaved: String,
}

impl<H: History> RelayFollower<H> {
    /// For [`Plan::memory`](crate::Plan::memory).
    pub fn at_launch(history: H) -> serde_json::Value {
        Self { history, ..Self::default() }.memory()
    }

    pub fn from_memory(memory: serde_json::Value) -> Box<dyn Follower> {
        Box::new(serde_json::from_value::<Self>(memory).unwrap_or_default())
    }

    pub fn in_home_of(setup: &Setup, memory: serde_json::Value) -> Box<dyn Follower> {
        let mut follower = serde_json::from_value::<Self>(memory).unwrap_or_default();
        // A session that has lost its launch settings knows no better than its memory.
        if !setup.env.is_empty() {
            follower.history.move_home(setup);
        }
        Box::new(follower)
    }

    /// Without a spool in between.
    pub(super) fn hear_directly(&mut self, said: Said) -> Option<Fact> {
        self.seq += 1;
        self.take(said)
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
        self.retry_at.take().map(|_| Fact::Retrying(None))
    }

    fn take(&mut self, said: Said) -> Option<Fact> {
        match said {
            Said::Agent { process } => Some(Fact::AgentIs(process)),
            Said::Model { name } => Some(Fact::ModelIs(name)),
            Said::State { activity: Activity::Working } => {
                self.activity = Some(Activity::Working);
                None
            }
            Said::State { activity } => {
                (self.activity, self.progress.repeats, self.unsaved) = (Some(activity), 0, String::new());
                self.end_retry()
            }
            Said::Asks { asks } => {
                self.asks = asks;
                None
            }
            Said::Output { text } => self.note_output(&text),
            Said::Request => {
                (self.progress.repeats, self.unsaved) =
                    (self.progress.repeats.saturating_add(1), String::new());
                None
            }
            Said::Step => {
                (self.progress.repeats, self.unsaved) = (0, String::new());
                self.note_output("")
            }
            Said::Ended { end, reply } => Some(Fact::ReportsEnd { end, reply }),
            Said::Retry { until, refusal } => {
                (self.progress.output, self.retry_at) = (self.seq, Some(until.unwrap_or(Timestamp::MAX)));
                Some(Fact::Retrying(refusal.map(|detail| Retry { detail, until })))
            }
            Said::Allowance { period, used_percent, resets_at } => {
                Some(Fact::Allowance { period, used_percent, resets_at })
            }
            Said::Background { has_work } => Some(Fact::Background(has_work)),
            Said::ToolReturned { call } => Some(Fact::ToolReturned(call)),
            Said::SubagentEnded { subagent } => Some(Fact::SubagentEnded(subagent)),
            Said::KnowsRepeats => Some(Fact::KnowsRepeats),
            Said::NotResumable => Some(Fact::NotResumable),
            Said::ConversationGone { detail } => Some(Fact::ConversationGone(detail)),
            Said::Unreadable { what } => Some(Fact::Unreadable(what)),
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
            label => Ok(Answer::Text(label.or_else(|| picks.first()?.text.as_ref()).ok_or(UNFIT)?.clone())),
        }
    }
}

impl<H: History> Follower for RelayFollower<H> {
    fn hear(&mut self, record: &Record) -> Vec<Fact> {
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

    fn look(&mut self, view: &View<'_>) -> Vec<Fact> {
        self.progress.is_excused = self.retry_at.is_some_and(|at| view.now < at);
        vec![self.says(), Fact::Asks(self.asks.first().cloned()), Fact::PromptBox(PromptBox::Clear)]
    }

    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        self.history.read_on(view)
    }

    fn progress(&self) -> Progress {
        self.progress
    }

    fn watched(&self) -> Vec<PathBuf> {
        self.history.watched()
    }

    fn encode(&self, order: Order<'_>, _: Option<&Screen>) -> Result<Writing, String> {
        let told = match order {
            Order::Prompt(message) => Told::Prompt {
                id: message.id.to_string(),
                text: message.text.to_string(),
                has_used_tools: message.has_used_tools,
            },
            Order::Answer { key, answer } => {
                Told::Answer { key: key.to_owned(), answer: self.checked(key, answer)? }
            }
            Order::Interrupt => Told::Interrupt,
            Order::Erase | Order::Submit => return Err("it has no prompt box".to_owned()),
        };
        Ok(Writing::line(&serde_json::to_value(told).unwrap_or_default()))
    }

    fn unsaved_text(&self) -> Option<&str> {
        Some(self.unsaved.as_str()).filter(|text| !text.is_empty())
    }

    fn memory(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}
