//! A time in which the daemon can't save, and how that is put to a person.

use std::collections::BTreeMap;
use std::sync::Arc;

use dogwatch_api::NOTHING_DONE;
use dogwatch_core::{Incident, IncidentDetail, IncidentKind, Session, SessionId};
use jiff::Timestamp;

/// A time in which some session's steps can't be saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub since: Timestamp,
    pub error: String,
    /// As they are after their stop, which the database doesn't know of yet.
    pub stopped: BTreeMap<SessionId, Arc<Session>>,
}

impl Outage {
    pub fn detail(&self) -> String {
        format!(
            "dogwatch {}. Agents run on, but may be losing their own history. Until it can save again, it sends no \
             message and resumes no session, and the states that it shows are old.",
            self.error.replace(NOTHING_DONE, "")
        )
    }

    pub fn suggested_action() -> String {
        "free some space, and dogwatch catches up by itself; `dogwatch stop NAME` still works, and `dogwatch doctor` \
         checks the disk"
            .to_owned()
    }

    pub fn incident(&self) -> Incident {
        let news = IncidentDetail::new(
            IncidentKind::Stuck,
            "can't save, and holds all work",
            self.detail(),
            self.since,
        );
        Incident { key: format!("outage/{}", self.since), news: Some(news) }
    }
}
