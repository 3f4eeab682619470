//! The state that everyone is shown.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::{
    Act, EndedRun, Event, Goal, Guard, Mutation, Need, Phase, Reading, Reason, Retry, Stage, State, Status,
    after, broken,
};
use crate::session::Step;
use crate::session::limits::Limit;

/// How long sources may differ, or a screen look strange, before that is a doubt.
const TO_AGREE: Duration = Duration::from_secs(3);
/// The same for an interface that is still being drawn for the first time.
const TO_DRAW: Duration = Duration::from_secs(15);
/// How long `needs_input` waits to be able to say what is being asked.
const FOR_THE_REQUEST: Duration = Duration::from_secs(2);
/// How long a source may go on saying that the agent waits, once its request has gone.
const TO_MOVE_ON: Duration = Duration::from_secs(4);
/// How long `idle` waits for the history to say how the turn ended.
const FOR_THE_ENDING: Duration = Duration::from_millis(500);
const SHORT_RETRY: Duration = Duration::from_secs(5);

struct Verdict {
    state: State,
    reason: Option<Reason>,
    until: Option<Timestamp>,
}

impl State {
    fn plain(self) -> Verdict {
        Verdict { state: self, reason: None, until: None }
    }

    fn because(self, reason: Reason) -> Verdict {
        Verdict { state: self, reason: Some(reason), until: None }
    }
}

impl Limit {
    fn verdict(&self) -> Verdict {
        Verdict { until: self.until, ..State::Limited.because(self.cause.reason) }
    }
}

impl From<Need> for Reason {
    fn from(need: Need) -> Self {
        match need {
            Need::Permission => Self::Permission,
            Need::Question => Self::Question,
            Need::Dialog => Self::Dialog,
            Need::Login => Self::Login,
        }
    }
}

pub(crate) fn judge(step: &mut Step) {
    let verdict = match &step.session.run.phase {
        Phase::Live => judge_live(step),
        Phase::Ending { failed_at, .. } => failed_at.map(|_| State::Detecting.because(Reason::ProbeFailed)),
        Phase::Over(after) => Some(judge_over(step, after)),
    };
    if let Some(verdict) = verdict {
        step.session.run.delivery.note_verdict();
        show(step, verdict);
    }
    watch_deadline(step);
}

/// Nothing that can be seen from here says anything about processes on another machine.
pub(crate) fn show_as_remote(step: &mut Step) {
    if matches!(step.session.status.state, State::Stopped | State::Failed) {
        return;
    }
    if step.session.status.reason != Some(Reason::Remote) {
        step.log(Event::Skipped { act: Act::Resume, reason: Guard::Remote });
    }
    show(step, State::Detecting.because(Reason::Remote));
    watch_deadline(step);
}

fn watch_deadline(step: &mut Step) {
    let Status { state, reason, since, overdue, .. } = step.session.status;
    // The deadline proves nothing. It only calls a person.
    let is_ours = !step.session.is_only_watched();
    if state == State::Detecting && !overdue && is_ours && step.waited(since, step.policy.detect_deadline) {
        step.session.status.overdue = true;
        step.log(Event::Undecided { reason });
    }
}

/// `None` keeps the last verdict for a moment longer.
fn judge_live(step: &mut Step) -> Option<Verdict> {
    let run = &step.session.run;
    if let Some(doubt) = run.doubt() {
        return Some(State::Detecting.because(doubt.cause.reason));
    }
    let is_over_cap = step.session.overrun().is_some() && !broken(Mutation::PromptOverCap);
    if is_over_cap && (run.checked_in().is_some() || run.cap_state().is_paused()) {
        return Some(State::NeedsInput.because(Reason::Budget));
    }
    let has_stopped = run.evidence().reading == Reading::Idle
        && step.session.turn_is_open()
        && step.session.may_have_handed_prompt_back();
    if let Some(wedge) = run.wedge().filter(|_| !has_stopped) {
        return Some(State::Wedged.because(wedge.cause.reason));
    }
    if run.watch().is_some_and(|watch| watch.held_since.is_some()) {
        return Some(State::Detecting.because(Reason::MassSilence));
    }
    let (reading, since) = (run.evidence().reading, run.evidence().since);
    let before_reset = step.session.holding_limit().filter(|limit| step.now < limit.retry_at);
    if let Some(limit) = before_reset.filter(|_| run.shows_limit_menu()) {
        return Some(limit.verdict());
    }
    match reading {
        Reading::Waiting(need) => match run.request() {
            Some(request) if request.answered_at.is_some() => None,
            Some(request) => Some(State::NeedsInput.because(request.ask.need.into())),
            None if run.obstacle().is_some() => Some(State::NeedsInput.because(need.into())),
            None => {
                let (from, timeout) =
                    run.request_closed_at().map_or((since, FOR_THE_REQUEST), |at| (at, TO_MOVE_ON));
                step.elapsed(from, timeout).then(|| State::NeedsInput.because(need.into()))
            }
        },
        _ if run.checked_in().is_none() => Some(State::Starting.plain()),
        Reading::Alive => Some(State::Alive.plain()),
        Reading::Working => Some(judge_working(step)),
        Reading::Mixed if step.elapsed(since, TO_AGREE) => {
            Some(State::Detecting.because(Reason::EvidenceDisagrees))
        }
        Reading::Mixed => Some(State::Working.plain()),
        Reading::Idle => judge_idle(step, since),
        Reading::Unclear(reason) => {
            let timeout = if step.session.status.state == State::Starting { TO_DRAW } else { TO_AGREE };
            step.elapsed(since, timeout).then(|| State::Detecting.because(reason))
        }
    }
}

