//! Searching a file of JSON lines that may be huge, forwards or backwards, in bounded memory.
//!
//! Lines that are cut, invalid or too long are passed over.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem::Finder;
use serde_json::Value;

use crate::records::jsonl;

/// Longer lines hold an image or a tool's output.
const LONGEST_LINE: usize = 2 << 20;
const CHUNK: u64 = 64 << 10;
/// How far a search goes back.
const FARTHEST: u64 = 64 << 20;
/// How much of a turn is read to know how it stands.
const LONGEST_TAIL: usize = 1 << 20;

/// Each record that starts before `end` and holds one of the words, from the first on.
pub fn forwards(
    path: &Path,
    end: u64,
    words: &[&str],
    mut each: impl FnMut(Value) -> ControlFlow<()>,
) -> io::Result<()> {
    let (mut reader, words) = (BufReader::with_capacity(CHUNK as usize, File::open(path)?), finders(words));
    let (mut at, mut line) = (0, Vec::new());
    while at < end {
        line.clear();
        let size = reader.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)?;
        at += size as u64;
        if size == LONGEST_LINE && !line.ends_with(b"\n") {
            at += reader.skip_until(b'\n')? as u64;
        } else if size == 0 || record_with(&words, &line).is_some_and(|record| each(record).is_break()) {
            break;
        }
    }
    Ok(())
}

/// The first thing that `pick` finds, among the records near the start that hold the word.
pub fn first<T>(path: &Path, word: &str, pick: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let mut found = None;
    let _ = forwards(path, FARTHEST, &[word], |record| {
        found = pick(&record);
        stop_if(found.is_some())
    });
    found
}

/// The same from `end` backwards.
pub fn last<T>(
    path: &Path,
    end: u64,
    words: &[&str],
    mut pick: impl FnMut(&Value) -> Option<T>,
) -> Option<T> {
    let (words, mut found) = (finders(words), None);
    let _ = backwards(path, end, |line| {
        found = record_with(&words, line).and_then(|record| pick(&record));
        stop_if(found.is_some())
    });
    found
}

/// The records before `end`, oldest first, from the last one that begins a turn.
pub fn last_turn(path: &Path, end: u64, begins: impl Fn(&Value) -> bool) -> Vec<Value> {
    let (mut records, mut size) = (Vec::new(), 0);
    let _ = backwards(path, end, |line| {
        let Some(record) = jsonl::record(line) else { return ControlFlow::Continue(()) };
        // So that one long record can't hide the few that tell how the turn stands.
        size += line.len().min(LONGEST_TAIL / 4);
        let is_enough = begins(&record) || size > LONGEST_TAIL;
        records.push(record);
        stop_if(is_enough)
    });
    records.reverse();
    records
}

/// The file's length without a last line that is still being written.
pub fn whole_length(path: &Path) -> u64 {
    let length = path.metadata().map_or(0, |file| file.len());
    let mut cut = 0;
    let _ = backwards(path, length, |last| {
        cut = if jsonl::record(last).is_some() { 0 } else { last.len() as u64 };
        ControlFlow::Break(())
    });
    length - cut
}

/// Every line that [`jsonl::read`] would take, with where it starts, from `end` back to the first.
pub fn lines_backwards(
    path: &Path,
    end: u64,
    each: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    backwards_within(path, end, u64::MAX, jsonl::LONGEST_LINE as usize, each)
}

fn backwards(path: &Path, end: u64, mut each: impl FnMut(&[u8]) -> ControlFlow<()>) -> io::Result<()> {
    backwards_within(path, end, FARTHEST, LONGEST_LINE, |_, line| each(line))
}

/// A line that is too long comes as an empty one.
fn backwards_within(
    path: &Path,
    end: u64,
    farthest: u64,
    longest_line: usize,
    mut each: impl FnMut(u64, &[u8]) -> ControlFlow<()>,
) -> io::Result<()> {
    let file = File::open(path)?;
    let (mut chunk, mut line) = (Vec::new(), Vec::new());
    let mut visit = |start: u64, end: u64| {
        line.clear();
        line.resize(Some((end - start) as usize).filter(|&size| size <= longest_line).unwrap_or(0), 0);
        file.read_exact_at(&mut line, start).map(|()| each(start, &line))
    };
    let end = end.min(file.metadata()?.len());
    let (mut searched_from, mut line_end) = (end, end);
    while searched_from > end.saturating_sub(farthest) {
        let size = searched_from.min(CHUNK);
        searched_from -= size;
        chunk.resize(size as usize, 0);
        file.read_exact_at(&mut chunk, searched_from)?;
        for newline in memchr::memrchr_iter(b'\n', &chunk).map(|at| searched_from + at as u64) {
            if visit(newline + 1, std::mem::replace(&mut line_end, newline))?.is_break() {
                return Ok(());
            }
        }
    }
    if searched_from == 0 { visit(0, line_end).map(drop) } else { Ok(()) }
}

fn finders<'a>(words: &[&'a str]) -> Vec<Finder<'a>> {
    words.iter().map(|&word| Finder::new(word)).collect()
}

/// Searching is many times quicker than parsing.
fn record_with(words: &[Finder<'_>], line: &[u8]) -> Option<Value> {
    words.iter().any(|word| word.find(line).is_some()).then(|| jsonl::record(line))?
}

fn stop_if(is_done: bool) -> ControlFlow<()> {
    if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_stops_a_search_in_either_direction() {
        let huge = format!(r#"{{"n":0,"text":"{}"}}"#, "x".repeat(3 * LONGEST_LINE));
        let wide = format!(r#"{{"n":3,"text":"{}"}}"#, "x".repeat(3 * CHUNK as usize));
        let lines = [r#"{"n":1}"#, "\0\0{\"n\":2}\r", r#"{"n":"#, &huge, "[]", "", &wide, &huge, r#"{"n":4"#];
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.join("\n")).unwrap();
        let (path, number) = (file.path(), |record: &Value| record["n"].as_u64());

        let mut seen = Vec::new();
        forwards(path, u64::MAX, &["n"], |record| {
            seen.extend(number(&record));
            stop_if(false)
        })
        .unwrap();
        assert_eq!(seen, [1, 2, 3]);
        assert_eq!(last_turn(path, u64::MAX, |_| false).iter().filter_map(number).collect::<Vec<_>>(), seen);
        assert_eq!(last_turn(path, u64::MAX, |record| record["n"] == 2).len(), 2);
        assert_eq!((first(path, "text", number), last(path, 8, &["n"], number)), (Some(3), Some(1)));
        assert_eq!(whole_length(path), path.metadata().unwrap().len() - 6);
    }
}
