//! Who a request is from, and what that lets it do.

use dogwatch_api::{self as api, Claim, USER};
use dogwatch_config::variables::{RUN_VARIABLE, session_in_marker};
use dogwatch_config::{Config, Paths};
use dogwatch_core::{Actor, Agent, Caller, Power, ProcessId, Run, Sender, Session};
use dogwatch_os::attributes::Attributes;
use dogwatch_os::{Native, Processes};

use super::session_table::SessionTable;
use crate::jobs::tasks;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// The name that a check, a set-up or a git filter of a job goes by.
const CHECK: &str = "job-check";

/// Where a request came from, by its socket's peer.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// Its process, and then the ancestors of that.
    processes: Vec<ProcessId>,
    marker: Option<String>,
    attributes: Attributes,
}

impl Lineage {
    pub fn of(pid: u32) -> Self {
        Self {
            processes: Native.lineage(pid),
            marker: Native.variable(pid, RUN_VARIABLE),
            attributes: Attributes::of(pid),
        }
    }

    pub fn attributes(&self) -> Attributes {
        self.attributes
    }

    fn is_tool_of(&self, supervised: &Supervised) -> bool {
        let place = self.processes.first().zip(supervised.driver.finder());
        let named = place.and_then(|(caller, finder)| Native.variable(caller.pid, finder.tool_variable()));
        supervised.session.conversation().is_some_and(|its| named.as_ref() == Some(&its.0))
    }
}

/// What a caller runs inside.
enum Enclosure<'a> {
    Session(&'a Session),
    /// A task of a job, which runs code that an agent wrote.
    Task,
}

/// An agent with no session, which speaks for no team.
fn task_as_caller() -> Caller {
    let agent =
        Agent { session: None, name: CHECK.to_owned(), speaks_for: Vec::new(), is_orchestrator: false };
    let actor = Actor::Agent(agent);
    Caller { from: CHECK.to_owned(), sender: actor.sender(), session: None, actor }
}

/// Tells who a caller is, from the sessions' processes and the config's teams.
#[derive(Clone, Copy)]
pub struct Callers<'a> {
    pub sessions: &'a SessionTable,
    pub config: &'a Config,
    pub paths: &'a Paths,
}

