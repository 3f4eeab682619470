//! `cargo bench --bench discovery`: a new daemon meets 5,000 transcripts, and then ten times as many.
//!
//! It needs Linux and 2 GB under `target`, and uses a scratch home. Times are given beside that of reading
//! every file once, in the same run.

mod homes;

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io};

use dogwatch_os::{Native, Processes};
use serde_json::Value;

use self::homes::Homes;

const ROUNDS: usize = 5;
const TIMES: usize = 10;
const LONGEST_LISTING: Duration = Duration::from_secs(1);
const MOST_MEBIBYTES: f64 = 40.0;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy)]
struct Figures {
    /// From before `daemon start` to the end of the first `ls`.
    listing: Duration,
    listed: usize,
    /// Until the largest transcript's tokens have all been counted.
    counting: Duration,
    /// From kill -9 of its process to `dead` on the event stream.
    verdict: Duration,
    peak_mebibytes: f64,
}

fn main() -> Outcome<ExitCode> {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut homes = Homes::write(root.path())?;
    Command::new("sync").status()?;
    println!("transcripts  read all  first listing    listed  500 MB counted  kill to dead  daemon's peak");
    let few = report(root.path(), &homes)?;
    homes.multiply(TIMES)?;
    Command::new("sync").status()?;
    let many = report(root.path(), &homes)?;
    let growth = [many.listing.div_duration_f64(few.listing), many.peak_mebibytes / few.peak_mebibytes];
    println!(
        "At {TIMES} times the count, the listing takes {:.1} times as long and {:.1} times the memory.",
        growth[0], growth[1]
    );
    let is_linear = growth.iter().all(|&growth| growth <= TIMES as f64);
    let is_met = few.listing < LONGEST_LISTING && few.peak_mebibytes < MOST_MEBIBYTES && is_linear;
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Medians of the times, and the highest peak.
fn report(root: &Path, homes: &Homes) -> Outcome<Figures> {
    let start = Instant::now();
    for file in &homes.files {
        io::copy(&mut BufReader::with_capacity(1 << 17, fs::File::open(file)?), &mut io::sink())?;
    }
    let reading = start.elapsed();
    let rounds = (0..ROUNDS).map(|_| round(root, homes)).collect::<Outcome<Vec<_>>>()?;
    let median = |of: fn(&Figures) -> Duration| {
        let mut times: Vec<Duration> = rounds.iter().map(of).collect();
        times.sort();
        times[ROUNDS / 2]
    };
    let figures = Figures {
        listing: median(|round| round.listing),
        listed: rounds[0].listed,
        counting: median(|round| round.counting),
        verdict: median(|round| round.verdict),
        peak_mebibytes: rounds.iter().map(|round| round.peak_mebibytes).fold(0.0, f64::max),
    };
    let Figures { listing, listed, counting, verdict, peak_mebibytes } = figures;
    let (count, ratio) = (homes.files.len(), listing.div_duration_f64(reading));
    println!(
        "{count:>11}  {reading:>8.2?}  {listing:>6.0?} ({ratio:.2}x)  {listed:>7}  {counting:>14.2?}  {verdict:>12.1?}  {peak_mebibytes:>9.1} MiB"
    );
    Ok(figures)
}

fn round(root: &Path, homes: &Homes) -> Outcome<Figures> {
    let state = tempfile::tempdir_in(root)?;
    let dogwatch = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dogwatch"));
        command.args(args).env_clear().env("HOME", root).env("DOGWATCH_HOME", state.path());
        command
    };
    let json = |args: &[&str]| -> Outcome<Value> {
        Ok(serde_json::from_slice(&dogwatch(args).arg("--json").output()?.stdout)?)
    };
    let mut agent = Command::new("sleep").arg("600").env_clear().env("HOME", root).spawn()?;
    homes.register(&Native.identify(agent.id())?.ok_or("sleep has ended")?)?;

    let start = Instant::now();
    dogwatch(&["daemon", "start"]).output()?;
    let listed = json(&["ls", "--all"])?.as_array().map_or(0, Vec::len);
    let listing = start.elapsed();
    let wait_for = |is_counted: &dyn Fn(&Value) -> bool| -> Outcome<()> {
        while !json(&["ls", "--all"])?.as_array().is_some_and(|sessions| sessions.iter().all(is_counted)) {
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    };
    wait_for(&|session| {
        session["name"] != "largest" || session["usage"]["input_tokens"] == homes.tokens_in_largest
    })?;
    let counting = start.elapsed();
    wait_for(&|session| session["usage"]["input_tokens"] != 0)?;

    let mut events =
        dogwatch(&["events", "-f", "--json", "--session", "largest"]).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(events.stdout.take().ok_or("no events")?).lines().map_while(Result::ok);
    lines.find(|line| line.contains(r#""state":"idle""#)).ok_or("it was never idle")?;
    let killed = Instant::now();
    agent.kill()?;
    lines.find(|line| line.contains(r#""state":"dead""#)).ok_or("it was never dead")?;
    let verdict = killed.elapsed();
    events.kill()?;
    events.wait().and(agent.wait())?;

    let status = fs::read_to_string(format!("/proc/{}/status", json(&["daemon", "status"])?["pid"]))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok());
    dogwatch(&["daemon", "stop"]).output()?;
    Ok(Figures { listing, listed, counting, verdict, peak_mebibytes: peak.ok_or("no peak")? / 1024.0 })
}
