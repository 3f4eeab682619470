//! The launch settings of the sessions that do and review jobs.

use dogwatch_api::NewSession;
use dogwatch_core::{JobLaunch, Jobs};
use dogwatch_os::attributes::Attributes;

use super::drafts::{Draft, Drafter, agent_or_profile, invalid};
use crate::jobs::settings::JobSettings;
use crate::problem::Problem;

pub fn draft(drafter: Drafter<'_>, jobs: &Jobs, launch: &JobLaunch) -> Result<Draft, Problem> {
    let options = &jobs.job(launch.job).options;
    let settings = JobSettings::read(drafter.paths, &options.settings)
        .map_err(|error| invalid(format!("its launch settings can't be read: {error}")))?;
    let cwd = dogwatch_workspace::folder_in(&launch.worktree, &settings.folder);
    let new = NewSession {
        agent: launch.agent.clone(),
        name: Some(launch.name.clone()),
        cwd,
        ..NewSession::default()
    };
    let mut draft = draft_with(drafter, new, &settings, options.check.as_deref(), launch.is_reviewer)?;
    draft.manifest.options.job = Some(launch.job);
    Ok(draft)
}

/// `new` has the agent, the name and the directory. A job's arguments are for its own agent, not for its reviewer.
pub fn draft_with(
    drafter: Drafter<'_>,
    new: NewSession,
    settings: &JobSettings,
    check: Option<&str>,
    is_reviewer: bool,
) -> Result<Draft, Problem> {
    let (driver, mut args) = agent_or_profile(drafter.config, &new.agent)?;
    if dogwatch_agents::is_plain(driver.name()) {
        return Err(invalid("a job needs an agent, since a plain program might run its text"));
    }
    args.extend(settings.args.iter().filter(|_| !is_reviewer).cloned());
    let Attributes { umask, nice } = settings.attributes;
    let profile = drafter.config.profiles.get(&new.agent).cloned().unwrap_or_default();
    let unattended = profile.unattended != Some(false) && !driver.sets_permissions(&args);
    let commands = check.map(str::to_owned).into_iter().chain(profile.allow_command.iter().cloned());
    let new = NewSession {
        unattended: Some(unattended),
        allowed_commands: commands.filter(|_| unattended).collect(),
        args,
        umask,
        nice,
        env: settings.env.clone(),
        headless: Some(settings.is_headless || profile.headless == Some(true)),
        until_done: Some(!is_reviewer),
        mcp: is_reviewer.then_some(false),
        ..new
    };
    drafter.draft(driver, profile.fill_agents_own(new))
}
