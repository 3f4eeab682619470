//! Clocks, counters and commands that the measures share.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use dogwatch_testkit::{Sandbox, process};
use jiff::Timestamp;
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
/// Every resume is a first attempt, and none waits its turn.
pub const RESUME_AT_ONCE: &str = "[recovery]\nstable_after = '1ms'\nper_tick = 1000\ntick = '1s'\n";

pub fn configure(sandbox: &Sandbox, toml: &str) {
    sandbox.write(sandbox.home().join("dogwatch/config.toml"), toml);
}

pub fn run(sandbox: &Sandbox, words: &[&str]) -> String {
    let output = sandbox.command(words[0]).args(&words[1..]).output().expect("it runs");
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn dogwatch(sandbox: &Sandbox, arguments: &[&str]) -> String {
    run(sandbox, &[&[PROGRAM], arguments].concat())
}

pub fn show(sandbox: &Sandbox, name: &str) -> Value {
    dogwatch(sandbox, &["show", name, "--json"]).parse().expect("JSON")
}

pub fn pid_in(value: &Value) -> u32 {
    value["pid"].as_u64().and_then(|pid| pid.try_into().ok()).expect("a pid")
}

/// In milliseconds.
pub fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

/// The least that `percent` of the figures don't exceed.
pub fn percentile(figures: &[f64], percent: usize) -> f64 {
    let mut figures = figures.to_vec();
    figures.sort_by(f64::total_cmp);
    figures[(figures.len() * percent).div_ceil(100) - 1]
}

pub fn median(figures: &[f64]) -> f64 {
    percentile(figures, 50)
}

/// The processes that `start` leaves running, of which `is_wanted` gets the name.
pub fn started_by(start: impl FnOnce(), is_wanted: impl Fn(&str) -> bool) -> Vec<u32> {
    let before = BTreeSet::from_iter(process::find(""));
    start();
    let name = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/comm")).ok();
    let new = process::find("").into_iter().filter(|pid| !before.contains(pid));
    new.filter(|pid| name(pid).is_some_and(|name| is_wanted(name.trim()))).collect()
}

/// Of their threads and of the children that they have collected, in seconds.
pub fn processor_time(pids: &[u32]) -> f64 {
    let field = |path: String, place: usize| -> Option<f64> {
        fs::read_to_string(path).ok()?.rsplit(") ").next()?.split(' ').nth(place)?.parse().ok()
    };
    let of_process = |pid: &u32| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let own: f64 = threads.filter_map(|it| field(format!("{}/schedstat", it.path().display()), 0)).sum();
        // That has nanoseconds, but forgets threads that have ended. These have hundredths.
        let ticks = |places: [usize; 2]| -> f64 {
            places.into_iter().filter_map(|place| field(format!("/proc/{pid}/stat"), place)).sum()
        };
        (own / 1e9).max(ticks([11, 12]) / 100.0) + ticks([13, 14]) / 100.0
    };
    pids.iter().map(of_process).sum()
}

/// One of the sums in `smaps_rollup`, such as `Pss:`, in MiB.
pub fn memory(pids: &[u32], sum: &str) -> f64 {
    let kibibytes = |pid: &u32| -> Option<f64> {
        let sums = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        sums.lines().find_map(|line| line.strip_prefix(sum))?.split_whitespace().next()?.parse().ok()
    };
    pids.iter().filter_map(kibibytes).sum::<f64>() / 1024.0
}

/// `dogwatch events`, from now on.
pub struct Events {
    follower: Child,
    since: Timestamp,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Events {
    pub fn follow(sandbox: &Sandbox) -> Self {
        let (mut command, since) = (sandbox.command(PROGRAM), Timestamp::now());
        // It may be slow to start.
        command.args(["events", "--follow", "--json", "--since", "2s"]);
        let mut follower = command.stdout(Stdio::piped()).spawn().expect("dogwatch runs");
        Self { lines: BufReader::new(follower.stdout.take().expect("a pipe")).lines(), follower, since }
    }

    pub fn wait_for(&mut self, state: &str) {
        let mut events = self.lines.by_ref().map_while(Result::ok).flat_map(|line| line.parse::<Value>());
        let is_new = |event: &Value| event["at"].as_str().and_then(|at| at.parse().ok()) >= Some(self.since);
        assert!(events.any(|event| event["state"] == state && is_new(&event)), "the events ended");
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        let _ = self.follower.kill().and_then(|()| self.follower.wait());
    }
}
