//! What every relay says and writes, as the daemon reads it. `version-1` is what the first release's relays did.

use dogwatch_agents::relay::journal::{self, Journal};
use dogwatch_agents::relay::{self, RelayArgs, RelayFollower};
use dogwatch_agents::{Follower, Instruction, View};
use dogwatch_core::{Answer, Fact};
use dogwatch_holder::record::{Entry, Record};
use proptest::prelude::*;
use serde_json::Value;

const SAID: &str = include_str!("version-1/said.jsonl");
const JOURNAL: &str = include_str!("version-1/journal.jsonl");

fn handle(follower: &mut dyn Follower, entries: impl IntoIterator<Item = Entry>) -> Vec<Fact> {
    entries
        .into_iter()
        .zip(1..)
        .flat_map(|(entry, seq)| follower.handle(&Record { seq, at: 0, entry }))
        .collect()
}

fn read(said: &str, journal: &str) -> (Box<dyn Follower>, Vec<Fact>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let memory = RelayFollower::at_launch(Journal::from_its_end(file.path().into()));
    let mut follower = RelayFollower::<Journal>::from_memory(memory);
    std::fs::write(&file, journal).unwrap();
    let mut facts = handle(follower.as_mut(), said.lines().map(|line| Entry::Line { text: line.into() }));
    facts.extend(follower.read_history(&View::default()).into_iter().map(|(fact, _)| fact));
    let log = journal::log(file.path().to_owned());
    assert_eq!(log.before(None, usize::MAX).unwrap().entries, log.after(0).unwrap().entries);
    (follower, facts)
}

#[test]
fn the_lines_of_version_1_are_read_whole() {
    let facts: Vec<String> = read(SAID, JOURNAL).1.iter().map(|fact| format!("{fact:?}")).collect();
    insta::assert_snapshot!(facts.join("\n"));
}

#[test]
fn kinds_and_fields_of_a_later_relay_are_ignored() {
    let later = |lines: &str| lines.replace("}\n", ",\"later\":1}\n{\"type\":\"later\"}\n");
    assert_eq!(read(&later(SAID), &later(JOURNAL)).1, read(SAID, JOURNAL).1);
}

#[test]
fn an_answer_is_checked_against_its_request() {
    let (follower, _) = read(SAID.lines().find(|line| line.contains("git push")).unwrap(), "");
    let told = |key, text: &str| {
        follower.encode(Instruction::Answer { key, answer: &Answer::Text(text.into()) }, None)
    };
    assert_eq!(
        told("k", " 2").unwrap().text,
        "{\"answer\":{\"text\":\"No\"},\"key\":\"k\",\"type\":\"answer\"}\n"
    );
    assert!(told("k", "maybe").unwrap_err().contains(r#"1. "Yes", 2. "No""#) && told("other", "2").is_err());
}

#[test]
fn an_agent_that_sends_requests_and_reads_no_response_ends_its_run() {
    let folder = tempfile::tempdir().unwrap();
    let flood = r#"yes '{"jsonrpc":"2.0","id":1,"method":"unknown"}' | head -n 20000"#;
    let brief = RelayArgs {
        folder: folder.path().into(),
        journal: folder.path().join("journal.jsonl"),
        command: ["sh", "-c", flood].map(str::to_owned).into(),
        ..RelayArgs::default()
    };
    let acp = dogwatch_agents::driver("acp").unwrap().relay().unwrap();
    let error = relay::run(acp, &brief).unwrap_err().to_string();
    assert!(error.contains("stopped reading"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_line_costs_no_other_line(at: prop::sample::Index, junk in "[^\n]{0,8}") {
        let damaged = |lines: &str| format!("{}{junk}\n{lines}", &lines[..at.index(lines.find('}').unwrap() - 1)]);
        prop_assert_eq!(read(&damaged(SAID), &damaged(JOURNAL)).1, read(SAID, JOURNAL).1);
    }

    #[test]
    fn no_status_report_of_a_plain_program_causes_a_panic(report in "((state|kind|id|msg|é)?=?(blocked|clear|idle|V2g|\\PC)?:?){0,5}") {
        let setup = serde_json::from_str(r#"{"mode":"terminal","cwd":"/","args":[],"env":{}}"#).unwrap();
        let mut follower = dogwatch_agents::driver("command").unwrap().follow(&setup, Value::Null);
        let facts = handle(follower.as_mut(), [Entry::Status { report: report.clone() }]);
        prop_assert!(facts.is_empty() || report.contains("state="));
    }
}
