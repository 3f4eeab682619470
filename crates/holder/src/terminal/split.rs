//! Cuts a program's output into text and whole escape sequences.
//!
//! A sequence or a character that is not complete yet is held back. So whoever passes the pieces on can
//! leave one out, add its own or start a new reader between any two.

use std::mem;

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;

/// Room for a large copy to the clipboard. A longer sequence is dropped.
pub(super) const LONGEST_SEQUENCE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// Characters and single control codes. Invalid UTF-8 is replaced.
    Text(&'a str),
    /// From its `ESC` to its final byte or terminator.
    Sequence(&'a [u8]),
}

impl<'a> Piece<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Sequence(bytes) => bytes,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    Intermediate,
    Csi,
    /// Inside an OSC, DCS, APC, PM or SOS.
    String,
    /// After an `ESC` in one of those.
    StringEscape,
}

#[derive(Debug, Default)]
pub struct Splitter {
    state: State,
    pending: Vec<u8>,
}

impl Splitter {
    pub fn split(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Piece<'_>)) {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.state == State::Text && byte != ESC {
                let end = bytes.iter().position(|&byte| byte == ESC).unwrap_or(bytes.len());
                self.text(&bytes[..end], &mut emit);
                bytes = &bytes[end..];
            } else if self.step(byte, &mut emit) {
                bytes = rest;
            }
        }
    }

    fn text(&mut self, bytes: &[u8], emit: &mut impl FnMut(Piece<'_>)) {
        let mut joined = mem::take(&mut self.pending);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let mut chunks = bytes.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            if !chunk.valid().is_empty() {
                emit(Piece::Text(chunk.valid()));
            }
            match str::from_utf8(chunk.invalid()) {
                Ok(_nothing) => {}
                Err(cut) if cut.error_len().is_none() && chunks.peek().is_none() => {
                    self.pending = chunk.invalid().to_vec();
                }
                Err(_) => emit(Piece::Text("\u{fffd}")),
            }
        }
    }

    /// Returns false if the byte broke the sequence off, and must be looked at again.
    fn step(&mut self, byte: u8, emit: &mut impl FnMut(Piece<'_>)) -> bool {
        match (self.state, byte) {
            (State::StringEscape, b'\\') => {
                self.pending.push(ESC);
                self.finish(byte, emit);
            }
            (State::StringEscape, _) => {
                self.begin();
                return false;
            }
            (State::String, ESC) => self.state = State::StringEscape,
            (State::Text, _) => {
                if !self.pending.is_empty() {
                    emit(Piece::Text("\u{fffd}"));
                }
                self.begin();
            }
            (_, ESC) => self.begin(),
            (_, CAN | SUB) => *self = Self::default(),
            (State::String, BEL) if self.pending.starts_with(b"\x1b]") => self.finish(byte, emit),
            (State::String, _) => self.keep(byte, State::String),
            // A terminal acts on a control code even in the middle of a sequence.
            (_, ..0x20) => emit(Piece::Text(char::from(byte).encode_utf8(&mut [0; 4]))),
            (_, 0x7f..) => {
                *self = Self::default();
                return false;
            }
            (State::Escape, b'[') | (State::Csi, 0x20..0x40) => self.keep(byte, State::Csi),
            (State::Escape, b']' | b'P' | b'_' | b'^' | b'X') => self.keep(byte, State::String),
            (_, 0x20..0x30) => self.keep(byte, State::Intermediate),
            _ => self.finish(byte, emit),
        }
        true
    }

    fn begin(&mut self) {
        *self = Self { state: State::Escape, pending: Vec::with_capacity(32) };
        self.pending.push(ESC);
    }

    fn keep(&mut self, byte: u8, next: State) {
        self.state = next;
        if self.pending.len() < LONGEST_SEQUENCE {
            self.pending.push(byte);
        }
    }

    fn finish(&mut self, last: u8, emit: &mut impl FnMut(Piece<'_>)) {
        let mut sequence = mem::take(self).pending;
        if sequence.len() < LONGEST_SEQUENCE {
            sequence.push(last);
            emit(Piece::Sequence(&sequence));
        }
    }
}
