//! The sessions that the daemon supervises.

use std::collections::HashMap;
use std::path::Path;

use dogwatch_core::{Fact, Input, Observation, Session, SessionId};
use dogwatch_store::NewerSession;

use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// A session is taken out for the length of its step, so whatever that step asks of the table is about the others.
#[derive(Default)]
pub struct SessionTable {
    supervised: HashMap<SessionId, Supervised>,
    /// They are left alone, and keep their names.
    newer: Vec<NewerSession>,
}

impl SessionTable {
    pub fn leave_alone(&mut self, session: NewerSession) {
        self.newer.push(session);
    }

    pub fn is_left_alone(&self, id: &SessionId) -> bool {
        self.newer.iter().any(|session| session.id == *id)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let newer = self.newer.iter().map(|session| session.name.as_str());
        self.sessions().map(|session| session.name.as_str()).chain(newer)
    }

    pub fn insert(&mut self, supervised: Supervised) {
        self.supervised.insert(supervised.session.id.clone(), supervised);
    }

    pub fn remove(&mut self, id: &SessionId) -> Option<Supervised> {
        self.supervised.remove(id)
    }

    pub fn contains_key(&self, id: &SessionId) -> bool {
        self.supervised.contains_key(id)
    }

    pub fn get(&self, id: &SessionId) -> Option<&Supervised> {
        self.supervised.get(id)
    }

    pub fn get_mut(&mut self, id: &SessionId) -> Option<&mut Supervised> {
        self.supervised.get_mut(id)
    }

    /// For an id that was valid when a request began.
    pub fn require(&self, id: &SessionId) -> Result<&Supervised, Problem> {
        self.get(id).ok_or_else(Problem::removed)
    }

    pub fn require_mut(&mut self, id: &SessionId) -> Result<&mut Supervised, Problem> {
        self.get_mut(id).ok_or_else(Problem::removed)
    }

    /// By name or by id.
    pub fn named(&self, name: &str) -> Result<&Supervised, Problem> {
        let found = self.values().find(|it| it.session.name == name || it.session.id.0 == name);
        found.ok_or_else(|| match self.newer.iter().find(|it| it.name == name || it.id.0 == name) {
            Some(newer) => {
                Problem::Conflict(format!("{} is not looked after: {}", newer.name, newer.why).into())
            }
            None => Problem::no_session(name, self.names()),
        })
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.names().any(|taken| taken == name)
    }

    /// The names of those that are working in it.
    pub fn users_of(&self, worktree: &Path) -> Vec<String> {
        self.sessions().filter(|it| it.is_working_in(worktree)).map(|it| it.name.clone()).collect()
    }

    pub fn keys(&self) -> impl Iterator<Item = &SessionId> {
        self.supervised.keys()
    }

    pub fn values(&self) -> impl Iterator<Item = &Supervised> + Clone {
        self.supervised.values()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Supervised> {
        self.supervised.values_mut()
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> + Clone {
        self.values().map(|supervised| &supervised.session)
    }

    /// Adds to each reading of a session's memory the last one of each session that it started.
    pub fn add_memory_of_descendants(&self, id: &SessionId, inputs: &mut [Input]) {
        let is_counted = |other: &&Supervised| {
            other.session.options.ancestors.contains(id) && !other.session.run.is_over()
        };
        for input in inputs {
            if let Input::Observed(Observation { fact: Fact::Memory(bytes), .. }) = input {
                *bytes += self.values().filter(is_counted).map(Supervised::last_memory).sum::<u64>();
            }
        }
    }
}
