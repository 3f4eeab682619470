//! Why a request failed, as one sentence.

use std::fmt::Display;

use dogwatch_api::NOTHING_DONE;
use dogwatch_config::UnknownTeam;
use dogwatch_config::spelling::{nearest, tidy_word};
use dogwatch_core::{Advice, Denial, MessageId, Rejection, RejectionKind, as_typed};
use dogwatch_remote::roster::{Peer, UnknownHost};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The only kind that suggests a command on a session.
    #[error("{0}")]
    Conflict(Advice),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unavailable(String),
    /// A conflict that is transient.
    #[error("{0}")]
    Busy(String),
    /// Nothing was sent to the other host.
    #[error("{0}")]
    Unreachable(String),
    /// The other host may have done it.
    #[error("{0}")]
    Cut(String),
}

impl Problem {
    pub fn no_session<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        if name.parse::<uuid::fmt::Simple>().is_ok() {
            return Self::removed();
        }
        let hint = match nearest(name, known) {
            Some(near) => format!("did you mean {}?", as_typed(near)),
            None => "`dogwatch ls --all` lists them".to_owned(),
        };
        Self::NotFound(format!("there is no session named {name:?}; {hint}"))
    }

    pub fn removed() -> Self {
        Rejection::Removed.into()
    }

    pub fn no_message(id: &str) -> Self {
        Rejection::NoMessage(MessageId(id.to_owned())).into()
    }

    pub(crate) fn unreachable(peer: &Peer) -> Self {
        Self::Unreachable(format!("{} can't be reached: {}", peer.name, why_unreachable(peer)))
    }

    pub fn lacks_jobs(host: &str) -> Self {
        Self::Invalid(format!("the dogwatch on {host} is too old to have jobs; upgrade it there"))
    }

    pub fn too_old(host: &str) -> Self {
        Self::Invalid(format!("the dogwatch on {host} is too old for this; upgrade it there"))
    }

    pub fn only_by_ssh(host: &str) -> Self {
        Self::Invalid(format!(
            "{host} is reached through the hub, which carries only states, `send` and `ask`; \
             for the rest, `dogwatch hosts add {host} --ssh DEST`"
        ))
    }

    pub fn too_large() -> Self {
        Self::Invalid(format!("the request is over the limit of {} MiB", dogwatch_api::LARGEST_BODY >> 20))
    }

    pub fn not_saved(cause: impl Display) -> Self {
        Self::Unavailable(format!("can't save{NOTHING_DONE}: {cause}"))
    }
}

impl From<dogwatch_core::JobRefusal> for Problem {
    fn from(refusal: dogwatch_core::JobRefusal) -> Self {
        Rejection::from(refusal).into()
    }
}

pub fn why_unreachable(peer: &Peer) -> String {
    peer.trouble().unwrap_or_else(|| "its connection has just ended".to_owned())
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        let problem = match rejection.kind() {
            RejectionKind::Invalid => Self::Invalid,
            RejectionKind::NotFound => Self::NotFound,
            RejectionKind::Conflict => return Self::Conflict(rejection.advice()),
            RejectionKind::Forbidden => Self::Forbidden,
            RejectionKind::Busy => Self::Busy,
            RejectionKind::Unavailable => Self::Unavailable,
            RejectionKind::Unreachable => Self::Unreachable,
        };
        problem(rejection.to_string())
    }
}

impl From<Problem> for Rejection {
    fn from(problem: Problem) -> Self {
        let kind = match problem {
            Problem::Invalid(_) => RejectionKind::Invalid,
            Problem::NotFound(_) => RejectionKind::NotFound,
            Problem::Conflict(_) => RejectionKind::Conflict,
            Problem::Forbidden(_) => RejectionKind::Forbidden,
            Problem::Busy(_) => RejectionKind::Busy,
            Problem::Unavailable(_) | Problem::Cut(_) => RejectionKind::Unavailable,
            Problem::Unreachable(_) => RejectionKind::Unreachable,
        };
        Self::Reported(kind, problem.to_string())
    }
}

impl From<Denial> for Problem {
    fn from(denial: Denial) -> Self {
        Self::Forbidden(denial.to_string())
    }
}

impl From<UnknownTeam> for Problem {
    fn from(unknown: UnknownTeam) -> Self {
        Self::NotFound(unknown.to_string())
    }
}

impl From<UnknownHost> for Problem {
    fn from(unknown: UnknownHost) -> Self {
        Self::NotFound(unknown.to_string())
    }
}

impl From<dogwatch_store::Error> for Problem {
    fn from(error: dogwatch_store::Error) -> Self {
        let suggested_action = match error {
            dogwatch_store::Error::Corrupt(_) => {
                "; `dogwatch daemon restart` sets it aside and finds the sessions again"
            }
            _ => "",
        };
        Self::Unavailable(format!("can't read the database: {error}{suggested_action}"))
    }
}

pub fn word<T: Copy>(
    what: &str,
    typed: &str,
    all: &[T],
    spelling: fn(T) -> &'static str,
) -> Result<T, Problem> {
    let tidy = tidy_word(typed);
    all.iter().copied().find(|&each| spelling(each) == tidy).ok_or_else(|| {
        let names: Vec<&str> = all.iter().copied().map(spelling).collect();
        let hint = nearest(&tidy, names.iter().copied())
            .map_or_else(|| format!("they are {}", names.join(", ")), |near| format!("did you mean {near}?"));
        Problem::Invalid(format!("there is no {what} named {typed:?}; {hint}"))
    })
}
