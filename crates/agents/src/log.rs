//! A conversation as a person would read it, a page at a time and from either end.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use dogwatch_core::ConversationId;
use jiff::Timestamp;
use serde_json::Value;

use crate::records::{jsonl, jsonl_search};

/// A page that is read backwards may end early, once it has some entries and this many bytes have gone by.
const LONGEST_PAGE_BACK: u64 = 4 * jsonl::PAGE;
/// A search for a reply ends after this many of them, or after one and this many bytes.
const RECENT_REPLIES: usize = 3;
const RECENT_BYTES: u64 = 256 << 10;

/// Positions count through all its files, of which only the last still grows.
pub struct Log {
    files: Vec<PathBuf>,
    format: &'static Format,
}

/// One file of a conversation.
pub struct Transcript {
    pub(crate) path: PathBuf,
    pub(crate) format: &'static Format,
}

/// How a vendor's records are read. The lists let a search pass over most of them unparsed.
pub(crate) struct Format {
    pub entries_of: fn(Record<'_>) -> Vec<LogEntry>,
    pub conversation_entered: fn(&Value) -> Option<&str>,
    /// The keys whose values can be the text of a prompt or a reply.
    pub speech_keys: &'static [&'static str],
    /// Common keys whose values are in no entry.
    pub metadata_keys: &'static [&'static str],
    /// The first `type`, at any depth, that is in one of these three tells what a record has. Any other may have speech.
    pub speech_types: &'static [&'static str],
    pub tool_types: &'static [&'static str],
    pub silent_types: &'static [&'static str],
}

impl Format {
    pub const EMPTY: Self = Self {
        entries_of: |_| Vec::new(),
        conversation_entered: |_| None,
        speech_keys: &[],
        metadata_keys: &[],
        speech_types: &[],
        tool_types: &[],
        silent_types: &[],
    };
}

impl Transcript {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

pub(crate) struct Record<'a> {
    pub value: Value,
    pub file: &'a Path,
    /// Where it starts in that file.
    pub offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogPage {
    pub entries: Vec<LogEntry>,
    pub next: u64,
    /// Of a page that was read backwards: where the entries before it end, if there are any.
    pub earlier: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    pub at: Option<Timestamp>,
    pub speaker: Speaker,
    pub text: String,
    /// Pairs a tool's call with its result.
    pub call: Option<String>,
    pub failed: bool,
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Agent,
    Tool,
    ToolResult,
    Note,
}

impl Speaker {
    pub(crate) fn says(self, text: impl Into<String>) -> LogEntry {
        LogEntry { at: None, speaker: self, text: text.into(), call: None, failed: false, patch: None }
    }
}

impl Log {
    pub(crate) fn new(files: Vec<PathBuf>, format: &'static Format) -> Self {
        Self { files, format }
    }

    pub fn transcripts(self) -> impl Iterator<Item = Transcript> {
        self.files.into_iter().map(move |path| Transcript { path, format: self.format })
    }

    /// A bounded piece, from a position that an earlier page gave.
    pub fn after(&self, from: u64) -> io::Result<LogPage> {
        let mut page = LogPage { next: from, ..LogPage::default() };
        let files = self.placed_files()?;
        let holds_it = |place: &usize| from < files[*place].2 || place + 1 == files.len();
        let Some(place) = (0..files.len()).find(holds_it) else { return Ok(page) };
        let (file, start, end) = files[place];
        let each = |offset, record: Option<Value>| page.entries.extend(self.entries(record, file, offset));
        let next = start + jsonl::read_with_offsets(file, from - start, jsonl::PAGE, each)?;
        // A cut line at the end of an earlier file will never be finished.
        page.next = if next == from && place + 1 < files.len() { end } else { next };
        Ok(page)
    }

    /// All the entries of one conversation. A journal also has those that the session was in before.
    pub fn each_in(&self, conversation: &ConversationId, mut each: impl FnMut(LogEntry)) -> io::Result<()> {
        let mut is_in_it = true;
        for (file, ..) in self.placed_files()? {
            let mut take = |offset, record: Option<Value>| {
                if let Some(entered) = record.as_ref().and_then(self.format.conversation_entered) {
                    is_in_it = entered == conversation.0;
                } else if is_in_it {
                    self.entries(record, file, offset).into_iter().for_each(&mut each);
                }
            };
            let mut from = 0;
            loop {
                let next = jsonl::read_with_offsets(file, from, jsonl::PAGE, &mut take)?;
                if std::mem::replace(&mut from, next) == next {
                    break;
                }
            }
        }
        Ok(())
    }

    /// About `count` entries that end at a position, or at the end of the log. A record's entries stay together.
    pub fn before(&self, end: Option<u64>, count: usize) -> io::Result<LogPage> {
        let (mut newest_first, mut page_start, mut earlier) = (Vec::new(), None, None);
        let mut page_end = None;
        let next = self.backwards(end.unwrap_or(u64::MAX), |start, end, entries| {
            let size = *page_end.get_or_insert(end) - end;
            if newest_first.len() >= count || size > LONGEST_PAGE_BACK {
                earlier = Some(page_start.unwrap_or(end));
                return ControlFlow::Break(());
            }
            page_start = Some(start);
            newest_first.extend(entries.into_iter().rev());
            ControlFlow::Continue(())
        })?;
        newest_first.reverse();
        Ok(LogPage { entries: newest_first, next, earlier })
    }

