//! One round: a new machine with the whole cast, a spell of faults, and the calm in which all must recover.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use dogwatch_api::{Event, Message, MessageStatus};
use dogwatch_testkit::{Machine, Network, Sandbox, eventually};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::cast::{Actor, CAST, STRANDED};
use crate::census::{self, Census};
use crate::provider::{Provider, TOOL_WEDGE_AFTER, TOOLS, WEDGE_AFTER};
use crate::record::{Claim, Job, Log, Record, Submission, Time, now};
use crate::stalls::LONGEST_STANDSTILL;
use crate::{alerts, faults};

const PROGRAM: &str = env!("CARGO_BIN_EXE_dogwatch");
const CENSUS_INTERVAL: Duration = Duration::from_millis(20);
const TIME_TO_START: Time = 120_000;
const TIME_TO_RECOVER: Time = 180_000;
const TIME_TO_END: Time = 10_000;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    /// Of faults.
    pub seconds: u64,
}

pub struct Stage {
    pub machine: Machine,
    pub provider: Arc<Provider>,
    pub census: Mutex<Census>,
    pub log: Log,
}

pub fn play(sandbox: &Sandbox, plan: Plan) -> Record {
    let stage = Stage::set(Network::new(sandbox).machine("host"), plan.seed);
    thread::scope(|scope| {
        let acts = scope.spawn(|| {
            stage.open();
            thread::scope(|scope| {
                let trial = scope.spawn(|| {
                    stage.storm(&plan);
                    stage.calm();
                });
                alerts::watch(&stage, || trial.is_finished());
            });
            stage.close();
        });
        while !acts.is_finished() {
            stage.census.lock().unwrap().take();
            thread::sleep(CENSUS_INTERVAL);
        }
    });
    let lives = stage.census.into_inner().unwrap().into_lives();
    let signed = fs::read_to_string(stage.machine.sandbox.work().join("signed")).unwrap_or_default();
    Record { lives, tool_runs: Job::all_in(&signed).collect(), ..stage.log.read().clone() }
}

