//! All jobs as the API shows them, made once for each change however many clients follow them.

use std::sync::{Arc, OnceLock, PoisonError};

use dogwatch_api as api;
use dogwatch_core::Jobs;
use dogwatch_remote::roster::Scope;

use crate::http::Api;
use crate::jobs::views;
use crate::problem::Problem;

pub struct Listing {
    pub table: Arc<Jobs>,
    views: OnceLock<Vec<Arc<api::Job>>>,
}

impl Api {
    pub fn job_listing(&self) -> Result<Arc<Listing>, Problem> {
        let table = self.jobs()?;
        let mut kept = self.job_listing.lock().unwrap_or_else(PoisonError::into_inner);
        kept.take_if(|listing| !Arc::ptr_eq(&listing.table, &table));
        Ok(kept.get_or_insert_with(|| Listing { table, views: OnceLock::new() }.into()).clone())
    }
}

impl Listing {
    /// Of all hosts in the scope, without those that were pruned.
    pub fn jobs(&self, api: &Api, scope: &Scope) -> Vec<Arc<api::Job>> {
        let own = self.views.get_or_init(|| {
            let kept = self.table.all().filter(|job| !job.is_pruned);
            kept.map(|job| views::job(&self.table, job).into()).collect()
        });
        own.iter().filter(|_| scope.has_local()).cloned().chain(api.roster().jobs(scope)).collect()
    }

    /// Of other hosts only the open ones are known.
    pub fn batches(&self, api: &Api, scope: &Scope, with_closed: bool) -> Vec<api::Batch> {
        let (jobs, policy) = (&self.table, api.config().job_policy());
        let is_shown = |id| jobs.is_open(id) || (with_closed && jobs.of(id).any(|job| !job.is_pruned));
        let own = jobs.batches().filter(|batch| scope.has_local() && is_shown(batch.id));
        own.map(|batch| views::batch(jobs, batch, &policy)).chain(api.roster().batches(scope)).collect()
    }
}
