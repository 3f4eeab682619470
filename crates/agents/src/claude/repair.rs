//! Making a copy of a transcript that resumes whole, where the transcript itself wouldn't.
//!
//! Each record names its parent, and a resume loads the chain that leads to the newest one. Claude never repeats
//! a write that failed, so after a full disk a parent is missing, and all before that gap is left out in silence.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use dogwatch_core::ConversationId;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::records::jsonl;

const NOTE: &str = "[dogwatch] A part of this conversation is missing here: it could not be saved, most likely \
    because the disk was full. It may have held prompts, your replies, and tool calls that took effect. Check the \
    state of the work before you rely on it or do it again.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    uuid: Option<String>,
    parent_uuid: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    timestamp: Option<String>,
    cwd: Option<String>,
    version: Option<String>,
}

/// A record of the conversation, and where its line starts.
struct Link {
    uuid: String,
    parent: Option<String>,
    offset: usize,
}

#[derive(Default)]
struct Chain {
    links: Vec<Link>,
    /// A line after the last link is cut short.
    ends_torn: bool,
}

/// The transcript with a note to the model in place of each missing parent, or `None` if it has no gap.
///
/// A gap at the very end leaves no parent missing, so that takes the caller's word that a turn `has_unsaved_end`.
pub fn copy(path: &Path, conversation: &ConversationId, has_unsaved_end: bool) -> io::Result<Option<String>> {
    let Some(chain) = Chain::read(path)? else { return Ok(None) };
    let (gaps, last) = (chain.gaps(), chain.links.last().filter(|_| has_unsaved_end && chain.ends_torn));
    if gaps.is_empty() && last.is_none() {
        return Ok(None);
    }
    let bytes = fs::read(path)?;
    let note = |uuid: Option<&str>, parent: Option<&Link>, neighbour: &Link| {
        let line = bytes.get(neighbour.offset..).and_then(|rest| rest.split(|&byte| byte == b'\n').next());
        let head = line.and_then(head_of);
        let (at, cwd, version) = head.map(|it| (it.timestamp, it.cwd, it.version)).unwrap_or_default();
        let record = json!({
            "parentUuid": parent.map(|parent| &parent.uuid),
            "uuid": uuid.map_or_else(|| Uuid::new_v4().to_string(), str::to_owned),
            "timestamp": at.filter(|_| uuid.is_some()).unwrap_or_else(|| format!("{:.3}", Timestamp::now())),
            "type": "user",
            "isMeta": true,
            "isSidechain": false,
            "message": {"role": "user", "content": NOTE},
            "sessionId": conversation,
            "cwd": cwd,
            "version": version,
        });
        if uuid.is_some() {
            return format!("\n{record}\n");
        }
        // Claude can leave out a note that ends the conversation, so it gets the reply that Claude gives a cut turn.
        let mut filler = record.clone();
        (filler["parentUuid"], filler["uuid"]) = (record["uuid"].clone(), json!(Uuid::new_v4().to_string()));
        (filler["type"], filler["isMeta"]) = (json!("assistant"), json!(false));
        filler["message"] = json!({
            "id": filler["uuid"],
            "type": "message",
            "role": "assistant",
            "model": "<synthetic>",
            "stop_reason": "stop_sequence",
            "content": [{"type": "text", "text": "No response requested."}],
            "usage": {"input_tokens": 0, "output_tokens": 0},
        });
        format!("\n{record}\n{filler}\n")
    };
    let (mut repaired, mut copied) = (String::new(), 0);
    for place in gaps {
        let (orphan, before) = (&chain.links[place], place.checked_sub(1).map(|it| &chain.links[it]));
        repaired += &String::from_utf8_lossy(bytes.get(copied..orphan.offset).unwrap_or_default());
        repaired += &note(orphan.parent.as_deref(), before, orphan);
        copied = orphan.offset;
    }
    repaired += &String::from_utf8_lossy(bytes.get(copied..).unwrap_or_default());
    repaired.extend(last.map(|last| note(None, Some(last), last)));
    Ok(Some(repaired))
}

