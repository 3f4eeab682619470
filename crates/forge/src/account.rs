//! One login at one forge: finding a branch's pull request, and reading all of it.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use dogwatch_config::{ForgeKind, PullRequests};
use dogwatch_core::{Comment, Mergeability, Pull, PullState, Review};
use dogwatch_git::Location;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::gitea::Gitea;
use super::github::Github;
use super::session::Target;
use super::{Answer, Dialect, Fault, Rest, Site, path_of, wire};

/// How long an answer about somebody's access is cached.
pub const TRUST_LASTS: Duration = Duration::from_mins(10);
const BETWEEN_SEARCHES: Duration = Duration::from_mins(10);
const UNVOUCHED: &str = "a review or comment is left out, since the forge won't tell this login whether its author can \
                         write; list those who can in pull_requests.writers";

pub struct Account {
    pub rest: Rest,
    pub dialect: Box<dyn Dialect>,
    /// For this round: one list serves all branches of a repository.
    recent: HashMap<String, Vec<wire::Pull>>,
}

/// A pull request's repository, as a path, and its number.
pub type Address = (String, u64);

impl Account {
    pub fn new(site: &Site) -> Self {
        let dialect: Box<dyn Dialect> = match site.settings.kind {
            ForgeKind::Github => Box::new(Github),
            ForgeKind::Gitea | ForgeKind::Forgejo => Box::<Gitea>::default(),
        };
        Self { rest: Rest::new(site.clone()), dialect, recent: HashMap::new() }
    }

    pub fn issue(&mut self, repo: &Location, number: u64) -> Answer<wire::Issue> {
        self.rest.get(&format!("{}/issues/{number}", path_of(repo)))
    }

    pub fn end_round(&mut self) {
        self.recent.clear();
        self.rest.sweep();
    }

    /// The one that is `known` for as long as it is open, and then any newer one.
    pub fn pull_of(
        &mut self,
        target: &Target,
        known: Option<Address>,
        listed: &PullRequests,
    ) -> Answer<Option<Pull>> {
        let mut current = match known.map(|address| self.fetch(address)).transpose() {
            Err(Fault::Missing) => None,
            fetched => fetched?,
        };
        if !current.as_ref().is_some_and(|(_, pull)| pull.is_open())
            && let Some((repo, found)) = self.find(target)?
            && current.as_ref().is_none_or(|(_, old)| found.is_open() || found.created_at > old.created_at)
        {
            current = Some(self.fetch((repo, found.number))?);
        }
        current.map(|(repo, pull)| self.read(&repo, &pull, listed)).transpose()
    }

    fn fetch(&mut self, (repo, number): Address) -> Answer<(String, wire::Pull)> {
        self.rest.get(&format!("{repo}/pulls/{number}")).map(|pull| (repo, pull))
    }

    fn find(&mut self, target: &Target) -> Answer<Option<(String, wire::Pull)>> {
        let Target { head, branch, bases, .. } = target;
        let mut found = Vec::new();
        for (base, repo) in bases.iter().map(|base| (base, path_of(base))) {
            let is_it = |pull: &wire::Pull| pull.is_for(base, head, branch);
            if !self.recent.contains_key(&repo) {
                let listed = self.rest.get(&format!("{repo}/pulls?{}", self.dialect.recent_query()))?;
                self.recent.insert(repo.clone(), listed);
            }
            let mut pulls: Vec<_> = self.recent[&repo].iter().filter(|pull| is_it(pull)).cloned().collect();
            if pulls.is_empty() {
                let key = format!("{repo} {} {branch}", head.owner);
                pulls = self.rest.remembered(&key, BETWEEN_SEARCHES, |rest| {
                    Ok(self.dialect.search(rest, &repo, head, branch)?.into_iter().filter(is_it).collect())
                })?;
            }
            found.extend(pulls.into_iter().map(|pull| (repo.clone(), pull)));
        }
        Ok(found.into_iter().max_by_key(|(_, pull)| (pull.is_open(), pull.created_at, pull.number)))
    }

