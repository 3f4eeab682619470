//! The merge queue. It tests a commit of its own, and a pull request that it drops stays green.

use std::time::Duration;

use dogwatch_core::{Check, Mergeability, Outcome, Pull};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Answer, Rest, actions, checks, if_shown, wire};

const QUEUE_BOT: &str = "github-merge-queue[bot]";
/// A merge also takes a pull request out of the queue, and may show a moment later.
const FOR_THE_MERGE: SignedDuration = SignedDuration::from_mins(1);
const UNEXPLAINED: &str = "The merge queue dropped this pull request, and no job of Actions failed there. A check of \
                           another service may have failed or never reported, or it may conflict with a pull request \
                           ahead of it. Its timeline gives the reason.";

#[derive(Clone, Deserialize)]
struct Event {
    event: Option<String>,
    created_at: Option<Timestamp>,
    actor: Option<wire::User>,
}

/// The pull request's last time in the queue.
struct Stay {
    attempt: usize,
    since: Timestamp,
    /// When it left unmerged, and whether that was the queue's own doing.
    end: Option<(Timestamp, bool)>,
}

/// A pending one while it is queued, and then the failures there, until its next push or its next try.
pub fn checks(
    rest: &mut Rest,
    repo: &str,
    pull: &mut Pull,
    pushed_at: Option<Timestamp>,
) -> Answer<Vec<Check>> {
    let timeline = if_shown(rest.list(&format!("{repo}/issues/{}/timeline", pull.number)))?;
    let Some(Stay { attempt, since, end }) = last_stay(&timeline) else { return Ok(Vec::new()) };
    // A check is told of once for each commit, by its name.
    let label =
        if attempt == 1 { "merge queue".to_owned() } else { format!("merge queue, attempt {attempt}") };
    let of_queue = |outcome, summary: &str| {
        vec![Check {
            name: label.clone(),
            outcome,
            summary: summary.to_owned(),
            url: pull.url.clone(),
            log: None,
        }]
    };
    let Some((until, was_dropped)) = end else { return Ok(of_queue(Outcome::Pending, "")) };
    // The timeline places a commit by when it was made, which may be long before its push.
    if pushed_at.is_some_and(|at| at > until) {
        return Ok(Vec::new());
    }
    let branch = format!("gh-readonly-queue/{}/pr-{}-", pull.base, pull.number);
    let mut tested = match tested_commit(rest, repo, &branch, since, until)? {
        Some(commit) => {
            let workflows = actions::runs_of(rest, repo, &commit)?;
            checks::of(rest, repo, &commit, &workflows, &mut pull.gap)?
        }
        None => Vec::new(),
    };
    let was_cancelled = tested.iter().any(|check| check.outcome == Outcome::Void);
    tested.retain(|check| check.outcome == Outcome::Failed);
    if tested.is_empty() && was_dropped && !was_cancelled && pull.merging != Mergeability::Conflicting {
        let is_certain = Timestamp::now().duration_since(until) >= FOR_THE_MERGE;
        return Ok(if is_certain {
            of_queue(Outcome::Failed, UNEXPLAINED)
        } else {
            of_queue(Outcome::Pending, "")
        });
    }
    for check in &mut tested {
        check.name = format!("{} ({label})", check.name);
        check.summary = format!(
            "This ran on the pull request together with its newest base and those ahead of it in the queue, which it \
             has now left.\n{}",
            check.summary
        );
    }
    Ok(tested)
}

fn last_stay(timeline: &[Event]) -> Option<Stay> {
    let (mut stay, mut attempt) = (None, 0);
    for Event { event, created_at, actor } in timeline {
        match (event.as_deref(), *created_at, &mut stay) {
            (Some("added_to_merge_queue"), Some(since), _) => {
                attempt += 1;
                stay = Some(Stay { attempt, since, end: None });
            }
            (Some("removed_from_merge_queue"), Some(at), Some(Stay { end, .. })) => {
                *end = Some((at, actor.as_ref().is_some_and(|actor| actor.login == QUEUE_BOT)));
            }
            // Since the pull request was read, which will soon say so too.
            (Some("merged"), _, Some(Stay { end, .. })) => {
                *end = None;
                break;
            }
            (Some("committed" | "head_ref_force_pushed" | "base_ref_changed" | "reopened"), ..) => {
                stay = None
            }
            _ => {}
        }
    }
    stay
}

/// The queue makes a new one whenever a pull request ahead leaves, so only the last counts.
fn tested_commit(
    rest: &mut Rest,
    repo: &str,
    branch: &str,
    since: Timestamp,
    until: Timestamp,
) -> Answer<Option<String>> {
    let query = format!("event=merge_group&created={since}..{until}");
    rest.remembered(&format!("{repo} {branch} {query}"), Duration::MAX, |rest| {
        let runs = actions::runs(rest, repo, &query)?.into_iter();
        let ours = runs.filter(|run| run.head_branch.as_ref().is_some_and(|it| it.starts_with(branch)));
        Ok(ours.max_by_key(|run| run.id).map(|run| run.head_sha).filter(|commit| wire::is_commit(commit)))
    })
}
