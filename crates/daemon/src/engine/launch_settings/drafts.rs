//! The launch settings of a new session, and a new environment for one that exists. Nothing here writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dogwatch_agents::{Driver, Setup};
use dogwatch_api::NewSession;
use dogwatch_config::programs::agent_program;
use dogwatch_config::secrets::Secrets;
use dogwatch_config::spelling::nearest;
use dogwatch_config::{Config, Paths};
use dogwatch_core::{
    Caps, ConversationId, Session, SessionId, SessionOptions, SessionRecord, Spec, check_command,
    check_conversation_is_free, check_stop_time, check_text, choose_mode, choose_name,
};
use dogwatch_holder::folder::Size;
use dogwatch_os::attributes::Attributes;
use jiff::Timestamp;

use super::{caps, unattended};
use crate::engine::session_table::SessionTable;
use crate::problem::Problem;
use crate::runner::launch::{self, check_size};
use crate::runner::supervised::Supervised;
use crate::session_folder::{self, Asked, Manifest, SessionFolder};
use crate::workspace::worktrees::{git_dir_of_worktree, worktree_around};

/// A session that doesn't exist yet.
pub struct Draft {
    pub session: Session,
    pub driver: &'static dyn Driver,
    pub manifest: Manifest,
    /// Its first message is a command of the agent's own.
    pub starts_with_command: bool,
}

#[derive(Clone, Copy)]
pub struct Drafter<'a> {
    pub paths: &'a Paths,
    pub config: &'a Config,
    pub sessions: &'a SessionTable,
}

impl Drafter<'_> {
    pub fn draft(&self, driver: &'static dyn Driver, new: NewSession) -> Result<Draft, Problem> {
        self.draft_in_place_of(None, driver, new)
    }

    /// `replaced` will be gone before the new session starts, so its conversation counts as free.
    pub fn draft_in_place_of(
        &self,
        replaced: Option<&Session>,
        driver: &'static dyn Driver,
        mut new: NewSession,
    ) -> Result<Draft, Problem> {
        let now = Timestamp::now();
        new.message.as_deref().map(check_text).transpose()?;
        self.config.with(&new.settings).map_err(invalid)?;
        check_stop_time(new.stop_at, now)?;
        new.env.retain(|name, _| !launch::is_dropped(name));
        let cwd = usable_directory(&new.cwd)?;
        let project = worktree_around(&cwd).unwrap_or_else(|| cwd.clone());
        let hint = project.file_name().unwrap_or_default().to_string_lossy();
        let name = choose_name(new.name, &hint, self.sessions.names())?;
        let (id, mode) = (self.unused_id(), choose_mode(new.headless == Some(true), driver.modes()));
        let starts_with_command = new.command == Some(true);
        if starts_with_command {
            check_command(new.message.as_deref().unwrap_or_default())?;
            driver.capabilities(mode).commands.check(driver.name(), false).map_err(invalid)?;
        }
        let folder = SessionFolder::of(self.paths, &id).path().to_owned();
        let mut setup = Setup { folder, ..Setup::new(mode, cwd, new.args, new.env) };
        let unattended = (new.unattended == Some(true)).then(|| new.allowed_commands.clone());
        let asked = Asked { is_headless: new.headless == Some(true), unattended };
        if new.unattended == Some(true) {
            let added = unattended::args(self.config, driver, &setup, new.allowed_commands);
            let added = added.map_err(|why| rejected(&setup, why))?;
            setup.args.splice(0..0, added);
        } else if !new.allowed_commands.is_empty() {
            return Err(invalid("allowed_commands needs unattended"));
        }
        check_size(&setup)?;
        let caps = caps::change_of(new.caps).applied_to(Caps::default(), caps::reporting_of(driver, mode));
        let caps = caps.map_err(invalid)?;
        if new.mcp == Some(true) && !driver.capabilities(mode).takes_mcp {
            return Err(invalid(format!("{} has no way to be given an MCP server", driver.name())));
        }
        let attributes = Attributes { umask: new.umask, nice: new.nice }.check().map_err(invalid)?;
        let program = launch::holder_program().and_then(|_| agent_program(driver, &setup));
        program.map_err(|error| rejected(&setup, error))?;
        if let Some(conversation) = driver.check(&setup).map_err(|why| rejected(&setup, why))?
            && replaced.is_none_or(|old| old.conversation() != Some(&conversation))
        {
            self.check_unoccupied(driver, &setup, &conversation)?;
        }

        let size = new.size.filter(|&(cols, rows)| cols > 0 && rows > 0);
        let NewSession { stop_at, settings, pinned_env, mcp, .. } = new;
        let (priority, until_done) = (new.priority.unwrap_or(0), new.until_done == Some(true));
        let (is_orchestrator, ancestors) = (new.orchestrator == Some(true), Vec::new());
        let manifest = Manifest {
            git_dir: git_dir_of_worktree(&setup.cwd),
            format: session_folder::FORMAT,
            name,
            agent: driver.name().to_owned(),
            created_at: now,
            setup,
            size: size.map_or(Size::USUAL, |(cols, rows)| Size { cols, rows }),
            pinned_env,
            options: SessionOptions {
                priority,
                until_done,
                stop_at,
                caps,
                mcp,
                settings,
                is_orchestrator,
                ancestors,
                job: None,
                profile: None,
            },
            was_found: false,
            found_program: None,
            bypasses_path: false,
            lacks_flags: false,
            wrappers_cwd: None,
            lane: None,
            attributes,
            is_withheld: false,
            handoff: 0,
            asked,
        };
        Ok(Draft {
            session: record_of(id, &manifest).into_session(now),
            driver,
            manifest,
            starts_with_command,
        })
    }

    pub fn check_unoccupied(
        &self,
        driver: &dyn Driver,
        setup: &Setup,
        conversation: &ConversationId,
    ) -> Result<(), Problem> {
        check_conversation_is_free(conversation, self.sessions.sessions())?;
        match driver.occupancy(setup, conversation, None).rival {
            Some(rival) => Err(Problem::Conflict(
                format!("process {} has that conversation open; close it first", rival.pid).into(),
            )),
            None => Ok(()),
        }
    }

    pub fn unused_id(&self) -> SessionId {
        loop {
            let id = SessionId(uuid::Uuid::new_v4().simple().to_string());
            if self.sessions.keys().all(|other| other.short() != id.short()) {
                return id;
            }
        }
    }
}

