//! Nights of jobs. The coordinator and the jobs' sessions are real, and git, checks, agents and the person are models.
//!
//! A random backlog meets false claims, empty diffs, failing bases, flaky checks, conflicts, reviewers, limits,
//! budgets and stop times. A person steers the jobs and commits beside them, while agents, tasks, commits, the daemon
//! and the host fail. Its agents are headless and simpler than those of the other nights, which try the sessions.
//!
//! | file | what must hold |
//! | --- | --- |
//! | `starts.rs` | No job starts twice, without its prerequisites' code, or past a slot, a round, a time or a budget. |
//! | `evidence.rs` | Nothing is ready, published or accepted without a pass of that very commit, and no work is left out. |
//! | `morning.rs` | Once the faults stop, each job is finished or has a true reason, and a person can get it finished. |
//! | `daemon.rs` | A step that leaves out the jobs at rest decides just as one over all of them, and a second step changes nothing. |
//! | `mutants.rs` | These checks catch each of a list of deliberately broken cores. |
//!
//! It doesn't model forges, schedules, pruning, sessions that agents start, or a clock that jumps.

mod agent;
mod backlog;
mod coverage;
mod daemon;
mod evidence;
mod faults;
mod git;
mod morning;
mod mutants;
mod night;
mod person;
mod sessions;
mod starts;
mod tasks;

use crate::campaign::Simulation;

const JOBS: Simulation<coverage::Reached> =
    Simulation { test: "every_backlog", nights: 1000, play: night::Night::play, missed: coverage::missed };

#[test]
fn every_backlog_ends_in_checked_commits_or_true_reasons() {
    JOBS.check();
}

#[test]
fn a_seed_always_tells_the_same_story() {
    JOBS.check_replay();
}
