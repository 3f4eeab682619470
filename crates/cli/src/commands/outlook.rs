//! Watching a session beside a wait, to learn whether what is waited for can still come.

use std::mem::discriminant;
use std::time::Duration;

use dogwatch_api::{Code, Error, StreamQuery, Update, Updates, Why};

use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::{advice, render};

/// A hold that is over sooner, as between a `stop` and a `resume`, is none. Most waits are over by then too.
const TO_SETTLE: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub enum Outlook {
    Open,
    /// The person should know why, and the wait goes on.
    Delayed(String),
    /// It won't come unless a person acts.
    Stuck(String),
    Removed,
}

/// "api is stopped (requested); next: nothing until `dogwatch resume api`"
pub fn hold(why: &Why) -> String {
    let state = render::sentence(&why.session);
    let when = why.next_at.map(|at| format!(", at {}", render::clock(at))).unwrap_or_default();
    format!("{}; next{when}: {}", state.trim_end_matches('.'), advice::next_step(why.next.clone()))
}

pub fn unless_gone<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error::Refused(problem)) if problem.is(Code::NotFound) => Ok(None),
        answered => answered.map(Some),
    }
}

pub struct Watcher<'a> {
    connection: &'a Connection,
    id: &'a str,
    /// Unlike the events, these tell of a removal, and of any host's sessions.
    updates: Option<Updates>,
    told: Outlook,
}

impl<'a> Watcher<'a> {
    pub fn new(connection: &'a Connection, id: &'a str) -> Self {
        Self { connection, id, updates: None, told: Outlook::Open }
    }

    /// Returns when the outlook has changed. It never fails, since the wait itself reports any trouble.
    pub async fn next(&mut self, judge: impl Fn(&Why) -> Outlook) -> Outlook {
        if self.updates.is_none() {
            tokio::time::sleep(TO_SETTLE).await;
        }
        loop {
            match self.look(&judge).await {
                Ok(Some(outlook)) => {
                    self.told = outlook.clone();
                    return outlook;
                }
                Ok(None) => {}
                Err(_) => tokio::time::sleep(TO_SETTLE).await,
            }
        }
    }

    async fn look(&mut self, judge: impl Fn(&Why) -> Outlook) -> Outcome<Option<Outlook>> {
        self.changed().await?;
        let judge = |why: Option<Why>| why.as_ref().map_or(Outlook::Removed, &judge);
        let outlook = judge(self.why().await?);
        if outlook == self.told {
            return Ok(None);
        }
        if !matches!(outlook, Outlook::Open | Outlook::Removed) {
            tokio::time::sleep(TO_SETTLE).await;
        }
        let settled = judge(self.why().await?);
        Ok((discriminant(&settled) == discriminant(&outlook) && settled != self.told).then_some(settled))
    }

    /// `None` once it has been removed.
    pub async fn why(&self) -> Outcome<Option<Why>> {
        self.connection.persist(async |client| unless_gone(client.why(self.id).await)).await
    }

    /// Returns at once the first time, and then when the session may have changed.
    pub async fn changed(&mut self) -> Outcome {
        loop {
            let Some(updates) = &mut self.updates else {
                let opening =
                    self.connection.persist(async |client| client.stream(&StreamQuery::default()).await);
                self.updates = Some(opening.await?);
                continue;
            };
            let Some(Update { whole, sessions, removed, .. }) = updates.next().await? else {
                self.updates = None;
                continue;
            };
            if whole || sessions.iter().map(|session| &session.id).chain(&removed).any(|id| id == self.id) {
                return Ok(());
            }
        }
    }
}
