//! Requests for a new session. Everything is checked before anything is written.

use dogwatch_api::{LaunchPlan, NewSession};
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{Actor, CreateSession, SessionId};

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
    let session = settings.add(draft);
    let id = session.id.clone();
    engine
        .coordinate_with(CreateSession { actor: actor.clone(), session, first_message }, settings)
        .map(|()| id)
}

pub fn plan_launch(engine: &mut Engine, new: NewSession, actor: &Actor) -> Result<LaunchPlan, Problem> {
    let env_dropped = new.env.keys().filter(|name| launch::is_dropped(name)).cloned().collect();
    let Draft { session, driver, manifest } = draft(engine, new, actor)?;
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

fn draft(engine: &mut Engine, mut new: NewSession, actor: &Actor) -> Result<Draft, Problem> {
    // A profile may have been saved a moment ago.
    engine.reload_config();
    let (driver, mut args) = agent_or_profile(&engine.config, &new.agent)?;
    match engine.config.profiles.get(&new.agent) {
        Some(profile) => new.orchestrator |= profile.orchestrator,
        None if new.args.is_empty() => args = engine.family().usual_args(actor, driver),
        None => {}
    }
    args.append(&mut new.args);
    new.args = args;
    engine.family().confine(actor, driver, &mut new)?;
    let mut draft = engine.drafter().draft(driver, new)?;
    engine.family().bind(actor, &mut draft, None).map(|()| draft)
}
