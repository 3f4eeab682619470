//! Who started a session, and how far it is ours.

use crate::model::{Origin, Pane};
use crate::session::{Run, Session, StoredRun, StoredSession};

/// Who started a session, and where.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SessionAdoption {
    pub(super) origin: Origin,
    /// Where a person ran it, for as long as it runs there or might return.
    pub(super) pane: Option<Pane>,
    /// It was found too late for its flags and environment to be read.
    pub(super) lacks_settings: bool,
}

impl SessionAdoption {
    pub(crate) fn restore(stored: &StoredSession) -> Self {
        Self { origin: stored.origin, pane: stored.pane.clone(), lacks_settings: stored.lacks_settings }
    }

    pub(crate) fn note_settings(&mut self, are_known: bool) {
        self.lacks_settings = !are_known;
    }

    /// The next run starts in a holder. True if it had a pane.
    pub(crate) fn leave_pane(&mut self) -> bool {
        self.pane.take().is_some()
    }

    pub(crate) fn relabel_pane(&mut self, label: String) {
        if let Some(pane) = &mut self.pane {
            pane.label = label;
        }
    }
}

impl Session {
    pub fn origin(&self) -> Origin {
        self.adoption.origin
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.adoption.pane.as_ref()
    }

    pub fn lacks_settings(&self) -> bool {
        self.adoption.lacks_settings
    }

    /// For a session that is rebuilt from its folder.
    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.adoption.origin = origin;
        self
    }
}

/// How far one run is ours.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RunAdoption {
    pub(super) is_only_watched: bool,
    pub(super) has_let_go: bool,
}

impl RunAdoption {
    pub(crate) fn restore(stored: &StoredRun) -> Self {
        Self { is_only_watched: stored.is_only_watched, has_let_go: stored.has_let_go }
    }

    /// Its process lives on in another conversation.
    pub(crate) fn note_let_go(&mut self) {
        self.has_let_go = true;
    }

    /// A session that was only visited is ours again once its visitor has ended.
    pub(crate) fn end_visit(&mut self, origin: Origin) {
        self.is_only_watched = origin == Origin::Found;
    }
}

impl Run {
    pub(crate) fn is_only_watched(&self) -> bool {
        self.adoption.is_only_watched
    }

    pub(crate) fn has_let_go(&self) -> bool {
        self.adoption.has_let_go
    }
}
