//! Keys and output through `attach`, from the terminal's side.

use std::fmt::Write;
use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::Sandbox;

use crate::report::Row;
use crate::terminal::Terminal;
use crate::tools::{PROGRAM, dogwatch, median, run, timed};

/// It is in no escape sequence.
const MARK: char = 'λ';
const KEYS: usize = 2000;
const BETWEEN_KEYS: Duration = Duration::from_millis(2);
const FLOODS: usize = 7;
const FLOOD_BYTES: usize = 16 << 20;
/// Until dogwatch's banner has gone.
const TO_ATTACH: Duration = Duration::from_secs(4);

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let mut rows = vec![compare(
        sandbox,
        "echo",
        "stty raw -echo; exec cat",
        KEYS,
        &MARK.to_string(),
        "key echo, median",
    )];
    for (kind, colour) in [("plain", ""), ("coloured", "\x1b[1;32m")] {
        let (mut text, plain) = (String::new(), if colour.is_empty() { "" } else { "\x1b[m" });
        for number in 0.. {
            let _ = writeln!(
                text,
                "{colour}Compiling{plain} crate-{number} v1.2.3 (/home/me/code/{colour}crate{plain})"
            );
            if text.len() >= FLOOD_BYTES {
                break;
            }
        }
        sandbox.write(kind, text);
        let script = format!("while read -r _; do clear; cat {kind}; echo {MARK}; done");
        rows.push(compare(sandbox, kind, &script, FLOODS, "\r", &format!("16 MiB of {kind} lines, median")));
    }
    rows
}

fn compare(sandbox: &Sandbox, name: &str, script: &str, rounds: usize, keys: &str, what: &str) -> Row {
    let program = sandbox.script(&format!("{name}-program"), script).display().to_string();
    dogwatch(sandbox, &["run", "command", "--detach", "--name", name, "--", &program]);
    run(
        sandbox,
        &["tmux", "-f", "/dev/null", "new-session", "-d", "-s", name, &program, ";", "set", "status", "off"],
    );
    let mut terminals = [&[PROGRAM, "attach", name][..], &["tmux", "-u", "attach", "-t", name]]
        .map(|words| Terminal::open(sandbox, words));
    sleep(TO_ATTACH);
    let mut times: [Vec<f64>; 2] = Default::default();
    for _ in 0..rounds {
        for (terminal, times) in terminals.iter_mut().zip(&mut times) {
            sleep(BETWEEN_KEYS);
            terminal.skip_output();
            times.push(timed(|| (terminal.press(keys), terminal.see(MARK))));
        }
    }
    let figures = [("dogwatch", median(&times[0])), ("tmux", median(&times[1]))];
    Row::new(&format!("attached: {what}"), "ms", figures).at_most_times(1.0)
}
