//! The closed sets of values that the API carries. A value is only ever added to one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::open_enum::open_enum;

open_enum! {
    /// A session's state.
    State: dogwatch_core::State {
        Starting = "starting",
        Working = "working",
        Idle = "idle",
        Alive = "alive",
        NeedsInput = "needs_input",
        Limited = "limited",
        Wedged = "wedged",
        Detecting = "detecting",
        Asleep = "asleep",
        Dead = "dead",
        Stopped = "stopped",
        Failed = "failed",
    }
}

open_enum! {
    /// Why a session is in its state, or why its health is degraded.
    Reason: dogwatch_core::Reason {
        Permission = "permission",
        Question = "question",
        Dialog = "dialog",
        Login = "login",
        Billing = "billing",
        Budget = "budget",
        UsageLimit = "usage_limit",
        ModelLimit = "model_limit",
        Throttled = "throttled",
        Retrying = "retrying",
        Stalled = "stalled",
        ToolStalled = "tool_stalled",
        Frozen = "frozen",
        Looping = "looping",
        MassSilence = "mass_silence",
        Remote = "remote",
        ProbeFailed = "probe_failed",
        HolderGone = "holder_gone",
        PaneGone = "pane_gone",
        FolderMissing = "folder_missing",
        OpenElsewhere = "open_elsewhere",
        EvidenceDisagrees = "evidence_disagrees",
        NoEvidence = "no_evidence",
        UnknownScreen = "unknown_screen",
        Exited = "exited",
        Killed = "killed",
        ProcessGone = "process_gone",
        Rebooted = "rebooted",
        NoCheckIn = "no_check_in",
        Requested = "requested",
        Left = "left",
        StopAt = "stop_at",
        Finished = "finished",
        Merged = "merged",
        Unused = "unused",
        Evicted = "evicted",
        PoolFull = "pool_full",
        SeveralConversations = "several_conversations",
        RecordsLost = "records_lost",
        LaunchFailed = "launch_failed",
        ProgramMissing = "program_missing",
        RetryCap = "retry_cap",
        DirectoryGone = "directory_gone",
        TranscriptGone = "transcript_gone",
        NotResumable = "not_resumable",
    }
}

open_enum! {
    /// The health of a session or a host.
    HealthStatus: dogwatch_core::Health {
        Ok = "ok",
        Degraded = "degraded",
    }
}

open_enum! {
    /// How an agent is run.
    Mode: dogwatch_core::Mode {
        Terminal = "terminal",
        Headless = "headless",
    }
}

open_enum! {
    /// How a session came to dogwatch.
    Origin: dogwatch_core::Origin {
        Started = "started",
        Found = "found",
        Adopted = "adopted",
    }
}

open_enum! {
    /// What the agent or a person last reported about the work.
    WorkStatus: dogwatch_core::WorkStatus {
        InProgress = "in_progress",
        Blocked = "blocked",
        UserReview = "user_review",
        AgentReview = "agent_review",
        Done = "done",
    }
}

open_enum! {
    /// What a session has yet to finish.
    OwedWork: dogwatch_core::OwedWork {
        Message = "message",
        Turn = "turn",
        Task = "task",
        Resume = "resume",
    }
}

open_enum! {
    /// Who acts next on a session's unfinished work.
    WorkOwner: dogwatch_core::WorkOwner {
        Agent = "agent",
        Dogwatch = "dogwatch",
        Person = "person",
    }
}

open_enum! {
    /// How much attention a session needs, the most urgent first.
    Attention: dogwatch_core::Attention {
        NeedsYou = "needs_you",
        Trouble = "trouble",
        Working = "working",
        Waiting = "waiting",
        Resting = "resting",
        Ended = "ended",
    }
}

open_enum! {
    /// The status of a session's pull request.
    PullStatus: dogwatch_core::PullStatus {
        None = "none",
        Draft = "draft",
        Open = "open",
        CiFailing = "ci_failing",
        ChangesRequested = "changes_requested",
        Conflicting = "conflicting",
        Approved = "approved",
        Mergeable = "mergeable",
        Merged = "merged",
        Closed = "closed",
    }
}

open_enum! {
    /// How far a message has got.
    MessageStatus: dogwatch_core::MessageStatus {
        Queued = "queued",
        Sent = "sent",
        Received = "received",
        Answered = "answered",
        Failed = "failed",
        Cancelled = "cancelled",
        Unconfirmed = "unconfirmed",
    }
}

open_enum! {
    /// What holds an automatic action back.
    Guard: dogwatch_core::Guard {
        AutoOff = "auto_off",
        DryRun = "dry_run",
        ExcludedDirectory = "excluded_directory",
        OutsideWindow = "outside_window",
        OpenElsewhere = "open_elsewhere",
        Superseded = "superseded",
        Remote = "remote",
        Deferred = "deferred",
        RetryCap = "retry_cap",
        ContinueCap = "continue_cap",
        NudgeCap = "nudge_cap",
        Parked = "parked",
        Reserve = "reserve",
        Draft = "draft",
        NotAdopted = "not_adopted",
        ManagedElsewhere = "managed_elsewhere",
        SettingsUnknown = "settings_unknown",
        Stopped = "stopped",
        DenialCap = "denial_cap",
    }
}

