//! Any bytes from an agent to its terminal, and from a viewer's terminal to the agent.
//!
//! The byte 0xff and the two after it resize the screen.

#![no_main]

// Painting and keys are private to the holder, and only a running process would reach them otherwise.
#[allow(dead_code)]
#[path = "../../crates/holder/src/keys/mod.rs"]
mod keys;
#[allow(dead_code, unused_imports)]
#[path = "../../crates/holder/src/terminal/mod.rs"]
mod terminal;

use dogwatch_fuzz::pieces;
use dogwatch_holder::folder::{self, Size};
use dogwatch_holder::protocol;

use crate::terminal::{RoutedOutput, Scrollback, Terminal};

/// Small, since the edges are where terminals break.
const FIRST_SIZE: Size = Size { cols: 6, rows: 3 };
const RESIZE: u8 = 0xff;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_output(bytes);
    check_keys(bytes);
});

fn check_output(bytes: &[u8]) {
    let scrollback = Scrollback::new(tempfile::tempfile().unwrap());
    let mut whole = Terminal::new(FIRST_SIZE, scrollback);
    let mut cut = Terminal::new(FIRST_SIZE, Scrollback::default());
    let mut rest = bytes;
    loop {
        let (output, after) = rest.split_at(rest.iter().position(|&it| it == RESIZE).unwrap_or(rest.len()));
        let (mut at_once, mut in_pieces) = (RoutedOutput::default(), RoutedOutput::default());
        whole.feed(output, &mut at_once);
        pieces(output, 4).for_each(|piece| cut.feed(piece, &mut in_pieces));
        assert_eq!(in_pieces, at_once, "it matters where the output is cut");
        assert_eq!(cut.model.rows(), whole.model.rows(), "it matters where the output is cut");

        let [_, cols, rows, more @ ..] = after else { break };
        let size = Size { cols: (cols % 24).into(), rows: (rows % 8).into() };
        check_attaching(&mut whole, size);
        whole.model.resize(size);
        cut.model.resize(size);
        rest = more;
    }
    let size = whole.model.size();
    check_attaching(&mut whole, size);
}

fn check_attaching(original: &mut Terminal, size: Size) {
    let model = &mut original.model;
    let (mut viewer, mut sorted) = (Terminal::new(size, Scrollback::default()), RoutedOutput::default());
    viewer.feed(&model.paint_scrollback(size), &mut sorted);
    viewer.feed(model.paint(size).as_bytes(), &mut sorted);
    assert_eq!(viewer.model.screen().alternate_screen(), model.screen().alternate_screen());

    let model = &viewer.model;
    let farewell = model.paint_top_row() + &model.undo() + &model.move_below_content();
    viewer.feed(farewell.as_bytes(), &mut sorted);
    assert_eq!(viewer.model.modes().undo(), "", "a viewer's terminal is left in one of the agent's modes");
    assert!(!viewer.model.screen().alternate_screen());
    // The viewer's terminal would answer, and the agent would take that for typing.
    assert!(sorted.answers.is_empty() && sorted.questions.is_empty(), "a picture holds a query");
}

fn check_keys(bytes: &[u8]) {
    let (mut scanner, mut passed_on) = (keys::Scanner::default(), Vec::new());
    for piece in pieces(bytes, 16) {
        scanner.scan(piece, |_, taken| passed_on.extend_from_slice(taken));
    }
    scanner.release(|_, taken| passed_on.extend_from_slice(taken));
    assert_eq!(passed_on, bytes, "keys were lost, doubled or reordered");
}
