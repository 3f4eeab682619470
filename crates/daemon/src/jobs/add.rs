//! Adding jobs. Their launch is checked now, while the person is still there, and off the engine's thread.

use dogwatch_api::{self as api, NewJobs};
use dogwatch_config::{Paths, abbreviate_home};
use dogwatch_core::{Actor, AddJobs, AddedJobs, BatchChange, Commit, NewJob};
use dogwatch_git::{Checkout, Git};

use super::check_program;
use super::plan::JobPlan;
use super::settings::JobSettings;
use crate::problem::Problem;

/// All that the core needs, and what the person should know. It blocks, and writes the jobs' launch settings.
pub fn prepare(
    paths: &Paths,
    actor: Actor,
    new: NewJobs,
    JobPlan { options, settings, launches, has_setup }: JobPlan,
) -> Result<(AddJobs, Vec<String>), Problem> {
    let outside = || format!("{} is in no git repository, and a job needs one", abbreviate_home(&new.cwd));
    let checkout = Checkout::around(&new.cwd).ok_or_else(|| Problem::Invalid(outside()))?;
    let git = Git::new(&checkout.root, &settings.env);
    let (base, target) = git.resolve_base(new.base.as_deref()).map_err(|error| Problem::Invalid(error.0))?;

    // These looks could run filters that the repository names, and an agent may have written those.
    let (is_persons, launches) = (!actor.is_agent(), if actor.is_agent() { &[] } else { &launches[..] });
    let mut notices =
        Vec::from_iter(launches.iter().flat_map(|(driver, setup)| driver.obstacles(setup, &paths.worktrees)));
    notices.dedup();
    // The project's set-up may install it.
    let check = options.check.as_deref().filter(|_| is_persons && !has_setup);
    let missing = check.and_then(|check| check_program::missing(check, &checkout.root, &settings.env));
    notices.extend(missing.map(|program| format!("the check can't run, since {program} is not on the PATH")));
    if !notices.is_empty() && !new.hold {
        return Err(Problem::Invalid(format!("{}. No job was added", notices.join("; "))));
    }
    if is_persons && new.base.is_none() && git.has_uncommitted_changes().unwrap_or(false) {
        notices.push("jobs start from the last commit, without your uncommitted changes".to_owned());
    }
    if options.check.is_none() {
        notices.push("with no --check, nothing tests an agent's word that it is done".to_owned());
    }

    if !new.dry_run {
        settings.write(paths, &options.settings).map_err(Problem::not_saved)?;
    }
    let jobs = AddJobs {
        actor,
        jobs: new.jobs.into_iter().map(job_of).collect(),
        repository: checkout.project().to_owned(),
        base: Commit(base),
        is_base_named: new.base.is_some(),
        target,
        batch: new.batch,
        for_batch: batch_change_of(new.for_batch),
        options,
        is_held: new.hold,
        is_import: new.import,
        is_dry_run: new.dry_run,
    };
    Ok((jobs, notices))
}

/// They hold keys, so they go unless a job names them.
pub fn drop_unused_settings(
    paths: &Paths,
    id: &dogwatch_core::SettingsId,
    outcome: &Result<AddedJobs, Problem>,
) {
    if !outcome.as_ref().is_ok_and(|it| !it.added.is_empty()) {
        let _ = std::fs::remove_file(JobSettings::file(paths, id));
    }
}

fn job_of(new: api::NewJob) -> NewJob {
    let api::NewJob { text, name, after, after_ticked, after_previous, priority, source, file, line } = new;
    NewJob {
        text,
        name,
        after,
        after_ticked,
        is_after_previous: after_previous,
        priority,
        source,
        file,
        line,
    }
}

pub fn batch_change_of(
    api::BatchChange { parallel, batch_tokens, batch_cost_usd, stop_at }: api::BatchChange,
) -> BatchChange {
    BatchChange { parallel, tokens: batch_tokens, dollars: batch_cost_usd, stop_at }
}