open_enum! {
    /// What recovery would do about a session.
    PlanAction {
        Resume = "resume",
        Fallback = "fallback",
        Skip = "skip",
    }
}

open_enum! {
    /// Why an item of the inbox needs a person.
    InboxKind {
        Permission = "permission",
        Question = "question",
        Dialog = "dialog",
        Login = "login",
        Billing = "billing",
        Budget = "budget",
        PoolFull = "pool_full",
        Failed = "failed",
        Dead = "dead",
        Wedged = "wedged",
        Undecided = "undecided",
        Stalled = "stalled",
        Unfinished = "unfinished",
        Repeating = "repeating",
        Blocked = "blocked",
        UserReview = "user_review",
        Unconfirmed = "unconfirmed",
        Unanswered = "unanswered",
        Undelivered = "undelivered",
        CiFailing = "ci_failing",
        Comments = "comments",
        Conflicting = "conflicting",
        Mergeable = "mergeable",
        WorktreeKept = "worktree_kept",
        Notification = "notification",
        NotSaving = "not_saving",
        NewerRecord = "newer_record",
        /// For the kinds of jobs, the item's `session` is the job's name, or the batch's if it stands for several.
        JobNeedsYou = "job_needs_you",
        JobReady = "job_ready",
        /// An agent has added it, and it is held.
        JobProposed = "job_proposed",
        /// Its batch is over, for its budget or its stop time.
        JobWaiting = "job_waiting",
        /// The item's `session` is `@HOST`.
        Unreachable = "unreachable",
    }
}

open_enum! {
    /// What can be written in place of a question's options.
    FreeText: dogwatch_core::Own {
        Nothing = "none",
        Text = "text",
        Integer = "integer",
        Number = "number",
    }
}

open_enum! {
    /// Who wrote an entry of a conversation.
    Speaker {
        User = "user",
        Agent = "agent",
        Tool = "tool",
        ToolResult = "tool_result",
        Note = "note",
    }
}

open_enum! {
    /// Who answers the permission requests of a team's lanes.
    Permissions {
        Ask = "ask",
        Allow = "allow",
        Deny = "deny",
    }
}

open_enum! {
    /// How a host is reached.
    Via {
        Local = "local",
        Ssh = "ssh",
        Fleet = "fleet",
    }
}

open_enum! {
    /// Whether a host can be reached.
    Reach: dogwatch_core::Reach {
        Reachable = "reachable",
        Connecting = "connecting",
        Unreachable = "unreachable",
    }
}

open_enum! {
    /// What a message to another host does there.
    RemoteMessageKind: dogwatch_core::RemoteMessageKind {
        Send = "send",
        Ask = "ask",
    }
}

open_enum! {
    /// Whether an envelope carries a message, asks about one or withdraws one.
    EnvelopeKind: dogwatch_core::EnvelopeKind {
        Message = "letter",
        Inquiry = "inquiry",
        Recall = "recall",
    }
}

open_enum! {
    /// The kind of an event, which decides its other fields.
    EventKind: dogwatch_core::EventKind {
        Created = "created",
        Found = "found",
        Origin = "origin",
        Placed = "placed",
        State = "state",
        Started = "started",
        CheckedIn = "checked_in",
        Conversation = "conversation",
        Message = "message",
        Turn = "turn",
        Request = "request",
        Answered = "answered",
        Denied = "denied",
        Interrupt = "interrupt",
        Ending = "ending",
        Ended = "ended",
        Leftovers = "leftovers",
        Resume = "resume",
        Skipped = "skipped",
        Healing = "healing",
        Released = "released",
        Woken = "woken",
        Pool = "pool",
        Notification = "notification",
        Notified = "notified",
        Caps = "caps",
        Paused = "paused",
        Task = "task",
        PullRequest = "pull_request",
        Reaction = "reaction",
        Forge = "forge",
        Worktree = "worktree",
        GaveUp = "gave_up",
        Undecided = "undecided",
        Health = "health",
        Gap = "gap",
        Auto = "auto",
        Stalled = "stalled",
        Orchestrator = "orchestrator",
        Renamed = "renamed",
        Removed = "removed",
        RemoteMessage = "letter",
        Host = "host",
        Hub = "hub",
        Job = "job",
        Handoff = "handoff",
        HandoffSkipped = "handoff_skipped",
        Notice = "notice",
    }
}

open_enum! {
    /// The class of an error.
    Code {
        Invalid = "invalid",
        NotFound = "not_found",
        Conflict = "conflict",
        Forbidden = "forbidden",
        Unauthorized = "unauthorized",
        Unavailable = "unavailable",
        /// Nothing was sent to the other host.
        Unreachable = "unreachable",
        /// The other host may have carried out the request.
        Cut = "cut",
    }
}

/// The state during a span of the timeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SpanState {
    /// After the session's last sign of life, while no daemon was there to see its end.
    #[serde(rename = "unknown")]
    Unobserved,
    #[serde(untagged)]
    Observed(State),
}

