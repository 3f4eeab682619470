//! Reading pull requests and issues from forges. Nothing is ever written to one.
//!
//! `tracker` decides when to look, `checkouts` and `session` at what, and `account` looks, through a [`Dialect`].

mod account;
mod checkouts;
mod gitea;
mod github;
mod log_tail;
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
        pull: &wire::Pull,
        repo: &str,
        by: &wire::Byline,
    ) -> Answer<Option<bool>>;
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
    let mut places = remotes.iter().filter_map(|remote| remote.location.as_ref());
    let first = places.clone().next().ok_or("the repository has no remote on a forge")?;
    let place = places.find(|place| Site::is_known(config, place)).unwrap_or(first);
    let site = Site::of(config, place, env, &mut GhLogins::default())?;
    let issue = Account::new(&site).issue(place, number).map_err(|fault| site.explain(&fault))?;
    if issue.pull_request.is_some() {
        return Err("that is a pull request; give its branch to --worktree".to_owned());
    }
    Ok(Issue {
        title: issue.title,
        body: issue.body.unwrap_or_default(),
        url: issue.html_url,
        is_closed: issue.state == "closed",
    })
}

fn path_of(repo: &Location) -> String {
    format!("/repos/{}/{}", repo.owner, repo.name)
}
