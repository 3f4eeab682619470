//! The particulars of a session's state, in words.

use std::fmt;

use crate::model::{Act, EndedRun, Goal, Guard, Phase, Reason, Stage, State, Turn, TurnEnd};
use crate::session::Session;

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no turn is open",
            Self::Open { in_tool: true, .. } => "a turn is open, in a tool call",
            Self::Open { in_tool: false, .. } => "a turn is open",
            Self::Over(TurnEnd::Completed) => "the last turn completed",
            Self::Over(TurnEnd::Interrupted) => "the last turn was interrupted",
            Self::Over(TurnEnd::Failed { .. }) => "the last turn failed",
        })
    }
}

impl Session {
    /// The particulars of the state, where its name and reason don't tell all.
    pub fn detail(&self) -> Option<String> {
        if let Some(stall) = self.stall_report() {
            return Some(stall.detail);
        }
        if let Some(program) = self.missing_program() {
            return Some(program.detail.clone());
        }
        if self.status.reason == Some(Reason::Budget) {
            return self.overrun().map(|overrun| overrun.detail);
        }
        let run = &self.run;
        let limit = self.holding_limit().map(|limit| &limit.cause);
        let cause = match &run.phase {
            _ if self.status.reason == Some(Reason::Remote) => None,
            Phase::Over(EndedRun { stage: Stage::Failed(cause), .. }) | Phase::Ending { cause, .. } => {
                Some(cause)
            }
            Phase::Over(_) if self.status.state == State::Starting => None,
            Phase::Over(_) if matches!(self.status.reason, Some(Reason::StopAt | Reason::PoolFull)) => None,
            Phase::Over(after) if self.goal() == Goal::Sleep => limit.or(Some(&after.cause)),
            Phase::Over(after) if self.status.state == State::Detecting => after.doubt.as_ref(),
            Phase::Over(after) => Some(&after.cause),
            Phase::Live => {
                let obstacle =
                    run.obstacle().filter(|_| run.request().is_none() && self.status.state != State::Working);
                let causes = [
                    run.doubt().map(|doubt| &doubt.cause),
                    run.wedge().map(|wedge| &wedge.cause),
                    obstacle.map(|obstacle| &obstacle.cause),
                    limit.filter(|_| self.status.state == State::Limited),
                ];
                causes.into_iter().flatten().next()
            }
        };
        let retry = match self.status.reason {
            Some(Reason::Retrying) => run.retry(),
            _ => run.throttle().filter(|_| self.status.state == State::Limited),
        };
        let asked = || Some(self.pending_request()?.ask.detail.clone());
        let unclear = || {
            Some(match self.status.reason? {
                Reason::EvidenceDisagrees => "its sources don't agree on what it is doing",
                Reason::OpenElsewhere => {
                    "another process has added to the conversation, and this one doesn't know"
                }
                Reason::NoEvidence => "none of its sources says what it is doing",
                Reason::UnknownScreen => "its screen shows something other than the prompt box",
                Reason::MassSilence => {
                    "most working sessions fell silent together, so the network or the provider may be at fault"
                }
                Reason::StopAt => "the time given with --stop-at has come",
                Reason::PoolFull if self.status.overdue => {
                    "it waits for a slot, and the lanes that have them are idle but can't be put to sleep"
                }
                Reason::PoolFull => "it waits for a slot in the pool",
                Reason::Remote => {
                    "it was started on another machine or in a container, and can't be seen from this one"
                }
                Reason::Dialog if run.shows_limit_menu() => "its menu about the limit is still open",
                _ => return None,
            })
        };
        cause
            .map(|cause| cause.detail.clone())
            .or_else(asked)
            .or_else(|| retry.map(|(retry, _)| retry.detail.clone()))
            .or_else(|| Some(self.tool_loop()?.detail()))
            .or_else(|| unclear().or(self.hold()).map(str::to_owned))
            .or_else(|| {
                (run.is_suspended() && run.external.is_some())
                    .then(|| "it is suspended, until `fg`".to_owned())
            })
            .or_else(|| match self.prompting().held? {
                Guard::NotAdopted => {
                    Some("its turn was cut short, and adopting it would have it continue".to_owned())
                }
                guard => Some(format!("its prompt waits: {}", guard.sentence(Act::Prompt))),
            })
            .or_else(|| Some(self.prompting().unfinished.as_ref()?.detail.clone()))
            .or_else(|| Some(format!("message {} failed", self.unanswered().last()?.id)))
    }
}
