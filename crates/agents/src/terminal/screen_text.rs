//! Reading the parts that different agents' screens have in common: rules, numbered options and recent text.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Older rows can scroll away when a spinner appears, which is no progress.
const NEWEST_ROWS: usize = 8;

/// A box's rules start at the left edge, where the conversation's text never does.
pub fn is_rule(text: &str) -> bool {
    text.starts_with("──") || text.starts_with("▔▔")
}

/// The last list that counts up from 1, if the pointer is on it. A row that is indented as far as a label is more of
/// that label, whatever it starts with.
pub fn options<'a>(lines: impl Iterator<Item = &'a str>, pointer: char) -> Vec<String> {
    let (mut options, mut pointed, mut label_column) = (Vec::<String>::new(), false, None);
    for line in lines {
        let column_of = |rest: &str| line[..line.len() - rest.len()].chars().count();
        let text = line.trim_start();
        let goes_on =
            label_column.is_some_and(|column| column_of(text) >= column) && !text.starts_with(pointer);
        if let Some(label) = options.last_mut().filter(|_| goes_on) {
            label.extend([" ", text.trim_end()]);
            continue;
        }
        label_column = None;
        let Some((number, label)) = text.trim_start_matches([pointer, '↑', '↓', ' ']).split_once(". ")
        else {
            continue;
        };
        match number.parse::<usize>() {
            Ok(1) => (options, pointed) = (Vec::new(), false),
            Ok(next) if next == options.len() + 1 => {}
            _ => continue,
        }
        options.push(label.trim().to_owned());
        label_column = Some(column_of(label));
        pointed |= text.starts_with(pointer);
    }
    if pointed && options.len() > 1 { options } else { Vec::new() }
}

/// Changes with the end of a conversation, and not with its clocks or its blinking marks.
pub fn newest_words(rows: &[&str]) -> u64 {
    let is_no_letter = |character: char| !character.is_alphanumeric();
    let words = rows.iter().rev().take(NEWEST_ROWS).flat_map(|row| row.split(is_no_letter));
    digest(words.filter(|word| !word.is_empty() && !is_clock(word)).collect::<Vec<_>>())
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A part of `1h 2m 3s`.
fn is_clock(word: &str) -> bool {
    word.strip_suffix(['h', 'm', 's']).is_some_and(|count| count.parse::<u32>().is_ok())
}
