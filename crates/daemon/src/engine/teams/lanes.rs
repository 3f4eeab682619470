//! Finding or making the lane of a pair, and what its caller can do with it.

use std::collections::BTreeMap;

use dogwatch_agents::Setup;
use dogwatch_api::{LaneOrder, NewFork, NewSession};
use dogwatch_config::Team;
use dogwatch_core::{Actor, Command, Goal, Lane, Pair, Reason, Session, SessionId, State, as_typed};

use crate::engine::Engine;
use crate::engine::caller::{Caller, Lineage};
use crate::engine::sessions::create::rejected;
use crate::problem::Problem;
use crate::runner::launch::check_size;

type Variables = BTreeMap<String, String>;

/// Which conversation a new lane has.
enum Opening {
    /// The one that its team is to continue, if there is one.
    AsConfigured,
    Fresh,
}

impl Engine {
    pub fn pair(&self, caller: &Caller, team: &str) -> Result<Pair, Problem> {
        Ok(Pair { from: caller.from.clone(), to: self.config.team(team)?.0.to_owned() })
    }

    pub fn lanes(&self) -> impl Iterator<Item = (&Session, &Lane)> {
        self.sessions.values().filter_map(|it| Some((&it.session, it.session.lane.as_ref()?)))
    }

    pub fn lane(&self, pair: &Pair) -> Option<&Session> {
        self.lanes().find(|(_, lane)| lane.pair == *pair).map(|(session, _)| session)
    }

    /// A lane that a message would reach, with its team's settings of today.
    pub fn ready_lane(&mut self, caller: &Caller, pair: &Pair, env: Variables) -> Result<SessionId, Problem> {
        let team = self.config.team(&pair.to)?.1.clone();
        let id = match self.lane(pair).map(|session| session.id.clone()) {
            Some(id) => id,
            None => return self.open_lane(caller, pair, env, Opening::AsConfigured),
        };
        self.follow_team(&id, &team)?;
        let lane = self.session(&id)?;
        let name = &lane.name;
        if self.session(&id)?.is_unstarted() && lane.degraded().is_some() {
            let found = self.conversation_to_take_over(pair, &self.sessions.named(name)?.setup())?;
            self.command(&id, Command::TakeOver(found.clone()))?;
            found.map_err(Problem::Conflict)?;
            self.note_takeover(&pair.to);
        }
        match self.session(&id)? {
            session if !session.is_left_down() => {}
            session if !caller.is_person => return Err(left_down(session)),
            _ => self.command_as(&self.callers().actor_behind(caller), &id, Command::Resume)?,
        }
        Ok(id)
    }

    fn open_lane(
        &mut self,
        caller: &Caller,
        pair: &Pair,
        env: Variables,
        opening: Opening,
    ) -> Result<SessionId, Problem> {
        let team = self.config.team(&pair.to)?.1;
        // What a person gave the session, and not whatever its agent has set since.
        let inside = caller.session.as_ref().and_then(|id| self.sessions.get(id));
        let known = inside.filter(|it| !it.session.lacks_settings()).and_then(|it| it.manifest.as_ref());
        let attributes = known.map_or(caller.attributes, |manifest| manifest.attributes);
        let new = NewSession {
            umask: attributes.umask,
            nice: attributes.nice,
            cwd: team.path.resolved(),
            headless: true,
            args: team.args.clone(),
            env: known.map_or(env, |manifest| manifest.setup.env.clone()),
            ..NewSession::default()
        };
        let of_team = |problem| Problem::Invalid(format!("team {} can't be started: {problem}", pair.to));
        let driver = team.driver().map_err(of_team)?;
        let (mut session, driver, mut manifest) =
            self.draft_with(driver, new).map_err(|problem| of_team(problem.to_string()))?;
        (session.name, session.lane) = (pair.to_string(), Some(Lane::new(pair.clone())));
        (manifest.name, manifest.lane) = (pair.to_string(), Some(pair.clone()));
        let found = match opening {
            Opening::AsConfigured => self.conversation_to_take_over(pair, &manifest.setup)?,
            Opening::Fresh => Ok(None),
        };
        let actor = self.callers().actor_behind(caller);
        let id = self.begin(&actor, (session, driver, manifest), Some(Command::TakeOver(found.clone())))?;
        found.map_err(Problem::Conflict)?;
        self.note_takeover(&pair.to);
        Ok(id)
    }

