//! Deleting a session's records and its folder.

use dogwatch_config::Paths;
use dogwatch_core::{DeleteSession, Rejection, Session, SessionId};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::launch_settings::LaunchSettings;
use crate::engine::launch_settings::drafts::{Draft, record_of};
use crate::problem::Problem;
use crate::session_folder::SessionFolder;

/// Returns the session as it was last. For a lane that is being rebooted, the same commit creates the new one.
pub fn delete(engine: &mut Engine, id: &SessionId) -> Result<Session, Problem> {
    let successor_id = engine.session(id)?.successor().cloned();
    let mut settings = LaunchSettings::default();
    let saved = successor_id.as_ref().map(|id| saved_draft(&engine.paths, id));
    let successor = saved.map(|draft| draft.map(|draft| settings.add(draft)).map_err(Rejection::from));
    let session = engine.coordinate_with(DeleteSession { id: id.clone(), successor }, settings)?;
    if let Some(unused) = successor_id.filter(|id| !engine.sessions.contains_key(id)) {
        let _ = SessionFolder::of(&engine.paths, &unused).remove();
    }
    SessionFolder::of(&engine.paths, id).remove().map_err(|error| {
        Problem::Unavailable(format!("{} was removed, but its files remain: {error}", session.name))
    })?;
    Ok(session)
}

/// For a found session, which nobody waits to see go.
pub fn forget(engine: &mut Engine, id: &SessionId) {
    if let Err(error) = delete(engine, id) {
        tracing::error!(%error, "can't forget a found session");
    }
}

fn saved_draft(paths: &Paths, id: &SessionId) -> Result<Draft, Problem> {
    let unusable = |why: String| Problem::Invalid(format!("its new launch settings can't be used: {why}"));
    let manifest = SessionFolder::of(paths, id).manifest().map_err(|error| unusable(error.to_string()))?;
    let driver = dogwatch_agents::driver(&manifest.agent)
        .ok_or_else(|| unusable(format!("there is no driver for {}", manifest.agent)))?;
    Ok(Draft {
        session: record_of(id.clone(), &manifest).into_session(Timestamp::now()),
        driver,
        manifest,
        starts_with_command: false,
    })
}