/// An agent that retries by itself is `limited` only if it waits a while for a rate limit.
fn judge_working(step: &mut Step) -> Verdict {
    let working =
        Verdict { reason: step.session.run.retry().map(|_| Reason::Retrying), ..State::Working.plain() };
    let Some(&(Retry { until, .. }, since)) = step.session.run.throttle() else { return working };
    let is_long =
        until.is_some_and(|until| until > after(since, SHORT_RETRY)) || step.elapsed(since, SHORT_RETRY);
    match is_long && !until.is_some_and(|until| step.reached(after(until, SHORT_RETRY))) {
        true => Verdict { until, ..State::Limited.because(Reason::Throttled) },
        false => working,
    }
}

/// Limits and errors outrank the agent's "idle", and its history tells of them a little later.
fn judge_idle(step: &mut Step, since: Timestamp) -> Option<Verdict> {
    if !step.session.run.is_vetted() {
        return None;
    }
    if (step.session.run.unsaved_work() || step.session.turn_is_open())
        && !step.elapsed(since, FOR_THE_ENDING)
    {
        return None;
    }
    step.session.run.history.stop_awaiting_save();
    if step.session.run.foreign_prompt_seen().is_some_and(|seen| step.elapsed(seen, TO_AGREE)) {
        return Some(State::Detecting.because(Reason::OpenElsewhere));
    }
    Some(match (step.session.run.obstacle(), step.session.holding_limit()) {
        (Some(obstacle), _) => State::NeedsInput.because(obstacle.cause.reason),
        (None, Some(limit)) => limit.verdict(),
        (None, None) => State::Idle.plain(),
    })
}

fn judge_over(step: &Step, after: &EndedRun) -> Verdict {
    match (&after.stage, step.session.goal(), &after.doubt) {
        (Stage::Failed(cause), _, _) => State::Failed.because(cause.reason),
        (_, Goal::Rest(reason), _) => State::Stopped.because(reason),
        (_, Goal::Sleep, _) => Verdict {
            until: step.session.holding_limit().and_then(|limit| limit.until),
            ..State::Asleep.because(after.cause.reason)
        },
        (Stage::AwaitingSlot, Goal::Relaunch | Goal::Wake, _) => State::Asleep.because(Reason::PoolFull),
        (_, _, Some(doubt)) => State::Detecting.because(doubt.reason),
        (_, Goal::Wake, None) if after.program_wait.is_some() => {
            State::Asleep.because(Reason::ProgramMissing)
        }
        (_, Goal::Recover, None) if after.program_wait.is_some() => {
            State::Dead.because(Reason::ProgramMissing)
        }
        (_, Goal::Relaunch | Goal::Wake, None) => State::Starting.plain(),
        (_, Goal::Recover, None) => State::Dead.because(after.cause.reason),
    }
}

fn show(step: &mut Step, Verdict { state, reason, until }: Verdict) {
    let status = &mut step.session.status;
    if (status.state, status.reason, status.until) == (state, reason, until) {
        return;
    }
    if status.state != state {
        let as_of = step.session.run.external.as_mut().and_then(|external| external.as_of.take());
        let as_of = as_of.filter(|_| state != State::Detecting);
        (status.since, status.overdue) = (as_of.unwrap_or(step.now).min(step.now), false);
    }
    (status.state, status.reason, status.until) = (state, reason, until);
    announce_status(step);
}

/// Until the first look at a found run. That isn't worth an event.
pub(crate) fn show_as_starting(step: &mut Step) {
    step.session.status =
        Status { state: State::Starting, reason: None, since: step.now, until: None, overdue: false };
}

pub(crate) fn announce_status(step: &mut Step) {
    let Status { state, reason, until, .. } = step.session.status;
    step.log(Event::State { state, reason, until });
}
