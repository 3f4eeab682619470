//! Adding jobs, all or none: which are new, which batch takes them, and what they wait for.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::admission::Gate;
use super::advance::advance;
use super::dependencies::find_cycle;
use super::names::{self, Names};
use super::step::Step;
use super::{budget, prompts, status};
use crate::coordinator::Operation;
use crate::coordinator::caps::CapsChange;
use crate::coordinator::creation::check_stop_time;
use crate::coordinator::messages::check_text;
use crate::coordinator::rejection::Rejection;
use crate::coordinator::transaction::{Halt, Transaction};
use crate::jobs::{
    Batch, BatchId, BatchOptions, Commit, DEFAULT_BATCH, Job, JobId, JobOptions, JobRefusal, JobStage, Jobs,
    MOST_JOBS, Task,
};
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

/// A prerequisite of a new job.
#[derive(Clone, Copy)]
enum Link {
    /// By its place in the request.
    Listed(usize),
    Existing(JobId),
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

fn at_line(job: &NewJob, why: impl Into<Rejection>) -> Rejection {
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

    fn of_repository<'j>(&self, jobs: &'j Jobs) -> impl Iterator<Item = &'j Arc<Job>> {
        jobs.all().filter(|job| jobs.batch(job.id.batch).repository == self.repository)
    }

    /// An issue is known by its address, and another job by its name and text, or while it is open by its name and file.
    fn known<'j>(&'j self, jobs: &'j Jobs) -> Vec<Option<JobId>> {
        let mut by_text = HashMap::<_, VecDeque<JobId>>::new();
        let (mut by_source, mut by_label) = (HashMap::new(), HashMap::new());
        let (cancelled, others): (Vec<_>, Vec<_>) = self
            .of_repository(jobs)
            .filter(|_| self.is_import)
            .partition(|job| job.stage == JobStage::Cancelled);
        // Naming another batch is how a person starts over.
        let stands =
            |job: &&Arc<Job>| self.batch.as_ref().is_none_or(|name| jobs.batch(job.id.batch).name == *name);
        for job in others.into_iter().chain(cancelled.into_iter().filter(stands)) {
            by_text.entry((job.label.as_deref(), &*job.text)).or_default().push_back(job.id);
            job.source.iter().for_each(|source| _ = by_source.entry(source.as_str()).or_insert(job.id));
            let place = job.file.as_deref().zip(job.label.as_deref());
            by_label.extend(place.filter(|_| !job.is_closed()).map(|place| (place, job.id)));
        }
        let find = |new: &'j NewJob| match &new.source {
            Some(source) => by_source.get(source.as_str()).copied(),
            None => by_text
                .get_mut(&(new.name.as_deref(), new.text.as_str()))
                .and_then(VecDeque::pop_front)
                .or_else(|| by_label.get(&(new.file.as_deref()?, new.name.as_deref()?)).copied()),
        };
        self.jobs.iter().map(find).collect()
    }

    /// An import changes no job that it knows.
    fn notices_of_known(&self, jobs: &Jobs, known: &[Option<JobId>]) -> Vec<String> {
        let pairs = self.jobs.iter().zip(known).filter_map(|(new, id)| Some((new, jobs.job((*id)?))));
        let notice = |applies: &dyn Fn(&NewJob, &Job) -> bool, words: &str| {
            let names = pairs.clone().filter(|(new, old)| applies(new, old)).map(|(_, old)| old.name.clone());
            let names = Vec::from_iter(names);
            (!names.is_empty()).then(|| format!("{}: {words}", prompts::some_of(&names)))
        };
        let notices = [
            notice(
                &|_, old| old.stage == JobStage::Cancelled,
                "cancelled before; a new --batch adds those again",
            ),
            notice(
                &|new, old| !old.is_closed() && *old.text != new.text,
                "edited since the import, and not changed; `dogwatch job revise` does that",
            ),
            notice(
                &|_, old| {
                    !old.is_closed()
                        && self.options.check.is_some()
                        && old.options.check != self.options.check
                },
                "imported with another check, which stays; `dogwatch job retry --all --check CMD` changes it",
            ),
        ];
        notices.into_iter().flatten().collect()
    }

    /// The prerequisites of each job. One that is known keeps those that it has.
    fn links(&self, jobs: &Jobs, known: &[Option<JobId>]) -> Result<Vec<Vec<Link>>, Rejection> {
        let link_to = |place: usize| known[place].map_or(Link::Listed(place), Link::Existing);
        let mut by_name = HashMap::new();
        by_name.extend(
            self.of_repository(jobs).filter_map(|job| Some((job.label.as_deref()?, Link::Existing(job.id)))),
        );
        by_name.extend(self.of_repository(jobs).map(|job| (job.name.as_str(), Link::Existing(job.id))));
        let mut listed = HashMap::new();
        for (place, job) in self.jobs.iter().enumerate() {
            if let Some(name) =
                job.name.as_deref().filter(|&name| listed.insert(name, link_to(place)).is_some())
            {
                return Err(at_line(job, JobRefusal::NamedTwice(name.to_owned())));
            }
        }
        by_name.extend(listed);
        let finished = self.of_repository(jobs).filter(|job| job.is_finished() && !job.is_pruned);
        let open_batches =
            BTreeSet::from_iter(jobs.all().filter(|job| !job.is_closed()).map(|job| job.id.batch));
        let finished = finished.filter(|job| open_batches.contains(&job.id.batch));
        let finished: HashMap<_, _> =
            finished.map(|it| ((it.file.as_deref(), it.label.as_deref()), it.id)).collect();

        let mut links = Vec::new();
        for (place, job) in self.jobs.iter().enumerate() {
            let unknown = |name: &String| at_line(job, JobRefusal::UnknownPrerequisite(name.clone()));
            let named =
                job.after.iter().map(|name| by_name.get(name.as_str()).copied().ok_or_else(|| unknown(name)));
            let previous = place.checked_sub(1).filter(|_| job.is_after_previous).map(link_to);
            let ticked = job.after_ticked.iter().filter_map(|name| {
                [job.file.as_deref(), None]
                    .into_iter()
                    .find_map(|file| finished.get(&(file, Some(name))).copied())
            });
            let all = named
                .chain(ticked.map(Link::Existing).chain(previous).map(Ok))
                .collect::<Result<Vec<_>, _>>()?;
            links.push(if known[place].is_some() { Vec::new() } else { all });
        }
        let places = |links: &Vec<Link>| {
            Vec::from_iter(
                links.iter().filter_map(|it| if let Link::Listed(place) = it { Some(*place) } else { None }),
            )
        };
        let Some(cycle) = find_cycle(&Vec::from_iter(links.iter().map(places))) else { return Ok(links) };
        let name = |&place: &usize| {
            self.jobs[place].name.clone().unwrap_or_else(|| names::slug(&self.jobs[place].text))
        };
        Err(at_line(&self.jobs[cycle[0]], JobRefusal::Cycle(cycle.iter().take(20).map(name).collect())))
    }

    /// With no name given, a batch that is over and has an older base is left to the person, and a new one begins.
    fn batch_to_join(
        &self,
        jobs: &Jobs,
        links: &[Vec<Link>],
        known: &[Option<JobId>],
        notices: &mut Vec<String>,
    ) -> Result<Option<BatchId>, Rejection> {
        let mut open =
            jobs.batches().rev().filter(|it| it.repository == self.repository && jobs.is_open(it.id));
        let mut existing = links
            .iter()
            .flatten()
            .filter_map(|it| if let Link::Existing(id) = it { Some(*id) } else { None });
        let is_all_known = known.iter().all(Option::is_some);
        let of_known = known.iter().flatten().copied().find(|&id| is_all_known && !jobs.job(id).is_closed());
        let joined = match (&self.batch, existing.find(|&id| !jobs.job(id).is_closed()).or(of_known)) {
            (Some(name), _) => open.find(|batch| batch.name == *name),
            (None, Some(other)) => Some(jobs.batch(other.batch)),
            (None, None) => open
                .find(|batch| is_default_name(&batch.name) && batch.target == self.target)
                .filter(|batch| batch.base == self.base || (batch.is_under_way && !self.is_base_named)),
        };
        if let Some(batch) = joined.filter(|batch| batch.base != self.base && !is_all_known) {
            let (name, base) = (batch.name.clone(), batch.base.short().to_owned());
            if self.is_base_named {
                return Err(JobRefusal::OtherBase { batch: name, base }.into());
            }
            notices.push(format!(
                "the batch {name} starts from {base}, not from the current commit; --batch names a new one"
            ));
        }
        if let Some(batch) = joined.filter(|batch| batch.target != self.target && !is_all_known) {
            let (name, target) = (&batch.name, batch.target.as_deref().unwrap_or("no branch"));
            notices
                .push(format!("the batch {name} was started on {target}, and `job accept` merges into that"));
        }
        Ok(joined.map(|batch| batch.id))
    }

    fn open_batch(&self, step: &mut Step, notices: &mut Vec<String>) -> BatchId {
        let jobs = &step.jobs;
        let of_name = |name: &str| {
            let mut batches = jobs.batches().rev();
            batches.find(|it| it.repository == self.repository && it.name.eq_ignore_ascii_case(name)).cloned()
        };
        let numbered =
            (2..).map(|number| format!("{}-{number}", self.batch.as_deref().unwrap_or(DEFAULT_BATCH)));
        let first = self.batch.clone().unwrap_or_else(|| DEFAULT_BATCH.to_owned());
        let mut candidates = [first.clone()].into_iter().chain(numbered);
        let is_free =
            |name: &String| of_name(name).is_none_or(|it| !jobs.is_open(it.id) && it.acceptance.is_none());
        let name = candidates.find(is_free).unwrap_or_default();
        if name != first {
            notices.push(format!(
                "this is the new batch {name}, since {first} has open jobs on another base or branch"
            ));
        }
        let id =
            BatchId(jobs.batches().last().map_or(0, |last| last.id.0 + 1).max(step.now.as_millisecond()));
        let published = of_name(&name).and_then(|earlier| replace(step, earlier.id));
        step.jobs.put_batch(Arc::new(Batch {
            id,
            name,
            repository: self.repository.clone(),
            base: self.base.clone(),
            target: self.target.clone(),
            settings: self.options.settings.clone(),
            options: BatchOptions::default(),
            base_checks: BTreeMap::new(),
            tip: self.base.clone(),
            published,
            merge: None,
            rebuild_failure: None,
            acceptance: None,
            last_acceptance: None,
            over_since: None,
            is_replaced: false,
            is_under_way: false,
            tasks_opened: 0,
        }));
        id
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
        }
        if fresh > 0 && !self.actor.is_agent() {
            step.jobs.batch_mut(batch).settings = self.options.settings.clone();
        }
        Ok(places.into_iter().map(|place| ids[place]).collect())
    }
}

