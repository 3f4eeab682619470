//! What the command line and the daemon both know of an installation: its settings, folders and programs.

pub mod amount;
pub mod downtime;
pub mod moment;
mod paths;
pub mod programs;
pub mod secrets;
mod settings;
pub mod spelling;
pub mod variables;
pub mod web_service;

pub use paths::{Paths, abbreviate_home, expand_home};
pub use settings::{
    Address, Attach, Config, ConfigError, Continue, Cron, Directory, Fleet, Forge, ForgeKind, HEARTBEATS,
    History, Host, HostName, JobLimits, LARGEST_FILE, Loaded, Notifier, NotifierKind, Notifiers, Pool,
    Profile, Project, PullRequests, Recovery, Schedule, SshHost, THIS_HOST, TO_COME_BACK, Team, TeamName,
    UnknownTeam, Watch, Worktree, decode, load, parse, parse_duration, parse_time_of_day, pick_team, read,
    spell_duration,
};
