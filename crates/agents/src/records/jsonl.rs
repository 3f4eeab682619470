//! Files of JSON lines that another process appends to, and may have been killed while writing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use crate::common::json;

pub const LONGEST_LINE: u64 = 32 << 20;
pub const PAGE: u64 = 4 << 20;

/// Calls `each` with every line from `from` on, or with `None` for one that is no JSON object, until
/// about `budget` bytes have gone by. Returns where to go on from.
pub fn read(path: &Path, from: u64, budget: u64, mut each: impl FnMut(Option<Value>)) -> io::Result<u64> {
    read_with_offsets(path, from, budget, |_, record| each(record))
}

/// Like [`read`], and tells where each line starts.
pub fn read_with_offsets(
    path: &Path,
    from: u64,
    budget: u64,
    mut each: impl FnMut(u64, Option<Value>),
) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    if length < from {
        each(length, None);
        return Ok(length);
    }
    file.seek(SeekFrom::Start(from))?;
    let (mut reader, mut at, mut line) = (BufReader::new(file), from, Vec::new());
    while at - from < budget {
        line.clear();
        let size = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
        let record = record(&line);
        // A whole object counts without its newline, because the agent will load it too.
        if record.is_none() && !line.ends_with(b"\n") && size < LONGEST_LINE {
            break;
        }
        if record.is_some() || !text_of(&line).is_empty() {
            each(at, record);
        }
        at += size;
    }
    Ok(at)
}

pub fn record(line: &[u8]) -> Option<Value> {
    json::parse(text_of(line)).filter(Value::is_object)
}

/// A power cut leaves runs of NUL, and the next record may follow them on the same line.
pub fn text_of(line: &[u8]) -> &[u8] {
    line[memchr::memrchr(0, line).map_or(0, |nul| nul + 1)..].trim_ascii()
}

/// Reads no further than the first record that fits.
pub fn any(path: &Path, mut from: u64, fits: impl Fn(&Value) -> bool) -> io::Result<bool> {
    const STEP: u64 = 16 << 10;
    loop {
        let mut found = false;
        let next = read(path, from, STEP, |record| found |= record.as_ref().is_some_and(&fits))?;
        if found || next <= from {
            return Ok(found);
        }
        from = next;
    }
}

/// Whether a record that was once read after `from` is gone, alone or with its file. Agents don't sync their
/// files, so a power cut can do either. A file that can't be read proves nothing.
pub fn has_lost(path: &Path, from: u64, fits: impl Fn(&Value) -> bool) -> bool {
    !any(path, from, fits).unwrap_or_else(|error| error.kind() != io::ErrorKind::NotFound)
}

pub fn written_at(record: &Value) -> Option<Timestamp> {
    record["timestamp"].as_str()?.parse().ok()
}

pub fn last_write(path: &Path) -> Option<Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(contents: &str, from: u64) -> (Vec<Option<i64>>, u64) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), contents).unwrap();
        let mut seen = Vec::new();
        let next =
            read(file.path(), from, u64::MAX, |line| seen.push(line.and_then(|line| line["n"].as_i64())));
        (seen, next.unwrap())
    }

    #[test]
    fn a_cut_last_line_is_left_for_later_and_a_whole_one_is_not() {
        assert_eq!(lines("{\"n\":1}\n{\"n\":", 0), (vec![Some(1)], 8));
        assert_eq!(lines("{\"n\":1}\n{\"n\":2}", 0), (vec![Some(1), Some(2)], 15));
        assert_eq!(lines("{\"n\":1}\n{\"n\":2}\n", 15), (vec![], 16));
    }

    #[test]
    fn damage_is_reported_and_reading_goes_on() {
        assert_eq!(lines("{\"n\n\0\0\0{\"n\":2}\r\n7\n{\"n\":3}\n\0\0", 0).0, [None, Some(2), None, Some(3)]);
        assert_eq!(lines("{}\n", 100), (vec![None], 3));
    }
}
