//! With one slot: from the end of a job's last check to the next job's first act in its worktree.

use std::time::Duration;

use dogwatch_testkit::Sandbox;

use super::queues::Queue;
use super::site::{Site, Storage};
use crate::report::Row;
use crate::tools::{median, percentile};

/// The two take turns, so that a change in the machine's load meets both.
const TURNS: usize = 3;
const JOBS_EACH_TURN: usize = 21;
/// pueue looks for ended tasks this often. Jobs of one length would always meet the same moment of that cycle.
const PUEUES_CYCLE: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Times {
    refills: Vec<f64>,
    /// From one job's first act to the next one's, without the pause.
    whole_jobs: Vec<f64>,
}

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let rows = [(Storage::Disk, "on disk"), (Storage::Memory, "in memory")].map(|(storage, place)| {
        let times = take_turns(sandbox, storage);
        let row = |what: &str, figure: fn(&Times) -> f64| {
            let figures = Queue::BOTH.iter().zip(&times).map(|(queue, times)| (queue.name(), figure(times)));
            Row::new(&format!("{what}, {place}"), "ms", figures)
        };
        [
            row("refilling a slot, median", |times| median(&times.refills)).at_most_times(1.0),
            row("refilling a slot, p95", |times| percentile(&times.refills, 95)).at_most_times(1.0),
            row("a whole job, median", |times| median(&times.whole_jobs)),
        ]
    });
    rows.into_iter().flatten().collect()
}

fn pause(number: usize) -> Duration {
    PUEUES_CYCLE * (number % JOBS_EACH_TURN) as u32 / (JOBS_EACH_TURN - 1) as u32
}

fn take_turns(sandbox: &Sandbox, storage: Storage) -> [Times; 2] {
    let sites = Queue::BOTH.map(|queue| (queue, Site::new(sandbox, storage)));
    sites.iter().for_each(|(queue, site)| _ = queue.start(site));
    for first in (0..TURNS).map(|turn| turn * JOBS_EACH_TURN) {
        let numbers = first..first + JOBS_EACH_TURN;
        for (queue, site) in &sites {
            queue.add(site, numbers.clone(), 1, pause);
            queue.release(site, numbers.clone());
            queue.finish(site, numbers.end);
        }
    }
    sites.each_ref().map(|(_, site)| times_at(site))
}

fn times_at(site: &Site) -> Times {
    let (stamps, mut times) = (site.stamps(), Times::default());
    let starts = Vec::from_iter((0..stamps.len()).filter(|&place| stamps[place].is_start));
    for number in (1..starts.len()).filter(|number| number % JOBS_EACH_TURN != 0) {
        let (earlier, start) = (starts[number - 1], starts[number]);
        let paused = pause(number - 1).as_secs_f64() * 1000.0;
        times.refills.push(stamps[start].at - stamps[start - 1].at);
        times.whole_jobs.push(stamps[start].at - stamps[earlier].at - paused);
    }
    times
}
