//! The model's side: the work that each job is, and the faults that are waiting for a request.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Mutex;
use std::time::Duration;

use dogwatch_testkit::{Gate, Reply, Request};
use fastrand::Rng;

use crate::faults::Fault;
use crate::record::{Blow, Exchange, Job, Log, now};

pub const WEDGE_AFTER: u64 = 20;
pub const TOOL_WEDGE_AFTER: u64 = 35;

/// The agents' tools, by name.
pub const TOOLS: [(&str, &str); 5] = [
    ("sign", "echo \"job:${PWD##*/}:$1\" >>../signed"),
    ("ponder", "sleep \"$1\""),
    ("chatter", "for _ in $(seq \"$1\"); do echo busy; sleep 1; done"),
    ("hang", "sleep 100000"),
    // No signal to a process group reaches what this starts.
    ("stray", "setsid sleep 100000 </dev/null >/dev/null 2>&1 &"),
];

pub struct Provider {
    seed: u64,
    log: Log,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    armed: HashMap<String, Fault>,
    /// The exchanges whose replies take time, by their places in the record.
    streams: Vec<(usize, Gate)>,
    is_calm: bool,
}

impl Provider {
    pub fn new(seed: u64, log: Log) -> Self {
        Self { seed, log, state: Mutex::default() }
    }

    /// The session's next request meets this fault.
    pub fn arm(&self, session: &str, fault: Fault) {
        self.state.lock().unwrap().armed.insert(session.to_owned(), fault);
    }

    /// From now on every request is answered at once.
    pub fn calm_down(&self) {
        self.state.lock().unwrap().is_calm = true;
    }

    pub fn note_finished_streams(&self) {
        let state = self.state.lock().unwrap();
        self.log.write(|record| {
            state.streams.iter().for_each(|(place, sent)| record.exchanges[*place].is_final = sent.is_open());
        });
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let jobs: Vec<Job> = request.history.iter().flat_map(|prompt| Job::all_in(prompt)).collect();
        let Some(job) = jobs.last() else { return Reply::text("I have no job.") };
        let is_the_job = Job::all_in(&request.text).last().as_ref() == Some(job);
        let since_last_job = request.history.iter().rev().skip(1).take_while(|text| !text.contains("job:"));
        let is_warned = is_the_job
            && since_last_job.chain([&request.text]).any(|text| text.contains("already used tools"));
        let mut rng =
            Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, job.word())));
        let mut state = self.state.lock().unwrap();
        let fault = state.armed.remove(&job.session).filter(|_| !state.is_calm);
        let reply = match fault.and_then(|fault| fault.reply(&mut rng)) {
            Some(reply) => reply,
            None if !is_the_job || state.is_calm || job.number == 1 => Reply::text("Done."),
            None if self.log.read().controls.contains(&job.session) => {
                self.log.write(|record| record.slow_turns += 1);
                slow_work(job, &mut rng)
            }
            None => ordinary_work(job, &mut rng),
        };
        self.log.write(|record| {
            let (at, session) = (now(), job.session.clone());
            if let Reply::Paced { sent, .. } = &reply {
                state.streams.push((record.exchanges.len(), sent.clone()));
            }
            record.faults.extend(fault.map(|fault| Blow { at, session: Some(session.clone()), fault }));
            record.exchanges.push(Exchange {
                at,
                session,
                history: jobs.iter().map(|job| job.number).collect(),
                is_the_job,
                is_warned,
                fault,
                is_final: matches!(reply, Reply::Text(_)),
                reply: format!("{reply:?}"),
            });
        });
        reply
    }
}

fn paced(lines: u32, pause_ms: u64) -> Reply {
    Reply::Paced { lines, pause: Duration::from_millis(pause_ms), sent: Gate::new() }
}

/// It leaves word of its job first.
fn tool(job: &Job, command: &str) -> Reply {
    Reply::bash(format!("sign {} && {command}", job.number))
}

fn ordinary_work(job: &Job, rng: &mut Rng) -> Reply {
    match rng.u8(..10) {
        0..4 => Reply::text("Done."),
        4..7 => paced(rng.u32(2..10), rng.u64(20..300)),
        7..9 => tool(job, &format!("ponder {:.1}", rng.f32() * 2.0)),
        _ => tool(job, "stray"),
    }
}

/// Each takes longer than the limit that it could be mistaken for passing, or comes near it.
fn slow_work(job: &Job, rng: &mut Rng) -> Reply {
    match rng.u8(..4) {
        0 => paced(3, WEDGE_AFTER * 500),
        1 => paced(1, WEDGE_AFTER * 600),
        2 => tool(job, &format!("ponder {}", WEDGE_AFTER + 5)),
        _ => tool(job, &format!("chatter {}", TOOL_WEDGE_AFTER + 5)),
    }
}
