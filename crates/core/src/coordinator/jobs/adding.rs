//! Adding jobs, all or none.

use std::path::PathBuf;

use jiff::Timestamp;

use super::admission::Gate;
use super::advance::advance;
use super::dependencies::{Link, check_reach};
use super::names::{self, Names};
use super::step::Step;
use super::{budget, status};
use crate::coordinator::Operation;
use crate::coordinator::caps::CapsChange;
use crate::coordinator::creation::check_stop_time;
use crate::coordinator::messages::check_text;
use crate::coordinator::rejection::Rejection;
use crate::coordinator::transaction::{Halt, Transaction};
use crate::jobs::{BatchId, BatchOptions, Commit, Job, JobId, JobOptions, JobRefusal, Jobs, MOST_JOBS};
use crate::model::Actor;
use crate::session::Power;

const MOST_PARALLEL: u32 = 100;
const LONGEST_CHECK: usize = 4 << 10;
/// A first prompt has room for the text and for all that is said around it.
const LONGEST_JOB: usize = 256 << 10;

#[derive(Clone)]
pub struct AddJobs {
    pub actor: Actor,
    pub jobs: Vec<NewJob>,
    /// The main checkout.
    pub repository: PathBuf,
    /// For a new batch.
    pub base: Commit,
    pub is_base_named: bool,
    pub target: Option<String>,
    pub batch: Option<String>,
    pub for_batch: BatchChange,
    pub options: JobOptions,
    pub is_held: bool,
    /// A job that the repository has had is left out, and a name that is taken gets a number.
    pub is_import: bool,
    pub is_dry_run: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewJob {
    pub text: String,
    pub name: Option<String>,
    pub after: Vec<String>,
    /// Prerequisites that are ticked. One that is a finished job is kept, since the base may lack its code.
    pub after_ticked: Vec<String>,
    pub is_after_previous: bool,
    pub priority: Option<i32>,
    pub source: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// `None` leaves a setting as it is, and zero lifts a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BatchChange {
    pub parallel: Option<u32>,
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
    pub stop_at: Option<Timestamp>,
}

#[derive(Debug)]
pub struct AddedJobs {
    pub added: Vec<JobId>,
    pub known: Vec<JobId>,
    pub notices: Vec<String>,
    /// With the new jobs, after a dry run too.
    pub table: Jobs,
}

impl BatchChange {
    pub(super) fn applied_to(
        self,
        mut options: BatchOptions,
        now: Timestamp,
    ) -> Result<BatchOptions, Rejection> {
        check_stop_time(self.stop_at, now)?;
        if self.parallel.is_some_and(|parallel| !(1..=MOST_PARALLEL).contains(&parallel)) {
            return Err(JobRefusal::BadParallel(MOST_PARALLEL).into());
        }
        options.caps = budget::changed(
            options.caps,
            CapsChange { tokens: self.tokens, dollars: self.dollars, memory: None },
        )?;
        (options.parallel, options.stop_at) =
            (self.parallel.or(options.parallel), self.stop_at.or(options.stop_at));
        Ok(options)
    }
}

pub(super) fn check_command(command: Option<&str>) -> Result<(), JobRefusal> {
    match command.is_some_and(|it| it.trim().is_empty() || it.len() > LONGEST_CHECK || it.contains('\0')) {
        true => Err(JobRefusal::BadCheck(LONGEST_CHECK)),
        false => Ok(()),
    }
}

impl Operation for AddJobs {
    type Output = AddedJobs;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<AddedJobs, Halt> {
        self.actor.may(Power::ProposeJob, None)?;
        if self.for_batch != BatchChange::default() || self.jobs.iter().any(|job| job.source.is_some()) {
            self.actor.may(Power::ManageJobs, None)?;
        }
        self.check()?;
        let mut step = Step::new(transaction);
        let known = self.known(&step.jobs);
        let links = self.links(&step.jobs, &known)?;
        let (mut added, mut notices) = (Vec::new(), self.notices_of_known(&step.jobs, &known));
        let joined = self.batch_to_join(&step.jobs, &links, &known, &mut notices)?;
        if known.iter().any(Option::is_none) || joined.is_some() {
            let batch = joined.unwrap_or_else(|| self.open_batch(&mut step, &mut notices));
            let options = self.for_batch.applied_to(step.jobs.batch(batch).options, step.now)?;
            if options
                .stop_at
                .zip(self.options.not_before)
                .is_some_and(|(stop, start)| step.now < stop && stop <= start)
            {
                return Err(JobRefusal::StartsAfterStop.into());
            }
            step.jobs.batch_mut(batch).options = options;
            added = self.add(&mut step, batch, &known, &links)?;
            budget::check_enforceable(&step.jobs, batch)?;
        }
        let table = if self.is_dry_run {
            let mut gate = Gate::new(&mut step);
            status::update(&mut step, &mut gate);
            step.jobs
        } else {
            advance(&mut step)?;
            step.finish()
        };
        if let Some(&first) = added
            .first()
            .filter(|id| budget::is_spent(table.batch(id.batch).options.caps, table.usage_of(id.batch)))
        {
            notices.push(format!(
                "the batch {} has used up its budget, so nothing starts until `dogwatch job retry {} --batch-tokens MORE` \
                 (or --batch-cost) raises it",
                table.batch(first.batch).name,
                table.job(first).name
            ));
        }
        Ok(AddedJobs { added, known: known.into_iter().flatten().collect(), notices, table })
    }
}

pub(super) fn at_line(job: &NewJob, why: impl Into<Rejection>) -> Rejection {
    match (job.line, why.into()) {
        (Some(line), why) => JobRefusal::AtLine(line, why.to_string()).into(),
        (None, why) => why,
    }
}

impl AddJobs {
    fn check(&self) -> Result<(), Rejection> {
        match self.jobs.len() {
            0 => return Err(JobRefusal::NoneGiven.into()),
            1..=MOST_JOBS => {}
            count => return Err(JobRefusal::TooMany { limit: MOST_JOBS, count }.into()),
        }
        check_command(self.options.check.as_deref())?;
        self.batch.as_deref().map_or(Ok(()), names::check)?;
        for job in &self.jobs {
            if job.text.len() > LONGEST_JOB {
                return Err(at_line(job, Rejection::TextTooLong { limit: LONGEST_JOB }));
            }
            let named = job.name.as_deref().map_or(Ok(()), names::check);
            check_text(&job.text).and(named).map_err(|why| at_line(job, why))?;
        }
        Ok(())
    }

