//! The text that is sought, and finding it in what was said.

use std::ops::Range;

/// The characters of a snippet before the match, and after it.
const CONTEXT: (usize, usize) = (60, 140);

pub struct Needle {
    text: String,
    is_case_sensitive: bool,
}

/// The first match and its surroundings, with an ellipsis where they were cut.
#[derive(Clone, Debug, PartialEq)]
pub struct Snippet {
    pub text: String,
    pub matched: Range<usize>,
}

impl Needle {
    pub fn new(text: &str, is_case_sensitive: bool) -> Self {
        Self { text: if is_case_sensitive { text.to_owned() } else { folded(text) }, is_case_sensitive }
    }

    pub fn find_in(&self, said: &str) -> Option<Snippet> {
        let start =
            if self.is_case_sensitive { said.find(&self.text) } else { folded(said).find(&self.text) }?;
        let end = start + self.text.len();
        let from = said[..start].char_indices().rev().nth(CONTEXT.0 - 1).map_or(0, |(at, _)| at);
        let to = said[end..].char_indices().nth(CONTEXT.1).map_or(said.len(), |(at, _)| end + at);
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        let before = format!("{}{}", ellipsis(from > 0), &said[from..start]);
        Some(Snippet {
            text: format!("{before}{}{}", &said[start..to], ellipsis(to < said.len())),
            matched: before.len()..before.len() + self.text.len(),
        })
    }
}

fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold).collect() }
}

/// One form for both cases of a letter. It takes as many bytes, so a place in folded text is the same in the original.
pub fn fold(letter: char) -> char {
    match letter {
        _ if letter.is_ascii() => letter.to_ascii_lowercase(),
        'ς' => 'σ',
        _ => {
            let is_its_pair = |lower: &char| {
                lower.len_utf8() == letter.len_utf8() && only(lower.to_uppercase()) == Some(letter)
            };
            only(letter.to_lowercase())
                .filter(|lower| *lower != letter && is_its_pair(lower))
                .unwrap_or(letter)
        }
    }
}

/// All that fold as this does.
pub fn cases(letter: char) -> impl Iterator<Item = char> {
    let lower = fold(letter);
    [lower, 'ς'].into_iter().chain(only(lower.to_uppercase())).filter(move |&other| fold(other) == lower)
}

fn only(mut letters: impl Iterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.next().is_none())
}
