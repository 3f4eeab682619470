//! `cargo bench --bench asks`: what dogwatch adds to a turn of the real Claude Code, against the mock model.
//!
//! It needs the agents that `scripts/test` installs. The kinds of warm turn alternate, so all meet the same load.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use dogwatch_testkit::{McpClient, Sandbox, sandbox};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const WARM_UP: usize = 10;
const WARM_ROUNDS: usize = 60;
const COLD_ROUNDS: usize = 9;
/// Claude goes on working for a moment after a turn, and that must not be charged to the next.
const BETWEEN_TURNS: Duration = Duration::from_millis(150);
const MOST_ADDED: Duration = Duration::from_millis(15);

fn main() {
    sandbox::isolated(measure);
}

fn measure(sandbox: &Sandbox) {
    let dogwatch = |args: &[&str]| {
        let output = sandbox.command(PROGRAM).args(args).output().expect("dogwatch runs");
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    };
    sandbox.write(sandbox.home().join("dogwatch/config.toml"), "[pool]\nasks_per_minute = 10000\n");
    dogwatch(&["team", "add", "api"]);
    dogwatch(&["team", "add", "web"]);
    let (mut bare, mut mcp) =
        (Bare::start(sandbox), McpClient::start(sandbox, &[PROGRAM, "mcp", "--as=web"], &[]));
    let mut warm: [Vec<Duration>; 3] = Default::default();
    for _ in 0..WARM_UP + WARM_ROUNDS {
        warm[0].push(timed(|| bare.turn()));
        warm[1].push(timed(|| dogwatch(&["ask", "api", "hello"])));
        warm[2].push(timed(|| drop(mcp.call("ask_message", json!({"toTeam": "api", "message": "hello"})))));
    }
    let mut cold: [Vec<Duration>; 2] = Default::default();
    for _ in 0..COLD_ROUNDS {
        bare.end();
        cold[0].push(timed(|| {
            bare = Bare::start(sandbox);
            bare.turn();
        }));
        dogwatch(&["rm", "-f", "user->api"]);
        cold[1].push(timed(|| dogwatch(&["ask", "api", "hello"])));
    }
    bare.end();

    let [bare_warm, by_command, by_mcp] = warm.map(|times| median(&times[WARM_UP..]));
    let [bare_cold, cold] = cold.map(|times| median(&times));
    let rows = [
        ("bare claude, warm", bare_warm, bare_warm),
        ("dogwatch ask, warm", by_command, bare_warm),
        ("ask_message, warm", by_mcp, bare_warm),
        ("bare claude, cold", bare_cold, bare_cold),
        ("dogwatch ask, cold", cold, bare_cold),
    ];
    println!("{:<20}{:>10}{:>10}{:>8}", "", "median", "added", "ratio");
    for (name, time, base) in rows {
        let added = (time.as_secs_f64() - base.as_secs_f64()) * 1000.0;
        println!("{name:<20}{time:>10.1?}{added:>8.1}ms{:>7.2}x", time.div_duration_f64(base));
    }
    println!("A cold ask takes {:.1} times as long as a warm one.", cold.div_duration_f64(by_command));
    assert!(by_command.max(by_mcp) <= bare_warm + MOST_ADDED, "dogwatch adds more than {MOST_ADDED:?}");
}

fn timed(work: impl FnOnce()) -> Duration {
    std::thread::sleep(BETWEEN_TURNS);
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median(times: &[Duration]) -> Duration {
    let mut times = times.to_vec();
    times.sort();
    times[times.len() / 2]
}

/// Claude by itself on pipes, with no flag that it doesn't need.
struct Bare {
    process: Child,
    frames: Lines<BufReader<ChildStdout>>,
}

impl Bare {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(sandbox.claude());
        command.args(["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("claude runs");
        let frames = BufReader::new(process.stdout.take().expect("a pipe")).lines();
        Self { process, frames }
    }

    fn turn(&mut self) {
        let prompt = json!({"type": "user", "message": {"role": "user", "content": "hello"}});
        let input = self.process.stdin.as_mut().expect("a pipe");
        input.write_all(format!("{prompt}\n").as_bytes()).expect("claude reads");
        let is_result =
            |line: String| serde_json::from_str(&line).is_ok_and(|frame: Value| frame["type"] == "result");
        assert!(self.frames.by_ref().map_while(Result::ok).any(is_result), "claude gave no result");
    }

    fn end(&mut self) {
        self.process.wait().expect("claude ends with its input");
    }
}
