//! Routes that read a job's diff and its check's output.

use axum::Json;
use axum::extract::{Path, State};
use dogwatch_api::JobText;

use crate::http::blocking::{run_blocking, run_diff};
use crate::http::{Reply, Shared};
use crate::jobs::evidence;

pub async fn diff(State(api): Shared, Path(name): Path<String>) -> Reply<JobText> {
    let jobs = api.jobs()?;
    run_diff(move || evidence::diff(&api.paths, &jobs, jobs.named(&name)?)).await.map(Json)
}

pub async fn log(State(api): Shared, Path(name): Path<String>) -> Reply<JobText> {
    let jobs = api.jobs()?;
    run_blocking(move || evidence::log(&api.paths, &jobs, jobs.named(&name)?)).await.map(Json)
}
