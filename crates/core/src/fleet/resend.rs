//! When the envelopes for one host go out again. A new connection repeats them all.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{EnvelopeKind, RemoteMessage};
use crate::model::{MessageId, after};

/// The pause begins at two heartbeats, and doubles this often.
const MOST_DOUBLINGS: u32 = 4;

#[derive(Debug, Default)]
pub struct ResendSchedule {
    sent: BTreeMap<MessageId, EnvelopeKind>,
    began_at: Option<Timestamp>,
    doublings: u32,
}

impl ResendSchedule {
    /// Of `remote_messages`, which are the host's open ones in order, those to send now. Also when to look again.
    pub fn due(
        &mut self,
        remote_messages: &[&RemoteMessage],
        is_reachable: bool,
        heartbeat: Duration,
        now: Timestamp,
    ) -> (Vec<MessageId>, Option<Timestamp>) {
        let envelopes = || {
            remote_messages.iter().filter_map(|remote| Some((remote.message.id.clone(), remote.envelope()?)))
        };
        let wanted: BTreeMap<_, _> = envelopes().collect();
        let has_moved = self.sent.iter().any(|(id, kind)| wanted.get(id) != Some(kind));
        if has_moved || !is_reachable {
            self.doublings = 0;
        }
        let pause = |doublings: u32| heartbeat * (2 << doublings);
        // The hub keeps what it has for a host that is away, so more copies would gain nothing.
        let is_over = |began: Timestamp| now < began || now >= after(began, pause(self.doublings));
        if is_reachable && self.began_at.is_some_and(is_over) {
            *self = Self { doublings: (self.doublings + 1).min(MOST_DOUBLINGS), ..Self::default() };
        }
        // Remote messages that named a recalled one as the one before them must name another.
        if envelopes().any(|(id, kind)| kind == EnvelopeKind::Recall && self.sent.get(&id) != Some(&kind)) {
            self.sent.retain(|_, kind| *kind != EnvelopeKind::Message);
        }
        // Whoever has acknowledged a remote message tells of its progress unasked.
        let is_new = |(id, kind): &(MessageId, EnvelopeKind)| match self.sent.get(id) {
            Some(earlier) => earlier != kind && *kind != EnvelopeKind::Inquiry,
            None => true,
        };
        let due = envelopes().filter(is_new).map(|(id, _)| id).collect();
        self.began_at = (!wanted.is_empty()).then(|| self.began_at.unwrap_or(now));
        self.sent = wanted;
        (due, self.began_at.filter(|_| is_reachable).map(|began| after(began, pause(self.doublings))))
    }

    /// The recipient has news that it can't send unasked.
    pub fn inquire_again(&mut self) {
        self.sent.retain(|_, kind| *kind == EnvelopeKind::Recall);
    }
}
