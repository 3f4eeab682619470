//! The one way into the person's branch, and noticing that a job has got there by another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::advance::advance;
use super::step::Step;
use super::{merging, prompts, verification};
use crate::coordinator::Operation;
use crate::coordinator::transaction::{Halt, Transaction};
use crate::jobs::{
    Acceptance, BatchId, Commit, Job, JobId, JobReason, JobRefusal, JobStage, Jobs, MergeProgress, OpenTask,
    SettingsId, Task, TaskResult,
};
use crate::model::{Actor, Mutation, broken};
use crate::session::Power;

/// Begins an acceptance in each batch that is concerned. It goes on by itself from there.
pub struct AcceptJobs {
    pub actor: Actor,
    /// `None` for all that are ready.
    pub names: Option<Vec<String>>,
    /// The commit of the one named job that the person has looked at.
    pub commit: Option<Commit>,
    /// With `None` for `names`, only this repository's jobs are taken.
    pub repository: Option<PathBuf>,
    pub into: Option<String>,
    /// With the settings to push with. Last night's may name an SSH agent that has gone since.
    pub pull_request: Option<SettingsId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Accepting {
    pub batch: BatchId,
    /// It is over once [`crate::Batch::last_acceptance`] has this number or a higher one.
    pub number: u64,
    pub jobs: Vec<JobId>,
    pub into: String,
}

/// What was read from a repository's refs. Each names the job's commit that it was compared with.
#[derive(Clone, Debug, PartialEq)]
pub enum RefNews {
    /// The person's branch holds the commit.
    Merged(JobId, Commit),
    /// The job's branch is at another commit.
    Moved(JobId, Commit),
}

impl Job {
    /// Its commit is its last word, so what becomes of that in git matters.
    pub fn has_final_commit(&self) -> bool {
        self.is_claimed() && self.commit().is_some() && !self.has_new_work
    }

    /// While it is collected its branch moves by itself, so that is read again afterwards.
    pub fn has_watched_branch(&self) -> bool {
        self.has_final_commit() && !(self.stage == JobStage::Collecting && self.task.is_some())
    }

    /// Its agent has said that it is done, and isn't due to get it back.
    pub(super) fn is_claimed(&self) -> bool {
        use JobStage::{Preparing, Queued, Running, Stuck};
        let is_in_progress = match &self.stage {
            Stuck { reason, retry, .. } => **retry == Queued && *reason != JobReason::NoChanges,
            stage => matches!(stage, Queued | Preparing { .. } | Running),
        };
        !is_in_progress && !self.is_closed()
    }

    /// A person may overrule a reviewer, or agree that nothing had to change. Nobody overrules a check.
    fn can_be_accepted(&self) -> bool {
        use JobReason::{NoChanges, NoVerdict, Objection};
        matches!(
            self.stage,
            JobStage::Ready | JobStage::Stuck { reason: Objection | NoVerdict | NoChanges, .. }
        )
    }
}

impl Operation for AcceptJobs {
    type Output = Vec<Accepting>;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Self::Output, Halt> {
        self.actor.may(Power::ManageJobs, None)?;
        let mut step = Step::new(transaction);
        self.check_commit(&step.jobs)?;
        let mut by_batch = BTreeMap::<BatchId, Vec<JobId>>::new();
        self.chosen(&step)?.into_iter().for_each(|id| by_batch.entry(id.batch).or_default().push(id));
        let begun = by_batch.into_iter().map(|(batch, named)| self.begin(&mut step, batch, named));
        let begun = begun.collect::<Result<_, _>>()?;
        advance(&mut step)?;
        step.finish();
        Ok(begun)
    }
}

impl AcceptJobs {
    fn check_commit(&self, jobs: &Jobs) -> Result<(), JobRefusal> {
        let Some(seen) = &self.commit else { return Ok(()) };
        let Some([name]) = self.names.as_deref() else { return Err(JobRefusal::CommitOfSeveral) };
        let job = jobs.named(name)?;
        if job.commit() == Some(seen) { Ok(()) } else { Err(JobRefusal::Changed(job.name.clone())) }
    }

