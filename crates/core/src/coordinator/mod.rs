//! The machine for the whole host: `(view, operation, now) → (changes, result)`.
//!
//! [`crate::decide`] steps one session. The coordinator decides whatever involves more than that: several sessions,
//! one that doesn't exist yet, or another host. It steps sessions through `decide` and never edits one itself. The
//! changes of one operation are committed in one transaction, so no work is ever left halfway between two sessions.
//!
//! | file | decides |
//! | --- | --- |
//! | `asks`, `traffic` | Whether a team may be asked, and in which words. |
//! | `replies` | How a reply reaches its caller, from a lane here or from another host. |
//! | `lanes` | Which lane a pair has, and how it is opened, updated, rebooted and removed. |
//! | `outbox`, `arrivals` | Messages to other hosts, and from them. |
//! | `messages` | Sending to a session here, and withdrawing. |
//! | `creation`, `deletion` | The first and the last commit of a session. |
//! | `jobs/` | All that becomes of jobs and their batches. |
//! | `caps` | Whether caps can be enforced. |
//! | `selection` | Which sessions `--all` means. |
//! | `discovery`, `loading` | What a conversation that was found is, and what a folder without a row is. |

mod arrivals;
mod asks;
mod caps;
mod creation;
mod deletion;
mod discovery;
mod jobs;
mod lanes;
mod loading;
mod messages;
mod outbox;
mod rejection;
mod replies;
mod selection;
mod traffic;
mod transaction;
mod view;

use jiff::Timestamp;

pub use self::arrivals::{AcceptEnvelope, IncomingMessage};
pub use self::asks::{AskRemoteTeam, AskTeam, NewQuestion};
pub use self::caps::{BadCaps, CapsChange, UsageReporting};
pub use self::creation::{
    CreateSession, check_conversation_is_free, check_name_is_free, check_stop_time, choose_mode, choose_name,
};
pub use self::deletion::DeleteSession;
pub use self::discovery::{ConversationRole, OpenConversation, found_name, found_start, is_adopted_process};
pub use self::jobs::*;
pub use self::lanes::{ControlLane, FindLane, LaneAction, LaneProgress};
pub use self::loading::{FolderFate, RecordLoss, RunRecord, SessionRecord, judge_folder};
pub use self::messages::{
    LONGEST_TEXT, SendCommand, SendMessage, WithdrawMessage, check_command, check_note, check_text,
};
pub use self::outbox::{
    AbandonHost, NoteRefusalTold, OutgoingEnvelope, PrepareEnvelope, Recipient, ReviewRemoteMessage,
    SendRemote, TakeReceipt,
};
pub use self::rejection::{Rejection, RejectionKind};
pub use self::replies::{AskState, CollectReply, DeliverReply, OpenAsk, StopWaiting};
pub use self::selection::ListedSession;
pub use self::transaction::{Change, Halt, Transaction};
pub use self::view::{ArgumentChange, Facts, HostView, JobLaunch, Lookup};

/// One input of the coordinator.
pub trait Operation {
    type Output;

    /// Adds its changes to the transaction. They are dropped if it halts, but for those that it has chosen to keep.
    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt>;
}

#[derive(Debug)]
pub struct Coordinated<T> {
    /// To be committed whole and in order. Their effects may start only after that.
    pub changes: Vec<Change>,
    /// For whoever asked, once the changes are committed.
    pub result: Result<T, Rejection>,
}

/// Returns a [`Lookup`] if `facts` lacks something. The caller adds that to them, and calls again.
pub fn coordinate<O: Operation>(
    view: &dyn HostView,
    facts: &Facts,
    operation: &O,
    now: Timestamp,
) -> Result<Coordinated<O::Output>, Lookup> {
    let mut transaction = Transaction::new(view, facts, now);
    let result = transaction.attempt(|transaction| operation.decide(transaction))?;
    Ok(Coordinated { changes: transaction.into_changes(), result })
}
