//! What requests can do to the sessions that exist.

use std::path::PathBuf;

use dogwatch_agents::Setup;
use dogwatch_api::LONGEST_TEXT;
use dogwatch_core::{
    Action, Answer, Command, Goal, Input, MessageId, ProcessId, Refusal, RequestId, Sender, SessionId, Task,
    check_name,
};
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;

use super::supervised::Supervised;
use super::{Engine, Interest};
use crate::RUN_VARIABLE;
use crate::problem::{Problem, word};

const LONGEST_KEY: usize = 256;
const LONGEST_NOTE: usize = 4 << 10;

/// Where a request came from, by its socket's peer.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    lineage: Vec<ProcessId>,
    marker: Option<String>,
}

impl Origin {
    pub fn of(pid: u32) -> Self {
        Self { lineage: Native.lineage(pid), marker: Native.variable(pid, RUN_VARIABLE) }
    }
}

impl Engine {
    /// A caller inside a run acts as that session.
    pub fn sender(&self, origin: &Origin) -> Sender {
        let marked = origin.marker.as_deref().and_then(|marker| marker.split('.').next());
        let mut sessions = self.sessions.values().map(|supervised| &supervised.session);
        let inside = sessions.find(|session| {
            let descends =
                session.run.holder.iter().chain(&session.run.agent).any(|root| origin.lineage.contains(root));
            descends || marked == Some(&session.id.0)
        });
        inside.map_or(Sender::Person, |session| Sender::Session(session.name.clone()))
    }

    pub fn require_person(&self, origin: &Origin, to: &str) -> Result<(), Problem> {
        match self.sender(origin) {
            Sender::Session(name) => Err(Problem::Forbidden(format!(
                "only a person can {to}, and this call comes from inside the session {name}"
            ))),
            _ => Ok(()),
        }
    }

    /// It would run with a person's own flags and keys, which they have given to nobody.
    pub fn refuse_use_of_watched(&self, origin: &Origin, name: &str) -> Result<(), Problem> {
        match self.named(name)?.session.is_only_watched() {
            true => self.require_person(origin, "take up a found session"),
            false => Ok(()),
        }
    }

    /// An agent that restarts itself is told to carry on, and could do so for ever, outside every budget.
    pub fn refuse_own_restart(&self, origin: &Origin, name: &str) -> Result<(), Problem> {
        let name = &self.named(name)?.session.name;
        if self.sender(origin) == Sender::Session(name.clone()) {
            return Err(Problem::Forbidden(format!("{name} can't restart itself; a person can")));
        }
        Ok(())
    }

    pub fn id_of(&self, name: &str) -> Result<SessionId, Problem> {
        Ok(self.named(name)?.session.id.clone())
    }

    /// Decided on the newest evidence, and committed when this returns.
    pub fn command(&mut self, id: &SessionId, command: Command) -> Result<(), Problem> {
        self.refresh(id)?;
        let supervised = self.sessions.get(id).ok_or_else(Problem::removed)?;
        if let (Command::Answer { request: given, answer }, Some(pending)) =
            (&command, supervised.session.pending_request())
            && given.as_ref().is_none_or(|given| *given == pending.id)
            && !supervised.session.is_only_watched()
        {
            let action = Action::Answer { key: pending.ask.key.clone(), answer: answer.clone() };
            let name = &supervised.session.name;
            supervised
                .encode(&action)
                .map_err(|why| Problem::Invalid(format!("{name} can't take that answer: {why}")))?;
        }
        self.apply(id, Input::Command(command))
    }

    pub(super) fn apply(&mut self, id: &SessionId, input: Input) -> Result<(), Problem> {
        let now = self.now();
        let mut supervised = self.sessions.remove(id).ok_or_else(Problem::removed)?;
        let stepped = self.step(&mut supervised, vec![input], now);
        self.sessions.insert(id.clone(), supervised);
        self.due.insert(id.clone());
        stepped
    }

    pub fn send(
        &mut self,
        name: &str,
        text: String,
        key: Option<String>,
        sender: Sender,
    ) -> Result<MessageId, Problem> {
        check_text(&text)?;
        let id = self.id_of(name)?;
        if let Some(key) = &key {
            if key.is_empty() || key.len() > LONGEST_KEY {
                return Err(Problem::Invalid(format!("a message's key must have 1 to {LONGEST_KEY} bytes")));
            }
            match self.store.read().message_with_key(&id, key)? {
                Some(earlier) if *earlier.text == text => return Ok(earlier.id),
                Some(earlier) => {
                    return Err(Problem::Conflict(format!(
                        "the key {key:?} is message {}, which has other text",
                        earlier.id
                    )));
                }
                None => {}
            }
        }
        self.command(&id, Command::Send { text, key, sender })?;
        let queued = self.named(name)?.session.messages.iter().rfind(|message| !message.sender.is_dogwatch());
        queued
            .map(|message| message.id.clone())
            .ok_or_else(|| Problem::Unavailable("the message is missing".into()))
    }

    pub fn unsend(&mut self, id: MessageId) -> Result<(), Problem> {
        let (session, message) = self.store.read().message(&id)?.ok_or_else(|| Problem::no_message(&id.0))?;
        if !message.is_open() {
            return Err(Problem::Conflict(format!("message {id} is already {}", message.status)));
        }
        self.command(&session, Command::Unsend(id))
    }

