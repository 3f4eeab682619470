//! A session's state in words, and whether it calls for a person.

use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;

use crate::{
    Act, EndedRun, Goal, Guard, MessageStatus, Phase, PromptBox, Reason, Session, Stage, State, Turn, TurnEnd,
};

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
            Phase::Over(after) if self.goal == Goal::Sleep => limit.or(Some(&after.cause)),
            Phase::Over(after) if self.status.state == State::Detecting => after.doubt.as_ref(),
            Phase::Over(after) => Some(&after.cause),
            Phase::Live => {
                let obstacle = run
                    .obstacle
                    .as_ref()
                    .filter(|_| run.request.is_none() && self.status.state != State::Working);
                let causes = [
                    run.doubt.as_ref().map(|doubt| &doubt.cause),
                    run.wedge.as_ref().map(|wedge| &wedge.cause),
                    obstacle.map(|obstacle| &obstacle.cause),
                    limit.filter(|_| self.status.state == State::Limited),
                ];
                causes.into_iter().flatten().next()
            }
        };
        let retry = run.retry.as_ref().filter(|_| self.status.state == State::Limited);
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
                Reason::Dialog if run.shows_limit_menu => "its menu about the limit is still open",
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
                (run.suspended && run.external.is_some()).then(|| "it is suspended, until `fg`".to_owned())
            })
            .or_else(|| match self.prompting.held? {
                Guard::NotAdopted => {
                    Some("its turn was cut short, and adopting it would have it continue".to_owned())
                }
                guard => Some(format!("its prompt waits: {}", guard.sentence(Act::Prompt))),
            })
            .or_else(|| Some(self.prompting.unfinished.as_ref()?.detail.clone()))
            .or_else(|| Some(format!("message {} failed", self.unanswered().last()?.id)))
    }

    /// Why an idle agent isn't getting its next message.
    pub(crate) fn hold(&self) -> Option<&'static str> {
        let run = &self.run;
        if !matches!(self.status.state, State::Idle | State::Alive) || self.next_message().is_none() {
            None
        } else if self.is_out_of_sight() {
            Some("it is in no tmux pane, so nothing can be typed into it")
        } else if run.suspended {
            Some("messages are held while it is suspended")
        } else if matches!(run.prompt_box, PromptBox::Draft | PromptBox::Returned) && run.control.is_none() {
            Some("messages are held until the text in its prompt box is sent or cleared")
        } else {
            None
        }
    }

    /// Whether only a person can get it going again.
    pub fn state_needs_person(&self) -> bool {
        let is_left_wedged = self.status.state == State::Wedged
            && self.run.wedge.as_ref().is_some_and(|wedge| wedge.guard.is_some());
        matches!(self.status.state, State::NeedsInput | State::Failed)
            || self.status.overdue
            || is_left_wedged
            || (self.status.state == State::Dead && self.is_left_dead() && self.owed_work().is_some())
    }

    pub fn needs_person(&self) -> bool {
        self.state_needs_person()
            || self.reported_stall().is_some()
            || self.unanswered().next().is_some()
            || self.unfinished().is_some()
            || self.calls_for_person().is_some()
            || !self.tracking.calls.is_empty()
            || self.tool_loop().is_some()
            || self.messages_with(MessageStatus::Unconfirmed).next().is_some()
    }
}

/// "6m", "1h 30m".
pub(crate) fn span(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}