impl Chain {
    /// `None` if a line is too long to read, since that could be the very parent that seems to be missing.
    fn read(path: &Path) -> io::Result<Option<Self>> {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (mut chain, mut offset, mut line) = (Self::default(), 0, Vec::new());
        loop {
            line.clear();
            let size = reader.by_ref().take(jsonl::LONGEST_LINE).read_until(b'\n', &mut line)?;
            if size == 0 || size as u64 == jsonl::LONGEST_LINE {
                return Ok((size == 0).then_some(chain));
            }
            match head_of(&line) {
                Some(Head { uuid: Some(uuid), parent_uuid: parent, is_sidechain: false, .. })
                    if memchr::memmem::find(&line, b"\"parentUuid\"").is_some() =>
                {
                    chain.links.push(Link { uuid, parent, offset });
                    chain.ends_torn = false;
                }
                Some(_) => {}
                None => chain.ends_torn |= !jsonl::text_of(&line).is_empty(),
            }
            offset += size;
        }
    }

    /// The places of the links without their parent, in order. Only those count that lead to the newest link,
    /// and a compaction starts a new chain.
    fn gaps(&self) -> Vec<usize> {
        let mut unvisited: HashMap<&str, Option<usize>> =
            self.links.iter().enumerate().map(|(place, link)| (link.uuid.as_str(), Some(place))).collect();
        let (mut gaps, mut next) = (Vec::new(), self.links.len().checked_sub(1));
        while let Some((place, parent)) =
            next.and_then(|place| Some((place, self.links[place].parent.as_deref()?)))
        {
            next = match unvisited.insert(parent, None) {
                Some(known) => known,
                // What was written last before it is the nearest that survives.
                None => {
                    gaps.push(place);
                    place.checked_sub(1)
                }
            };
        }
        gaps.sort_unstable();
        gaps
    }
}

fn head_of(line: &[u8]) -> Option<Head> {
    serde_json::from_slice(jsonl::text_of(line)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a record: `b<a` is `b` with the parent `a`, `~` is half a line, and `!` marks a note.
    fn repaired(words: &str, has_unsaved_end: bool) -> Option<String> {
        let line = |word: &str| match word.split_once('<') {
            _ if word == "~" => r#"{"parentUuid":"a"#.to_owned(),
            Some((uuid, parent)) => json!({"uuid": uuid, "parentUuid": parent}).to_string(),
            None => json!({"uuid": word, "parentUuid": null}).to_string(),
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, words.split(' ').map(line).collect::<Vec<_>>().join("\n")).unwrap();
        let text = copy(file.path(), &ConversationId("c".into()), has_unsaved_end).unwrap()?;
        let word = |record: serde_json::Value| {
            if record["type"] == "assistant" {
                return "filler".to_owned();
            }
            let uuid = record["uuid"].as_str().filter(|uuid| uuid.len() == 1).unwrap_or_default();
            let parent = record["parentUuid"].as_str().map(|it| format!("<{it}")).unwrap_or_default();
            format!("{}{uuid}{parent}", if record["isMeta"] == true { "!" } else { "" })
        };
        Some(
            text.lines()
                .filter_map(|line| jsonl::record(line.as_bytes()))
                .map(word)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn each_gap_on_the_way_to_the_newest_record_is_bridged_by_a_note() {
        assert_eq!(repaired("a b<a ~ c<x d<c e<y", false).unwrap(), "a b<a !x<b c<x d<c !y<d e<y");
        assert_eq!(repaired("b<x c<b", false).unwrap(), "!x b<x c<b");
        assert_eq!(repaired("a b<a ~", true).unwrap(), "a b<a !<b filler");
    }

    #[test]
    fn a_transcript_that_resumes_whole_is_left_alone() {
        for words in ["a b<a ~", "a ~ b<a", "a b<x c<a", "a b<x c d<c", "b<a a c<b", "a<b b<a"] {
            assert_eq!(repaired(words, false), None, "{words}");
        }
        assert_eq!(repaired("a ~ b<a", true), None);
    }
}
