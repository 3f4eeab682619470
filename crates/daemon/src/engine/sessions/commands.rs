//! Giving one session a command. What involves more than one goes through `coordination`.

use std::path::PathBuf;

use dogwatch_agents::Setup;
use dogwatch_api::NewMessage;
use dogwatch_core::{
    Actor, AttachedFile, Command, Goal, Input, MessageId, Power, Rejection, RejectionKind, SendCommand,
    SendMessage, Session, SessionId,
};

use crate::attachments::{Attachments, check_takes_files};
use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::workspace::worktrees::check_not_cleaned_up;

impl Engine {
    pub fn id_of(&self, name: &str) -> Result<SessionId, Problem> {
        Ok(self.sessions.named(name)?.session.id.clone())
    }

    pub fn command_named(
        &mut self,
        actor: &Actor,
        name: &str,
        command: Command,
    ) -> Result<SessionId, Problem> {
        let id = self.id_of(name)?;
        self.command_as(actor, &id, command).map(|()| id)
    }

    /// Decided on the newest evidence, and committed when this returns.
    pub fn command_as(&mut self, actor: &Actor, id: &SessionId, command: Command) -> Result<(), Problem> {
        // A stop needs no evidence, and must work on a full disk.
        self.refresh(id).or_else(|error| if command == Command::Stop { Ok(()) } else { Err(error) })?;
        let supervised = self.sessions.get(id).ok_or_else(Problem::removed)?;
        if matches!(command, Command::Resume | Command::Restart) {
            check_not_cleaned_up(&supervised.session)?;
        }
        self.apply_as(actor, id, vec![command])
    }

    /// In one step, so a refusal of any leaves all undone.
    pub fn apply_as(&mut self, actor: &Actor, id: &SessionId, commands: Vec<Command>) -> Result<(), Problem> {
        let commands = commands.into_iter().map(Input::Command);
        self.apply_all(id, [Input::By(actor.clone())].into_iter().chain(commands).collect())
    }

    pub fn apply(&mut self, id: &SessionId, input: Input) -> Result<(), Problem> {
        self.apply_all(id, vec![input])
    }

    fn apply_all(&mut self, id: &SessionId, inputs: Vec<Input>) -> Result<(), Problem> {
        let now = self.now();
        let mut supervised = self.sessions.remove(id).ok_or_else(Problem::removed)?;
        let stepped = self.step(&mut supervised, inputs, now);
        self.sessions.insert(supervised);
        self.schedule.mark_due(id.clone());
        self.announce_pool();
        stepped
    }

    pub fn session(&self, id: &SessionId) -> Result<&Session, Problem> {
        Ok(&self.sessions.get(id).ok_or_else(Problem::removed)?.session)
    }
}

pub fn send(
    engine: &mut Engine,
    actor: Actor,
    to: String,
    NewMessage { text, key, attachments, command }: NewMessage,
) -> Result<MessageId, Problem> {
    let obstacle = engine.sessions.named(&to).ok().and_then(Supervised::lacks_submit_key);
    let obstacle = obstacle.map(|why| Rejection::Reported(RejectionKind::Conflict, why));
    if command {
        let refusal = engine.sessions.named(&to).ok().and_then(Supervised::why_no_commands);
        let obstacle = refusal.map(|why| Rejection::Reported(RejectionKind::Conflict, why)).or(obstacle);
        let has_attachments = !attachments.is_empty();
        return engine.coordinate(SendCommand { actor, to, text, has_attachments, key, obstacle });
    }
    let files = attached_files(engine, &actor, &to, &attachments).map_err(Rejection::from);
    engine.coordinate(SendMessage { actor, to, text, attachments, files, key, obstacle })
}

fn attached_files(
    engine: &Engine,
    actor: &Actor,
    to: &str,
    ids: &[String],
) -> Result<Vec<AttachedFile>, Problem> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    actor.may(Power::AttachFiles, None)?;
    let supervised = engine.sessions.named(to)?;
    check_takes_files(&supervised.session)?;
    Attachments::of(&supervised.folder).take(ids)
}

/// Returns the launch settings that a resume will use, and what a holder would have against them.
pub fn adopt(
    engine: &mut Engine,
    actor: &Actor,
    name: &str,
) -> Result<(SessionId, Setup, Option<String>), Problem> {
    let id = engine.command_named(actor, name, Command::Adopt)?;
    let supervised = engine.sessions.require(&id)?;
    Ok((id, supervised.setup(), supervised.driver.check(&supervised.setup()).err()))
}

pub fn wake(engine: &mut Engine, actor: &Actor, name: &str) -> Result<SessionId, Problem> {
    match &engine.sessions.named(name)?.session {
        session if session.goal() == Goal::Sleep => engine.command_named(actor, name, Command::Wake),
        session => Ok(session.id.clone()),
    }
}

/// The folder of the current run, and the detach key.
pub fn attachment(engine: &mut Engine, id: &SessionId) -> Option<(PathBuf, String)> {
    engine.reload_config();
    let folder = engine.sessions.get(id)?.run_folder().path().to_owned();
    Some((folder, engine.config.attach.detach_key.0.to_string()))
}

/// The folder's copy of the name and the options is read only if the database is lost.
pub fn update_manifest(Supervised { manifest, folder, session, .. }: &mut Supervised) {
    let Some(manifest) = manifest else { return };
    (manifest.name, manifest.options) = (session.name.clone(), session.options.clone());
    if let Err(error) = folder.write_manifest(manifest) {
        tracing::error!(%error, "can't write the change beside the session");
    }
}
