//! Transcripts that no process has, however they are damaged.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use dogwatch_testkit::eventually;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::*;

pub const HOUR: Duration = Duration::from_hours(1);

pub fn prompt(dog: &Dog, ago: Duration) -> Value {
    let message = json!({"role": "user", "content": "go"});
    json!({"type": "user", "cwd": dog.sandbox.work(), "timestamp": Timestamp::now() - ago, "message": message})
}

pub fn reply(id: &str, ago: Duration) -> Value {
    let (content, usage) =
        (json!([{"type": "text", "text": id}]), json!({"input_tokens": 10, "output_tokens": 1}));
    let message = json!({"id": id, "content": content, "stop_reason": "end_turn", "usage": usage});
    json!({"type": "assistant", "sessionId": "own", "timestamp": Timestamp::now() - ago, "message": message})
}

/// Its session will be named `work-NNNN`.
pub fn transcript(dog: &Dog, number: u32, ago: Duration, lines: &[&dyn ToString]) -> PathBuf {
    let path = format!(".claude/projects/p/00000000-0000-4000-8000-{number:012}.jsonl");
    let text = lines.iter().map(|line| line.to_string()).collect::<Vec<_>>().join("\n");
    let path = dog.sandbox.write(dog.sandbox.home().join(path), text);
    std::fs::File::open(&path).unwrap().set_modified(SystemTime::now() - ago).unwrap();
    path
}

fn states(listing: &Value) -> Vec<String> {
    let state = |session: &Value| {
        format!("{} {}", &session["name"].as_str().unwrap()[5..], session["state"].as_str().unwrap())
    };
    let mut states: Vec<String> = listing.as_array().unwrap().iter().map(state).collect();
    states.sort();
    states
}

scripted!(lines_that_are_cut_invalid_huge_or_unknown_never_stop_a_scan, |dog| {
    let huge = json!({"type": "user", "message": {"content": [{"type": "tool_result", "content": "x".repeat(40 << 20)}]}});
    let (asked, answered) = (prompt(dog, HOUR), reply("done", HOUR));
    let unknown = json!({"type": "of-a-later-version", "cwd": 7, "message": []});
    transcript(
        dog,
        1,
        HOUR,
        &[&"\u{feff}not json", &huge, &unknown, &asked, &"\0\0", &answered, &unknown, &r#"{"type":"us"#],
    );
    transcript(dog, 2, HOUR, &[&asked, &answered, &asked, &huge, &"[1,", &""]);
    transcript(dog, 3, HOUR, &[&""]);
    transcript(dog, 4, HOUR, &[&unknown, &"\u{1b}[2J"]);
    std::fs::create_dir(
        transcript(dog, 5, HOUR, &[&asked]).with_file_name("00000000-0000-4000-8000-000000000006.jsonl"),
    )
    .unwrap();
    for (name, entry) in [("1.json", "{"), ("2.json", r#"{"pid":2,"sessionId":"../../x"}"#), ("3.json", "")] {
        dog.sandbox.write(dog.sandbox.home().join(".claude/sessions").join(name), entry);
    }
    dog.ok(&["daemon", "start"]);
    assert_eq!(states(&dog.json(&["ls", "--all"])), ["0001 stopped", "0002 dead", "0005 dead"]);
    assert_eq!(dog.json(&["digest", "--session", "work-0001"])[0]["last_reply"], "done");
    eventually("the count", || (dog.show("work-0002")["usage"]["input_tokens"] == 10).then_some(()));
});

scripted!(only_recent_deaths_are_listed_and_none_needs_a_person, |dog| {
    let (asked, left) = (prompt(dog, HOUR), json!({"type": "cost-state", "totalCostUSD": 0}));
    transcript(dog, 1, HOUR, &[&asked]);
    transcript(dog, 2, 48 * HOUR, &[&prompt(dog, 48 * HOUR)]);
    transcript(dog, 3, HOUR, &[&asked, &left]);
    transcript(dog, 4, 2400 * HOUR, &[&asked]);
    transcript(dog, 5, Duration::ZERO, &[&asked]);
    dog.configure("[watch]\ndiscover = false");
    dog.ok(&["daemon", "start"]);
    assert_eq!(dog.json(&["ls", "--all"]), json!([]));

    dog.configure("[recovery]\nresume_found = 'on'");
    transcript(dog, 5, Duration::ZERO, &[&asked]);
    dog.event(json!({"session": "work-0005", "state": "detecting", "reason": "no_evidence"}));
    dog.event(json!({"session": "work-0002", "kind": "skipped", "reason": "outside_window"}));
    dog.wait("work-0005", "dead");
    assert_eq!(states(&dog.json(&["ls"])), ["0001 dead", "0005 dead"]);
    assert_eq!(states(&dog.json(&["ls", "--all"])), ["0001 dead", "0002 dead", "0003 stopped", "0005 dead"]);
    assert_has(&dog.ok(&["ls"]), "1h00m");
    assert_eq!(dog.json(&["inbox"]), json!([]));

    dog.ok(&["rm", "work-0001"]);
    dog.ok(&["daemon", "restart"]);
    assert_eq!(states(&dog.json(&["ls"])), ["0005 dead"]);
});

scripted!(past_usage_is_counted_once_on_the_day_that_it_was_used, |dog| {
    let (first, second) = (reply("first", 48 * HOUR), reply("second", HOUR));
    let total = |dollars: f64| json!({"type": "cost-state", "totalCostUSD": dollars});
    let asked = prompt(dog, 48 * HOUR);
    let path = transcript(
        dog,
        1,
        HOUR,
        &[&asked, &first, &first, &total(1.0), &total(1.0), &asked, &second, &total(1.5)],
    );
    dog.sandbox
        .write(path.with_extension("").join("subagents/agent-1.jsonl"), reply("inner", HOUR).to_string());
    let mut copy = first.clone();
    copy["requestSessionId"] = "source".into();
    transcript(dog, 2, HOUR, &[&asked, &copy, &asked, &reply("forked", HOUR), &total(1.25)]);
    dog.ok(&["daemon", "start"]);
    let days = || dog.json(&["usage"]).as_array().unwrap().clone();
    eventually("the counts", || (days().len() == 3).then_some(()));
    dog.ok(&["daemon", "restart"]);

    let day = |ago| jiff::tz::TimeZone::system().to_datetime(Timestamp::now() - ago).date();
    let expected = [
        (48 * HOUR, "work-0001", 10, json!(1.0)),
        (HOUR, "work-0001", 20, json!(0.5)),
        (HOUR, "work-0002", 10, json!(null)),
    ];
    assert_eq!(days().len(), expected.len());
    for (used, (ago, session, tokens, cost)) in days().iter().zip(expected) {
        assert_fits(used, json!({"session": session, "input_tokens": tokens, "cost_usd": cost}));
        assert!([day(ago), day(ago + HOUR)].iter().any(|day| used["day"] == day.to_string()));
    }
    assert_eq!(
        dog.show("work-0001")["usage"],
        json!({"input_tokens": 30, "output_tokens": 3, "cost_usd": 1.5})
    );
});
