//! What the coordinator may read, and how it asks for what takes work to find out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::rejection::Rejection;
use crate::fleet::{Arrival, RemoteMessage, RemoteMessageKind};
use crate::jobs::{JobId, JobPolicy, Jobs};
use crate::model::{Message, MessageId, Policy, RemoteOrigin, SessionId};
use crate::session::lane::Pair;
use crate::session::{Host, Session};
use crate::teams::{Takeover, Team};

/// The host as last committed. Nothing in it changes during a call of [`super::coordinate`].
pub trait HostView {
    fn host(&self) -> &Host;
    fn sessions(&self) -> Box<dyn Iterator<Item = &Session> + '_>;
    fn session(&self, id: &SessionId) -> Option<&Session>;
    /// By its name or its id.
    fn session_named(&self, name: &str) -> Result<&Session, Rejection>;
    /// Closed messages too, with the session that each belongs to.
    fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Rejection>;
    fn message_with_key(&self, session: &SessionId, key: &str) -> Result<Option<Message>, Rejection>;
    /// The asks to lanes on this host for which a request from inside the session is waiting.
    fn awaited_asks(&self, session: &SessionId) -> Vec<(SessionId, MessageId)>;
    /// Fails if the session's directory was cleaned up after a merge.
    fn check_resumable(&self, session: &Session) -> Result<(), Rejection>;
    /// How to start the session's agent so that its vendor's daemon doesn't run it.
    fn way_around_vendor_daemon(&self, session: &Session) -> Option<&str>;

    /// The session need not exist yet.
    fn policy(&self, session: &Session) -> Policy;
    fn is_auto_off(&self) -> bool;
    fn max_processes(&self) -> usize;
    fn team(&self, typed: &str) -> Result<Team, Rejection>;
    fn has_taken_over(&self, team: &str, setting: &str) -> Result<bool, Rejection>;

    fn jobs(&self) -> &Jobs;
    fn job_policy(&self) -> JobPolicy;

    fn host_name(&self) -> String;
    /// Names this host's database to other hosts.
    fn instance(&self) -> Result<String, Rejection>;
    fn accepts_from_hub(&self, kind: RemoteMessageKind) -> bool;
    /// The open messages to other hosts, oldest first.
    fn outbox(&self) -> Box<dyn Iterator<Item = &RemoteMessage> + '_>;
    /// Closed ones too.
    fn remote_message(&self, id: &MessageId) -> Result<Option<RemoteMessage>, Rejection>;
    fn remote_messages_with_key(&self, address: &str, key: &str) -> Result<Vec<RemoteMessage>, Rejection>;
    fn next_remote_number(&self) -> Result<u64, Rejection>;
    fn arrival(&self, origin: &RemoteOrigin) -> Result<Option<Arrival>, Rejection>;
}

/// Something that the daemon must look up before an operation can be decided. Each fills one field of [`Facts`].
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    /// Step the session on its newest evidence.
    Refresh(SessionId),
    /// Check and prepare the launch settings of a lane for the pair, perhaps in place of another.
    NewLane { pair: Pair, replaces: Option<SessionId> },
    /// Compare the lane's arguments with its team's, and prepare launch settings that have the team's.
    Arguments { lane: SessionId, team: String },
    /// Find the conversation that the team is to continue, with the launch settings of this lane.
    Takeover { lane: SessionId, team: String },
    /// Check and prepare the launch settings of a job's session.
    JobSession(JobLaunch),
}

/// What has been looked up for one operation.
#[derive(Debug, Default)]
pub struct Facts {
    pub refreshed: BTreeSet<SessionId>,
    /// Before its first step.
    pub new_lane: Option<Result<Session, Rejection>>,
    pub arguments: Option<Result<ArgumentChange, Rejection>>,
    pub takeover: Option<Result<Takeover, Rejection>>,
    /// Each before its first step.
    pub job_sessions: Vec<(JobLaunch, Result<Session, Rejection>)>,
}

/// A session that a job needs.
#[derive(Clone, Debug, PartialEq)]
pub struct JobLaunch {
    pub job: JobId,
    pub name: String,
    /// An agent or a profile.
    pub agent: String,
    pub worktree: PathBuf,
    pub is_reviewer: bool,
}

/// Where a lane has other arguments than its team. They can hold keys, so the core never sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ArgumentChange {
    pub in_launch_settings: bool,
    pub in_last_run: bool,
}
