//! What is older than `history.keep` is forgotten, and all that a session needs to go on is not.

use dogwatch_testkit::eventually;
use serde_json::json;

use crate::sessions::past_sessions::{HOUR, prompt, transcript};
use crate::support::*;

scripted!(a_year_of_records_is_cut_down_and_the_session_still_resumes, |dog| {
    dog.start_scripted(S, &[]);
    dog.ask(S, "old");
    dog.ok(&["restart", S]);
    dog.ok(&["stop", S]);
    dog.ok(&["send", S, "still queued"]);
    let folder = dog.session_folder();
    let kept = transcript(dog, 1, 240 * HOUR, &[&prompt(dog, 240 * HOUR)]);
    dog.ok(&["daemon", "stop"]);
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    let age_everything = "UPDATE events SET at = at - 365 * 86400000;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
        INSERT INTO events (at, summary, event) SELECT 0, 'old', '{\"kind\":\"notice\"}' FROM n;
        UPDATE messages SET message = json_set(message, '$.changed_at', '2001-01-01T00:00:00.123456789Z');
        UPDATE sessions SET session = json_set(session, '$.status.since', '2001-01-01T00:00:00Z');";
    database.execute_batch(age_everything).unwrap();
    let last_seq = dog.events().pop().unwrap()["seq"].as_u64().unwrap();

    dog.ok(&["daemon", "start"]);
    eventually("the old run to go", || (!folder.join("1").exists()).then_some(()));
    assert!(dog.events().iter().all(|event| event["seq"].as_u64().unwrap() > last_seq));
    assert_eq!(
        (dog.statuses(S), dog.show("work-0001")["state"].clone()),
        (vec!["queued".into()], json!("dead"))
    );
    dog.configure("[history]\nkeep = '7d'");
    dog.event(json!({"session": "work-0001", "kind": "removed"}));
    assert!(
        kept.exists()
            && !files_in(folder.join("2")).iter().any(|file| file.to_string_lossy().contains("spool"))
    );

    dog.ok(&["resume", S]);
    dog.wait(S, "idle");
    assert_has(&dog.ok(&["logs", S]), "done: old");
    assert_eq!(
        (dog.statuses(S), dog.json(&["usage"]).as_array().unwrap().is_empty()),
        (vec!["answered".into()], false)
    );
    dog.configure("[history]\nkeep = '3m'");
    assert_has(&dog.fails(&["config", "check"]), "1 to 3650 days");
});
