//! What goes wrong while jobs run. Faults keep pace with the work, so a slow machine gets no more of them.

use std::thread;
use std::time::Duration;

use dogwatch_testkit::process;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::backlog::CHECK;
use super::record::Blow;
use super::round::Stage;
use crate::census::{Census, Life};
use crate::record::{Time, now};

const HOLDER: &str = "dogwatch-holder";
/// For the process that a fault is aimed at to appear.
const TIME_TO_AIM: Time = 10_000;
const BETWEEN_LOOKS: Duration = Duration::from_millis(15);
/// The service's own pause before it starts the daemon again.
const LONGEST_DOWNTIME: Time = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    KillAgent,
    KillAgentsHolder,
    /// Its shell, or the worker that runs it.
    KillCheck,
    KillChecksHolder,
    KillGitWorker,
    KillDaemon,
    PowerCut,
}

const DECK: [(Fault, usize); 7] = [
    (Fault::KillAgent, 5),
    (Fault::KillAgentsHolder, 2),
    (Fault::KillCheck, 2),
    (Fault::KillChecksHolder, 1),
    (Fault::KillGitWorker, 2),
    (Fault::KillDaemon, 3),
    (Fault::PowerCut, 1),
];

/// Strikes until the round is over. One fault of each kind comes first, so that a short round has most kinds.
pub fn harass(stage: &Stage, mut rng: Rng, is_over: impl Fn() -> bool) {
    let mut deck = DECK.map(|(fault, _)| fault).to_vec();
    loop {
        rng.shuffle(&mut deck);
        for fault in deck {
            let due = stage.requests() + rng.usize(1..8);
            while stage.requests() < due {
                if is_over() {
                    return;
                }
                thread::sleep(BETWEEN_LOOKS);
            }
            // From 2 ms to 2 s, each scale as likely as the next.
            thread::sleep(Duration::from_secs_f64(0.002 * 1000_f64.powf(rng.f64())));
            strike(stage, fault, rng.fork(), &is_over);
        }
        deck = DECK.iter().flat_map(|&(fault, weight)| vec![fault; weight]).collect();
    }
}

fn strike(stage: &Stage, fault: Fault, mut rng: Rng, is_over: impl Fn() -> bool) {
    let is_of_the_host = matches!(fault, Fault::KillDaemon | Fault::PowerCut);
    // Checks and work in git are short, so chance alone would seldom meet them.
    let moment = [Fault::KillDaemon, Fault::KillCheck, Fault::KillGitWorker][rng.usize(..3)];
    let deadline = now() + TIME_TO_AIM;
    let census = loop {
        let mut census = stage.census.lock().unwrap();
        census.take();
        if !targets(&census, if is_of_the_host { moment } else { fault }).is_empty()
            || now() > deadline
            || is_over()
        {
            break census;
        }
        drop(census);
        thread::sleep(BETWEEN_LOOKS);
    };
    let Some(target) = rng.choice(targets(&census, fault)).cloned() else { return };
    let meets = |kind| is_of_the_host && !targets(&census, kind).is_empty();
    let (meets_a_check, meets_work_in_git) = (meets(Fault::KillCheck), meets(Fault::KillGitWorker));
    let child = census.find(|life| life.parent == target.pid).filter(|_| !is_of_the_host);
    let place = target.session.clone().or_else(|| child?.session.clone());
    stage.record().faults.push(Blow { at: now(), fault, place, meets_a_check, meets_work_in_git });
    drop(census);
    if fault == Fault::PowerCut {
        stage.machine.cut_power();
        stage.machine.boot();
    } else {
        process::kill9(target.pid);
    }
    if is_of_the_host {
        thread::sleep(Duration::from_millis(rng.u64(..LONGEST_DOWNTIME)));
        stage.insist(&["daemon", "start"]);
    }
}

pub fn is_daemon(life: &Life) -> bool {
    runs(life, " daemon run")
}

fn runs(life: &Life, command: &str) -> bool {
    life.program == "dogwatch" && !life.is_fork && life.arguments.join(" ").contains(command)
}

fn targets(census: &Census, fault: Fault) -> Vec<&Life> {
    let is_worker = |life: &Life| runs(life, " run-task ");
    let holder_of = |life: &Life| {
        let parent = |life: &Life| census.find(|other| other.pid == life.parent);
        std::iter::successors(parent(life), |life| parent(life)).find(|life| life.program == HOLDER)
    };
    let those =
        |is_wanted: &dyn Fn(&Life) -> bool| Vec::from_iter(census.living().filter(|life| is_wanted(life)));
    let is_check = |life: &Life| !life.is_fork && life.arguments.join(" ") == CHECK;
    match fault {
        Fault::KillAgent => those(&|life| life.is_agent),
        Fault::KillAgentsHolder => those(&|life| life.is_agent).into_iter().filter_map(holder_of).collect(),
        Fault::KillCheck if census.find(is_check).is_none() => Vec::new(),
        Fault::KillCheck => those(&|life| is_check(life) || is_worker(life) && holder_of(life).is_some()),
        Fault::KillChecksHolder => those(&is_worker).into_iter().filter_map(holder_of).collect(),
        Fault::KillGitWorker => those(&|life| is_worker(life) && holder_of(life).is_none()),
        Fault::KillDaemon | Fault::PowerCut => those(&is_daemon),
    }
}
