//! What an agent waits for at each of its hooks.

use std::io::Write;
use std::process::{Command, Stdio};

use dogwatch_testkit::Sandbox;
use serde_json::json;

use crate::report::Row;
use crate::tools::{dogwatch, median, percentile, show, timed};

const HOLDER: &str = env!("CARGO_BIN_EXE_dogwatch-holder");
const CALLS: usize = 1000;

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    dogwatch(sandbox, &["run", "command", "--detach", "--name", "s", "--", "sleep", "86400"]);
    let id = show(sandbox, "s")["id"].as_str().map(str::to_owned).expect("an id");
    let folder = sandbox.home().join(format!("dogwatch/state/sessions/{id}/1"));
    let payload = json!({ "hook_event_name": "PreToolUse", "tool_input": "x".repeat(400) }).to_string();
    let call = |command: &mut Command| {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().expect("it runs");
        process.stdin.take().expect("a pipe").write_all(payload.as_bytes()).expect("it reads");
        process.wait().expect("it ends")
    };
    let mut times: [Vec<f64>; 2] = Default::default();
    for _ in 0..CALLS {
        times[0].push(timed(|| call(sandbox.command(HOLDER).arg("hook").arg(&folder))));
        times[1].push(timed(|| call(&mut sandbox.command("/bin/cat"))));
    }
    // A hook exits with 0 whatever happens.
    let spool = std::fs::read_to_string(folder.join("spool.1")).expect("a spool");
    assert_eq!(spool.matches("PreToolUse").count(), CALLS);
    let figures = [
        ("dogwatch, median", median(&times[0])),
        ("dogwatch, p99", percentile(&times[0], 99)),
        ("cat, median", median(&times[1])),
    ];
    vec![Row::new("one hook call, from spawn to exit", "ms", figures).at_most(3.0)]
}
