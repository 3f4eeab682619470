//! `search` over sessions and other conversations, and the parts of a conversation that `logs` prints.

use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::sessions::past_sessions::{HOUR, prompt, reply, transcript};
use crate::support::teams::{in_background, said, words};
use crate::support::*;

const OLD: &str = "claude:00000000-0000-4000-8000-000000000002";

/// The first field of each line.
fn whose(listing: &str) -> Vec<&str> {
    listing.lines().filter_map(|line| Some(line.split_once('\t')?.0)).collect()
}

scripted!(a_search_covers_sessions_and_for_a_person_other_conversations, |dog| {
    transcript(dog, 1, HOUR, &[&prompt(dog, HOUR), &reply("a found Walrus \x1b[2J", HOUR)]);
    let ago = 2400 * HOUR;
    transcript(dog, 2, ago, &[&prompt(dog, ago), &reply("an old walrus", ago)]);
    assert_eq!(whose(&dog.ok(&["search", "old", "walrus"])), [OLD]);
    assert!(!dog.state().join("dogwatch.db").exists());

    dog.start_scripted(S, &[]);
    dog.ask(S, "WALRUS");
    dog.ok(&["stop", S]);
    let found = |flags: &[&str]| whose(&dog.ok(&[&["search", "walrus"], flags].concat())).join(" ");
    assert_eq!(found(&[]), format!("s s work-0001 {OLD}"));
    assert_eq!(found(&["--since", "2h"]), "s s work-0001");
    assert_eq!(found(&["--session", "work-0001"]), "work-0001");
    assert_eq!(found(&["--case-sensitive"]), OLD);
    assert_fits(
        &dog.json(&["search", "old walrus"])["matches"][0],
        json!({"session": null, "cwd": dog.sandbox.work(), "speaker": "agent", "snippet": "an old walrus", "range": [3, 13]}),
    );
    assert_eq!(whose(&said(dog.inside(S, &["search", "walrus"]).output()).1), ["s", "s", "work-0001"]);
    let shown = dog.sh(".", "NO_COLOR=1 script -qec 'dogwatch search walrus' /dev/null");
    assert_has(&shown, "agent  a found Walrus \\u{1b}[2J\r\n");
    assert_has(&shown, "no session\r\n");

    let outcome = |args: &[&str]| said(dog.command(&[&["search"], args].concat()).output());
    assert_has(&outcome(&["walrus", "-n", "3"]).1, "there are more than these 3");
    assert!(!outcome(&["walrus", "-n", "4"]).1.contains("more"));
    assert_eq!(outcome(&["end_turn"]).0, 1);
    for wrong in [&[" "][..], &[&"x".repeat(1001)], &["x", "-n", "0"], &["x", "--session", "nobody"]] {
        assert_eq!(outcome(wrong).0, 2, "{wrong:?}");
    }
    transcript(dog, 3, ago, &[&"walrus, but no JSON"]);
    let (code, words) = outcome(&["walrus"]);
    assert_eq!((code, whose(&words).len()), (0, 4));
    assert_has(&words, "000000000003.jsonl: it is damaged");

    dog.configure("[watch]\ndiscover = false");
    assert_eq!(found(&[]), "s s work-0001");
});

scripted!(logs_start_at_a_count_or_a_time_and_follow_from_there, |dog| {
    let turns = (0..2500).rev().map(|minutes| reply(&format!("{minutes}m"), HOUR * minutes / 60).to_string());
    transcript(dog, 1, HOUR, &[&prompt(dog, 50 * HOUR), &Vec::from_iter(turns).join("\n")]);
    dog.start_scripted(S, &[]);
    let replies = |flags: &[&str]| {
        let log = dog.ok(&[&["logs", "work-0001"], flags].concat());
        (log.matches('●').count(), log.lines().next().unwrap_or_default().to_owned())
    };
    assert_eq!(replies(&["--tail", "2100"]), (2100, "● 2099m".into()));
    assert_eq!(replies(&["--tail", "9999"]), (2500, "> go".into()));
    assert_eq!(replies(&["--tail", "0"]), (0, String::new()));
    let time_of = |entry: &str| serde_json::from_str::<serde_json::Value>(entry).unwrap()["at"].take();
    let since = time_of(dog.ok(&["logs", "work-0001", "-n", "450", "--json"]).lines().next().unwrap());
    assert_eq!(replies(&["--since", words(&since)]), (450, "● 449m".into()));
    assert_eq!(replies(&["--since", "10h", "--tail", "2"]), (2, "● 1m".into()));

    dog.ask(S, "one");
    let mut follower = in_background(dog.command(&["logs", S, "-f", "--tail", "1", "--since", "1h"]));
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut lines = lines.filter(|line| !line.is_empty());
    assert_eq!(lines.next().unwrap(), "● done: one");
    dog.ask(S, "two");
    assert_eq!(Vec::from_iter(lines.take(2)), ["> two", "● done: two"]);
    follower.kill().and_then(|()| follower.wait()).unwrap();
});
