//! Reading the scripted agent.

use std::path::PathBuf;

use dogwatch_core::{
    Activity, Answer, Ask, ConversationId, Fact, Fault, Need, PromptBox, Saved, Source, TurnEnd,
};
use dogwatch_holder::protocol::Screen;
use dogwatch_holder::record::{Entry, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Kept, Line, REFUSAL, Said, Told, read_history};
use crate::{Follower, Order, View, Writing};

#[derive(Default, Serialize, Deserialize)]
pub struct ScriptedFollower {
    conversation: Option<ConversationId>,
    history: PathBuf,
    offset: u64,
}

impl ScriptedFollower {
    pub fn at_launch(conversation: ConversationId, history: PathBuf) -> Self {
        Self {
            conversation: Some(conversation),
            offset: history.metadata().map_or(0, |file| file.len()),
            history,
        }
    }
}

impl Follower for ScriptedFollower {
    fn hear(&mut self, record: &Record) -> Vec<Fact> {
        let Entry::Line { text } = &record.entry else { return Vec::new() };
        let (activity, ask) = match serde_json::from_str(text) {
            Ok(Said::Idle) => (Activity::Idle, None),
            Ok(Said::Working) => (Activity::Working, None),
            Ok(Said::Asking { key, command }) => {
                let ask = Ask {
                    key,
                    need: Need::Permission,
                    tool: None,
                    detail: command,
                    options: Vec::new(),
                    answerable: true,
                };
                (Activity::Waiting(Need::Permission), Some(ask))
            }
            Err(_) => return Vec::new(),
        };
        vec![Fact::Says(Source::Protocol, Some(activity)), Fact::Asks(ask)]
    }

    fn look(&mut self, _: &View<'_>) -> Vec<Fact> {
        vec![Fact::PromptBox(PromptBox::Clear)]
    }

    fn read_history(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        let mut facts =
            Vec::from_iter(self.conversation.clone().map(|id| (Fact::ConversationIs(id), Timestamp::MIN)));
        let Ok((lines, next)) = read_history(&self.history, self.offset, u64::MAX) else {
            return vec![(Fact::Saved(Saved::Unreadable), view.now)];
        };
        self.offset = next;
        for Line { at, kept } in lines {
            let saved = match kept {
                Kept::Prompt { id, .. } => {
                    let ours = view.awaiting_receipt.filter(|message| message.id.0 == id);
                    vec![ours.map_or(Saved::Prompt, |message| Saved::Receipt(message.id.clone()))]
                }
                Kept::Tool { .. } => vec![Saved::Step { in_tool: true }],
                Kept::Reply { text } => vec![Saved::Reply(text), Saved::End(TurnEnd::Completed)],
                Kept::Interrupted => vec![Saved::End(TurnEnd::Interrupted)],
                Kept::Refused { until } => {
                    let (fault, detail) = (Fault::UsageLimit, REFUSAL.to_owned());
                    vec![Saved::End(TurnEnd::Failed { fault, detail, until: Some(until) })]
                }
            };
            facts.extend(saved.into_iter().map(|saved| (Fact::Saved(saved), at)));
        }
        facts
    }

    fn watched(&self) -> Vec<PathBuf> {
        vec![self.history.clone()]
    }

    fn encode(&self, order: Order<'_>, _: Option<&Screen>) -> Result<Writing, String> {
        let told = match order {
            Order::Prompt(message) => {
                Told::Prompt { id: message.id.to_string(), text: message.text.to_string() }
            }
            Order::Answer { answer: Answer::Text(_), .. } => return Err("answer allow or deny".to_owned()),
            Order::Answer { answer, .. } => Told::Answer { allow: *answer == Answer::Allow },
            Order::Interrupt | Order::Erase => Told::Interrupt,
        };
        Ok(Writing::line(&serde_json::to_value(told).unwrap_or_default()))
    }

    fn memory(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}
