//! The reply that an agent is streaming, for the requests that wait for it. It is never committed.

use std::sync::Arc;

use dogwatch_core::State;
use tokio::sync::watch;

use super::supervised::Supervised;

pub type PartialReply = Option<Arc<str>>;

impl Supervised {
    pub fn follow_partial_reply(&self) -> watch::Receiver<PartialReply> {
        let receiver = self.partial_reply.subscribe();
        self.publish_partial_reply();
        receiver
    }

    /// Does nothing unless somebody follows it.
    pub fn publish_partial_reply(&self) {
        if self.partial_reply.is_closed() {
            return;
        }
        let of_guest = self.run.shared.guest.as_ref().and_then(|guest| guest.partial_reply());
        let text = of_guest.as_deref().or_else(|| self.run.reading.as_ref()?.follower.partial_reply());
        // What is left over when a turn has ended will never be saved.
        let is_in_turn = !self.session.run.is_over() && self.session.status.state != State::Idle;
        let text = text.filter(|text| is_in_turn && !text.trim().is_empty());
        if self.partial_reply.borrow().as_deref() != text {
            self.partial_reply.send_replace(text.map(Arc::from));
        }
    }
}
