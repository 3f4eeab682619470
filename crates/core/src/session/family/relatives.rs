//! Sessions that an agent started. They get no more than it has, count against its caps, and stop when it must.
//!
//! Each is bound to all its ancestors directly, so removing one in between frees nobody.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::stops::{Stop, record_stop, stop_unless_down};
use crate::model::{Actor, Caps, Goal, Phase, Reason, SessionId, Usage};
use crate::session::limits::Overrun;
use crate::session::{Session, SessionOptions, Step};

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
    pub(super) followed: Vec<Stop>,
    used_by_descendants: BTreeMap<SessionId, Usage>,
    used_by_removed: Usage,
}

/// What its relatives know of a session. It is apart from its `PeerSummary`, since it changes with every token.
#[derive(Clone, Debug, PartialEq)]
pub struct Relative {
    pub ancestors: Vec<SessionId>,
    used: Usage,
    pub limits: InheritedLimits,
}

/// What binds a session's descendants.
#[derive(Clone, Debug, PartialEq)]
pub struct InheritedLimits {
    name: String,
    caps: Caps,
    stop_at: Option<Timestamp>,
    stop: Option<Stop>,
    overrun: Option<Overrun>,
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
            used: self.usage(),
            limits: InheritedLimits {
                name: self.name.clone(),
                caps: *caps,
                stop_at: *stop_at,
                stop: self.family.stop,
                overrun: self.own_overrun(),
            },
        })
    }
}

pub(crate) fn update_family(step: &mut Step) {
    let is_going_again = match step.session.goal() {
        Goal::Rest(_) => false,
        Goal::Recover => step.session.run.phase == Phase::Live,
        Goal::Relaunch | Goal::Sleep | Goal::Wake => true,
    };
    step.session.family.stop.take_if(|_| is_going_again);
    count_descendants(step);
    follow_ancestors(step);
}

/// By their totals, so that a step which is repeated after a crash counts nothing twice.
fn count_descendants(step: &mut Step) {
    let (relatives, Session { id, family, .. }) = (&step.host.relatives, &mut step.session);
    let removed = family.used_by_descendants.extract_if(.., |other, _| !relatives.contains_key(other));
    removed.for_each(|(_, used)| family.used_by_removed += used);
    let descendants = relatives.iter().filter(|(_, relative)| relative.ancestors.contains(id));
    family.used_by_descendants.extend(descendants.map(|(other, it)| (other.clone(), it.used)));
}

fn follow_ancestors(step: &mut Step) {
    let (host, Session { options, family, .. }) = (step.host, &mut step.session);
    let ancestors: Vec<&InheritedLimits> =
        options.ancestors.iter().filter_map(|id| Some(&host.relatives.get(id)?.limits)).collect();
    let has_lost_one = std::mem::replace(&mut family.ancestors_seen, ancestors.len()) > ancestors.len();
    let limits = (family.caps, family.stop_at);
    family.starter = ancestors.last().map(|nearest| nearest.name.clone());
    family.caps = ancestors.iter().map(|it| it.caps).fold(Caps::default(), tighter);
    family.stop_at = ancestors.iter().filter_map(|it| it.stop_at).min();
    family.overrun = ancestors.iter().find_map(|InheritedLimits { name, overrun, .. }| {
        let Overrun { cap, detail, of } = overrun.as_ref()?;
        let detail = format!("it counts against the caps of {name}, which is held: {detail}");
        Some(Overrun { cap: *cap, detail, of: Some(of.as_ref().unwrap_or(name).clone()) })
    });
    let stops = || ancestors.iter().filter_map(|it| Some((&it.name, it.stop?)));
    let unfollowed = stops().find(|(_, stop)| !family.followed.contains(stop));
    family.followed = stops().map(|(_, stop)| stop).collect();
    if has_lost_one && limits != (family.caps, family.stop_at) {
        // It is for a person to say whether the work goes on without those limits.
        record_stop(step, Reason::Requested, true);
        stop_unless_down(step, Reason::Requested, "the session whose limits bound it was removed");
    } else if let Some((name, Stop { reason, .. })) = unfollowed {
        stop_unless_down(step, reason, &format!("{name}, which started it, was stopped"));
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
