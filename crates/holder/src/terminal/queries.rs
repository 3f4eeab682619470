//! Who a sequence from the agent is meant for.
//!
//! The holder answers all that it can, attached or not. So an agent finds the same terminal however it
//! was started, and gets one answer however many viewers there are.

use super::model::Model;
use super::sequence::{Csi, Osc};

/// Every terminal answers this, and in order. So it marks the end of the answers to earlier queries.
pub const ASK_ATTRIBUTES: &[u8] = b"\x1b[c";
const PROGRAM_STATUS: u32 = 7501;
const LONGEST_REPORT: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Route {
    /// Ordinary output.
    Show,
    Answer(String),
    /// A query that only a real terminal can answer.
    AskViewer,
    Status(String),
}

pub fn route(sequence: &[u8], model: &Model) -> Route {
    if let Some(csi) = Csi::parse(sequence) {
        return csi_route(&csi, model);
    }
    match Osc::parse(sequence) {
        Some(Osc { number: PROGRAM_STATUS, text: b"?" }) => Route::Answer("\x1b]7501;?\x1b\\".to_owned()),
        Some(Osc { number: PROGRAM_STATUS, text }) => {
            Route::Status(String::from_utf8_lossy(&text[..text.len().min(LONGEST_REPORT)]).into_owned())
        }
        Some(osc) if osc.is_query() => Route::AskViewer,
        None if asks_for_capability(sequence) => Route::AskViewer,
        _ => Route::Show,
    }
}

fn csi_route(csi: &Csi<'_>, model: &Model) -> Route {
    let (screen, modes, size) = (model.screen(), model.modes(), model.size());
    Route::Answer(match (csi.marker, csi.command, csi.number(0)) {
        // A VT220 with colour.
        ("", "c", 0) => "\x1b[?62;22c".to_owned(),
        (">", "c", 0) => "\x1b[>1;10;0c".to_owned(),
        (">", "q", 0) => concat!("\x1bP>|dogwatch(", env!("CARGO_PKG_VERSION"), ")\x1b\\").to_owned(),
        ("", "n", 5) => "\x1b[0n".to_owned(),
        (marker @ ("" | "?"), "n", 6) => {
            let (row, col) = screen.cursor_position();
            format!("\x1b[{marker}{};{}R", row + 1, (col + 1).min(size.cols))
        }
        ("?", "u", _) => format!("\x1b[?{}u", modes.keyboard.flags(screen.alternate_screen())),
        ("?", "m", 4) => format!("\x1b[>4;{}m", modes.keyboard.modify_other_keys),
        ("?", "$p", mode) => {
            let state = match mode {
                47 | 1047 | 1049 => Some(screen.alternate_screen()),
                _ => modes.report(mode),
            };
            format!("\x1b[?{mode};{}$y", state.map_or(0, |on| if on { 1 } else { 2 }))
        }
        ("", "$p", mode) => format!("\x1b[{mode};0$y"),
        ("", "t", 18) => format!("\x1b[8;{};{}t", size.rows, size.cols),
        // Sizes in pixels, the colour scheme, graphics limits and the like.
        ("", "t", 11 | 13..=16 | 19..=21) | ("?", "n" | "S", _) | ("=", "c", _) => return Route::AskViewer,
        _ => return Route::Show,
    })
}

/// A query for a terminfo entry, for a setting, or for kitty graphics.
fn asks_for_capability(sequence: &[u8]) -> bool {
    match sequence {
        [_, b'P', b'+' | b'$', b'q', ..] => true,
        [_, b'_', b'G', rest @ ..] => {
            let mut keys = rest.split(|byte| b",;\x1b".contains(byte));
            keys.any(|key| key == b"a=q")
        }
        _ => false,
    }
}
