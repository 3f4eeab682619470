//! What an agent may do unasked, in terms that compare across vendors.

use std::fmt;

/// Each allows all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Latitude {
    Reads,
    /// It asks before it changes anything.
    Asks,
    Edits,
    /// Its commands can write only in its directory, and have no network.
    Sandboxed,
    /// The commands that `--unattended` lists run outside any sandbox.
    Unattended,
    Anything,
}

/// What an agent's arguments and settings show of its permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LatitudeRange {
    /// `None` if it has restrictions that another agent wouldn't keep.
    pub least: Option<Latitude>,
    pub most: Latitude,
}

impl LatitudeRange {
    pub const UNKNOWN: Self = Self { least: None, most: Latitude::Anything };

    pub fn exactly(latitude: Latitude) -> Self {
        Self { least: Some(latitude), most: latitude }
    }

    /// With rules that allow single things, which may be any.
    pub fn with_allowances(self, has_any: bool) -> Self {
        if has_any { Self { most: Latitude::Anything, ..self } } else { self }
    }

    pub fn with_restrictions(self, has_any: bool) -> Self {
        if has_any { Self { least: None, ..self } } else { self }
    }
}

/// Follows "it may".
impl fmt::Display for Latitude {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reads => "only read",
            Self::Asks => "change nothing unasked",
            Self::Edits => "edit in its directory unasked",
            Self::Sandboxed => "edit and run commands in a sandbox unasked",
            Self::Unattended => "edit, test and commit unasked",
            Self::Anything => "run commands of its own choice unasked",
        })
    }
}
