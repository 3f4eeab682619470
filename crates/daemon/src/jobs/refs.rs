//! Reading whether jobs' branches have moved and whether the person's branch holds them, on one thread at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use dogwatch_config::Paths;
use dogwatch_core::{Batch, Commit, Job, JobId, Jobs, RefNews};
use dogwatch_git::Git;

use super::settings::JobSettings;
use crate::report::ReportSender;

pub struct RefReader {
    paths: Paths,
    reports: ReportSender<Vec<RefNews>>,
    wanted: BTreeSet<JobId>,
    is_busy: bool,
}

impl RefReader {
    pub fn new(paths: Paths, reports: ReportSender<Vec<RefNews>>) -> Self {
        Self { paths, reports, wanted: BTreeSet::new(), is_busy: false }
    }

    pub fn want(&mut self, jobs: impl IntoIterator<Item = JobId>) {
        self.wanted.extend(jobs);
    }

    /// Its report has come.
    pub fn finish(&mut self) {
        self.is_busy = false;
    }

    pub fn start_next(&mut self, table: &Arc<Jobs>) {
        if self.is_busy {
            return;
        }
        let wanted = std::mem::take(&mut self.wanted).into_iter().map(|id| table.job(id));
        let jobs = Vec::from_iter(wanted.filter(|job| job.has_watched_branch()).cloned());
        if jobs.is_empty() {
            return;
        }
        self.is_busy = true;
        let (paths, reports, table) = (self.paths.clone(), self.reports.clone(), table.clone());
        std::thread::spawn(move || {
            let by_batch = jobs.chunk_by(|one, other| one.id.batch == other.id.batch);
            let news = by_batch.filter_map(|jobs| {
                let read = read(&paths, table.batch(jobs.first()?.id.batch), jobs);
                read.inspect_err(|error| tracing::warn!(%error, "can't read the branches of jobs")).ok()
            });
            reports.send(news.flatten().collect());
        });
    }
}

fn read(paths: &Paths, batch: &Batch, jobs: &[Arc<Job>]) -> Result<Vec<RefNews>, Box<dyn std::error::Error>> {
    let git = Git::new(&batch.repository, &JobSettings::read(paths, &batch.settings)?.env);
    let tips =
        git.tips_of(&Vec::from_iter(jobs.iter().map(|job| job.branch()).chain(batch.target.clone())))?;
    // A branch that is still at the base holds none of them.
    let target =
        batch.target.as_ref().and_then(|it| tips.get_key_value(it)).filter(|(_, tip)| **tip != batch.base.0);
    let mut merged = BTreeSet::new();
    if let Some((target, tip)) = target {
        let mut commits = Vec::from_iter(jobs.iter().filter_map(|job| Some(job.commit()?.0.as_str())));
        commits.push(&batch.tip.0);
        merged = git.contained(target, &commits)?;
        commits.retain(|commit| !merged.contains(*commit));
        merged.extend(git.copied(&batch.base.0, tip, &commits)?);
    }
    let is_merged = |job: &Job, commit: &Commit| {
        merged.contains(&commit.0) || (job.is_member() && merged.contains(&batch.tip.0))
    };
    let news_of = |job: &Arc<Job>| {
        let commit = job.commit()?.clone();
        match tips.get(&job.branch()) {
            Some(tip) if *tip != commit.0 => Some(RefNews::Moved(job.id, commit)),
            _ => is_merged(job, &commit).then_some(RefNews::Merged(job.id, commit)),
        }
    };
    Ok(jobs.iter().filter_map(news_of).collect())
}
