//! From `kill -9` of the real Claude Code in mid-turn to the model's next request.

use std::sync::mpsc::{self, Receiver};
use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::{Reply, Sandbox, eventually, process};
use serde_json::Value;

use crate::report::Row;
use crate::terminal::Terminal;
use crate::tools::{RESUME_AT_ONCE, configure, dogwatch, median, pid_in, run, show, timed};

const ROUNDS: usize = 21;
/// For the prompt to be saved, and for the work of starting up to be over.
const TO_SETTLE: Duration = Duration::from_millis(1200);
const FOR_A_REQUEST: Duration = Duration::from_secs(20);

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    configure(sandbox, &format!("{RESUME_AT_ONCE}max_continues = 1000\nbackoff = '1ms'\n"));
    let (came, requests) = mpsc::channel();
    // Every turn stays open, so every kill cuts one.
    sandbox.model().answer_with(move |_| {
        let _ = came.send(());
        Reply::Stall
    });
    vec![
        against_bare(sandbox, &requests, "headless", &["--print"]),
        against_bare(sandbox, &requests, "detach", &[]),
        its_own_daemon(sandbox, &requests),
    ]
}

/// Afterwards, only a new request counts.
fn settle(requests: &Receiver<()>) {
    sleep(TO_SETTLE);
    requests.try_iter().for_each(drop);
}

fn against_bare(sandbox: &Sandbox, requests: &Receiver<()>, mode: &str, flags: &[&str]) -> Row {
    let next_request = || requests.recv_timeout(FOR_A_REQUEST).expect("a request");
    let conversation = uuid::Uuid::new_v4().to_string();
    let start_bare = |how: &str| {
        let terminal =
            Terminal::open(sandbox, &[&["claude", how, &conversation, "continue"], flags].concat());
        terminal.run_unwatched();
        next_request();
        terminal.process
    };
    let mut bare = start_bare("--session-id");
    dogwatch(sandbox, &["run", "claude", &format!("--{mode}"), "--name", mode, "-m", "begin"]);
    next_request();
    let mut times: [Vec<f64>; 2] = Default::default();
    for _ in 0..ROUNDS {
        let pid = pid_in(&show(sandbox, mode));
        settle(requests);
        times[0].push(timed(|| (process::kill9(pid), next_request())));
        settle(requests);
        // The time that the process takes to die is not counted for it.
        bare.kill().and_then(|()| bare.wait()).expect("claude dies");
        times[1].push(timed(|| bare = start_bare("--resume")));
    }
    bare.kill().and_then(|()| bare.wait()).expect("claude dies");
    dogwatch(sandbox, &["stop", mode]);
    let what = if flags.is_empty() { "in a terminal" } else { "headless" };
    let figures = [("dogwatch", median(&times[0])), ("bare claude --resume", median(&times[1]))];
    Row::new(&format!("kill -9 to the next model request, {what}, median"), "ms", figures).at_most_times(1.25)
}

fn its_own_daemon(sandbox: &Sandbox, requests: &Receiver<()>) -> Row {
    let worker = || {
        let agents: Vec<Value> = serde_json::from_str(&run(sandbox, &["claude", "agents", "--json"])).ok()?;
        agents.iter().find(|agent| agent["pid"].is_u64()).map(pid_in)
    };
    run(sandbox, &["claude", "--bg", "begin"]);
    requests.recv_timeout(FOR_A_REQUEST).expect("a request");
    let first = eventually("its worker", worker);
    settle(requests);
    let back = timed(|| {
        process::kill9(first);
        eventually("another worker", || worker().filter(|&pid| pid != first))
    });
    let then = match requests.recv_timeout(FOR_A_REQUEST) {
        Ok(()) => "a request follows".to_owned(),
        Err(_) => format!("no request follows in {FOR_A_REQUEST:?}"),
    };
    Row::new(&format!("kill -9 to a new worker of Claude's daemon; {then}"), "ms", [("claude --bg", back)])
}
