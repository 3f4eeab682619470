//! Choosing the lines that are worth parsing. A word can be in every line's metadata, or all over tools' output.

use std::ops::Range;

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

use super::raw_text::RawText;
use crate::log::Format;

pub struct Sieve {
    parts: Vec<RawText>,
    with_tools: bool,
    types: Finder<'static>,
}

type Find<'a> = &'a dyn Fn(&[u8]) -> Option<usize>;

impl Sieve {
    pub fn new(text: &str, with_tools: bool) -> Self {
        Self { parts: RawText::parts_of(text, with_tools), with_tools, types: Finder::new(br#""type""#) }
    }

    /// In order, and without their newlines.
    pub fn lines(&self, block: &[u8], format: &Format) -> Vec<Range<usize>> {
        let Some(longest) = self.parts.first() else {
            // The text has only characters that may be escaped, and JSON must escape all but the slash.
            return self.lines_with(block, format, &|json| memchr::memchr2(b'\\', b'/', json));
        };
        let mut lines = self.lines_with(block, format, &|json| longest.find_plain(json));
        lines.extend(self.lines_with(block, format, &|json| longest.find_escaped(json)));
        lines.sort_unstable_by_key(|line| line.start);
        lines.dedup();
        lines.retain(|line| self.parts[1..].iter().all(|part| part.may_be_in(&block[line.clone()])));
        lines
    }

    fn lines_with(&self, block: &[u8], format: &Format, find: Find<'_>) -> Vec<Range<usize>> {
        let (mut lines, mut from) = (Vec::new(), 0);
        while let Some(hit) = block.get(from..).and_then(find).map(|at| from + at) {
            let start = memrchr(b'\n', &block[from..hit]).map_or(from, |at| from + at + 1);
            let end = memchr(b'\n', &block[hit..]).map_or(block.len(), |at| hit + at);
            let line = &block[start..end];
            if self.is_of_use(line, format) && self.has_in_text(line, hit - start, format, find) {
                lines.push(start..end);
            }
            from = end + 1;
        }
        lines
    }

    /// By the first `type` in it that tells.
    fn is_of_use(&self, line: &[u8], format: &Format) -> bool {
        let verdict = |at: usize| {
            let value = line[at + self.types.needle().len()..].trim_ascii_start().strip_prefix(b":")?;
            let value = value.trim_ascii_start().strip_prefix(b"\"")?;
            let is_among = |types: &[&str]| {
                types.iter().any(|it| value.get(it.len()) == Some(&b'"') && value.starts_with(it.as_bytes()))
            };
            match () {
                () if is_among(format.speech_types) => Some(true),
                () if is_among(format.tool_types) => Some(self.with_tools),
                () => is_among(format.silent_types).then_some(false),
            }
        };
        self.types.find_iter(line).find_map(verdict).unwrap_or(true)
    }

    /// Whether this hit or a later one is in a string that can hold what is sought.
    fn has_in_text(&self, line: &[u8], mut hit: usize, format: &Format, find: Find<'_>) -> bool {
        let is_delimiter = |&quote: &usize| {
            line[..quote].iter().rev().take_while(|&&it| it == b'\\').count().is_multiple_of(2)
        };
        loop {
            let opening = memrchr_iter(b'"', &line[..hit]).find(is_delimiter).unwrap_or(0);
            let before = line[..opening].trim_ascii_end();
            let is_among = |key: &[u8], keys: &[&str]| keys.iter().any(|it| it.as_bytes() == key);
            match key_at_end(before) {
                Some(key) if is_among(key, format.speech_keys) => return true,
                Some(key) if self.with_tools && !is_among(key, format.metadata_keys) => return true,
                _ => {}
            }
            let closing = memchr_iter(b'"', &line[hit..]).map(|at| hit + at).find(is_delimiter);
            let Some(rest) = closing.map(|closing| closing + 1) else { return false };
            let is_in_list = matches!(before.last(), Some(b'[' | b','))
                && matches!(line[rest..].trim_ascii_start().first(), Some(b']' | b','));
            if self.with_tools && is_in_list {
                return true;
            }
            match find(&line[rest..]) {
                Some(next) => hit = rest + next,
                None => return false,
            }
        }
    }
}

/// Of JSON that ends in `"key":`.
fn key_at_end(json: &[u8]) -> Option<&[u8]> {
    json.strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\"")?.rsplit(|&byte| byte == b'"').next()
}
