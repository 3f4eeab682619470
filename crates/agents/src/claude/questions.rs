//! The dialog of questions in a terminal: which of them it shows, and the keys that answer that one.
//!
//! The screen only tells which question it is. Its options are those of the call, in their order.

use dogwatch_core::{Own, Pick, Question};

use super::keymap::{Act, Keymap};
use super::prompt;
use super::screen::{Dialog, POINTER, SelectionMethod};
use crate::terminal::keystroke::one_by_one;
use crate::terminal::typing::{ENTER, letters};

pub const OWN_ANSWER: &str = "Type something";
const REVIEW: [&str; 2] = ["Submit answers", "Cancel"];
pub const BEGUN: &str = "someone has begun to answer in its dialog; attach to finish that";

/// The page after the last of several questions.
pub fn is_review(dialog: &Dialog) -> bool {
    dialog.options == REVIEW
}

/// That page as a question: the answers so far, without its tabs, its options and its keys.
pub fn review(dialog: &Dialog) -> Question {
    let rows = Vec::from_iter(dialog.text.lines());
    let end = rows.iter().rposition(|row| row.contains(REVIEW[0])).unwrap_or(rows.len());
    // An answer's row has a colon after its question's header.
    let ends_tabs = |row: &&str| row.trim_end_matches(['→', ' ']).ends_with("Submit") && !row.contains(':');
    let start = rows[..end].iter().position(ends_tabs).map_or(0, |tabs| tabs + 1);
    let text = [&["Submit these answers?"], &rows[start..end]].concat().join("\n");
    Question { own: Own::Nothing, ..Question::new(text, REVIEW.map(|label| label.to_owned().into()).into()) }
}

/// How well the question explains the screen, if at all: the letters of the rows that it accounts for, and
/// whether all of its own text is there. A small screen shows only some of the rows.
pub fn fit(question: &Question, dialog: &Dialog) -> Option<(usize, bool)> {
    let has_boxes = question.multiple && dialog.picking == SelectionMethod::Digit;
    let start = |number: usize| format!("{number}.{}", if has_boxes { "[]" } else { "" });
    let mut drawn = letters(&question.text);
    let heading = format!("{drawn}{}", start(1));
    for (choice, number) in question.options.iter().zip(1..) {
        drawn.extend([start(number), letters(&choice.label)]);
        drawn.extend(choice.description.as_deref().map(letters));
    }
    let rows = || dialog.text.lines().filter(|row| drawn.contains(&letters(row)));
    let is_whole = dialog.shows(&heading);
    let is_pointed_at = rows().any(|row| row.starts_with(POINTER));
    (is_whole || is_pointed_at || rows().count() > question.options.len())
        .then(|| (rows().map(|row| letters(row).len()).sum(), is_whole))
}

/// `has_pages` if the call has other questions too.
pub fn keys(
    question: &Question,
    has_pages: bool,
    dialog: &Dialog,
    pick: &Pick,
    keymap: &Keymap,
) -> Result<String, String> {
    let own_row = question.options.len() + 1;
    let own_text = pick.text.as_deref().map(|text| prompt::pasted(text) + ENTER);
    if let SelectionMethod::Line { is_begun, .. } = dialog.picking {
        let places = pick.options.iter().map(|place| place + 1).chain(own_text.is_some().then_some(own_row));
        let line = one_by_one(&Vec::from_iter(places.map(|number| number.to_string())).join(",")) + ENTER;
        return if is_begun { Err(BEGUN.to_owned()) } else { Ok(line + &own_text.unwrap_or_default()) };
    }
    let rows: Vec<&str> = dialog.text.lines().collect();
    let row = |number: usize| {
        let start = format!("{number}. {}", if question.multiple { "[" } else { "" });
        let mut fitting = rows.iter().rev().map(|row| (row.starts_with(POINTER), unmarked(row)));
        fitting.find_map(|(is_pointed_at, row)| Some((is_pointed_at, row.strip_prefix(&start)?)))
    };
    // With the pointer there a digit would be text, and new text would join the old.
    if row(own_row).is_some_and(|(is_pointed_at, text)| is_pointed_at || !is_blank(text)) {
        return Err(BEGUN.to_owned());
    }
    if !question.multiple {
        return pick
            .options
            .first()
            .map_or(Ok(own_text.unwrap_or_default()), |&place| digit(place).map(String::from));
    }
    let hidden = "its terminal is too small to show which boxes are ticked; attach in a larger one";
    row(own_row).ok_or(hidden)?;
    if !(1..own_row).filter_map(row).any(|(is_pointed_at, _)| is_pointed_at) {
        return Err(BEGUN.to_owned());
    }
    let mut keys = String::new();
    for place in 0..question.options.len() {
        let is_ticked = !row(place + 1).ok_or(hidden)?.1.starts_with(" ]");
        if is_ticked != pick.options.contains(&place) {
            keys.push_str(&one_by_one(&digit(place)?.to_string()));
        }
    }
    // Either leaves the pointer on the button under the boxes, unless the arrow has turned the page.
    keys.push_str(&own_text.map_or_else(|| keymap.keys(Act::NextPage), Ok)?);
    keys.extend((pick.text.is_some() || !has_pages).then_some(ENTER));
    Ok(keys)
}

pub fn digit(place: usize) -> Result<char, String> {
    let digit = u32::try_from(place).ok().and_then(|place| char::from_digit(place.checked_add(1)?, 10));
    digit.ok_or_else(|| "only a person who is attached can choose an option past the ninth".to_owned())
}

fn unmarked(row: &str) -> &str {
    row.trim_start_matches([POINTER, '↑', '↓', ' '])
}

/// The row for own text shows its hint, or as much of it as fits.
fn is_blank(row: &str) -> bool {
    let text = row.trim_start_matches([' ', ']']).trim_end_matches('…');
    text.starts_with(OWN_ANSWER) || OWN_ANSWER.starts_with(text)
}