    /// Returns the request that was answered.
    pub fn answer(
        &mut self,
        name: &str,
        text: String,
        request: Option<String>,
    ) -> Result<(SessionId, RequestId), Problem> {
        check_text(&text)?;
        let answer = match text.trim().to_lowercase().as_str() {
            "allow" => Answer::Allow,
            "deny" => Answer::Deny,
            _ => Answer::Text(text),
        };
        // Without an id it means the request that views have been showing, never one that came since.
        let session = &self.named(name)?.session;
        let shown = session.run.request.as_ref().map(|request| request.id.clone());
        let nothing =
            || Problem::Conflict(format!("{} {}", session.name, Refusal::NothingAsked(session.status.state)));
        let (id, request) = (session.id.clone(), request.map(RequestId).or(shown).ok_or_else(nothing)?);
        self.command(&id, Command::Answer { request: Some(request.clone()), answer })?;
        Ok((id, request))
    }

    pub fn mark(
        &mut self,
        id: &SessionId,
        task: &str,
        note: Option<String>,
        by: Sender,
    ) -> Result<(), Problem> {
        let task = word("task status", task, Task::ALL, |task| task.as_str())?;
        let note = note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
        if note.as_ref().is_some_and(|note| note.len() > LONGEST_NOTE) {
            return Err(Problem::Invalid(format!(
                "the note is over the limit of {} KiB",
                LONGEST_NOTE >> 10
            )));
        }
        self.command(id, Command::Mark { task, note, by })
    }

    pub fn rename(&mut self, id: &SessionId, name: String) -> Result<(), Problem> {
        if self.id_of(&name).is_ok_and(|owner| &owner == id) {
            return Ok(());
        }
        let name = self.check_free(name)?;
        self.command(id, Command::Rename(name))?;
        self.update_manifest(id);
        Ok(())
    }

    /// Its copy of these is read only if the database is lost.
    pub(super) fn update_manifest(&mut self, id: &SessionId) {
        if let Some(Supervised { manifest: Some(manifest), folder, session, .. }) = self.sessions.get_mut(id)
        {
            (manifest.name, manifest.orders) = (session.name.clone(), session.orders.clone());
            if let Err(error) = folder.write_manifest(manifest) {
                tracing::error!(%error, "can't write the change beside the session");
            }
        }
    }

    pub fn remove(&mut self, name: &str) -> Result<dogwatch_core::Session, Problem> {
        let session = &self.named(name)?.session;
        match (session.is_settled(), session.is_only_watched()) {
            (true, _) => self.forget(&session.id.clone()),
            (false, true) => {
                Err(Problem::Conflict(format!("{name} is running, and would only be found again")))
            }
            (false, false) => {
                Err(Problem::Conflict(format!("{name} is running; stop it first, or add --force")))
            }
        }
    }

    pub(super) fn forget_quietly(&mut self, id: &SessionId) {
        if let Err(error) = self.forget(id) {
            tracing::error!(%error, "can't forget a found session");
        }
    }

    fn forget(&mut self, id: &SessionId) -> Result<dogwatch_core::Session, Problem> {
        let Supervised { session, folder, .. } = self.sessions.get(id).ok_or_else(Problem::removed)?;
        let (session, folder) = (session.clone(), folder.clone());
        self.store.remove(&session, Timestamp::now()).map_err(Problem::not_saved)?;
        if let Some(mut removed) = self.sessions.remove(&session.id) {
            self.set_alarm(&mut removed, None);
        }
        self.watcher.set(Interest::Session(session.id.clone()), Vec::new());
        self.dependents.remove(&session.id);
        self.set_standing(&session.id, None);
        self.pulse.send_modify(|_| {});
        folder.remove().map_err(|error| {
            Problem::Unavailable(format!("{} was removed, but its files remain: {error}", session.name))
        })?;
        Ok(session)
    }

    /// Returns the launch settings that a resume will use, and what a holder would have against them.
    pub fn adopt(&mut self, id: &SessionId) -> Result<(Setup, Option<String>), Problem> {
        self.command(id, Command::Adopt)?;
        let supervised = self.sessions.get(id).ok_or_else(Problem::removed)?;
        Ok((supervised.setup(), supervised.driver.check(&supervised.setup()).err()))
    }

    pub fn wake_session(&mut self, id: &SessionId) -> Result<(), Problem> {
        let is_asleep =
            self.sessions.get(id).is_some_and(|supervised| supervised.session.goal == Goal::Sleep);
        if is_asleep { self.command(id, Command::Wake) } else { Ok(()) }
    }

    /// The folder of the current run, and the detach key.
    pub fn attachment(&mut self, id: &SessionId) -> Option<(PathBuf, String)> {
        self.reload_config();
        let folder = self.sessions.get(id)?.run_folder().path().to_owned();
        Some((folder, self.config.attach.detach_key.0.to_string()))
    }

    pub fn unsaved_text(&self, id: &SessionId) -> Option<String> {
        self.sessions.get(id)?.run.reading.as_ref()?.follower.unsaved_text().map(str::to_owned)
    }

    pub(super) fn named(&self, name: &str) -> Result<&Supervised, Problem> {
        let names = || self.sessions.values().map(|supervised| supervised.session.name.as_str());
        self.sessions
            .values()
            .find(|found| found.session.name == name || found.session.id.0 == name)
            .ok_or_else(|| Problem::no_session(name, names()))
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.sessions.values().any(|supervised| supervised.session.name == name)
    }

    pub(super) fn check_free(&self, name: String) -> Result<String, Problem> {
        check_name(&name).map_err(|bad| Problem::Invalid(bad.to_string()))?;
        if self.is_taken(&name) {
            return Err(Problem::Conflict(format!(
                "the name {name} is taken; choose another, or `dogwatch rm {name}` first"
            )));
        }
        Ok(name)
    }
}

pub(super) fn check_text(text: &str) -> Result<(), Problem> {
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
