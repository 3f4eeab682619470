//! Finding where a text may be in JSON that hasn't been parsed, in either case and however it is escaped.
//!
//! It can find too much, but never too little.

use memchr::memmem::Finder;

use super::needle::{cases, fold};

/// Positions that are tried at once, which the compiler turns into vector instructions.
const LANES: usize = 64;
const ESCAPE: &[u8] = br"\u001b";

/// Text without the characters that JSON has short escapes for.
pub struct RawText {
    /// For each byte, the bits that all cases of its letter share, and their values.
    bytes: Vec<(u8, u8)>,
    /// The bytes that are compared first.
    probes: [usize; 4],
    folded: Vec<char>,
    /// Whether a terminal's escape sequence may lie within it.
    may_be_coloured: bool,
    escapes: Finder<'static>,
}

impl RawText {
    /// The parts of a text, the longest first.
    pub fn parts_of(text: &str, may_be_coloured: bool) -> Vec<Self> {
        let mut parts: Vec<&str> = text.split(|it: char| it < ' ' || "\"\\/".contains(it)).collect();
        parts.retain(|part| !part.is_empty());
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        parts.into_iter().map(|part| Self::new(part, may_be_coloured)).collect()
    }

    fn new(text: &str, may_be_coloured: bool) -> Self {
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        for letter in text.chars() {
            let forms: Vec<String> = cases(letter).map(String::from).collect();
            for (at, byte) in letter.to_string().bytes().enumerate() {
                let mask = forms.iter().fold(u8::MAX, |mask, form| mask & !(form.as_bytes()[at] ^ byte));
                bytes.push((mask, byte & mask));
            }
            // The letters of one script differ most in their last bytes.
            ends.push(bytes.len() - 1);
        }
        let probes = std::array::from_fn(|probe| ends[probe * (ends.len() - 1) / 3]);
        let folded = text.chars().map(fold).collect();
        Self { bytes, probes, folded, may_be_coloured, escapes: Finder::new(br"\u") }
    }

    pub fn may_be_in(&self, json: &[u8]) -> bool {
        self.find_plain(json).or_else(|| self.find_escaped(json)).is_some()
    }

    /// Where it stands as it is.
    pub fn find_plain(&self, json: &[u8]) -> Option<usize> {
        let is_at = |at: &usize| starts_with(&json[*at..], &self.bytes);
        let probes = self.probes.map(|probe| (probe, self.bytes[probe]));
        let mut start = 0;
        while let Some(window) = json.get(start..start + LANES + self.bytes.len()) {
            let mut passed = [true; LANES];
            for (probe, (mask, value)) in probes {
                for (passed, byte) in passed.iter_mut().zip(&window[probe..probe + LANES]) {
                    *passed &= byte & mask == value;
                }
            }
            if passed.iter().fold(false, |any, passed| any | passed) {
                let mut places = (start..).zip(passed).filter_map(|(at, passed)| passed.then_some(at));
                if let Some(found) = places.find(is_at) {
                    return Some(found);
                }
            }
            start += LANES;
        }
        (start..json.len()).find(is_at)
    }

    /// Where a `\uXXXX` may be part of it.
    pub fn find_escaped(&self, json: &[u8]) -> Option<usize> {
        self.escapes.find_iter(json).find(|&at| {
            let digits = json.get(at + 2..at + ESCAPE.len()).and_then(|digits| str::from_utf8(digits).ok());
            match digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()).map(char::from_u32) {
                None => false,
                Some(Some('\x1b')) => self.may_be_coloured && self.may_go_on(&json[..at], &json[at..]),
                Some(Some(letter)) => self.folded.contains(&fold(letter)),
                // Half of a surrogate pair.
                Some(None) => self.folded.iter().any(|&letter| letter >= char::REPLACEMENT_CHARACTER),
            }
        })
    }

    /// Whether it may start just before some escape sequences, and go on after them.
    fn may_go_on(&self, before: &[u8], sequences: &[u8]) -> bool {
        let mut splits = (1..self.bytes.len().min(before.len() + 1))
            .filter(|&split| starts_with(&before[before.len() - split..], &self.bytes[..split]));
        splits.any(|split| {
            let after = after_colours(sequences);
            let plain =
                after.iter().take(self.bytes.len() - split).take_while(|&&byte| byte != b'\\').count();
            starts_with(after, &self.bytes[split..split + plain])
        })
    }
}

fn starts_with(json: &[u8], bytes: &[(u8, u8)]) -> bool {
    json.len() >= bytes.len() && json.iter().zip(bytes).all(|(byte, (mask, value))| byte & mask == *value)
}

/// It stops at any other kind of sequence.
fn after_colours(mut json: &[u8]) -> &[u8] {
    while let Some([b'[', rest @ ..]) = json.strip_prefix(ESCAPE) {
        let parameters = rest.iter().take_while(|&&byte| byte < b'@').count();
        json = rest.get(parameters + 1..).unwrap_or_default();
    }
    json
}
