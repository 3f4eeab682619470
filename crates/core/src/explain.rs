//! A session's state and future in words, from the same data that decides them.

use std::fmt;

use jiff::Timestamp;

use crate::step::after;
use crate::{
    Aftermath, Goal, Guard, MessageStatus, Phase, Policy, PromptBox, Reason, Session, Stage, State, Turn,
    TurnEnd,
};

/// What happens next, and when, if it waits for a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Next {
    pub what: String,
    pub at: Option<Timestamp>,
}

impl Next {
    fn new(what: impl Into<String>, at: Option<Timestamp>) -> Self {
        Self { what: what.into(), at }
    }
}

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
        let run = &self.run;
        let cause = match &run.phase {
            Phase::Over(Aftermath { stage: Stage::Failed(cause), .. }) | Phase::Ending { cause, .. } => {
                Some(cause)
            }
            Phase::Over(_) if self.goal == Goal::Relaunch && self.status.state == State::Starting => None,
            Phase::Over(after) if self.status.state == State::Detecting => after.doubt.as_ref(),
            Phase::Over(after) => Some(&after.cause),
            Phase::Live => {
                let obstacle = run
                    .obstacle
                    .as_ref()
                    .filter(|_| run.request.is_none() && self.status.state != State::Working);
                run.doubt.as_ref().map(|doubt| &doubt.cause).or(obstacle.map(|obstacle| &obstacle.cause))
            }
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
                _ => return None,
            })
        };
        cause
            .map(|cause| cause.detail.clone())
            .or_else(asked)
            .or_else(|| unclear().or(self.hold()).map(str::to_owned))
    }

    /// Why an idle agent isn't getting its next message.
    pub(crate) fn hold(&self) -> Option<&'static str> {
        let run = &self.run;
        if self.status.state != State::Idle || self.next_message().is_none() {
            None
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
        matches!(self.status.state, State::NeedsInput | State::Failed) || self.status.overdue
    }

    pub fn needs_person(&self) -> bool {
        self.state_needs_person() || self.messages_with(MessageStatus::Unconfirmed).next().is_some()
    }

    pub fn next(&self, policy: &Policy) -> Next {
        match &self.run.phase {
            Phase::Live => self.next_while_live(policy),
            Phase::Ending { .. } => Next::new("its processes are being ended", None),
            Phase::Over(ended) => self.next_when_over(ended, policy),
        }
    }

    fn next_while_live(&self, policy: &Policy) -> Next {
        let (name, run) = (&self.name, &self.run);
        let queued = self.messages_with(MessageStatus::Queued).next().is_some();
        let what = match (self.status.state, self.status.reason) {
            (State::Starting, _) if run.checked_in.is_none() => {
                let at = after(run.grace_from, policy.launch_grace);
                return Next::new("it is ended and launched again if it hasn't checked in", Some(at));
            }
            (State::Detecting, Some(Reason::HolderGone | Reason::FolderMissing)) => {
                "it is left to finish its turn, ended once it stops making progress, and then resumed"
                    .to_owned()
            }
            (State::Detecting, _) if run.doubt.is_none() && run.stranger_seen.is_some() => {
                format!("messages are held, since they would fork it, until `dogwatch restart {name}`")
            }
            (State::Detecting, _) if !self.status.overdue => {
                let at = after(self.status.since, policy.detect_deadline);
                return Next::new(
                    "messages are held, and a person is asked if this doesn't clear up",
                    Some(at),
                );
            }
            (State::Detecting, _) => {
                format!("look with `dogwatch attach {name}`, or `dogwatch restart {name}`")
            }
            (State::Limited, _) if self.status.until.is_some() => {
                return Next::new("queued messages go out once the limit resets", self.status.until);
            }
            (State::NeedsInput | State::Limited, _) if run.obstacle.is_some() && run.request.is_none() => {
                format!("messages are held; put that right, then `dogwatch restart {name}`")
            }
            (State::NeedsInput, _) if self.pending_request().is_some_and(|asked| asked.ask.answerable) => {
                format!("it waits for `dogwatch answer {name}` or `dogwatch attach {name}`")
            }
            (State::NeedsInput, _) => format!("it waits for a person: `dogwatch attach {name}`"),
            _ if self.messages_with(MessageStatus::Sent).next().is_some() => {
                "a message was sent, and counts as received once the agent has saved it".to_owned()
            }
            _ if queued => "the next message goes out when it is idle and its prompt box is free".to_owned(),
            _ => "nothing, unless it dies".to_owned(),
        };
        Next::new(what, None)
    }

    fn next_when_over(&self, ended: &Aftermath, policy: &Policy) -> Next {
        let resume = format!("`dogwatch resume {}`", self.name);
        let what = match (&ended.stage, self.goal) {
            (Stage::Failed(cause), _) if cause.reason == Reason::LaunchFailed => {
                format!("put that right and run {resume}, or for other arguments `dogwatch rm {}`", self.name)
            }
            (Stage::Failed(_), _) => format!("nothing until the cause is put right and you run {resume}"),
            (Stage::Resting, _) | (_, Goal::Rest(_)) => format!("nothing until {resume}"),
            _ if ended.taken_over => {
                format!("it is left to the other process; once that has ended, {resume}")
            }
            _ if ended.doubt.is_some() => {
                "it is resumed once the conversation is known to be free".to_owned()
            }
            (Stage::Clearing | Stage::Inspecting | Stage::Stuck { .. }, _) => {
                "its leftovers are ended and its history is read".to_owned()
            }
            (Stage::Waiting { guard: Some(Guard::AutoOff) }, _) if !self.auto => {
                format!("nothing until `dogwatch auto on` or {resume}: {}", Guard::AutoOff.sentence())
            }
            (Stage::Waiting { guard: Some(guard) }, _) => {
                format!("not resumed until {resume}: {}", guard.sentence())
            }
            (Stage::Waiting { guard: None }, _) => {
                let what = format!("resume attempt {} of {}", self.attempts + 1, policy.max_attempts);
                return Next::new(what, Some(after(ended.at, policy.pause_after(self.attempts))));
            }
        };
        Next::new(what, None)
    }
}