    /// Whether this text is part of the newest replies before a position. Agents differ in how they space them.
    pub fn has_recent_reply(&self, text: &str, end: u64) -> io::Result<bool> {
        let mut newest_first = Vec::new();
        self.backwards(end, |start, _, entries| {
            let replies = entries.into_iter().rev().filter(|entry| entry.speaker == Speaker::Agent);
            newest_first.extend(replies.map(|entry| entry.text));
            let reach = if newest_first.is_empty() { LONGEST_PAGE_BACK } else { RECENT_BYTES };
            match newest_first.len() >= RECENT_REPLIES || end - start > reach {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        let saved: String = newest_first.iter().rev().flat_map(|reply| reply.split_whitespace()).collect();
        Ok(saved.contains(&String::from_iter(text.split_whitespace())))
    }

    /// Shows the start, the end and the entries of each record that has any. Returns where the whole records end.
    fn backwards(
        &self,
        end: u64,
        mut each: impl FnMut(u64, u64, Vec<LogEntry>) -> ControlFlow<()>,
    ) -> io::Result<u64> {
        let (files, mut flow) = (self.placed_files()?, ControlFlow::Continue(()));
        let whole = files.last().map_or(0, |(_, _, length)| *length);
        let mut next = end.min(whole);
        for (file, base, file_end) in files.into_iter().rev().filter(|(_, base, _)| *base < end) {
            jsonl_search::lines_backwards(file, end.min(file_end) - base, |offset, line| {
                let (start, record) = (base + offset, jsonl::record(line));
                let line_end = start + line.len() as u64;
                if line_end == whole && record.is_none() {
                    next = start;
                }
                let entries = self.entries(record, file, offset);
                if !entries.is_empty() {
                    flow = each(start, line_end, entries);
                }
                flow
            })?;
            if flow.is_break() {
                break;
            }
        }
        Ok(next)
    }

    /// A result with no text still tells that its call is over.
    fn entries(&self, record: Option<Value>, file: &Path, offset: u64) -> Vec<LogEntry> {
        let mut entries =
            record.map_or(Vec::new(), |value| (self.format.entries_of)(Record { value, file, offset }));
        for output in
            entries.iter_mut().filter(|it| matches!(it.speaker, Speaker::ToolResult | Speaker::Note))
        {
            output.text = dogwatch_core::plain_text(&output.text);
        }
        entries.retain(|entry| !entry.text.is_empty() || entry.call.is_some());
        entries
    }

    /// Those that exist, each with its first position and the one after its last.
    fn placed_files(&self) -> io::Result<Vec<(&Path, u64, u64)>> {
        let (mut placed, mut start) = (Vec::new(), 0);
        for file in &self.files {
            let length = match file.metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                metadata => metadata?.len(),
            };
            placed.push((file.as_path(), start, start + length));
            start += length;
        }
        Ok(placed)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Each record has an entry of the agent's for each of its `say`.
    fn log_of(folder: &Path, contents: &[&str]) -> Log {
        let write = |(text, number): (&&str, u32)| {
            let file = folder.join(number.to_string());
            std::fs::write(&file, text).unwrap();
            file
        };
        fn entries_of(record: Record<'_>) -> Vec<LogEntry> {
            let texts = record.value["say"].as_array().into_iter().flatten();
            texts.map(|text| Speaker::Agent.says(text.as_str().unwrap())).collect()
        }
        Log::new(contents.iter().zip(0..).map(write).collect(), &Format { entries_of, ..Format::EMPTY })
    }

    fn words(page: &LogPage) -> String {
        page.entries.iter().map(|entry| &entry.text[..1]).collect()
    }

    #[test]
    fn pages_backwards_hold_every_entry_once_and_the_newest_goes_on_forwards() {
        let folder = tempfile::tempdir().unwrap();
        let long =
            format!("\n{{\"say\":[\"{}\"]}}\n{{}}\n{{\"say\":[\"f\"]}}\n{{\"say\":", "e".repeat(3 << 20));
        let first = "{}\n{\"say\":[\"a\"]}\nbroken\n\0\0{\"say\":[\"b\",\"c\"]}\n{\"say\":[\"d\"]}\n{\"cut";
        let log = log_of(folder.path(), &[first, &long]);
        for (count, expected) in [(1, "f e d bc a"), (2, "ef bcd a"), (6, "abcdef"), (1000, "abcdef")] {
            let mut pages = vec![log.before(None, count).unwrap()];
            while let Some(earlier) = pages.last().unwrap().earlier {
                pages.push(log.before(Some(earlier), count).unwrap());
            }
            assert_eq!(Vec::from_iter(pages.iter().map(words)).join(" "), expected);
        }

        let none = log.before(None, 0).unwrap();
        assert_eq!((words(&none), words(&log.before(none.earlier, 1).unwrap())), ("".into(), "f".into()));
        let mut last = std::fs::File::options().append(true).open(folder.path().join("1")).unwrap();
        last.write_all(b"[\"g\"]}\n").unwrap();
        assert_eq!(words(&log.after(none.next).unwrap()), "g");
    }

    #[test]
    fn a_streamed_text_is_known_again_only_once_it_is_saved() {
        let folder = tempfile::tempdir().unwrap();
        let (first, second) = ("{\"say\":[\"One two.\"]}\n", "{\"say\":[\"Three\"]}\n{}\n");
        let log = log_of(folder.path(), &[first, second]);
        let has = |text, end: usize| log.has_recent_reply(text, end as u64).unwrap();
        assert!(has("One", first.len()) && !has("One two.\n\nThr", first.len()));
        assert!(has("One two.\n\nThr", first.len() + second.len()));
    }
}
