//! Clocks, counters and commands that the measures share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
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
    pids.iter().map(|&pid| own_processor_time(pid) + seconds_in_stat(pid, [13, 14])).sum()
}

/// Of its threads, in seconds.
pub fn own_processor_time(pid: u32) -> f64 {
    let own: f64 = threads(pid).filter_map(|thread| field(thread.join("schedstat"), 0)).sum();
    // That has nanoseconds, but forgets threads that have ended. This has hundredths.
    (own / 1e9).max(seconds_in_stat(pid, [11, 12]))
}

fn seconds_in_stat(pid: u32, places: [usize; 2]) -> f64 {
    places.into_iter().filter_map(|place| field(format!("/proc/{pid}/stat").into(), place)).sum::<f64>()
        / 100.0
}

fn field(file: PathBuf, place: usize) -> Option<f64> {
    fs::read_to_string(file).ok()?.rsplit(") ").next()?.split(' ').nth(place)?.parse().ok()
}

fn threads(pid: u32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|thread| thread.path())
}

/// So far, for each of their threads.
pub fn context_switches(pids: &[u32]) -> BTreeMap<PathBuf, u64> {
    let of_thread = |thread: PathBuf| {
        let count = |name| number_after(name, thread.join("status"));
        let switches = count("voluntary_ctxt_switches:")? + count("nonvoluntary_ctxt_switches:")?;
        Some((thread, switches))
    };
    pids.iter().flat_map(|&pid| threads(pid)).filter_map(of_thread).collect()
}

/// In KiB.
pub fn peak_memory(pid: u32) -> f64 {
    number_after("VmHWM:", format!("/proc/{pid}/status").into()).expect("it runs") as f64
}

fn number_after(name: &str, file: PathBuf) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

/// One of the sums in `smaps_rollup`, such as `Pss:`, in MiB.
pub fn memory(pids: &[u32], sum: &str) -> f64 {
    let kibibytes = |pid: &u32| number_after(sum, format!("/proc/{pid}/smaps_rollup").into());
    pids.iter().filter_map(kibibytes).sum::<u64>() as f64 / 1024.0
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
