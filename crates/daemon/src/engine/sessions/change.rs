//! Changing several things about a session at once: all of them, or none.

use dogwatch_api::{self as api, SessionChange};
use dogwatch_core::{Actor, Command, Power, SessionId, WorkStatus};

use super::commands::check_note;
use crate::engine::Engine;
use crate::problem::{Problem, word};
use crate::records::Manifest;

impl Engine {
    pub fn change(&mut self, actor: &Actor, name: &str, change: SessionChange) -> Result<SessionId, Problem> {
        let id = &self.id_of(name)?;
        self.refresh(id)?;
        let SessionChange { name, auto, task, note, env, caps, orchestrator } = change;
        let session = self.session(id)?;
        let changes_caps = caps != api::Caps::default();
        // The core would refuse these too, but only after an environment has been written.
        if env.is_some() || changes_caps {
            actor.may(Power::Configure, Some(session))?;
        }
        let manifest = env.map(|env| self.with_env(id, env)).transpose()?;
        let driver = self.named(&id.0)?.driver;
        let commands = [
            auto.map(Command::Auto),
            manifest.as_ref().map(|manifest| Command::Account(driver.account(&manifest.setup))),
            changes_caps.then(|| self.changed_caps(id, caps)).transpose()?.map(Command::Caps),
            orchestrator.map(Command::Orchestrator),
            task.map(|task| marking(actor, &task, note)).transpose()?,
            name.filter(|name| *name != session.name && *name != id.0)
                .map(|name| self.check_free(name).map(Command::Rename))
                .transpose()?,
        ];
        let commands: Vec<Command> = commands.into_iter().flatten().collect();
        let is_in_manifest = |command: &Command| {
            matches!(command, Command::Caps(_) | Command::Orchestrator(_) | Command::Rename(_))
        };
        let outdates_manifest = commands.iter().any(is_in_manifest);

        let earlier = manifest.map(|manifest| self.replace_manifest(id, manifest)).transpose()?.flatten();
        if let Err(refusal) = self.apply_as(actor, id, commands) {
            earlier.map(|earlier| self.replace_manifest(id, earlier)).transpose()?;
            return Err(refusal);
        }
        if outdates_manifest {
            self.update_manifest(id);
        }
        Ok(id.clone())
    }

    /// Returns the one that it had.
    fn replace_manifest(&mut self, id: &SessionId, manifest: Manifest) -> Result<Option<Manifest>, Problem> {
        let supervised = self.sessions.get_mut(id).ok_or_else(Problem::removed)?;
        supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
        supervised.brief = None;
        Ok(supervised.manifest.replace(manifest))
    }
}

fn marking(actor: &Actor, task: &str, note: Option<String>) -> Result<Command, Problem> {
    let task = word("task status", task, WorkStatus::ALL, |task| task.as_str())?;
    let note = note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
    note.as_deref().map_or(Ok(()), |note| check_note("note", note))?;
    Ok(Command::Mark { task, note, by: actor.sender() })
}
