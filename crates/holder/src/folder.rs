//! The run folder: what a holder is told, and what it leaves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dogwatch_os::attributes::Attributes;
use dogwatch_os::{ProcessId, files};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of the folder's layout and files.
pub const FORMAT: u32 = 1;
/// These variables describe one terminal, so they are never carried to another.
pub const TERMINAL_VARIABLES: &[&str] = &["TMUX", "TMUX_PANE", "STY", "ZELLIJ", "COLUMNS", "LINES"];

/// What to start. It holds the environment, so the file is private.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub format: u32,
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The agent's whole environment. The holder adds nothing.
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// `None` runs the agent on pipes.
    pub terminal: Option<Size>,
    /// Written to the agent once, as soon as it starts.
    pub opening: String,
    /// The limit on open files, if the holder inherits one that was raised for its launcher alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_files: Option<u64>,
    /// For the agent alone. The holder's own files stay private whatever they are.
    #[serde(flatten)]
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// Where there is no terminal, or one that doesn't know its size.
    pub const USUAL: Self = Self { cols: 80, rows: 24 };
}

/// Written before the agent starts. Once it exists, no holder starts an agent in this folder again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub format: u32,
    /// `None` if the folder was sealed before any holder came, or the run has none.
    pub holder: Option<ProcessId>,
    /// The process that `exec` turned into the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<ProcessId>,
}

#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("sock")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    pub fn launch_file(&self) -> PathBuf {
        self.0.join("launch.json")
    }

    pub fn claim_file(&self) -> PathBuf {
        self.0.join("holder.json")
    }

    /// For the driver's files. The holder never looks at it.
    pub fn agent_folder(&self) -> PathBuf {
        self.0.join("agent")
    }

    pub fn scrollback_file(&self) -> PathBuf {
        self.0.join("scrollback")
    }

    /// A file that can't be parsed is `InvalidData`.
    pub fn launch(&self) -> io::Result<Launch> {
        read_json(&self.launch_file())
    }

    /// A file that can't be parsed is `InvalidData`.
    pub fn claim(&self) -> io::Result<Option<Claim>> {
        match read_json(&self.claim_file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some),
        }
    }

    pub fn write_launch(&self, launch: &Launch) -> io::Result<()> {
        files::write_durably(&self.launch_file(), &serde_json::to_vec(launch)?)
    }

    pub fn write_claim(&self, holder: Option<ProcessId>) -> io::Result<()> {
        self.write(&Claim { format: FORMAT, holder, agent: None })
    }

    pub(crate) fn write(&self, claim: &Claim) -> io::Result<()> {
        files::write_durably(&self.claim_file(), &serde_json::to_vec(claim)?)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    serde_json::from_slice(&fs::read(path)?)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
