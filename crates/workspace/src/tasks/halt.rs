//! The two ways in which a task ends without the result that it was for.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use dogwatch_os::Signal;

#[derive(Debug)]
pub enum Halt {
    /// With a sentence that names the cause.
    Failed(String),
    /// From outside, which says nothing of the code. The task is tried again.
    Killed,
}

impl From<String> for Halt {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl From<dogwatch_git::Error> for Halt {
    fn from(error: dogwatch_git::Error) -> Self {
        if error.is_of_a_kill() { Self::Killed } else { Self::Failed(error.0) }
    }
}

/// As a shell gives it: 128 more than the number of the signal that ended it.
pub fn exit_code(status: ExitStatus) -> Result<i32, Halt> {
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    let is_from_outside =
        [Signal::KILL, Signal::TERM, Signal::HUP].iter().any(|it| code == 128 + it.as_raw());
    if is_from_outside { Err(Halt::Killed) } else { Ok(code) }
}
