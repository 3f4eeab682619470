//! The sessions and the inbox, read once for each commit however many clients ask.

use std::sync::{Arc, OnceLock, PoisonError};

use dogwatch_api as api;
use dogwatch_core::Session;
use dogwatch_store::{Notification, Reader};

use super::Api;
use crate::inbox;
use crate::problem::Problem;

#[derive(Default)]
pub struct Board {
    /// The database's version, and whether views are stale.
    as_of: (i64, bool),
    pub sessions: Vec<Session>,
    notifications: Vec<Notification>,
    views: OnceLock<Vec<api::Session>>,
    inbox: OnceLock<Vec<api::InboxItem>>,
}

impl Board {
    /// In the order of `sessions`.
    pub fn views(&self, api: &Api) -> &[api::Session] {
        self.views.get_or_init(|| self.sessions.iter().map(|session| api.view(session)).collect())
    }

    pub fn inbox(&self, api: &Api) -> &[api::InboxItem] {
        self.inbox.get_or_init(|| {
            let config = api.config();
            let notifications = self.notifications.iter().cloned().map(inbox::notification);
            let of_sessions = self.sessions.iter().flat_map(|session| inbox::items(session, &config));
            let mut items: Vec<api::InboxItem> = of_sessions.chain(notifications).collect();
            items.sort_by_key(|item| item.since);
            items
        })
    }
}

impl Api {
    pub(super) fn board(&self) -> Result<Arc<Board>, Problem> {
        self.read_any(|reader| reader.map_or(Ok(Arc::default()), |reader| self.board_in(reader)))
    }

    pub(super) fn board_in(&self, reader: &Reader) -> Result<Arc<Board>, Problem> {
        let as_of = (reader.version()?, self.is_stale());
        let mut kept = self.board.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(board) = kept.as_ref().filter(|board| board.as_of == as_of) {
            return Ok(board.clone());
        }
        let (sessions, notifications) = (reader.sessions()?, reader.notifications()?);
        Ok(kept.insert(Arc::new(Board { as_of, sessions, notifications, ..Board::default() })).clone())
    }
}
