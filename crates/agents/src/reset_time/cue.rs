//! The wording that ties a number to the end of a limit.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::cursor::Cursor;

const BYTES_READ: usize = 4 << 10;
const LONGEST_STATEMENT: usize = 160;

static CUES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?ix) \b(?:
            (?<network> (?:connection|stream|socket) \s (?:was\s)? reset\b )
          | (?<epoch> limit \s reached \s? \| )
          | (?<reset_seconds> resets?_(?:in|after)_seconds [\\"']* \s? [:=] [\s\\"']* )
          | (?<retry_seconds> retry (?:[-_]?after|[-_]?delay) \b [\\"']* \s? [:=]? [\s\\"']* )
          | (?<reset_field> resets?_?at [\\"']* \s? [:=] [\s\\"']* )
          | (?<reset> (?:resets?(?:\stime)?|resetting|regain\saccess|available\sagain) \b :? )
          | (?<retry> (?:try\sagain|retry|retrying) \b )
        )"#,
    )
    .expect("the pattern is valid")
});

pub struct Cue<'a> {
    pub expects: ExpectedForm,
    pub rest: Cursor<'a>,
    is_retry: bool,
}

pub enum ExpectedForm {
    Epoch,
    /// The name of a header or field, which gives a bare number its unit.
    Seconds,
    Phrase,
}

pub struct Readable {
    text: String,
    was_cut: bool,
}

/// The start of the text, with wrapped lines joined and typographic spaces and minus signs made plain.
pub fn readable_part(whole: &str) -> Readable {
    let start = &whole[..whole.floor_char_boundary(BYTES_READ)];
    let is_gap = |letter: char| letter.is_whitespace() || letter == '│';
    let words: Vec<_> = start.split(is_gap).filter(|word| !word.is_empty()).collect();
    Readable { text: words.join(" ").replace('\u{2212}', "-"), was_cut: start.len() < whole.len() }
}

/// A reset comes before a retry, which may be only the agent's own backoff.
pub fn strongest_first(readable: &Readable) -> impl Iterator<Item = Cue<'_>> {
    let text = &readable.text;
    let mut cues: Vec<_> = CUES
        .captures_iter(text)
        .filter_map(|found| {
            let is = |group| found.name(group).is_some();
            let rest = &text[found.get(0)?.end()..];
            // A statement that lost its end, such as its zone, would read as another time.
            let may_be_cut = readable.was_cut && rest.len() < LONGEST_STATEMENT;
            if is("network") || may_be_cut {
                return None;
            }
            let expects = if is("epoch") {
                ExpectedForm::Epoch
            } else if is("reset_seconds") || is("retry_seconds") {
                ExpectedForm::Seconds
            } else {
                ExpectedForm::Phrase
            };
            Some(Cue { expects, rest: Cursor(rest), is_retry: is("retry") || is("retry_seconds") })
        })
        .collect();
    cues.sort_by_key(|cue| cue.is_retry);
    cues.into_iter()
}
