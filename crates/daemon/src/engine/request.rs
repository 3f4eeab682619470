//! Everything that can be asked of the engine. `dispatch.rs` says where each request is served.

use std::path::PathBuf;
use std::sync::Arc;

use dogwatch_agents::Setup;
use dogwatch_api as api;
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{
    AcceptJobs, Accepting, Actor, AddJobs, AddedJobs, AskState, Command, JobId, LaneAction, LaneProgress,
    MessageId, OrderJobs, Power, RequestId, ReviseJob, Session, SessionId, WorktreeOrder,
};
use dogwatch_store::Notification;
use tokio::sync::{broadcast, oneshot, watch};

use super::caller::Lineage;
use super::sessions::handoff::{Ordered, Planned};
use super::teams::asks::Ticket;
use crate::jobs::plan::JobPlan;
use crate::problem::Problem;
use crate::runner::partial::PartialReply;
use crate::workspace::removals::Removed;
use crate::workspace::worktrees::SessionWorktree;

/// A `name` is a session's name or its id. What a request changes is committed before its reply is sent.
#[rustfmt::skip]
pub enum Request {
    // Callers
    /// Shows that the engine isn't stuck.
    Ping { reply: Reply<()> },
    Authorize { lineage: Lineage, power: Power, session: Option<String>, reply: Reply<Actor> },
    DescribeCaller { lineage: Lineage, claim: api::Claim, reply: Reply<api::Caller> },

    // Sessions
    FillFromProfile { new: Box<api::NewSession>, reply: Reply<api::NewSession> },
    Create { actor: Actor, new: Box<api::NewSession>, reply: Reply<SessionId> },
    PlanLaunch { actor: Actor, new: Box<api::NewSession>, reply: Reply<api::LaunchPlan> },
    /// Replies with the names of the sessions that are working in it.
    WorktreeUsers { worktree: PathBuf, reply: Reply<Vec<String>> },
    Fork { actor: Actor, name: String, fork: api::NewFork, reply: Reply<SessionId> },
    HandOff { actor: Actor, name: String, new: Box<api::NewHandoff>, reply: Reply<Ordered> },
    PlanHandoff { actor: Actor, name: String, new: Box<api::NewHandoff>, reply: Reply<Planned> },
    Command { actor: Actor, name: String, command: Box<Command>, reply: Reply<SessionId> },
    Change { actor: Actor, name: String, change: api::SessionChange, reply: Reply<SessionId> },
    SetAuto { actor: Actor, on: bool, reply: Reply<()> },
    Discover { reply: Reply<()> },
    /// Replies with the launch settings that a resume will use, and any problem with them.
    Adopt { actor: Actor, name: String, reply: Reply<(SessionId, Setup, Option<String>)> },
    Wake { actor: Actor, name: String, reply: Reply<SessionId> },
    /// Replies with the folder of the current run, and the detach key.
    Attachment { session: SessionId, reply: Reply<Option<(PathBuf, String)>> },
    Secrets { session: SessionId, reply: Reply<Secrets> },
    /// Replies once the removal is committed, with a receiver that fires when it is over.
    Remove { actor: Actor, name: String, order: WorktreeOrder, reply: Reply<oneshot::Receiver<Removed>> },
    PlanRemoval { name: String, force: bool, reply: Reply<(Session, Option<SessionWorktree>)> },

    // Messages, answers and notes
    Send { actor: Actor, name: String, message: api::NewMessage, reply: Reply<MessageId> },
    Unsend { actor: Actor, message: MessageId, reply: Reply<()> },
    /// Replies with what the agent has said in this turn and not yet saved.
    UnsavedText { session: SessionId, reply: Reply<Option<String>> },
    FollowPartialReply { session: SessionId, reply: Reply<watch::Receiver<PartialReply>> },
    /// Replies with the request that was answered, and what was sent.
    Answer { actor: Actor, name: String, answer: api::NewAnswer, reply: Reply<(SessionId, RequestId, String)> },
    Notify { lineage: Lineage, note: api::NewNotification, reply: Reply<Notification> },
    Dismiss { note: String, reply: Reply<Notification> },

    // Teams
    /// `host` is `None` for a team of this host.
    Ask { lineage: Lineage, team: String, host: Option<String>, ask: api::NewAsk, reply: Reply<Ticket> },
    Collect { lineage: Lineage, ask: MessageId, waits: bool, reply: Reply<Ticket> },
    StopWaiting { ticket: Ticket, reply: Reply<AskState> },
    /// For a lane that is retiring, it replies with a receiver too, which fires once that lane is deleted.
    ControlLane { lane: LaneRef, action: LaneAction, reply: Reply<(LaneProgress, Option<oneshot::Receiver<Removed>>)> },
    ForkLane { lane: LaneRef, reply: Reply<Option<SessionId>> },
    SubscribeToPool { reply: Reply<(Arc<api::Pool>, broadcast::Receiver<Arc<api::Pool>>)> },

    // Jobs
    /// Checks the agents and their settings, and replies with what adding the jobs needs to know of those.
    PlanJobs { actor: Actor, new: Box<api::NewJobs>, reply: Reply<JobPlan> },
    AddJobs { jobs: Box<AddJobs>, reply: Reply<AddedJobs> },
    OrderJobs { order: OrderJobs, reply: Reply<Vec<JobId>> },
    ReviseJob { revision: ReviseJob, reply: Reply<JobId> },
    PruneJob { id: JobId, reply: Reply<()> },
    AcceptJobs { acceptance: AcceptJobs, reply: Reply<Vec<Accepting>> },

    // Messages to other hosts
    SendRemote { lineage: Lineage, name: String, host: String, message: api::NewMessage, reply: Reply<MessageId> },
    UnsendRemote { lineage: Lineage, message: MessageId, reply: Reply<()> },
    NoteRefusalTold { lineage: Lineage, message: MessageId, reply: Reply<()> },
    ForgetHost { host: String, reply: Reply<()> },
    EnvelopeFor { message: MessageId, reply: Reply<Option<(String, api::Envelope)>> },

    // Messages from other hosts
    /// Replies with the id of this host's database.
    Instance { reply: Reply<String> },
    TakeDelivery { delivery: api::Delivery, reply: Reply<Option<api::Receipt>> },
    TakeEnvelopeFromHub { host: String, envelope: api::Envelope, reply: Reply<()> },
    TakeReceipt { host: String, receipt: api::Receipt, reply: Reply<()> },

    // The daemon
    ReloadConfig { reply: Reply<()> },
}

/// The caller's own lane to a team.
pub struct LaneRef {
    pub lineage: Lineage,
    pub team: String,
    pub order: api::LaneOrder,
}

/// Where the result of one request goes.
pub struct Reply<T>(oneshot::Sender<Result<T, Problem>>);

impl<T> Reply<T> {
    pub fn channel() -> (Self, oneshot::Receiver<Result<T, Problem>>) {
        let (sender, receiver) = oneshot::channel();
        (Self(sender), receiver)
    }

    /// The caller may have gone away, which undoes nothing.
    pub fn send(self, result: Result<T, Problem>) {
        let _ = self.0.send(result);
    }
}
