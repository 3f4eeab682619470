//! The open issues with one label, for `job import --label`.

use std::collections::{BTreeMap, BTreeSet};

use dogwatch_config::Config;
use dogwatch_core::MOST_JOBS;
use dogwatch_git::{Location, Remote};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::dependencies::{self, Reference};
use super::{Account, Answer, Fault, GhLogins, Issue, Site, path_of, place_of_issues, wire};

/// Each that isn't in the backlog costs a request.
const MOST_NAMED: usize = 100;

pub struct Backlog {
    /// The oldest first.
    pub issues: Vec<BacklogIssue>,
    /// The others with that label, each with the reason.
    pub left_out: BTreeMap<u64, String>,
}

pub struct BacklogIssue {
    pub number: u64,
    pub issue: Issue,
    /// The open issues that it depends on, all of which are in the backlog.
    pub after: BTreeSet<u64>,
}

/// Gitea leaves out most of one that the login may not read.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Blocker {
    html_url: String,
    state: String,
}

struct Reader<'a> {
    account: Account,
    place: &'a Location,
    label: &'a str,
    /// `pull_requests.writers`
    writers: &'a [String],
}

/// Takes only those that somebody with write access opened or labelled, since anyone may open an issue.
pub fn read_backlog(
    config: &Config,
    remotes: &[Remote],
    env: &BTreeMap<String, String>,
    label: &str,
) -> Result<Backlog, String> {
    let place = place_of_issues(config, remotes)?;
    let site = Site::of(config, place, env, &mut GhLogins::default())?;
    let mut reader =
        Reader { account: Account::new(&site), place, label, writers: &config.pull_requests.writers };
    reader.read().map_err(|fault| site.explain(&fault))
}