    fn add(
        &self,
        step: &mut Step,
        batch: BatchId,
        known: &[Option<JobId>],
        links: &[Vec<Link>],
    ) -> Result<Vec<JobId>, Rejection> {
        let (had, fresh) = (step.jobs.of(batch).count(), known.iter().filter(|it| it.is_none()).count());
        if had + fresh > MOST_JOBS {
            return Err(JobRefusal::TooMany { limit: MOST_JOBS, count: had + fresh }.into());
        }
        let mut numbers = had as u32 + 1..;
        let mut next_id = || JobId { batch, number: numbers.next().unwrap_or_default() };
        let ids = Vec::from_iter(known.iter().map(|known| known.unwrap_or_else(&mut next_id)));
        let places = Vec::from_iter((0..known.len()).filter(|&place| known[place].is_none()));

        // Those that were asked for by name go first, so that no slug takes one.
        let mut names = Names::of(&step.jobs);
        let is_granted = Vec::from_iter(
            places.iter().map(|&it| self.jobs[it].name.as_ref().is_some_and(|it| names.take(it))),
        );
        for (&place, is_granted) in places.iter().zip(is_granted) {
            let new = &self.jobs[place];
            let name = match &new.name {
                Some(name) if is_granted => name.clone(),
                Some(name) if !self.is_import => return Err(JobRefusal::NameTaken(name.clone()).into()),
                Some(name) => names.take_like(name),
                None => names.take_like(&names::slug(&new.text)),
            };
            let options = JobOptions {
                priority: new.priority.unwrap_or(self.options.priority),
                ..self.options.clone()
            };
            let mut job = Job::new(ids[place], name, &new.text, options, self.actor.to_string(), step.now);
            (job.label, job.source, job.file) = (new.name.clone(), new.source.clone(), new.file.clone());
            job.is_held = self.is_held || self.actor.is_agent();
            for link in &links[place] {
                let id = match *link {
                    Link::Listed(other) => ids[other],
                    Link::Existing(id) => {
                        check_reach(&step.jobs, batch, id).map_err(|why| at_line(new, why))?
                    }
                };
                job.after.extend((!job.after.contains(&id)).then_some(id));
            }
            step.jobs.put_job(job.into());
            step.jobs.rouse(ids[place]);
        }
        if fresh > 0 && !self.actor.is_agent() {
            step.jobs.batch_mut(batch).settings = self.options.settings.clone();
        }
        Ok(places.into_iter().map(|place| ids[place]).collect())
    }
}
