//! What happens next to a job, and what a person would type.

use crate::jobs::{AUTO_IS_OFF, Job, JobReason, JobStage, JobState, Jobs, NO_START, OUT_OF_TOKENS};
use crate::model::{ActionKind, Advice, SuggestedAction, advice};

impl Jobs {
    /// Why the job is in its state. The stored sentence names no other job, so that it needn't change with them.
    pub fn detail_of(&self, job: &Job) -> String {
        const SHOWN: usize = 3;
        let describe = |other: &Job| format!("{} ({})", other.name, other.status.state);
        match (job.status.state, job.status.reason) {
            (JobState::Waiting, Some(JobReason::After)) => {
                let open =
                    Vec::from_iter(job.prerequisites().map(|id| self.job(id)).filter(|it| !it.is_finished()));
                let more =
                    open.len().checked_sub(SHOWN).filter(|&more| more > 0).map(|more| format!("{more} more"));
                let shown = open.iter().take(SHOWN).map(|other| describe(other));
                format!("it waits for {}", Vec::from_iter(shown.chain(more)).join(", "))
            }
            (JobState::Waiting, Some(JobReason::BaseFailing)) if let Some(fixer) = self.fixer_for(job) => {
                format!("the check fails on the batch's base, so it waits for {}", describe(self.job(fixer)))
            }
            (JobState::Ready, _) if let Some(why) = &self.batch(job.id.batch).rebuild_failure => {
                format!("it is ready, but {why}")
            }
            _ => job.status.detail.clone(),
        }
    }

    fn cancelled_prerequisite(&self, job: &Job) -> Option<&Job> {
        job.prerequisites().map(|id| self.job(id).as_ref()).find(|other| other.stage == JobStage::Cancelled)
    }

    /// It waits for something that only a person can change, and that no other job's state tells them of.
    pub fn is_stranded(&self, job: &Job) -> bool {
        match job.status.reason.filter(|_| job.status.state == JobState::Waiting && !job.status.is_active) {
            Some(JobReason::Budget | JobReason::Time) => self.batch(job.id.batch).over_since.is_some(),
            Some(JobReason::After) => self.cancelled_prerequisite(job).is_some(),
            _ => job.status.detail == AUTO_IS_OFF,
        }
    }

    /// With the one command that is most likely to be wanted.
    pub fn next_for(&self, job: &Job) -> (Advice, Option<SuggestedAction>) {
        use ActionKind::*;
        let on = |kind: ActionKind| kind.on(&job.name);
        let then = |kind, words: &str| (advice![on(kind), words], Some(on(kind)));
        let or_revise = |kind, words: &str| {
            (advice![on(kind), words, "; ", on(ReviseJob), " sends it back"], Some(on(kind)))
        };
        let batch = self.batch(job.id.batch);
        let is_stuck = matches!(job.stage, JobStage::Stuck { .. });
        match (job.status.state, job.status.reason) {
            (JobState::Ready, _) if let Some(url) = &job.pull_request => {
                (format!("it is accepted once {url} is merged").into(), None)
            }
            (JobState::Ready, _) => {
                let advice = advice![on(DiffJob), " shows its changes, and ", on(AcceptJob), " merges them"];
                (advice, Some(on(if job.flags().is_empty() { AcceptJob } else { DiffJob })))
            }
            (JobState::Held, _) => then(ReleaseJob, " lets it start"),
            (JobState::Waiting, Some(JobReason::Budget)) => then(
                if batch.options.caps.cost.is_none() || job.status.detail == OUT_OF_TOKENS {
                    RaiseBatchTokens
                } else {
                    RaiseBatchCost
                },
                " raises the batch's budget",
            ),
            (JobState::Waiting, Some(JobReason::Time)) if !job.status.is_active => {
                then(RetryJob, " lets it go on all the same")
            }
            (JobState::Waiting, Some(JobReason::After))
                if let Some(other) = self.cancelled_prerequisite(job) =>
            {
                let retry = RetryJob.on(&other.name);
                (
                    advice![
                        retry.clone(),
                        " takes that up again; without it, this job can only be cancelled"
                    ],
                    Some(retry),
                )
            }
            (JobState::Waiting, _) if job.status.detail == AUTO_IS_OFF => {
                (advice![AutoOn.untargeted(), " lets it start"], Some(AutoOn.untargeted()))
            }
            (JobState::Waiting, Some(JobReason::After)) => ("it goes on once those are ready".into(), None),
            (JobState::Waiting, Some(JobReason::BaseFailing)) => (
                advice![
                    "it builds on that job once the check passes; ",
                    on(RetryJob),
                    " checks the base again, or with `--base` moves to your own fix"
                ],
                None,
            ),
            (JobState::Waiting, _) if job.status.is_active => ("it goes on by itself".into(), None),
            (JobState::Waiting, _) => (advice![ListJobs.untargeted(), " shows what holds the others"], None),
            (JobState::NeedsYou, Some(JobReason::BaseFailing)) => {
                let others =
                    "; `dogwatch job retry --all` takes `--base` with your own fix, or another `--check`";
                (advice![on(JobLog), " shows the check's output", others], Some(on(JobLog)))
            }
            (JobState::NeedsYou, Some(JobReason::CheckFailed)) => {
                or_revise(JobLog, " shows the check's output")
            }
            // Ready jobs have been merged with each other, so an accepted one has changed in the person's hands.
            (JobState::NeedsYou, Some(JobReason::Conflict)) if job.status.detail.starts_with(NO_START) => {
                let words = " ends it; add it to a new batch from a branch that has the accepted ones, and leave \
                             those out of `--after`";
                then(CancelJob, words)
            }
            (JobState::NeedsYou, Some(JobReason::Conflict)) => or_revise(RetryJob, " gives it more rounds"),
            (JobState::NeedsYou, Some(JobReason::NoChanges)) => {
                or_revise(AcceptJob, " agrees that nothing had to change")
            }
            (JobState::NeedsYou, Some(JobReason::Objection | JobReason::NoVerdict)) => {
                let advice =
                    advice![on(ShowJob), " has the review; then ", on(ReviseJob), " or ", on(AcceptJob)];
                (advice, Some(on(ShowJob)))
            }
            (JobState::NeedsYou, Some(JobReason::Budget)) if is_stuck => {
                let is_of_tokens = job.options.caps.tokens.is_some_and(|cap| job.usage().tokens() >= cap);
                then(if is_of_tokens { RaiseJobTokens } else { RaiseJobCost }, " raises its budget")
            }
            (JobState::NeedsYou, Some(JobReason::Blocked)) => then(ReviseJob, " answers it"),
            (JobState::NeedsYou, _) if let Some(session) = job.session_at_work() => {
                let why = Why.on(&session.name);
                (
                    advice![why.clone(), " says what its session needs; ", on(RetryJob), " starts it again"],
                    Some(why),
                )
            }
            (JobState::NeedsYou, _) => then(RetryJob, " tries again"),
            (JobState::Running | JobState::Checking | JobState::Reviewing, _) => {
                ("it goes on by itself".into(), None)
            }
            (JobState::Accepted, _) => ("nothing".into(), None),
            (JobState::Cancelled, _) => {
                (advice!["nothing, unless ", on(RetryJob), " takes it up again"], None)
            }
        }
    }
}
