//! `cargo bench --bench long_pages`: whether a long diff and a long conversation are as smooth as short ones.
//!
//! Chromium has a phone's screen, and a quarter of its usual speed. It needs the tools that `scripts/test` installs.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use dogwatch_testkit::{Browser, Sandbox, eventually, sandbox};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const DIFF_LINES: [usize; 2] = [250, 5000];
const ENTRIES: [usize; 2] = [200, 10_000];
const SLOWER_BY: u8 = 4;
const FRAMES: usize = 300;
/// 2,400 pixels a second, which is a brisk swipe.
const PIXELS_PER_FRAME: usize = 40;
const KEYS: usize = 40;
/// Of the mean frames. A percentile is a whole number of frames, so it is either the same or twice as long.
const WORST_RATIO: f64 = 1.1;

/// In milliseconds.
struct Times {
    to_open: f64,
    frame: f64,
    slow_frame: f64,
    key: f64,
}

fn main() {
    sandbox::isolated(measure);
}

fn measure(sandbox: &Sandbox) {
    let diffs = DIFF_LINES.map(|lines| session_with_diff(sandbox, lines));
    let conversations = ENTRIES.map(|entries| session_with_entries(sandbox, entries));
    let mut command = sandbox.command(PROGRAM);
    let mut server =
        command.args(["web", "--no-open"]).stdout(Stdio::piped()).spawn().expect("dogwatch runs");
    let mut address = String::new();
    BufReader::new(server.stdout.as_mut().expect("a pipe")).read_line(&mut address).expect("its address");
    let page = Browser::phone(sandbox, address.trim());
    page.see(".row");

    println!("{:<20}{:>10}{:>14}{:>12}{:>10}", "page", "to open", "mean frame", "p95 frame", "a key");
    let of_diffs = diffs.map(|name| time_diff(&page, &name));
    let of_conversations = conversations.map(|name| time_conversation(&page, &name));
    let worst = report("lines", DIFF_LINES, of_diffs).max(report("entries", ENTRIES, of_conversations));
    server.kill().and_then(|()| server.wait()).expect("the server ends");
    assert!(worst <= WORST_RATIO, "a long page's frames take {worst:.2} times as long as a short one's");
}

