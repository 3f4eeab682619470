//! What happens to a session next, in words, from the same data that decides it.

use jiff::Timestamp;

use crate::model::ActionKind::*;
use crate::model::{
    Act, Advice, EndedRun, Goal, Guard, INTERRUPT_TIMEOUT, MessageStatus, Phase, Policy, PromptBox, Reason,
    Refusal, Remedy, Stage, State, Switch, advice, after, span,
};
use crate::session::Session;
use crate::session::limits::Limit;
use crate::session::wedge::Wedge;
use crate::session::workspace::RemovalTrigger;

/// What happens next, and when, if it waits for a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    pub what: Advice,
    pub at: Option<Timestamp>,
}

impl Next {
    fn new(what: impl Into<Advice>, at: Option<Timestamp>) -> Self {
        Self { what: what.into(), at }
    }
}

impl Session {
    pub fn next(&self, policy: &Policy) -> Next {
        let next = match &self.run.phase {
            _ if let Some(removal) = self.removal() => {
                let whose = if removal.occasion == RemovalTrigger::Rm { "it" } else { "its worktree" };
                Next::new(format!("{whose} is being removed"), None)
            }
            _ if let Some(stall) = self.stall_report() => Next::new(stall.advice, None),
            _ if let Some(what) = self.next_while_only_watched(policy) => Next::new(what, None),
            _ if self.status.reason == Some(Reason::Remote) => {
                Next::new(advice!["nothing; if it no longer runs there, ", self.suggest(Resume)], None)
            }
            _ if let Some(to) = self.pending_handoff() => {
                let to = to.model.as_ref().unwrap_or(&to.agent);
                Next::new(format!("its processes are ended, and then {to} goes on with the work"), None)
            }
            Phase::Live => self.next_while_live(policy),
            Phase::Ending { .. } => Next::new("its processes are being ended", None),
            Phase::Over(ended) => self.next_when_over(ended, policy),
        };
        let held = self.why_no_fallback().map(|why| format!("; {why}"));
        let next = Next { what: advice![next.what, held], ..next };
        let is_up = !matches!(self.status.state, State::Stopped | State::Failed) && !self.needs_person();
        match self.stop_at().filter(|&stop| is_up && next.at.is_some_and(|at| stop < at)) {
            Some(stop) => Next::new("it is stopped, as --stop-at asked", Some(stop)),
            None => next,
        }
    }

    fn next_while_only_watched(&self, policy: &Policy) -> Option<Advice> {
        let is_off = policy.resume_found == Switch::Off;
        Some(match (&self.run.phase, self.why_not_adoptable()) {
            _ if !self.is_only_watched() => return None,
            _ if self.status.reason == Some(Reason::Remote) => {
                "nothing: it is left to its own machine".into()
            }
            (Phase::Live, Some(Refusal::Visited)) => "nothing until that process has ended".into(),
            (Phase::Live, Some(refusal)) => format!("it is only watched: it {refusal}").into(),
            (Phase::Live, None) if self.status.state == State::NeedsInput => {
                advice!["it waits for a person: ", self.first_action()]
            }
            (Phase::Live, None) => {
                let at_death =
                    if policy.resume_found == Switch::On { ", and resumed if it dies" } else { "" };
                advice!["it is only watched", at_death, "; ", self.suggest(Adopt), " has it looked after"]
            }
            (_, Some(_)) => advice![
                "nothing until ",
                self.suggest(ResumeWithFreshEnv),
                ", since its flags and environment weren't seen"
            ],
            (_, None) if is_off && self.status.state == State::Dead => {
                advice!["nothing until ", self.suggest(Resume), ", since recovery.resume_found is off"]
            }
            (_, None) => return None,
        })
    }

