//! Commands that dogwatch suggests to a person, and the sentences that hold them.
//!
//! They stay data until they are shown, so that another host can point them at the session's real address.

use std::fmt;

use super::name::as_typed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    AcceptJob,
    Adopt,
    Allow,
    Answer,
    Attach,
    AutoOn,
    CancelJob,
    DiffJob,
    Dismiss,
    FollowLogs,
    ForceRemove,
    ForgetHost,
    Interrupt,
    JobLog,
    ListHosts,
    ListJobs,
    Logs,
    MarkDone,
    Messages,
    RaiseBatchCost,
    RaiseBatchTokens,
    RaiseCostCap,
    RaiseJobCost,
    RaiseJobTokens,
    RaiseMemoryCap,
    RaiseTokenCap,
    ReleaseJob,
    Remove,
    Restart,
    Resume,
    ResumeWithFreshEnv,
    RetryJob,
    ReviseJob,
    Send,
    SendText,
    ShowJob,
    Stop,
    StopAndRemove,
    Unsend,
    Why,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SuggestedAction {
    pub kind: ActionKind,
    /// A session's, a job's or a host's name, or the id of a message or a notification. On another host it ends in `@HOST`.
    pub target: Option<String>,
    /// The request that an answer is for.
    pub request: Option<String>,
    /// The other host that an action without a target is for.
    pub host: Option<String>,
}

impl ActionKind {
    pub fn on(self, target: impl ToString) -> SuggestedAction {
        SuggestedAction { target: Some(target.to_string()), ..self.untargeted() }
    }

    pub fn untargeted(self) -> SuggestedAction {
        SuggestedAction { kind: self, target: None, request: None, host: None }
    }

    /// The arguments before the target, and those after it.
    fn arguments(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::AcceptJob => ("job accept", None),
            Self::Adopt => ("adopt", None),
            Self::Allow => ("answer", Some("allow")),
            Self::Answer => ("answer", Some("ANSWER")),
            Self::Attach => ("attach", None),
            Self::AutoOn => ("auto on", None),
            Self::CancelJob => ("job cancel", None),
            Self::DiffJob => ("job diff", None),
            Self::Dismiss => ("dismiss", None),
            Self::FollowLogs => ("logs -f", None),
            Self::ForceRemove => ("rm", Some("--force")),
            Self::ForgetHost => ("hosts rm", None),
            Self::Interrupt => ("interrupt", None),
            Self::JobLog => ("job log", None),
            Self::ListHosts => ("hosts", None),
            Self::ListJobs => ("jobs", None),
            Self::Logs => ("logs", None),
            Self::MarkDone => ("mark done --session", None),
            Self::Messages => ("messages", None),
            Self::RaiseBatchCost => ("job retry", Some("--batch-cost MORE")),
            Self::RaiseBatchTokens => ("job retry", Some("--batch-tokens MORE")),
            Self::RaiseCostCap => ("resume", Some("--max-cost MORE")),
            Self::RaiseJobCost => ("job retry", Some("--max-cost MORE")),
            Self::RaiseJobTokens => ("job retry", Some("--max-tokens MORE")),
            Self::RaiseMemoryCap => ("resume", Some("--max-memory MORE")),
            Self::RaiseTokenCap => ("resume", Some("--max-tokens MORE")),
            Self::ReleaseJob => ("job release", None),
            Self::Remove => ("rm", None),
            Self::Restart => ("restart", None),
            Self::Resume => ("resume", None),
            Self::ResumeWithFreshEnv => ("resume", Some("--refresh-env")),
            Self::RetryJob => ("job retry", None),
            Self::ReviseJob => ("job revise", Some("TEXT")),
            Self::Send => ("send", None),
            Self::SendText => ("send", Some("TEXT")),
            Self::ShowJob => ("job show", None),
            Self::Stop => ("stop", None),
            Self::StopAndRemove => ("rm -f", None),
            Self::Unsend => ("unsend", None),
            Self::Why => ("why", None),
        }
    }
}

impl SuggestedAction {
    pub fn for_request(self, request: impl ToString) -> Self {
        Self { request: Some(request.to_string()), ..self }
    }

    /// What a person would type. Words in capitals are theirs to fill in.
    pub fn command_line(&self) -> String {
        let (before, after) = self.kind.arguments();
        let mut words = vec![format!("dogwatch {before}")];
        words.extend(self.target.as_deref().map(as_typed));
        words.extend(after.map(str::to_owned));
        words.extend(self.request.iter().map(|request| format!("--request {request}")));
        words.extend(self.host.iter().map(|host| format!("--host {host}")));
        words.join(" ")
    }
}

/// A sentence that can hold suggested actions. Each is shown as its command line, in backticks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice(Vec<AdvicePart>);

#[derive(Clone, Debug, PartialEq)]
pub enum AdvicePart {
    Text(String),
    Action(SuggestedAction),
}

/// Joins text, actions and other advice into one [`Advice`].
#[macro_export]
macro_rules! advice {
    ($($part:expr),+ $(,)?) => { $crate::Advice::default()$(.then($part))+ };
}
pub(crate) use advice;

impl Advice {
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        for part in more.into().0 {
            match (self.0.last_mut(), part) {
                (Some(AdvicePart::Text(last)), AdvicePart::Text(text)) => last.push_str(&text),
                (_, part) => self.0.push(part),
            }
        }
        self
    }

    pub fn into_parts(self) -> Vec<AdvicePart> {
        self.0
    }
}

impl From<String> for Advice {
    fn from(text: String) -> Self {
        Self(vec![AdvicePart::Text(text)])
    }
}

impl From<&str> for Advice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<SuggestedAction> for Advice {
    fn from(action: SuggestedAction) -> Self {
        Self(vec![AdvicePart::Action(action)])
    }
}

impl<T: Into<Self>> From<Option<T>> for Advice {
    fn from(optional: Option<T>) -> Self {
        optional.map(Into::into).unwrap_or_default()
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            AdvicePart::Text(text) => f.write_str(text),
            AdvicePart::Action(action) => write!(f, "`{}`", action.command_line()),
        })
    }
}
