//! Opening a pull request.

use std::collections::BTreeMap;

use dogwatch_config::Config;
use dogwatch_git::{Location, Remote};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Account, Answer, Fault, GhLogins, Site, path_of, wire};

/// What both forges take.
const LONGEST_TITLE: usize = 255;
const LONGEST_BODY: usize = 60_000;

pub struct NewPull<'a> {
    /// The name of the remote that `branch` has been pushed to.
    pub remote: &'a str,
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

/// Returns its URL. It is safe to repeat, since one that is open for the branch is returned instead.
///
/// A fork's goes to the remote `upstream`, if that has the base branch.
pub fn open_pull(
    config: &Config,
    remotes: &[Remote],
    env: &BTreeMap<String, String>,
    new: &NewPull,
) -> Result<String, String> {
    let place = |name: &str| remotes.iter().find(|remote| remote.name == name)?.location.as_ref();
    let head = place(new.remote).ok_or_else(|| format!("the remote {} is on no forge", new.remote))?;
    let upstream = place("upstream").filter(|upstream| upstream.host == head.host && *upstream != head);
    let site = Site::of(config, head, env, &mut GhLogins::default())?;
    let pull = Account::new(&site).find_or_open(head, upstream, new).map_err(|fault| match fault {
        Fault::Forbidden => {
            format!("{} forbids this login to open pull requests; check the token's scopes", site.host)
        }
        fault => site.explain(&fault),
    })?;
    match wire::is_link(&pull.html_url) {
        true => Ok(pull.html_url),
        false => Err(format!("{} gave pull request #{} a URL that can't be one", site.host, pull.number)),
    }
}

impl Account {
    fn find_or_open(
        &mut self,
        head: &Location,
        upstream: Option<&Location>,
        new: &NewPull,
    ) -> Answer<wire::Pull> {
        let base = match upstream {
            Some(upstream) if self.has_branch(upstream, new.base)? => upstream,
            _ => head,
        };
        if let Some(open) = self.open_one(base, head, new.branch)? {
            return Ok(open);
        }
        let request = json!({
            "head": if base == head { new.branch.to_owned() } else { format!("{}:{}", head.owner, new.branch) },
            "base": new.base,
            "title": new.title[..new.title.floor_char_boundary(LONGEST_TITLE)],
            "body": new.body[..new.body.floor_char_boundary(LONGEST_BODY)],
        });
        match self.rest.post(&format!("{}/pulls", path_of(base)), &request) {
            // It may have been opened all the same, by this request or by another.
            Err(fault @ (Fault::Refused(_) | Fault::Down(_))) => {
                self.open_one(base, head, new.branch).ok().flatten().ok_or(fault)
            }
            opened => opened,
        }
    }

    fn has_branch(&mut self, repo: &Location, branch: &str) -> Answer<bool> {
        let branch = utf8_percent_encode(branch, NON_ALPHANUMERIC);
        match self.rest.get::<IgnoredAny>(&format!("{}/branches/{branch}", path_of(repo))) {
            Err(Fault::Missing) => Ok(false),
            found => found.map(|_| true),
        }
    }

    fn open_one(&mut self, base: &Location, head: &Location, branch: &str) -> Answer<Option<wire::Pull>> {
        let pulls = self.dialect.search(&mut self.rest, &path_of(base), head, branch)?;
        Ok(pulls.into_iter().find(|pull| pull.is_open() && pull.is_for(base, head, branch)))
    }
}
