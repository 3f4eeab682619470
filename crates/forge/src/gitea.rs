//! Gitea, and Forgejo, which has kept its API.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use dogwatch_core::{Check, Mergeability, Outcome, Pull};
use dogwatch_git::Location;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{Answer, Dialect, Fault, MOST_LOGS, Rest, wire};

/// Gitea says "not mergeable" while it is still finding out, so that must last before it is believed.
const TO_FIND_OUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Gitea {
    /// By URL: for which head and base it said so, and since when.
    unmergeable: HashMap<String, ([String; 2], Instant)>,
}

#[derive(Clone, Deserialize)]
struct Runs {
    workflow_runs: Option<Vec<Linked>>,
}

#[derive(Clone, Deserialize)]
struct Jobs {
    jobs: Option<Vec<Linked>>,
}

#[derive(Clone, Deserialize)]
struct Linked {
    id: u64,
    html_url: String,
}

#[derive(Clone, Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: wire::Comment,
    position: Option<u64>,
}

#[derive(Clone, Deserialize)]
struct IssueEvent {
    created_at: Option<jiff::Timestamp>,
    #[serde(rename = "type")]
    kind: String,
    /// For a label, "1" if it was added.
    #[serde(default)]
    body: String,
    label: Option<wire::Label>,
    user: Option<wire::User>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Protection {
    required_approvals: usize,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

impl Dialect for Gitea {
    fn recent_query(&self) -> &'static str {
        "state=all&sort=recentupdate&limit=30"
    }

    fn search(&self, rest: &mut Rest, repo: &str, _: &Location, _: &str) -> Answer<Vec<wire::Pull>> {
        rest.list(&format!("{repo}/pulls?state=open"))
    }

    fn merging(&mut self, pull: &wire::Pull) -> Mergeability {
        let earlier = self.unmergeable.remove(&pull.html_url);
        match pull.mergeable {
            Some(true) => Mergeability::Clean,
            // No draft is ever called mergeable.
            Some(false) if pull.is_open() && !pull.draft => {
                let ends = [pull.head.sha.clone(), pull.base.sha.clone()];
                let since =
                    earlier.filter(|(then, _)| *then == ends).map_or_else(Instant::now, |(_, since)| since);
                self.unmergeable.insert(pull.html_url.clone(), (ends, since));
                if since.elapsed() >= TO_FIND_OUT { Mergeability::Conflicting } else { Mergeability::Unknown }
            }
            Some(false) | None => Mergeability::Unknown,
        }
    }

    fn read_checks(&self, rest: &mut Rest, repo: &str, pull: &mut Pull) -> Answer<()> {
        let commit = &pull.head;
        let mut checks =
            rest.list_in(&format!("{repo}/commits/{commit}/status"), wire::Statuses::into_checks)?;
        let is_of_actions =
            |check: &&mut Check| check.outcome == Outcome::Failed && check.url.contains("/actions/runs/");
        // Gitea gives a job that was cancelled the status of one that failed.
        for check in checks.iter_mut().filter(is_of_actions).filter(|it| it.summary == "Has been cancelled") {
            check.outcome = Outcome::Void;
        }
        for check in checks.iter_mut().filter(is_of_actions).take(MOST_LOGS) {
            check.log = match job_at(&check.url, rest, repo, commit) {
                Ok(Some(job)) => rest.log_tail(&format!("{repo}/actions/jobs/{job}/logs"))?,
                Err(limit @ Fault::Limited(_)) => return Err(limit),
                // Only a repository's owner may list its runs.
                Ok(None) | Err(_) => match download_of(&check.url, repo) {
                    Some(path) => rest.public_log_tail(&path)?,
                    None => None,
                },
            };
        }
        pull.checks = checks;
        Ok(())
    }

    fn line_comments(
        &self,
        rest: &mut Rest,
        pull: &str,
        reviews: &[wire::Review],
    ) -> Answer<Vec<wire::Comment>> {
        let mut all = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0 && review.state != "PENDING") {
            let path = format!("{pull}/reviews/{}/comments", review.id);
            let key = format!("{path} {}", review.comments_count);
            let comments: Vec<LineComment> = rest.remembered(&key, Duration::MAX, |rest| rest.get(&path))?;
            all.extend(comments.into_iter().map(|LineComment { mut comment, position }| {
                comment.by.official = review.by.official && review.by.login() == comment.by.login();
                wire::Comment { line: position.filter(|&line| line > 0), ..comment }
            }));
        }
        Ok(all)
    }