/// With the profile's arguments.
pub fn agent_or_profile(config: &Config, name: &str) -> Result<(&'static dyn Driver, Vec<String>), Problem> {
    let profiles = &config.profiles;
    let (agent, args) =
        profiles.get(name).map_or((name, Vec::new()), |found| (&found.agent.0, found.args.clone()));
    let Some(driver) = dogwatch_agents::driver(agent) else {
        let mut known: Vec<&str> = dogwatch_agents::agent_names().collect();
        known.extend(profiles.keys().map(String::as_str));
        let hint = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean {near}?"),
            None => format!("dogwatch knows {}", known.join(", ")),
        };
        return Err(invalid(format!("there is no agent or profile named {name:?}; {hint}")));
    };
    Ok((driver, args))
}

pub fn record_of(id: SessionId, manifest: &Manifest) -> SessionRecord {
    let Manifest { name, agent, created_at, setup, options, lane, was_found, .. } = manifest.clone();
    SessionRecord {
        account: dogwatch_agents::driver(&agent).and_then(|driver| driver.account(&setup)),
        worktree: worktree_around(&setup.cwd),
        spec: Spec { agent, mode: setup.mode, cwd: setup.cwd },
        id,
        name,
        created_at,
        options,
        lane,
        was_found,
    }
}

/// The settings for the session's later runs. Refused where those could not go on with the conversation.
pub fn with_env(supervised: &Supervised, mut env: BTreeMap<String, String>) -> Result<Manifest, Problem> {
    let (session, driver) = (&supervised.session, supervised.driver);
    let mut manifest = supervised.manifest.clone().ok_or_else(|| invalid("its launch settings are gone"))?;
    manifest.check_flags(&session.name)?;
    env.retain(|name, _| !launch::is_dropped(name));
    env.extend(manifest.setup.env.clone().into_iter().filter(|(name, _)| manifest.pinned_env.contains(name)));
    manifest.setup.env = env;
    check_size(&manifest.setup)?;
    agent_program(driver, &manifest.setup).map_err(invalid)?;
    let is_lost = |conversation| !driver.is_resumable(&manifest.setup, conversation).unwrap_or(false);
    if session.has_history() && session.conversation().is_some_and(is_lost) {
        return Err(Problem::Conflict(format!(
            "with this environment the agent would not find the conversation of {}, so nothing was changed",
            session.name
        ).into()));
    }
    Ok(manifest)
}

fn usable_directory(given: &Path) -> Result<PathBuf, Problem> {
    let shown = given.display();
    match given.canonicalize() {
        Ok(cwd) if given.is_absolute() && cwd.is_dir() && cwd.to_str().is_some() => Ok(cwd),
        Ok(_) => Err(invalid(format!("{shown} is not a directory that can be used"))),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(invalid(format!("the directory {shown} doesn't exist")))
        }
        Err(error) => Err(invalid(format!("can't use the directory {shown}: {error}"))),
    }
}

/// For a cause that may quote an argument.
pub fn rejected(setup: &Setup, cause: impl ToString) -> Problem {
    invalid(Secrets::of(setup).blank(&cause.to_string()))
}

pub fn invalid(cause: impl ToString) -> Problem {
    Problem::Invalid(cause.to_string())
}
