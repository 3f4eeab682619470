//! How often anything wakes while all jobs wait.

use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::{Sandbox, eventually};
use serde_json::Value;

use super::queues::Queue;
use super::site::{CHECK, Site, Storage};
use crate::report::Row;
use crate::tools::{context_switches, dogwatch, run, started_by};

/// Idle threads of the daemon's pool end after ten seconds.
const TO_SETTLE: Duration = Duration::from_secs(15);
/// Long enough for two of anything that happens once a minute.
const WATCHED: Duration = Duration::from_secs(125);

/// Each job with its batch, its options and the state that it is to end in.
const JOBS: [(&str, &str, &[&str], &str); 6] = [
    ("held", "jobs", &["--hold"], "held"),
    ("blocked", "jobs", &[], "needs_you blocked"),
    ("dependant", "jobs", &["--after", "blocked"], "waiting after"),
    ("spender", "poor", &[], "ready"),
    ("unfunded", "poor", &["--batch-tokens", "1000"], "waiting budget"),
    ("later", "jobs", &["--at", "6h"], "waiting time"),
];

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let [ours, theirs] = Queue::BOTH.map(|_| Site::new(sandbox, Storage::Disk));
    let of_dogwatch = || {
        Queue::Dogwatch.start(&ours);
        add_jobs(&ours);
        sleep(TO_SETTLE);
    };
    let of_pueue = || {
        Queue::Pueue.start(&theirs);
        run(&theirs.sandbox, &["pueue", "add", "--stashed", "true"]);
        run(&theirs.sandbox, &["pueue", "add", "--after", "0", "--", "true"]);
        run(&theirs.sandbox, &["pueue", "add", "--delay", "21600", "true"]);
    };
    let of_pueue = started_by(of_pueue, |_| true);
    let groups = [started_by(of_dogwatch, |_| true), of_pueue];

    let before = groups.each_ref().map(|pids| context_switches(pids));
    sleep(WATCHED);
    let after = groups.each_ref().map(|pids| context_switches(pids));
    for (name, .., wanted) in JOBS {
        assert_eq!(state_of(&ours, name), wanted, "{name}");
    }
    let counts = [0, 1].map(|place| {
        let (before, after) = (&before[place], &after[place]);
        let more = after.iter().map(|(thread, count)| count - before.get(thread).unwrap_or(&0));
        let ended = before.keys().filter(|thread| !after.contains_key(*thread)).count();
        (Queue::BOTH[place].name(), more.sum::<u64>() as f64 + ended as f64)
    });
    vec![
        Row::new("context switches of all threads in 125 s, while all jobs wait", "times", counts)
            .at_most(0.0),
    ]
}

fn add_jobs(site: &Site) {
    for (number, (name, batch, options, wanted)) in JOBS.into_iter().enumerate() {
        let reply = if name == "blocked" { "\nreply: dogwatch mark blocked" } else { "" };
        let text = format!("Be {name}\nfirst: {}{reply}", site.work(number, Duration::ZERO));
        let add =
            ["job", "add", &text, "--name", name, "--batch", batch, "--agent", "scripted", "--check", CHECK];
        dogwatch(&site.sandbox, &[&add[..], options].concat());
        eventually(&format!("{name} to be {wanted}"), || (state_of(site, name) == wanted).then_some(()));
    }
}

fn state_of(site: &Site, name: &str) -> String {
    let job: Value = dogwatch(&site.sandbox, &["job", "show", name, "--json"]).parse().expect("JSON");
    Vec::from_iter(["state", "reason"].iter().filter_map(|field| job[field].as_str())).join(" ")
}
