//! `cargo bench --bench fleet`: a merged `ls` over many hosts, beside one of this host alone.
//!
//! The daemon and the NATS server are real. The other hosts are simulated: one client writes their entries, gives
//! their heartbeats, and keeps changing their sessions. It needs the tools that `scripts/test` installs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::kv::Store;
use dogwatch_testkit::{NatsServer, Sandbox, eventually, sandbox};
use futures_util::future::join_all;
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const FLEETS: [usize; 2] = [50, 500];
const SESSIONS_EACH: usize = 100;
const HEARTBEAT: Duration = Duration::from_secs(10);
/// In each, every host changes one session.
const TICK: Duration = Duration::from_secs(1);
const ROUNDS: usize = 21;
const LONGEST_MILLIS: f64 = 200.0;

fn main() {
    sandbox::isolated(|sandbox| {
        println!(
            "{:>6}{:>10}{:>10}{:>10}{:>10}{:>8}{:>12}{:>12}{:>10}{:>12}",
            "hosts",
            "sessions",
            "local ls",
            "ls",
            "ls p95",
            "ratio",
            "ls --json",
            "catching up",
            "memory",
            "daemon CPU"
        );
        let [first, _] = FLEETS.map(|hosts| measure(&sandbox.sibling(), hosts));
        assert!(
            first <= LONGEST_MILLIS,
            "a merged ls of {} hosts takes more than {LONGEST_MILLIS} ms",
            FLEETS[0]
        );
    });
}

/// Returns the median of `ls`.
fn measure(sandbox: &Sandbox, hosts: usize) -> f64 {
    let _hub = NatsServer::on_loopback(sandbox);
    sandbox.write(
        sandbox.home().join("dogwatch/config.toml"),
        "[fleet]\nurl = 'nats://127.0.0.1'\nhost = 'here'",
    );
    for number in 0..SESSIONS_EACH {
        dogwatch(sandbox, &["run", "scripted", "--headless", "--name", &format!("session-{number}")]);
    }
    let model = json(sandbox, &["show", "session-0"]);
    dogwatch(sandbox, &["daemon", "stop"]);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    let fleet = runtime.block_on(Simulated::join(hosts, model));
    let is_over = AtomicBool::new(false);

    std::thread::scope(|scope| {
        scope.spawn(|| runtime.block_on(fleet.live(&is_over)));
        let start = Instant::now();
        dogwatch(sandbox, &["daemon", "start"]);
        let count = |holds: fn(&Value) -> bool| {
            json(sandbox, &["hosts"]).as_array().map(|all| all.iter().filter(|it| holds(it)).count())
        };
        eventually("all hosts", || (count(|host| host["health"] == "ok") > Some(hosts)).then_some(()));
        let catching_up = start.elapsed();
        eventually("their heartbeats", || {
            (count(|host| host["state"] == "reachable") > Some(hosts)).then_some(())
        });
        let sessions = json(sandbox, &["ls"]).as_array().map_or(0, Vec::len);
        assert_eq!(sessions, (hosts + 1) * SESSIONS_EACH);

        let mut times: [Vec<f64>; 3] = Default::default();
        for _ in 0..ROUNDS {
            for (times, args) in
                times.iter_mut().zip([&["ls", "--host", "here"][..], &["ls"], &["ls", "--json"]])
            {
                let start = Instant::now();
                dogwatch(sandbox, args);
                times.push(start.elapsed().as_secs_f64() * 1000.0);
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [local, merged, as_json] = times.each_ref().map(|times| times[ROUNDS / 2]);
        let daemon = json(sandbox, &["daemon", "status"])["pid"].to_string();
        let (before, _) = cost(&daemon);
        std::thread::sleep(HEARTBEAT);
        let (after, megabytes) = cost(&daemon);
        is_over.store(true, Ordering::Relaxed);
        println!(
            "{hosts:>6}{sessions:>10}{local:>8.0}ms{merged:>8.0}ms{:>8.0}ms{:>7.0}x{as_json:>10.0}ms{:>11.1}s{megabytes:>7}MiB{:>11.1}%",
            times[1][ROUNDS * 95 / 100],
            merged / local,
            catching_up.as_secs_f64(),
            (after - before) / HEARTBEAT.as_secs_f64() * 100.0,
        );
        merged
    })
}

struct Simulated {
    bucket: Store,
    hosts: usize,
    model: Value,
}

impl Simulated {
    async fn join(hosts: usize, model: Value) -> Self {
        let client = async_nats::connect("127.0.0.1").await.expect("the hub answers");
        let bucket =
            async_nats::jetstream::new(client).get_key_value("dogwatch").await.expect("the daemon made it");
        let fleet = Self { bucket, hosts, model };
        for host in 0..hosts {
            join_all((0..SESSIONS_EACH).map(|number| fleet.change(host, number, "idle"))).await;
            fleet
                .put(
                    host,
                    "index",
                    json!({"sessions": Vec::from_iter((0..SESSIONS_EACH).map(id)), "teams": []}),
                )
                .await;
            fleet.beat(host).await;
        }
        fleet
    }

    async fn live(&self, is_over: &AtomicBool) {
        let (mut ticks, beats_apart) =
            (tokio::time::interval(TICK), HEARTBEAT.div_duration_f64(TICK) as usize);
        for tick in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            ticks.tick().await;
            let state = ["working", "idle"][tick / SESSIONS_EACH % 2];
            join_all((0..self.hosts).map(|host| self.change(host, tick % SESSIONS_EACH, state))).await;
            join_all((tick % beats_apart..self.hosts).step_by(beats_apart).map(|host| self.beat(host))).await;
        }
    }

    async fn change(&self, host: usize, number: usize, state: &str) {
        let mut session = self.model.clone();
        (session["name"], session["state"]) = (format!("session-{number}").into(), state.into());
        self.put(host, &format!("session.{}", id(number)), session).await;
    }

    async fn beat(&self, host: usize) {
        let beat = json!({"protocol": 1, "instance": id(host), "health": "ok", "heartbeat_ms": HEARTBEAT.as_millis()});
        self.put(host, "beat", beat).await;
    }

    async fn put(&self, host: usize, key: &str, value: Value) {
        self.bucket
            .put(format!("host-{host}.{key}"), value.to_string().into())
            .await
            .expect("the hub takes it");
    }
}

fn id(number: usize) -> String {
    format!("{number:032x}")
}

/// Its seconds of processor time, and the MiB that it holds.
fn cost(pid: &str) -> (f64, u64) {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("the daemon runs");
    let field = |place| stat.split(' ').nth(place).and_then(|it| it.parse::<u64>().ok()).expect("a number");
    ((field(13) + field(14)) as f64 / 100.0, field(23) * 4 / 1024)
}

fn json(sandbox: &Sandbox, args: &[&str]) -> Value {
    serde_json::from_slice(&dogwatch(sandbox, &[args, &["--json"]].concat())).expect("JSON")
}

fn dogwatch(sandbox: &Sandbox, args: &[&str]) -> Vec<u8> {
    let output = sandbox.command(PROGRAM).args(args).output().expect("dogwatch runs");
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
