//! New sessions. Everything is checked before anything is written.

use dogwatch_agents::{Driver, Setup};
use dogwatch_api::{LaunchPlan, NewSession};
use dogwatch_core::{Command, ConversationId, Input, Mode, Sender, Session, SessionId, Spec, free_name};
use dogwatch_holder::folder::Size;
use jiff::Timestamp;

use super::commands::check_text;
use super::supervised::{RunState, Supervised};
use super::{Engine, launch};
use crate::problem::{Problem, nearest};
use crate::records::{self, Manifest, SessionFolder};

const USUAL_SIZE: Size = Size { cols: 80, rows: 24 };
/// Arguments and environment together. Systems refuse to start a program with much more.
const LARGEST_SETUP: usize = 1 << 20;

impl Engine {
    pub fn create(&mut self, new: NewSession, sender: Sender) -> Result<SessionId, Problem> {
        let first = new.message.clone().map(|text| Input::Command(Command::Send { text, key: None, sender }));
        let (session, driver, manifest) = self.draft(new)?;
        let (id, folder) = (session.id.clone(), SessionFolder::of(&self.paths, &session.id));
        let written = folder.write_manifest(&manifest).map_err(Problem::not_saved);
        let mut supervised = Supervised {
            session,
            driver,
            folder,
            manifest: Some(manifest),
            pending: Vec::new(),
            alarm: None,
            run: RunState::default(),
        };
        let inputs = [Input::Created].into_iter().chain(first).collect();
        if let Err(problem) = written.and_then(|()| self.step(&mut supervised, inputs, Timestamp::now())) {
            let _ = supervised.folder.remove();
            return Err(problem);
        }
        self.sessions.insert(id.clone(), supervised);
        Ok(id)
    }

    pub fn plan_launch(&mut self, new: NewSession) -> Result<LaunchPlan, Problem> {
        let env_dropped = new.env.keys().filter(|name| launch::is_dropped(name)).cloned().collect();
        let (session, driver, manifest) = self.draft(new)?;
        let folder = SessionFolder::of(&self.paths, &session.id).run(session.run.number);
        let (launch, plan) =
            launch::plan(&session, driver, &manifest, &folder, &self.paths, &serde_json::Value::Null)
                .map_err(invalid)?;
        let added = launch.env.iter().filter(|&(name, value)| manifest.setup.env.get(name) != Some(value));
        Ok(LaunchPlan {
            name: session.name,
            command: [launch.program.display().to_string()].into_iter().chain(launch.args.clone()).collect(),
            env_added: added.map(|(name, value)| format!("{name}={value}")).collect(),
            env_dropped,
            cwd: launch.cwd,
            files: plan.files,
        })
    }

    fn draft(&mut self, mut new: NewSession) -> Result<(Session, &'static dyn Driver, Manifest), Problem> {
        // A profile may have been saved a moment ago.
        self.reload_config();
        let (driver, mut args) = self.agent_or_profile(&new.agent)?;
        args.append(&mut new.args);
        new.message.as_deref().map(check_text).transpose()?;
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
        let name = match new.name {
            Some(name) => self.check_free(name)?,
            None => {
                free_name(&cwd.file_name().unwrap_or_default().to_string_lossy(), |name| self.is_taken(name))
            }
        };
        let setup = Setup {
            mode: if new.headless { Mode::Headless } else { Mode::Terminal },
            cwd,
            args,
            env: new.env,
        };
        check_size(&setup)?;
        launch::holder_program().and_then(|_| launch::agent_program(driver, &setup)).map_err(invalid)?;
        if let Some(conversation) = driver.check(&setup).map_err(invalid)? {
            self.check_unoccupied(driver, &setup, &conversation)?;
        }

        let now = Timestamp::now();
        let spec = Spec { agent: driver.name().to_owned(), mode: setup.mode, cwd: setup.cwd.clone() };
        let size = new
            .size
            .filter(|&(cols, rows)| cols > 0 && rows > 0)
            .map_or(USUAL_SIZE, |(cols, rows)| Size { cols, rows });
        let manifest = Manifest {
            format: records::FORMAT,
            name: name.clone(),
            agent: spec.agent.clone(),
            created_at: now,
            setup,
            size,
        };
        Ok((Session::new(self.unused_id(), name, spec, now), driver, manifest))
    }

    fn agent_or_profile(&self, name: &str) -> Result<(&'static dyn Driver, Vec<String>), Problem> {
        let profiles = &self.settings.config.profiles;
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

    fn check_unoccupied(
        &self,
        driver: &dyn Driver,
        setup: &Setup,
        conversation: &ConversationId,
    ) -> Result<(), Problem> {
        let mut sessions = self.sessions.values().map(|supervised| &supervised.session);
        if let Some(Session { name, .. }) =
            sessions.find(|session| session.conversation.as_ref() == Some(conversation))
        {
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

    fn unused_id(&self) -> SessionId {
        loop {
            let id = SessionId(uuid::Uuid::new_v4().simple().to_string());
            if self.sessions.keys().all(|other| other.short() != id.short()) {
                return id;
            }
        }
    }
}

fn check_size(setup: &Setup) -> Result<(), Problem> {
    let words = || setup.args.iter().chain(setup.env.iter().flat_map(|(name, value)| [name, value]));
    if words().any(|word| word.contains('\0')) {
        return Err(invalid("an argument or a variable holds a NUL byte"));
    }
    if words().map(String::len).sum::<usize>() > LARGEST_SETUP {
        return Err(invalid("the arguments and the environment are over the limit of 1 MiB"));
    }
    Ok(())
}

fn invalid(cause: impl ToString) -> Problem {
    Problem::Invalid(cause.to_string())
}
