//! From a session's directory to the branch to ask about. Git is run only when its files have changed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use dogwatch_agents::is_plain;
use dogwatch_core::{Followed, Session, State};
use dogwatch_git::{Checkout, Git, Location};
use jiff::Timestamp;

use super::Site;
use super::account::Address;
use crate::config::Config;

/// A login can come or change without any sign in the repository.
const LOGIN_LASTS: Duration = Duration::from_mins(10);

/// What the tracker needs to know of a session, and is told again when it changes.
#[derive(Clone, PartialEq)]
pub struct Brief {
    pub branch: Option<String>,
    pub pull: Option<Followed>,
    pub has_worktree: bool,
    pub has_outage: bool,
    /// The lowest leads, among those on one branch.
    pub seniority: (bool, bool, bool, Timestamp),
    /// A turn that has just ended may well have opened a pull request.
    pub is_idle: bool,
    pub auto: bool,
}

pub struct Subject {
    pub brief: Brief,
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

pub struct Survey {
    signs: Vec<Option<SystemTime>>,
    at: Instant,
    pub branch: Option<String>,
    /// `None` while there is nothing to ask about.
    pub target: Result<Option<Target>, String>,
}

impl Brief {
    pub fn of(session: &Session) -> Option<Self> {
        let tracking = &session.tracking;
        session.is_tracked().then(|| Self {
            branch: tracking.branch.clone(),
            pull: tracking.pull.clone(),
            has_worktree: tracking.worktree.is_some(),
            has_outage: tracking.outage.is_some(),
            seniority: (
                session.is_only_watched(),
                is_plain(&session.spec.agent),
                session.is_left_down(),
                session.created_at,
            ),
            is_idle: session.status.state == State::Idle,
            auto: session.auto,
        })
    }

    /// The pull request that it has, if that is for `branch`.
    fn pull_of(&self, branch: &str) -> Option<&Followed> {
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

impl Subject {
    /// Brings `survey` up to date, and says whether the repository has changed.
    pub(super) fn look(&self, survey: &mut Option<Survey>, config: &Config) -> bool {
        let Some(checkout) = Checkout::around(&self.cwd) else {
            *survey = None;
            return false;
        };
        let signs_for = |branch: &Option<String>| checkout.signs_of_change(branch.as_deref());
        let is_same = survey.as_ref().is_some_and(|last| last.signs == signs_for(&last.branch));
        if is_same
            && survey.as_ref().is_some_and(|last| last.target == Ok(None) || last.at.elapsed() < LOGIN_LASTS)
        {
            return false;
        }
        // The signs come first, so that a change during the reading is seen next time.
        let last_branch = survey.take().and_then(|last| last.branch).or_else(|| self.brief.branch.clone());
        let (signs, git) = (signs_for(&last_branch), Git::new(&self.cwd, &self.env));
        // In the middle of a rebase none is checked out.
        let branch = git.branch().ok().flatten().or(last_branch);
        let target = branch.as_deref().map_or(Ok(None), |branch| self.target(&git, branch, config));
        *survey = Some(Survey { signs, at: Instant::now(), branch, target });
        !is_same
    }

    fn target(&self, git: &Git, branch: &str, config: &Config) -> Result<Option<Target>, String> {
        let remotes = git.remotes().map_err(|error| error.0)?;
        let holder = git.holder_of(branch, &remotes).map_err(|error| error.0)?;
        // A merge may have deleted the branch before it was heard of.
        let usual = || remotes.iter().find(|remote| remote.name != "upstream").or(remotes.first());
        let Some(remote) = holder.or_else(|| self.brief.pull_of(branch).and_then(|_| usual())) else {
            return Ok(None);
        };
        let is_default = git.default_branch(remote).map_err(|error| error.0)?.as_deref() == Some(branch);
        let Some(head) = remote.location.clone().filter(|_| !is_default) else { return Ok(None) };
        let upstream =
            remotes.iter().find(|remote| remote.name == "upstream").and_then(|it| it.location.clone());
        let upstream = upstream.filter(|upstream| upstream.host == head.host && *upstream != head);
        let bases = upstream.into_iter().chain([head.clone()]).collect();
        Ok(Some(Target { site: Site::of(config, &head, &self.env)?, head, branch: branch.to_owned(), bases }))
    }
}
