//! A dialog on the screen as a request, and the keys that answer it.

use std::time::Duration;

use dogwatch_core::{Answer, Ask, Need};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::prompt;
use super::request::ToolRequest;
use super::screen::Dialog;
use crate::answers::{chosen, numbered};
use crate::typing::ESC;

const OWN_ANSWER: &str = "Type something";
const PLAIN_YES: &[&str] = &["Yes", "Yes, manually approve edits"];
const MOST_REQUESTS: usize = 16;
/// A dialog ignores keys for its first 150 ms, and the hook with its exact command can come after it.
const TO_STEADY: Duration = Duration::from_millis(300);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialogs {
    /// From hooks, oldest first, until their dialogs have come and gone.
    requests: Vec<ToolRequest>,
    shown: Option<Shown>,
}

/// The dialog on the screen. Its time tells it from a later one with the same words.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shown {
    identity: String,
    since: Timestamp,
    is_steady: bool,
}

impl Dialogs {
    pub fn expect(&mut self, request: ToolRequest) {
        if self.requests.len() == MOST_REQUESTS {
            self.requests.remove(0);
        }
        self.requests.push(request);
    }

    pub fn note_hidden(&mut self) {
        self.shown = None;
    }

    /// The wait is over. A request that was kept could lend its words to a later dialog.
    pub fn note_settled(&mut self) {
        *self = Self::default();
    }

    /// The dialog's request, once it has been on the screen for long enough to take an answer.
    pub fn see(&mut self, dialog: &Dialog, need: Need, now: Timestamp) -> Option<Ask> {
        let identity = dialog.identity();
        self.shown.take_if(|shown| shown.identity != identity);
        let shown = self.shown.get_or_insert(Shown { identity, since: now, is_steady: false });
        shown.is_steady |= now.duration_since(shown.since).unsigned_abs() >= TO_STEADY;
        shown.is_steady.then(|| self.ask(dialog, need))
    }

    pub fn steady_at(&self) -> Option<Timestamp> {
        self.shown.as_ref().filter(|shown| !shown.is_steady)?.since.checked_add(TO_STEADY).ok()
    }

    pub fn key(&self, dialog: &Dialog) -> String {
        format!(
            "{}-{}",
            self.shown.as_ref().map_or(0, |shown| shown.since.as_millisecond()),
            dialog.identity()
        )
    }

    /// An answer reaches the dialog on the screen, so its own words stand unless one request is surely it.
    fn ask(&self, dialog: &Dialog, need: Need) -> Ask {
        let options = dialog.options.iter().filter(|label| !label.starts_with(OWN_ANSWER)).cloned().collect();
        let mut ask = Ask {
            key: self.key(dialog),
            need,
            tool: None,
            detail: dialog.text.clone(),
            options,
            answerable: takes_digits(dialog),
        };
        let fitting = self.requests.iter().filter(|request| request.need() == need);
        let mut fitting: Vec<_> =
            fitting.filter_map(|request| Some((&request.tool, shown_detail(request, dialog)?))).collect();
        fitting.dedup();
        if let [(tool, detail)] = fitting.as_slice() {
            (ask.tool, ask.detail) = (Some(tool.to_string()), detail.clone());
        }
        ask
    }
}

fn shown_detail(request: &ToolRequest, dialog: &Dialog) -> Option<String> {
    /// A long command doesn't fit on the screen, so either end of it counts.
    const ENOUGH: usize = 60;
    if request.need() == Need::Question {
        let mut questions = request.questions().into_iter().map(|question| question.text);
        return questions.find(|question| dialog.shows(question)).map(str::to_owned);
    }
    if request.tool == "ExitPlanMode" {
        return dialog.shows("Would you like to proceed").then(|| request.ask(String::new()).detail);
    }
    let file_name = request.input["file_path"].as_str().and_then(|path| path.rsplit('/').next());
    let telling = request.input["command"].as_str().or(file_name).or(request.input["url"].as_str());
    let telling = telling.or(request.tool.rsplit("__").next())?;
    let start = &telling[..telling.floor_char_boundary(ENOUGH)];
    let end = &telling[telling.floor_char_boundary(telling.len().saturating_sub(ENOUGH))..];
    (dialog.shows(start) || dialog.shows(end)).then(|| request.ask(String::new()).detail)
}

/// In a list of check boxes a digit only toggles.
fn takes_digits(dialog: &Dialog) -> bool {
    !dialog.options.is_empty() && !dialog.options.iter().any(|label| label.starts_with('['))
}

pub fn answer_keys(dialog: &Dialog, need: Need, answer: &Answer) -> Result<String, String> {
    const DIGIT_KEYS: usize = 9;
    let options = &dialog.options;
    if !takes_digits(dialog) {
        return Err("only a person who is attached can answer this dialog".to_owned());
    }
    let takes_text = need == Need::Question && options.iter().any(|label| label.starts_with(OWN_ANSWER));
    let place = match (need, answer) {
        (Need::Question, Answer::Deny) => return Ok(ESC.to_owned()),
        // Only the plain yes: the others also change what is allowed from now on.
        (_, Answer::Allow) => {
            options.iter().position(|label| PLAIN_YES.contains(&label.as_str()) && need != Need::Question)
        }
        (_, Answer::Deny) => options.iter().position(|label| label == "No" || label.starts_with("No, ")),
        (_, Answer::Text(text)) => {
            chosen(options, text).filter(|&place| !options[place].starts_with(OWN_ANSWER))
        }
    };
    match (place, answer) {
        (Some(place), _) if place < DIGIT_KEYS => Ok((place + 1).to_string()),
        (None, Answer::Deny) if need == Need::Permission => Ok(ESC.to_owned()),
        (None, Answer::Text(text)) if takes_text => Ok(prompt::keystrokes(text)),
        _ => Err(format!("answer with one of its options: {}", numbered(options))),
    }
}
