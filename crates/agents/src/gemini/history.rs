//! The relay's journal, with what only the chat file knows: that Gemini has a prompt before the model answers,
//! that it has dropped one again, and the tokens of each request.

use std::path::PathBuf;

use dogwatch_core::{ConversationId, Fact, Fault, Message, MessageId, Saved, TurnEnd};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chat::{self, Line};
use super::home::Home;
use super::quirks::QUIRKS;
use super::tokens::Tokens;
use crate::records::jsonl;
use crate::relay::History;
use crate::relay::journal::{self, Journal};
use crate::{Setup, Start, View};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GeminiHistory {
    journal: Journal,
    home: Home,
    /// As the relay last named it in this run.
    conversation: Option<ConversationId>,
    chat: Option<PathBuf>,
    offset: u64,
    /// The conversation began in this run, and Gemini has kept none of its turns that are over.
    is_new: bool,
    turn: Turn,
    tokens: Tokens,
    /// Whether this process has seen the prompt. Chat files aren't synced, so a power cut can take it back.
    #[serde(skip)]
    prompt_is_checked: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
    is_received: bool,
    prompt: Option<Prompt>,
    /// Gemini took the prompt out and has added nothing since. To compress a chat it takes prompts out too.
    is_dropped: bool,
    /// The prompt may be there though it wasn't recognised.
    is_unclear: bool,
}

#[derive(Serialize, Deserialize)]
struct Prompt {
    message: MessageId,
    /// The id of its record, which is somewhere after `from`.
    record: String,
    from: u64,
}

impl GeminiHistory {
    pub fn at_launch(setup: &Setup, start: Start<'_>) -> Self {
        let (home, journal) = (Home::of(setup), Journal::from_its_end(journal::of(setup)));
        let Start::Resume(conversation) = start else {
            return Self { journal, home, is_new: true, ..Self::default() };
        };
        let chat = home.chat(conversation);
        let offset = chat.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        let tokens =
            chat.as_ref().map(|chat| Tokens::from_the_end(chat, offset, conversation)).unwrap_or_default();
        Self { journal, home, chat, offset, tokens, ..Self::default() }
    }

    pub fn ended_empty(last_run: &Value) -> bool {
        Self::deserialize(&last_run["history"]).is_ok_and(|last| last.is_empty())
    }

    fn is_empty(&self) -> bool {
        self.is_new && (self.turn.is_dropped || !self.turn.is_received)
    }

    /// Another Gemini that starts in the project deletes an empty chat. This one would go on in a file with no
    /// header, which can never be loaded.
    fn check_file(&self) -> Option<Fact> {
        self.chat.as_ref().filter(|path| self.is_empty() && matches!(path.try_exists(), Ok(false)))?;
        let detail = "another Gemini deleted its conversation, which was still empty";
        Some(Fact::EmptyConversationGone(detail.to_owned()))
    }

    fn check_prompt(&mut self) -> Option<Saved> {
        let is_unchecked = !std::mem::replace(&mut self.prompt_is_checked, true);
        let (prompt, path) = self.turn.prompt.as_ref().zip(self.chat.as_ref()).filter(|_| is_unchecked)?;
        jsonl::has_lost(path, prompt.from, |record| record["id"] == prompt.record)
            .then(|| std::mem::take(&mut self.turn).prompt)
            .flatten()
            .map(|lost| Saved::Lost(lost.message))
    }

    /// With no end of the turn, nothing tells a failed request from a compression that was cut short.
    fn give_up_dropped_prompt(&mut self) -> Option<Saved> {
        self.turn.prompt.take_if(|_| self.turn.is_dropped).map(|dropped| Saved::Lost(dropped.message))
    }

    /// Returns the time of the message's record, if that is among the new records.
    fn read_chat(
        &mut self,
        message: Option<&Message>,
        now: Timestamp,
        facts: &mut Vec<(Fact, Timestamp)>,
    ) -> Option<Timestamp> {
        let (turn, from, mut saved_at) = (&mut self.turn, self.offset, None);
        let each = |record: Option<Value>| {
            let record = record.unwrap_or_default();
            facts.extend(self.tokens.take(&record, now));
            let Some(message) = message else { return };
            let is_it =
                || chat::user_texts(&record).any(|text| text == QUIRKS.escaped_for_prompt(&message.text));
            match (chat::classify(&record), &turn.prompt) {
                (Line::Message { id }, None) if is_it() => {
                    turn.prompt = Some(Prompt { message: message.id.clone(), record: id.to_owned(), from });
                    saved_at = jsonl::written_at(&record).or(Some(now));
                }
                (Line::Message { .. } | Line::Unknown, None) => turn.is_unclear = true,
                (Line::Message { .. } | Line::Unknown, Some(_)) => turn.is_dropped = false,
                (Line::Removal { ids }, Some(prompt)) => {
                    turn.is_dropped |= ids.contains(&prompt.record.as_str())
                }
                (Line::Removal { .. }, None) | (Line::Metadata, _) => {}
            }
        };
        match self.chat.as_ref().and_then(|path| jsonl::read(path, from, u64::MAX, each).ok()) {
            Some(next) => self.offset = next,
            None => self.turn.is_unclear |= message.is_some(),
        }
        saved_at
    }

