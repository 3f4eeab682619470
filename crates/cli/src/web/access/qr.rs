//! QR codes, for a terminal and for the page.

use qrcodegen::{QrCode, QrCodeEcc};

/// The light border that a scanner needs, in modules.
const QUIET_ZONE: i32 = 4;
/// Black on white, from the part of the palette that themes leave alone.
const COLOURS: &str = "\x1b[38;5;16;48;5;231m";

/// Rows of modules with the border around them, in which `true` is dark. `None` if the text is too long.
pub fn modules(text: &str) -> Option<Vec<Vec<bool>>> {
    let code = QrCode::encode_text(text, QrCodeEcc::Low).ok()?;
    let span = || -QUIET_ZONE..code.size() + QUIET_ZONE;
    Some(span().map(|y| span().map(|x| code.get_module(x, y)).collect()).collect())
}

/// Two rows to a line, so that modules are square. `None` if the lines would wrap.
pub fn for_terminal(text: &str, columns: usize) -> Option<String> {
    let rows = modules(text).filter(|rows| rows.len() <= columns)?;
    let line = |pair: &[Vec<bool>]| {
        let block = |x: usize| match (pair[0][x], pair.get(1).is_some_and(|lower| lower[x])) {
            (true, true) => '█',
            (true, false) => '▀',
            (false, true) => '▄',
            (false, false) => ' ',
        };
        format!("{COLOURS}{}\x1b[0m", (0..rows.len()).map(block).collect::<String>())
    };
    Some(rows.chunks(2).map(line).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use vt100::Color;

    use super::*;

    #[test]
    fn a_terminal_shows_every_module_in_colours_that_no_theme_changes() {
        let link = "https://laptop.example.ts.net/?code=0123-4567-89AB-CDEF";
        let [rows, columns] = [24_u16, 80].map(|size| size.try_into().unwrap());
        let mut terminal = vt100::Parser::new(rows, columns, 0);
        terminal.process(for_terminal(link, 80).unwrap().replace('\n', "\r\n").as_bytes());
        for (row, y) in modules(link).unwrap().into_iter().zip(0..) {
            for (is_dark, x) in row.into_iter().zip(0..) {
                let cell = terminal.screen().cell(y / 2, x).unwrap();
                let is_inked = ["█", if y % 2 == 0 { "▀" } else { "▄" }].contains(&cell.contents());
                let shown = if is_inked { cell.fgcolor() } else { cell.bgcolor() };
                assert_eq!(shown, Color::Idx(if is_dark { 16 } else { 231 }), "{x}, {y}");
            }
        }
        assert_eq!(for_terminal(link, 30), None);
    }
}
