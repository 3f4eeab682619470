//! What of jobs waits for a person. A batch has a few items of each kind, and one more that stands for the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use dogwatch_api::{self as api, InboxKind, NextStep};
use dogwatch_core::{ActionKind, Batch, Job, JobId, JobReason, JobState, Jobs};

use super::views;

const KINDS: [(InboxKind, usize); 4] = [
    (InboxKind::JobNeedsYou, 50),
    (InboxKind::JobReady, 20),
    (InboxKind::JobProposed, 20),
    (InboxKind::JobWaiting, 1),
];
const EVIDENCE_LINES: usize = 12;
const LONGEST_DETAIL: usize = 2 << 10;
const LONGEST_LINE: usize = 300;

/// `of_sessions` has the items of the jobs' sessions. No cause is listed both for a job and for its session.
pub fn items(jobs: &Jobs, mut of_sessions: BTreeMap<JobId, Vec<api::InboxItem>>) -> Vec<api::InboxItem> {
    let mut items = Vec::new();
    for batch in jobs.batches() {
        let mut waiting = KINDS.map(|(kind, most)| (kind, most, Vec::new()));
        for job in jobs.of(batch.id) {
            let mut own = of_sessions.remove(&job.id).unwrap_or_default();
            own.retain(|item| !is_told_by_job(item));
            let kind = kind_of(jobs, job).filter(|_| own.is_empty() || !is_told_by_session(job));
            items.extend(own.into_iter().map(|item| api::InboxItem { job: Some(job.name.clone()), ..item }));
            if let Some((_, _, members)) = waiting.iter_mut().find(|it| Some(&it.0) == kind.as_ref()) {
                members.push(job);
            }
        }
        for (kind, most, members) in waiting {
            let (shown, rest) = members.split_at(members.len().min(most));
            items.extend(shown.iter().map(|job| item(jobs, job, kind.clone())));
            match items.last_mut().filter(|_| kind == InboxKind::JobWaiting && !rest.is_empty()) {
                // They mostly have one cause.
                Some(first) => {
                    first.detail +=
                        &format!("\nmore jobs of the batch {} wait too: {}", batch.name, rest.len())
                }
                None => items.extend(item_for_rest(batch, rest, kind)),
            }
        }
    }
    // Their batch can't be read.
    items.extend(of_sessions.into_values().flatten());
    items
}

fn kind_of(jobs: &Jobs, job: &Job) -> Option<InboxKind> {
    match job.status.state {
        JobState::NeedsYou => Some(InboxKind::JobNeedsYou),
        JobState::Ready => Some(InboxKind::JobReady),
        JobState::Held if job.is_proposal() => Some(InboxKind::JobProposed),
        _ => jobs.is_stranded(job).then_some(InboxKind::JobWaiting),
    }
}

/// The way on from these is a command for the job, and not for its session.
fn is_told_by_job(item: &api::InboxItem) -> bool {
    matches!(item.kind, InboxKind::Blocked | InboxKind::Budget)
}

fn is_told_by_session(job: &Job) -> bool {
    matches!(job.status.reason, Some(JobReason::Permission | JobReason::Question | JobReason::Session))
}

fn item(jobs: &Jobs, job: &Job, kind: InboxKind) -> api::InboxItem {
    let details = views::details(jobs, job);
    let lines = match kind {
        InboxKind::JobNeedsYou => evidence(&details),
        InboxKind::JobReady => [details.job.title.clone()].into_iter().chain(result(&details.job)).collect(),
        InboxKind::JobProposed => {
            vec![details.job.title.clone(), format!("proposed by {}", details.added_by)]
        }
        _ => vec![details.job.detail.clone()],
    };
    api::InboxItem {
        session: job.name.clone(),
        job: Some(job.name.clone()),
        kind,
        detail: lines.join("\n"),
        since: job.status.since,
        next: details.job.next,
        ..api::InboxItem::default()
    }
}

fn item_for_rest(batch: &Batch, rest: &[&Arc<Job>], kind: InboxKind) -> Option<api::InboxItem> {
    Some(api::InboxItem {
        session: batch.name.clone(),
        kind,
        detail: format!("and {} more in this batch", rest.len()),
        since: rest.iter().map(|job| job.status.since).max()?,
        next: NextStep::new(ActionKind::ListJobs.untargeted()),
        ..api::InboxItem::default()
    })
}

fn evidence(details: &api::JobDetails) -> Vec<String> {
    let job = &details.job;
    let quoted = match job.reason {
        Some(api::JobReason::CheckFailed | api::JobReason::BaseFailing) => details.log_tail.as_deref(),
        Some(api::JobReason::Objection | api::JobReason::NoVerdict) => {
            details.review.as_ref().map(|it| &*it.text)
        }
        _ => None,
    };
    let lines: Vec<&str> = quoted.unwrap_or_default().trim_end().lines().collect();
    let end = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter();
    let end = end.map(|line| format!("  {}", &line[..line.floor_char_boundary(LONGEST_LINE)]));
    let detail = &job.detail[..job.detail.floor_char_boundary(LONGEST_DETAIL)];
    let cause = job.reason.iter().map(|reason| format!("{reason}: {detail}"));
    cause.chain(end).chain(flags(job)).collect()
}

/// "2 files, +10 -3, check passed"
fn result(job: &api::Job) -> impl Iterator<Item = String> {
    let check = if job.check.result == api::CheckResult::Passed { ", check passed" } else { "" };
    let size = job.diff.map(|api::DiffStat { files, insertions, deletions }| {
        format!("{files} file{}, +{insertions} -{deletions}{check}", if files == 1 { "" } else { "s" })
    });
    size.into_iter().chain(flags(job))
}

fn flags(job: &api::Job) -> Option<String> {
    let words: Vec<&str> = job.flags.iter().map(api::JobFlag::as_str).collect();
    (!words.is_empty()).then(|| format!("flags: {}", words.join(", ")))
}