    fn next_while_live(&self, policy: &Policy) -> Next {
        let run = &self.run;
        if let Some(wedge) = run.wedge().filter(|_| self.status.state == State::Wedged) {
            return self.next_while_wedged(wedge);
        }
        if let Some(limit) = self.holding_limit().filter(|_| self.status.state == State::Limited) {
            return self.next_while_limited(limit);
        }
        let what = match (self.status.state, self.status.reason) {
            (State::Starting, _) if run.checked_in().is_none() => {
                let at = after(run.grace_from(), policy.launch_grace);
                return Next::new("it is ended and launched again if it hasn't checked in", Some(at));
            }
            (State::Detecting, Some(Reason::HolderGone | Reason::PaneGone | Reason::FolderMissing)) => {
                "it is left to finish its turn, ended once it stops making progress, and then resumed".into()
            }
            (State::Detecting, Some(Reason::MassSilence)) => {
                let at = after(self.status.since, policy.silence_hold());
                return Next::new("those that are still silent are healed, one at a time", Some(at));
            }
            (State::Detecting, _) if run.doubt().is_none() && run.foreign_prompt_seen().is_some() => {
                advice!["messages are held, since they would fork it, until ", self.suggest(Restart)]
            }
            (State::Detecting, _) if !self.status.overdue => {
                let at = after(self.status.since, policy.detect_deadline);
                return Next::new(
                    "messages are held, and a person is asked if this doesn't clear up",
                    Some(at),
                );
            }
            (State::Detecting, _) => {
                advice!["look with ", self.suggest(Attach), ", or ", self.suggest(Restart)]
            }
            (State::Working, Some(Reason::Retrying)) => {
                "the agent tries the provider again by itself, until it succeeds or gives up".into()
            }
            (State::Limited, _) => {
                return Next::new("the agent tries the provider again by itself", self.status.until);
            }
            (State::NeedsInput, _) if let Some(overrun) = self.overrun() => {
                let afresh = advice![", or ", self.suggest(Restart), " starts new processes"];
                let or_else = if run.cap_state().is_paused() { afresh } else { Advice::default() };
                advice![overrun.remedy(&self.name), " lets it go on", or_else]
            }
            (State::NeedsInput, _) if run.obstacle().is_some() && run.request().is_none() => {
                advice![
                    "put that right, then ",
                    self.suggest(Restart),
                    " has it go on; add --refresh-env for a new key"
                ]
            }
            (State::NeedsInput, _)
                if let Some(asked) = self.pending_request().filter(|it| it.ask.answerable) =>
            {
                let ways = advice![self.suggest(Answer).for_request(&asked.id), " or ", self.suggest(Attach)];
                if let Some(at) = self.denial_due_at(policy) {
                    let count = format!("denial {} of {}", self.denials() + 1, policy.max_denials);
                    let what =
                        advice!["it waits for ", ways, "; after watch.deny_after it is denied (", count, ")"];
                    return Next::new(what, Some(at));
                }
                let why =
                    self.denial_guard().map(|it| format!("; it is not denied: {}", it.sentence(Act::Deny)));
                advice!["it waits for ", ways, why]
            }
            (State::NeedsInput, _) => advice!["it waits for a person: ", self.suggest(Attach)],
            _ if self.tool_loop().is_some() => self.advice_for_tool_loop(),
            _ if self.messages_with(MessageStatus::Sent).next().is_some() => {
                "a message was sent, and counts as received once the agent has saved it".into()
            }
            _ => return self.next_in_health(policy),
        };
        Next::new(what, None)
    }

