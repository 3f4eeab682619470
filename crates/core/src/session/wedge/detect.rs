//! Is it wedged? Only looks that find no progress say so, never the clock alone.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::heal::{call_off_interrupt, end_escalation_if_stable};
use crate::model::{
    Cause, Effect, Guard, MessageStatus, Policy, Progress, Reading, Reason, Turn, after, span,
};
use crate::session::{Pace, Session, Step};

/// Looks in each timeout, so a wedge is found at most a tenth late.
const LOOKS: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A request that has been made this often, and is made yet again, is going round in a circle.
const MOST_REPEATS: u32 = 3;
/// Fewer sessions than this can all be silent by chance.
const SMALLEST_CROWD: usize = 3;

/// Kept for as long as the agent owes progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    seen: Option<Progress>,
    pub moved_at: Timestamp,
    looked_at: Timestamp,
    is_looping: bool,
    /// Since when every look has found it looping.
    #[serde(default)]
    looping_since: Option<Timestamp>,
    /// It has waited for the model for half its timeout.
    is_silent: bool,
    /// Since when a wedge has been held back, because most sessions fell silent together.
    pub held_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wedge {
    pub cause: Cause,
    pub interrupted_at: Option<Timestamp>,
    /// Why it is left as it is.
    pub guard: Option<Guard>,
}

impl Watch {
    fn from(now: Timestamp, seen: Option<Progress>) -> Self {
        Self {
            seen,
            moved_at: now,
            looked_at: now,
            is_looping: false,
            looping_since: None,
            is_silent: false,
            held_since: None,
        }
    }
}

impl Session {
    /// A hook, a subagent or a tool has the floor, rather than the model.
    pub fn waits_for_tools(&self) -> bool {
        match *self.turn() {
            Turn::Open { in_tool, .. } => in_tool,
            // Some agents show that they have a prompt only by answering it.
            Turn::None | Turn::Over(_) => {
                !(self.run.is_driven_by_protocol()
                    && self.messages_with(MessageStatus::Sent).next().is_some())
            }
        }
    }

    pub(crate) fn timeout(&self, policy: &Policy) -> Duration {
        if self.waits_for_tools() && !self.run.is_frozen() {
            policy.tool_wedge_after
        } else {
            policy.wedge_after
        }
    }

    pub(crate) fn pace(&self) -> Pace {
        match (&self.run.wedge.current, &self.run.wedge.watch) {
            _ if self.run.is_over() => Pace::AtRest,
            (Some(Wedge { guard: None, .. }), _) => Pace::BeingHealed,
            (_, Some(watch)) if watch.is_silent => Pace::Silent,
            (_, Some(_)) => Pace::Moving,
            (_, None) => Pace::AtRest,
        }
    }

    fn owes_progress(&self) -> bool {
        let run = &self.run;
        let has_work = match run.evidence().reading {
            Reading::Working | Reading::Mixed => true,
            Reading::Idle => {
                run.is_frozen() && (self.has_message_to_take() || matches!(*self.turn(), Turn::Open { .. }))
            }
            Reading::Alive | Reading::Waiting(_) | Reading::Unclear(_) => false,
        };
        let is_free = (run.is_frozen() || !run.is_suspended())
            && self.overrun().is_none()
            && !self.has_no_reachable_terminal();
        has_work && run.checked_in().is_some() && run.doubt().is_none() && is_free
    }
}

pub(crate) fn compare_progress(step: &mut Step, progress: Progress) {
    let (counts_tools, frozen) = (step.session.waits_for_tools(), step.session.run.is_frozen());
    let Some(watch) = &mut step.session.run.wedge.watch else { return };
    watch.looked_at = step.now;
    let Some(before) = watch.seen.replace(progress) else {
        // There is no telling what it did before the first look.
        return watch.moved_at = step.now;
    };
    let loops = progress.repeats > MOST_REPEATS && progress.repeats > before.repeats;
    watch.is_looping |= loops;
    watch.looping_since = loops.then(|| watch.looping_since.unwrap_or(step.now));
    let moved =
        !loops && (progress.output != before.output || (counts_tools && progress.tools != before.tools));
    if !frozen && (moved || progress.is_excused) {
        note_progress(step);
    }
}