impl<'a> Callers<'a> {
    /// The session that the caller runs inside. The nearest one wins, since a session's tool can start another session,
    /// or this daemon and so all of them.
    pub fn session_around(&self, lineage: &Lineage) -> Option<&'a Session> {
        if let Some(Enclosure::Session(session)) = self.around(lineage) { Some(session) } else { None }
    }

    fn around(&self, lineage: &Lineage) -> Option<Enclosure<'a>> {
        let sessions = || self.sessions.values().map(|supervised| &supervised.session);
        let rooted_at = |process: &ProcessId| {
            let is_root = |run: &Run| run.holder.iter().chain(&run.agent).any(|root| root == process);
            let rooted = self.sessions.values().filter(|it| is_root(&it.session.run));
            // A shared server runs several sessions. Prefer the one that the tool names, and then one with the fewest
            // powers.
            let likeliest = rooted.min_by_key(|it| {
                it.session.run.is_shared().then(|| (!lineage.is_tool_of(it), !it.session.is_only_watched()))
            });
            likeliest.map(|it| &it.session)
        };
        let of_tasks = tasks::root_processes(self.paths);
        let by_ancestor = lineage.processes.iter().find_map(|process| {
            rooted_at(process)
                .map(Enclosure::Session)
                .or(of_tasks.contains(process).then_some(Enclosure::Task))
        });
        by_ancestor.or_else(|| match lineage.marker.as_deref()? {
            marker if tasks::is_marker(self.paths, marker) => Some(Enclosure::Task),
            marker => sessions().find(|it| it.id.0 == session_in_marker(marker)).map(Enclosure::Session),
        })
    }

    /// A caller inside a run acts as that session.
    pub fn actor(&self, lineage: &Lineage) -> Actor {
        match self.around(lineage) {
            Some(Enclosure::Session(session)) => self.agent_of(session),
            Some(Enclosure::Task) => task_as_caller().actor,
            None => Actor::Person,
        }
    }

    pub fn sender(&self, lineage: &Lineage) -> Sender {
        self.actor(lineage).sender()
    }

    /// Returns the caller, if they have that power, over the session of that name if there is one.
    pub fn authorize(&self, lineage: &Lineage, power: Power, name: Option<&str>) -> Result<Actor, Problem> {
        let actor = self.actor(lineage);
        let target = name.filter(|_| actor.is_agent()).map(|name| self.sessions.named(name)).transpose()?;
        actor.may(power, target.map(|target| &target.session))?;
        Ok(actor)
    }

    fn agent_of(&self, session: &Session) -> Actor {
        Actor::Agent(Agent {
            session: Some(session.id.clone()),
            name: session.name.clone(),
            speaks_for: self.identities_of(session).into_iter().map(|(from, _)| from).collect(),
            // Any thread of a shared server can pass for another.
            is_orchestrator: self.config.is_orchestrator(session) && !session.run.is_shared(),
        })
    }

    /// Unlike [`Self::actor`], this believes a caller outside any session who says that it is an agent.
    pub fn describe(&self, lineage: &Lineage, claim: &Claim) -> Result<api::Caller, Problem> {
        let Caller { from, session, .. } = self.identify(lineage, claim)?;
        let is_lane = self.session_around(lineage).is_some_and(|session| session.lane.is_some());
        Ok(api::Caller { from, session: session.map(|id| id.0), is_lane })
    }

    pub fn identify(&self, lineage: &Lineage, claim: &Claim) -> Result<Caller, Problem> {
        let claimed = claim.from.as_deref().map(str::trim).filter(|from| !from.is_empty());
        let around = self.around(lineage);
        if matches!(around, Some(Enclosure::Task)) {
            return Ok(task_as_caller());
        }
        let Some(Enclosure::Session(session)) = around else {
            let team = claimed.filter(|from| !from.eq_ignore_ascii_case(USER));
            let from = team.map_or(Ok(USER), |team| self.config.team(team).map(|(name, _)| name))?.to_owned();
            let sender =
                if team.is_some() || claim.by_agent { Sender::Team(from.clone()) } else { Sender::Person };
            return Ok(match claim.by_agent {
                true => Caller::outside_agent(from, sender),
                false => Caller { from, sender, session: None, actor: Actor::Person },
            });
        };
        let mut identities = self.identities_of(session);
        let fits = |(from, _): &(String, Sender)| claimed.is_none_or(|it| it.eq_ignore_ascii_case(from));
        let Some(place) = identities.iter().position(fits) else {
            return Err(Problem::Forbidden(format!(
                "this call comes from inside {}, which speaks for {} and not for {}; name no team to be from",
                session.name,
                identities[0].0,
                claimed.unwrap_or_default()
            )));
        };
        let (from, sender) = identities.swap_remove(place);
        Ok(Caller { from, sender, session: Some(session.id.clone()), actor: self.agent_of(session) })
    }

    /// The names that a session may ask under, the likeliest first. There is at least one, and teams can share a
    /// directory.
    fn identities_of(&self, session: &Session) -> Vec<(String, Sender)> {
        let as_team = |name: &str| (name.to_owned(), Sender::Team(name.to_owned()));
        let mut teams = self.config.teams_at(&session.spec.cwd);
        teams.sort_by_key(|(_, team)| team.agent_name() != session.spec.agent);
        match &session.lane {
            Some(lane) => vec![as_team(&lane.pair.to)],
            None if teams.is_empty() => {
                vec![(format!("session:{}", session.name), Sender::Session(session.name.clone()))]
            }
            None => teams.into_iter().map(|(name, _)| as_team(name)).collect(),
        }
    }
}
