//! An order for jobs as the core takes it: with the jobs that `all` means, and a new base looked up in git.

use std::collections::BTreeSet;

use dogwatch_api as api;
use dogwatch_config::Paths;
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_core::{Actor, Batch, BatchId, CapsChange, Commit, Job, JobControl, Jobs, OrderJobs};
use dogwatch_git::Git;

use super::add::batch_change_of;
use super::settings::JobSettings;
use crate::problem::Problem;

/// It blocks. `None` if `all` means no job.
pub fn prepare(
    paths: &Paths,
    jobs: &Jobs,
    actor: Actor,
    order: api::JobOrder,
) -> Result<Option<OrderJobs>, Problem> {
    let api::JobOrder { control, jobs: named, all, caps, for_batch, check, base } = order;
    if check.as_ref().is_some_and(|check| without_own_secrets(check) != *check) {
        let why = "that check holds a key, which only `job add` can keep private; have a script read it from a file";
        return Err(Problem::Invalid(why.to_owned()));
    }
    let control = match control {
        api::JobControl::Retry => JobControl::Retry,
        api::JobControl::Hold => JobControl::Hold,
        api::JobControl::Release => JobControl::Release,
        api::JobControl::Cancel => JobControl::Cancel,
    };
    let is_meant = |job: &Job| control.selects(job, check.is_some() || base.is_some());
    let names = if all {
        jobs.all().filter(|job| is_meant(job)).map(|job| job.name.clone()).collect()
    } else {
        named
    };
    if all && names.is_empty() {
        return Ok(None);
    }
    let batches = BTreeSet::from_iter(jobs.all_named(&names)?.into_iter().map(|id| id.batch));
    let bases = batches.into_iter().filter_map(|id| Some(later_base(paths, jobs.batch(id), base.as_ref()?)));
    let bases = bases.collect::<Result<_, _>>()?;
    let caps = CapsChange { tokens: caps.max_tokens, dollars: caps.max_cost_usd, memory: caps.max_memory };
    Ok(Some(OrderJobs { actor, control, names, caps, for_batch: batch_change_of(for_batch), check, bases }))
}

/// The jobs' branches hold the old base, so a commit that has dropped part of that can't replace it.
fn later_base(paths: &Paths, batch: &Batch, name: &str) -> Result<(BatchId, Commit), Problem> {
    let git = Git::new(&batch.repository, &JobSettings::read_or_daemons(paths, &batch.settings).env);
    let invalid = |error: dogwatch_git::Error| Problem::Invalid(error.0);
    let (commit, _) = git.resolve_base(Some(name)).map_err(invalid)?;
    match git.is_ancestor(&batch.base.0, &commit).map_err(invalid)? {
        true => Ok((batch.id, Commit(commit))),
        false => Err(Problem::Invalid(format!(
            "{name} doesn't hold {}, which the batch {} was built on; cancel its jobs and add them with a new --batch",
            batch.base.short(),
            batch.name
        ))),
    }
}
