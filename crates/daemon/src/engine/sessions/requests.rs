//! Requests that take more than one command: each refreshes the session, checks, and then commits.

use dogwatch_api::{self as api, SessionChange};
use dogwatch_core::{
    Actor, Caller, Command, Power, RequestId, SessionId, WorkStatus, check_name_is_free, check_note,
    check_text,
};
use dogwatch_os::files;
use dogwatch_store::Notification;

use super::drafts::{Draft, Drafter, invalid, with_env};
use super::family::Family;
use super::fork::{self, Fork};
use super::{answers, caps, commands, create};
use crate::engine::Engine;
use crate::engine::caller::{Callers, Lineage};
use crate::notify::notes;
use crate::problem::{Problem, word};
use crate::records::Manifest;

impl Engine {
    pub fn callers(&self) -> Callers<'_> {
        Callers { sessions: &self.sessions, config: &self.config }
    }

    pub fn drafter(&self) -> Drafter<'_> {
        Drafter { paths: &self.paths, config: &self.config, sessions: &self.sessions }
    }

    pub fn family(&self) -> Family<'_> {
        Family { sessions: &self.sessions, config: &self.config, store: self.store.read() }
    }

    pub fn caller(&mut self, lineage: &Lineage, claim: &api::Claim) -> Result<Caller, Problem> {
        // A team may have been added a moment ago.
        self.reload_config();
        self.callers().identify(lineage, claim)
    }

    pub fn describe_caller(&mut self, lineage: &Lineage, claim: &api::Claim) -> Result<api::Caller, Problem> {
        let Caller { from, session, .. } = self.caller(lineage, claim)?;
        let is_lane = self.callers().session_around(lineage).is_some_and(|session| session.lane.is_some());
        Ok(api::Caller { from, session: session.map(|id| id.0), is_lane })
    }

    /// Returns the request that was answered, and what was sent.
    pub fn answer(
        &mut self,
        actor: &Actor,
        name: &str,
        new: api::NewAnswer,
    ) -> Result<(SessionId, RequestId, String), Problem> {
        let session = &self.sessions.named(name)?.session;
        let (id, request) = (session.id.clone(), answers::request_meant(session, &new)?);
        self.refresh(&id)?;
        let (answer, sent) = answers::check(self.sessions.require(&id)?, &request, new)?;
        self.command_as(actor, &id, Command::Answer { request: Some(request.clone()), answer })?;
        Ok((id, request, sent))
    }

    pub fn fork(&mut self, name: &str, fork: api::NewFork, actor: &Actor) -> Result<SessionId, Problem> {
        self.refresh(&self.id_of(name)?)?;
        let (source, message) = (self.sessions.named(name)?, fork.message.clone());
        let Fork { new, conversation, caps } = fork::plan(source, fork, actor, &self.family())?;
        let mut draft = self.drafter().draft(source.driver, new)?;
        let Draft { session: copy, manifest, .. } = &mut draft;
        manifest.setup.wrapped = source.setup().wrapped;
        *copy = copy.clone().with_fork_of(Some(conversation));
        (copy.options.caps, manifest.options.caps) = (caps, caps);
        self.family().bind(actor, &mut draft, Some(&source.session))?;
        create::start(self, actor, draft, message)
    }

    /// Changes all of it or nothing.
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
        let supervised = self.sessions.require(id)?;
        let (driver, manifest) = (supervised.driver, env.map(|env| with_env(supervised, env)).transpose()?);
        let new_caps = || {
            caps::change_of(caps).applied_to_session(session, caps::reporting_of(driver, session.spec.mode))
        };
        let commands = [
            auto.map(Command::Auto),
            manifest.as_ref().map(|manifest| Command::Account(driver.account(&manifest.setup))),
            changes_caps.then(new_caps).transpose().map_err(invalid)?.map(Command::Caps),
            orchestrator.map(Command::Orchestrator),
            task.map(|task| marking(actor, task.as_str(), note)).transpose()?,
            name.filter(|name| *name != session.name && *name != id.0)
                .map(|name| {
                    check_name_is_free(&name, self.sessions.sessions()).map(|()| Command::Rename(name))
                })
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
        if let Some(supervised) = self.sessions.get_mut(id).filter(|_| outdates_manifest) {
            commands::update_manifest(supervised);
        }
        Ok(id.clone())
    }

    /// Returns the one that it had.
    fn replace_manifest(&mut self, id: &SessionId, manifest: Manifest) -> Result<Option<Manifest>, Problem> {
        let supervised = self.sessions.get_mut(id).ok_or_else(Problem::removed)?;
        supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
        self.pulls.note_new_environment(id);
        Ok(supervised.manifest.replace(manifest))
    }

    /// For every session, and for those that are started later.
    pub fn set_auto(&mut self, actor: &Actor, on: bool) -> Result<(), Problem> {
        let marker = self.paths.auto_off();
        let marked = match on {
            true if marker.exists() => std::fs::remove_file(marker),
            true => Ok(()),
            false => files::write_durably(&marker, b""),
        };
        marked.map_err(Problem::not_saved)?;
        let ids: Vec<SessionId> = self.sessions.keys().cloned().collect();
        ids.iter().try_for_each(|id| self.command_as(actor, id, Command::Auto(on)))
    }

    pub fn notify(&mut self, lineage: &Lineage, new: api::NewNotification) -> Result<Notification, Problem> {
        let text = new.text.trim();
        check_note("text", text)?;
        check_text(text)?;
        let caller = self.caller(lineage, &new.claim)?;
        let session = caller.session.and_then(|id| self.sessions.get(&id)).map(|it| &it.session);
        let sender = session.map_or(&caller.from, |session| &session.name);
        notes::add(&mut self.store, sender, session, text).inspect(|_| self.publish_notes())
    }

    pub fn dismiss(&mut self, id: &str) -> Result<Notification, Problem> {
        notes::dismiss(&mut self.store, id).inspect(|_| self.publish_notes())
    }

    fn publish_notes(&mut self) {
        self.announcer.read_notes(self.store.read());
        self.wake_readers();
    }
}

fn marking(actor: &Actor, task: &str, note: Option<String>) -> Result<Command, Problem> {
    let task = word("task status", task, WorkStatus::ALL, |task| task.as_str())?;
    let note = note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
    note.as_deref().map_or(Ok(()), |note| check_note("note", note))?;
    Ok(Command::Mark { task, note, by: actor.sender() })
}