    fn chosen(&self, step: &Step) -> Result<BTreeSet<JobId>, JobRefusal> {
        let jobs = &step.jobs;
        let is_here = |job: &Job| Some(&jobs.batch(job.id.batch).repository) == self.repository.as_ref();
        let ready = jobs
            .all()
            .filter(|job| job.stage == JobStage::Ready && (self.repository.is_none() || is_here(job)));
        match &self.names {
            Some(names) => jobs.all_named(names),
            None => Some(BTreeSet::from_iter(ready.map(|job| job.id)))
                .filter(|it| !it.is_empty())
                .ok_or(JobRefusal::NoneReady),
        }
    }

    fn begin(&self, step: &mut Step, id: BatchId, named: Vec<JobId>) -> Result<Accepting, JobRefusal> {
        let (batch, jobs) = (step.batch(id), &step.jobs);
        if batch.acceptance.is_some() {
            return Err(JobRefusal::Accepting(batch.name.clone()));
        }
        let into = self
            .into
            .clone()
            .or(batch.target.clone())
            .ok_or_else(|| JobRefusal::NoTarget(batch.name.clone()))?;
        let mut open = jobs.with_prerequisites(named.iter().copied());
        open.retain(|&job| jobs.job(job).stage != JobStage::Accepted);
        if let Some(job) = open.iter().map(|&job| jobs.job(job)).find(|job| !job.can_be_accepted()) {
            return Err(JobRefusal::WrongState {
                job: job.name.clone(),
                state: job.status.state,
                done: "accepted",
            });
        }
        let concerned = Vec::from_iter(open.iter().chain(&named).copied().collect::<BTreeSet<_>>());
        if self.pull_request.is_some() {
            // A job's pull request holds its prerequisites.
            let inner = jobs.with_prerequisites(named.iter().flat_map(|&job| jobs.job(job).prerequisites()));
            open.retain(|job| named.contains(job) && (self.names.is_some() || !inner.contains(job)));
        }
        let listed =
            Vec::from_iter(open.into_iter().filter_map(|job| Some((job, jobs.job(job).commit()?.clone()))));
        let number = batch.last_acceptance.as_ref().map_or(1, |(last, _)| last + 1);
        let (pull_request, progress) =
            (self.pull_request.clone(), MergeProgress::AwaitingCheck(batch.tip.clone()));
        let acceptance =
            Acceptance { number, jobs: listed, into: into.clone(), pull_request, from: None, progress };
        if self.pull_request.is_some() {
            propose_next(step, id, acceptance)
        } else {
            combine(step, id, acceptance)
        }
        Ok(Accepting { batch: id, number, jobs: concerned, into })
    }
}

fn combine(step: &mut Step, id: BatchId, acceptance: Acceptance) {
    let (batch, listed) = (step.batch(id), &acceptance.jobs);
    if listed.iter().all(|(job, _)| step.jobs.job(*job).has_no_changes()) && listed.len() <= 1 {
        return finish(step, id, &acceptance, Ok(()));
    }
    // The tip has been checked as it is, which saves a check if the person's branch hasn't moved.
    let commits = match is_whole_branch(&step.jobs, id, listed) {
        true => vec![batch.tip.clone()],
        false => listed.iter().map(|(_, commit)| commit.clone()).collect(),
    };
    let names = Vec::from_iter(listed.iter().map(|(job, _)| step.jobs.job(*job).name.clone()));
    let (onto, message) =
        (format!("refs/heads/{}", acceptance.into), format!("Accept {}", prompts::some_of(&names)));
    run(step, id, acceptance, Task::Combine { onto, commits, message, base: Some(batch.base.clone()) });
}

fn is_whole_branch(jobs: &Jobs, batch: BatchId, listed: &[(JobId, Commit)]) -> bool {
    let held = jobs.of(batch).filter_map(|job| Some((job.id, job.merged.as_ref()?)));
    held.eq(listed.iter().map(|(id, commit)| (*id, commit))) || broken(Mutation::AcceptWholeBranch)
}

fn propose_next(step: &mut Step, id: BatchId, acceptance: Acceptance) {
    let Some((job, commit)) = acceptance.jobs.last().cloned() else {
        return finish(step, id, &acceptance, Ok(()));
    };
    let (job, base) = (step.job(job), acceptance.into.clone());
    let (title, body) = prompts::pull_request(&step.jobs, &job);
    run(step, id, acceptance, Task::Propose { branch: job.branch(), commit, base, title, body });
}

fn run(step: &mut Step, id: BatchId, acceptance: Acceptance, task: Task) {
    let of_jobs = || merging::settings_for(&step.jobs, id, &acceptance.jobs);
    let task = step.task_of_batch(id, acceptance.pull_request.clone().unwrap_or_else(of_jobs), task);
    step.jobs.batch_mut(id).acceptance =
        Some(Acceptance { progress: MergeProgress::Task(task), ..acceptance });
}

fn commands(jobs: &Jobs, acceptance: &Acceptance) -> Vec<String> {
    merging::commands_of(acceptance.jobs.iter().map(|(id, _)| jobs.job(*id).as_ref()))
}

/// The first of its jobs that has changed since the person asked.
fn changed<'j>(jobs: &'j Jobs, acceptance: &Acceptance) -> Option<&'j Job> {
    let has_changed =
        |job: &Job, commit| job.commit() != Some(commit) || !(job.can_be_accepted() || job.is_finished());
    acceptance
        .jobs
        .iter()
        .map(|(id, commit)| (jobs.job(*id), commit))
        .find(|(job, it)| has_changed(job, it))
        .map(|(job, _)| job.as_ref())
}

