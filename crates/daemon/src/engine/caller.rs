//! Who a request is from, and what that lets it do.

use dogwatch_api::{self as api, Claim, USER};
use dogwatch_core::{ProcessId, Sender, Session, SessionId};
use dogwatch_os::{Native, Processes};

use super::Engine;
use crate::problem::Problem;
use crate::{RUN_VARIABLE, session_in_marker};

/// Where a request came from, by its socket's peer.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// Its process, and then the ancestors of that.
    processes: Vec<ProcessId>,
    marker: Option<String>,
}

impl Lineage {
    pub fn of(pid: u32) -> Self {
        Self { processes: Native.lineage(pid), marker: Native.variable(pid, RUN_VARIABLE) }
    }
}

/// One end of a lane.
pub struct Caller {
    pub from: String,
    pub sender: Sender,
    pub session: Option<SessionId>,
    pub is_person: bool,
}

impl Caller {
    /// How its text is introduced to another agent. A person's needs no introduction.
    pub fn title(&self) -> Option<String> {
        match &self.sender {
            Sender::Team(team) if team == USER => Some("an agent of no team".to_owned()),
            Sender::Team(team) => Some(format!("team {team}")),
            Sender::Session(name) => Some(format!("session {name}")),
            Sender::Person | Sender::Reorientation | Sender::Continuation | Sender::Nudge | Sender::Forge => {
                None
            }
        }
    }
}

impl Engine {
    /// The nearest, since one session's tool can start another, or this daemon and so all of them.
    pub(super) fn session_around(&self, lineage: &Lineage) -> Option<&Session> {
        let sessions = || self.sessions.values().map(|supervised| &supervised.session);
        let rooted_at = |process: &ProcessId| {
            sessions().find(|it| it.run.holder.iter().chain(&it.run.agent).any(|root| root == process))
        };
        let marked = lineage.marker.as_deref().map(session_in_marker);
        lineage
            .processes
            .iter()
            .find_map(rooted_at)
            .or_else(|| sessions().find(|it| marked == Some(&it.id.0)))
    }

    /// A caller inside a run acts as that session.
    pub fn sender(&self, lineage: &Lineage) -> Sender {
        self.session_around(lineage).map_or(Sender::Person, |session| Sender::Session(session.name.clone()))
    }

    pub fn caller(&mut self, lineage: &Lineage, claim: &Claim) -> Result<Caller, Problem> {
        // A team may have been added a moment ago.
        self.reload_config();
        let claimed = claim.from.as_deref().map(str::trim).filter(|from| !from.is_empty());
        let Some(session) = self.session_around(lineage) else {
            let team = claimed.filter(|from| !from.eq_ignore_ascii_case(USER));
            let from = team.map_or(Ok(USER), |team| self.config.team(team).map(|(name, _)| name))?.to_owned();
            let sender =
                if team.is_some() || claim.by_agent { Sender::Team(from.clone()) } else { Sender::Person };
            return Ok(Caller { from, sender, session: None, is_person: !claim.by_agent });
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
        Ok(Caller { from, sender, session: Some(session.id.clone()), is_person: false })
    }

    pub fn describe_caller(&mut self, lineage: &Lineage, claim: &Claim) -> Result<api::Caller, Problem> {
        let Caller { from, session, .. } = self.caller(lineage, claim)?;
        let is_lane = self.session_around(lineage).is_some_and(|session| session.lane.is_some());
        Ok(api::Caller { from, session: session.map(|id| id.0), is_lane })
    }

    /// Never empty, and the likeliest first. Several teams can share a directory.
    fn identities_of(&self, session: &Session) -> Vec<(String, Sender)> {
        let as_team = |name: &str| (name.to_owned(), Sender::Team(name.to_owned()));
        let mut teams = self.config.teams_at(&session.spec.cwd);
        teams.sort_by_key(|(_, team)| team.agent.0 != session.spec.agent);
        match &session.lane {
            Some(lane) => vec![as_team(&lane.pair.to)],
            None if teams.is_empty() => {
                vec![(format!("session:{}", session.name), Sender::Session(session.name.clone()))]
            }
            None => teams.into_iter().map(|(name, _)| as_team(name)).collect(),
        }
    }

    pub fn require_person(&self, lineage: &Lineage, to: &str) -> Result<(), Problem> {
        match self.session_around(lineage) {
            Some(Session { name, .. }) => Err(Problem::Forbidden(format!(
                "only a person can {to}, and this call comes from inside the session {name}"
            ))),
            None => Ok(()),
        }
    }

    /// It would run with a person's own flags and keys, which they have given to nobody.
    pub fn refuse_use_of_watched(&self, lineage: &Lineage, name: &str) -> Result<(), Problem> {
        match self.named(name)?.session.is_only_watched() {
            true => self.require_person(lineage, "take up a found session"),
            false => Ok(()),
        }
    }

    /// An agent that restarts itself is told to carry on, and could do so for ever, outside every budget.
    pub fn refuse_own_restart(&self, lineage: &Lineage, name: &str) -> Result<(), Problem> {
        let name = &self.named(name)?.session.name;
        if self.sender(lineage) == Sender::Session(name.clone()) {
            return Err(Problem::Forbidden(format!("{name} can't restart itself; a person can")));
        }
        Ok(())
    }
}
