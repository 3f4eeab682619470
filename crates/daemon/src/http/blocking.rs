//! Slow reads, kept off the thread that serves every other request.

use std::sync::Arc;

use dogwatch_store::Reader;
use tokio::sync::Semaphore;

use super::Api;
use crate::problem::Problem;

/// Limits long queries, which would otherwise take the cores from the sessions.
static PERMITS: Semaphore = Semaphore::const_new(4);
/// Diffs have their own, so that slow ones never hold up a list.
static DIFF_PERMITS: Semaphore = Semaphore::const_new(2);
/// Each search takes several cores.
static SEARCH_PERMITS: Semaphore = Semaphore::const_new(2);

pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(|_| cut_short())?
}

pub async fn run_diff<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    run_in_turn(&DIFF_PERMITS, work).await
}

pub async fn run_search<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    run_in_turn(&SEARCH_PERMITS, work).await
}

async fn run_in_turn<T: Send + 'static>(
    permits: &'static Semaphore,
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let permit = permits.acquire().await.map_err(|_| cut_short())?;
    run_blocking(move || {
        // The work goes on if its request is dropped.
        let _permit = permit;
        work()
    })
    .await
}

impl Api {
    /// Reads on a connection of its own. Its versions can't be compared with the cached snapshot's.
    pub(super) async fn read_list_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self, &Reader) -> Result<Vec<T>, Problem> + Send + 'static,
    ) -> Result<Vec<T>, Problem> {
        let api = self.clone();
        run_in_turn(&PERMITS, move || {
            let Some(reader) = Reader::open(&api.paths.database())? else { return Ok(Vec::new()) };
            reader.snapshot(|reader| read(&api, reader))
        })
        .await
    }
}

fn cut_short() -> Problem {
    Problem::Unavailable("the read was cut short".to_owned())
}
