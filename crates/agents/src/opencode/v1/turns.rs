//! The turns of the conversation, pieced together from its messages and its status.
//!
//! The status alone won't do. It says busy some seconds after a prompt is stored, and idle before an error
//! or an abort has been stored.

use dogwatch_core::{Activity, TurnEnd};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::delivery::Offer;
use super::round::{CutStreams, Outcome, Round};
use crate::common::json::{clipped, list, text};
use crate::opencode::faults;
use crate::opencode::size_limits::{self, Recent};
use crate::relay::Out;
use crate::relay::journal::JournalEntry;
use crate::relay::wire::FromRelay;

/// How long an idle agent may take to store the end of its last message, and to start on a stored prompt.
const IDLE_GRACE: SignedDuration = SignedDuration::from_secs(5);
const TO_START: SignedDuration = SignedDuration::from_secs(60);
const MOST_QUEUED: usize = 32;
pub const LONGEST_PROMPT: usize = 1 << 20;

#[derive(Default)]
pub struct Turns {
    /// Messages made up to this millisecond need no catching up with.
    settled: i64,
    /// Messages that are in the journal, as far as they belong there.
    done: Recent,
    /// The user's messages, whose text follows.
    announced: Recent,
    turn: Option<Turn>,
    round: Option<Round>,
    /// Prompts that came in mid-turn. They are kept once their turn comes, so each gets its own reply.
    queued: Vec<JournalEntry>,
    /// A request has gone to the model, so the server has loaded all that one needs.
    is_warm: bool,
}

#[derive(Default)]
struct Turn {
    /// It has a prompt or a round of the model's own. Without, its end would settle another turn's work.
    has_work: bool,
    has_started: bool,
    idle_since: Option<Timestamp>,
    owes_abort: bool,
    is_interrupted: bool,
    /// The message that its rounds answer.
    parent: String,
    outcome: Outcome,
    error: Option<TurnEnd>,
    cuts: CutStreams,
}

impl Turn {
    fn end(&self) -> Option<TurnEnd> {
        match self.outcome {
            _ if self.error.is_some() => self.error.clone(),
            Outcome::Answer => Some(TurnEnd::Completed),
            Outcome::Summary | Outcome::FailedTool | Outcome::Unfinished => None,
        }
    }
}

