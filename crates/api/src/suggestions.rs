//! What a person is advised to do: a sentence to read, and the same as data.

use dogwatch_core::Advice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::open_enum::open_enum;

open_enum! {
    /// What a suggested action does.
    ActionKind: dogwatch_core::ActionKind {
        AcceptJob = "accept_job",
        Adopt = "adopt",
        /// Allow the `request`.
        Allow = "allow",
        /// Answer the `request`.
        Answer = "answer",
        Attach = "attach",
        AutoOn = "auto_on",
        CancelJob = "cancel_job",
        DiffJob = "diff_job",
        Dismiss = "dismiss",
        FollowLogs = "follow_logs",
        /// Remove it, and save its worktree's work under a git ref.
        ForceRemove = "force_remove",
        ForgetHost = "forget_host",
        Interrupt = "interrupt",
        JobLog = "job_log",
        ListHosts = "list_hosts",
        ListJobs = "list_jobs",
        Logs = "logs",
        MarkDone = "mark_done",
        Messages = "messages",
        RaiseBatchCost = "raise_batch_cost",
        RaiseBatchTokens = "raise_batch_tokens",
        RaiseCostCap = "raise_cost_cap",
        RaiseJobCost = "raise_job_cost",
        RaiseJobTokens = "raise_job_tokens",
        RaiseMemoryCap = "raise_memory_cap",
        RaiseTokenCap = "raise_token_cap",
        ReleaseJob = "release_job",
        Remove = "remove",
        Restart = "restart",
        Resume = "resume",
        ResumeWithFreshEnv = "resume_with_fresh_env",
        RetryJob = "retry_job",
        ReviseJob = "revise_job",
        Send = "send",
        /// Send a message of any text.
        SendText = "send_text",
        ShowJob = "show_job",
        Stop = "stop",
        /// Remove it, even if it is running.
        StopAndRemove = "stop_and_remove",
        Unsend = "unsend",
        Why = "why",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SuggestedAction {
    pub kind: ActionKind,
    /// A session's, a job's or a host's name, or the id of a message or a notification. On another host it ends in `@HOST`.
    pub target: Option<String>,
    /// The request that an answer is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// The other host that an action without a target is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdvicePart {
    Text(String),
    Action(SuggestedAction),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    /// What happens next or what a person can do, with any commands in backticks.
    #[serde(rename = "next")]
    pub sentence: String,
    /// That sentence as text and actions. It is empty from a host that runs 0.2.0.
    #[serde(default, rename = "next_parts")]
    pub parts: Vec<AdvicePart>,
}

impl SuggestedAction {
    /// `None` if only a newer release knows its kind.
    pub fn to_core(&self) -> Option<dogwatch_core::SuggestedAction> {
        let Self { kind, target, request, host } = self.clone();
        Some(dogwatch_core::SuggestedAction { kind: kind.to_core()?, target, request, host })
    }
}

impl From<dogwatch_core::SuggestedAction> for SuggestedAction {
    fn from(action: dogwatch_core::SuggestedAction) -> Self {
        let dogwatch_core::SuggestedAction { kind, target, request, host } = action;
        Self { kind: kind.into(), target, request, host }
    }
}

impl AdvicePart {
    pub fn list(advice: Advice) -> Vec<Self> {
        let parts = advice.into_parts().into_iter().map(|part| match part {
            dogwatch_core::AdvicePart::Text(text) => Self::Text(text),
            dogwatch_core::AdvicePart::Action(action) => Self::Action(action.into()),
        });
        parts.collect()
    }

    /// `None` if there are no parts, or if only a newer release knows one of the actions.
    pub fn join(parts: &[Self]) -> Option<Advice> {
        parts.first()?;
        parts.iter().try_fold(Advice::default(), |advice, part| match part {
            Self::Text(text) => Some(advice.then(text.as_str())),
            Self::Action(action) => Some(advice.then(action.to_core()?)),
        })
    }
}

impl NextStep {
    pub fn new(advice: impl Into<Advice>) -> Self {
        let advice = advice.into();
        Self { sentence: advice.to_string(), parts: AdvicePart::list(advice) }
    }
}
