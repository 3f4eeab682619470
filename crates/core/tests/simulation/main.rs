//! Nights of random faults in virtual time. The core is real, and all around it is a model.
//!
//! Agents, holders, the daemon and the host crash. Observations come late, twice or never, probes fail, the host
//! sleeps, clocks jump, programs go missing, and providers stall and refuse. A person sends, interrupts, stops,
//! answers, types drafts, runs commands, orders handoffs and removes sessions, and another agent tries what only a
//! person may do. Some sessions have a fallback. The seeds 0 to 1,999 must between them reach every fault, state
//! and guard that the model has.
//!
//! Each night is judged by what truly happened in the model, and never by the reason that the core gives.
//!
//! | file | what must hold |
//! | --- | --- |
//! | `safety.rs` | No live agent is called dead, no healthy one wedged or stalled, and no conversation has two processes. |
//! | `receipts.rs` | Each message reaches the model once and in order. It fails, is cancelled or is unconfirmed only for a cause that the world has. |
//! | `budgets.rs` | No automatic act exceeds a budget, passes a guard or disturbs a draft. |
//! | `giving_up.rs` | A session fails, falls outside the window or is left unfinished only when that is true. |
//! | `stalls.rs` | Work that is owed moves, or a person is told by both the inbox and an incident. The bound is `watch.stall_after` and a minute, plus the configured waits whose causes are present, such as `wedge_after` for a silent model. It is doubled once the clock has been set back. |
//! | `requests.rs` | An agent gets only the answer that a person gave to that very request, or a denial that `watch.deny_after` has made due. |
//! | `caps.rs` | An agent over a cap stops working within a minute, and no other is paused. |
//! | `removal.rs` | No worktree is deleted under an agent, and no agent starts in one that is being deleted. |
//! | `slash_commands.rs` | A command runs at most once, and its receipt tells what it did. |
//! | `handoffs.rs` | Two agents never run at once, and the new one gets its brief first and once. A fallback never goes back, widens permissions or acts with `auto off`. |
//! | `morning.rs` | Once the faults stop, every session comes to rest with its work done, or with a true reason. |
//! | `mutants.rs` | These checks catch each of a list of deliberately broken cores. |
//!
//! `jobs/` has nights of its own, for backlogs of jobs.
//!
//! A failure prints its seed and the end of its story. These variables choose the nights of `every_night` and
//! `every_backlog`:
//!
//! | variable | effect |
//! | --- | --- |
//! | `DOGWATCH_SEED` | Replays one night, and prints its whole story. |
//! | `DOGWATCH_NIGHTS`, `DOGWATCH_FIRST_SEED` | How many nights to play, and from which seed. Failures are listed by check. |
//! | `DOGWATCH_THREADS` | How many nights are played at once. The default is one for each core. |
//! | `DOGWATCH_FAIL_FAST=1` | Stops at the first night that fails. |
//!
//! It doesn't model the text of screens, background work, `--stop-at`, sessions that agents start, found sessions,
//! forges, other hosts or damaged files. Lanes and remote messages have smaller seeded tests among the behaviours.

mod agent;
mod budgets;
mod campaign;
mod caps;
mod clock;
mod coverage;
mod daemon;
mod dice;
mod drafts;
mod evening;
mod faults;
mod giving_up;
mod handoffs;
mod holder;
mod jobs;
mod morning;
mod mutants;
mod night;
mod person;
mod provider;
mod reading;
mod receipts;
mod removal;
mod requests;
mod safety;
mod slash_commands;
mod stalls;
mod tally;
mod transcript;
mod turn;

use campaign::{Outcome, Simulation};
use coverage::Reached;
use night::{Night, Violation};

const SESSIONS: Simulation<Reached> =
    Simulation { test: "every_night", nights: 2000, play, missed: coverage::missed };

fn play(seed: u64, tells_story: bool) -> Outcome<Reached> {
    let Night { mut story, coverage, violation, .. } = Night::play(seed, tells_story);
    story.extend(violation.as_ref().map(|Violation { rule, seat }| format!("s{seat} FAILS: {rule}")));
    Outcome { story, reached: coverage, violation: violation.map(|violation| violation.rule) }
}

#[test]
fn every_night_is_safe_and_settles_once_the_faults_stop() {
    SESSIONS.check();
}

#[test]
fn a_seed_always_tells_the_same_story() {
    SESSIONS.check_replay();
}
