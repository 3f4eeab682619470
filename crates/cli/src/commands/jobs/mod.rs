//! `jobs`, and the subcommands of `job`.

mod add;
mod control;
mod read;

use dogwatch_api::JobControl;

pub use self::read::list;
use crate::arguments::{Budget, JobCommand, ManyJobs, Name, Place};
use crate::client::connection::Connection;
use crate::failure::Outcome;

pub async fn job(connection: &Connection, command: JobCommand) -> Outcome {
    let at = |place: &Place| connection.clone().about(place.host.as_deref());
    let order = async |control, many: ManyJobs, budget, check, base| {
        control::order(&at(&many.place), control, many, budget, check, base).await
    };
    match command {
        JobCommand::Add(new) => add::add(connection, *new).await,
        JobCommand::Import(import) => add::import(connection, *import).await,
        JobCommand::Show { job, format } => read::show(&at(&job.place), &job.name, format).await,
        JobCommand::Diff(job) => read::diff(&at(&job.place), &job.name).await,
        JobCommand::Log(job) => read::log(&at(&job.place), &job.name).await,
        JobCommand::Wait { jobs, timeout, place, format } => {
            read::wait(&at(&place), texts(&jobs), timeout, format).await
        }
        JobCommand::Revise { job, text } => control::revise(&at(&job.place), &job.name, text).await,
        JobCommand::Retry(it) => order(JobControl::Retry, it.many, it.budget, it.check, it.base).await,
        JobCommand::Release(it) => order(JobControl::Release, it.many, it.budget, it.check, it.base).await,
        JobCommand::Hold(many) => order(JobControl::Hold, many, Budget::default(), None, None).await,
        JobCommand::Cancel(many) => order(JobControl::Cancel, many, Budget::default(), None, None).await,
        JobCommand::Accept(accept) => control::accept(&at(&accept.place), accept).await,
        JobCommand::Prune { place, format } => control::prune(&at(&place), format).await,
    }
}

fn texts(names: &[Name]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}