impl Turns {
    pub fn after(settled: i64) -> Self {
        Self { settled, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.turn.is_some()
    }

    pub fn note_interrupt(&mut self) {
        self.turn.iter_mut().for_each(|turn| (turn.owes_abort, turn.is_interrupted) = (true, true));
    }

    /// An abort before the turn has started does nothing. One while the server loads can abort later turns too.
    pub fn take_due_abort(&mut self) -> bool {
        let is_safe = self.is_warm || self.round.as_ref().is_some_and(Round::runs_tool);
        let turn = self.turn.as_mut().filter(|turn| turn.has_started && is_safe);
        turn.is_some_and(|turn| std::mem::take(&mut turn.owes_abort))
    }

    /// The first of several says the most.
    pub fn note_error(&mut self, error: &Value, now: Timestamp) {
        if let Some(turn) = &mut self.turn {
            turn.error.get_or_insert_with(|| faults::end(error, now));
        }
    }

    pub fn handle_status(&mut self, status: &Value, out: &mut Out) {
        let Some(turn) = &mut self.turn else { return };
        match text(&status["type"]) {
            "idle" if turn.has_started && self.round.is_none() => self.finish(out),
            "idle" => turn.idle_since = turn.idle_since.or(Some(out.now)),
            "busy" | "retry" => {
                (turn.has_started, turn.idle_since) = (true, None);
                self.is_warm |= self.round.is_some();
                faults::retry(status).into_iter().for_each(|retry| out.say(retry));
            }
            _ => {}
        }
    }

    pub fn end_if_abandoned(&mut self, out: &mut Out) {
        let Some(turn) = &self.turn else { return };
        let timeout = if turn.has_started || turn.error.is_some() { IDLE_GRACE } else { TO_START };
        if turn.idle_since.is_some_and(|since| out.now.duration_since(since) >= timeout) {
            self.finish(out);
        }
    }

    pub fn handle_message(&mut self, info: &Value, out: &mut Out) {
        let Some(id) = size_limits::id(&info["id"]).filter(|id| !self.done.contains(id)) else { return };
        match text(&info["role"]) {
            "user" => _ = self.announced.insert(id),
            "assistant" if info["time"]["completed"].is_null() => self.begin_round(id, info, out),
            "assistant" if self.is_in_round(id) => self.complete_round(id, info, out),
            // An event shows its message as it is when the event is written, so a server that lags
            // announces a quick message as complete. Its parts and its real completion still follow.
            "assistant" if is_made_after(self.settled, info) => self.begin_round(id, info, out),
            _ => {}
        }
    }

    /// Parts of old messages are updated too, when their output is pruned.
    pub fn handle_part(&mut self, part: &Value, offer: &mut Option<Offer>, out: &mut Out) {
        let message = text(&part["messageID"]);
        if let Some(round) = self.round.as_mut().filter(|round| round.id == message) {
            round.handle_part(part, out);
            if let Some(info) = round.take_completion() {
                self.complete_round(message, &info, out);
            }
        } else if (is_typed(part) || part["type"] == "subtask")
            && self.announced.contains(message)
            && !self.done.contains(message)
        {
            let ours = offer.take_if(|offer| offer.message == message);
            let stored = part["text"].as_str().unwrap_or(text(&part["prompt"]));
            let words = ours.as_ref().filter(|offer| offer.is_command).map_or(stored, |offer| &offer.text);
            self.note_prompt(message, ours.as_ref().map(|offer| offer.id.clone()), words, out);
            if ours.is_some_and(|offer| offer.is_interrupted) {
                self.note_interrupt();
            }
        }
    }

    pub fn handle_delta(&mut self, delta: &Value, out: &mut Out) {
        if let Some(round) = self.round.as_mut().filter(|round| delta["messageID"] == round.id) {
            round.handle_delta(delta, out);
        }
    }

    pub fn note_prompt(&mut self, message: &str, ours: Option<String>, text: &str, out: &mut Out) {
        self.done.insert(message);
        let is_ours = ours.is_some();
        let prompt = JournalEntry::Prompt { id: ours, text: clipped(text, LONGEST_PROMPT) };
        match &self.turn {
            None => {
                let turn = self.open(out);
                (turn.has_work, turn.parent) = (true, message.to_owned());
                out.keep(prompt);
            }
            // After a summary, OpenCode itself repeats the prompt that it was working on.
            Some(turn) if turn.outcome == Outcome::Summary && !is_ours => {}
            Some(_) if self.queued.len() < MOST_QUEUED || is_ours => self.queued.push(prompt),
            Some(_) => {}
        }
    }

    /// Takes in what happened while the event stream was down.
    pub fn catch_up(&mut self, messages: &[Value], offer: &mut Option<Offer>, out: &mut Out) {
        let settled = self.settled;
        let is_new = |message: &&Value| is_made_after(settled, &message["info"]);
        messages.iter().filter(is_new).for_each(|message| self.replay(message, offer, out));
    }

    /// Writes a whole turn that the journal missed.
    pub fn backfill_turn(
        &mut self,
        message: &str,
        id: String,
        text: &str,
        replies: &[&Value],
        out: &mut Out,
    ) {
        let mut past = Self::default();
        past.note_prompt(message, Some(id), text, out);
        replies.iter().for_each(|reply| past.replay(reply, &mut None, out));
        past.finish(out);
        if self.is_open() {
            out.say(FromRelay::State { activity: Activity::Working });
        }
    }

    fn replay(&mut self, message: &Value, offer: &mut Option<Offer>, out: &mut Out) {
        let info = &message["info"];
        let Some(id) = size_limits::id(&info["id"]).filter(|id| !self.done.contains(id)) else { return };
        if info["role"] == "assistant" {
            self.begin_round(id, info, out);
        } else {
            self.announced.insert(id);
        }
        list(&message["parts"]).iter().for_each(|part| self.handle_part(part, offer, out));
        self.handle_message(info, out);
    }

    fn open(&mut self, out: &mut Out) -> &mut Turn {
        self.turn.get_or_insert_with(|| {
            out.say(FromRelay::State { activity: Activity::Working });
            Turn { idle_since: Some(out.now), ..Turn::default() }
        })
    }

    fn is_in_round(&self, id: &str) -> bool {
        self.round.as_ref().is_some_and(|round| round.id == id)
    }

    fn begin_round(&mut self, id: &str, info: &Value, out: &mut Out) {
        if self.is_in_round(id) {
            return;
        }
        let (parent, queued) = (size_limits::id(&info["parentID"]).unwrap_or_default(), &mut self.queued);
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.parent != parent && !queued.is_empty()) {
            let end = turn.end().filter(|_| turn.has_work).map(|end| JournalEntry::End { end });
            end.into_iter().chain(queued.drain(..)).for_each(|kept| out.keep(kept));
            turn.has_work = true;
        }
        let turn = self.open(out);
        (turn.has_started, turn.idle_since, turn.parent) = (true, None, parent.to_owned());
        (turn.outcome, turn.error) = (Outcome::Unfinished, None);
        self.round = Some(Round::begin(id, info, turn.cuts, !turn.has_work, out));
    }

