//! The reply that an agent is streaming, for the requests that wait for it. It is never committed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dogwatch_core::State;
use tokio::sync::watch;

use super::supervised::Supervised;

pub type PartialReply = Option<Arc<str>>;

/// A follower is away between one request and its next.
const STILL_WANTED: Duration = Duration::from_secs(30);

impl Supervised {
    pub fn follow_partial_reply(&mut self) -> watch::Receiver<PartialReply> {
        let receiver = self.partial_reply.subscribe();
        self.publish_partial_reply();
        receiver
    }

    /// Does nothing unless somebody follows it.
    pub fn publish_partial_reply(&mut self) {
        let is_followed = !self.partial_reply.is_closed();
        if is_followed {
            self.run.reply_followed_at = Some(Instant::now());
        }
        let Some(followed_at) = self.run.reply_followed_at else { return };
        let (is_wanted, folder) = (followed_at.elapsed() < STILL_WANTED, self.run_folder().agent_folder());
        self.run
            .reading
            .iter_mut()
            .for_each(|reading| reading.follower.want_partial_reply(is_wanted, &folder));
        self.run.reply_followed_at.take_if(|_| !is_wanted);
        if !is_followed {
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
