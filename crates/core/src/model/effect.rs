//! What the core asks the daemon to do, once a decision is committed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::handoff::Fallback;
use super::ids::{MessageId, WriteId};

/// Work on the session's current run. Each can be repeated after a crash without harm.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Start the run unless it has been started, and follow it.
    Launch,
    /// Look at the run's processes, and connect to its holder if there is no connection.
    Probe,
    Write(WriteId, Action),
    /// Stop every process of the run, or let them go on.
    Pause(bool),
    /// End every process of the run, and make sure that none starts later.
    Clear,
    /// Read the conversation to its end, and see what a next run would find.
    Inspect,
    /// Write the brief of the pending handoff, and report back with `Input::Briefed`.
    Brief,
    /// Prepare the launch that this would be, and report back with `Input::FallbackOffered`.
    OfferFallback(Fallback),
    /// See whether the files of its work have changed since then, and report back with `Fact::FilesChanged`.
    LookForChanges(Timestamp),
    /// Give what came of this ask to the session that it is owed to, and strike off the debt.
    HandBack(MessageId),
    /// Remove the session's worktree as its `removal` says, and report back with `Input::Worktree`.
    RemoveWorktree,
    /// Delete the session's records. It takes no step after that.
    Forget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Prompt(MessageId),
    Answer {
        key: String,
        answer: Answer,
    },
    Interrupt,
    /// Empty the prompt box of our own returned message.
    Erase,
    /// Press Enter again on our own message, which the agent has left in its box.
    Submit,
}
