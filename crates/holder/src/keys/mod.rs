//! Telling a person's keys from all else that a terminal sends.

#[cfg(test)]
mod tests;

use std::mem;

use crate::terminal::{Csi, ESC};

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
/// Room for the contents of a clipboard. Anything longer is passed on as it is.
const LONGEST_HELD: usize = 1 << 20;

const SHIFT: u32 = 1;
const CTRL: u32 = 4;
/// Caps Lock and Num Lock.
const LOCKS: u32 = 64 | 128;
const RELEASE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// Ctrl with this ASCII key, in lower case.
    Ctrl(u8),
    /// Any other keys, or part of a paste.
    Keys,
    /// The answer to [`crate::terminal::ASK_ATTRIBUTES`].
    Attributes,
    /// Other answers, the mouse, a change of focus or a key being let go.
    Report,
}

#[derive(Debug, Default)]
pub struct Scanner {
    /// The start of a sequence whose end has not come yet.
    held: Vec<u8>,
    /// Inside a paste: how much of its end marker has just been seen.
    paste: Option<usize>,
    /// The last thing passed on was a lone Esc, which may turn out to have opened a paste.
    after_escape: bool,
}

impl Scanner {
    /// Passes on every byte once, in order, apart from a sequence that is not complete yet.
    pub fn scan(&mut self, bytes: &[u8], mut emit: impl FnMut(Input, &[u8])) {
        let mut joined = mem::take(&mut self.held);
        joined.extend_from_slice(bytes);
        let mut rest = &joined[..];
        while !rest.is_empty() {
            let Some((input, length)) = self.next(rest) else {
                self.held = rest.to_vec();
                break;
            };
            let (taken, left) = rest.split_at(length);
            self.after_escape = taken == [ESC];
            emit(input, taken);
            rest = left;
        }
        if self.held.len() > LONGEST_HELD {
            self.release(emit);
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Stops waiting for the rest of a sequence. It was a key such as Alt+[ after all.
    pub fn release(&mut self, mut emit: impl FnMut(Input, &[u8])) {
        if self.is_holding() {
            emit(Input::Keys, &mem::take(&mut self.held));
        }
    }

    /// What the bytes start with and how long that is, or `None` if it is cut short.
    fn next(&mut self, bytes: &[u8]) -> Option<(Input, usize)> {
        if let Some(matched) = self.paste {
            return Some((Input::Keys, self.pasted(matched, bytes)));
        }
        let opening = &PASTE_START[usize::from(self.after_escape && bytes.first() != Some(&ESC))..];
        if bytes.starts_with(opening) {
            self.paste = Some(0);
            return Some((Input::Keys, opening.len()));
        }
        match *bytes {
            // The oldest form of mouse report has three raw bytes after it.
            [ESC, b'[', b'M', ..] => (bytes.len() >= 6).then_some((Input::Report, 6)),
            [ESC, b'[', ..] => control_sequence(bytes),
            [ESC, b']' | b'P' | b'_', ..] => control_string(bytes),
            [ESC, ..] => Some((Input::Keys, 1)),
            [code @ ..0x20, ..] => Some((Input::Ctrl((code | 0x40).to_ascii_lowercase()), 1)),
            _ => Some((Input::Keys, bytes.iter().position(|&byte| byte < 0x20).unwrap_or(bytes.len()))),
        }
    }

    /// How many of the bytes belong to the open paste.
    fn pasted(&mut self, mut matched: usize, bytes: &[u8]) -> usize {
        for (index, &byte) in bytes.iter().enumerate() {
            matched = if PASTE_END.get(matched) == Some(&byte) { matched + 1 } else { (byte == ESC).into() };
            if matched == PASTE_END.len() {
                self.paste = None;
                return index + 1;
            }
        }
        self.paste = Some(matched);
        bytes.len()
    }
}

fn control_sequence(bytes: &[u8]) -> Option<(Input, usize)> {
    let (end, last) = bytes.iter().enumerate().skip(2).find(|(_, byte)| !matches!(byte, 0x20..0x40))?;
    Some(match Csi::parse(&bytes[..=end]) {
        Some(csi) if matches!(last, 0x40..0x7f) => (classify(&csi), end + 1),
        _ => (Input::Keys, end),
    })
}

fn control_string(bytes: &[u8]) -> Option<(Input, usize)> {
    let (end, _) = bytes.iter().enumerate().skip(2).find(|&(_, &byte)| byte < 0x20)?;
    match bytes[end..] {
        [0x07, ..] => Some((Input::Report, end + 1)),
        [ESC, b'\\', ..] => Some((Input::Report, end + 2)),
        [ESC] => None,
        _ => Some((Input::Keys, end)),
    }
}

fn classify(csi: &Csi<'_>) -> Input {
    match (csi.marker, csi.command) {
        ("?", "c") => Input::Attributes,
        ("?" | "<" | ">" | "=", _) | (_, "I" | "O" | "M" | "n" | "t" | "$y") => Input::Report,
        _ if csi.part(1, 1) == Some(RELEASE) => Input::Report,
        // The kitty protocol. On a layout that isn't Latin, the third part is the key's Latin name.
        (_, "u") => chord(csi.part(0, 2).filter(|_| csi.number(0) > 0x7f).unwrap_or(csi.number(0)), csi),
        // modifyOtherKeys.
        (_, "~") if csi.number(0) == 27 => chord(csi.number(2), csi),
        _ => Input::Keys,
    }
}

fn chord(code: u32, csi: &Csi<'_>) -> Input {
    const CTRL_SHIFT: u32 = CTRL | SHIFT;
    match (csi.number(1).saturating_sub(1) & !LOCKS, u8::try_from(code)) {
        (CTRL, Ok(key)) => Input::Ctrl(key.to_ascii_lowercase()),
        // These two can't be typed without Shift.
        (CTRL_SHIFT, Ok(b'6' | b'^')) => Input::Ctrl(b'^'),
        (CTRL_SHIFT, Ok(b'-' | b'_')) => Input::Ctrl(b'_'),
        _ => Input::Keys,
    }
}
