//! `scripts/bench search`: `dogwatch search` over 2 GB of transcripts, beside grep in the same run.
//!
//! It needs Linux and 2 GB under `target`, and uses a scratch home.

mod corpus;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode, Output};
use std::time::{Duration, Instant};

use serde_json::Value;

const BYTES: usize = 2 << 30;
const ROUNDS: usize = 5;
const LONGEST: Duration = Duration::from_secs(1);
const MOST_MEBIBYTES: f64 = 64.0;
const LIMIT: usize = dogwatch_api::USUAL_MATCHES;

/// What each is, its arguments, and how many matches it must give.
const CASES: [(&str, &[&str], usize); 9] = [
    ("a rare word", &[corpus::RARE], corpus::TIMES_RARE),
    ("an absent word", &["zeppelin"], 0),
    ("an absent Cyrillic word", &["Дирижабль"], 0),
    ("an absent phrase of common words", &["the parser will the the server can a a test"], 0),
    ("a common word", &["function"], LIMIT),
    ("a word of every line's metadata", &[corpus::PROJECT], 0),
    ("a word of many keys", &["token"], 0),
    ("a word of all tool output", &[corpus::OF_TOOLS], 0),
    ("a rare word, with --tools", &[corpus::RARE, "--tools"], corpus::TIMES_RARE),
];

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<ExitCode> {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let files = corpus::write(root.path(), BYTES)?;
    Command::new("sync").status()?;
    println!(
        "{files} transcripts of {} GiB in all. Times are medians of {ROUNDS}, with a warm cache.",
        BYTES >> 30
    );
    dogwatch(root.path(), &["daemon", "start"]).output()?;
    let is_met = measure(root.path());
    dogwatch(root.path(), &["daemon", "stop"]).output()?;
    Ok(if is_met? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn dogwatch(home: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dogwatch"));
    command.args(args).env_clear().env("HOME", home).env("DOGWATCH_HOME", home.join("dogwatch"));
    command
}

fn measure(home: &Path) -> Outcome<bool> {
    let json = |args: &[&str]| -> Outcome<Value> {
        Ok(serde_json::from_slice(&dogwatch(home, args).arg("--json").output()?.stdout)?)
    };
    // A new daemon counts the tokens of the sessions that it finds.
    let is_counted = |session: &Value| session["usage"]["input_tokens"] != 0;
    while !json(&["ls", "--all"])?.as_array().is_some_and(|sessions| sessions.iter().all(is_counted)) {
        std::thread::sleep(Duration::from_millis(50));
    }
    let mut is_met = true;
    println!("{:<34}{:>9}{:>10}{:>14}{:>8}", "", "matches", "dogwatch", "grep -rciF", "ratio");
    for (what, args, expected) in CASES {
        let (ours, output) = median(dogwatch(home, &["search"]).args(args))?;
        let mut grep = Command::new("grep");
        grep.args(["-rciF", args[0], ".claude", ".codex"]).current_dir(home).env("LC_ALL", "C");
        let (theirs, _) = median(&mut grep)?;
        let (matches, ratio) =
            (output.stdout.split(|&byte| byte == b'\n').count() - 1, ours.div_duration_f64(theirs));
        println!("{what:<34}{matches:>9}{ours:>10.0?}{theirs:>14.0?}{ratio:>8.2}");
        is_met &=
            ours < LONGEST && matches == expected && output.status.code() == Some((expected == 0).into());
    }
    let status = fs::read_to_string(format!("/proc/{}/status", json(&["daemon", "status"])?["pid"]))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    let peak = peak.ok_or("no peak")?.parse::<f64>()? / 1024.0;
    println!("The daemon's peak RSS is {peak:.0} MiB.");
    Ok(is_met && peak < MOST_MEBIBYTES)
}

/// With the last round's output.
fn median(command: &mut Command) -> Outcome<(Duration, Output)> {
    let (mut times, mut output) = (Vec::new(), command.output()?);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        output = command.output()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok((times[ROUNDS / 2], output))
}
