//! Retrying, holding, releasing and cancelling jobs.

use dogwatch_api as api;
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_core::{Actor, JobControl, JobId, OrderJobs};

use super::apply;
use crate::engine::Engine;
use crate::engine::launch_settings::caps;
use crate::jobs::add::batch_change_of;
use crate::problem::Problem;

pub fn order(engine: &mut Engine, actor: Actor, order: api::JobOrder) -> Result<Vec<JobId>, Problem> {
    let control = match order.control {
        api::JobControl::Retry => JobControl::Retry,
        api::JobControl::Hold => JobControl::Hold,
        api::JobControl::Release => JobControl::Release,
        api::JobControl::Cancel => JobControl::Cancel,
    };
    if order.check.as_ref().is_some_and(|check| without_own_secrets(check) != *check) {
        let why = "that check holds a key, which only `job add` can keep private; have a script read it from a file";
        return Err(Problem::Invalid(why.to_owned()));
    }
    let selected = engine.jobs.table.all().filter(|job| control.selects(job)).map(|job| job.name.clone());
    let names = if order.all { selected.collect() } else { order.jobs };
    if order.all && names.is_empty() {
        return Ok(Vec::new());
    }
    let (caps, for_batch) = (caps::change_of(order.caps), batch_change_of(order.for_batch));
    apply(engine, OrderJobs { actor, control, names, caps, for_batch, check: order.check })
}
