//! Leaving the jobs at rest out of a step, so that its cost doesn't grow with the backlog.
//!
//! Those jobs depend only on their own sessions, their prerequisites, their base's check, the time and the `Outlook`.
//! A step that finds any of these changed is thrown away, and taken again with every job in view.

use jiff::Timestamp;

use super::admission::{Conditions, Gate};
use super::base;
use super::step::Step;
use crate::jobs::{Commit, Job};
use crate::model::{Mutation, broken};

/// Under what the jobs at rest were last judged. It holds until another operation changes a job or a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlook {
    conditions: Conditions,
    from: Timestamp,
    pub(super) until: Option<Timestamp>,
}

impl Outlook {
    /// `None` if the next step has to look at every job.
    pub(super) fn after(step: &Step, gate: Gate) -> Option<Self> {
        let (from, until) = (step.now, step.wake_at);
        (!awaits_room(step, &gate)).then_some(Self { conditions: gate.conditions, from, until })
    }

    pub(super) fn covers(&self, now: Timestamp) -> bool {
        self.from <= now && self.until.is_none_or(|until| now < until)
    }

    /// Whether a step over the busy jobs has done just what one over all would have.
    pub(super) fn holds_after(&self, step: &Step, gate: &Gate) -> bool {
        let before = step.transaction.view.jobs();
        (gate.conditions == self.conditions || broken(Mutation::KeepOldOutlook))
            && !gate.has_admitted
            && gate.crowded_out.is_empty()
            && step.jobs.busy().all(|job| to_dependants(job) == to_dependants(before.job(job.id)))
            && step.jobs.batches().all(|batch| batch.base_checks == before.batch(batch.id).base_checks)
    }
}

/// A job waits for room for its agent or for its base's check, which any other job can free.
fn awaits_room(step: &Step, gate: &Gate) -> bool {
    !gate.crowded_out.is_empty()
        || step.jobs.batches().any(|it| !it.is_replaced && base::untried(step, it).is_some())
}

/// All that a job at rest reads of its prerequisites, and of the job that is to mend its base.
fn to_dependants(job: &Job) -> Option<(Option<&Commit>, bool)> {
    job.is_finished().then(|| (job.commit(), job.has_passed()))
}
