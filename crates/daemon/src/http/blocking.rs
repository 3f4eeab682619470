//! Slow reads, kept off the thread that serves every other request.

use std::sync::Arc;

use dogwatch_store::Reader;
use tokio::sync::Semaphore;

use super::Api;
use crate::problem::Problem;

/// Limits long queries, which would otherwise take the cores from the sessions.
static PERMITS: Semaphore = Semaphore::const_new(4);

pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(|_| cut_short())?
}

impl Api {
    /// Reads on a connection of its own. Its versions can't be compared with the cached snapshot's.
    pub(super) async fn read_list_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self, &Reader) -> Result<Vec<T>, Problem> + Send + 'static,
    ) -> Result<Vec<T>, Problem> {
        let (api, permit) = (self.clone(), PERMITS.acquire().await.map_err(|_| cut_short())?);
        run_blocking(move || {
            // The query goes on if its request is dropped.
            let _permit = permit;
            let Some(reader) = Reader::open(&api.paths.database())? else { return Ok(Vec::new()) };
            reader.snapshot(|reader| read(&api, reader))
        })
        .await
    }
}

fn cut_short() -> Problem {
    Problem::Unavailable("the read was cut short".to_owned())
}
