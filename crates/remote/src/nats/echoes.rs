//! What the hub shows under this host's own keys, on its way from the observer to the mirror.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

/// Far more than any host has sessions.
const MOST_KEYS: usize = 100_000;

#[derive(Debug, PartialEq)]
pub struct Echo {
    pub revision: u64,
    pub is_deleted: bool,
}

/// Like the bucket, it holds only the newest of each key, however long the mirror is busy.
#[derive(Default)]
pub struct Echoes {
    unchecked: Mutex<HashMap<String, Echo>>,
    arrived: Notify,
}

impl Echoes {
    pub fn add(&self, key: &str, echo: Echo) {
        self.unchecked().insert(key.to_owned(), echo);
        self.arrived.notify_one();
    }

    pub fn is_full(&self) -> bool {
        self.unchecked().len() >= MOST_KEYS
    }

    /// Waits for some. None is lost if the wait is dropped.
    pub async fn take(&self) -> HashMap<String, Echo> {
        self.arrived.notified().await;
        std::mem::take(&mut self.unchecked())
    }

    fn unchecked(&self) -> MutexGuard<'_, HashMap<String, Echo>> {
        self.unchecked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_new_keys_fill_it() {
        let (echoes, at) = (Echoes::default(), |revision| Echo { revision, is_deleted: false });
        let most = MOST_KEYS as u64;
        (1..=most).for_each(|revision| echoes.add("beat", at(revision)));
        assert_eq!(echoes.take().now_or_never(), Some([("beat".to_owned(), at(most))].into()));
        assert_eq!(echoes.take().now_or_never(), None);

        (1..=most).for_each(|revision| echoes.add(&revision.to_string(), at(revision)));
        assert!(echoes.is_full());
    }
}
