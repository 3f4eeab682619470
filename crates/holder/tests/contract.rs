//! Framing, and the files and messages of version 1. Holders of that version may run for months, so
//! the fixtures are never edited: a later version gets a folder of its own.

use std::fs;

use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::protocol::{
    Decoder, Frame, FromHolder, LARGEST_FRAME, ToHolder, encode_bytes, encode_message,
};
use dogwatch_holder::spool::{Mark, Reader};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn version_1() -> RunFolder {
    RunFolder::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version-1"))
}

fn lines(name: &str) -> Vec<String> {
    fs::read_to_string(version_1().path().join(name)).unwrap().lines().map(str::to_owned).collect()
}

fn frame(kind: u8, body: &str) -> Vec<u8> {
    [&[kind, 0, 0, 0, body.len().try_into().unwrap()], body.as_bytes()].concat()
}

/// The value still says all that the line did. It may say more.
fn assert_keeps(value: &impl Serialize, line: &str) {
    let now = serde_json::to_value(value).unwrap();
    for (field, then) in serde_json::from_str::<Value>(line).unwrap().as_object().unwrap() {
        assert_eq!(now.get(field), Some(then), "{field} of {line}");
    }
}

fn assert_messages_keep<M: Serialize + DeserializeOwned>(name: &str) {
    let mut decoder = Decoder::default();
    for line in lines(name) {
        decoder.push(&frame(0, &line));
        let Ok(Some(Frame::Message(message))) = decoder.pop::<M>() else { panic!("can't decode {line}") };
        assert_keeps(&message, &line);
    }
}

#[test]
fn messages_of_version_1_keep_their_meaning() {
    assert_messages_keep::<ToHolder>("to-holder.jsonl");
    assert_messages_keep::<FromHolder>("from-holder.jsonl");
    assert_eq!(encode_message(&FromHolder::Noted), frame(0, r#"{"type":"noted"}"#));
    assert_eq!(encode_bytes(b"keys"), frame(1, "keys"));
}

#[test]
fn a_run_folder_of_version_1_keeps_its_meaning() {
    let folder = version_1();
    assert_keeps(&folder.launch().unwrap(), &lines("launch.json")[0]);
    assert_keeps(&folder.claim().unwrap(), &lines("holder.json")[0]);
    let (records, lines) = (Reader::new(&folder).read(Mark::default()).unwrap().records, lines("spool.1"));
    assert_eq!(records.len(), lines.len());
    records.iter().zip(&lines).for_each(|(record, line)| assert_keeps(record, line));
}

#[test]
fn frames_survive_any_cut_and_what_is_unknown_is_passed_over() {
    let newer = [frame(9, "?"), frame(0, "not json"), frame(0, r#"{"type":"new"}"#)];
    let stream = [newer.concat(), frame(0, r#"{"type":"continue","new":1}"#), frame(1, "keys")].concat();
    let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
    for byte in stream {
        decoder.push(&[byte]);
        frames.extend(decoder.pop().unwrap());
    }
    let messages = [ToHolder::Unknown, ToHolder::Continue].map(Frame::Message);
    assert_eq!(frames, [&messages[..], &[Frame::Bytes(b"keys".to_vec())]].concat());
}

#[test]
fn an_oversized_frame_is_refused_before_its_body_comes() {
    let mut decoder = Decoder::default();
    decoder.push(&[1]);
    decoder.push(&u32::try_from(LARGEST_FRAME + 1).unwrap().to_be_bytes());
    assert!(decoder.pop::<ToHolder>().is_err());
}
