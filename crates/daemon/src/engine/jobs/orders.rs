//! Retrying, holding, releasing and cancelling jobs.

use dogwatch_api as api;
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
    let (caps, for_batch) = (caps::change_of(order.caps), batch_change_of(order.for_batch));
    apply(engine, OrderJobs { actor, control, names: order.jobs, caps, for_batch, check: order.check })
}
