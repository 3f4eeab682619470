//! The lane of a pair: opening it, keeping it in line with its team, and what its caller can do with it.

use super::Operation;
use super::rejection::Rejection;
use super::transaction::{Change, Halt, Transaction, looked_up};
use super::view::Lookup;
use crate::model::{Actor, Command, Message, SessionId, State};
use crate::session::Session;
use crate::session::lane::Pair;
use crate::teams::{Caller, Takeover, Team};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneAction {
    Wake,
    /// With `force`, a busy lane too, whose asks are then cancelled.
    Sleep {
        force: bool,
    },
    Interrupt,
    /// Replaces it with a lane that has a new conversation.
    Reboot,
    Remove,
}

/// What has been committed for a lane, and goes on by itself from there.
#[derive(Clone, Debug, PartialEq)]
pub enum LaneProgress {
    /// The pair has no lane.
    Absent,
    Unchanged(SessionId),
    Waking(SessionId),
    FallingAsleep(SessionId),
    /// Its run is being ended, and its asks cancelled.
    Cancelling(SessionId),
    Interrupting(SessionId),
    /// The same, and then it is deleted. The commit that deletes it creates its successor.
    Retiring {
        lane: SessionId,
        successor: Option<SessionId>,
    },
}

/// Acts on the caller's own lane to the team.
pub struct ControlLane {
    pub caller: Caller,
    pub team: String,
    pub action: LaneAction,
}

impl Operation for ControlLane {
    type Output = LaneProgress;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<LaneProgress, Halt> {
        let (Self { caller, team, action }, actor) = (self, &self.caller.actor);
        let pair = pair_of(transaction, caller, team)?;
        Ok(match (*action, lane_of(transaction, &pair)) {
            (LaneAction::Wake, lane) => {
                if let Some(lane) = lane
                    && transaction.refreshed(&lane)?.status.state == State::Failed
                {
                    transaction.command(actor, &lane, Command::Sleep)?;
                }
                let lane = ready_lane(transaction, caller, &pair)?;
                transaction.command(actor, &lane, Command::Wake)?;
                LaneProgress::Waking(lane)
            }
            (LaneAction::Reboot, None) => {
                let lane = prepare_fresh_lane(transaction, &pair, None)?;
                start_fresh_lane(transaction, actor, lane)?;
                LaneProgress::Waking(lane.id.clone())
            }
            (LaneAction::Reboot, Some(lane)) => {
                // Its launch settings are saved now, since they come from the request and a daemon may not outlive it.
                let successor = Some(prepare_fresh_lane(transaction, &pair, Some(&lane))?.id.clone());
                transaction.command(actor, &lane, Command::Retire { successor: successor.clone() })?;
                LaneProgress::Retiring { lane, successor }
            }
            (LaneAction::Sleep { .. } | LaneAction::Interrupt | LaneAction::Remove, None) => {
                LaneProgress::Absent
            }
            (LaneAction::Remove, Some(lane)) => {
                transaction.command(actor, &lane, Command::Retire { successor: None })?;
                LaneProgress::Retiring { lane, successor: None }
            }
            (LaneAction::Interrupt, Some(lane)) => {
                transaction.command(actor, &lane, Command::Interrupt)?;
                LaneProgress::Interrupting(lane)
            }
            (LaneAction::Sleep { force }, Some(lane)) => put_to_sleep(transaction, actor, lane, force)?,
        })
    }
}

/// The caller's own lane to the team, if it has one.
pub struct FindLane {
    pub caller: Caller,
    pub team: String,
}

impl Operation for FindLane {
    type Output = Option<SessionId>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        Ok(lane_of(transaction, &pair_of(transaction, &self.caller, &self.team)?))
    }
}

pub(super) fn pair_of(transaction: &Transaction<'_>, caller: &Caller, team: &str) -> Result<Pair, Rejection> {
    Ok(Pair { from: caller.from.clone(), to: transaction.view.team(team)?.name })
}

/// As last committed.
pub(super) fn lane_of(transaction: &Transaction<'_>, pair: &Pair) -> Option<SessionId> {
    let serves_pair = |session: &&Session| session.lane.as_ref().is_some_and(|lane| lane.pair == *pair);
    transaction.view.sessions().find(serves_pair).map(|session| session.id.clone())
}

/// A lane that an ask would reach, with its team's current settings.
pub(super) fn ready_lane(
    transaction: &mut Transaction<'_>,
    caller: &Caller,
    pair: &Pair,
) -> Result<SessionId, Halt> {
    let team = transaction.view.team(&pair.to)?;
    let Some(id) = lane_of(transaction, pair) else { return open_lane(transaction, caller, pair, &team) };
    follow_team(transaction, &id, &team)?;
    // Even if the ask is turned down, since a resume by hand must get the new arguments.
    transaction.keep_changes();
    let lane = transaction.refreshed(&id)?;
    if lane.is_unstarted() && lane.degraded().is_some() {
        let takeover = find_takeover(transaction, &id, &team)?;
        transaction.command(&Actor::Dogwatch, &id, Command::TakeOver(takeover.clone()))?;
        settle_takeover(transaction, &team, takeover)?;
    }
    let lane = transaction.refreshed(&id)?;
    if lane.is_left_down() {
        if caller.actor != Actor::Person {
            return Err(Rejection::lane_down(lane).into());
        }
        transaction.view.check_resumable(lane)?;
        transaction.command(&caller.actor, &id, Command::Resume)?;
    }
    Ok(id)
}

