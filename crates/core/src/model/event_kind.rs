//! The kinds of event, and what each means to those who read the log later.

use serde::{Deserialize, Serialize};

use super::event::{Event, Remedy};
use super::words::words;

/// Each kind has the name of its event, so that serde spells the two alike.
macro_rules! kinds {
    ($($(#[$stored:meta])* $name:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum EventKind {
            $($(#[$stored])* $name,)*
        }

        impl EventKind {
            const ALL: &[Self] = &[$(Self::$name),*];
        }

        impl Event {
            /// A new or renamed event fails to compile here, until it is given its groups.
            pub fn kind(&self) -> EventKind {
                match self {
                    $(Self::$name { .. } => EventKind::$name,)*
                }
            }
        }
    };
}

kinds! {
    Created, Found, Origin, Placed, State, Started, CheckedIn, Conversation, Message, Turn, Request, Answered,
    Interrupt, Ending, Ended, Leftovers, Resume, Skipped, Healing, Released, Woken, Pool, Notification,
    Notified, Caps, Paused, Task, PullRequest, Reaction, Forge, Worktree, GaveUp, Undecided, Health, Gap, Auto,
    Stalled, Orchestrator, Renamed, Removed, #[serde(rename = "letter")] RemoteMessage, Host, Hub, Notice,
    Denied, Job, Handoff, HandoffSkipped,
}

/// A selection from a session's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventGroup {
    /// Mishaps and remedies. A turn that failed is one too.
    Incidents,
    /// What dogwatch did for it, or held back from.
    Actions,
    /// Its changes of state, and its recoveries.
    Timeline,
}

words! {
    /// What dogwatch does of its own accord to get a session going again.
    Recovery {
        Resume = "resume",
        Interrupt = "interrupt",
        Restart = "restart",
        Release = "release",
    }
}

impl EventGroup {
    pub fn has(self, kind: EventKind) -> bool {
        kind.groups().contains(&self)
    }

    pub fn kinds(self) -> Vec<EventKind> {
        EventKind::ALL.iter().copied().filter(|&kind| self.has(kind)).collect()
    }
}

impl EventKind {
    fn groups(self) -> &'static [EventGroup] {
        use EventGroup::{Actions, Incidents, Timeline};
        use EventKind::*;
        match self {
            Resume | Healing | Released => &[Incidents, Actions, Timeline],
            Skipped | GaveUp | Reaction | Worktree | Handoff | HandoffSkipped => &[Incidents, Actions],
            Ended => &[Incidents, Timeline],
            Health | Woken | Task | Stalled | Denied => &[Incidents],
            Placed | Leftovers | Paused => &[Actions],
            State => &[Timeline],
            Created | Found | Origin | Started | CheckedIn | Conversation | Message | Turn | Request
            | Answered | Interrupt | Ending | Pool | Notification | Notified | Caps | PullRequest | Forge
            | Undecided | Gap | Auto | Orchestrator | Renamed | Removed | RemoteMessage | Host | Hub
            | Job | Notice => &[],
        }
    }
}

impl Recovery {
    /// From an event's fields. A resume without an `attempt` was asked for.
    pub fn of(kind: EventKind, attempt: Option<u32>, remedy: Option<Remedy>) -> Option<Self> {
        match kind {
            EventKind::Resume => attempt.map(|_| Self::Resume),
            EventKind::Released => Some(Self::Release),
            EventKind::Healing => match remedy? {
                Remedy::Interrupt => Some(Self::Interrupt),
                Remedy::Restart => Some(Self::Restart),
                Remedy::GiveUp => None,
            },
            _ => None,
        }
    }
}
