//! A session as the tracker sees it, and the way from its directory to the branch to ask about.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dogwatch_agents::is_plain;
use dogwatch_config::Config;
use dogwatch_core::{Session, State, TrackedPull};
use dogwatch_git::{Git, Location};
use jiff::Timestamp;

use super::account::Address;
use super::checkouts::{CheckoutCache, Destination, Place};
use super::site::{GhLogins, Site};

/// What the tracker needs to know of a session, and is told again when it changes.
#[derive(Clone, PartialEq)]
pub struct TrackedState {
    pub branch: Option<String>,
    pub pull: Option<TrackedPull>,
    pub has_worktree: bool,
    pub has_outage: bool,
    /// The lowest leads, among those on one branch.
    pub rank: (bool, bool, bool, Timestamp),
    /// A turn that has just ended may well have opened a pull request.
    pub is_idle: bool,
    pub auto: bool,
    /// The tracker is told again when its branch may have been pushed.
    pub is_push_watched: bool,
}

pub struct TrackedSession {
    pub state: TrackedState,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq)]
pub struct Target {
    pub site: Site,
    /// Where the branch was pushed.
    pub head: Location,
    pub branch: String,
    /// Where a pull request for it could be.
    pub bases: Vec<Location>,
}

/// A session's checkout, its branch, and where to ask about that.
pub struct ResolvedBranch {
    pub place: Place,
    pub branch: Option<String>,
    /// `None` while there is nothing to ask about.
    pub target: Result<Option<Target>, String>,
}

impl TrackedState {
    pub fn of(session: &Session, is_push_watched: bool) -> Option<Self> {
        let tracking = session.tracking();
        session.is_tracked().then(|| Self {
            branch: tracking.branch.clone(),
            pull: tracking.pull.clone(),
            has_worktree: tracking.worktree.is_some(),
            has_outage: tracking.outage.is_some(),
            rank: (
                session.is_only_watched(),
                is_plain(&session.spec.agent),
                session.is_left_down(),
                session.created_at,
            ),
            is_idle: session.status.state == State::Idle,
            auto: session.auto(),
            is_push_watched,
        })
    }

    /// The pull request that it has, if that is for `branch`.
    fn pull_of(&self, branch: &str) -> Option<&TrackedPull> {
        self.pull.as_ref().filter(|_| self.branch.as_deref() == Some(branch))
    }

    pub(super) fn address_in(&self, target: &Target) -> Option<Address> {
        let pull = self.pull_of(&target.branch)?;
        let is_in = |base: &&Location| {
            pull.url.to_lowercase().contains(&format!("/{}/{}/pull", base.owner, base.name).to_lowercase())
        };
        // With several to choose from, another's pull request may have the same number.
        let only = target.bases.first().filter(|_| target.bases.len() == 1);
        Some((super::path_of(target.bases.iter().find(is_in).or(only)?), pull.number))
    }
}

impl TrackedSession {
    pub(super) fn place(&self) -> Option<Place> {
        Place::of(&self.cwd, &self.env)
    }

    /// `None` outside a checkout.
    pub(super) fn resolve_branch(
        &self,
        last: Option<ResolvedBranch>,
        checkouts: &mut CheckoutCache,
        logins: &mut GhLogins,
        config: &Config,
    ) -> Option<ResolvedBranch> {
        let (place, git) = (self.place()?, Git::new(&self.cwd, &self.env));
        let cached = checkouts.of(&place);
        // In the middle of a rebase none is checked out.
        let branch = cached
            .checked_out(&git)
            .or(last.and_then(|last| last.branch))
            .or_else(|| self.state.branch.clone());
        let target = branch.as_deref().map_or(Ok(None), |branch| {
            let destination = cached.destination(branch, &git).map_err(|error| error.0)?;
            // A merge may have deleted the branch before it was heard of.
            let destination = destination.filter(|it| it.has_branch || self.state.pull_of(branch).is_some());
            let Some(Destination { head, bases, .. }) = destination else { return Ok(None) };
            let site = Site::of(config, &head, &self.env, logins)?;
            Ok(Some(Target { site, head, branch: branch.to_owned(), bases }))
        });
        Some(ResolvedBranch { place, branch, target })
    }
}
