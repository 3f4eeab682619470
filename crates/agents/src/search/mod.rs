//! Finding text in what was said, in any number of transcripts and with no index.
//!
//! The raw bytes are scanned, and only a line that may hold the text is parsed. Files are read from their ends, the
//! newest first, so a common word ends the search early.

mod blocks;
mod needle;
mod raw_text;
mod sieve;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use self::blocks::Blocks;
use self::needle::Needle;
pub use self::needle::Snippet;
use self::sieve::Sieve;
use crate::common::json;
use crate::log::{LogEntry, Record, Speaker, Transcript};
use crate::records::jsonl;

const MOST_THREADS: usize = 4;
/// A longer file is shared among the threads.
const PIECE: u64 = 64 << 20;
/// A file's time can be this much older than its last record's.
const COARSEST_TICK: SignedDuration = SignedDuration::from_secs(2);
/// A prompt that waited in a queue is saved with the time at which it was typed, after newer records.
const MOST_DISORDER: SignedDuration = SignedDuration::from_hours(1);

pub struct Search<'a> {
    pub text: &'a str,
    pub is_case_sensitive: bool,
    /// Their calls and results too, and not only prompts and replies.
    pub with_tools: bool,
    pub since: Option<Timestamp>,
    pub limit: usize,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// The newest first, and one for each entry.
    pub matches: Vec<Match>,
    pub has_more: bool,
    /// What is wrong with a transcript, by its place in the list.
    pub faults: BTreeMap<usize, String>,
}

#[derive(Debug)]
pub struct Match {
    /// Its place in the list.
    pub transcript: usize,
    pub at: Option<Timestamp>,
    pub speaker: Speaker,
    pub snippet: Snippet,
}

/// The lines of a transcript that end after `start` and no later than `end`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    /// None of them is newer.
    newest: Timestamp,
    transcript: usize,
    end: u64,
    start: u64,
}

/// Its time, and then its transcript, its line and its place there.
type Rank = (Timestamp, Reverse<usize>, u64, usize);

#[derive(Default)]
struct Progress {
    unread: BinaryHeap<Piece>,
    /// Up to one more than the limit.
    newest: BTreeMap<Rank, Match>,
    faults: BTreeMap<usize, String>,
}

struct Scan<'a> {
    search: &'a Search<'a>,
    transcripts: &'a [Transcript],
    needle: Needle,
    sieve: Sieve,
    progress: Mutex<Progress>,
}

impl Search<'_> {
    pub fn run(&self, transcripts: &[Transcript]) -> Findings {
        let scan = Scan {
            search: self,
            transcripts,
            needle: Needle::new(self.text, self.is_case_sensitive),
            sieve: Sieve::new(self.text, self.with_tools),
            progress: Mutex::new(self.divide(transcripts)),
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        std::thread::scope(|scope| {
            // This thread does the share of any that can't start.
            (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, || scan.work())));
            scan.work();
        });
        let Progress { newest, faults, .. } = std::mem::take(&mut *scan.progress());
        let has_more = newest.len() > self.limit;
        Findings { matches: newest.into_values().rev().take(self.limit).collect(), has_more, faults }
    }

    fn divide(&self, transcripts: &[Transcript]) -> Progress {
        let mut progress = Progress::default();
        for (transcript, Transcript { path, .. }) in transcripts.iter().enumerate() {
            let file = match path.metadata() {
                Ok(file) if file.is_file() => file,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => {
                    let why = other.err().map_or("it is not a file".to_owned(), |error| error.to_string());
                    progress.faults.insert(transcript, why);
                    continue;
                }
            };
            let written = file.modified().ok().and_then(|at| Timestamp::try_from(at).ok());
            let newest = written.and_then(|at| at.checked_add(COARSEST_TICK).ok()).unwrap_or(Timestamp::MAX);
            if Some(newest) >= self.since {
                let piece = |start| Piece { newest, transcript, start, end: file.len().min(start + PIECE) };
                progress.unread.extend((0..file.len()).step_by(PIECE as usize).map(piece));
            }
        }
        progress
    }
}