    fn read(&mut self, repo: &str, pull: &wire::Pull, listed: &PullRequests) -> Answer<Pull> {
        let wire::Pull { number, html_url: url, head, .. } = pull;
        if !wire::is_link(url) || !wire::is_commit(&head.sha) {
            return Err(Fault::Garbled(format!(
                "pull request #{number} has a URL or a commit that can't be one"
            )));
        }
        let mut read = Pull {
            number: *number,
            url: url.clone(),
            opened_at: pull.created_at,
            ended_at: pull.merged_at.or(pull.closed_at).filter(|_| !pull.is_open()),
            head: head.sha.clone(),
            base: pull.base.branch.clone(),
            life: match pull.merged_at {
                _ if pull.is_open() && pull.draft => PullState::Draft,
                _ if pull.is_open() => PullState::Open,
                Some(_) => PullState::Merged,
                None => PullState::Closed,
            },
            merging: Mergeability::Unknown,
            review: Review::None,
            checks: Vec::new(),
            comments: Vec::new(),
            gap: None,
        };
        let merging = self.dialect.merging(pull);
        if pull.is_open() {
            let reviews: Vec<wire::Review> = self.rest.list(&format!("{repo}/pulls/{number}/reviews"))?;
            let comments = self.comments(repo, *number, &reviews)?;
            let is_in = |logins: &[String], by: &wire::Byline| {
                logins.iter().any(|login| login.trim().eq_ignore_ascii_case(by.login()))
            };
            let owner = pull.base.repo.as_ref().map(|repo| &repo.owner);
            let mut writes = |by: &wire::Byline| {
                let answer =
                    if is_in(&listed.writers, by) { Some(true) } else { self.can_write(repo, owner, by)? };
                read.gap = read.gap.take().or_else(|| answer.is_none().then(|| UNVOUCHED.to_owned()));
                Ok(answer)
            };
            read.review = verdict(&reviews, |by| Ok(writes(by)? == Some(true)))?;
            // By somebody who may be able to write.
            let is_opposed =
                verdict(&reviews, |by| Ok(writes(by)? != Some(false)))? == Review::ChangesRequested;
            for (by, comment) in comments {
                if !comment.text.trim().is_empty() && (is_in(&listed.bots, &by) || writes(&by)? == Some(true))
                {
                    read.comments.push(comment);
                }
            }
            read.comments.sort_by_key(|comment| comment.at);
            read.merging = merging;
            self.dialect.read_checks(&mut self.rest, repo, &mut read)?;
            if merging == Mergeability::Clean
                && (is_opposed || self.dialect.is_held_by_rules(&mut self.rest, repo, &read, &reviews)?)
            {
                read.merging = Mergeability::Blocked;
            }
        }
        Ok(read)
    }

    fn comments(
        &mut self,
        repo: &str,
        number: u64,
        reviews: &[wire::Review],
    ) -> Answer<Vec<(wire::Byline, Comment)>> {
        let mut all = Vec::new();
        let mut add = |by: &wire::Byline, id, place, text, at| {
            all.push((by.clone(), Comment { id, author: by.login().to_owned(), place, text, at }));
        };
        for review in reviews.iter().filter(|review| !review.dismissed) {
            let body = review.body.as_deref().unwrap_or_default();
            // An approval asks for nothing, so its text isn't sent to the agent.
            let text = match review.state.as_str() {
                "CHANGES_REQUESTED" | "REQUEST_CHANGES" => format!("Changes are requested. {body}"),
                "COMMENTED" | "COMMENT" => body.to_owned(),
                _ => continue,
            };
            if let Some(at) = review.submitted_at {
                add(&review.by, format!("review-{}", review.id), None, text, at);
            }
        }
        for comment in
            self.dialect.line_comments(&mut self.rest, &format!("{repo}/pulls/{number}"), reviews)?
        {
            // Its author's own login sees a comment while it is still a draft, with the time of drafting.
            let review = reviews.iter().find(|review| Some(review.id) == comment.pull_request_review_id);
            let is_out = review.map_or(comment.pull_request_review_id.is_none(), |it| it.state != "PENDING");
            let at =
                review.and_then(|review| review.submitted_at).unwrap_or_default().max(comment.created_at);
            let line = comment.line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = comment.path.map(|path| path + &line);
            if is_out {
                add(&comment.by, format!("line-{}", comment.id), place, comment.body.unwrap_or_default(), at);
            }
        }
        for comment in self.rest.list::<wire::Comment>(&format!("{repo}/issues/{number}/comments"))? {
            let text = comment.body.unwrap_or_default();
            add(&comment.by, format!("comment-{}", comment.id), None, text, comment.created_at);
        }
        Ok(all)
    }

    /// `None` if they might have write access, and the forge won't say.
    pub fn can_write(
        &mut self,
        repo: &str,
        owner: Option<&wire::User>,
        by: &wire::Byline,
    ) -> Answer<Option<bool>> {
        if by.user.is_none() {
            return Ok(Some(false));
        }
        let path =
            format!("{repo}/collaborators/{}/permission", utf8_percent_encode(by.login(), NON_ALPHANUMERIC));
        let answer =
            self.rest.remembered(&path, TRUST_LASTS, |rest| match rest.get::<wire::Permission>(&path) {
                Ok(its) => Ok(Some(["write", "admin", "owner"].contains(&its.permission.as_str()))),
                Err(Fault::Forbidden | Fault::Unauthorized | Fault::Missing) => Ok(None),
                Err(fault) => Err(fault),
            })?;
        match answer {
            Some(_) => Ok(answer),
            None => self.dialect.seems_to_write(&mut self.rest, owner, repo, by),
        }
    }
}

/// Each reviewer's last approval or request for changes counts, and a comment doesn't replace it.
fn verdict(
    reviews: &[wire::Review],
    mut writes: impl FnMut(&wire::Byline) -> Answer<bool>,
) -> Answer<Review> {
    let mut words = BTreeMap::new();
    for review in reviews {
        let word = match review.state.as_str() {
            "DISMISSED" => Review::None,
            _ if review.dismissed => Review::None,
            "APPROVED" => Review::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Review::ChangesRequested,
            _ => continue,
        };
        if writes(&review.by)? {
            words.insert(review.by.login(), word);
        }
    }
    let mut by_weight = [Review::ChangesRequested, Review::Approved].into_iter();
    Ok(by_weight.find(|word| words.values().any(|said| said == word)).unwrap_or(Review::None))
}
