//! `cargo bench --bench dashboard`: how long a change takes to reach an open page in Chromium.
//!
//! The clock runs from the start of `dogwatch rename` to the browser's first frame with the new name.
//! It needs the tools that `scripts/test` installs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use dogwatch_testkit::{Browser, Sandbox, sandbox};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const FLEETS: [usize; 2] = [15, 200];
const POLLERS: usize = 20;
const ROUNDS: usize = 40;
const BETWEEN_CHANGES: Duration = Duration::from_millis(200);
const LONGEST_MILLIS: f64 = 100.0;

fn main() {
    sandbox::isolated(measure);
}

fn measure(sandbox: &Sandbox) {
    let mut command = sandbox.command(PROGRAM);
    let mut server =
        command.args(["web", "--no-open"]).stdout(Stdio::piped()).spawn().expect("dogwatch runs");
    let mut address = String::new();
    BufReader::new(server.stdout.as_mut().expect("a pipe")).read_line(&mut address).expect("its address");
    let page = Browser::open(sandbox, address.trim());

    println!(
        "{:>8}{:>9}{:>12}{:>10}{:>10}{:>10}{:>8}",
        "sessions", "pollers", "requests/s", "command", "page", "page p95", "ratio"
    );
    let (mut started, mut slowest) = (0, 0.0_f64);
    for fleet in FLEETS {
        for number in std::mem::replace(&mut started, fleet)..fleet {
            dogwatch(sandbox, &["run", "scripted", "--headless", "--name", &format!("s{number}")]);
        }
        page.see(&format!(".summary:text-is('{fleet} at rest')"));
        for pollers in [0, POLLERS] {
            let ([command, shown], rate) =
                while_polled(address.trim(), pollers, || time_changes(sandbox, &page));
            let (command, median, high) = (command[ROUNDS / 2], shown[ROUNDS / 2], shown[ROUNDS * 95 / 100]);
            println!(
                "{fleet:>8}{pollers:>9}{rate:>12.0}{command:>8.0}ms{median:>8.0}ms{high:>8.0}ms{:>7.1}x",
                median / command
            );
            slowest = slowest.max(median);
        }
    }
    server.kill().and_then(|()| server.wait()).expect("the server ends");
    assert!(slowest <= LONGEST_MILLIS, "a change takes more than {LONGEST_MILLIS} ms");
}

fn dogwatch(sandbox: &Sandbox, args: &[&str]) {
    let output = sandbox.command(PROGRAM).args(args).output().expect("dogwatch runs");
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// In milliseconds and in order: until the command has ended, and until the page has changed.
fn time_changes(sandbox: &Sandbox, page: &Browser) -> [Vec<f64>; 2] {
    let now = || SystemTime::UNIX_EPOCH.elapsed().expect("a clock").as_secs_f64() * 1000.0;
    let mut times: [Vec<f64>; 2] = Default::default();
    for [from, to] in [["s0", "renamed"], ["renamed", "s0"]].into_iter().cycle().take(ROUNDS) {
        page.evaluate(&format!(
            "void (globalThis.shown = new Promise((resolve) => new MutationObserver((_, observer) => {{
                if (!document.querySelector('.name[title={to}]')) return;
                observer.disconnect();
                requestAnimationFrame(() => resolve(Date.now()));
            }}).observe(document.body, {{ childList: true, subtree: true }})))"
        ));
        std::thread::sleep(BETWEEN_CHANGES);
        let start = now();
        dogwatch(sandbox, &["rename", from, to]);
        times[0].push(now() - start);
        times[1].push(page.evaluate("shown").as_f64().expect("a time") - start);
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    times
}

/// Also returns the requests that were answered in a second.
fn while_polled<T>(address: &str, pollers: usize, work: impl FnOnce() -> T) -> (T, f64) {
    let (origin, token) = address.split_once("/?token=").expect("an address with a token");
    let (is_over, answered, start) = (AtomicBool::new(false), AtomicUsize::new(0), Instant::now());
    let poll = || {
        let agent = ureq::Agent::new_with_defaults();
        while !is_over.load(Ordering::Relaxed) {
            let request = agent.get(format!("{origin}/api/v1/sessions"));
            let response = request.header("authorization", format!("Bearer {token}")).call();
            response.and_then(|response| response.into_body().read_to_vec()).expect("the sessions");
            answered.fetch_add(1, Ordering::Relaxed);
        }
    };
    let outcome = std::thread::scope(|scope| {
        (0..pollers).for_each(|_| drop(scope.spawn(poll)));
        let outcome = work();
        is_over.store(true, Ordering::Relaxed);
        outcome
    });
    (outcome, answered.into_inner() as f64 / start.elapsed().as_secs_f64())
}
