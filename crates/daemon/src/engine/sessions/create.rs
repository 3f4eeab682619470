//! New sessions and their launch settings. Everything is checked before anything is written.

use std::collections::BTreeMap;

use dogwatch_agents::{Driver, Setup};
use dogwatch_api::{LaunchPlan, NewSession};
use dogwatch_config::programs::agent_program;
use dogwatch_config::secrets::Secrets;
use dogwatch_config::spelling::nearest;
use dogwatch_core::{
    Actor, Caps, Command, ConversationId, Input, Mode, Session, SessionId, SessionOptions, Spec, free_name,
};
use dogwatch_holder::folder::Size;
use dogwatch_os::attributes::Attributes;
use jiff::Timestamp;

use super::caps;
use super::commands::check_text;
use crate::engine::Engine;
use crate::problem::Problem;
use crate::records::{self, Manifest, SessionFolder};
use crate::runner::launch;
use crate::runner::launch::check_size;
use crate::runner::supervised::Supervised;
use crate::workspace::worktrees::worktree_around;

pub type Draft = (Session, &'static dyn Driver, Manifest);

impl Engine {
    pub fn create(&mut self, new: NewSession, actor: &Actor) -> Result<SessionId, Problem> {
        let message = new.message.clone();
        let draft = self.draft(new, actor)?;
        self.begin(actor, draft, first_message(message, actor))
    }

    pub fn begin(
        &mut self,
        actor: &Actor,
        (session, driver, manifest): Draft,
        first: Option<Command>,
    ) -> Result<SessionId, Problem> {
        let first = first.map(Input::Command);
        let (id, folder) = (session.id.clone(), SessionFolder::of(&self.paths, &session.id));
        let written = folder.write_manifest(&manifest).map_err(Problem::not_saved);
        let mut supervised = Supervised::new(session, driver, &self.config, folder, Some(manifest));
        let held =
            [Input::By(Actor::Dogwatch), Input::Command(Command::Auto(false)), Input::By(actor.clone())];
        let held = self.paths.auto_off().exists().then_some(held).into_iter().flatten();
        let inputs =
            [Input::By(actor.clone()), Input::Created].into_iter().chain(held).chain(first).collect();
        let now = self.now();
        if let Err(problem) = written.and_then(|()| self.step(&mut supervised, inputs, now)) {
            let _ = supervised.folder.remove();
            return Err(problem);
        }
        self.sessions.insert(supervised);
        self.announce_pool();
        Ok(id)
    }

    pub fn plan_launch(&mut self, new: NewSession, actor: &Actor) -> Result<LaunchPlan, Problem> {
        let env_dropped = new.env.keys().filter(|name| launch::is_dropped(name)).cloned().collect();
        let (session, driver, manifest) = self.draft(new, actor)?;
        let folder = SessionFolder::of(&self.paths, &session.id).run(session.run.number);
        let (launch, plan) = launch::plan(
            &session,
            driver,
            &manifest,
            &folder,
            &self.paths,
            &self.config,
            &serde_json::Value::Null,
        )
        .map_err(invalid)?;
        let added = launch.env.iter().filter(|&(name, value)| manifest.setup.env.get(name) != Some(value));
        let secrets = Secrets::of(&manifest.setup);
        let program = launch.program.display().to_string();
        Ok(LaunchPlan {
            name: session.name,
            command: [program].into_iter().chain(secrets.blank_each(&launch.args)).collect(),
            env_added: added.map(|(name, value)| format!("{name}={}", secrets.blank(value))).collect(),
            env_dropped,
            worktree: None,
            cwd: launch.cwd,
            files: plan.files.into_iter().map(|(path, contents)| (path, secrets.blank(&contents))).collect(),
        })
    }

    fn draft(&mut self, mut new: NewSession, actor: &Actor) -> Result<Draft, Problem> {
        // A profile may have been saved a moment ago.
        self.reload_config();
        let (driver, mut args) = self.agent_or_profile(&new.agent)?;
        match self.config.profiles.get(&new.agent) {
            Some(profile) => new.orchestrator |= profile.orchestrator,
            None if new.args.is_empty() => args = self.family().usual_args(actor, driver),
            None => {}
        }
        args.append(&mut new.args);
        new.args = args;
        self.family().confine(actor, driver, &mut new)?;
        let mut draft = self.draft_with(driver, new)?;
        self.family().bind(actor, &mut draft, None).map(|()| draft)
    }

    pub fn draft_with(&self, driver: &'static dyn Driver, mut new: NewSession) -> Result<Draft, Problem> {
        new.message.as_deref().map(check_text).transpose()?;
        self.config.with(&new.settings).map_err(invalid)?;
        if new.stop_at.is_some_and(|at| at <= Timestamp::now()) {
            return Err(invalid("the time to stop at has passed"));
        }
        new.env.retain(|name, _| !launch::is_dropped(name));
        let cwd = match new.cwd.canonicalize() {
            Ok(cwd) if new.cwd.is_absolute() && cwd.is_dir() && cwd.to_str().is_some() => cwd,
            Ok(_) => {
                return Err(invalid(format!("{} is not a directory that can be used", new.cwd.display())));
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Err(invalid(format!("the directory {} doesn't exist", new.cwd.display())));
            }
            Err(error) => {
                return Err(invalid(format!("can't use the directory {}: {error}", new.cwd.display())));
            }
        };
        let worktree = worktree_around(&cwd);
        let name = match new.name {
            Some(name) => self.check_free(name)?,
            None => {
                let folder = worktree.as_ref().unwrap_or(&cwd).file_name().unwrap_or_default();
                free_name(&folder.to_string_lossy(), |name| self.sessions.is_taken(name))
            }
        };
        let wanted = if new.headless { Mode::Headless } else { Mode::Terminal };
        let mode = driver.modes().iter().find(|&&mode| mode == wanted).or(driver.modes().first());
        let id = self.unused_id();
        let folder = SessionFolder::of(&self.paths, &id).path().to_owned();
        let setup = Setup { folder, ..Setup::new(mode.copied().unwrap_or(wanted), cwd, new.args, new.env) };
        check_size(&setup)?;
        let caps = caps::changed(Caps::default(), new.caps, driver, setup.mode)?;
        if new.mcp == Some(true) && !driver.capabilities(setup.mode).takes_mcp {
            return Err(invalid(format!("{} has no way to be given an MCP server", driver.name())));
        }
        let attributes = Attributes { umask: new.umask, nice: new.nice }.check().map_err(invalid)?;
        let program = launch::holder_program().and_then(|_| agent_program(driver, &setup));
        program.map_err(|error| rejected(&setup, error))?;
        if let Some(conversation) = driver.check(&setup).map_err(|why| rejected(&setup, why))? {
            self.check_unoccupied(driver, &setup, &conversation)?;
        }

        let now = Timestamp::now();
        let spec = Spec { agent: driver.name().to_owned(), mode: setup.mode, cwd: setup.cwd.clone() };
        let size = new
            .size
            .filter(|&(cols, rows)| cols > 0 && rows > 0)
            .map_or(Size::USUAL, |(cols, rows)| Size { cols, rows });
        let NewSession { priority, until_done, stop_at, settings, pinned_env, mcp, .. } = new;
        let mut session = Session::new(id, name.clone(), spec, now).with_worktree(worktree);
        let (is_orchestrator, ancestors) = (new.orchestrator, Vec::new());
        session.options =
            SessionOptions { priority, until_done, stop_at, caps, mcp, settings, is_orchestrator, ancestors };
        session.account = driver.account(&setup);
        let manifest = Manifest {
            format: records::FORMAT,
            name,
            agent: driver.name().to_owned(),
            created_at: now,
            setup,
            size,
            pinned_env,
            options: session.options.clone(),
            was_found: false,
            found_program: None,
            bypasses_path: false,
            lacks_flags: false,
            wrappers_cwd: None,
            lane: None,
            attributes,
            is_withheld: false,
        };
        Ok((session, driver, manifest))
    }

    /// The settings for the session's later runs. Refused where those could not go on with the conversation.
    pub fn with_env(&self, id: &SessionId, mut env: BTreeMap<String, String>) -> Result<Manifest, Problem> {
        let supervised = self.sessions.get(id).ok_or_else(Problem::removed)?;
        let (session, driver) = (&supervised.session, supervised.driver);
        let mut manifest =
            supervised.manifest.clone().ok_or_else(|| invalid("its launch settings are gone"))?;
        manifest.check_flags(&session.name)?;
        env.retain(|name, _| !launch::is_dropped(name));
        env.extend(
            manifest.setup.env.clone().into_iter().filter(|(name, _)| manifest.pinned_env.contains(name)),
        );
        manifest.setup.env = env;
        check_size(&manifest.setup)?;
        agent_program(driver, &manifest.setup).map_err(invalid)?;
        let is_lost = |conversation| !driver.is_resumable(&manifest.setup, conversation).unwrap_or(false);
        if session.has_history() && session.conversation().is_some_and(is_lost) {
            return Err(Problem::Conflict(format!(
                "with this environment the agent would not find the conversation of {}, so nothing was changed",
                session.name
            )));
        }
        Ok(manifest)
    }

    fn agent_or_profile(&self, name: &str) -> Result<(&'static dyn Driver, Vec<String>), Problem> {
        let profiles = &self.config.profiles;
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

    pub fn check_unoccupied(
        &self,
        driver: &dyn Driver,
        setup: &Setup,
        conversation: &ConversationId,
    ) -> Result<(), Problem> {
        let mut sessions = self.sessions.values().map(|supervised| &supervised.session);
        // One that was merely found makes way, once this one has the conversation.
        let has_it =
            |session: &&Session| session.conversation() == Some(conversation) && !session.is_only_watched();
        if let Some(Session { name, .. }) = sessions.find(has_it) {
            return Err(Problem::Conflict(format!(
                "that conversation is the session {name}; use that, or remove it first"
            )));
        }
        match driver.occupancy(setup, conversation, None).rival {
            Some(rival) => Err(Problem::Conflict(format!(
                "process {} has that conversation open; close it first",
                rival.pid
            ))),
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

pub fn first_message(text: Option<String>, actor: &Actor) -> Option<Command> {
    text.map(|text| Command::Send { text, key: None, sender: actor.sender() })
}

/// For a cause that may quote an argument.
pub fn rejected(setup: &Setup, cause: impl ToString) -> Problem {
    invalid(Secrets::of(setup).blank(&cause.to_string()))
}

fn invalid(cause: impl ToString) -> Problem {
    Problem::Invalid(cause.to_string())
}
