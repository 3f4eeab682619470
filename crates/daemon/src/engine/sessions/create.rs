//! Requests for a new session. Everything is checked before anything is written.

use dogwatch_api::{LaunchPlan, NewSession};
use dogwatch_config::secrets::{HIDDEN, Secrets};
use dogwatch_core::{Actor, CreateSession, Power, SessionId};

use super::plan_rows;
use crate::engine::Engine;
use crate::engine::launch_settings::LaunchSettings;
use crate::engine::launch_settings::drafts::{Draft, agent_or_profile, invalid};
use crate::problem::Problem;
use crate::runner::launch;
use crate::session_folder::SessionFolder;

pub fn create(engine: &mut Engine, new: NewSession, actor: &Actor) -> Result<SessionId, Problem> {
    let message = new.message.clone();
    let draft = draft(engine, new, actor)?;
    start(engine, actor, draft, message)
}

pub fn start(
    engine: &mut Engine,
    actor: &Actor,
    draft: Draft,
    first_message: Option<String>,
) -> Result<SessionId, Problem> {
    let mut settings = LaunchSettings::default();
    let is_command = draft.starts_with_command;
    let session = settings.add(draft);
    let id = session.id.clone();
    engine
        .coordinate_with(CreateSession { actor: actor.clone(), session, first_message, is_command }, settings)
        .map(|()| id)
}

pub fn plan_launch(engine: &mut Engine, new: NewSession, actor: &Actor) -> Result<LaunchPlan, Problem> {
    let env_dropped = new.env.keys().filter(|name| launch::is_dropped(name)).cloned().collect();
    let message = new.message.clone();
    let draft = draft(engine, new, actor)?;
    Ok(LaunchPlan { env_dropped, ..describe(engine, draft, message)? })
}

pub fn describe(engine: &Engine, draft: Draft, message: Option<String>) -> Result<LaunchPlan, Problem> {
    let Draft { session, driver, manifest, .. } = draft;
    let folder = SessionFolder::of(&engine.paths, &session.id).run(session.run.number);
    let (launch, plan) = launch::plan(
        &session,
        driver,
        &manifest,
        &folder,
        &engine.paths,
        &engine.config,
        &serde_json::Value::Null,
    )
    .map_err(invalid)?;
    let added = launch.env.iter().filter(|&(name, value)| manifest.setup.env.get(name) != Some(value));
    let secrets = Secrets::of(&manifest.setup);
    let program = launch.program.display().to_string();
    let shown = |name, value| match manifest.pinned_env.contains(name) {
        true => HIDDEN.to_owned(),
        false => secrets.blank(value),
    };
    Ok(LaunchPlan {
        options: plan_rows::options(&manifest, message.as_deref(), &secrets),
        name: session.name,
        command: [program].into_iter().chain(secrets.blank_each(&launch.args)).collect(),
        env_added: added.map(|(name, value)| format!("{name}={}", shown(name, value))).collect(),
        env_dropped: Vec::new(),
        worktree: None,
        cwd: launch.cwd,
        files: plan.files.into_iter().map(|(path, contents)| (path, secrets.blank(&contents))).collect(),
    })
}

pub fn fill_from_profile(engine: &mut Engine, new: NewSession) -> Result<NewSession, Problem> {
    // A profile may have been saved a moment ago.
    engine.reload_config();
    engine.config.fill_from_profile(new).map_err(invalid)
}

/// `new` has been [filled from its profile](fill_from_profile), but for the arguments.
fn draft(engine: &mut Engine, mut new: NewSession, actor: &Actor) -> Result<Draft, Problem> {
    if new.command == Some(true) {
        actor.may(Power::RunCommand, None)?;
    }
    let (driver, _) = agent_or_profile(&engine.config, &new.agent)?;
    let profile = engine.config.profile_for(&new.agent, &new.unset).map_err(invalid)?;
    let is_bare = new.args.is_empty();
    new.args.splice(..0, profile.iter().flat_map(|profile| profile.args.clone()));
    if is_bare {
        engine.family().take_own_args(actor, driver, &mut new);
    }
    engine.family().keep_limits_of_profile(actor, &mut new)?;
    // `--unset fallback` leaves the session with nothing to look up there.
    let has_own_fallback = engine.config.profiles.get(&new.agent).map(|it| &it.fallback)
        == profile.as_ref().map(|it| &it.fallback);
    let remembered = profile.as_ref().filter(|_| has_own_fallback).map(|_| new.agent.clone());
    // An agent may not know what the profile has asked for in its name.
    let (name, keys) = (new.agent.clone(), profile.map(|it| it.keys_set().join(", ")).unwrap_or_default());
    let explained = |problem| match problem {
        Problem::Forbidden(why) if !keys.is_empty() => {
            Problem::Forbidden(format!("{why} (the profile {name} sets {keys})"))
        }
        other => other,
    };
    engine.family().confine(actor, driver, &mut new).map_err(explained)?;
    let mut draft = engine.drafter().draft(driver, new)?;
    (draft.session.options.profile, draft.manifest.options.profile) = (remembered.clone(), remembered);
    engine.family().bind(actor, &mut draft, None).map(|()| draft).map_err(explained)
}
