//! Telling subscribers of each change in the pool.

use std::sync::Arc;

use dogwatch_api as api;
use tokio::sync::broadcast;

use crate::engine::Engine;

/// A subscriber that falls further behind misses the oldest.
const MOST_UNREAD: usize = 256;

pub struct PoolFeed {
    subscribers: broadcast::Sender<Arc<api::Pool>>,
    last: Option<Arc<api::Pool>>,
}

impl Default for PoolFeed {
    fn default() -> Self {
        Self { subscribers: broadcast::Sender::new(MOST_UNREAD), last: None }
    }
}

impl Engine {
    pub fn subscribe_to_pool(&mut self) -> (Arc<api::Pool>, broadcast::Receiver<Arc<api::Pool>>) {
        self.announce_pool();
        let now = self.pool_feed.last.insert(Arc::new(self.pool())).clone();
        (now, self.pool_feed.subscribers.subscribe())
    }

    pub fn announce_pool(&mut self) {
        if self.pool_feed.subscribers.receiver_count() > 0 {
            let pool = Arc::new(self.pool());
            if self.pool_feed.last.replace(pool.clone()).is_none_or(|last| last != pool) {
                let _ = self.pool_feed.subscribers.send(pool);
            }
        }
    }

    fn pool(&self) -> api::Pool {
        let stale = self.full_disk.outage().is_some();
        crate::pool::view(self.sessions.sessions().filter(|it| it.lane.is_some()), &self.config, stale)
    }
}
