//! Reading a text from left to right, one pattern at a time.

use regex_lite::{Captures, Regex};

/// A pattern for [`Cursor`]: compiled once, blind to case, and anchored after an optional space.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(concat!("(?i)^ ?(?:", $source, ")")).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}
pub(super) use pattern;

/// The text not yet read. Copy it to look ahead.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, pattern: &Regex) -> Option<Captures<'a>> {
        let found = pattern.captures(self.0)?;
        self.0 = &self.0[found.get(0)?.end()..];
        Some(found)
    }

    pub fn skip(&mut self, pattern: &Regex) -> bool {
        self.take(pattern).is_some()
    }

    /// Moves on only if `read` succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }
}

pub fn number<T: std::str::FromStr>(found: &Captures, group: usize) -> Option<T> {
    found.get(group)?.as_str().parse().ok()
}