pub(crate) fn note_progress(step: &mut Step) {
    if step.session.run.wedge.current.as_ref().is_some_and(|wedge| wedge.guard.is_some()) {
        call_off_interrupt(step);
    }
    restart_watch(step);
    end_escalation_if_stable(step);
}

pub(crate) fn restart_watch(step: &mut Step) {
    let run = &mut step.session.run;
    run.wedge.watch = run.wedge.watch.take().map(|watch| Watch::from(step.now, watch.seen));
    run.liveness.note_progress(step.now);
    // An interrupt that is on its way will take effect, and must then be followed up.
    run.wedge.current.take_if(|wedge| wedge.interrupted_at.is_none());
}

pub(crate) fn watch_for_wedge(step: &mut Step) {
    if !step.session.owes_progress() {
        let run = &mut step.session.run;
        let asks = matches!(run.evidence().reading, Reading::Waiting(_));
        run.wedge.watch = None;
        run.wedge.current.take_if(|wedge| asks || wedge.interrupted_at.is_none());
        return;
    }
    let timeout = step.session.timeout(step.policy);
    let watch = step.session.run.wedge.watch.get_or_insert(Watch::from(step.now, None)).clone();
    // A subagent's loop runs inside a tool, and may be billed, so it gets no more time than any other.
    let (since, timeout) = match watch.looping_since {
        Some(since) if step.session.waits_for_tools() => (since, step.policy.wedge_after),
        _ => (watch.moved_at, timeout),
    };
    let is_overdue = step.session.run.wedge.current.is_none() && step.waited(since, timeout);
    let owes_last_look = is_overdue && watch.held_since.is_none() && !step.has_probed;
    if step.elapsed(watch.looked_at, (timeout / LOOKS).max(SHORTEST_PAUSE)) || owes_last_look {
        step.act(Effect::Probe);
    }
    if !step.has_probed {
        return;
    }
    let waits_for_model = !step.session.waits_for_tools() && !step.session.run.is_frozen();
    let is_silent = waits_for_model && step.now >= after(step.watched_from(watch.moved_at), timeout / 2);
    let is_held = is_overdue && is_silent && is_mass_silence(step, watch.held_since);
    let held_since = is_held.then(|| watch.held_since.unwrap_or(step.now));
    step.session.run.wedge.watch = Some(Watch { is_silent, held_since, ..watch });
    if is_overdue && !is_held {
        let cause = wedge_cause(step, watch.is_looping, timeout);
        step.degrade(cause.clone());
        step.session.run.wedge.current = Some(Wedge { cause, interrupted_at: None, guard: None });
    }
}

/// Most falling silent at once points at the network or at us. If it lasts, one is healed at a time.
fn is_mass_silence(step: &mut Step, held_since: Option<Timestamp>) -> bool {
    let peers = step.peers();
    let count = |pace| peers.iter().filter(|peer| peer.pace == pace).count();
    let silent = 1 + count(Pace::Silent) + count(Pace::BeingHealed);
    let together = silent >= SMALLEST_CROWD && silent > count(Pace::Moving);
    let has_lasted = held_since.is_some_and(|since| step.waited(since, step.policy.silence_hold()));
    together && (!has_lasted || count(Pace::BeingHealed) > 0)
}

fn wedge_cause(step: &Step, is_looping: bool, timeout: Duration) -> Cause {
    let span = span(timeout);
    let (reason, detail) = match *step.session.turn() {
        _ if step.session.run.is_frozen() => (Reason::Frozen, format!("its process was frozen for {span}")),
        _ if is_looping => (Reason::Looping, format!("it repeated the same request for {span}")),
        Turn::Open { in_tool: false, .. } => (Reason::Stalled, format!("the model sent nothing for {span}")),
        Turn::Open { in_tool: true, .. } => {
            (Reason::ToolStalled, format!("a tool neither worked nor printed for {span}"))
        }
        Turn::None | Turn::Over(_) => {
            (Reason::Stalled, format!("it said that it was working, but nothing moved for {span}"))
        }
    };
    Cause::new(reason, detail)
}
