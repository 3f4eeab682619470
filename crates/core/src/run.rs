//! One launch of a session, from its start to whatever follows its end. It is stored with the session.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::status::words;
use crate::{Action, Ask, Cause, Evidence, ProcessId, PromptBox, RequestId, RunNumber, WriteId};

/// One launch. All evidence lives here, so a new run starts with none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: RunNumber,
    /// Whether it continues the session's conversation.
    pub resumes: bool,
    pub automatic: bool,
    /// The launch grace counts from here: the launch, or the end of a dialog before the check-in.
    pub grace_from: Timestamp,
    pub holder: Option<ProcessId>,
    pub agent: Option<ProcessId>,
    pub checked_in: Option<Timestamp>,
    /// A probe after the check-in found it alone in its conversation.
    pub vetted: bool,
    pub evidence: Evidence,
    /// The agent has been at work since its history last ended a turn.
    pub unsaved_work: bool,
    /// Since when it has worked on after its turn completed, without going idle.
    pub working_past_turn: Option<Timestamp>,
    pub prompt_box: PromptBox,
    pub request: Option<Request>,
    pub control: Option<Control>,
    /// We interrupted this turn, so a prompt that it hands back is ours to clear.
    pub interrupted: bool,
    /// The last turn's failure, while it stands in the way of the next.
    pub obstacle: Option<Obstacle>,
    /// Since when the history has held a prompt that this run's agent knows nothing of.
    pub stranger_seen: Option<Timestamp>,
    pub leaving: bool,
    pub suspended: bool,
    pub doubt: Option<Doubt>,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub ask: Ask,
    pub since: Timestamp,
    pub answered_at: Option<Timestamp>,
    /// An earlier request for the same thing, whose answer changed nothing.
    pub repeats: Option<RequestId>,
}

/// A write other than a prompt, until the holder has taken it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub write: WriteId,
    pub action: Action,
    pub offered: bool,
    pub declined_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub cause: Cause,
    pub until: Option<Timestamp>,
}

/// A reason not to trust what the run's sources last said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub cause: Cause,
    pub since: Timestamp,
    pub probed_at: Timestamp,
    pub progress: u64,
    pub progressed_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Live,
    /// dogwatch is ending it.
    Ending {
        cause: Cause,
        /// When the last try failed, if no other is under way.
        failed_at: Option<Timestamp>,
    },
    Over(Aftermath),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aftermath {
    pub cause: Cause,
    pub at: Timestamp,
    pub stage: Stage,
    /// Why the conversation may not be free.
    pub doubt: Option<Cause>,
    /// Another process has had the conversation, so it is no longer ours to resume unasked.
    pub taken_over: bool,
}

/// The way from the end of one run to the start of the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Clearing,
    Inspecting,
    /// Clearing or inspecting didn't settle it, and will be tried again.
    Stuck {
        tried_at: Timestamp,
    },
    /// For the backoff to pass, or for a guard to lift.
    Waiting {
        guard: Option<Guard>,
    },
    Resting,
    Failed(Cause),
}

words! {
    /// Why a dead session is left as it is.
    Guard {
        AutoOff = "auto_off",
        DryRun = "dry_run",
        ExcludedDirectory = "excluded_directory",
        OutsideWindow = "outside_window",
        OpenElsewhere = "open_elsewhere",
        RetryCap = "retry_cap",
    }
}

impl Guard {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::AutoOff => "automatic resumes are off",
            Self::DryRun => "it would be, but recovery.resume is dry-run",
            Self::ExcludedDirectory => "its directory is in recovery.exclude",
            Self::OutsideWindow => "it died longer ago than recovery.window",
            Self::OpenElsewhere => "another process has opened the conversation",
            Self::RetryCap => "recovery.max_attempts is used up",
        }
    }
}

impl Run {
    pub(crate) fn new(number: RunNumber, now: Timestamp) -> Self {
        Self {
            number,
            resumes: false,
            automatic: false,
            grace_from: now,
            holder: None,
            agent: None,
            checked_in: None,
            vetted: false,
            evidence: Evidence::none(now),
            unsaved_work: false,
            working_past_turn: None,
            prompt_box: PromptBox::Unseen,
            request: None,
            control: None,
            interrupted: false,
            obstacle: None,
            stranger_seen: None,
            leaving: false,
            suspended: false,
            doubt: None,
            phase: Phase::Live,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }
}
