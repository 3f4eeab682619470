//! Jobs and batches as the API shows them.

use std::collections::BTreeMap;

use dogwatch_api::{self as api, NextStep};
use dogwatch_core::{
    BaseCheck, Batch, CheckEnd, CheckRecord, Cost, DiffStat, Job, JobPolicy, JobReason, Jobs, Usage,
};

pub fn job(jobs: &Jobs, job: &Job) -> api::Job {
    let (batch, (next, action)) = (jobs.batch(job.id.batch), jobs.next_for(job));
    let first_agent = || job.options.agents.first().map(|agent| agent.name.clone()).unwrap_or_default();
    let diff = |DiffStat { files, insertions, deletions }| api::DiffStat { files, insertions, deletions };
    let exit_code =
        |record: &CheckRecord| if let CheckEnd::Exited(code) = record.end { Some(code) } else { None };
    api::Job {
        name: job.name.clone(),
        batch: batch.name.clone(),
        state: job.status.state.into(),
        reason: job.status.reason.map(Into::into),
        detail: jobs.detail_of(job),
        since: job.status.since,
        title: job.title().to_owned(),
        after: job.prerequisites().map(|id| jobs.job(id).name.clone()).collect(),
        priority: job.options.priority,
        agent: job.session.as_ref().map_or_else(first_agent, |session| session.agent.clone()),
        session: job.session.as_ref().map(|session| session.name.clone()),
        repository: batch.repository.clone(),
        branch: job.branch(),
        batch_branch: batch.branch(),
        base_commit: job
            .base_commit()
            .or(Some(&batch.base).filter(|_| job.after.is_empty()))
            .map(ToString::to_string),
        commit: job.commit().map(ToString::to_string),
        diff: job.snapshot.as_ref().map(|snapshot| diff(snapshot.diff)),
        rounds: job.rounds,
        check: api::JobCheck {
            result: job.check_result().into(),
            command: job
                .check
                .as_ref()
                .map(|record| record.command.clone())
                .or_else(|| job.options.check.clone()),
            commit: job.check.as_ref().map(|record| record.commit.to_string()),
            exit_code: job.check.as_ref().and_then(exit_code),
        },
        flags: job.flags().into_iter().map(Into::into).collect(),
        usage: usage(job.usage()),
        pull_request: job.pull_request.clone(),
        next: NextStep::new(next),
        action: action.map(Into::into),
        stale: false,
    }
}

/// Its own last check, or the base's while that is why it waits.
pub fn last_check<'j>(jobs: &'j Jobs, job: &'j Job) -> Option<&'j CheckRecord> {
    let is_about_base = job.fixes_base || job.status.reason == Some(JobReason::BaseFailing);
    job.check.as_ref().or(match jobs.base_check_of(job) {
        Some(BaseCheck::Failed { record, .. }) if is_about_base => Some(record),
        _ => None,
    })
}

pub fn details(jobs: &Jobs, of: &Job) -> api::JobDetails {
    let (snapshot, caps) = (of.snapshot.as_ref(), of.options.caps);
    api::JobDetails {
        job: job(jobs, of),
        text: Vec::from_iter([&*of.text].into_iter().chain(of.revisions.iter().map(String::as_str)))
            .join("\n\nRevised: "),
        source: of.source.clone(),
        added_by: of.added_by.clone(),
        worktree: of.worktree.clone(),
        files: snapshot.map(|it| it.files.clone()).unwrap_or_default(),
        changed_tests: snapshot.map(|it| it.changed_tests.clone()).unwrap_or_default(),
        changed_check: snapshot.map(|it| it.changed_check.clone()).unwrap_or_default(),
        log_tail: last_check(jobs, of).map(|record| record.log_tail.clone()),
        review: of.review.as_ref().map(|review| api::JobReview {
            agent: review.agent.clone(),
            commit: review.commit.to_string(),
            approved: review.is_approved,
            text: review.text.clone(),
        }),
        caps: api::Caps {
            max_tokens: caps.tokens,
            max_cost_usd: caps.cost.map(Cost::dollars),
            max_memory: caps.memory,
        },
    }
}

pub fn batch(jobs: &Jobs, batch: &Batch, policy: &JobPolicy) -> api::Batch {
    let mut counts = BTreeMap::new();
    jobs.of(batch.id).for_each(|job| *counts.entry(job.status.state).or_default() += 1);
    api::Batch {
        name: batch.name.clone(),
        repository: batch.repository.clone(),
        branch: batch.branch(),
        base_commit: batch.base.to_string(),
        target: batch.target.clone(),
        parallel: batch.options.parallel.unwrap_or(policy.parallel),
        max_tokens: batch.options.caps.tokens,
        max_cost_usd: batch.options.caps.cost.map(Cost::dollars),
        stop_at: batch.options.stop_at,
        usage: usage(jobs.usage_of(batch.id)),
        jobs: counts.into_iter().map(|(state, count)| (state.to_string(), count)).collect(),
        over: !jobs.of(batch.id).any(|job| job.status.is_active),
    }
}

fn usage(Usage { input_tokens, output_tokens, cost }: Usage) -> api::Usage {
    api::Usage { input_tokens, output_tokens, cost_usd: cost.map(Cost::dollars), cost_is_partial: false }
}
