//! What a process inherits besides its environment, and an agent is to have from its caller.

use rustix::fs::Mode;
use rustix::process::{Pid, getpriority_process, setpriority_process, umask};
use serde::{Deserialize, Serialize};

/// An attribute that isn't known stays as it is inherited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attributes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub umask: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nice: Option<i32>,
}

impl Attributes {
    pub fn own() -> Self {
        let told = Self::of(std::process::id());
        // Without /proc it can be read only by setting it. A file that is made meanwhile is private.
        let by_setting = || {
            let own = umask(Mode::RWXG | Mode::RWXO);
            umask(own);
            u16::try_from(u64::from(own.bits())).ok()
        };
        Self { umask: told.umask.or_else(by_setting), ..told }
    }

    /// Only Linux tells another process's umask.
    pub fn of(pid: u32) -> Self {
        let status = std::fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let umask = status.lines().find_map(|line| line.strip_prefix("Umask:"));
        let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
        Self {
            umask: umask.and_then(|digits| u16::from_str_radix(digits.trim(), 8).ok()),
            nice: pid.and_then(|pid| getpriority_process(Some(pid)).ok()),
        }
    }

    pub fn check(self) -> Result<Self, String> {
        match (self.umask, self.nice) {
            (Some(umask @ 0o1000..), _) => {
                Err(format!("the umask {umask} is over 511, which is 777 in octal"))
            }
            (_, Some(nice @ (..-20 | 21..))) => Err(format!("the niceness {nice} is not from -20 to 20")),
            _ => Ok(self),
        }
    }

    /// Applies them to this process. It makes only system calls, so it is safe between `fork` and `exec`.
    pub fn apply(self) {
        if let Some(mask) = self.umask {
            umask(Mode::from_bits_truncate(rustix::fs::RawMode::from(mask)));
        }
        if let Some(nice) = self.nice {
            // It takes a privilege to become less nice. An agent that runs slowly is better than none.
            let _ = setpriority_process(None, nice);
        }
    }
}
