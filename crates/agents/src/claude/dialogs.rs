//! A dialog on the screen as a request, and the keys that answer it.

use std::time::Duration;

use dogwatch_core::{Answer, Ask, Need, Own, Question};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::keymap::{Act, Keymap};
use super::questions::{self, BEGUN, OWN_ANSWER, digit};
use super::request::ToolRequest;
use super::screen::{Dialog, SelectionMethod};
use crate::common::answers::{self, ANSWER_MISMATCH};
use crate::terminal::typing::ENTER;

const PLAIN_YES: &[&str] = &[
    "Yes",
    "Yes, manually approve edits",
    "Yes, I trust this folder",
    "Yes, I trust this repository",
    "Yes, add it",
];
const MOST_REQUESTS: usize = 16;
/// A dialog ignores keys for its first 150 ms, and the hook with its exact command can come after it.
const SETTLE_TIME: Duration = Duration::from_millis(300);
/// On a busy machine, a dialog stays on the screen for a while after Claude has reported that its wait is over.
const TO_BE_ERASED: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialogs {
    /// From hooks, oldest first, until their dialogs have come and gone.
    requests: Vec<ToolRequest>,
    shown: Option<Shown>,
    /// From the transcript, where no hook has told of any.
    saved: Vec<ToolRequest>,
    /// The identity of the dialog whose wait is over, until another wait begins.
    settled: Option<String>,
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
        (self.shown, self.saved) = (None, Vec::new());
    }

    /// The wait is over. A request that was kept could lend its words to a later dialog.
    pub fn note_settled(&mut self) {
        *self = Self { settled: self.shown.take().map(|shown| shown.identity), ..Self::default() };
    }

    pub fn note_wait(&mut self) {
        self.settled = None;
    }

    fn settle_time(&self, identity: &str) -> Duration {
        if self.settled.as_deref() == Some(identity) { TO_BE_ERASED } else { SETTLE_TIME }
    }

    /// The dialog's request, once it has been on the screen for long enough to take an answer.
    pub fn see(
        &mut self,
        dialog: &Dialog,
        need: Need,
        now: Timestamp,
        saved: impl FnOnce() -> Vec<ToolRequest>,
    ) -> Option<Ask> {
        if dialog.picking == SelectionMethod::NotYet {
            self.note_hidden();
            return None;
        }
        let identity = dialog.identity();
        let settle_time = self.settle_time(&identity);
        self.shown.take_if(|shown| shown.identity != identity);
        let shown = self.shown.get_or_insert(Shown { identity, since: now, is_steady: false });
        shown.is_steady |= now.duration_since(shown.since).unsigned_abs() >= settle_time;
        if !shown.is_steady {
            return None;
        }
        let saved = if self.requests.is_empty() && need != Need::Dialog { saved() } else { Vec::new() };
        // Those that it has keep their patches.
        if saved != self.saved {
            self.saved = saved;
        }
        Some(self.ask(dialog, need))
    }

    pub fn steady_at(&self) -> Option<Timestamp> {
        let shown = self.shown.as_ref().filter(|shown| !shown.is_steady)?;
        shown.since.checked_add(self.settle_time(&shown.identity)).ok()
    }

    pub fn key(&self, dialog: &Dialog) -> String {
        format!(
            "{}-{}",
            self.shown.as_ref().map_or(0, |shown| shown.since.as_millisecond()),
            dialog.identity()
        )
    }

    pub fn answer_keys(
        &self,
        dialog: &Dialog,
        need: Need,
        answer: &Answer,
        keymap: &Keymap,
    ) -> Result<String, String> {
        let (ask, options) = (self.ask(dialog, need), &dialog.options);
        let answer = ask.resolve(answer)?;
        let place = match (&answer, &ask.form[..]) {
            (Answer::Deny, _) if need == Need::Question => return keymap.keys(Act::Dismiss),
            // Only the plain yes: the others also change what is allowed from now on.
            (Answer::Allow, _) => options.iter().position(|label| PLAIN_YES.contains(&label.as_str())),
            (Answer::Deny | Answer::DenyBecause(_), _) => {
                options.iter().position(|label| label == "No" || label.starts_with("No, "))
            }
            (Answer::Picks(picks), [question]) if !questions::is_review(dialog) => {
                return questions::keys(
                    question,
                    ask.part.is_some(),
                    dialog,
                    picks.first().ok_or(ANSWER_MISMATCH)?,
                    keymap,
                );
            }
            (Answer::Picks(_) | Answer::Text(_), _) => answer.only_option(),
        };
        match (place, &answer) {
            (Some(place), _) => pick(dialog, place, keymap),
            (None, Answer::Deny) if need == Need::Permission => keymap.keys(Act::Dismiss),
            (None, _) => Err("answer with the number of one of its options".to_owned()),
        }
    }

    /// An answer reaches the dialog on the screen, so its own words stand unless one request is surely it.
    fn ask(&self, dialog: &Dialog, need: Need) -> Ask {
        let mut requests: Vec<&ToolRequest> =
            self.requests.iter().chain(&self.saved).filter(|request| request.need() == need).collect();
        requests.dedup();
        let key = self.key(dialog);
        let known = match need {
            Need::Question => question_ask(&key, &requests, dialog),
            _ => permission_ask(&key, &requests, dialog),
        };
        known.unwrap_or_else(|| screen_ask(key, dialog, need))
    }
}

