//! Having the core judge each host's silence, and passing on what changes.

use std::time::{Duration, Instant};

use dogwatch_core::{Event, Reach, Reception};
use dogwatch_os::clock::Clock;
use jiff::Timestamp;

use crate::context::Context;
use crate::roster::{Scope, State, Via};

const BETWEEN_SAVES: Duration = Duration::from_secs(30);

pub async fn run(Context { roster, engine, .. }: Context) {
    let (mut clock, mut watching_since) = (Clock::new(Timestamp::now(), Instant::now()), Timestamp::now());
    let (mut incidents, mut saved_at) = (roster.incidents(&Scope::All), Instant::now());
    let mut settings = roster.settings();
    loop {
        let (now, fleet) = (Timestamp::now(), settings.borrow_and_update().fleet.clone());
        if clock.gap(now, Instant::now()).is_some() {
            watching_since = now;
        }
        let mut review =
            Review { watching_since, now, events: Vec::new(), wake_at: None, has_changed: false };
        review.judge_peers(&mut roster.lock());
        if fleet.url.is_some() {
            review.judge_hub(&mut roster.lock(), fleet.heartbeat.0);
        }
        let open = roster.incidents(&Scope::All);
        let is_news = review.has_changed || open != incidents;
        if is_news {
            roster.note_change();
        }
        // First, so that a restart finds the incident that a person has been told of.
        if is_news || saved_at.elapsed() >= BETWEEN_SAVES {
            let roster = roster.clone();
            let _ = tokio::task::spawn_blocking(move || roster.save()).await;
            saved_at = Instant::now();
        }
        if is_news {
            incidents = open;
            engine.note_hosts(review.events);
        }
        // No longer than a heartbeat, since a wait doesn't notice that this host has slept.
        let until_due = review.wake_at.map(|at| at.duration_since(now).unsigned_abs());
        let wait = until_due.into_iter().fold(fleet.heartbeat.0, Duration::min);
        clock.intend_to_wait(wait);
        tokio::select! {
            () = tokio::time::sleep(wait) => {}
            () = roster.evidence.notified() => {}
            _ = settings.changed() => {}
        }
    }
}

struct Review {
    watching_since: Timestamp,
    now: Timestamp,
    events: Vec<Event>,
    wake_at: Option<Timestamp>,
    has_changed: bool,
}

impl Review {
    fn judge_peers(&mut self, State { peers, hub, .. }: &mut State) {
        for peer in peers.values_mut().filter(|peer| !peer.is_forgotten) {
            let since = self.watching_since.max(peer.live.known_since);
            let (since, proven_at) = match peer.via {
                Via::Ssh => (Some(since), Some(self.now)),
                Via::Fleet if hub.error.is_some() => (None, None),
                Via::Fleet => (Some(since.max(hub.listening_since.unwrap_or(since))), hub.contact.seen_at),
            };
            if peer.via == Via::Fleet {
                let cut_off = since.is_none().then(|| "this host can't use its hub".to_owned());
                peer.live.fault = cut_off.or_else(|| peer.mismatch());
            }
            let has_fault = peer.live.fault.is_some();
            let (was_missed, heartbeat) = (peer.contact.missed_at, peer.heartbeat());
            let (reach, due) =
                peer.contact.judge(Reception { since, proven_at, heartbeat, has_fault }, self.now);
            self.wake_at = self.wake_at.into_iter().chain(due).min();
            let is_new = peer.live.reach.replace(reach) != Some(reach);
            // The hub's outage is one event, and not one for each host.
            if is_new && reach != Reach::Connecting && since.is_some() {
                self.events.push(Event::Host { host: peer.name.clone(), reach, detail: peer.trouble() });
            }
            if is_new || was_missed != peer.contact.missed_at {
                (peer.live.has_unsaved_changes, self.has_changed) = (true, true);
            }
        }
    }

    fn judge_hub(&mut self, State { hub, .. }: &mut State, heartbeat: Duration) {
        // Until there is an error it is still connecting, which has a time limit of its own.
        let has_fault = hub.error.is_some();
        let (since, proven_at) = (Some(self.watching_since), has_fault.then_some(self.now));
        let (_, due) = hub.contact.judge(Reception { since, proven_at, heartbeat, has_fault }, self.now);
        self.wake_at = self.wake_at.into_iter().chain(due).min();
    }
}
