//! Hearing that a job's branch or the person's has moved, whoever moved it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use dogwatch_core::{Batch, BatchId, JobId, RefNews};
use dogwatch_git::Checkout;

use crate::engine::Engine;
use crate::engine::watcher::{Coverage, Interest};

/// After a commit of these jobs. A watch that has just begun may have missed a change.
pub fn watch(engine: &mut Engine, changed: &BTreeSet<JobId>) {
    for &id in changed {
        if watch_job(engine, id) != Coverage::Unchanged {
            engine.jobs.refs.want([id]);
        }
    }
    for batch in BTreeSet::from_iter(changed.iter().map(|id| id.batch)) {
        watch_batch(engine, batch);
    }
    engine.jobs.refs.start_next(&engine.jobs.table);
}

pub fn job_branch_moved(engine: &mut Engine, id: JobId) {
    watch_job(engine, id);
    engine.jobs.refs.want([id]);
}

pub fn persons_branch_moved(engine: &mut Engine, batch: BatchId) {
    watch_batch(engine, batch);
    engine.jobs.refs.want(engine.jobs.table.of(batch).map(|job| job.id));
}

pub fn take_news(engine: &mut Engine, news: Vec<RefNews>) {
    if !news.is_empty() {
        engine.jobs.ref_news.extend(news);
        engine.jobs.make_due();
    }
    engine.jobs.refs.finish();
    engine.jobs.refs.start_next(&engine.jobs.table);
}

fn watch_job(engine: &mut Engine, id: JobId) -> Coverage {
    let job = engine.jobs.table.job(id);
    let files = files_of(engine.jobs.table.batch(id.batch), job.has_watched_branch().then(|| job.branch()));
    engine.watcher.set(Interest::JobBranch(id), files)
}

fn watch_batch(engine: &mut Engine, id: BatchId) {
    let (table, batch) = (&engine.jobs.table, engine.jobs.table.batch(id));
    let files = files_of(batch, batch.target.clone().filter(|_| table.is_open(id)));
    engine.watcher.set(Interest::PersonsBranch(id), files);
}

fn files_of(batch: &Batch, branch: Option<String>) -> Vec<PathBuf> {
    branch.and_then(|branch| Some(Checkout::at(&batch.repository)?.ref_files(&branch))).unwrap_or_default()
}
