//! Printing. Whatever an agent or a person wrote reaches the terminal as text, never as control codes.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Prints a line whose untrusted parts have been made [`printable`]. A closed pipe ends the program quietly.
pub fn say(line: &str) {
    end_on_error(writeln!(io::stdout(), "{line}"));
}

/// Unchanged, so never for a terminal.
pub fn say_bytes(bytes: &[u8]) {
    end_on_error(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()));
}

fn end_on_error(written: io::Result<()>) {
    match written {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            warn(&format!("can't write the output: {error}"));
            std::process::exit(1);
        }
    }
}

pub fn warn(sentence: &str) {
    let _ = writeln!(io::stderr(), "dogwatch: {}", printable(sentence));
}

pub fn say_json(value: &impl Serialize) {
    say(&json_safe(serde_json::to_string_pretty(value)));
}

pub fn say_json_line(value: &impl Serialize) {
    say(&json_line(value));
}

pub fn json_line(value: &impl Serialize) -> String {
    json_safe(serde_json::to_string(value))
}

/// JSON must escape only the first 32 control codes. Escaping the others changes no value.
fn json_safe(json: serde_json::Result<String>) -> String {
    escaping(&json.unwrap_or_default(), |character| format!("\\u{:04x}", u32::from(character)))
}

pub fn printable(text: &str) -> String {
    escaping(&text.replace("\r\n", "\n"), |character| character.escape_default().to_string())
}

fn escaping(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if dogwatch_core::is_unsafe_to_show(character) {
            safe.push_str(&escape(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Printable, on one line, and no wider than `width`.
pub fn brief(text: &str, width: usize) -> String {
    let start = &text[..text.floor_char_boundary(width.saturating_mul(16))];
    let line = printable(&start.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.width() <= width && start.len() == text.len() {
        return line;
    }
    let mut used = 1;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

/// Printable, with every line after the first indented.
pub fn hanging(text: &str, indent: usize) -> String {
    printable(text.trim_end()).replace('\n', &format!("\n{:indent$}", ""))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tint {
    Plain,
    Bold,
    Faint,
    Red,
    Green,
    Yellow,
}

impl Tint {
    pub fn on(self, text: &str) -> String {
        static COLOUR: LazyLock<bool> = LazyLock::new(|| {
            let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
            io::stdout().is_terminal() && !refused && !std::env::var("TERM").is_ok_and(|term| term == "dumb")
        });
        let code = match self {
            Self::Plain => return text.to_owned(),
            Self::Bold => 1,
            Self::Faint => 2,
            Self::Red => 31,
            Self::Green => 32,
            Self::Yellow => 33,
        };
        if *COLOUR { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

/// The terminal's width, which is unlimited if the output is no terminal.
pub fn columns() -> usize {
    let size = dogwatch_holder::viewer::terminal_size().filter(|_| io::stdout().is_terminal());
    size.map_or(usize::MAX, |size| size.cols.into())
}

/// Cells are printable already. On a terminal the last column is cut to fit. A blank column takes no room.
pub fn table<const N: usize>(heading: [&str; N], rows: Vec<[(String, Tint); N]>) -> Vec<String> {
    const NARROWEST_LAST: usize = 4;
    let rows: Vec<_> =
        std::iter::once(heading.map(|title| (title.to_owned(), Tint::Faint))).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|at| {
        let cells = rows.iter().map(|row| &row[at].0).filter(|cell| !cell.is_empty());
        cells.map(|cell| cell.width() + 2).max().unwrap_or(0)
    });

    let before_last: usize = widths.iter().rev().skip(1).sum();
    let room = columns().saturating_sub(before_last).max(NARROWEST_LAST);
    let line = |row: &[(String, Tint); N]| {
        let cells = row.iter().zip(widths).enumerate().map(|(at, ((text, tint), width))| match at + 1 == N {
            true if text.is_empty() => String::new(),
            true => tint.on(&brief(text, room)),
            false => tint.on(text) + &" ".repeat(width - text.width()),
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_are_shown_and_never_sent() {
        assert_eq!(
            printable("a\x1b]0;x\x07\r\n\u{9b}\u{202e}é\r"),
            "a\\u{1b}]0;x\\u{7}\n\\u{9b}\\u{202e}é\\r"
        );
        assert_eq!(json_safe(serde_json::to_string("\u{9b}\x1b")), r#""\u009b\u001b""#);
        assert_eq!(brief("one\n  two 日本語", 12), "one two 日…");
    }
}
