//! The routes of jobs.

pub mod actions;
pub mod evidence;
pub mod listing;
pub mod pruning;
pub mod reads;

use std::sync::Arc;

use dogwatch_api as api;
use dogwatch_core::{JobId, Jobs};

use super::Api;
use crate::jobs::views;
use crate::problem::Problem;

impl Api {
    /// As last committed. A daemon has them in memory.
    pub(super) fn jobs(&self) -> Result<Arc<Jobs>, Problem> {
        match &self.engine {
            Some(engine) => Ok(engine.status.borrow().jobs.clone()),
            None => {
                self.read_any(|reader| Ok(reader.map(|it| it.jobs()).transpose()?.unwrap_or_default().into()))
            }
        }
    }
}

fn views_of(jobs: &Jobs, ids: impl IntoIterator<Item = JobId>) -> Vec<api::Job> {
    ids.into_iter().map(|id| views::job(jobs, jobs.job(id))).collect()
}
