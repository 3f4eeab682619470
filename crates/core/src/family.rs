//! Sessions that an agent started. They get no more than it has, count against its caps, and stop when it must.
//!
//! Each is bound to all its ancestors directly, so removing one in between frees nobody.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cap::Overrun;
use crate::step::Step;
use crate::{
    Actor, Agent, Caps, Denial, Goal, Phase, Reason, Session, SessionId, SessionOptions, State, Usage,
};

/// How many sessions deep agents may start others.
pub const MOST_ANCESTORS: usize = 5;

/// What a session remembers of its ancestors and descendants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Family {
    /// The stop that is in force, which its descendants follow.
    pub(crate) stop: Option<Stop>,
    /// Who asked for the run that is about to be launched.
    pub(crate) relaunched_by: Option<Actor>,
    /// The name of its nearest ancestor.
    starter: Option<String>,
    /// How many of its ancestors there were at the last step.
    ancestors_seen: usize,
    /// The tightest of its ancestors'.
    caps: Caps,
    stop_at: Option<Timestamp>,
    /// A cap that an ancestor has reached.
    pub(crate) overrun: Option<Overrun>,
    /// Its ancestors' stops. Each is followed once, so that a person can still resume this session alone.
    followed: Vec<Stop>,
    used_by_descendants: BTreeMap<SessionId, Usage>,
    used_by_removed: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stop {
    at: Timestamp,
    reason: Reason,
    /// Only a person undoes it.
    pub is_final: bool,
}

/// What its relatives know of a session. It is apart from its `PeerSummary`, since it changes with every token.
#[derive(Clone, Debug, PartialEq)]
pub struct Relative {
    pub ancestors: Vec<SessionId>,
    used: Usage,
    pub limits: Limits,
}

/// What binds a session's descendants.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    name: String,
    caps: Caps,
    stop_at: Option<Timestamp>,
    stop: Option<Stop>,
    overrun: Option<Overrun>,
}

/// Where a new session's directory lies, as seen from the session that starts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    /// In or below its directory, or that of a session which it started.
    Own,
    /// In a linked worktree of its repository.
    Worktree,
    Empty,
    Other,
}

impl Family {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn starter(&self) -> Option<&str> {
        self.starter.as_deref()
    }

    pub(crate) fn has_descendants(&self) -> bool {
        !self.used_by_descendants.is_empty()
    }

    pub(crate) fn has_stopped_ancestor(&self) -> bool {
        !self.followed.is_empty()
    }

    pub(crate) fn used_by_others(&self) -> Usage {
        let mut sum = self.used_by_removed;
        self.used_by_descendants.values().for_each(|&used| sum += used);
        sum
    }
}

impl SessionOptions {
    pub(crate) fn has_limits(&self) -> bool {
        self.caps != Caps::default() || self.stop_at.is_some()
    }
}

impl Agent {
    /// `allowed` holds its own agent and arguments, and those of each profile.
    pub fn check_launch<'a>(
        &self,
        asked: (&str, &[String]),
        mut allowed: impl Iterator<Item = (&'a str, &'a [String])>,
        sets_variables: bool,
    ) -> Result<(), Denial> {
        if sets_variables {
            Err(self.not_its_own("variables", false))
        } else if allowed.any(|(agent, args)| agent == asked.0 && args == asked.1) {
            Ok(())
        } else {
            Err(self.not_its_own("agent and arguments", true))
        }
    }

    /// An agent's permissions apply to the directory that it runs in, so a choice of directory is one of permissions.
    pub fn check_directory(&self, site: Site) -> Result<(), Denial> {
        match site {
            Site::Other if !self.is_orchestrator => Err(Denial::NotItsDirectory(self.name.clone())),
            Site::Own | Site::Worktree | Site::Empty | Site::Other => Ok(()),
        }
    }

    fn not_its_own(&self, what: &'static str, has_profile: bool) -> Denial {
        Denial::NotItsOwnSettings { agent: self.name.clone(), what, has_profile }
    }
}

impl Session {
    /// Its own caps or its ancestors', whichever are tighter.
    pub fn caps(&self) -> Caps {
        tighter(self.options.caps, self.family.caps)
    }

    pub fn stop_at(&self) -> Option<Timestamp> {
        least(self.options.stop_at, self.family.stop_at)
    }

    /// `None` while it has no relatives.
    pub fn as_relative(&self) -> Option<Relative> {
        let SessionOptions { ancestors, caps, stop_at, .. } = &self.options;
        (!ancestors.is_empty() || self.family.has_descendants()).then(|| Relative {
            ancestors: ancestors.clone(),
            used: self.usage,
            limits: Limits {
                name: self.name.clone(),
                caps: *caps,
                stop_at: *stop_at,
                stop: self.family.stop,
                overrun: self.own_overrun(),
            },
        })
    }

