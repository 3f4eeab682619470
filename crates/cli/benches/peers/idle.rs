//! What it costs to keep a hundred programs that do nothing, and to list them.

use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::Sandbox;

use crate::report::Row;
use crate::supervisors::Supervisor;
use crate::tools::{dogwatch, median, memory, processor_time, run, started_by, timed};

const TO_SETTLE: Duration = Duration::from_secs(5);
const LISTINGS: usize = 51;
const CLAUDES: usize = 10;

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let all = Supervisor::ALL.map(|supervisor| supervisor.start(sandbox));
    sleep(TO_SETTLE);
    let mut listings = all.each_ref().map(|_| Vec::new());
    for _ in 0..LISTINGS {
        for (running, times) in all.iter().zip(&mut listings) {
            let words: Vec<&str> = running.listing.iter().map(String::as_str).collect();
            times.push(timed(|| run(sandbox, &words)));
        }
    }
    // Before a second daemon shares in the program's pages.
    let [sizes, without_code] = ["Pss:", "Pss_Anon:"]
        .map(|sum| all.each_ref().map(|running| (running.name, memory(&running.own_processes, sum))));

    let elsewhere = sandbox.sibling();
    let with_claude = started_by(|| start_claudes(&elsewhere), |name| name.starts_with("dogwatch"));
    sleep(TO_SETTLE);
    let mut groups: Vec<(&str, &[u32])> = all.iter().map(|it| (it.name, &it.own_processes[..])).collect();
    groups.push(("dogwatch, 10 real Claudes", &with_claude));
    let before: Vec<f64> = groups.iter().map(|(_, pids)| processor_time(pids)).collect();
    sleep(Duration::from_mins(1));
    let used = groups.iter().zip(before).map(|((name, pids), before)| (*name, processor_time(pids) - before));
    let listings = all.iter().zip(&listings).map(|(running, times)| (running.name, median(times)));
    vec![
        Row::new("CPU in an idle minute, 100 terminal sessions", "s", used).at_most(0.05),
        Row::new("PSS of the supervisor's own processes, 100 sessions", "MiB", sizes).at_most(30.0),
        Row::new("the same without files, such as the programs' code", "MiB", without_code),
        Row::new("listing 100 sessions, median", "ms", listings).at_most_times(1.0),
    ]
}

fn start_claudes(sandbox: &Sandbox) {
    for name in (0..CLAUDES).map(|number| format!("c{number}")) {
        dogwatch(sandbox, &["run", "claude", "--detach", "--name", &name]);
        dogwatch(sandbox, &["send", &name, "--wait", "hello"]);
    }
}