/// Calls it off if a job has changed, unless git is at work on it.
pub(super) fn review(step: &mut Step, id: BatchId) {
    let batch = step.batch(id);
    let acceptance = batch.acceptance.as_ref().filter(|it| it.progress.task().is_none_or(OpenTask::is_check));
    if let Some(acceptance) = acceptance
        && let Some(job) = changed(&step.jobs, acceptance)
    {
        let why = format!("{} has changed meanwhile", job.name);
        finish(step, id, acceptance, Err(why));
    }
}

pub(super) fn open_check(step: &mut Step, id: BatchId) -> bool {
    let batch = step.batch(id);
    let Some(acceptance @ Acceptance { progress: MergeProgress::AwaitingCheck(commit), .. }) =
        &batch.acceptance
    else {
        return false;
    };
    let check =
        Task::Check { commit: commit.clone(), commands: commands(&step.jobs, acceptance), is_of_merge: true };
    run(step, id, acceptance.clone(), check);
    true
}

pub(super) fn take_result(step: &mut Step, id: BatchId, open: &OpenTask, result: TaskResult) {
    let Some(mut acceptance) = step.jobs.batch_mut(id).acceptance.take() else { return };
    let into = acceptance.into.clone();
    let first = acceptance.jobs.first().map(|(job, _)| step.jobs.job(*job).name.clone()).unwrap_or_default();
    let way_on = format!(
        "`dogwatch job retry {first} --base {into}` merges {into} into the batch, for its agents to sort out"
    );
    let why = match (&open.task, result) {
        (_, TaskResult::Moved) => return finish(step, id, &acceptance, Ok(())),
        (_, TaskResult::Proposed { url }) => {
            if let Some((job, _)) = acceptance.jobs.pop() {
                step.jobs.job_mut(job).pull_request = Some(url);
            }
            return propose_next(step, id, acceptance);
        }
        (_, TaskResult::Failed(why)) => why,
        _ if let Some(job) = changed(&step.jobs, &acceptance) => {
            format!("{} has changed meanwhile", job.name)
        }
        (_, TaskResult::Conflicts { files }) => {
            format!(
                "{into} has changed since, and conflicts with the jobs in {}. {way_on}",
                prompts::some_of(&files)
            )
        }
        (_, TaskResult::Combined { onto, commit }) if onto == commit => {
            return finish(step, id, &acceptance, Ok(()));
        }
        (_, TaskResult::Combined { onto, commit }) => {
            acceptance.from = Some(onto);
            let is_tip =
                commit == step.jobs.batch(id).tip && is_whole_branch(&step.jobs, id, &acceptance.jobs);
            if is_tip
                || broken(Mutation::AcceptUnchecked)
                || merging::is_proven(
                    &step.jobs,
                    &acceptance.jobs,
                    &commit,
                    &commands(&step.jobs, &acceptance),
                )
            {
                return move_branch(step, id, acceptance, commit);
            }
            acceptance.progress = MergeProgress::AwaitingCheck(commit);
            return step.jobs.batch_mut(id).acceptance = Some(acceptance);
        }
        (Task::Check { commit, .. }, result) => {
            match verification::record_of(step, open.id.clone(), commit.clone(), result) {
                Ok(record) if record.end.is_pass() => {
                    return move_branch(step, id, acceptance, commit.clone());
                }
                Ok(record) => {
                    let (summary, commit, log) =
                        (record.summary(), commit.short(), record.log_tail.trim_end());
                    format!("{summary} on {commit}, which is {into} merged with the jobs. {way_on}\n{log}")
                }
                Err(why) => why,
            }
        }
        (_, other) => format!("the merge ended in {other:?}"),
    };
    finish(step, id, &acceptance, Err(why));
}