fn pick(dialog: &Dialog, place: usize, keymap: &Keymap) -> Result<String, String> {
    match dialog.picking {
        SelectionMethod::Digit => digit(place).map(String::from),
        SelectionMethod::Pointer(at) if at == place => keymap.keys(Act::Accept),
        SelectionMethod::Pointer(at) => {
            Ok(keymap.keys(if at < place { Act::Down } else { Act::Up })? + &keymap.keys(Act::Accept)?)
        }
        SelectionMethod::NotYet => Err("its dialog takes no keys yet; try again".to_owned()),
        SelectionMethod::Line { is_begun: true, .. } => Err(BEGUN.to_owned()),
        SelectionMethod::Line { keys, .. } => {
            Ok(format!("{}{ENTER}", keys.chars().nth(place).ok_or(ANSWER_MISMATCH)?))
        }
    }
}

fn question_ask(key: &str, requests: &[&ToolRequest], dialog: &Dialog) -> Option<Ask> {
    let mut fitting = Vec::new();
    for request in requests.iter().filter(|_| !questions::is_review(dialog)) {
        let all = request.questions();
        fitting.extend((0..all.len()).filter_map(|place| {
            let ask = answers::one_of(key.to_owned(), all, place);
            Some((
                questions::fit(ask.form.first()?, dialog)?,
                Ask { tool: Some(request.tool.clone()), ..ask },
            ))
        }));
    }
    let best = fitting.iter().map(|(fit, _)| *fit).max()?;
    fitting.retain(|(fit, _)| *fit == best);
    fitting.pop().filter(|_| fitting.is_empty()).map(|(_, ask)| ask)
}

fn permission_ask(key: &str, requests: &[&ToolRequest], dialog: &Dialog) -> Option<Ask> {
    let fitting: Vec<&ToolRequest> = match requests {
        [only] if dialog.is_cut() => vec![only],
        _ => requests.iter().copied().filter(|request| is_shown(request, dialog)).collect(),
    };
    let [request] = fitting[..] else { return None };
    let answerable = takes_digits(dialog);
    Some(Ask { options: dialog.options.clone(), answerable, ..request.ask(key.to_owned()) })
}

/// Nobody can decide on a dialog of which a part is out of sight.
fn screen_ask(key: String, dialog: &Dialog, need: Need) -> Ask {
    if need == Need::Question && questions::is_review(dialog) {
        return Ask::of_question(key, questions::review(dialog));
    }
    let (detail, options) = (dialog.text.clone(), &dialog.options);
    let answerable = takes_digits(dialog) && !dialog.is_cut();
    if need != Need::Question {
        return Ask { options: options.clone(), answerable, ..Ask::new(key, need, detail) };
    }
    let own_row = options.iter().rposition(|label| label.starts_with(OWN_ANSWER) || label == "Other");
    let choices = options[..own_row.unwrap_or(options.len())].iter().cloned().map(Into::into).collect();
    let own = if own_row.is_some() { Own::Text } else { Own::Nothing };
    let question = Question { own, ..Question::new(detail, choices) };
    Ask { answerable, ..Ask::of_question(key, question) }
}

fn is_shown(request: &ToolRequest, dialog: &Dialog) -> bool {
    /// A long command doesn't fit on the screen, so either end of it counts.
    const ENOUGH: usize = 60;
    if request.tool == "ExitPlanMode" {
        return dialog.shows("Would you like to proceed");
    }
    let file_name = request.input["file_path"].as_str().and_then(|path| path.rsplit('/').next());
    let telling = request.input["command"].as_str().or(file_name).or(request.input["url"].as_str());
    telling.or(request.tool.rsplit("__").next()).is_some_and(|telling| {
        let start = &telling[..telling.floor_char_boundary(ENOUGH)];
        let end = &telling[telling.floor_char_boundary(telling.len().saturating_sub(ENOUGH))..];
        dialog.shows(start) || dialog.shows(end)
    })
}

/// In a list of check boxes a digit only toggles.
fn takes_digits(dialog: &Dialog) -> bool {
    !dialog.options.is_empty() && !dialog.options.iter().any(|label| label.starts_with('['))
}
