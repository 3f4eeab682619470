//! Slow reads, kept off the thread that serves every other request.

use std::sync::Arc;

use dogwatch_store::Reader;
use tokio::sync::Semaphore;

use super::Api;
use crate::problem::Problem;

/// More long queries at once would only take the cores from the sessions.
static TURNS: Semaphore = Semaphore::const_new(4);

pub async fn apart<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(|_| cut_short())?
}

impl Api {
    /// On a connection of its own, whose versions mean nothing to the board.
    pub(super) async fn read_list_apart<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self, &Reader) -> Result<Vec<T>, Problem> + Send + 'static,
    ) -> Result<Vec<T>, Problem> {
        let (api, turn) = (self.clone(), TURNS.acquire().await.map_err(|_| cut_short())?);
        apart(move || {
            // The query goes on if its request is dropped.
            let _turn = turn;
            let Some(reader) = Reader::open(&api.paths.database())? else { return Ok(Vec::new()) };
            reader.snapshot(|reader| read(&api, reader))
        })
        .await
    }
}

fn cut_short() -> Problem {
    Problem::Unavailable("the read was cut short".to_owned())
}
