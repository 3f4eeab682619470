//! Jobs that schedules add.

use dogwatch_testkit::eventually;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::*;

fn schedule(dog: &Dog, cron: &str, more: &str) -> String {
    let project = dog.sandbox.work();
    format!(
        "[schedules.deps]\ncron = '{cron}'\nproject = {project:?}\nagent = 'scripted'\nheadless = true\n\
         text = \"Update\\nfirst: echo $COLOUR >> colours\"\n{more}"
    )
}

/// Leaves the daemon stopped, as if it had last seen to the schedule that long ago.
fn be_down_for(dog: &Dog, hours: i64) {
    dog.ok(&["daemon", "stop"]);
    let since = (Timestamp::now() - SignedDuration::from_hours(hours)).as_millisecond();
    let database = rusqlite::Connection::open(dog.state().join("dogwatch.db")).unwrap();
    assert_eq!(database.execute("UPDATE schedules SET handled_until = ?1", [since]), Ok(1));
}

fn names(dog: &Dog) -> Vec<Value> {
    dog.json(&["jobs", "--all"]).as_array().unwrap().iter().map(|job| job["name"].clone()).collect()
}

fn inbox_has(dog: &Dog, words: &str) {
    eventually(words, || dog.ok(&["inbox"]).contains(words).then_some(()));
}

/// A time of day that doesn't come while the test runs.
fn nightly() -> String {
    format!("0 {} * * *", (Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).hour() + 12) % 24)
}

fn start_daemon(dog: &Dog, zone: &str) {
    assert!(
        dog.command(&["daemon", "start"])
            .envs([("COLOUR", "red"), ("TZ", zone)])
            .output()
            .unwrap()
            .status
            .success()
    );
}

scripted!(a_schedule_catches_up_once_and_not_while_its_last_job_is_open, |dog| {
    dog.local_repository();
    dog.configure(&schedule(dog, &nightly(), "check = 'test $COLOUR = red'"));
    start_daemon(dog, "UTC");
    be_down_for(dog, 24 * 7);
    assert_eq!(names(dog), [""; 0], "nothing is due when it is first configured");

    start_daemon(dog, "UTC");
    dog.event(json!({"kind": "job", "job": "deps", "job_state": "ready"}));
    assert_fits(&dog.json(&["job", "show", "deps"]), json!({"source": "schedule:deps", "batch": "deps"}));
    assert_eq!(dog.sh(".", "git show dogwatch/deps:colours"), "red");

    be_down_for(dog, 24);
    start_daemon(dog, "UTC");
    dog.event(json!({"kind": "notice", "detail": "the schedule deps adds no job, since its last one, deps, is still ready"}));
    dog.ok(&["job", "accept", "deps"]);
    dog.kill_daemon();
    start_daemon(dog, "UTC");
    be_down_for(dog, 24);
    assert_eq!(names(dog), ["deps"]);

    start_daemon(dog, "UTC");
    dog.event(json!({"kind": "job", "job": "deps-2", "job_state": "ready"}));
    assert_eq!(dog.sh(".", "git show dogwatch/deps:colours"), "red\nred");
    // The time was committed with the job.
    dog.ok(&["job", "cancel", "deps-2"]);
    dog.kill_daemon();
    start_daemon(dog, "UTC");
    assert_eq!(dog.events_like(&json!({"job": "deps-3"})), [""; 0]);
});

scripted!(a_schedule_that_lacks_something_says_so_in_the_inbox_and_fires_on_time_once_it_can, |dog| {
    start_daemon(dog, "UTC");
    dog.configure(&schedule(dog, &nightly(), ""));
    inbox_has(dog, "run `dogwatch daemon start`");
    be_down_for(dog, 24);
    start_daemon(dog, "UTC");
    inbox_has(dog, "is in no git repository");
    assert!(!dog.ok(&["inbox"]).contains("daemon start"));

    dog.local_repository();
    dog.ok(&["daemon", "stop"]);
    dog.configure(&schedule(dog, "* * * * *", ""));
    // In this zone, the next minute starts within seconds.
    start_daemon(dog, &format!("ABC+0:00:{:02}", (Timestamp::now().as_second() + 10) % 60));
    dog.event(json!({"kind": "job", "job": "deps"}));
    dog.job_becomes("deps", json!({"state": "ready"}));
    assert!(!dog.ok(&["inbox"]).contains("no git repository"));
});
