//! The words in which a session's condition is told.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::observation::TurnEnd;
use super::words::words;

words! {
    State {
        /// Launched, with no committed check-in from the agent yet.
        Starting = "starting",
        Working = "working",
        /// The agent itself says that it waits for a prompt. Never a default.
        Idle = "idle",
        /// The process exists, and tells nothing more.
        Alive = "alive",
        NeedsInput = "needs_input",
        /// The provider refuses for now.
        Limited = "limited",
        Wedged = "wedged",
        /// The evidence is missing or disagrees.
        Detecting = "detecting",
        Asleep = "asleep",
        /// Proven gone, and nobody asked for that.
        Dead = "dead",
        /// Ended on purpose.
        Stopped = "stopped",
        /// dogwatch gave up.
        Failed = "failed",
    }
}

words! {
    Health {
        Ok = "ok",
        Degraded = "degraded",
    }
}

words! {
    /// Why a session is in its state, or why its health is degraded.
    Reason {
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

words! {
    Mode {
        Terminal = "terminal",
        Headless = "headless",
    }
}

words! {
    #[derive(Default)]
    Origin {
        #[default]
        Started = "started",
        /// Somebody else started it.
        Found = "found",
        Adopted = "adopted",
    }
}

words! {
    /// What the agent or a person last reported about the work. All but the first park it.
    WorkStatus {
        InProgress = "in_progress",
        Blocked = "blocked",
        UserReview = "user_review",
        AgentReview = "agent_review",
        Done = "done",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    pub reason: Option<Reason>,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    /// `detecting` has outlasted its deadline, and a person was asked to look.
    pub overdue: bool,
}

/// A reason, with the sentence that makes it specific.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub reason: Reason,
    pub detail: String,
}

impl Cause {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }
}

pub(crate) const WEDGES: &[Reason] = &[Reason::Stalled, Reason::ToolStalled, Reason::Frozen, Reason::Looping];

/// The newest turn, by the agent's own history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    None,
    Open {
        in_tool: bool,
        /// When its newest step was read.
        moved_at: Timestamp,
        /// When that step was saved.
        saved_at: Timestamp,
    },
    Over(TurnEnd),
}
