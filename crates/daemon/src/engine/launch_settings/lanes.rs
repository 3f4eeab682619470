//! The launch settings of lanes: preparing them from a team, and comparing them with it.

use std::collections::BTreeMap;

use dogwatch_agents::Setup;
use dogwatch_api::NewSession;
use dogwatch_config::{Config, Continue, Team};
use dogwatch_core::{ArgumentChange, Lane, Pair, SessionId, Takeover};
use dogwatch_os::attributes::Attributes;
use dogwatch_remote::environment;
use dogwatch_store::Store;

use super::drafts::{Draft, Drafter, rejected};
use crate::problem::Problem;
use crate::runner::launch::check_size;
use crate::runner::supervised::Supervised;
use crate::session_folder::Manifest;

/// Where a new lane's environment comes from.
#[derive(Default)]
pub enum LaneEnvironment {
    /// The request's, unless it comes from inside a session whose own is known.
    OfRequest { session: Option<SessionId>, env: BTreeMap<String, String>, attributes: Attributes },
    /// That of the last `daemon start`, since no environment crosses the hub.
    #[default]
    Lent,
}

pub fn draft(
    drafter: Drafter<'_>,
    pair: Pair,
    replaces: Option<SessionId>,
    environment: &LaneEnvironment,
) -> Result<Draft, Problem> {
    let team = drafter.config.team(&pair.to)?.1;
    let (env, Attributes { umask, nice }) = environment.resolve(drafter)?;
    let (cwd, args) = (team.path.resolved(), team.all_args());
    let (caps, priority, headless) = (team.profile.caps(), team.profile.priority, Some(true));
    let new = NewSession { umask, nice, cwd, headless, args, env, caps, priority, ..NewSession::default() };
    let new = team.profile.fill_agents_own(new);
    let of_team = |problem| Problem::Invalid(format!("team {} can't be started: {problem}", pair.to));
    let replaced = replaces.and_then(|id| drafter.sessions.get(&id)).map(|supervised| &supervised.session);
    let mut draft = drafter
        .draft_in_place_of(replaced, team.driver().map_err(of_team)?, new)
        .map_err(|problem| of_team(problem.to_string()))?;
    (draft.session.name, draft.session.lane) = (pair.to_string(), Some(Lane::new(pair.clone())));
    (draft.manifest.name, draft.manifest.lane) = (pair.to_string(), Some(pair));
    Ok(draft)
}

impl LaneEnvironment {
    fn resolve(&self, drafter: Drafter<'_>) -> Result<(BTreeMap<String, String>, Attributes), Problem> {
        let Self::OfRequest { session, env, attributes } = self else {
            let lent = environment::for_lanes(drafter.paths).ok_or_else(|| {
                Problem::Conflict(
                    format!(
                        "{} has no environment for its lanes; run `dogwatch daemon start` there once",
                        drafter.config.fleet.own_name()
                    )
                    .into(),
                )
            });
            return Ok((lent?, Attributes::default()));
        };
        // What a person gave the session, and not whatever its agent has set since.
        let inside = session.as_ref().and_then(|id| drafter.sessions.get(id));
        Ok(match inside.filter(|it| !it.session.lacks_settings()).and_then(|it| it.manifest.as_ref()) {
            Some(manifest) => (manifest.setup.env.clone(), manifest.attributes),
            None => (env.clone(), *attributes),
        })
    }
}

/// With the launch settings that the lane is to have, if those are new.
pub fn compare_arguments(
    lane: &Supervised,
    team: &Team,
) -> Result<(ArgumentChange, Option<Manifest>), Problem> {
    let Some(stored) = &lane.manifest else { return Ok(Default::default()) };
    let last_run = lane.folder.note(lane.session.run.number);
    let args = team.all_args();
    let change = ArgumentChange {
        in_launch_settings: stored.setup.args != args,
        in_last_run: last_run.is_ok_and(|note| note.manifest.setup.args != args),
    };
    if !change.in_launch_settings {
        return Ok((change, None));
    }
    let setup = Setup { args, ..stored.setup.clone() };
    check_size(&setup)?;
    lane.driver.check(&setup).map_err(|why| rejected(&setup, why))?;
    Ok((change, Some(Manifest { setup, ..stored.clone() })))
}

/// `setup` says in whose home and which directory to look.
pub fn find_takeover(drafter: Drafter<'_>, team: &str, setup: &Setup) -> Result<Takeover, Problem> {
    let (name, team) = drafter.config.team(team)?;
    let found = team.conversation_to_continue(name, setup).map_err(Problem::Invalid)?;
    if let (Ok(Some(conversation)), Ok(driver)) = (&found, team.driver()) {
        drafter.check_unoccupied(driver, setup, conversation).map_err(|problem| {
            Problem::Conflict(format!("team {name} is to continue {conversation}, but {problem}").into())
        })?;
    }
    Ok(found)
}

/// The database keeps this text, so its form must not change.
pub fn continue_setting(team: &Team) -> Option<String> {
    (team.continues != Continue::Never)
        .then(|| serde_json::json!([team.path, team.agent, team.continues]).to_string())
}

/// So that a team that is added again can take over again.
pub fn forget_takeovers_of_removed_teams(store: &mut Store, config: &Config) {
    let teams: Vec<&str> = config.teams.keys().map(|name| name.0.as_str()).collect();
    if let Err(error) = store.forget_takeovers_but_of(&teams) {
        tracing::error!(%error, "can't forget the takeovers of removed teams");
    }
}
