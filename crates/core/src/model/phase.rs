//! The phases of a run, from live to over, and what is to follow it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guard::Guard;
use super::observation::MissingProgram;
use super::status::{Cause, Reason};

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
    Over(EndedRun),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedRun {
    pub cause: Cause,
    pub at: Timestamp,
    /// When it was last known to live, if its end was only discovered at `at`.
    #[serde(default)]
    pub last_alive: Option<Timestamp>,
    pub stage: Stage,
    /// Why the conversation may not be free.
    pub doubt: Option<Cause>,
    /// Another process has had the conversation, so it is no longer ours to resume unasked.
    pub taken_over: bool,
    #[serde(default)]
    pub superseded: bool,
    /// When the newest other session was created, if that lay ahead because the clock had been set back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_peer: Option<Timestamp>,
    /// It has passed the guards, and waits only for its pause or its turn.
    #[serde(default)]
    pub admitted: bool,
    /// It was only watched, so its tools were left alone. They are ended before another run starts.
    #[serde(default)]
    pub has_leftovers: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program_wait: Option<ProgramWait>,
}

impl EndedRun {
    pub(crate) fn new(cause: Cause, at: Timestamp, stage: Stage) -> Self {
        let taken_over = cause.reason == Reason::OpenElsewhere;
        Self {
            cause,
            at,
            last_alive: None,
            stage,
            doubt: None,
            taken_over,
            superseded: false,
            newest_peer: None,
            admitted: false,
            has_leftovers: false,
            program_wait: None,
        }
    }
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
    /// For room in the pool.
    AwaitingSlot,
    Resting,
    Failed(Cause),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramWait {
    pub(crate) program: MissingProgram,
    pub(crate) since: Timestamp,
}

/// What is to follow the current run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// Another, if the guards allow.
    Recover,
    /// Another, because a person asked.
    Relaunch,
    Rest(Reason),
    /// None, until a message or a person wakes it.
    Sleep,
    /// Another, which takes up where a sleep left off.
    Wake,
}
