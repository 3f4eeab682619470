//! The part of a job's log that says why it failed.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use jiff::Timestamp;

const LARGEST_LOG: u64 = 256 << 20;
const LONGEST_LINE: usize = 400;
const MOST_LINES: usize = 60;
const LONGEST_TAIL: usize = 6 << 10;
/// After the last of these comes only the runner's tidying up.
const ERROR_MARK: &[u8] = b"##[error]";

pub fn of(log: impl Read) -> Option<String> {
    let (mut lines, mut up_to_error) = (VecDeque::new(), None);
    for line in BufReader::new(log.take(LARGEST_LOG)).split(b'\n') {
        let mut line = line.ok()?;
        line.truncate(4 * LONGEST_LINE);
        let is_error = line.windows(ERROR_MARK.len()).any(|part| part == ERROR_MARK);
        lines.push_back(line);
        lines.drain(..lines.len().saturating_sub(MOST_LINES));
        if is_error {
            up_to_error = Some(lines.clone());
        }
    }
    let lines: Vec<String> = up_to_error.unwrap_or(lines).iter().map(|line| tidy(line)).collect();
    let tail = lines.join("\n");
    let tail = tail[tail.ceil_char_boundary(tail.len().saturating_sub(LONGEST_TAIL))..].trim();
    (!tail.is_empty()).then(|| tail.to_owned())
}

/// Without its time and its colours.
fn tidy(line: &[u8]) -> String {
    let line = dogwatch_core::plain_text(&String::from_utf8_lossy(line));
    let line = line.trim_start_matches('\u{feff}');
    let timed = line.split_once(' ').filter(|(time, _)| time.parse::<Timestamp>().is_ok());
    let text = timed.map_or(line, |(_, text)| text).trim_end();
    text[..text.floor_char_boundary(LONGEST_LINE)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_ends_at_the_last_error_and_is_plain_text() {
        let line = |text: &str| format!("2026-01-01T00:00:00.1234567Z {text}\r\n");
        let log = [line("early").repeat(500), line("\u{1b}[31mFAILED\u{1b}[0m é"), line("##[error]exit 1")];
        let tail = of((log.concat() + &line("cleanup").repeat(500)).as_bytes()).unwrap();
        assert!(tail.ends_with("early\nFAILED é\n##[error]exit 1"), "{tail}");
        assert_eq!(tail.lines().count(), MOST_LINES);
        assert!(of(format!("{}\n", "é".repeat(9000)).repeat(99).as_bytes()).unwrap().len() <= LONGEST_TAIL);
        assert_eq!(of(&b"\n\n"[..]), None);
    }
}