    fn next_in_health(&self, policy: &Policy) -> Next {
        let prompting = self.prompting();
        if let Some(watch) = self.run.watch() {
            let timeout = self.timeout(policy);
            let what = format!("it counts as wedged, if that makes {} without progress", span(timeout));
            return Next::new(what, Some(after(watch.moved_at, timeout)));
        }
        if let Some(from) = prompting.pause_from.filter(|_| prompting.held.is_none()) {
            let attempt = prompting.continues + 1;
            let what = format!("it is told to continue ({attempt} of {})", policy.max_continues);
            return Next::new(what, Some(after(from, policy.pause_after(attempt))));
        }
        if self.is_due_a_nudge() {
            let what = format!("it is nudged to go on ({} of {})", prompting.nudges + 1, policy.max_nudges);
            return Next::new(what, Some(after(self.status.since, self.pause_before_nudge(policy))));
        }
        let what = match (prompting.held, policy.sleep_after.filter(|_| self.may_sleep_unasked())) {
            _ if self.hold().is_some() && self.has_no_reachable_terminal() => {
                advice![
                    "nothing until a person prompts it, or ",
                    self.suggest(Restart),
                    " moves it into a holder"
                ]
            }
            _ if self.hold().is_some() => {
                advice!["nothing until a person frees it: ", self.suggest(Attach)]
            }
            _ if self.next_message().is_some()
                && self.run.external.is_some()
                && self.run.prompt_box() == PromptBox::Covered =>
            {
                "the next message goes out once its pane surely shows this conversation and its prompt box"
                    .into()
            }
            _ if self.next_message().is_some() => {
                "the next message goes out when it is idle and its prompt box is free".into()
            }
            (Some(Guard::Reserve), _) => {
                advice![
                    "it is prompted when the week's allowance resets; ",
                    self.suggest(Send),
                    " goes at once"
                ]
            }
            (Some(_), _) => advice!["it is prompted after ", self.suggest(AutoOn)],
            _ if self.is_winding_down() && self.run.external.is_none() => {
                "it is stopped once it is idle and nobody is attached, since its pull request was merged"
                    .into()
            }
            _ if let Some(advice) = self.advice_for_newest_call() => advice,
            _ if self.needs_person() => {
                let or_go_on = if self.unfinished().is_some() {
                    advice![", or ", self.suggest(Resume), " to have it go on"]
                } else {
                    Advice::default()
                };
                advice!["read ", self.suggest(Logs), ", then ", self.suggest(Send), or_go_on]
            }
            (None, Some(span)) => {
                return Next::new(
                    "it is put to sleep, if it stays idle",
                    Some(after(self.unused_since(), span)),
                );
            }
            (None, None) => match self.stop_at() {
                Some(stop) => return Next::new("it is stopped, as --stop-at asked", Some(stop)),
                None => "nothing, unless it dies".into(),
            },
        };
        Next::new(what, None)
    }

    fn next_while_wedged(&self, wedge: &Wedge) -> Next {
        let remedy = self.next_remedy();
        let Some(guard) = wedge.guard else {
            let fallback = if remedy == Remedy::GiveUp { "ended" } else { "restarted" };
            let what = format!(
                "it is {fallback}, unless the interrupt ends its turn and it can be told to continue"
            );
            return Next::new(what, wedge.interrupted_at.map(|at| after(at, INTERRUPT_TIMEOUT)));
        };
        let what = match guard {
            Guard::Draft => {
                advice!["it is healed once the text in its prompt box is cleared: ", self.suggest(Attach)]
            }
            Guard::AutoOff if !self.auto() => {
                advice!["it is healed after ", self.suggest(AutoOn), ", or ", self.suggest(Restart)]
            }
            _ => advice![
                self.suggest(Restart),
                " heals it; it is ",
                remedy.act().undone(),
                ": ",
                guard.sentence(remedy.act())
            ],
        };
        Next::new(what, None)
    }

    fn next_while_limited(&self, limit: &Limit) -> Next {
        let what = match self.next_message() {
            Some(_) if self.run.continues_by_itself() && !self.run.is_over() => {
                "the agent means to continue by itself; if it hasn't by then, it is told to"
            }
            Some(_) if limit.until.is_none() => "it tries again, since the provider gave no time",
            Some(_) => "it goes on: one session tries for the account, and the rest follow by priority",
            None if self.prompting().held.is_some() => {
                "the limit is over, but its prompt to continue is held"
            }
            None => "the limit is over, and nothing is sent",
        };
        Next::new(what, Some(limit.retry_at))
    }

