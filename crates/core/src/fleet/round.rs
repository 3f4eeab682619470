//! When the posts for one host go out again. A new connection begins with a new [`Round`], and so repeats them all.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::{Letter, PostKind};
use crate::MessageId;
use crate::time::after;

/// The pause begins at two heartbeats, and doubles this often.
const MOST_DOUBLINGS: u32 = 4;

#[derive(Debug, Default)]
pub struct Round {
    posted: BTreeMap<MessageId, PostKind>,
    began_at: Option<Timestamp>,
    doublings: u32,
}

impl Round {
    /// Of `letters`, which are the host's open ones in order, those to post now. Also when to look again.
    pub fn due(
        &mut self,
        letters: &[&Letter],
        is_reachable: bool,
        heartbeat: Duration,
        now: Timestamp,
    ) -> (Vec<MessageId>, Option<Timestamp>) {
        let posts = || letters.iter().filter_map(|letter| Some((letter.message.id.clone(), letter.post()?)));
        let wanted: BTreeMap<_, _> = posts().collect();
        let has_moved = self.posted.iter().any(|(id, kind)| wanted.get(id) != Some(kind));
        if has_moved || !is_reachable {
            self.doublings = 0;
        }
        let pause = |doublings: u32| heartbeat * (2 << doublings);
        // The hub keeps what it has for a host that is away, so more copies would gain nothing.
        let is_over = |began: Timestamp| now < began || now >= after(began, pause(self.doublings));
        if is_reachable && self.began_at.is_some_and(is_over) {
            *self = Self { doublings: (self.doublings + 1).min(MOST_DOUBLINGS), ..Self::default() };
        }
        // Letters that named a recalled one as their forerunner must name another.
        if posts().any(|(id, kind)| kind == PostKind::Recall && self.posted.get(&id) != Some(&kind)) {
            self.posted.retain(|_, kind| *kind != PostKind::Letter);
        }
        // Whoever has acknowledged a letter tells of its progress unasked.
        let is_new = |(id, kind): &(MessageId, PostKind)| match self.posted.get(id) {
            Some(earlier) => earlier != kind && *kind != PostKind::Inquiry,
            None => true,
        };
        let due = posts().filter(is_new).map(|(id, _)| id).collect();
        self.began_at = (!wanted.is_empty()).then(|| self.began_at.unwrap_or(now));
        self.posted = wanted;
        (due, self.began_at.filter(|_| is_reachable).map(|began| after(began, pause(self.doublings))))
    }

    /// The recipient has news that it can't send unasked.
    pub fn inquire_again(&mut self) {
        self.posted.retain(|_, kind| *kind == PostKind::Recall);
    }
}
