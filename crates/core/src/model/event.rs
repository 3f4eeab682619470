//! What happened, as the event log tells it.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guard::{Act, Guard};
use super::ids::{ConversationId, MessageId, RequestId};
use super::message::MessageStatus;
use super::observation::TurnEnd;
use super::policy::Reaction;
use super::pull::PullStatus;
use super::request::Need;
use super::status::{Health, Mode, Origin, Reason, State, WorkStatus};
use super::words::words;
use super::worktree::SavedWork;

/// An entry of the event log. Scripts read this form, so kinds and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Created {
        agent: String,
        mode: Mode,
    },
    /// `pid` is `None` if no process is known.
    Found {
        agent: String,
        pid: Option<u32>,
    },
    Origin {
        origin: Origin,
    },
    /// Where a run of a session that had a pane is started: there, or else in a holder.
    Placed {
        pane: Option<String>,
        detail: Option<String>,
    },
    State {
        state: State,
        reason: Option<Reason>,
        until: Option<Timestamp>,
    },
    Started {
        pid: u32,
        holder_pid: u32,
    },
    CheckedIn,
    Conversation {
        conversation: ConversationId,
    },
    Message {
        id: MessageId,
        status: MessageStatus,
        detail: Option<String>,
    },
    Turn(TurnEnd),
    Request {
        request: RequestId,
        need: Need,
    },
    Answered {
        request: RequestId,
        /// As it was given.
        answer: String,
        /// What that meant, with each option's label.
        #[serde(default)]
        sent: String,
        /// By the `permissions` of a lane's team, and not by a person.
        by_team: bool,
        /// By dogwatch, to restore what the session had before its resume.
        #[serde(default)]
        by_resume: bool,
    },
    /// By dogwatch, since nobody had answered for `watch.deny_after`.
    Denied {
        request: RequestId,
        need: Need,
        tool: Option<String>,
        /// The start of the command, change or question.
        detail: String,
        /// The vendor's rule that would have allowed it.
        rule: Option<String>,
    },
    Interrupt,
    Ending {
        reason: Reason,
        detail: String,
    },
    Ended {
        reason: Reason,
        detail: String,
        /// When it was last known to live, if no daemon saw it end.
        #[serde(skip_serializing_if = "Option::is_none")]
        as_of: Option<Timestamp>,
        /// Nothing recorded its end, so what it did after `as_of` is unknown.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        unobserved: bool,
    },
    Leftovers {
        count: usize,
        survivors: Vec<u32>,
    },
    /// `attempt` is `None` when a person asked.
    Resume {
        attempt: Option<u32>,
        afresh: bool,
    },
    Skipped {
        act: Act,
        reason: Guard,
    },
    Healing {
        remedy: Remedy,
    },
    /// From a limit, to try the provider again.
    Released,
    Woken,
    /// Its next run is another agent's. With a `model`, it is the same conversation in that model.
    Handoff {
        from: String,
        to: String,
        model: Option<String>,
        /// Why its profile's fallback was taken. `None` if a person asked.
        cause: Option<String>,
    },
    /// A handoff was called off, or a fallback is not taken.
    HandoffSkipped {
        detail: String,
    },
    /// A lane has got a process, or lost it.
    Pool {
        joined: bool,
        processes: usize,
        max_processes: u32,
    },
    /// An agent's own words for a person.
    Notification {
        id: String,
        from: String,
        text: String,
    },
    /// What came of one try to tell a person of incidents.
    Notified {
        notifier: String,
        title: String,
        /// `None` if it was sent.
        error: Option<String>,
        retry_at: Option<Timestamp>,
    },
    Caps {
        max_tokens: Option<u64>,
        max_cost_usd: Option<f64>,
        max_memory: Option<u64>,
    },
    Paused {
        paused: bool,
    },
    Task {
        task: WorkStatus,
        note: Option<String>,
    },
    PullRequest {
        number: Option<u64>,
        url: Option<String>,
        status: PullStatus,
    },
    Reaction {
        reaction: Reaction,
        number: u64,
        detail: String,
        skipped: Option<Guard>,
    },
    /// The start of an outage, or with no error its end.
    Forge {
        error: Option<String>,
    },
    Worktree {
        path: PathBuf,
        /// Why it wasn't removed.
        kept: Option<String>,
        #[serde(flatten)]
        salvage: SavedWork,
    },
    GaveUp {
        reason: Reason,
        detail: String,
    },
    Undecided {
        reason: Option<Reason>,
    },
    /// Work is owed, and nothing is on it.
    Stalled {
        detail: String,
    },
    Health {
        health: Health,
        reason: Option<Reason>,
        detail: Option<String>,
    },
    Gap {
        records: u64,
    },
    Auto {
        on: bool,
    },
    Orchestrator {
        on: bool,
    },
    Renamed {
        from: String,
    },
    Removed,
    /// About a message to another host.
    #[serde(rename = "letter")]
    RemoteMessage {
        id: MessageId,
        to: String,
        status: MessageStatus,
        detail: Option<String>,
    },
    /// About another host.
    Host {
        host: String,
        reach: Reach,
        detail: Option<String>,
    },
    /// The start of an outage, or with no error its end.
    Hub {
        error: Option<String>,
    },
    /// A job has changed its state.
    Job {
        job: String,
        job_state: String,
        job_reason: Option<String>,
        detail: String,
    },
    /// About the host rather than one session.
    Notice {
        detail: String,
    },
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Created { agent, mode } => write!(f, "created: {agent}, {mode}"),
            Self::State { state, reason: Some(reason), .. } => write!(f, "{state} ({reason})"),
            Self::State { state, reason: None, .. } => write!(f, "{state}"),
            Self::Started { pid, .. } => write!(f, "started as process {pid}"),
            Self::Found { agent, pid: Some(pid) } => write!(f, "found: {agent}, process {pid}"),
            Self::Found { agent, pid: None } => write!(f, "found: {agent}, by its record alone"),
            Self::Origin { origin: Origin::Adopted } => f.write_str("adopted"),
            Self::Origin { .. } => f.write_str("released, and only watched from now on"),
            Self::Placed { pane: Some(pane), .. } => write!(f, "returning to its pane {pane}"),
            Self::Placed { detail, .. } => {
                write!(f, "it goes on in a holder: {}", detail.as_deref().unwrap_or("it has no pane"))
            }
            Self::CheckedIn => f.write_str("checked in"),
            Self::Conversation { conversation } => write!(f, "the conversation is {conversation}"),
            Self::Message { id, status, detail: Some(detail) } => {
                write!(f, "message {id} {status}: {detail}")
            }
            Self::Message { id, status, detail: None } => write!(f, "message {id} {status}"),
            Self::Turn(TurnEnd::Completed) => f.write_str("turn completed"),
            Self::Turn(TurnEnd::Interrupted) => f.write_str("turn interrupted"),
            Self::Turn(TurnEnd::Failed { detail, .. }) => write!(f, "turn failed: {detail}"),
            Self::Request { request, need } => write!(f, "asks a person: {need}, request {request}"),
            Self::Answered { request, answer, by_team: true, .. } => {
                write!(f, "request {request} answered by its team's permissions: {answer}")
            }
            Self::Answered { request, sent, by_resume: true, .. } => {
                write!(
                    f,
                    "request {request} came only from the resume, and is answered as the session was: {sent}"
                )
            }
            Self::Answered { request, answer, sent, .. } => {
                write!(f, "request {request} answered: {}", if sent.is_empty() { answer } else { sent })
            }
            Self::Denied { request, detail, .. } => {
                let first_line = detail.lines().next().unwrap_or_default();
                write!(
                    f,
                    "request {request} denied, since nobody answered within watch.deny_after: {first_line}"
                )
            }
            Self::Interrupt => f.write_str("asked to interrupt its turn"),
            Self::Ending { detail, .. } => write!(f, "ending the agent: {detail}"),
            Self::Ended { detail, .. } => write!(f, "run over: {detail}"),
            Self::Leftovers { count, survivors } => {
                write!(f, "ended {count} leftover {}", if *count == 1 { "process" } else { "processes" })?;
                survivors.iter().try_for_each(|pid| write!(f, "; process {pid} would not end"))
            }
            Self::Resume { attempt, afresh } => {
                f.write_str(if *afresh { "starting afresh, with nothing to resume" } else { "resuming" })?;
                match attempt {
                    Some(attempt) => write!(f, " (attempt {attempt})"),
                    None => f.write_str(" (asked for)"),
                }
            }
            Self::Skipped { act, reason } => write!(f, "{}: {}", act.undone(), reason.sentence(*act)),
            Self::Healing { remedy } => f.write_str(match remedy {
                Remedy::Interrupt => "healing: interrupting the turn, to continue it",
                Remedy::Restart => "healing: restarting the agent, to resume it",
                Remedy::GiveUp => "a restart didn't heal it, so nothing more is tried",
            }),
            Self::Released => f.write_str("trying the provider again"),
            Self::Caps { .. } => f.write_str("its caps were changed"),
            Self::Paused { paused: true } => f.write_str("paused, to keep it within its cap"),
            Self::Paused { paused: false } => f.write_str("no longer paused"),
            Self::Pool { joined, processes, max_processes } => {
                let change = if *joined { "joined" } else { "left" };
                write!(f, "{change} the pool, which has {processes} of {max_processes}")
            }
            Self::Notification { from, text, .. } => write!(f, "{from} notifies you: {text}"),
            Self::Notified { notifier, title, error: None, .. } => write!(f, "told {notifier}: {title}"),
            Self::Notified { notifier, title, error: Some(error), retry_at } => {
                let then = if retry_at.is_some() { "will try again" } else { "gave up" };
                write!(f, "couldn't tell {notifier} ({error}), and {then}: {title}")
            }
            Self::Handoff { from, to, cause: None, .. } => write!(f, "handed off from {from} to {to}"),
            Self::Handoff { model: Some(model), cause: Some(cause), .. } => {
                write!(f, "fell back to the model {model}: {cause}")
            }
            Self::Handoff { from, to, model: None, cause: Some(cause) } => {
                write!(f, "fell back from {from} to {to}: {cause}")
            }
            Self::HandoffSkipped { detail } => f.write_str(detail),
            Self::Woken => f.write_str("waking"),
            Self::Task { task, note: Some(note) } => write!(f, "task {task}: {note}"),
            Self::Task { task, note: None } => write!(f, "task {task}"),
            Self::PullRequest { number: Some(number), status, .. } => {
                write!(f, "pull request #{number}: {status}")
            }
            Self::PullRequest { number: None, .. } => f.write_str("its branch has no pull request"),
            Self::Reaction { number, detail, skipped, .. } => {
                write!(f, "pull request #{number}: {detail}")?;
                skipped.iter().try_for_each(|guard| write!(f, ", but {}", guard.against_reaction()))
            }
            Self::Forge { error: Some(error) } => write!(f, "can't fully follow its pull request: {error}"),
            Self::Forge { error: None } => f.write_str("its pull request can be followed again"),
            Self::Worktree { kept: Some(why), .. } => write!(f, "its worktree is kept: {why}"),
            Self::Worktree { salvage, .. } => write!(f, "its worktree was removed{}", salvage.clauses()),
            Self::GaveUp { detail, .. } => write!(f, "gave up: {detail}"),
            Self::Undecided { .. } => {
                f.write_str("still can't tell what it is doing, so a person should look")
            }
            Self::Stalled { detail } => write!(f, "stalled: {detail}"),
            Self::Health { health, detail: Some(detail), .. } => write!(f, "health {health}: {detail}"),
            Self::Health { health, detail: None, .. } => write!(f, "health {health}"),
            Self::Gap { records } => write!(f, "lost {records} records of the agent's output"),
            Self::Auto { on } => write!(f, "automatic acts {}", if *on { "on" } else { "off" }),
            Self::Orchestrator { on: true } => f.write_str("made an orchestrator"),
            Self::Orchestrator { on: false } => f.write_str("no longer an orchestrator"),
            Self::Renamed { from } => write!(f, "renamed from {from}"),
            Self::Removed => f.write_str("removed"),
            Self::RemoteMessage { id, to, status, detail } => {
                write!(f, "message {id} to {to} {status}")?;
                detail.iter().try_for_each(|detail| write!(f, ": {detail}"))
            }
            Self::Host { host, reach, detail: Some(detail) } => write!(f, "{host} is {reach}: {detail}"),
            Self::Host { host, reach, detail: None } => write!(f, "{host} is {reach}"),
            Self::Hub { error: Some(error) } => write!(f, "can't use the hub: {error}"),
            Self::Hub { error: None } => f.write_str("the hub works again"),
            Self::Job { job, job_state, detail, .. } => write!(f, "job {job} is {job_state}: {detail}"),
            Self::Notice { detail } => f.write_str(detail),
        }
    }
}

words! {
    Remedy {
        Interrupt = "interrupt",
        Restart = "restart",
        GiveUp = "give_up",
    }
}

impl Remedy {
    pub(crate) fn act(self) -> Act {
        if self == Self::Interrupt { Act::Interrupt } else { Act::Restart }
    }
}

words! {
    Reach {
        Reachable = "reachable",
        /// The observer has only just begun to listen.
        Connecting = "connecting",
        Unreachable = "unreachable",
    }
}
