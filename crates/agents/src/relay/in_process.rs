//! A relay that runs inside the daemon, for a conversation in a server that somebody else runs.
//!
//! It needs no holder: the server outlives the daemon, and tells a client that returns how things stand.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread;

use dogwatch_core::{Fact, Progress, PromptBox};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::program::{MOST_WAITING, RelayEvent};
use super::wire::FromRelay;
use super::{Act, Dialect, FrameSender, FrameSink, History, Out, RelayFollower};
use crate::{EncodedInput, Follower, Instruction, View};

/// Called from another thread, when a poll would find something new.
pub type Wake = Box<dyn Fn() + Send>;

/// Dropping it closes the connection, and leaves the conversation as it is.
pub struct InProcessRelay {
    received: Arc<Mutex<Received>>,
    events: mpsc::SyncSender<RelayEvent>,
}

#[derive(Default)]
struct Received {
    follower: RelayFollower<NoHistory>,
    facts: Vec<Fact>,
    has_checked_in: bool,
    failure: Option<String>,
}

/// The follower of the external run reads the history, so this has none.
#[derive(Default, Serialize, Deserialize)]
struct NoHistory;

impl InProcessRelay {
    pub(crate) fn join(
        dialect: impl Dialect + Send + 'static,
        connect: impl FnOnce(FrameSink) -> io::Result<FrameSender> + Send + 'static,
        wake: Wake,
    ) -> Self {
        let (events, inbox) = mpsc::sync_channel(MOST_WAITING);
        let relay = Self { received: Arc::default(), events: events.clone() };
        let received = Arc::downgrade(&relay.received);
        thread::spawn(move || {
            let ended =
                connect(FrameSink(events)).and_then(|send| converse(dialect, send, &inbox, &received, &wake));
            if let (Err(error), Some(received)) = (ended, received.upgrade()) {
                *lock(&received) = Received { failure: Some(error.to_string()), ..Received::default() };
                wake();
            }
        });
        relay
    }

    /// Why its connection has ended.
    pub fn failure(&self) -> Option<String> {
        lock(&self.received).failure.clone()
    }

    pub fn has_checked_in(&self) -> bool {
        lock(&self.received).has_checked_in
    }

    /// Drops those of the screen's facts that the server knows better. A screen can't tell a rate limit from an error.
    pub fn overrule(&self, facts: &mut Vec<Fact>) {
        let is_retrying = lock(&self.received).follower.is_retrying();
        facts.retain(|fact| match fact {
            Fact::Asks(_) | Fact::PromptBox(_) => false,
            Fact::Retrying(_) => !is_retrying,
            _ => true,
        });
    }

    pub fn poll(&self, view: &View<'_>) -> Vec<Fact> {
        let mut received = lock(&self.received);
        let mut facts = std::mem::take(&mut received.facts);
        facts.extend(received.follower.poll(view));
        if !received.has_checked_in {
            facts.retain(|fact| !matches!(fact, Fact::PromptBox(_)));
            facts.push(Fact::PromptBox(PromptBox::Covered));
        }
        facts
    }

    pub fn progress(&self) -> Progress {
        lock(&self.received).follower.progress()
    }

    pub fn partial_reply(&self) -> Option<String> {
        lock(&self.received).follower.partial_reply().map(str::to_owned)
    }

    pub fn encode(&self, order: Instruction<'_>) -> Result<EncodedInput, String> {
        lock(&self.received).follower.encode(order, None)
    }

    /// Takes what [`Self::encode`] gave.
    pub fn write(&self, writing: &EncodedInput) -> io::Result<()> {
        let told = RelayEvent::ToRelay(serde_json::from_str(&writing.text)?);
        self.events.try_send(told).map_err(|error| io::Error::other(error.to_string()))
    }
}

impl Drop for InProcessRelay {
    /// If the channel is full, the thread soon finds by itself that nobody listens.
    fn drop(&mut self) {
        self.received = Arc::default();
        let _ = self.events.try_send(RelayEvent::Closed);
    }
}

fn converse(
    mut dialect: impl Dialect,
    mut send: FrameSender,
    inbox: &mpsc::Receiver<RelayEvent>,
    received: &Weak<Mutex<Received>>,
    wake: &Wake,
) -> io::Result<()> {
    for events in std::iter::once(RelayEvent::Connected).chain(inbox) {
        let Some(received) = received.upgrade() else { break };
        let mut out = Out { now: Timestamp::now(), acts: Vec::new() };
        match events {
            RelayEvent::Connected => dialect.open(&mut out),
            RelayEvent::ToRelay(told) => dialect.apply_command(told, &mut out),
            RelayEvent::Frame(frame) => dialect.handle(&frame, &mut out),
            RelayEvent::Unreadable(what) => out.say(FromRelay::Unreadable { what }),
            RelayEvent::Closed => return Err(io::Error::other("it closed the connection")),
            RelayEvent::Failed(error) => return Err(error),
            RelayEvent::Unrecognised(_)
            | RelayEvent::HandshakeDue
            | RelayEvent::Silence
            | RelayEvent::Exited(_) => {}
        }
        let has_said = out.acts.iter().any(|act| matches!(act, Act::Say(_)));
        for act in out.acts {
            match act {
                Act::Say(said) => lock(&received).note(said),
                Act::Send(frame) => send(&frame)?,
                Act::Fail(words) => return Err(io::Error::other(words)),
                Act::Keep(_) | Act::Offer(_) => {}
            }
        }
        if has_said {
            wake();
        }
    }
    Ok(())
}

impl Received {
    fn note(&mut self, said: FromRelay) {
        if matches!(said, FromRelay::State { .. }) && !std::mem::replace(&mut self.has_checked_in, true) {
            self.facts.push(Fact::Reached);
        }
        let fact = self.follower.handle_directly(said);
        self.facts.extend(fact.filter(|_| self.facts.len() < MOST_WAITING));
    }
}

fn lock(received: &Mutex<Received>) -> MutexGuard<'_, Received> {
    received.lock().unwrap_or_else(PoisonError::into_inner)
}

impl History for NoHistory {
    fn read_new(&mut self, _: &View<'_>) -> Vec<(Fact, Timestamp)> {
        Vec::new()
    }

    fn watched(&self) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_the_screen_nor_a_subagent_takes_the_place_of_the_threads_own_retry() {
        let relay = InProcessRelay { received: Arc::default(), events: mpsc::sync_channel(1).0 };
        let kept_after = |said| {
            lock(&relay.received).note(said);
            let mut on_screen = vec![Fact::Retrying(None)];
            relay.overrule(&mut on_screen);
            on_screen.len()
        };
        assert_eq!(kept_after(FromRelay::Output { text: "So far".into() }), 1);
        assert_eq!(kept_after(FromRelay::SubagentRetry { until: None }), 1);
        assert_eq!(relay.partial_reply().as_deref(), Some("So far"));
        assert!(lock(&relay.received).facts.is_empty());
        assert_eq!(kept_after(FromRelay::Retry { until: None, refusal: Some("429".into()), error: None }), 0);
    }
}
