//! The asks whose replies a run is waiting for. While it waits, its silence is no sign of a wedge.

use std::sync::{Arc, Weak};

use dogwatch_core::{MessageId, SessionId};

use super::supervised::Supervised;

pub struct Wait {
    /// The lane and the ask. `None` if the lane is on another host.
    pub on: Option<(SessionId, MessageId)>,
    request: Weak<()>,
}

impl Supervised {
    /// The wait lasts for as long as the waiting request keeps `request`.
    pub fn add_wait(&mut self, on: Option<(SessionId, MessageId)>, request: &Arc<()>) {
        self.run.waits.retain(|wait| wait.request.strong_count() > 0);
        self.run.waits.push(Wait { on, request: Arc::downgrade(request) });
    }

    pub fn waits(&self) -> impl Iterator<Item = &Wait> {
        self.run.waits.iter().filter(|wait| wait.request.strong_count() > 0 && !self.session.run.is_over())
    }
}