/// Returns the ratio of the mean frames.
fn report(unit: &str, sizes: [usize; 2], times: [Times; 2]) -> f64 {
    let rows = times.map(|it| [it.to_open, it.frame, it.slow_frame, it.key]);
    for (size, [open, frame, slow, key]) in sizes.into_iter().zip(rows) {
        println!("{:<20}{open:>8.0}ms{frame:>12.1}ms{slow:>10.1}ms{key:>8.1}ms", format!("{size} {unit}"));
    }
    let [open, frame, slow, key] = std::array::from_fn(|at| rows[1][at] / rows[0][at]);
    println!("{:<20}{open:>9.1}x{frame:>13.2}x{slow:>11.1}x{key:>9.1}x", "  ratio");
    frame
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().expect("it runs");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// One file, since that is harder than many.
fn session_with_diff(sandbox: &Sandbox, lines: usize) -> String {
    let name = format!("diff-{lines}");
    let line =
        |at| format!("    let value_{at} = Parser::new(\"input {at}\").read({at})?; // the usual case\n");
    sandbox.write(format!("{name}/new.rs"), String::from_iter((0..lines).map(line)));
    run(sandbox.command("git").args(["init", "-q", &name]));
    run(sandbox.command(PROGRAM).args(["run", "scripted", "--headless", "--name", &name, "--cwd", &name]));
    name
}

/// A scripted agent's history is made longer, with a prompt, a tool's call and result, and a reply in each turn.
fn session_with_entries(sandbox: &Sandbox, entries: usize) -> String {
    let name = format!("talk-{entries}");
    run(sandbox.command(PROGRAM).args(["run", "scripted", "--headless", "--name", &name]));
    let prompt = "Go on\nfirst: seq 20\nreply: I changed **two** things in `lexer.rs`:\nreply: - the loop\n\
                  reply: - its test\nreply: ```rust\nreply: let token = lexer.next()?; // one\nreply: ```";
    run(sandbox.command(PROGRAM).args(["send", &name, prompt, "--wait"]));
    run(sandbox.command(PROGRAM).args(["stop", &name]));
    let shown: Value =
        serde_json::from_slice(&run(sandbox.command(PROGRAM).args(["show", &name, "--json"]))).expect("JSON");
    let conversation = shown["conversation"].as_str().expect("it has one");
    let mut files = walkdir::WalkDir::new(sandbox.root()).into_iter().flatten().map(|it| it.into_path());
    let history =
        files.find(|it| it.ends_with(format!("scripted-{conversation}.jsonl"))).expect("its history");
    let turn = std::fs::read_to_string(&history).expect("it is text");
    std::fs::write(history, turn.repeat(entries / 4)).expect("it can be written");
    name
}

fn time_diff(page: &Browser, name: &str) -> Times {
    let to_open = time_opening(page, &format!("{name}/changes"), ".line span");
    let [frame, slow_frame] = time_scrolling(page, ".pane");
    page.evaluate("document.querySelector('.line').click()");
    Times { to_open, frame, slow_frame, key: time_typing(page) }
}

fn time_conversation(page: &Browser, name: &str) -> Times {
    let to_open = time_opening(page, name, ".entry");
    throttle(page, 1);
    // All of it is brought into the page, which is the worst case.
    while page.evaluate("document.querySelector('.edge').textContent") != "" {
        let count = "document.querySelector('.conversation').scrollTop = 0, document.querySelectorAll('.entry').length";
        let before = page.evaluate(count);
        eventually("an earlier page", || {
            (page.evaluate(count) != before
                || page.evaluate("document.querySelector('.edge').textContent") == "")
                .then_some(())
        });
    }
    throttle(page, SLOWER_BY);
    let [frame, slow_frame] = time_scrolling(page, ".conversation");
    page.evaluate("document.querySelector('.composer textarea').focus()");
    Times { to_open, frame, slow_frame, key: time_typing(page) }
}

fn throttle(page: &Browser, rate: u8) {
    page.cdp("Emulation.setCPUThrottlingRate", json!({"rate": rate}));
}

fn time_opening(page: &Browser, route: &str, selector: &str) -> f64 {
    page.evaluate("location.hash = '#/'");
    page.see(".row");
    throttle(page, SLOWER_BY);
    let script = format!(
        "(async () => {{
            const start = performance.now();
            location.hash = '#/session/{route}';
            while (!document.querySelector('{selector}')) await new Promise(requestAnimationFrame);
            await new Promise(requestAnimationFrame);
            return performance.now() - start;
        }})()"
    );
    page.evaluate(&script).as_f64().expect("a time")
}

/// The mean and the 95th percentile of the time between frames, from the middle of the page, turning at its ends.
fn time_scrolling(page: &Browser, selector: &str) -> [f64; 2] {
    let script = format!(
        "(async () => {{
            const [scroller, times] = [document.querySelector('{selector}'), []];
            scroller.scrollTop = scroller.scrollHeight / 2;
            let [step, last] = [{PIXELS_PER_FRAME}, await new Promise(requestAnimationFrame)];
            while (times.length < {FRAMES}) {{
                const before = scroller.scrollTop;
                scroller.scrollTop += step;
                if (scroller.scrollTop === before) step = -step;
                const now = await new Promise(requestAnimationFrame);
                times.push(now - last);
                last = now;
            }}
            return times.sort((a, b) => a - b);
        }})()"
    );
    let times: Vec<f64> = serde_json::from_value(page.evaluate(&script)).expect("times");
    [times.iter().sum::<f64>() / FRAMES as f64, times[FRAMES * 95 / 100]]
}

/// The median time from a character in the focused box to the next frame.
fn time_typing(page: &Browser) -> f64 {
    let script = format!(
        "(async () => {{
            const times = [];
            while (times.length < {KEYS}) {{
                const start = performance.now();
                document.execCommand('insertText', false, 'a');
                await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
                times.push(performance.now() - start);
            }}
            return times.sort((a, b) => a - b);
        }})()"
    );
    page.evaluate(&script)[KEYS / 2].as_f64().expect("a time")
}