fn is_default_name(name: &str) -> bool {
    let number = name.strip_prefix(DEFAULT_BATCH).and_then(|rest| rest.strip_prefix('-'));
    name == DEFAULT_BATCH || number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Only an accepted job's commit is sure to stay as it is, whatever its own batch does.
fn check_reach(jobs: &Jobs, batch: BatchId, id: JobId) -> Result<JobId, JobRefusal> {
    let job = jobs.job(id);
    if id.batch == batch || job.stage == JobStage::Accepted {
        return Ok(id);
    }
    let batch = jobs.batch(id.batch).name.clone();
    Err(JobRefusal::OtherBatch { job: job.name.clone(), state: job.status.state, batch })
}

/// Returns where the batch leaves its branch. Work in git that is under way goes on to its end.
fn replace(step: &mut Step, id: BatchId) -> Option<Commit> {
    let batch = step.jobs.batch_mut(id);
    batch.is_replaced = true;
    batch.base_checks.clear();
    batch.merge.take_if(|merge| merge.progress.task().is_none_or(|task| task.is_check()));
    match batch.merge.as_ref().and_then(|merge| merge.progress.task()).map(|open| &open.task) {
        Some(Task::Publish { to, .. }) => Some(to.clone()),
        _ => batch.published.clone(),
    }
}
