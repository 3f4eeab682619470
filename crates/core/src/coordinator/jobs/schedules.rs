//! A schedule only adds jobs: one for a turn, and none while its last one is open.

use jiff::Timestamp;

use super::adding::{AddJobs, AddedJobs};
use super::names::Names;
use crate::coordinator::Operation;
use crate::coordinator::transaction::{Change, Halt, Transaction};
use crate::jobs::{ScheduleRecord, ScheduleTurn};

pub struct ReviewSchedule<'a> {
    pub name: &'a str,
    pub cron: &'a str,
    pub record: Option<ScheduleRecord>,
    /// The first time that `cron` gives after this one.
    pub next_after: &'a dyn Fn(Timestamp) -> Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScheduleNext {
    /// It stays so until a [`FireSchedule`] is committed.
    Due,
    At(Option<Timestamp>),
}

/// Ends a schedule's turn, in one commit with its job.
pub struct FireSchedule<'a> {
    pub name: &'a str,
    pub cron: &'a str,
    /// `None` if the job can't be added, and a person has been told.
    pub job: Option<AddJobs>,
}

impl Operation for ReviewSchedule<'_> {
    type Output = ScheduleNext;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<ScheduleNext, Halt> {
        match ScheduleTurn::of(self.record.as_ref(), self.cron, self.next_after, transaction.now) {
            ScheduleTurn::Wait(next) => return Ok(ScheduleNext::At(next)),
            ScheduleTurn::Due if !skip_for_open_job(transaction, self.name) => return Ok(ScheduleNext::Due),
            ScheduleTurn::Due | ScheduleTurn::Begin => end_turn(transaction, self.name, self.cron),
        }
        Ok(ScheduleNext::At((self.next_after)(transaction.now)))
    }
}

impl Operation for FireSchedule<'_> {
    type Output = Option<AddedJobs>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Option<AddedJobs>, Halt> {
        end_turn(transaction, self.name, self.cron);
        // A person may have taken up a cancelled one since the review.
        let Some(mut request) = self.job.clone().filter(|_| !skip_for_open_job(transaction, self.name))
        else {
            return Ok(None);
        };
        let mut names = Names::of(transaction.view.jobs());
        for job in &mut request.jobs {
            (job.name, job.source) =
                (Some(names.take_like(self.name)), Some(ScheduleRecord::source(self.name)));
        }
        request.decide(transaction).map(Some)
    }
}

/// Whether it has one, which the event log is then told.
fn skip_for_open_job(transaction: &mut Transaction<'_>, name: &str) -> bool {
    let source = Some(ScheduleRecord::source(name));
    let open = transaction.view.jobs().all().find(|job| job.source == source && !job.is_closed());
    if let Some(job) = open {
        let (last, state) = (&job.name, job.status.state);
        transaction.add(Change::Notice(format!(
            "the schedule {name} adds no job, since its last one, {last}, is still {state}"
        )));
    }
    open.is_some()
}

fn end_turn(transaction: &mut Transaction<'_>, name: &str, cron: &str) {
    let record =
        ScheduleRecord { name: name.to_owned(), cron: cron.to_owned(), handled_until: transaction.now };
    transaction.add(Change::Schedule(record));
}