fn move_branch(step: &mut Step, id: BatchId, acceptance: Acceptance, to: Commit) {
    let (branch, from) = (acceptance.into.clone(), acceptance.from.clone().unwrap_or_else(|| to.clone()));
    run(step, id, acceptance, Task::Advance { branch, from, to });
}

fn finish(step: &mut Step, id: BatchId, acceptance: &Acceptance, outcome: Result<(), String>) {
    if outcome.is_ok() && acceptance.pull_request.is_none() {
        let is_unchanged = |job: &Job, commit| job.commit() == Some(commit) && job.has_final_commit();
        let merged = acceptance.jobs.iter().filter(|(job, commit)| is_unchanged(step.jobs.job(*job), commit));
        let merged = Vec::from_iter(merged.map(|(job, _)| *job));
        note_accepted(step, merged);
    }
    let batch = step.jobs.batch_mut(id);
    (batch.acceptance, batch.last_acceptance) = (None, Some((acceptance.number, outcome)));
}

/// With those of their prerequisites that they hold as they are.
pub(super) fn note_accepted(step: &mut Step, merged: impl IntoIterator<Item = JobId>) {
    let mut unseen = Vec::from_iter(merged);
    while let Some(id) = unseen.pop() {
        let job = step.job(id);
        // A newer start may have met a conflict, and then it isn't in the commit.
        let start = job.start.as_ref().filter(|start| Some(&start.commit) == job.measured_from.as_ref());
        let holds = |other: &Job| start.iter().flat_map(|it| &it.holds).any(|it| other.commit() == Some(it));
        let is_inside = |other: &Job| other.stage == JobStage::Ready && holds(other);
        if job.stage != JobStage::Accepted {
            step.enter(id, JobStage::Accepted);
            unseen.extend(job.prerequisites().filter(|&other| is_inside(step.jobs.job(other))));
        }
    }
}

pub(super) fn take_ref_news(step: &mut Step, news: &RefNews) {
    let (RefNews::Merged(id, commit) | RefNews::Moved(id, commit)) = news;
    let Some(job) = step.jobs.get(*id).filter(|job| job.has_watched_branch() && job.commit() == Some(commit))
    else {
        return;
    };
    match news {
        // Its commit is its start, which the person's branch may have held all along.
        RefNews::Merged(..) if job.has_no_changes() => {}
        RefNews::Merged(..) => note_accepted(step, [*id]),
        RefNews::Moved(..) => {
            let job = step.jobs.job_mut(*id);
            job.review.take_if(|review| review.is_approved);
            (job.feedback, job.has_new_work) = (None, true);
            step.enter(*id, JobStage::Collecting);
        }
    }
}