    fn end_turn(&mut self, end: TurnEnd) -> Vec<Saved> {
        let Turn { prompt, is_dropped, is_unclear, .. } = std::mem::take(&mut self.turn);
        self.tokens.end_turn();
        let was_never_saved = prompt.is_none() && !is_unclear;
        let end = match end {
            // After a stream that keeps breaking, Gemini drops the prompt and ends the turn as if all were well.
            TurnEnd::Completed if is_dropped => {
                let detail = "the model gave no usable answer".to_owned();
                TurnEnd::Failed { fault: Fault::Transient, detail, until: None }
            }
            end => end,
        };
        if is_dropped || (was_never_saved && end != TurnEnd::Completed) {
            return vec![Saved::Withdrawn, Saved::End(end)];
        }
        self.is_new &= was_never_saved;
        vec![Saved::End(end)]
    }
}

impl History for GeminiHistory {
    fn move_home(&mut self, setup: &Setup) {
        self.home = Home::of(setup);
    }

    /// The next prompt waits until the end of a turn has been read, so one read never spans two turns.
    fn read_new(&mut self, view: &View<'_>) -> Vec<(Fact, Timestamp)> {
        // First, so that the chat has been read past whatever end the journal tells of.
        let (kept, mut facts) = (self.journal.read_new(view), Vec::new());
        for (fact, _) in &kept {
            if let Fact::ConversationIs(new) = fact
                && self.conversation.replace(new.clone()).is_some_and(|old| old != *new)
            {
                (self.chat, self.offset, self.is_new, self.tokens) = (None, 0, true, Tokens::default());
            }
            if let (Fact::ConversationIs(conversation), None) = (fact, &self.chat) {
                self.chat = self.home.chat(conversation);
                self.chat.iter().for_each(|chat| self.tokens.find_subagent_chats(chat, conversation));
            }
        }
        let untimed = |saved| (Fact::Saved(saved), Timestamp::MIN);
        facts.extend(self.check_file().map(|fact| (fact, view.now)));
        facts.extend(self.check_prompt().map(untimed));
        let mut used = Vec::new();
        let saved_at = self.read_chat(view.in_flight.or(view.awaiting_receipt), view.now, &mut used);
        self.tokens.read_subagents(view.now, &mut used);
        if let Some((prompt, at)) = self.turn.prompt.as_ref().zip(saved_at).filter(|_| !self.turn.is_received)
        {
            facts.push((Fact::Saved(Saved::Receipt(prompt.message.clone())), at));
            self.turn.is_received = true;
        }
        if self.turn.is_unclear && !self.turn.is_received {
            facts.push(untimed(Saved::Unreadable));
        }
        facts.extend(used);
        for (fact, at) in kept {
            match fact {
                Fact::Used(turn) => {
                    facts.extend(self.tokens.unseen_of(turn).map(|more| (Fact::Used(more), at)))
                }
                Fact::Saved(Saved::Receipt(_) | Saved::Prompt) => {
                    facts.extend((!std::mem::replace(&mut self.turn.is_received, true)).then_some((fact, at)))
                }
                Fact::Saved(Saved::End(end)) => {
                    facts.extend(self.end_turn(end).into_iter().map(|saved| (Fact::Saved(saved), at)))
                }
                // The model has the prompt. After one failed write, Gemini records nothing more.
                Fact::Saved(Saved::Step { .. } | Saved::Reply(_)) => {
                    self.turn.is_unclear |= self.turn.prompt.is_none();
                    facts.push((fact, at));
                }
                Fact::CommandEnded(..) => {
                    self.turn = Turn::default();
                    facts.push((fact, at));
                }
                fact => facts.push((fact, at)),
            }
        }
        if view.is_over {
            facts.extend(self.give_up_dropped_prompt().map(untimed));
        }
        facts
    }

    fn watched(&self) -> Vec<PathBuf> {
        self.journal.watched().into_iter().chain(self.chat.clone()).chain(self.tokens.watched()).collect()
    }
}