    fn next_when_over(&self, ended: &EndedRun, policy: &Policy) -> Next {
        let resume = self.suggest(Resume);
        let what = match (&ended.stage, self.goal()) {
            // Removing the session would lose its brief.
            (Stage::Failed(_), _)
                if let Some(earlier) = self.last_working_agent().filter(|_| self.awaits_brief()) =>
            {
                let back = format!("`dogwatch handoff {} --to {}`", self.name, earlier.agent);
                advice!["put that right and run ", resume, ", or hand the work back with ", back]
            }
            (Stage::Failed(cause), _) if cause.reason == Reason::LaunchFailed => {
                advice!["put that right and run ", resume, ", or for other arguments ", self.suggest(Remove)]
            }
            (Stage::Failed(_), _) => advice!["nothing until the cause is put right and you run ", resume],
            (_, Goal::Sleep) => match self.holding_limit().filter(|_| self.next_message().is_some()) {
                Some(limit) => return self.next_while_limited(limit),
                None => advice!["it wakes for a message, or for ", self.suggest(Attach)],
            },
            (_, Goal::Rest(_)) if let Some(advice) = self.advice_for_newest_call() => advice,
            (_, Goal::Rest(Reason::Merged)) => {
                let folder = self.tracking().rescued_to.as_ref().map(|folder| folder.display());
                let files =
                    folder.map(|folder| format!(". Its worktree's ignored files were moved to {folder}"));
                advice!["nothing; ", self.suggest(Remove), " forgets it", files]
            }
            (Stage::Resting, _) | (_, Goal::Rest(_)) => advice!["nothing until ", resume],
            (Stage::AwaitingSlot, _) if self.status.overdue => {
                let ways =
                    "raise pool.max_processes, or `dogwatch restart` a lane that has background work, or ";
                advice![ways, AutoOn.untargeted()]
            }
            (Stage::AwaitingSlot, _) => format!(
                "it starts once one of the pool's {} lanes can be put to sleep; see `dogwatch pool`",
                policy.max_processes
            )
            .into(),
            _ if ended.taken_over => {
                advice!["it is left to the other process; once that has ended, ", resume]
            }
            _ if ended.doubt.is_some() => "it is resumed once the conversation is known to be free".into(),
            _ if let Some(program) = self.missing_program() => {
                let if_moved = advice!["; if that has moved, ", self.suggest(ResumeWithFreshEnv)];
                advice!["it goes on once its program is back", program.is_looked_up.then_some(if_moved)]
            }
            (Stage::Waiting { guard: Some(Guard::Superseded) }, _) if !ended.superseded => {
                advice!["it is resumed if the newer session in its directory soon ends, or by ", resume]
            }
            (Stage::Clearing | Stage::Inspecting | Stage::Stuck { .. }, _) => {
                "its leftovers are ended and its history is read".into()
            }
            (Stage::Waiting { guard: Some(Guard::AutoOff) }, _) if !self.auto() => {
                advice![
                    "nothing until ",
                    self.suggest(AutoOn),
                    " or ",
                    resume,
                    ": ",
                    Guard::AutoOff.sentence(Act::Resume)
                ]
            }
            (Stage::Waiting { guard: Some(Guard::Deferred) }, _) => format!(
                "it is resumed in its turn: {} every {}, cut turns first",
                policy.per_tick,
                span(policy.tick)
            )
            .into(),
            (Stage::Waiting { guard: Some(guard) }, _) => {
                advice!["not resumed until ", resume, ": ", guard.sentence(Act::Resume)]
            }
            (Stage::Waiting { guard: None }, _) => {
                let what = format!("resume attempt {} of {}", self.attempts() + 1, policy.max_attempts);
                return Next::new(what, Some(after(ended.at, self.pause_before_resume(ended, policy))));
            }
        };
        Next::new(what, None)
    }
}
