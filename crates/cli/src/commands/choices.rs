//! What can be started on this host, and where: its projects, agents and profiles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use dogwatch_agents::{DRIVERS, Program, Setup};
use dogwatch_api::{Client, Code, JobQuery, ListQuery, Problem, Session};
use dogwatch_config::programs::agent_program;
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_config::{Config, Profile, THIS_HOST, Worktree, abbreviate_home};
use dogwatch_core::Mode;
use dogwatch_git::Checkout;
use serde::{Deserialize, Serialize};

use crate::client::connection::Connection;
use crate::failure::problem_of;

/// Besides those that the config names.
const MOST_RECENT: usize = 50;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The most recently used first.
    pub projects: Vec<Project>,
    pub agents: Vec<Agent>,
}

#[derive(Serialize, Deserialize)]
pub struct Project {
    /// With `~` for the home folder.
    pub directory: String,
    /// The main checkout of the repository that it is in, as a job names it.
    pub repository: Option<PathBuf>,
    pub check: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    /// The agent that it is a profile of.
    pub profile_of: Option<String>,
    /// It has no turns, and so can't do a job.
    pub is_plain: bool,
    /// `None` unless it has a profile that sets more than the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub presets: Option<Presets>,
}

/// What a form shows of a profile. It has no value that could be a key.
#[derive(Serialize, Deserialize)]
pub struct Presets {
    pub keys: Vec<String>,
    pub directory: Option<String>,
    pub headless: bool,
    pub worktree: bool,
    pub until_done: bool,
}

impl Presets {
    fn of(profile: &Profile) -> Self {
        let has_worktree = match &profile.worktree {
            Some(worktree) => *worktree != Worktree::Switch(false),
            None => profile.base.is_some() || profile.issue.is_some(),
        };
        Self {
            keys: profile.keys_set(),
            directory: profile.cwd.as_ref().map(|cwd| abbreviate_home(&cwd.resolved())),
            headless: profile.headless == Some(true),
            worktree: has_worktree,
            until_done: profile.until_done == Some(true),
        }
    }
}

/// `env` is the one that a launch would get.
pub async fn gather(
    connection: &Connection,
    client: Client,
    env: BTreeMap<String, String>,
) -> Result<Choices, Problem> {
    let config = connection.config().map_err(|error| Problem::new(Code::Invalid, error))?;
    let client = client.on_host(Some(THIS_HOST.to_owned()));
    let sessions = client.sessions(&ListQuery { all: true }).await.map_err(problem_of)?;
    let jobs = client.jobs(&JobQuery { all: true }).await.map_err(problem_of)?;
    let mut used: Vec<_> = sessions.iter().map(|session| (session.since, session.cwd.clone())).collect();
    used.extend(jobs.into_iter().map(|job| (job.since, job.repository)));
    used.sort_by_key(|(since, _)| Reverse(*since));
    let worktrees = connection.paths.worktrees.clone();
    // A directory may be on a mount that is slow, or gone.
    let look = move || Choices {
        projects: projects(&config, &worktrees, used.into_iter().map(|(_, directory)| directory)),
        agents: agents(&config, env, &sessions),
    };
    tokio::task::spawn_blocking(look).await.map_err(|error| Problem::new(Code::Unavailable, error))
}

fn projects(config: &Config, worktrees: &Path, used: impl Iterator<Item = PathBuf>) -> Vec<Project> {
    let worktrees = worktrees.canonicalize().unwrap_or_else(|_| worktrees.to_owned());
    // Work in a worktree of ours counts as work on its project.
    let place = |directory: PathBuf| {
        let directory = directory.canonicalize().ok().filter(|it| it.is_dir() && it.to_str().is_some())?;
        let is_ours = directory.starts_with(&worktrees);
        match Checkout::around(&directory) {
            Some(checkout) if checkout.root.starts_with(&worktrees) || checkout.made_for().is_some() => {
                Some(checkout.project().to_owned())
            }
            _ => (!is_ours).then_some(directory),
        }
    };
    let teams = config.teams.values().map(|team| &team.path);
    let named: Vec<_> = config.projects.keys().chain(teams).filter_map(|it| place(it.resolved())).collect();
    let recent = unique(unique(used).filter_map(place)).take(MOST_RECENT);
    let describe = |directory: PathBuf| {
        let repository = Checkout::around(&directory).map(|checkout| checkout.project().to_owned());
        let check = repository.as_ref().and_then(|repository| config.project(repository).check);
        Project {
            // The home folder itself would be `~/`.
            directory: PathBuf::from_iter(Path::new(&abbreviate_home(&directory))).display().to_string(),
            repository,
            check: check.map(|check| without_own_secrets(&check.0)),
        }
    };
    unique(recent.chain(named)).map(describe).collect()
}

fn unique(paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let mut seen = HashSet::new();
    paths.filter(move |path| seen.insert(path.clone()))
}

fn agents(config: &Config, env: BTreeMap<String, String>, sessions: &[Session]) -> Vec<Agent> {
    let setup = Setup::new(Mode::Terminal, "/".into(), Vec::new(), env);
    let installed = DRIVERS.iter().filter(|driver| match driver.program() {
        Program::Installed { .. } => agent_program(**driver, &setup).is_ok(),
        // The demo's agent, which is offered only where it is in use.
        Program::BuiltIn => sessions.iter().any(|session| session.agent == driver.name()),
        Program::FirstArgument => false,
    });
    let mut names: Vec<&str> = installed.map(|driver| driver.name()).collect();
    // A profile with an agent's name holds that agent's defaults, and doesn't install it.
    let is_installable = |name: &str| {
        dogwatch_agents::driver(name).is_some_and(|it| matches!(it.program(), Program::Installed { .. }))
    };
    let profiles = config.profiles.iter().filter(|(_, profile)| config.other_host_of(profile).is_none());
    let profiles = profiles.map(|(name, _)| name.as_str());
    names.extend(profiles.filter(|name| !is_installable(name) && !names.contains(name)).collect::<Vec<_>>());
    let describe = |name: &str| {
        let agent = config.profiles.get(name).map_or(name, |profile| &profile.agent.0);
        Agent {
            name: name.to_owned(),
            profile_of: (agent != name).then(|| agent.to_owned()),
            is_plain: dogwatch_agents::is_plain(agent),
            presets: config.profiles.get(name).map(Presets::of).filter(|presets| !presets.keys.is_empty()),
        }
    };
    names.into_iter().map(describe).collect()
}