impl Reader<'_> {
    fn read(&mut self) -> Answer<Backlog> {
        let labelled = self.labelled()?;
        let owner = self.account.rest.get::<wire::Repo>(&path_of(self.place))?.owner;
        let urls = labelled.values().map(|listed| (listed.issue.html_url.clone(), listed.number)).collect();
        let numbers = labelled.keys().copied().collect();
        let mut backlog = Backlog { issues: Vec::new(), left_out: BTreeMap::new() };
        for (number, listed) in labelled {
            let after = match self.distrust(&listed, &owner)? {
                Some(why) => Err(why),
                None => self.prerequisites(&listed, &numbers, &urls)?,
            };
            match after {
                Ok(after) => backlog.issues.push(BacklogIssue { number, issue: listed.issue.into(), after }),
                Err(why) => drop(backlog.left_out.insert(number, why)),
            }
        }
        backlog.leave_out_dependants();
        Ok(backlog)
    }

    fn labelled(&mut self) -> Answer<BTreeMap<u64, wire::ListedIssue>> {
        // The query takes a list, so it can't name a label with a comma.
        let asked = if self.label.contains(',') { "" } else { self.label };
        let asked = utf8_percent_encode(asked, NON_ALPHANUMERIC);
        let path = format!("{}/issues?state=open&labels={asked}", path_of(self.place));
        let mut listed: Vec<wire::ListedIssue> = self.account.rest.list_whole(&path)?;
        // Gitea ignores a label that it doesn't know, and both forges list pull requests too.
        listed.retain(|it| {
            it.labels.iter().flatten().any(|label| label.is(self.label)) && it.issue.pull_request.is_none()
        });
        if listed.len() > MOST_JOBS {
            return Err(Fault::Garbled(format!("more than {MOST_JOBS} open issues have that label")));
        }
        if let Some(odd) = listed.iter().find(|it| !wire::is_link(&it.issue.html_url)) {
            return Err(Fault::Garbled(format!("issue #{} has a URL that can't be one", odd.number)));
        }
        Ok(listed.into_iter().map(|it| (it.number, it)).collect())
    }

    /// Why it isn't taken, if no writer stands behind it.
    fn distrust(&mut self, listed: &wire::ListedIssue, owner: &wire::User) -> Answer<Option<String>> {
        let opener = self.writes(&listed.by, owner)?;
        if opener == Some(true) {
            return Ok(None);
        }
        let path = self.path_of(listed);
        let labeller = self.account.dialect.labeller(&mut self.account.rest, &path, self.label)?;
        // A forge stamps the issue a moment after the act that changed it.
        let times = labeller.as_ref().and_then(|it| it.seen_at).zip(listed.updated_at);
        let has_changed = times.is_some_and(|(seen, updated)| updated.duration_since(seen).as_secs() > 5);
        let user = labeller.map(|it| it.user);
        let why = match (
            opener,
            self.writes(&wire::Byline { user, author_association: None, official: false }, owner)?,
        ) {
            (_, Some(true)) if has_changed => {
                "it has changed since a writer labelled it; read it, and label it again"
            }
            (_, Some(true)) => return Ok(None),
            (Some(_), Some(false)) => "nobody with write access opened or labelled it",
            _ => {
                "the forge won't tell this login whether a writer opened or labelled it; list those who can write \
                 in pull_requests.writers"
            }
        };
        Ok(Some(why.to_owned()))
    }

    fn writes(&mut self, by: &wire::Byline, owner: &wire::User) -> Answer<Option<bool>> {
        if by.user.is_some() && self.writers.iter().any(|login| login.trim().eq_ignore_ascii_case(by.login()))
        {
            return Ok(Some(true));
        }
        self.account.can_write(&path_of(self.place), Some(owner), by)
    }

    /// Those among the labelled issues, or the reason why it must wait for another.
    fn prerequisites(
        &mut self,
        listed: &wire::ListedIssue,
        numbers: &BTreeSet<u64>,
        urls: &BTreeMap<String, u64>,
    ) -> Answer<Result<BTreeSet<u64>, String>> {
        let waits_for = |what: &str| Ok(Err(format!("it depends on {what}")));
        let mut after = BTreeSet::new();
        for blocker in self.blockers(listed)?.iter().filter(|blocker| blocker.state != "closed") {
            match (urls.get(&blocker.html_url), Reference::read(&blocker.html_url, self.place)) {
                (Some(&number), _) => after.insert(number),
                (None, Some(other)) => return waits_for(&self.open_elsewhere(&other)),
                (None, None) => return waits_for("an issue that this login can't read"),
            };
        }
        let named = dependencies::named_in(listed.issue.body.as_deref().unwrap_or_default(), self.place);
        if named.len() > MOST_NAMED {
            return waits_for(&format!("more than {MOST_NAMED} issues"));
        }
        for other in named {
            if other.is_in(self.place) && numbers.contains(&other.number) {
                after.insert(other.number);
                continue;
            }
            let is_here = other.repo.host == self.place.host;
            match is_here.then(|| self.account.issue(&other.repo, other.number)) {
                Some(Ok(issue)) if issue.is_closed() => {}
                Some(Ok(_)) => return waits_for(&self.open_elsewhere(&other)),
                None | Some(Err(Fault::Missing | Fault::Forbidden)) => {
                    return waits_for(&format!("{}, which this login can't find", other.spelled(self.place)));
                }
                Some(Err(fault)) => return Err(fault),
            }
        }
        after.remove(&listed.number);
        Ok(Ok(after))
    }

    fn blockers(&mut self, listed: &wire::ListedIssue) -> Answer<Vec<Blocker>> {
        if listed.issue_dependencies_summary.as_ref().is_some_and(|counts| counts.total_blocked_by == 0) {
            return Ok(Vec::new());
        }
        let path = format!("{}/{}", self.path_of(listed), self.account.dialect.blockers_route());
        match self.account.rest.list_whole(&path) {
            // The forge has no such feature, or the repository has it switched off.
            Err(Fault::Missing) => Ok(Vec::new()),
            listed => listed,
        }
    }

    fn open_elsewhere(&self, other: &Reference) -> String {
        format!("{}, which is open and not in this import", other.spelled(self.place))
    }

    fn path_of(&self, listed: &wire::ListedIssue) -> String {
        format!("{}/issues/{}", path_of(self.place), listed.number)
    }
}

impl Backlog {
    /// Their jobs would start without the code that they need.
    fn leave_out_dependants(&mut self) {
        let mut unseen: Vec<u64> = self.left_out.keys().copied().collect();
        while let Some(missing) = unseen.pop() {
            for dependant in self.issues.extract_if(.., |issue| issue.after.contains(&missing)) {
                self.left_out
                    .insert(dependant.number, format!("it depends on #{missing}, which is left out"));
                unseen.push(dependant.number);
            }
        }
    }
}
