//! Each cost with 1,000 sessions and a million events, beside the same with a tenth of both.

use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::{Sandbox, process};
use serde_json::Value;

use crate::report::Row;
use crate::tools::{
    Events, RESUME_AT_ONCE, configure, dogwatch, median, memory, pid_in, processor_time, show, started_by,
    timed,
};

const EVENTS_EACH: usize = 1000;
const DAYS_OF_EVENTS: usize = 30;
/// The system counts some processor time in no smaller steps, and no ratio can be had of nothing.
const ONE_TICK: f64 = 0.01;
const ROUNDS: usize = 9;
const IDLE: Duration = Duration::from_secs(30);

type Costs = Vec<(&'static str, &'static str, f64)>;

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let [small, large] = [100, 1000].map(|sessions| costs(&sandbox.sibling(), sessions));
    let row = |((what, unit, large), (_, _, small))| {
        Row::new(what, unit, [("1,000 sessions", large), ("100 sessions", small)]).at_most_times(10.0)
    };
    large.into_iter().zip(small).map(row).collect()
}

fn costs(sandbox: &Sandbox, sessions: usize) -> Costs {
    configure(sandbox, RESUME_AT_ONCE);
    let run =
        |name: &str| dogwatch(sandbox, &["run", "scripted", "--headless", "--name", name, "-m", "hello"]);
    let start_all = || (0..sessions).for_each(|number| drop(run(&format!("s{number}"))));
    let mut ours = started_by(start_all, |name| name == "dogwatch-holder");
    let mut costs = Costs::new();
    let mut time = |what, work: &mut dyn FnMut(usize) -> f64| {
        costs.push((what, "ms", median(&(0..ROUNDS).map(work).collect::<Vec<_>>())));
    };
    let command = |arguments: &[&str]| timed(|| dogwatch(sandbox, arguments));
    dogwatch(sandbox, &["wait", &format!("s{}", sessions - 1), "--state", "idle"]);
    dogwatch(sandbox, &["daemon", "stop"]);
    invent_history(sandbox, sessions * EVENTS_EACH);
    time("daemon start", &mut |_| {
        dogwatch(sandbox, &["daemon", "stop"]);
        command(&["daemon", "start"])
    });
    sleep(Duration::from_secs(3));
    time("ls", &mut |_| command(&["ls"]));
    time("send --wait", &mut |_| command(&["send", "s0", "--wait", "hello"]));
    time("ls after a change", &mut |_| {
        dogwatch(sandbox, &["send", "s0", "--wait", "hello"]);
        command(&["ls"])
    });
    time("why", &mut |_| command(&["why", "s1"]));
    time("inbox", &mut |_| command(&["inbox"]));
    time("digest of a day", &mut |_| command(&["digest", "--since", "24h"]));
    time("events of an hour", &mut |_| command(&["events", "--since", "1h"]));
    time("run", &mut |round| timed(|| run(&format!("new{round}"))));
    time("rm", &mut |round| command(&["rm", "--force", &format!("new{round}")]));

    let daemon = pid_in(&dogwatch(sandbox, &["daemon", "status", "--json"]).parse().expect("JSON"));
    ours.push(daemon);
    let before = processor_time(&ours);
    sleep(IDLE);
    let (used, size) = ((processor_time(&ours) - before).max(ONE_TICK), memory(&ours, "Pss:"));

    let mut events = Events::follow(sandbox);
    time("kill -9 to idle again", &mut |round| {
        let pid = pid_in(&show(sandbox, &format!("s{round}")));
        timed(|| (process::kill9(pid), events.wait_for("dead"), events.wait_for("idle")))
    });
    let all: Vec<Value> = serde_json::from_str(&dogwatch(sandbox, &["ls", "--json"])).expect("JSON");
    let all_back = timed(|| {
        all.iter().map(pid_in).for_each(process::kill9);
        (0..sessions).for_each(|_| events.wait_for("idle"));
    });
    costs.extend([
        ("kill -9 of all to all idle again", "ms", all_back),
        ("CPU in 30 idle seconds, one tick at least", "ms", used * 1000.0),
        ("PSS of daemon and holders", "MiB", size),
    ]);
    costs
}

/// Repeats the events that the sessions have had, evenly over the last weeks.
fn invent_history(sandbox: &Sandbox, events: usize) {
    let database =
        rusqlite::Connection::open(sandbox.home().join("dogwatch/state/dogwatch.db")).expect("a store");
    let step = DAYS_OF_EVENTS * 86_400_000 / events;
    let sql = format!(
        "BEGIN;
         CREATE TEMP TABLE real AS SELECT session_id, session, run, summary, event FROM events ORDER BY seq;
         DELETE FROM events;
         WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {events})
         INSERT INTO events (at, session_id, session, run, summary, event)
         SELECT unixepoch() * 1000 - ({events} - n) * {step}, real.*
         FROM numbers CROSS JOIN real ON real.rowid = 1 + n % (SELECT count(*) FROM real);
         COMMIT;"
    );
    database.execute_batch(&sql).expect("a history");
}
