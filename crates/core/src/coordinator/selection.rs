//! Which sessions a command with `--all` applies to, and whether it has done its job on one.

use crate::model::{Command, State};

/// What a listing says of a session, so that a client can judge it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListedSession {
    /// `None` for a state from a newer release.
    pub state: Option<State>,
    pub has_process: bool,
    pub is_adopted: bool,
    pub is_only_watched: bool,
}

impl ListedSession {
    pub fn is_selected_for(&self, command: &Command) -> bool {
        match command {
            Command::Release => self.is_adopted,
            _ if self.is_only_watched => false,
            Command::Interrupt => {
                matches!(self.state, Some(State::Working | State::NeedsInput | State::Wedged))
            }
            Command::Stop => self.state != Some(State::Stopped),
            Command::Resume => self.is_down(),
            Command::Restart => self.has_process,
            Command::Sleep => matches!(self.state, Some(State::Idle | State::Limited)),
            _ => false,
        }
    }

    /// A removal that `stops` takes those that are running too.
    pub fn is_selected_for_removal(&self, stops: bool) -> bool {
        matches!(self.state, Some(State::Stopped | State::Failed))
            || (stops && self.is_selected_for(&Command::Stop))
    }

    /// For the session as it is after the command.
    pub fn fell_short_of(&self, command: &Command) -> bool {
        match command {
            Command::Stop => self.state != Some(State::Stopped),
            Command::Resume | Command::Restart => self.is_down(),
            _ => false,
        }
    }

    fn is_down(&self) -> bool {
        !self.has_process && self.state != Some(State::Asleep)
    }
}
