use std::fs;
use std::path::Path;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::log::Format;
use crate::relay::journal;

const ALL: Search<'_> =
    Search { text: "", is_case_sensitive: false, with_tools: false, since: None, limit: 1000 };

fn second(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn written(
    path: &Path,
    format: &'static Format,
    lines: impl IntoIterator<Item = impl ToString>,
) -> Transcript {
    fs::write(path, String::from_iter(lines.into_iter().map(|line| line.to_string() + "\n"))).unwrap();
    Transcript { path: path.to_owned(), format }
}

fn reply(at: i64, text: &str) -> Value {
    json!({"at": second(at), "type": "reply", "text": text})
}

fn snippets(search: Search<'_>, transcripts: &[Transcript]) -> Vec<String> {
    search.run(transcripts).matches.into_iter().map(|found| found.snippet.text).collect()
}

/// Each character as it is, or as `\uXXXX`.
fn spelled(text: &str, escapes: &[bool]) -> String {
    let spell = |(letter, &is_escaped): (char, &bool)| match letter {
        _ if is_escaped => letter.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04X}")).collect(),
        '/' => r"\/".to_owned(),
        _ => json!(letter).to_string().strip_prefix('"').unwrap().strip_suffix('"').unwrap().to_owned(),
    };
    text.chars().zip(escapes.iter().cycle()).map(spell).collect()
}

proptest! {
    #[test]
    fn any_part_of_a_reply_is_found_in_the_other_case_however_it_is_spelled(
        parts in prop::array::uniform3("[a-cA-Cu:, \"\\\\/\n\téÉрРσςΣ日🐕𐐀]{1,40}"),
        length in 1..12usize,
        escapes in prop::collection::vec(prop::bool::weighted(0.1), 1..30),
    ) {
        let (file, said) = (tempfile::NamedTempFile::new().unwrap(), parts.concat());
        let line = format!(r#"{{"at": "{}", "text" : "{}", "type": "reply"}}"#, second(1), spelled(&said, &escapes));
        let transcripts = [written(file.path(), &journal::FORMAT, [line])];
        let part = String::from_iter(parts[1].chars().take(length));
        for text in [part.to_uppercase(), part.to_lowercase()] {
            let found = Search { text: &text, ..ALL }.run(&transcripts).matches;
            prop_assert_eq!(found.len(), 1, "{:?}", text);
            let Snippet { text: snippet, matched } = &found[0].snippet;
            prop_assert_eq!(snippet[matched.clone()].to_uppercase(), part.to_uppercase());
            let exact = Search { text: &text, is_case_sensitive: true, ..ALL }.run(&transcripts).matches;
            prop_assert_eq!(exact.len(), usize::from(said.contains(&text)));
        }
    }
}

#[test]
fn the_newest_come_first_whatever_the_files_own_times_are() {
    let folder = tempfile::tempdir().unwrap();
    let padding = " ".repeat(1000);
    let transcripts = [0, 1, 2].map(|file| {
        let replies =
            (0..300).map(|turn| 3 * turn + file).map(|at| reply(at * 600, &format!("{at} word{padding}")));
        written(&folder.path().join(file.to_string()), &journal::FORMAT, replies)
    });
    let turns = |search: Search<'_>| {
        let Findings { matches, has_more, .. } = search.run(&transcripts);
        (Vec::from_iter(matches.iter().map(|it| it.at.unwrap().as_second() / 600)), has_more)
    };
    for limit in [1, 2, 200, 899, 900] {
        let expected = (0..900).rev().take(limit).collect();
        assert_eq!(turns(Search { text: "WORD", limit, ..ALL }), (expected, limit < 900));
    }
    let since = Some(second(897 * 600));
    assert_eq!(turns(Search { text: "word", since, ..ALL }), (vec![899, 898, 897], false));
}

#[test]
fn keys_and_metadata_never_match_and_tools_only_on_request() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let record = |kind: &str, content: Value| json!({"type": kind, "cwd": "/code/parser", "timestamp": second(1), "message": {"content": content}});
    let output = "10%\r\x1b[1;31merr\x1b[0m\x1b[Kor\x1b[0m: no parser";
    let lines = [
        record("user", json!("mend the \"type\":\"tool_result\" of the parser")),
        record("assistant", json!([{"type": "tool_use", "name": "Grep", "input": {"pattern": "fn parser"}}])),
        record("user", json!([{"type": "tool_result", "content": output}])),
        record("assistant", json!([{"type": "text", "text": "mended"}])),
    ];
    let transcripts = [written(file.path(), &crate::claude::log::FORMAT, lines)];
    let count = |text, with_tools| snippets(Search { text, with_tools, ..ALL }, &transcripts).len();
    assert_eq!([count("parser", false), count("parser", true), count("mend", false)], [1, 3, 2]);
    for text in ["cwd", "/code", "assistant", "pattern", "content", "1970", "31m", "10%"] {
        assert_eq!(count(text, true), 0, "{text}");
    }
    assert_eq!(
        snippets(Search { text: "Error: no", with_tools: true, ..ALL }, &transcripts),
        ["error: no parser"]
    );
}

#[test]
fn damage_is_told_and_costs_only_itself() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    let huge = format!(r#"{{"type":"tool_result","text":"{}"}}"#, "x".repeat(jsonl::LONGEST_LINE as usize));
    let cut = r#"{"type":"reply","text":"word thr"#.to_owned();
    let lines =
        [reply(1, "word one").to_string(), huge, cut.clone(), format!("\0\0{}", reply(2, "word two"))];
    let transcripts = [
        written(&at("cut"), &journal::FORMAT, lines),
        written(&at("garbage"), &journal::FORMAT, ["\x7fELF"]),
        Transcript { path: folder.path().to_owned(), format: &journal::FORMAT },
        Transcript { path: at("gone"), format: &journal::FORMAT },
        Transcript { path: at("growing"), format: &journal::FORMAT },
    ];
    fs::write(at("growing"), cut).unwrap();
    let Findings { matches, faults, .. } = Search { text: "word", ..ALL }.run(&transcripts);
    assert_eq!(Vec::from_iter(matches.iter().map(|it| &it.snippet.text)), ["word two", "word one"]);
    assert_eq!(Vec::from_iter(faults.into_keys()), [0, 1, 2]);
}
