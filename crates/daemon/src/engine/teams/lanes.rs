//! Requests about the caller's own lane to a team.

use dogwatch_api::NewFork;
use dogwatch_core::{ControlLane, FindLane, LaneAction, LaneProgress, SessionId, free_name};
use tokio::sync::oneshot;

use crate::engine::Engine;
use crate::engine::launch_settings::LaunchSettings;
use crate::engine::launch_settings::lanes::LaneEnvironment;
use crate::engine::request::LaneRef;
use crate::engine::sessions::fork;
use crate::problem::Problem;
use crate::workspace::removals::Removed;

/// For a lane that is retiring, the receiver fires once it has been deleted.
pub fn control(
    engine: &mut Engine,
    LaneRef { lineage, team, order }: LaneRef,
    action: LaneAction,
) -> Result<(LaneProgress, Option<oneshot::Receiver<Removed>>), Problem> {
    let caller = engine.caller(&lineage, &order.claim)?;
    let (session, attributes) = (caller.session.clone(), lineage.attributes());
    let settings =
        LaunchSettings::for_new_lane(LaneEnvironment::OfRequest { session, env: order.env, attributes });
    let progress = engine.coordinate_with(ControlLane { caller, team, action }, settings)?;
    let removed = match &progress {
        LaneProgress::Retiring { lane, .. } => Some(engine.removals.wait_for(lane.clone())),
        _ => None,
    };
    Ok((progress, removed))
}

/// Returns the copy, unless there is no lane.
pub fn fork(
    engine: &mut Engine,
    LaneRef { lineage, team, order }: LaneRef,
) -> Result<Option<SessionId>, Problem> {
    let caller = engine.caller(&lineage, &order.claim)?;
    let actor = caller.actor.clone();
    let Some(lane) = engine.coordinate(FindLane { caller, team })? else { return Ok(None) };
    // It has one name, so an agent can't fill the host with copies.
    let name = free_name(&engine.session(&lane)?.fork_name(), |_| false);
    fork::fork(engine, &lane.0, NewFork { name: Some(name), ..NewFork::default() }, &actor).map(Some)
}
