//! Which lanes have a process. Each works that out for itself, from where the others stand.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::model::{Event, Goal, Phase, Reason, Stage, State};
use crate::session::{Rank, Session, Step, lifecycle};

/// A lane's claim on the pool.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Slot {
    Wanted(Place),
    Busy,
    /// Unused since then, and free to sleep.
    Idle(Timestamp, Rank),
    /// Idle, but its sleep would lose something, or is held.
    Pinned,
    /// Its process is being ended.
    Leaving,
}

/// The lesser goes first. A deeper ask has other lanes waiting on it, each in a slot.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) struct Place {
    depth: Reverse<usize>,
    asked_at: Timestamp,
    rank: Rank,
}

impl Session {
    /// It counts against `pool.max_processes`.
    pub fn is_in_pool(&self) -> bool {
        self.lane.is_some() && !self.run.is_over()
    }

    pub(crate) fn awaits_slot(&self) -> bool {
        matches!(&self.run.phase, Phase::Over(ended) if ended.stage == Stage::AwaitingSlot)
    }

    pub(crate) fn slot(&self) -> Option<Slot> {
        self.lane.as_ref()?;
        Some(match &self.run.phase {
            Phase::Live if self.status.state == State::Idle && self.may_sleep_unasked() => {
                Slot::Idle(self.unused_since(), self.rank())
            }
            Phase::Live if self.status.state == State::Idle && !self.has_work_coming() => Slot::Pinned,
            Phase::Live => Slot::Busy,
            Phase::Ending { .. } => Slot::Leaving,
            Phase::Over(ended) => {
                let is_on_its_way = match self.goal() {
                    Goal::Wake | Goal::Relaunch => true,
                    Goal::Recover => ended.admitted,
                    Goal::Rest(_) | Goal::Sleep => false,
                };
                let is_in_line = is_on_its_way && (self.awaits_slot() || !self.is_settled());
                return is_in_line.then(|| Slot::Wanted(self.place_in_line()));
            }
        })
    }

    fn place_in_line(&self) -> Place {
        let work = || self.messages().iter().filter(|message| message.is_on_its_way());
        Place {
            depth: Reverse(work().map(|message| message.chain.len()).max().unwrap_or(0)),
            asked_at: work().next().map_or(Timestamp::MAX, |message| message.queued_at),
            rank: self.rank(),
        }
    }
}

/// Whether a run may start now. If not, the lane is left in line, or asleep.
pub(crate) fn take_slot_or_wait(step: &mut Step) -> bool {
    if step.session.lane.is_none() {
        return true;
    }
    let (ours, most) = (step.session.place_in_line(), step.policy.max_processes as usize);
    let ahead = count_slots(step, |slot| !matches!(slot, Slot::Wanted(theirs) if *theirs > ours));
    if ahead < most {
        return true;
    }
    let freed_soon = count_slots(step, |slot| matches!(slot, Slot::Idle(..) | Slot::Leaving));
    // With nothing to do, it isn't worth a slot at some later time.
    if ahead - freed_soon >= most && step.session.is_lane_without_work() {
        step.session.lifecycle.record_goal(Goal::Sleep);
        lifecycle::enter_stage(step, Stage::Resting);
    } else {
        lifecycle::enter_stage(step, Stage::AwaitingSlot);
    }
    false
}

pub(crate) fn give_up_slot(step: &mut Step) {
    let Some(Slot::Idle(since, rank)) = step.session.slot() else { return };
    let claims = 1 + count_slots(step, |slot| *slot != Slot::Leaving);
    let older = count_slots(step, |slot| matches!(slot, Slot::Idle(at, its) if (at, its) < (&since, &rank)));
    if older < claims.saturating_sub(step.policy.max_processes as usize) {
        let why = "the pool was full, and it was the least recently used of the idle lanes";
        lifecycle::set_goal(step, Goal::Sleep, Reason::Evicted, why);
    }
}

/// Busy lanes will finish, or call a person themselves. Pinned ones may do neither.
pub(crate) fn watch_wait_for_slot(step: &mut Step) {
    if !step.session.awaits_slot() {
        return;
    }
    let will_move = count_slots(step, |slot| !matches!(slot, Slot::Pinned | Slot::Wanted(_))) > 0;
    let overdue = !will_move && step.waited(step.session.status.since, step.policy.detect_deadline);
    if !std::mem::replace(&mut step.session.status.overdue, overdue) && overdue {
        step.log(Event::Notice {
            detail: "no lane in the pool will make room, so a person should look".into(),
        });
    }
}

pub(crate) fn announce_pool(step: &mut Step, joined: bool) {
    let others = step.host.peers_of(&step.session.id).filter_map(|peer| peer.slot.as_ref());
    let processes = others.filter(|slot| !matches!(slot, Slot::Wanted(_))).count() + usize::from(joined);
    step.log(Event::Pool { joined, processes, max_processes: step.policy.max_processes });
}

fn count_slots(step: &mut Step, counts: impl Fn(&Slot) -> bool) -> usize {
    step.peers().into_iter().filter_map(|peer| peer.slot.as_ref()).filter(|slot| counts(slot)).count()
}