    fn is_held_by_rules(
        &self,
        rest: &mut Rest,
        repo: &str,
        pull: &Pull,
        reviews: &[wire::Review],
    ) -> Answer<bool> {
        let base = utf8_percent_encode(&pull.base, NON_ALPHANUMERIC);
        let rules: Protection = match rest.get(&format!("{repo}/branches/{base}")) {
            Err(Fault::Forbidden | Fault::Missing) => return Ok(true),
            read => read?,
        };
        let approves = |it: &&wire::Review| it.state == "APPROVED" && it.by.official && !it.dismissed;
        let approvers: BTreeSet<_> = reviews.iter().filter(approves).map(|it| it.by.login()).collect();
        let has_run = |pattern: &String| pull.checks.iter().any(|check| fits(&check.name, pattern));
        let lacks_checks =
            pull.checks.is_empty() || !rules.status_check_contexts.iter().flatten().all(has_run);
        Ok(approvers.len() < rules.required_approvals || (rules.enable_status_check && lacks_checks))
    }

    /// Those who can be assigned are those who can write, but in an organisation its readers too.
    fn seems_to_write(
        &self,
        rest: &mut Rest,
        owner: Option<&wire::User>,
        repo: &str,
        by: &wire::Byline,
    ) -> Answer<Option<bool>> {
        let Some(owner) = owner.map(|owner| &owner.login).filter(|_| !by.official) else {
            return Ok(Some(by.official));
        };
        let key = format!("{repo} writers");
        let writers: Vec<wire::User> = rest.remembered(&key, super::account::TRUST_LASTS, |rest| {
            let assignees: Vec<wire::User> = match rest.get(&format!("{repo}/assignees")) {
                Err(Fault::Forbidden | Fault::Unauthorized | Fault::Missing) => Vec::new(),
                listed => listed?,
            };
            // An organisation is never among them.
            Ok(if assignees.iter().any(|user| user.login == *owner) { assignees } else { Vec::new() })
        })?;
        let is_writer = by.login() == owner || writers.iter().any(|writer| writer.login == by.login());
        Ok((is_writer || !writers.is_empty()).then_some(is_writer))
    }

    fn labeller(&self, rest: &mut Rest, issue: &str, label: &str) -> Answer<Option<wire::Labeller>> {
        let events: Vec<IssueEvent> = rest.list_whole(&format!("{issue}/timeline"))?;
        let adds_it = |event: &IssueEvent| {
            event.kind == "label" && event.body == "1" && event.label.as_ref().is_some_and(|it| it.is(label))
        };
        let user = events.iter().rfind(|event| adds_it(event)).and_then(|event| event.user.clone());
        let acts = events.iter().filter_map(|event| event.user.as_ref().zip(event.created_at));
        Ok(user.map(|user| wire::Labeller::among(user, acts)))
    }

    fn blockers_route(&self) -> &'static str {
        "dependencies"
    }
}

/// A pattern is a glob, and is judged by its plain start.
fn fits(name: &str, pattern: &str) -> bool {
    pattern
        .split_once(['*', '?', '[', '{', '\\'])
        .map_or(name == pattern, |(start, _)| name.starts_with(start))
}

/// Whoever set the status chose its link, so only the numbers are taken from it.
fn download_of(page: &str, repo: &str) -> Option<String> {
    let (run, job) = page.split_once("/actions/runs/")?.1.split_once("/jobs/")?;
    let (run, job): (u64, u64) = (run.parse().ok()?, job.parse().ok()?);
    Some(format!("{}/actions/runs/{run}/jobs/{job}/logs", repo.strip_prefix("/repos")?))
}

/// A status links to its job's page, by numbers that the API doesn't take.
fn job_at(page: &str, rest: &mut Rest, repo: &str, commit: &str) -> Answer<Option<u64>> {
    let place = |url: &str| url.split_once("/actions/runs/").map(|(_, place)| format!("{place}/"));
    let Some(wanted) = place(page) else { return Ok(None) };
    rest.remembered(&format!("{repo} {commit} {wanted}"), Duration::MAX, |rest| {
        let path = format!("{repo}/actions/runs?head_sha={commit}");
        let runs = rest.list_in(&path, |page: Runs| page.workflow_runs.unwrap_or_default())?;
        let holds_it = |run: &&Linked| place(&run.html_url).is_some_and(|start| wanted.starts_with(&start));
        let Some(run) = runs.iter().find(holds_it) else { return Ok(None) };
        let path = format!("{repo}/actions/runs/{}/jobs", run.id);
        let jobs = rest.list_in(&path, |page: Jobs| page.jobs.unwrap_or_default())?;
        Ok(jobs.iter().find(|job| place(&job.html_url).as_ref() == Some(&wanted)).map(|job| job.id))
    })
}
