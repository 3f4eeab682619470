//! What a decision about one session may know of the host, and of the other sessions on it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::family::Relative;
use super::lane::Slot;
use super::limits::{Allowance, Limit};
use super::state::Session;
use crate::model::{Owner, Phase, SessionId, State};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    /// Tells this machine from another that has the same files.
    pub id: Option<String>,
    /// Since when the observer has been running and awake, on a clock that hasn't jumped.
    pub watching_since: Timestamp,
    /// About when the host was last known to be up, before this observer started.
    pub last_up: Option<Timestamp>,
    pub summaries: BTreeMap<SessionId, PeerSummary>,
    /// The sessions that an agent started, and those that started them.
    pub relatives: BTreeMap<SessionId, Relative>,
}

/// The part of a session that bears on other sessions. It changes far less often than the session.
#[derive(Clone, Debug, PartialEq)]
pub struct PeerSummary {
    pub(crate) cwd: PathBuf,
    pub(crate) account: Option<String>,
    pub(crate) rank: Rank,
    pub(crate) is_live: bool,
    pub(crate) is_plain: bool,
    pub(crate) has_cut_turn: bool,
    pub(crate) awaits_resume: bool,
    pub(crate) resumed_at: Vec<Timestamp>,
    pub(crate) pace: Pace,
    pub(crate) limit: Option<Limit>,
    /// Of the accounts that it was handed off from.
    pub(crate) limits_left: BTreeMap<String, Limit>,
    pub(crate) awaits_release: bool,
    pub(crate) served_at: Option<Timestamp>,
    pub(crate) allowance: Allowance,
    pub(crate) slot: Option<Slot>,
    /// A worktree in which nothing may start.
    pub(crate) removes: Option<PathBuf>,
    /// It works, or will go on by itself, so the host shouldn't doze off.
    pub is_busy: bool,
}

/// The lesser goes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    priority: Reverse<i32>,
    pub(crate) created_at: Timestamp,
    id: SessionId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    AtRest,
    Moving,
    /// Well on its way to a wedge, or in one that is left alone.
    Silent,
    BeingHealed,
}

impl Host {
    pub(crate) fn peers_of<'a>(&'a self, id: &SessionId) -> impl Iterator<Item = &'a PeerSummary> + use<'a> {
        let id = id.clone();
        self.summaries.iter().filter(move |(other, _)| **other != id).map(|(_, summary)| summary)
    }
}

impl Session {
    pub fn rank(&self) -> Rank {
        Rank { priority: Reverse(self.options.priority), created_at: self.created_at, id: self.id.clone() }
    }

    pub fn summary(&self) -> PeerSummary {
        PeerSummary {
            cwd: self.spec.cwd.clone(),
            account: self.account.clone(),
            rank: self.rank(),
            is_live: !self.run.is_over(),
            is_plain: self.run.capabilities.is_plain,
            has_cut_turn: self.has_cut_turn(),
            awaits_resume: self.awaits_resume(),
            resumed_at: self.resumed_at().to_vec(),
            pace: self.pace(),
            limit: self.limit().cloned(),
            limits_left: self.limits_left_behind().clone(),
            awaits_release: self.awaits_release(),
            served_at: self.served_at(),
            allowance: self.allowance(),
            slot: self.slot(),
            removes: self.worktree_being_removed().map(PathBuf::from),
            is_busy: self.goes_on_by_itself() && !self.is_only_watched() && self.reported_stall().is_none(),
        }
    }

    fn goes_on_by_itself(&self) -> bool {
        match self.status.state {
            State::Starting | State::Working => true,
            State::Idle => self.is_due_a_nudge() || (self.next_message().is_some() && self.hold().is_none()),
            State::Limited | State::Asleep => self.next_message().is_some() || self.in_flight().is_some(),
            State::Wedged | State::Detecting => self.pace() != Pace::AtRest && !self.state_needs_person(),
            State::Dead => {
                self.awaits_resume() || matches!(&self.run.phase, Phase::Over(ended) if ended.admitted)
            }
            State::Alive | State::NeedsInput | State::Stopped | State::Failed => false,
        }
    }

    pub fn is_remote(&self, host: &Host) -> bool {
        self.host.as_ref().zip(host.id.as_ref()).is_some_and(|(its, ours)| its != ours)
            || self.run.is_owned_by(Owner::Remote)
    }
}
