//! Reading pull requests and issues from forges. All that is ever written to one is a new pull request.
//!
//! `tracker` decides when to look, `checkouts` and `session` at what, and `account` looks, through a [`Dialect`].

mod account;
mod backlog;
mod checkouts;
mod dependencies;
mod gitea;
mod github;
mod log_tail;
mod new_pull;
mod rest;
mod session;
mod site;
mod tracker;
mod wire;

use std::collections::BTreeMap;

use dogwatch_config::Config;
use dogwatch_core::{Mergeability, Pull};
use dogwatch_git::{Location, Remote};

use self::account::Account;
pub use self::backlog::{Backlog, BacklogIssue, read_backlog};
pub use self::new_pull::{NewPull, open_pull};
use self::rest::{Fault, Rest};
pub use self::session::{TrackedSession, TrackedState};
use self::site::{GhLogins, Site};
pub use self::tracker::Tracker;

/// Logs are fetched for this many of the failed checks.
const MOST_LOGS: usize = 10;

/// Where forges differ. `repo` is a path such as `/repos/acme/api`.
trait Dialect: Send {
    /// The query for the pull requests that changed last, open or not.
    fn recent_query(&self) -> &'static str;

    /// A longer search, which finds the open ones for a branch however old they are.
    fn search(&self, rest: &mut Rest, repo: &str, head: &Location, branch: &str) -> Answer<Vec<wire::Pull>>;

    fn merging(&mut self, pull: &wire::Pull) -> Mergeability;

    /// Fills in `checks`, and `gap` if the login isn't shown all about them.
    fn read_checks(&self, rest: &mut Rest, repo: &str, pull: &mut Pull) -> Answer<()>;

    fn line_comments(
        &self,
        rest: &mut Rest,
        pull: &str,
        reviews: &[wire::Review],
    ) -> Answer<Vec<wire::Comment>>;

    /// Whether the base branch's protection asks for more, where `merging` doesn't tell.
    fn is_held_by_rules(&self, _: &mut Rest, _repo: &str, _: &Pull, _: &[wire::Review]) -> Answer<bool> {
        Ok(false)
    }

    /// For a token that may not ask about permissions. `None` if nothing else tells.
    fn seems_to_write(
        &self,
        rest: &mut Rest,
        owner: Option<&wire::User>,
        repo: &str,
        by: &wire::Byline,
    ) -> Answer<Option<bool>>;

    /// Who last gave the issue at that path this label.
    fn labeller(&self, rest: &mut Rest, issue: &str, label: &str) -> Answer<Option<wire::Labeller>>;

    /// The route, under an issue's path, that lists the issues that it depends on.
    fn blockers_route(&self) -> &'static str;
}

type Answer<T> = Result<T, Fault>;

pub struct Issue {
    pub title: String,
    pub body: String,
    pub url: String,
    pub is_closed: bool,
}

/// From the first of `remotes` that is on a known forge.
pub fn read_issue(
    config: &Config,
    remotes: &[Remote],
    env: &BTreeMap<String, String>,
    number: u64,
) -> Result<Issue, String> {
    let place = place_of_issues(config, remotes)?;
    let site = Site::of(config, place, env, &mut GhLogins::default())?;
    let issue = Account::new(&site).issue(place, number).map_err(|fault| site.explain(&fault))?;
    if issue.pull_request.is_some() {
        return Err("that is a pull request; give its branch to --worktree".to_owned());
    }
    Ok(issue.into())
}

impl From<wire::Issue> for Issue {
    fn from(issue: wire::Issue) -> Self {
        Self {
            is_closed: issue.is_closed(),
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: issue.html_url,
        }
    }
}

fn place_of_issues<'a>(config: &Config, remotes: &'a [Remote]) -> Result<&'a Location, String> {
    let mut places = remotes.iter().filter_map(|remote| remote.location.as_ref());
    let first = places.clone().next().ok_or("the repository has no remote on a forge")?;
    Ok(places.find(|place| Site::is_known(config, place)).unwrap_or(first))
}

fn path_of(repo: &Location) -> String {
    format!("/repos/{}/{}", repo.owner, repo.name)
}
