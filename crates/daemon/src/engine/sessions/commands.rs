//! What requests can do to the sessions that exist.

use std::path::PathBuf;

use dogwatch_agents::Setup;
use dogwatch_api::LONGEST_TEXT;
use dogwatch_core::{Actor, Command, Goal, Input, Message, MessageId, Session, SessionId, check_name};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::workspace::worktrees::check_not_cleaned_up;

const LONGEST_KEY: usize = 256;
const LONGEST_NOTE: usize = 4 << 10;

impl Engine {
    pub fn id_of(&self, name: &str) -> Result<SessionId, Problem> {
        Ok(self.sessions.named(name)?.session.id.clone())
    }

    /// One of dogwatch's own. A caller's goes to [`Self::command_as`].
    pub fn command(&mut self, id: &SessionId, command: Command) -> Result<(), Problem> {
        self.command_as(&Actor::Dogwatch, id, command)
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

    pub fn send(
        &mut self,
        name: &str,
        text: String,
        key: Option<String>,
        actor: &Actor,
    ) -> Result<MessageId, Problem> {
        check_text(&text)?;
        let id = self.id_of(name)?;
        check_key(key.as_deref())?;
        if let Some(earlier) = self.sent_before(&id, key.as_deref(), &text)? {
            return Ok(earlier);
        }
        if let Some(why) = self.sessions.get(&id).and_then(|supervised| supervised.lacks_submit_key()) {
            return Err(Problem::Conflict(why));
        }
        self.enqueue(actor, &id, Command::Send { text, key, sender: actor.sender() })
    }

    pub fn sent_before(
        &self,
        id: &SessionId,
        key: Option<&str>,
        text: &str,
    ) -> Result<Option<MessageId>, Problem> {
        let Some(key) = key else { return Ok(None) };
        self.store.read().message_with_key(id, key)?.map(|earlier| same_message(earlier, text)).transpose()
    }

    /// For a command that adds a message.
    pub fn enqueue(&mut self, actor: &Actor, id: &SessionId, command: Command) -> Result<MessageId, Problem> {
        self.refresh(id)?;
        let next = self.session(id)?.next_message_id();
        self.apply_as(actor, id, vec![command]).map(|()| next)
    }

    pub fn session(&self, id: &SessionId) -> Result<&Session, Problem> {
        Ok(&self.sessions.get(id).ok_or_else(Problem::removed)?.session)
    }

    pub fn unsend(&mut self, actor: &Actor, id: MessageId) -> Result<(), Problem> {
        let (session, message) = self.store.read().message(&id)?.ok_or_else(|| Problem::no_message(&id.0))?;
        actor.may_withdraw(&message.sender, Some(self.session(&session)?))?;
        if !message.is_open() {
            return Err(Problem::Conflict(format!("message {id} is already {}", message.status)));
        }
        self.command_as(actor, &session, Command::Unsend(id))
    }

    /// Its copy of these is read only if the database is lost.
    pub fn update_manifest(&mut self, id: &SessionId) {
        if let Some(Supervised { manifest: Some(manifest), folder, session, .. }) = self.sessions.get_mut(id)
        {
            (manifest.name, manifest.options) = (session.name.clone(), session.options.clone());
            if let Err(error) = folder.write_manifest(manifest) {
                tracing::error!(%error, "can't write the change beside the session");
            }
        }
    }

    pub fn forget_quietly(&mut self, id: &SessionId) {
        if let Err(error) = self.forget(id) {
            tracing::error!(%error, "can't forget a found session");
        }
    }

    pub fn forget(&mut self, id: &SessionId) -> Result<Session, Problem> {
        let Supervised { session, folder, .. } = self.sessions.get(id).ok_or_else(Problem::removed)?;
        let (session, folder) = (session.clone(), folder.clone());
        self.store.remove(&session, Timestamp::now()).map_err(Problem::not_saved)?;
        self.drop_session(&session.id);
        folder.remove().map_err(|error| {
            Problem::Unavailable(format!("{} was removed, but its files remain: {error}", session.name))
        })?;
        Ok(session)
    }

    /// Returns the launch settings that a resume will use, and what a holder would have against them.
    pub fn adopt(
        &mut self,
        actor: &Actor,
        name: &str,
    ) -> Result<(SessionId, Setup, Option<String>), Problem> {
        let id = self.command_named(actor, name, Command::Adopt)?;
        let supervised = self.sessions.get(&id).ok_or_else(Problem::removed)?;
        Ok((id, supervised.setup(), supervised.driver.check(&supervised.setup()).err()))
    }

    pub fn wake_session(&mut self, actor: &Actor, name: &str) -> Result<SessionId, Problem> {
        match &self.sessions.named(name)?.session {
            session if session.goal() == Goal::Sleep => self.command_named(actor, name, Command::Wake),
            session => Ok(session.id.clone()),
        }
    }

    /// The folder of the current run, and the detach key.
    pub fn attachment(&mut self, id: &SessionId) -> Option<(PathBuf, String)> {
        self.reload_config();
        let folder = self.sessions.get(id)?.run_folder().path().to_owned();
        Some((folder, self.config.attach.detach_key.0.to_string()))
    }

    pub fn unsaved_text(&self, id: &SessionId) -> Option<String> {
        self.sessions.get(id)?.unsaved_text()
    }

    pub fn check_free(&self, name: String) -> Result<String, Problem> {
        check_name(&name).map_err(|bad| Problem::Invalid(bad.to_string()))?;
        if self.sessions.is_taken(&name) {
            return Err(Problem::Conflict(format!(
                "the name {name} is taken; choose another, or `dogwatch rm {name}` first"
            )));
        }
        Ok(name)
    }
}

/// For one that has the same key.
pub fn same_message(
    Message { id, key, text: earlier, .. }: Message,
    text: &str,
) -> Result<MessageId, Problem> {
    match *earlier == *text {
        true => Ok(id),
        false => Err(Problem::Conflict(format!(
            "the key {:?} is message {id}, which has other text",
            key.unwrap_or_default()
        ))),
    }
}

pub fn check_key(key: Option<&str>) -> Result<(), Problem> {
    match key.map(str::len) {
        None | Some(1..=LONGEST_KEY) => Ok(()),
        Some(_) => Err(Problem::Invalid(format!("a message's key must have 1 to {LONGEST_KEY} bytes"))),
    }
}

pub fn check_note(field: &str, note: &str) -> Result<(), Problem> {
    if note.len() > LONGEST_NOTE {
        return Err(Problem::Invalid(format!("the {field} is over the limit of {} KiB", LONGEST_NOTE >> 10)));
    }
    Ok(())
}

pub fn check_text(text: &str) -> Result<(), Problem> {
    if text.trim().is_empty() {
        return Err(Problem::Invalid("the text is empty".to_owned()));
    }
    if text.len() > LONGEST_TEXT {
        let limit = LONGEST_TEXT >> 10;
        return Err(Problem::Invalid(format!(
            "the text is over the limit of {limit} KiB; put it in a file and name that"
        )));
    }
    Ok(())
}