    /// Binds a new session to this one, whose `agent` starts it, perhaps as a fork of `source`.
    pub fn bind(&self, agent: &Agent, child: &mut Session, source: Option<&Session>) -> Result<(), Denial> {
        let cannot = |why: String| Err(Denial::CannotStart { agent: self.name.clone(), why });
        let (own, options) = (&self.options, &mut child.options);
        if self.family.stop.is_some() {
            return cannot("it has been stopped".to_owned());
        } else if let Some(Overrun { detail, .. }) = self.overrun() {
            return cannot(detail);
        } else if own.ancestors.len() >= MOST_ANCESTORS {
            return cannot(format!("it is {MOST_ANCESTORS} sessions deep already, which is the limit"));
        } else if options.is_orchestrator && !agent.is_orchestrator {
            return cannot("that would be an orchestrator, and it is none itself".to_owned());
        } else if options.settings.iter().any(|(key, value)| own.settings.get(key) != Some(value)) {
            return Err(agent.not_its_own("--set values", false));
        }
        options.settings.clone_from(&own.settings);
        options.priority = options.priority.min(own.priority);
        options.mcp = own.mcp.filter(|&is_given| !is_given).or(options.mcp);
        // A copy would otherwise be a way round the limits of its source.
        let source = source.filter(|it| it.caps() != Caps::default() || it.stop_at().is_some());
        let through_source = source.into_iter().flat_map(|it| it.options.ancestors.iter().chain([&it.id]));
        let others = through_source.filter(|id| **id != self.id && !own.ancestors.contains(id));
        options.ancestors = others.chain(&own.ancestors).chain([&self.id]).cloned().collect();
        child.family.followed.clone_from(&self.family.followed);
        Ok(())
    }
}

impl Step<'_> {
    /// Before the goal changes. A later stop by an agent doesn't make a person's any less final.
    pub(crate) fn record_stop(&mut self, reason: Reason, is_final: bool) {
        let is_final = is_final || self.session.is_stopped_for_good();
        if self.session.family.stop.is_none_or(|earlier| is_final && !earlier.is_final) {
            self.session.family.stop = Some(Stop { at: self.now, reason, is_final });
        }
    }

    pub(crate) fn keep_family(&mut self) {
        let is_going_again = match self.session.goal {
            Goal::Rest(_) => false,
            Goal::Recover => self.session.run.phase == Phase::Live,
            Goal::Relaunch | Goal::Sleep | Goal::Wake => true,
        };
        self.session.family.stop.take_if(|_| is_going_again);
        self.count_descendants();
        self.follow_ancestors();
    }

    /// By their totals, so that a step which is repeated after a crash counts nothing twice.
    fn count_descendants(&mut self) {
        let (relatives, Session { id, family, .. }) = (&self.host.relatives, &mut self.session);
        let removed = family.used_by_descendants.extract_if(.., |other, _| !relatives.contains_key(other));
        removed.for_each(|(_, used)| family.used_by_removed += used);
        let descendants = relatives.iter().filter(|(_, relative)| relative.ancestors.contains(id));
        family.used_by_descendants.extend(descendants.map(|(other, it)| (other.clone(), it.used)));
    }

    fn follow_ancestors(&mut self) {
        let (host, Session { options, family, .. }) = (self.host, &mut self.session);
        let ancestors: Vec<&Limits> =
            options.ancestors.iter().filter_map(|id| Some(&host.relatives.get(id)?.limits)).collect();
        let has_lost_one = std::mem::replace(&mut family.ancestors_seen, ancestors.len()) > ancestors.len();
        let limits = (family.caps, family.stop_at);
        family.starter = ancestors.last().map(|nearest| nearest.name.clone());
        family.caps = ancestors.iter().map(|it| it.caps).fold(Caps::default(), tighter);
        family.stop_at = ancestors.iter().filter_map(|it| it.stop_at).min();
        family.overrun = ancestors.iter().find_map(|Limits { name, overrun, .. }| {
            let Overrun { cap, detail, of } = overrun.as_ref()?;
            let detail = format!("it counts against the caps of {name}, which is held: {detail}");
            Some(Overrun { cap: *cap, detail, of: Some(of.as_ref().unwrap_or(name).clone()) })
        });
        let stops = || ancestors.iter().filter_map(|it| Some((&it.name, it.stop?)));
        let unfollowed = stops().find(|(_, stop)| !family.followed.contains(stop));
        family.followed = stops().map(|(_, stop)| stop).collect();
        if has_lost_one && limits != (family.caps, family.stop_at) {
            // It is for a person to say whether the work goes on without those limits.
            self.record_stop(Reason::Requested, true);
            self.stop_unless_down(Reason::Requested, "the session whose limits bound it was removed");
        } else if let Some((name, Stop { reason, .. })) = unfollowed {
            self.stop_unless_down(reason, &format!("{name}, which started it, was stopped"));
        }
    }

    pub(crate) fn stop_unless_down(&mut self, reason: Reason, why: &str) {
        if !matches!(self.session.goal, Goal::Rest(_)) && self.session.status.state != State::Failed {
            self.aim_at(Goal::Rest(reason), reason, why);
            self.session.family.stop.get_or_insert(Stop { at: self.now, reason, is_final: false });
        }
    }
}

fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

fn tighter(one: Caps, other: Caps) -> Caps {
    Caps {
        tokens: least(one.tokens, other.tokens),
        cost: least(one.cost, other.cost),
        memory: least(one.memory, other.memory),
    }
}
