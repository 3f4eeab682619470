//! The arguments of `wait`. Their comments are the help text.

use std::time::Duration;

use clap::Args;
use dogwatch_api::{State, WorkStatus};
use dogwatch_config::spelling::{nearest, tidy_word};

use super::Format;
use super::values::{Name, duration};

#[derive(Args)]
pub struct Wait {
    /// The sessions [default: the one in this directory]
    #[arg(value_name = "NAME")]
    pub names: Vec<Name>,
    /// The states, separated by commas. `idle` counts only once no message is on its way
    #[arg(long, value_name = "S[,S...]", value_delimiter = ',', value_parser = state)]
    pub state: Vec<State>,
    /// The task's statuses, such as done or done,blocked. With --state, both must hold
    #[arg(long, value_name = "T[,T...]", value_delimiter = ',', value_parser = task)]
    pub task: Vec<WorkStatus>,
    /// Return as soon as one of the sessions gets there
    #[arg(long)]
    pub any: bool,
    /// Give up after this long, with exit code 124
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub format: Format,
}

fn state(typed: &str) -> Result<State, String> {
    match WorkStatus::from(tidy_word(typed).as_str()) {
        WorkStatus::Unknown(_) => {
            word("state", typed, State::KNOWN.iter().map(State::as_str)).map(State::from)
        }
        task => Err(format!("that is a task's status; use --task {task}")),
    }
}

fn task(typed: &str) -> Result<WorkStatus, String> {
    word("task status", typed, WorkStatus::KNOWN.iter().map(WorkStatus::as_str)).map(WorkStatus::from)
}

fn word<'a>(what: &str, typed: &str, known: impl Iterator<Item = &'a str>) -> Result<&'a str, String> {
    let (tidy, known) = (tidy_word(typed), Vec::from_iter(known));
    known.iter().copied().find(|&word| word == tidy).ok_or_else(|| {
        let hint = nearest(&tidy, known.iter().copied())
            .map_or_else(|| format!("they are {}", known.join(", ")), |near| format!("did you mean {near}?"));
        format!("there is no {what} named {typed:?}; {hint}")
    })
}
