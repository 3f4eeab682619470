//! What a listing shows of the conversation: the running tool, the last words and how full the context is.
//!
//! No rule goes by these. Every listing reads the whole of each session, so they are short.

use serde::{Deserialize, Serialize};

use crate::model::{OpenTool, Phase, State, Turn, is_unsafe_to_show};
use crate::session::{Session, Step, work};

/// In characters.
const LONGEST_LINE: usize = 200;
const MOST_TOOLS: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Glance {
    /// Oldest first.
    tools: Vec<OpenTool>,
    last_words: Option<String>,
    context_tokens: Option<u64>,
    context_window: Option<u64>,
}

impl Glance {
    pub(super) fn end_tools(&mut self) {
        self.tools.clear();
    }

    /// They would pass for the answer to a new prompt.
    pub(super) fn forget_words(&mut self) {
        self.last_words = None;
    }

    pub(super) fn leave_conversation(&mut self) {
        *self = Self { context_window: self.context_window, ..Self::default() };
    }

    pub(super) fn leave_model(&mut self) {
        self.context_window = None;
    }
}

impl Session {
    /// The oldest open call, since the later ones may be waiting for it.
    pub fn running_tool(&self) -> Option<&str> {
        let is_in_tool = matches!(self.history.turn, Turn::Open { in_tool: true, .. })
            && self.run.phase == Phase::Live
            && matches!(self.status.state, State::Working | State::Wedged);
        self.history.glance.tools.first().filter(|_| is_in_tool).map(|tool| tool.gist.as_str())
    }

    pub fn last_words(&self) -> Option<&str> {
        self.history.glance.last_words.as_deref()
    }

    pub fn context_tokens(&self) -> Option<u64> {
        self.history.glance.context_tokens
    }

    pub fn context_window(&self) -> Option<u64> {
        self.history.glance.context_window
    }

    pub(crate) fn glance(&self) -> &Glance {
        &self.history.glance
    }
}

pub(crate) fn note_tool_began(step: &mut Step, OpenTool { id, gist }: OpenTool) {
    let in_directory = format!(" {}/", step.session.spec.cwd.display());
    let gist = one_line(&gist.replace(&in_directory, " "));
    let tools = &mut step.session.history.glance.tools;
    if let Some(known) = tools.iter_mut().find(|tool| tool.id == id) {
        known.gist = gist;
    } else if tools.len() < MOST_TOOLS {
        tools.push(OpenTool { id, gist });
    }
}

pub(crate) fn note_tool_ended(step: &mut Step, id: &str) {
    step.session.history.glance.tools.retain(|tool| tool.id != id);
}

/// A reply that only marks the task leaves the words before it.
pub(crate) fn note_last_words(step: &mut Step, text: &str) {
    let words = one_line(work::without_mark(text));
    if !words.is_empty() {
        step.session.history.glance.last_words = Some(words);
    }
}

pub(crate) fn note_context_tokens(step: &mut Step, tokens: Option<u64>) {
    step.session.history.glance.context_tokens = tokens;
}

pub(crate) fn note_context_window(step: &mut Step, window: u64) {
    step.session.history.glance.context_window = Some(window).filter(|window| *window > 0);
}

fn one_line(text: &str) -> String {
    let words =
        text.split(|it: char| it.is_whitespace() || is_unsafe_to_show(it)).filter(|it| !it.is_empty());
    let line = Vec::from_iter(words).join(" ");
    match line.chars().nth(LONGEST_LINE) {
        Some(_) => line.chars().take(LONGEST_LINE - 1).chain(['…']).collect(),
        None => line,
    }
}