    fn complete_round(&mut self, id: &str, info: &Value, out: &mut Out) {
        let (Some(round), Some(turn)) =
            (self.round.take_if(|round| round.id == id && !round.defers_completion(info)), &mut self.turn)
        else {
            return;
        };
        self.done.insert(id);
        self.settled = info["time"]["created"].as_i64().map_or(self.settled, |made| made.saturating_sub(1));
        turn.has_work |= !round.is_outside_turn();
        (turn.outcome, turn.cuts) = round.complete(info, out);
        if info["error"].is_object() {
            turn.error = Some(faults::end(&info["error"], out.now));
        } else if turn.outcome == Outcome::Answer && info["finish"] == "length" {
            let detail = "its reply was cut off at the model's limit of tokens".to_owned();
            turn.error = Some(TurnEnd::Failed { fault: dogwatch_core::Fault::Other, detail, until: None });
        } else if turn.outcome == Outcome::Answer {
            turn.error = None;
        }
    }

    fn finish(&mut self, out: &mut Out) {
        let Some(turn) = self.turn.take() else { return };
        let round = self.round.take().inspect(|round| _ = self.done.insert(&round.id));
        let has_work = turn.has_work || round.is_some_and(|round| !round.is_outside_turn());
        // An abort between two rounds, or in the wait for a retry, leaves no mark.
        let is_cut_short = turn.is_interrupted || turn.outcome == Outcome::Unfinished;
        let end = turn.end().unwrap_or(if is_cut_short { TurnEnd::Interrupted } else { TurnEnd::Completed });
        if end == TurnEnd::Completed && !self.queued.is_empty() {
            self.open(out).has_work = true;
            let end = has_work.then_some(JournalEntry::End { end });
            return end.into_iter().chain(self.queued.drain(..)).for_each(|kept| out.keep(kept));
        }
        let end = (has_work || !self.queued.is_empty()).then_some(JournalEntry::End { end });
        self.queued.drain(..).chain(end).for_each(|kept| out.keep(kept));
        out.say(FromRelay::State { activity: Activity::Idle });
    }
}

fn is_made_after(millisecond: i64, info: &Value) -> bool {
    info["time"]["created"].as_i64() > Some(millisecond)
}

/// The text of a prompt, as opposed to what OpenCode attaches to it.
pub fn is_typed(part: &Value) -> bool {
    part["type"] == "text" && part["synthetic"] != true
}
