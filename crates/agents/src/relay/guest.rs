//! A relay's work for a conversation in a server that somebody else runs, done inside the daemon.
//!
//! It needs no holder: the server outlives the daemon, and tells a client that returns how things stand.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread;

use dogwatch_core::{Fact, Progress, PromptBox};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::program::{MOST_WAITING, News};
use super::wire::Said;
use super::{Act, Dialect, History, Inbox, Out, Outlet, RelayFollower};
use crate::{Follower, Order, View, Writing};

/// Called from another thread, when a look would tell something new.
pub type Wake = Box<dyn Fn() + Send>;

/// Dropping it closes the connection, and leaves the conversation as it is.
pub struct Guest {
    heard: Arc<Mutex<Heard>>,
    news: mpsc::SyncSender<News>,
}

#[derive(Default)]
struct Heard {
    follower: RelayFollower<NoHistory>,
    facts: Vec<Fact>,
    has_checked_in: bool,
    failure: Option<String>,
}

/// The follower of the external run reads that.
#[derive(Default, Serialize, Deserialize)]
struct NoHistory;

impl Guest {
    pub(crate) fn join(
        dialect: impl Dialect + Send + 'static,
        connect: impl FnOnce(Inbox) -> io::Result<Outlet> + Send + 'static,
        wake: Wake,
    ) -> Self {
        let (news, inbox) = mpsc::sync_channel(MOST_WAITING);
        let guest = Self { heard: Arc::default(), news: news.clone() };
        let heard = Arc::downgrade(&guest.heard);
        thread::spawn(move || {
            let ended = connect(Inbox(news)).and_then(|send| converse(dialect, send, &inbox, &heard, &wake));
            if let (Err(error), Some(heard)) = (ended, heard.upgrade()) {
                *lock(&heard) = Heard { failure: Some(error.to_string()), ..Heard::default() };
                wake();
            }
        });
        guest
    }

    /// Why its connection has ended.
    pub fn failure(&self) -> Option<String> {
        lock(&self.heard).failure.clone()
    }

    pub fn has_checked_in(&self) -> bool {
        lock(&self.heard).has_checked_in
    }

    pub fn look(&self, view: &View<'_>) -> Vec<Fact> {
        let mut heard = lock(&self.heard);
        let mut facts = std::mem::take(&mut heard.facts);
        facts.extend(heard.follower.look(view));
        if !heard.has_checked_in {
            facts.retain(|fact| !matches!(fact, Fact::PromptBox(_)));
            facts.push(Fact::PromptBox(PromptBox::Covered));
        }
        facts
    }

    pub fn progress(&self) -> Progress {
        lock(&self.heard).follower.progress()
    }

    pub fn encode(&self, order: Order<'_>) -> Result<Writing, String> {
        lock(&self.heard).follower.encode(order, None)
    }

    /// Takes what [`Self::encode`] gave.
    pub fn write(&self, writing: &Writing) -> io::Result<()> {
        let told = News::Told(serde_json::from_str(&writing.text)?);
        self.news.try_send(told).map_err(|error| io::Error::other(error.to_string()))
    }
}

impl Drop for Guest {
    /// With a full inbox, the thread soon finds by itself that nobody listens.
    fn drop(&mut self) {
        self.heard = Arc::default();
        let _ = self.news.try_send(News::Closed);
    }
}

fn converse(
    mut dialect: impl Dialect,
    mut send: Outlet,
    inbox: &mpsc::Receiver<News>,
    heard: &Weak<Mutex<Heard>>,
    wake: &Wake,
) -> io::Result<()> {
    for news in std::iter::once(News::Connected).chain(inbox) {
        let Some(heard) = heard.upgrade() else { break };
        let mut out = Out { now: Timestamp::now(), acts: Vec::new() };
        match news {
            News::Connected => dialect.open(&mut out),
            News::Told(told) => dialect.apply_command(told, &mut out),
            News::Frame(frame) => dialect.hear(&frame, &mut out),
            News::Unreadable(what) => out.say(Said::Unreadable { what }),
            News::Closed => return Err(io::Error::other("it closed the connection")),
            News::Failed(error) => return Err(error),
            News::Overheard(_) | News::HandshakeDue | News::Silence | News::Exited(_) => {}
        }
        let has_said = out.acts.iter().any(|act| matches!(act, Act::Say(_)));
        for act in out.acts {
            match act {
                Act::Say(said) => lock(&heard).note(said),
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

impl Heard {
    fn note(&mut self, said: Said) {
        if matches!(said, Said::State { .. }) && !std::mem::replace(&mut self.has_checked_in, true) {
            self.facts.push(Fact::Reached);
        }
        let fact = self.follower.hear_directly(said);
        self.facts.extend(fact.filter(|_| self.facts.len() < MOST_WAITING));
    }
}

fn lock(heard: &Mutex<Heard>) -> MutexGuard<'_, Heard> {
    heard.lock().unwrap_or_else(PoisonError::into_inner)
}

impl History for NoHistory {
    fn read_on(&mut self, _: &View<'_>) -> Vec<(Fact, Timestamp)> {
        Vec::new()
    }

    fn watched(&self) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}
