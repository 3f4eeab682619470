//! Identities. Each is its own type, so that one can't be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($inner:ty) $(, $extra:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize $(, $extra)*)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// Random and permanent, so a reused name never reuses a run's identity.
    SessionId(String)
}

id! {
    /// Which launch of a session, counted from 1.
    RunNumber(u32), Copy
}
id! {
    /// The agent's own name for a conversation.
    ConversationId(String)
}
id! {
    /// Unique on a host: the start of the session's id, then the message's place in that session.
    MessageId(String)
}
id! {
    /// Names one thing that an agent asked of a person. Never reused within a session.
    RequestId(String)
}
id! {
    /// Names one write to an agent. A holder carries out each at most once.
    WriteId(u64), Copy
}

impl SessionId {
    /// The part that message ids start with.
    pub fn short(&self) -> &str {
        &self.0[..self.0.floor_char_boundary(8)]
    }
}

impl RunNumber {
    /// Of a lane that has never been started.
    pub const NONE: Self = Self(0);

    pub const FIRST: Self = Self(1);

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A process, named so that a recycled pid is never mistaken for it.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub boot: String,
    pub pid: u32,
    /// In the operating system's own unit. Only ever compared.
    pub started: u64,
}

impl ProcessId {
    /// As 0.2.0 stored it on macOS, where start times are calendar times and so differ from boot to boot.
    const ANY_BOOT: &str = "any";

    pub fn may_be_of(&self, boot: &str) -> bool {
        self.boot == boot || self.boot == Self::ANY_BOOT
    }
}

impl PartialEq for ProcessId {
    fn eq(&self, other: &Self) -> bool {
        (self.pid, self.started) == (other.pid, other.started)
            && (self.may_be_of(&other.boot) || other.may_be_of(&self.boot))
    }
}
