//! Where dogwatch keeps things.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::variables::HOME_VARIABLE;

#[derive(Clone, Debug)]
pub struct Paths {
    /// `DOGWATCH_HOME`, made absolute, if it is set.
    pub home: Option<PathBuf>,
    pub config: PathBuf,
    /// Private to the user.
    pub state: PathBuf,
    /// Apart from the state, which a person may think safe to delete.
    pub worktrees: PathBuf,
}

impl Paths {
    pub fn from_environment() -> io::Result<Self> {
        if let Some(home) = std::env::var_os(HOME_VARIABLE).filter(|home| !home.is_empty()) {
            return Ok(Self::under(&std::path::absolute(expand_home(Path::new(&home)))?));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| {
            io::Error::other(format!("can't find your home folder; set HOME or {HOME_VARIABLE}"))
        })?;
        Ok(Self {
            home: None,
            config: base.config_dir().join("dogwatch/config.toml"),
            state: base.state_dir().unwrap_or_else(|| base.data_dir()).join("dogwatch"),
            worktrees: base.data_dir().join("dogwatch/worktrees"),
        })
    }

    pub fn under(home: &Path) -> Self {
        Self {
            home: Some(home.to_owned()),
            config: home.join("config.toml"),
            state: home.join("state"),
            worktrees: home.join("worktrees"),
        }
    }

    pub fn socket(&self) -> PathBuf {
        self.state.join("daemon.sock")
    }

    pub fn lock(&self) -> PathBuf {
        self.state.join("daemon.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// The launch settings of jobs, their tasks and the output of their checks.
    pub fn jobs(&self) -> PathBuf {
        self.state.join("jobs")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("dogwatch.db")
    }

    /// The daemon's copy of dogwatch's programs.
    pub fn programs(&self) -> PathBuf {
        self.state.join("bin")
    }

    /// Which daemon a newer command has failed to replace.
    pub fn not_replaced(&self) -> PathBuf {
        self.state.join("not-replaced")
    }

    pub fn last_good_config(&self) -> PathBuf {
        self.state.join("last-good-config.toml")
    }

    pub fn last_up(&self) -> PathBuf {
        self.state.join("last-up")
    }

    /// The boot in which a signal ended the last daemon.
    pub fn signalled_in(&self) -> PathBuf {
        self.state.join("signalled-in")
    }

    /// While it exists, new sessions start with automatic acts off.
    pub fn auto_off(&self) -> PathBuf {
        self.state.join("auto-off")
    }

    /// What is known of other hosts.
    pub fn hosts(&self) -> PathBuf {
        self.state.join("hosts")
    }

    pub fn ssh_environment(&self) -> PathBuf {
        self.state.join("ssh-environment.json")
    }

    pub fn lane_environment(&self) -> PathBuf {
        self.state.join("lane-environment.json")
    }

    pub fn schedule_environment(&self) -> PathBuf {
        self.state.join("schedule-environment.json")
    }

    /// Where the dashboard's service listens.
    pub fn web_service(&self) -> PathBuf {
        self.state.join("web-service.json")
    }

    pub fn web_environment(&self) -> PathBuf {
        self.state.join("web-environment.json")
    }

    pub fn sessions(&self) -> PathBuf {
        self.state.join("sessions")
    }
}

/// Replaces a leading `~` by the home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// With `~` for the home folder.
pub fn abbreviate_home(path: &Path) -> String {
    let under_home = std::env::home_dir()
        .filter(|home| home.parent().is_some())
        .and_then(|home| path.strip_prefix(home).ok());
    under_home.map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest)).display().to_string()
}