/// Why recovery would resume or skip a session. A word that both sets have is read as a guard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, from = "Guard")]
#[schemars(!from)]
pub enum PlanReason {
    Guard(Guard),
    Ended(Reason),
}

impl From<Guard> for PlanReason {
    fn from(guard: Guard) -> Self {
        match guard {
            Guard::Unknown(word) => Self::Ended(word.as_str().into()),
            known => Self::Guard(known),
        }
    }
}

impl From<dogwatch_core::PlanReason> for PlanReason {
    fn from(reason: dogwatch_core::PlanReason) -> Self {
        match reason {
            dogwatch_core::PlanReason::Guard(guard) => Self::Guard(guard.into()),
            dogwatch_core::PlanReason::Ended(reason) => Self::Ended(reason.into()),
        }
    }
}

impl PlanReason {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Guard(guard) => guard.as_str(),
            Self::Ended(reason) => reason.as_str(),
        }
    }
}

impl InboxKind {
    /// For a session whose state needs a person. In a state that has no kind of its own, the state's name is used.
    pub fn of_state(state: dogwatch_core::State, reason: Option<dogwatch_core::Reason>) -> Self {
        use dogwatch_core::State::*;
        match (state, reason) {
            (NeedsInput | Asleep, Some(reason)) => reason.as_str().into(),
            (Detecting, _) => Self::Undecided,
            (Failed, _) => Self::Failed,
            (Dead, _) => Self::Dead,
            (Wedged, _) => Self::Wedged,
            (NeedsInput | Asleep, None) | (Starting | Working | Idle | Alive | Limited | Stopped, _) => {
                state.as_str().into()
            }
        }
    }

    pub fn is_of_job(&self) -> bool {
        matches!(self, Self::JobNeedsYou | Self::JobReady | Self::JobProposed | Self::JobWaiting)
    }

    /// For work that an agent has handed to a person.
    pub fn of_parked(status: dogwatch_core::WorkStatus) -> Self {
        use dogwatch_core::WorkStatus::*;
        match status {
            Blocked => Self::Blocked,
            UserReview => Self::UserReview,
            InProgress | AgentReview | Done => status.as_str().into(),
        }
    }
}

impl From<dogwatch_core::PullAlertKind> for InboxKind {
    fn from(kind: dogwatch_core::PullAlertKind) -> Self {
        match kind {
            dogwatch_core::PullAlertKind::CiFailing => Self::CiFailing,
            dogwatch_core::PullAlertKind::Comments => Self::Comments,
            dogwatch_core::PullAlertKind::Conflicting => Self::Conflicting,
            dogwatch_core::PullAlertKind::Mergeable => Self::Mergeable,
            dogwatch_core::PullAlertKind::WorktreeKept => Self::WorktreeKept,
        }
    }
}

impl State {
    /// The session has no process, and gets one only when a person asks.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Stopped | Self::Failed)
    }
}

impl Attention {
    /// The heading of this group on a dashboard.
    pub fn heading(&self) -> &str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Trouble => "Down or in doubt",
            Self::Working => "Working",
            Self::Waiting => "Waiting",
            Self::Resting => "At rest",
            Self::Ended => "Ended",
            Self::Unknown(word) => word,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_value_from_a_newer_release_is_passed_on_unchanged() {
        let states: Vec<State> = from_value(json!(["needs_input", "hibernating"])).unwrap();
        assert_eq!(states, [State::NeedsInput, State::Unknown("hibernating".to_owned())]);
        assert_eq!(json!(states), json!(["needs_input", "hibernating"]));
    }

    #[test]
    fn enums_that_join_two_sets_are_plain_strings() {
        let spans: Vec<SpanState> = from_value(json!(["unknown", "idle"])).unwrap();
        assert_eq!(spans, [SpanState::Unobserved, SpanState::Observed(State::Idle)]);
        assert_eq!(json!(spans), json!(["unknown", "idle"]));
        let reasons: Vec<PlanReason> = from_value(json!(["auto_off", "killed"])).unwrap();
        assert_eq!(reasons, [PlanReason::Guard(Guard::AutoOff), PlanReason::Ended(Reason::Killed)]);
        assert_eq!(json!(reasons), json!(["auto_off", "killed"]));
    }

    /// Events are stored and served in the core's spelling.
    #[test]
    fn the_core_and_the_api_spell_each_value_alike() {
        macro_rules! check {
            ($($name:ident),*) => {
                $(assert_eq!(json!($name::KNOWN), json!(Vec::from_iter($name::KNOWN.iter().map($name::to_core))));)*
            };
        }
        check!(
            State,
            Reason,
            HealthStatus,
            Mode,
            Origin,
            WorkStatus,
            PullStatus,
            MessageStatus,
            Guard,
            Reach,
            EventKind
        );
    }

    #[test]
    fn the_schema_lists_the_values() {
        assert_eq!(
            schemars::schema_for!(Mode).as_value()["anyOf"][0]["enum"],
            json!(["terminal", "headless"])
        );
        let text = schemars::schema_for!(PlanReason).as_value().to_string();
        assert!(text.contains("auto_off") && text.contains("killed"), "{text}");
    }
}
