//! Getting a long line through a terminal in line mode, which drops all that its buffer can't hold.

use std::os::fd::AsFd;

use rustix::termios::{LocalModes, SpecialCodeIndex, tcgetattr};

/// A little under the system's buffer.
const LONGEST_PIECE: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

/// The bytes to write so that the terminal's reader gets all of the text.
pub fn for_terminal(text: &str, terminal: impl AsFd) -> Vec<u8> {
    match tcgetattr(terminal) {
        Ok(settings) if settings.local_modes.contains(LocalModes::ICANON) => {
            in_pieces(text, settings.special_codes[SpecialCodeIndex::VEOF])
        }
        _ => text.into(),
    }
}

/// In the middle of a line, the end-of-file key hands the reader what has come so far, and is itself dropped.
fn in_pieces(text: &str, end_of_file: u8) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for mut line in text.split_inclusive(['\r', '\n']) {
        while line.len() > LONGEST_PIECE {
            let piece;
            (piece, line) = line.split_at(line.floor_char_boundary(LONGEST_PIECE));
            bytes.extend(piece.bytes().chain([end_of_file]));
        }
        bytes.extend(line.bytes());
    }
    bytes
}
