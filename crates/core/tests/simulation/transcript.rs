//! A conversation: the agent's file, and the prompts that the model would be shown.

use dogwatch_core::{MessageId, Saved, TurnEnd};
use jiff::Timestamp;

use crate::caps::tokens_of;
use crate::night::Night;

#[derive(Default)]
pub struct Transcript {
    pub lines: Vec<(Saved, Timestamp)>,
    pub history: Vec<MessageId>,
    /// Out of the history but last in the file, so a new process would bring it back.
    pub withdrawn: Option<MessageId>,
    /// The prompt that a power cut took off the end of the file.
    pub lost: Option<MessageId>,
    /// Prompts that the model got, but whose records the daemon can't make out.
    pub garbled: Vec<MessageId>,
    pub ends_with_rivals_turn: bool,
    /// How much of `history` is from before a handoff, and known to the model only by a brief.
    inherited: usize,
}

impl Transcript {
    /// How the newest turn ended, if it has.
    pub fn ending(&self) -> Option<&TurnEnd> {
        if let Some((Saved::End(end), _)) = self.lines.last() { Some(end) } else { None }
    }

    pub fn has_work_left(&self) -> bool {
        !self.lines.is_empty() && self.ending() != Some(&TurnEnd::Completed)
    }

    pub fn last_write(&self) -> Option<Timestamp> {
        self.lines.last().map(|(_, at)| *at)
    }

    pub fn has_completed_a_turn_after(&self, id: &MessageId) -> bool {
        let mut lines = self.lines.iter().map(|(line, _)| line);
        let is_inherited = self.history.iter().take(self.inherited).any(|earlier| earlier == id);
        lines.any(|line| matches!(line, Saved::Receipt(saved) if saved == id || is_inherited))
            && lines.any(|line| *line == Saved::End(TurnEnd::Completed))
    }

    pub fn begin_anew(&mut self) {
        let history = std::mem::take(&mut self.history);
        *self = Self { inherited: history.len(), history, ..Self::default() };
    }

    pub fn lose_last_prompt(&mut self) {
        if let Some((Saved::Receipt(id), _)) = self.lines.last().cloned() {
            self.lines.pop();
            self.history.retain(|kept| *kept != id);
            (self.withdrawn, self.lost) = (None, Some(id));
        }
    }
}

impl Night {
    pub fn save(&mut self, at: usize, line: Saved) {
        self.tell(at, format_args!("  saves {line:?}"));
        self.tally_line(at, &line);
        self.note_move(at);
        self.seats[at].spending.tokens += tokens_of(&line);
        if let Saved::Receipt(id) = &line {
            self.show_to_model(at, id.clone());
        }
        let transcript = &mut self.seats[at].transcript;
        (transcript.withdrawn, transcript.ends_with_rivals_turn) = (None, false);
        transcript.lines.push((line, self.clock.wall()));
        self.notify(at);
    }

    pub fn load_conversation(&mut self, at: usize) {
        if let Some(id) = self.seats[at].transcript.withdrawn.take() {
            self.show_to_model(at, id);
        }
    }

    fn show_to_model(&mut self, at: usize, id: MessageId) {
        self.check_place_in_history(at, &id);
        self.seats[at].transcript.history.push(id);
    }
}
