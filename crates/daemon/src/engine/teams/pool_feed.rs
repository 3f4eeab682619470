//! Telling subscribers of each change in the pool.

use std::sync::Arc;

use dogwatch_api as api;
use tokio::sync::broadcast;

/// A subscriber that falls further behind misses the oldest.
const MAX_UNREAD: usize = 256;

pub struct PoolFeed {
    subscribers: broadcast::Sender<Arc<api::Pool>>,
    last: Option<Arc<api::Pool>>,
}

impl Default for PoolFeed {
    fn default() -> Self {
        Self { subscribers: broadcast::Sender::new(MAX_UNREAD), last: None }
    }
}

impl PoolFeed {
    /// Returns the pool as it is now, and a receiver of its changes.
    pub fn subscribe(&mut self, pool: api::Pool) -> (Arc<api::Pool>, broadcast::Receiver<Arc<api::Pool>>) {
        (self.publish(pool), self.subscribers.subscribe())
    }

    pub fn has_subscribers(&self) -> bool {
        self.subscribers.receiver_count() > 0
    }

    /// Sends it only if it differs from the last.
    pub fn publish(&mut self, pool: api::Pool) -> Arc<api::Pool> {
        let pool = Arc::new(pool);
        if self.last.replace(pool.clone()).is_none_or(|last| last != pool) {
            let _ = self.subscribers.send(pool.clone());
        }
        pool
    }
}
