//! How a command ends when it doesn't succeed.

use std::process::ExitCode;

use dogwatch_api::{Client, Code, Error, Problem, Session};

use crate::output::terminal::warn;
use crate::output::{advice, render};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    Error(String),
    Usage(String),
    Timeout(String),
    /// By a signal.
    Interrupted,
    /// Its causes have been printed already.
    Reported,
}

impl Failure {
    pub fn new(sentence: impl Into<String>) -> Self {
        Self::Error(sentence.into())
    }

    /// For a session that didn't reach the state that the command wanted: says its state, and what to do next.
    pub async fn stuck(client: &Client, session: &Session) -> Self {
        let next =
            client.why(&session.id).await.map(|why| format!("; next: {}", advice::next_step(why.next)));
        Self::Error(render::sentence(session).trim_end_matches('.').to_owned() + &next.unwrap_or_default())
    }

    pub fn into_sentence(self) -> String {
        match self {
            Self::Error(sentence) | Self::Usage(sentence) | Self::Timeout(sentence) => sentence,
            Self::Interrupted => "interrupted".to_owned(),
            Self::Reported => "it failed".to_owned(),
        }
    }

    pub fn report(self) -> ExitCode {
        let code = match self {
            Self::Error(_) | Self::Interrupted => 1,
            Self::Usage(_) => 2,
            Self::Timeout(_) => 124,
            Self::Reported => return ExitCode::FAILURE,
        };
        warn(&self.into_sentence());
        ExitCode::from(code)
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        match (&error as &dyn std::error::Error).downcast_ref() {
            Some(Error::Refused(problem)) => Self::Error(advice::error(problem.clone())),
            _ => Self::Error(error.to_string()),
        }
    }
}

/// For a caller that passes the error on as JSON.
pub fn problem_of(error: Error) -> Problem {
    match error {
        Error::Refused(problem) => problem,
        Error::Unreachable(_) => {
            Problem::new(Code::Unavailable, "the daemon is not running; `dogwatch daemon start` starts it")
        }
        Error::Cut(_) => Problem::new(Code::Cut, error),
        Error::Barred(_) | Error::Garbled(_) => Problem::new(Code::Unavailable, error),
    }
}