    /// New arguments reach its next process. Another agent or directory would need another conversation.
    fn follow_team(&mut self, id: &SessionId, team: &Team) -> Result<(), Problem> {
        let supervised = self.sessions.get_mut(id).ok_or_else(Problem::removed)?;
        let Session { name, spec, .. } = &supervised.session;
        if (&spec.agent, &spec.cwd) != (&team.agent.0, &team.path.resolved()) {
            return Err(Problem::Conflict(format!(
                "{name} is a conversation with {} in {}, and its team has changed since; \
                 `dogwatch rm -f {}` or session_reboot makes way for a new one",
                spec.agent,
                spec.cwd.display(),
                as_typed(name)
            )));
        }
        let Some(mut manifest) = supervised.manifest.clone().filter(|it| it.setup.args != team.args) else {
            return Ok(());
        };
        manifest.setup = Setup { args: team.args.clone(), ..manifest.setup };
        check_size(&manifest.setup)?;
        supervised.driver.check(&manifest.setup).map_err(|why| rejected(&manifest.setup, why))?;
        supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
        supervised.manifest = Some(manifest);
        let has_failed = supervised.session.status.state == State::Failed;
        self.command(id, if has_failed { Command::Sleep } else { Command::Outdate })
    }

    pub fn wake_lane(
        &mut self,
        lineage: &Lineage,
        team: &str,
        order: LaneOrder,
    ) -> Result<SessionId, Problem> {
        let caller = self.caller(lineage, &order.claim)?;
        let (pair, actor) = (self.pair(&caller, team)?, self.callers().actor_behind(&caller));
        if let Some(id) =
            self.lane(&pair).filter(|it| it.status.state == State::Failed).map(|it| it.id.clone())
        {
            self.command_as(&actor, &id, Command::Sleep)?;
        }
        let id = self.ready_lane(&caller, &pair, order.env)?;
        self.command_as(&actor, &id, Command::Wake).map(|()| id)
    }

    /// The caller's own lane to the team, if it has one.
    pub fn lane_of(
        &mut self,
        lineage: &Lineage,
        team: &str,
        order: &LaneOrder,
    ) -> Result<Option<Session>, Problem> {
        let caller = self.caller(lineage, &order.claim)?;
        Ok(self.lane(&self.pair(&caller, team)?).cloned())
    }

    pub fn lane_actor(&mut self, lineage: &Lineage, order: &LaneOrder) -> Result<Actor, Problem> {
        let caller = self.caller(lineage, &order.claim)?;
        Ok(self.callers().actor_behind(&caller))
    }

    /// In place of one that has been removed.
    pub fn renew_lane(
        &mut self,
        lineage: &Lineage,
        team: &str,
        order: LaneOrder,
    ) -> Result<SessionId, Problem> {
        let caller = self.caller(lineage, &order.claim)?;
        let pair = self.pair(&caller, team)?;
        let id = match self.lane(&pair) {
            Some(session) => session.id.clone(),
            None => self.open_lane(&caller, &pair, order.env, Opening::Fresh)?,
        };
        self.command_as(&self.callers().actor_behind(&caller), &id, Command::Wake).map(|()| id)
    }

    /// It has one name, so an agent can't fill the host with copies.
    pub fn fork_lane(&mut self, actor: &Actor, lane: &Session) -> Result<SessionId, Problem> {
        let name = dogwatch_core::free_name(&lane.fork_name(), |_| false);
        self.fork(&lane.id.0, NewFork { name: Some(name), ..NewFork::default() }, actor)
    }
}

fn left_down(session: &Session) -> Problem {
    let state = if matches!(session.goal(), Goal::Rest(_)) { State::Stopped } else { session.status.state };
    let (name, detail) = (&session.name, session.detail().map(|it| format!(" ({it})")).unwrap_or_default());
    let can_retry = state == State::Failed && session.status.reason != Some(Reason::RetryCap);
    let way_out = if can_retry { "team_wake tries again, as does" } else { "a person can run" };
    Problem::Conflict(format!("{name} is {state}{detail}; {way_out} `dogwatch resume {}`", as_typed(name)))
}
