//! Who is asking a team.

use crate::fleet::LONGEST_ADDRESS;
use crate::model::{Actor, Agent, Sender, SessionId, check_name};

/// The caller who is no team.
const USER: &str = "user";

#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    /// Its end of a lane: a team, `user` or `session:NAME`, with `@HOST` if it is on another host.
    pub from: String,
    pub sender: Sender,
    /// The session that it is inside.
    pub session: Option<SessionId>,
    pub actor: Actor,
}

impl Caller {
    /// An agent that is inside no session on this host.
    pub fn outside_agent(from: String, sender: Sender) -> Self {
        let (name, speaks_for) = (from.clone(), vec![from.clone()]);
        let actor = Actor::Agent(Agent { session: None, name, speaks_for, is_orchestrator: false });
        Self { from, sender, session: None, actor }
    }

    /// The sender that another host has named, unless that is malformed.
    ///
    /// Nobody there counts as the person of this host, who alone brings back what they have stopped.
    pub(crate) fn on_host(sender: &str, host: &str) -> Option<Self> {
        let is_session = |name: &str| {
            let mut parts = name.split("->").flat_map(|end| end.split(['@', ':']));
            name.len() <= LONGEST_ADDRESS && parts.all(|part| check_name(part).is_ok())
        };
        let (end, sender) = match sender.split_once(':') {
            None if sender == USER => (sender, Sender::Person),
            Some(("team", team)) if check_name(team).is_ok() => (team, Sender::Team(team.to_owned())),
            Some(("session", name)) if is_session(name) => (sender, Sender::Session(name.to_owned())),
            _ => return None,
        };
        Some(Self::outside_agent(format!("{end}@{host}"), sender))
    }

    /// How its text is introduced to another agent. A person's needs no introduction.
    pub(crate) fn title(&self) -> Option<String> {
        match &self.sender {
            Sender::Team(team) if team == USER => Some("an agent of no team".to_owned()),
            Sender::Team(team) => Some(format!("team {team}")),
            Sender::Session(name) => Some(format!("session {name}")),
            Sender::Person
            | Sender::Reorientation
            | Sender::Continuation
            | Sender::Nudge
            | Sender::Forge
            | Sender::Job
            | Sender::Handoff => None,
        }
    }
}