/// Creates and wakes a lane that continues no conversation.
pub(super) fn start_fresh_lane(
    transaction: &mut Transaction<'_>,
    actor: &Actor,
    lane: &Session,
) -> Result<(), Halt> {
    transaction.create(actor, lane, None)?;
    transaction.command(actor, &lane.id, Command::Wake)
}

fn open_lane(
    transaction: &mut Transaction<'_>,
    caller: &Caller,
    pair: &Pair,
    team: &Team,
) -> Result<SessionId, Halt> {
    let lane = prepare_lane(transaction, pair, None)?;
    let takeover = find_takeover(transaction, &lane.id, team)?;
    transaction.create(&caller.actor, lane, Some(Command::TakeOver(takeover.clone())))?;
    settle_takeover(transaction, team, takeover)?;
    Ok(lane.id.clone())
}

fn prepare_lane<'a>(
    transaction: &mut Transaction<'a>,
    pair: &Pair,
    replaces: Option<&SessionId>,
) -> Result<&'a Session, Halt> {
    let lookup = || Lookup::NewLane { pair: pair.clone(), replaces: replaces.cloned() };
    let lane = looked_up(&transaction.facts.new_lane, lookup)?;
    transaction.add(Change::LaunchSettings(lane.id.clone()));
    Ok(lane)
}

/// A caller who asks for a new conversation has passed up the one that the team was to continue.
fn prepare_fresh_lane<'a>(
    transaction: &mut Transaction<'a>,
    pair: &Pair,
    replaces: Option<&SessionId>,
) -> Result<&'a Session, Halt> {
    let team = transaction.view.team(&pair.to)?;
    settle_takeover(transaction, &team, Ok(None))?;
    prepare_lane(transaction, pair, replaces)
}

/// New arguments reach the lane's next process. Another agent or directory would need another conversation.
fn follow_team(transaction: &mut Transaction<'_>, id: &SessionId, team: &Team) -> Result<(), Halt> {
    let lane = transaction.refreshed(id)?;
    let Session { name, spec, .. } = lane;
    if (&spec.agent, &spec.cwd) != (&team.agent, &team.directory) {
        let (lane, agent, directory) = (name.clone(), spec.agent.clone(), spec.cwd.clone());
        return Err(Rejection::TeamChanged { lane, agent, directory }.into());
    }
    let has_failed = lane.status.state == State::Failed;
    let is_known_outdated = lane.lane.as_ref().is_some_and(|lane| lane.is_outdated);
    let lookup = || Lookup::Arguments { lane: id.clone(), team: team.name.clone() };
    let change = looked_up(&transaction.facts.arguments, lookup)?;
    if change.in_launch_settings {
        transaction.add(Change::LaunchSettings(id.clone()));
    }
    // The launch settings are written before the commit. After a crash between the two, only the run still differs.
    if change.in_launch_settings || (change.in_last_run && !is_known_outdated) {
        transaction.command(&Actor::Dogwatch, id, Command::Outdate)?;
        if has_failed {
            transaction.command(&Actor::Dogwatch, id, Command::Sleep)?;
        }
    }
    Ok(())
}

/// A conversation has one process, so only the team's first lane gets it.
fn find_takeover(transaction: &Transaction<'_>, lane: &SessionId, team: &Team) -> Result<Takeover, Halt> {
    match &team.continue_setting {
        Some(setting) if !transaction.view.has_taken_over(&team.name, setting)? => {
            let lookup = || Lookup::Takeover { lane: lane.clone(), team: team.name.clone() };
            looked_up(&transaction.facts.takeover, lookup).cloned()
        }
        Some(_) | None => Ok(Ok(None)),
    }
}

/// With several conversations to choose from, the request is rejected and the lane stays to show why.
fn settle_takeover(
    transaction: &mut Transaction<'_>,
    team: &Team,
    takeover: Takeover,
) -> Result<(), Rejection> {
    if let Err(candidates) = takeover {
        transaction.keep_changes();
        return Err(Rejection::SeveralConversations(candidates));
    }
    if let Some(setting) = team.continue_setting.clone() {
        transaction.add(Change::TookOver { team: team.name.clone(), setting });
    }
    Ok(())
}

fn put_to_sleep(
    transaction: &mut Transaction<'_>,
    actor: &Actor,
    id: SessionId,
    force: bool,
) -> Result<LaneProgress, Halt> {
    let lane = transaction.refreshed(&id)?;
    if force && (lane.is_in_pool() || lane.messages().iter().any(Message::is_on_its_way)) {
        transaction.command(actor, &id, Command::Cut).map(|()| LaneProgress::Cancelling(id))
    } else if lane.is_in_pool() {
        transaction.command(actor, &id, Command::Sleep).map(|()| LaneProgress::FallingAsleep(id))
    } else {
        Ok(LaneProgress::Unchanged(id))
    }
}