impl Scan<'_> {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        let mut buffer = Vec::new();
        while let Some(piece) = self.next_piece() {
            let transcript = piece.transcript;
            match self.read(piece, &mut buffer) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => self.blame(transcript, error),
                _ => {}
            }
        }
    }

    fn next_piece(&self) -> Option<Piece> {
        let mut progress = self.progress();
        progress.unread.pop().filter(|piece| self.is_wanted(&progress, piece.newest))
    }

    /// Whether lines that are no newer than this could still be among the findings.
    fn is_wanted(&self, progress: &Progress, newest: Timestamp) -> bool {
        let to_beat = progress.newest.keys().next().filter(|_| progress.newest.len() > self.search.limit);
        to_beat.is_none_or(|(oldest, ..)| newest > *oldest)
            && self.search.since.is_none_or(|since| since.duration_since(newest) <= MOST_DISORDER)
    }

    fn blame(&self, transcript: usize, why: impl ToString) {
        self.progress().faults.entry(transcript).or_insert_with(|| why.to_string());
    }

    /// Until its start, or until another piece has the better chance. The rest is then put back.
    fn read(&self, piece: Piece, buffer: &mut Vec<u8>) -> io::Result<()> {
        let Transcript { path, format } = &self.transcripts[piece.transcript];
        let mut blocks = Blocks::open(path, piece.start..piece.end, buffer)?;
        while let Some((base, block)) = blocks.previous()? {
            if base == 0 && block.trim_ascii_start().first().is_some_and(|first| !b"{\0".contains(first)) {
                self.blame(piece.transcript, "it is damaged at its start");
            }
            for Range { start, end } in self.sieve.lines(block, format).into_iter().rev() {
                let offset = base + start as u64;
                let Some(value) = jsonl::record(&block[start..end]) else {
                    // A last line may still be being written.
                    if end < block.len() {
                        let why = format!("the line at byte {offset} may have the text, and is damaged");
                        self.blame(piece.transcript, why);
                    }
                    continue;
                };
                let entries = (format.entries_of)(Record { value, file: path, offset });
                let Some(at) = self.keep_matches(&piece, offset, entries) else { continue };
                let mut progress = self.progress();
                if !self.is_wanted(&progress, at) {
                    return Ok(());
                }
                // A scan for a rare word goes on, since it has to read everything anyway.
                let is_outrun = progress.unread.peek().is_some_and(|next| next.newest > at);
                if is_outrun && progress.newest.len() > self.search.limit {
                    progress.unread.push(Piece { newest: at, end: offset, ..piece });
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Returns the time of the record, if it has one.
    fn keep_matches(&self, piece: &Piece, offset: u64, entries: Vec<LogEntry>) -> Option<Timestamp> {
        let at = entries.first()?.at;
        for (place, entry) in entries.into_iter().enumerate() {
            let (speaker, time) = (entry.speaker, at.unwrap_or(piece.newest));
            let Some(snippet) = self.snippet_of(entry).filter(|_| Some(time) >= self.search.since) else {
                continue;
            };
            let (mut progress, transcript) = (self.progress(), piece.transcript);
            let rank = (time, Reverse(transcript), offset, place);
            progress.newest.insert(rank, Match { transcript, at, speaker, snippet });
            if progress.newest.len() > self.search.limit + 1 {
                progress.newest.pop_first();
            }
        }
        at
    }

    fn snippet_of(&self, LogEntry { speaker, text, patch, .. }: LogEntry) -> Option<Snippet> {
        let text = match speaker {
            Speaker::User | Speaker::Agent => text,
            Speaker::Tool if self.search.with_tools => without_keys(text),
            Speaker::ToolResult if self.search.with_tools => dogwatch_core::plain_text(&text),
            Speaker::Tool | Speaker::ToolResult | Speaker::Note => return None,
        };
        self.needle.find_in(&text).or_else(|| self.needle.find_in(&patch?))
    }
}

/// A call of a tool that has no command reads as `NAME: JSON`.
fn without_keys(call: String) -> String {
    fn values(value: &Value) -> Vec<&str> {
        match value {
            Value::Object(fields) => fields.values().flat_map(values).collect(),
            Value::Array(items) => items.iter().flat_map(values).collect(),
            other => other.as_str().into_iter().collect(),
        }
    }
    let parsed = call.split_once(": ").and_then(|(tool, input)| Some((tool, json::parse(input.as_bytes())?)));
    match parsed.filter(|(_, input)| input.is_object()) {
        Some((tool, input)) => format!("{tool}: {}", values(&input).join(", ")),
        None => call,
    }
}
