//! What goes wrong, and when.

use std::thread;
use std::time::Duration;

use dogwatch_testkit::Reply;
use dogwatch_testkit::process::{self, Signal};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::census::Life;
use crate::record::{Blow, Record, Time, now};
use crate::round::Stage;

const HOLDER: &str = "dogwatch-holder";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    KillAgent,
    TerminateAgent,
    FreezeAgent,
    /// The vendor's launcher, or dogwatch's relay.
    KillLauncher,
    KillHolder,
    KillDaemon,
    PowerCut,
    NoFirstByte,
    StalledStream,
    HungTool,
    BrokenStream,
    ServerError,
    Throttle,
    UsageLimit,
}

const OF_A_SESSION: [(Fault, usize); 12] = [
    (Fault::KillAgent, 12),
    (Fault::TerminateAgent, 2),
    (Fault::FreezeAgent, 1),
    (Fault::KillLauncher, 3),
    (Fault::KillHolder, 5),
    (Fault::NoFirstByte, 2),
    (Fault::StalledStream, 2),
    (Fault::HungTool, 1),
    (Fault::BrokenStream, 2),
    (Fault::ServerError, 2),
    (Fault::Throttle, 2),
    (Fault::UsageLimit, 3),
];

impl Fault {
    pub fn is_a_wedge(self) -> bool {
        matches!(self, Self::FreezeAgent | Self::NoFirstByte | Self::StalledStream | Self::HungTool)
    }

    /// A wedge can, since the last cure for one is a restart.
    pub fn can_end_an_agent(self) -> bool {
        self.is_a_wedge()
            || matches!(self, Self::KillAgent | Self::TerminateAgent | Self::KillLauncher | Self::KillHolder)
    }

    /// `None` if it isn't the provider's.
    pub fn reply(self, rng: &mut Rng) -> Option<Reply> {
        Some(match self {
            Self::NoFirstByte => Reply::Hang,
            Self::StalledStream => Reply::Stall,
            Self::HungTool => Reply::bash("hang"),
            Self::BrokenStream => Reply::Cut,
            Self::ServerError if rng.bool() => Reply::ServerError,
            Self::ServerError => Reply::Overloaded,
            Self::Throttle => Reply::Throttled { retry_after: rng.u64(1..8) },
            Self::UsageLimit => Reply::UsageLimit { resets_at: now() / 1000 + rng.u64(3..12) },
            _ => return None,
        })
    }
}

/// Hits one session again and again.
pub fn harass(stage: &Stage, session: &str, mut rng: Rng, end: Time) {
    let pool: Vec<Fault> = OF_A_SESSION.iter().flat_map(|&(fault, weight)| vec![fault; weight]).collect();
    let mut wedged_in = None;
    while now() < end {
        let heard = stage.log.read().exchanges_of(session).count();
        // Three in four wait until it works again, and the rest come while it recovers from the last.
        if rng.u8(..4) > 0 && !stage.log.wait(end, |record| record.exchanges_of(session).count() > heard) {
            return;
        }
        // From 2 ms to 8 s, each scale as likely as the next: the narrow windows lie right after a request.
        thread::sleep(Duration::from_secs_f64(0.002 * 4000_f64.powf(rng.f64())));
        let fault = pool[rng.usize(..pool.len())];
        if fault.is_a_wedge() {
            // After three wedges with no good turn between them, dogwatch is meant to give up.
            let job = stage.log.read().reached(session);
            if wedged_in.is_some_and(|earlier| job <= earlier + 1) {
                continue;
            }
            wedged_in = Some(job + 1);
        }
        if fault.reply(&mut rng).is_some() {
            stage.provider.arm(session, fault);
        } else if now() < end {
            strike(stage, session, fault);
        }
    }
}

fn strike(stage: &Stage, session: &str, fault: Fault) {
    let mut census = stage.census.lock().unwrap();
    census.take();
    let mut lineage = census.lineage(session);
    let is_ours = |life: &&Life| life.session.is_some() && life.program != HOLDER;
    let (target, signal) = match fault {
        Fault::KillHolder => (lineage.find(|life| life.program == HOLDER), Signal::KILL),
        Fault::KillLauncher => (lineage.skip(1).take_while(is_ours).last(), Signal::KILL),
        Fault::TerminateAgent => (lineage.next(), Signal::TERM),
        Fault::FreezeAgent => (lineage.next(), Signal::STOP),
        _ => (lineage.next(), Signal::KILL),
    };
    if let Some(target) = target {
        stage.log.write(|record| note(record, Some(session), fault));
        process::signal(target.pid, signal);
    }
}

/// Kills the daemon every so often, and cuts the power once.
pub fn shake_the_host(stage: &Stage, mut rng: Rng, end: Time) {
    let mut cut_at = Some(rng.u64(now()..end));
    // The daemon's absence starts every timeout over, so some runs must outlast the longest.
    let mut pause = |longest: u64| Duration::from_millis(rng.u64(..longest * longest).isqrt());
    loop {
        let next = (now() + pause(45_000).as_millis() as Time).min(cut_at.unwrap_or(end)).min(end);
        thread::sleep(Duration::from_millis(next.saturating_sub(now())));
        if cut_at.take_if(|at| *at <= next).is_some() {
            stage.log.write(|record| note(record, None, Fault::PowerCut));
            stage.machine.cut_power();
            stage.machine.boot();
        } else if next < end {
            kill_daemon(stage);
        } else {
            return;
        }
        // As the service would, unless a command gets there first.
        thread::sleep(pause(2000));
        stage.insist(&["daemon", "start"]);
    }
}

fn kill_daemon(stage: &Stage) {
    let census = stage.census.lock().unwrap();
    let is_daemon =
        |life: &Life| life.program == "dogwatch" && life.arguments.join(" ").contains(" daemon run");
    if let Some(daemon) = census.find(is_daemon) {
        stage.log.write(|record| note(record, None, Fault::KillDaemon));
        process::kill9(daemon.pid);
    }
}

fn note(record: &mut Record, session: Option<&str>, fault: Fault) {
    record.faults.push(Blow { at: now(), session: session.map(str::to_owned), fault });
}
