//! The cost of each job in a backlog of 1,000, beside the same in one of 100.

use std::time::Duration;

use dogwatch_testkit::{Sandbox, process};
use jiff::Timestamp;

use super::queues::Queue;
use super::site::{Site, Storage};
use crate::report::Row;
use crate::tools::{own_processor_time, peak_memory, processor_time};

const PARALLEL: usize = 3;
/// Two runs of one size differ by about this much.
const NOISE: f64 = 1.25;
const COSTS: [(&str, &str); 4] = [
    ("time for each job", "ms"),
    ("the daemon's CPU for each job", "ms"),
    ("all CPU for each job", "ms"),
    ("the daemon's peak RSS for each job", "KiB"),
];

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let [small, large] = [100, 1000].map(|jobs| Queue::BOTH.map(|queue| costs(sandbox, queue, jobs)));
    let row = |(place, (what, unit)): (usize, (&str, &str))| {
        let figures = [
            ("dogwatch, 1,000 jobs", large[0][place]),
            ("dogwatch, 100 jobs", small[0][place]),
            ("pueue, 1,000 jobs", large[1][place]),
            ("pueue, 100 jobs", small[1][place]),
        ];
        Row::new(what, unit, figures).at_most_times(NOISE)
    };
    COSTS.into_iter().enumerate().map(row).collect()
}

/// From the release of all jobs until the last is merged.
fn costs(sandbox: &Sandbox, queue: Queue, jobs: usize) -> [f64; COSTS.len()] {
    let site = Site::new(sandbox, Storage::Disk);
    let daemon = queue.start(&site);
    queue.add(&site, 0..jobs, PARALLEL, |_| Duration::ZERO);
    // Process 1 collects the orphans, and this one the commands that it runs.
    let everything = || {
        let all = [process::find(""), vec![1, std::process::id()]].concat();
        processor_time(&all) - own_processor_time(std::process::id())
    };
    let (start, before) = (Timestamp::now(), [own_processor_time(daemon), everything()]);
    queue.release(&site, 0..jobs);
    queue.finish(&site, jobs);
    let took = site.stamps().last().expect("a last check").at - start.as_millisecond() as f64;
    let [own, all] = [own_processor_time(daemon) - before[0], everything() - before[1]];
    [took, own * 1000.0, all * 1000.0, peak_memory(daemon)].map(|cost| cost / jobs as f64)
}