impl Stage {
    fn set(machine: Machine, seed: u64) -> Self {
        let (sandbox, log) = (&machine.sandbox, Log::default());
        // Budgets are out of the way, so that every session stays recoverable, and waits are short.
        let config = format!(
            "[watch]\nwedge_after = '{WEDGE_AFTER}s'\ntool_wedge_after = '{TOOL_WEDGE_AFTER}s'\n\
             detect_deadline = '20s'\nkeep_awake = false\n\
             [recovery]\nmax_attempts = 100\nmax_continues = 100\nstable_after = '3s'\nbackoff = '200ms'\n\
             tick = '1s'\nlimit_grace = '2s'\n{}",
            alerts::notifier_config(sandbox)
        );
        sandbox.write(sandbox.home().join("dogwatch/config.toml"), config);
        sandbox.keep_on_failure(sandbox.home().join("dogwatch/state/daemon.log"));
        for (name, script) in TOOLS {
            sandbox.script(name, script);
        }
        for name in CAST.map(|actor| actor.name).into_iter().chain([STRANDED]) {
            sandbox.trust(name);
        }
        sandbox.write("gemini-headless/.gemini/settings.json", r#"{"general": {"maxAttempts": 1}}"#);
        // Any seven seeds in a row make each a control twice.
        let controls = [0, 1].map(|which| CAST[((seed * 2 + which) % CAST.len() as u64) as usize].name);
        log.write(|record| record.controls = controls.map(str::to_owned).to_vec());
        let provider = Arc::new(Provider::new(seed, log.clone()));
        let answering = Arc::clone(&provider);
        sandbox.model().answer_with(move |request| answering.answer(request));
        Self { census: Mutex::new(Census::new(sandbox.work(), 0)), machine, provider, log }
    }

    /// Repeats a command that a fault may cut short, until it succeeds.
    pub fn insist(&self, arguments: &[&str]) -> String {
        eventually(&format!("{arguments:?} to succeed"), || {
            let output = self.machine.sandbox.command(PROGRAM).args(arguments).output().ok()?;
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
        })
    }

    fn send(&self, session: &str) -> u32 {
        let number = self.log.read().jobs_of(session).count() as u32 + 1;
        let (job, at) = (Job { session: session.to_owned(), number }, now());
        self.insist(&["send", session, "--id", &job.word(), &format!("Please do {} now.", job.word())]);
        self.log.write(|record| record.jobs.push(Submission { job, at }));
        number
    }

    /// One at a time, since a vendor's first start sets up files that its sessions share.
    fn open(&self) {
        self.insist(&["run", "--detach", "--name", STRANDED, "--cwd", STRANDED, "command", "--", "cat"]);
        self.insist(&["auto", "off", STRANDED]);
        for Actor { name, launch, is_headless } in CAST {
            let mode = if is_headless { "--headless" } else { "--detach" };
            self.insist(&[&["run", mode, "--name", name, "--cwd", name], launch].concat());
            self.send(name);
            let is_heard = self.log.wait(now() + TIME_TO_START, |record| record.reached(name) == 1);
            assert!(is_heard, "{name} didn't start:\n{}", self.insist(&["why", name]));
            eventually(&format!("the census to know {name}"), || {
                self.census.lock().unwrap().lineage(name).next().map(drop)
            });
        }
    }

    fn storm(&self, plan: &Plan) {
        let (mut rng, end) = (Rng::with_seed(plan.seed), now() + plan.seconds * 1000);
        let controls = self.log.read().controls.clone();
        thread::scope(|scope| {
            for Actor { name, .. } in CAST {
                let (for_messages, for_faults) = (rng.fork(), rng.fork());
                scope.spawn(move || self.keep_busy(name, for_messages, end));
                if !controls.iter().any(|control| control == name) {
                    scope.spawn(move || faults::harass(self, name, for_faults, end));
                }
            }
            faults::shake_the_host(self, rng, end);
        });
        self.provider.calm_down();
    }

    /// Stays a message or two ahead of what the model has heard.
    fn keep_busy(&self, session: &str, mut rng: Rng, end: Time) {
        while now() < end {
            let awaited = self.send(session) - rng.u32(..2);
            self.log.wait(end, |record| record.reached(session) >= awaited);
            thread::sleep(Duration::from_millis(rng.u64(..1500)));
        }
    }

    /// Nobody helps: a session has recovered if one more message gets through to the model.
    fn calm(&self) {
        self.send(STRANDED);
        let told_by = now() + LONGEST_STANDSTILL + TIME_TO_END;
        let last = CAST.map(|actor| (actor.name, self.send(actor.name)));
        let are_all_heard = |record: &Record| last.iter().all(|&(name, job)| record.reached(name) == job);
        self.log.wait(now() + TIME_TO_RECOVER, are_all_heard);
        self.log.wait(told_by, |record| record.has_reported_session(STRANDED, now()));
        self.read_ledgers();
        self.log.wait(now() + LONGEST_STANDSTILL, |record| {
            record.unconfirmed.iter().all(|(job, _)| record.has_reported_message(job))
        });
        self.provider.note_finished_streams();
        self.log.write(|record| record.stopped_at = now());
    }

    fn close(&self) {
        for actor in CAST {
            self.insist(&["stop", actor.name]);
        }
        self.hear_dogwatch();
        self.insist(&["daemon", "stop"]);
        let deadline = now() + TIME_TO_END;
        while now() < deadline && self.census.lock().unwrap().find(census::is_of_the_round).is_some() {
            thread::sleep(CENSUS_INTERVAL);
        }
        self.log.write(|record| record.ended_at = now());
        self.census.lock().unwrap().take();
    }

    fn hear_dogwatch(&self) {
        for line in self.insist(&["events", "--json"]).lines() {
            let Event { at, session, fields, summary, .. } = serde_json::from_str(line).unwrap();
            let state = fields.get("state").and_then(|state| state.as_str()).map(str::to_owned);
            let at = at.as_millisecond().unsigned_abs();
            self.log.write(|record| record.claims.push(Claim { at, session, state, summary }));
        }
    }

    fn read_ledgers(&self) {
        for actor in CAST {
            let ledger: Vec<Message> =
                serde_json::from_str(&self.insist(&["messages", actor.name, "--json"])).unwrap();
            let unconfirmed = ledger.iter().filter(|message| message.status == MessageStatus::Unconfirmed);
            let jobs = unconfirmed.flat_map(|message| {
                Job::all_in(&message.text)
                    .map(|job| (job, message.changed_at.as_millisecond().unsigned_abs()))
            });
            self.log.write(|record| record.unconfirmed.extend(jobs));
        }
    }
}
