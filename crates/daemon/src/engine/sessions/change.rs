//! Changing a session's name, task or settings, and the switch for all automatic acts.

use dogwatch_api::{self as api, SessionChange};
use dogwatch_core::{Actor, Command, Power, SessionId, WorkStatus, check_name_is_free, check_note};
use dogwatch_os::files;

use super::commands;
use crate::engine::Engine;
use crate::engine::launch_settings::caps;
use crate::engine::launch_settings::drafts::{invalid, with_env};
use crate::problem::{Problem, word};
use crate::session_folder::Manifest;

/// Changes all of it or nothing.
pub fn change(
    engine: &mut Engine,
    actor: &Actor,
    name: &str,
    change: SessionChange,
) -> Result<SessionId, Problem> {
    let id = &engine.id_of(name)?;
    engine.refresh(id)?;
    let SessionChange { name, auto, task, note, env, caps, orchestrator } = change;
    let session = engine.session(id)?;
    let changes_caps = caps != api::Caps::default();
    // The core would refuse these too, but only after an environment has been written.
    if env.is_some() || changes_caps {
        actor.may(Power::Configure, Some(session))?;
    }
    let supervised = engine.sessions.require(id)?;
    let (driver, manifest) = (supervised.driver, env.map(|env| with_env(supervised, env)).transpose()?);
    let new_caps =
        || caps::change_of(caps).applied_to_session(session, caps::reporting_of(driver, session.spec.mode));
    let commands = [
        auto.map(Command::Auto),
        manifest.as_ref().map(|manifest| Command::Account(driver.account(&manifest.setup))),
        changes_caps.then(new_caps).transpose().map_err(invalid)?.map(Command::Caps),
        orchestrator.map(Command::Orchestrator),
        task.map(|task| marking(actor, task.as_str(), note)).transpose()?,
        name.filter(|name| *name != session.name && *name != id.0)
            .map(|name| check_name_is_free(&name, engine.sessions.names()).map(|()| Command::Rename(name)))
            .transpose()?,
    ];
    let commands: Vec<Command> = commands.into_iter().flatten().collect();
    let is_in_manifest = |command: &Command| {
        matches!(command, Command::Caps(_) | Command::Orchestrator(_) | Command::Rename(_))
    };
    let outdates_manifest = commands.iter().any(is_in_manifest);

    let earlier = manifest.map(|manifest| replace_manifest(engine, id, manifest)).transpose()?.flatten();
    if let Err(refusal) = engine.apply_as(actor, id, commands) {
        earlier.map(|earlier| replace_manifest(engine, id, earlier)).transpose()?;
        return Err(refusal);
    }
    if let Some(supervised) = engine.sessions.get_mut(id).filter(|_| outdates_manifest) {
        commands::update_manifest(supervised);
    }
    Ok(id.clone())
}

/// Returns the one that it had.
fn replace_manifest(
    engine: &mut Engine,
    id: &SessionId,
    manifest: Manifest,
) -> Result<Option<Manifest>, Problem> {
    let supervised = engine.sessions.get_mut(id).ok_or_else(Problem::removed)?;
    supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
    engine.pulls.note_new_environment(id);
    Ok(supervised.manifest.replace(manifest))
}

/// For every session, and for those that are started later.
pub fn set_auto(engine: &mut Engine, actor: &Actor, on: bool) -> Result<(), Problem> {
    let marker = engine.paths.auto_off();
    let marked = match on {
        true if marker.exists() => std::fs::remove_file(marker),
        true => Ok(()),
        false => files::write_durably(&marker, b""),
    };
    marked.map_err(Problem::not_saved)?;
    engine.jobs.make_due();
    let ids: Vec<SessionId> = engine.sessions.keys().cloned().collect();
    ids.iter().try_for_each(|id| engine.command_as(actor, id, Command::Auto(on)))
}

fn marking(actor: &Actor, task: &str, note: Option<String>) -> Result<Command, Problem> {
    let task = word("task status", task, WorkStatus::ALL, |task| task.as_str())?;
    let note = note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
    note.as_deref().map_or(Ok(()), |note| check_note("note", note))?;
    Ok(Command::Mark { task, note, by: actor.sender() })
}
