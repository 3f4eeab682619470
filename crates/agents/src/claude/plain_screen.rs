//! The screen as Claude lays it out for a screen reader: no box and no pointer, and a dialog takes a typed line.

use super::footer;
use super::screen::{Dialog, ScreenState, SelectionMethod};
use crate::terminal::screen_text::is_rule;

const PROMPT: char = '$';
const ASKS_FOR_NUMBERS: &str = "Select with numbers [";
const ASKS_FOR_A_LETTER: &str = "Enter y/n:";
const ASKS_FOR_TEXT: &str = "Enter text for option ";
const HEADINGS: [&str; 3] = ["Permission Required: ", "Question: ", "Questions: "];
/// How far from the end the line that asks can begin, when it and the hints under it wrap.
const FOOT: usize = 5;

/// `None` if it isn't laid out like that.
pub fn read(lines: &[&str]) -> Option<ScreenState> {
    let lines = &lines[..=lines.iter().rposition(|line| !line.is_empty())?];
    let Some((footer, prompt)) = foot(lines) else { return dialog(lines).map(ScreenState::Dialog) };
    let typed = lines[prompt..].join("\n");
    let draft = Some(typed[PROMPT.len_utf8()..].trim().to_owned()).filter(|draft| !draft.is_empty());
    Some(ScreenState::Prompt { draft, busy: footer::offers_interrupt(lines[footer]) })
}

/// The places of the footer and of the prompt under it.
pub fn foot(lines: &[&str]) -> Option<(usize, usize)> {
    let footer = lines.iter().rposition(|line| footer::plain_mode(line).is_some())?;
    let prompt = footer + lines[footer..].iter().position(|line| line.starts_with(PROMPT))?;
    // The agent can write the same words, but the real box or a dialog then comes after them.
    let is_last = !lines[footer..].iter().any(|line| is_rule(line)) && asking_line(lines).is_none();
    is_last.then_some((footer, prompt))
}

fn asking_line(lines: &[&str]) -> Option<usize> {
    let end = lines.iter().rposition(|line| !line.is_empty())?;
    let asks = |line: &str| {
        [ASKS_FOR_NUMBERS, ASKS_FOR_A_LETTER, ASKS_FOR_TEXT].iter().any(|it| line.starts_with(it))
    };
    let is_of_box = |line: &str| line.starts_with(PROMPT) || is_rule(line);
    (end.saturating_sub(FOOT)..=end).rev().take_while(|&at| !is_of_box(lines[at])).find(|&at| asks(lines[at]))
}

fn dialog(lines: &[&str]) -> Option<Dialog> {
    let asking = asking_line(lines)?;
    let keys = if lines[asking].starts_with(ASKS_FOR_A_LETTER) { "yn" } else { "123456789" };
    let label = |line: &str, place: usize| {
        Some(line.strip_prefix(keys.chars().nth(place)?)?.strip_prefix(". ")?.trim().to_owned())
    };
    let first = lines[..asking].iter().rposition(|line| label(line, 0).is_some())?;
    let mut options: Vec<String> = Vec::new();
    for line in &lines[first..asking] {
        match (label(line, options.len()), options.last_mut()) {
            (Some(next), _) => options.push(next),
            (None, Some(wrapped)) => wrapped.extend([" ", line.trim()]),
            (None, None) => {}
        }
    }
    let is_heading = |line: &&str| HEADINGS.iter().any(|heading| line.starts_with(heading));
    // The agent's command can hold a heading too. From the first since its last words, nothing is left out.
    let said = lines[..first].iter().rposition(|line| line.starts_with("you: ")).unwrap_or(0);
    let top = said + lines[said..first].iter().position(is_heading).unwrap_or(0);
    let awaits_a_key = lines[asking..].iter().any(|line| line.trim_end().ends_with(':'));
    let is_begun = lines[asking].starts_with(ASKS_FOR_TEXT) || !awaits_a_key;
    let text = Vec::from_iter(lines[top..asking].iter().map(|line| line.trim())).join("\n");
    Some(Dialog { text, options, picking: SelectionMethod::Line { keys, is_begun } })
}
