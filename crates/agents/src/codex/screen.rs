//! Reading Codex's own interface, for what its rollouts don't tell: a draft, and a dialog.

use dogwatch_core::{Answer, Ask, Need};
use dogwatch_holder::protocol::Row;

use crate::common::provider::with_count;
use crate::terminal::screen_text::{digest, is_rule, newest_words, options};
use crate::terminal::typing::{ESC, letters};

const POINTER: char = '›';
const APPROVAL: &str = "Would you like to ";
/// The others also change what is allowed from now on.
const PLAIN_YES: &str = "Yes, proceed";

#[derive(Debug, PartialEq)]
pub enum ScreenState {
    Prompt { draft: Option<String>, is_busy: bool, words: u64 },
    Dialog(Box<Ask>),
    Unknown,
}

/// In vim's insert mode.
const TWICE: &str = "esc twice to interrupt";

pub fn wants_escape_twice(rows: &[Row]) -> bool {
    rows.iter().rev().take_while(|row| !is_rule(&row.text)).any(|row| row.text.contains(TWICE))
}

pub fn read(rows: &[Row]) -> ScreenState {
    let rules: Vec<usize> = (0..rows.len()).filter(|&at| is_rule(&rows[at].text)).collect();
    let text_of = |rows| shown(rows).collect::<Vec<_>>();
    // A dialog takes the place of the box, so a box above it is only the agent's own text.
    if let Some(ask) = dialog(&rows[rules.last().map_or(0, |rule| rule + 1)..]) {
        return ScreenState::Dialog(Box::new(ask));
    }
    let [.., top, bottom] = rules[..] else { return ScreenState::Unknown };
    let [first, more @ ..] = &rows[top + 1..bottom] else { return ScreenState::Unknown };
    if !first.text.starts_with([POINTER, '!']) {
        return ScreenState::Unknown;
    }
    let solid = rows[top + 1..bottom].iter().map(|row| row.solid.as_ref().unwrap_or(&row.text).as_str());
    let typed = solid.collect::<Vec<_>>().join("\n").trim_start_matches(POINTER).trim().to_owned();
    ScreenState::Prompt {
        draft: (!more.is_empty() || !typed.is_empty()).then_some(typed),
        is_busy: shown(&rows[bottom..]).any(|line| line.contains(" to interrupt")),
        words: newest_words(&text_of(&rows[..top])),
    }
}

/// `• Reconnecting... 2/5 (3s • esc to interrupt)`, with the error hanging under it. A reply's lines are indented.
pub fn retry(rows: &[Row]) -> Option<String> {
    let place = rows.iter().rposition(|row| row.text.starts_with(['•', '◦']))?;
    let (_, rest) = rows[place].text.split_once(" Reconnecting... ")?;
    let count = rest.split(' ').next().filter(|_| rest.contains(" to interrupt"))?;
    let under =
        rows[place + 1..].iter().take_while(|row| row.text.starts_with("  ")).map(|row| row.text.trim());
    Some(with_count(Vec::from_iter(under).join(" ").trim_start_matches('└'), count))
}

pub fn answer_key(ask: &Ask, answer: &Answer) -> Result<String, String> {
    let place = match ask.resolve(answer)? {
        Answer::Deny => return Ok(ESC.to_owned()),
        Answer::Allow => ask.options.iter().position(|label| label.starts_with(PLAIN_YES)),
        chosen => chosen.only_option(),
    };
    let digit = place.and_then(|place| char::from_digit(place as u32 + 1, 10));
    digit.map(String::from).ok_or_else(|| "answer with the number of one of its options".to_owned())
}

fn shown(rows: &[Row]) -> impl Iterator<Item = &str> {
    rows.iter().map(|row| row.text.trim()).filter(|line| !line.is_empty())
}

fn dialog(rows: &[Row]) -> Option<Ask> {
    const MOST_LINES: usize = 12;
    let indented: Vec<&str> =
        rows.iter().map(|row| row.text.as_str()).filter(|it| !it.trim().is_empty()).collect();
    let lines: Vec<&str> = shown(rows).collect();
    let (footer, body) = lines.split_last()?;
    let is_a_way_out = [" to cancel", " to go back", "esc back", "enter to", "enter select"]
        .iter()
        .any(|hint| footer.contains(hint));
    // The first such line, since a command could hold the same words to hide its start.
    let approval = body.iter().position(|line| line.starts_with(APPROVAL));
    let first_option =
        body.iter().rposition(|line| line.trim_start_matches(POINTER).trim_start().starts_with("1. "));
    let heading = first_option.map_or(body.len().saturating_sub(MOST_LINES), |first| first.saturating_sub(1));
    let range = approval.unwrap_or(heading)..body.len();
    let (detail, options) =
        (body[range.clone()].join("\n"), options(indented[range].iter().copied(), POINTER));
    let is_approval = approval.is_some() && options.iter().any(|label| label.starts_with(PLAIN_YES));
    let (key, need) = (digest(letters(&detail)), if is_approval { Need::Permission } else { Need::Dialog });
    is_a_way_out.then(|| Ask { answerable: is_approval, options, ..Ask::new(key.to_string(), need, detail) })
}
