//! The sessions and the inbox, read once for each commit however many clients ask.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, PoisonError};

use dogwatch_api as api;
use dogwatch_core::{Jobs, RemoteMessage, Session};
use dogwatch_remote::roster::Scope;
use dogwatch_store::{Notification, Reader};

use super::Api;
use crate::inbox;
use crate::outage::Outage;
use crate::problem::Problem;

#[derive(Default)]
pub struct Snapshot {
    /// The database's version, and the outage with any stops that the database lacks.
    as_of: (i64, Option<Arc<Outage>>),
    pub sessions: Vec<Session>,
    newer_sessions: Vec<api::InboxItem>,
    notifications: Vec<Notification>,
    /// The open ones.
    pub remote_messages: Vec<RemoteMessage>,
    pub instance: String,
    views: OnceLock<Vec<Arc<api::Session>>>,
    inbox: OnceLock<Vec<api::InboxItem>>,
}

impl Snapshot {
    /// In the order of `sessions`.
    pub fn views(&self, api: &Api) -> &[Arc<api::Session>] {
        self.views.get_or_init(|| self.sessions.iter().map(|session| Arc::new(api.view(session))).collect())
    }

    fn items_of_jobs(&self, api: &Api, jobs: &Jobs) -> Vec<api::InboxItem> {
        let (config, mut of_sessions) = (LazyCell::new(|| api.config()), BTreeMap::<_, Vec<_>>::new());
        for (job, session) in self.sessions.iter().filter_map(|session| Some((session.options.job?, session)))
        {
            of_sessions.entry(job).or_default().extend(inbox::items(session, &config));
        }
        let unreadable = jobs.unreadable.iter().map(|why| inbox::unreadable_batch(why, api.started_at));
        crate::jobs::inbox::items(jobs, of_sessions).into_iter().chain(unreadable).collect()
    }

    /// Without what concerns jobs.
    fn inbox(&self, api: &Api) -> &[api::InboxItem] {
        self.inbox.get_or_init(|| {
            let config = api.config();
            let notifications = self.notifications.iter().cloned().map(inbox::notification);
            let of_sessions = self.sessions.iter().filter(|session| session.options.job.is_none());
            let of_sessions = of_sessions.flat_map(|session| inbox::items(session, &config));
            let remote_messages =
                self.remote_messages.iter().filter(|remote| remote.needs_person()).map(inbox::remote);
            let outage = self.as_of.1.as_deref().map(inbox::outage);
            of_sessions
                .chain(notifications)
                .chain(remote_messages)
                .chain(outage)
                .chain(self.newer_sessions.clone())
                .collect()
        })
    }
}

impl Api {
    /// The oldest first, and ready jobs last, since nothing stands still for them.
    pub(super) fn inbox(&self, snapshot: &Snapshot, jobs: &Jobs, scope: &Scope) -> Vec<api::InboxItem> {
        let roster = self.roster();
        let mut items = if scope.has_local() {
            [snapshot.inbox(self), &snapshot.items_of_jobs(self, jobs)].concat()
        } else {
            Vec::new()
        };
        items.extend(roster.collect(scope, |peer| Vec::from_iter(peer.items())));
        let absences = roster.incidents(scope).into_iter();
        items.extend(
            absences.filter_map(|(incident, host)| inbox::host(incident, &host, roster.is_own(&host))),
        );
        items.sort_by_key(|item| (item.kind == api::InboxKind::JobReady, item.since));
        items
    }

    pub(super) fn snapshot(&self) -> Result<Arc<Snapshot>, Problem> {
        self.read_any(|reader| reader.map_or(Ok(Arc::default()), |reader| self.snapshot_in(reader)))
    }

    pub(super) fn snapshot_in(&self, reader: &Reader) -> Result<Arc<Snapshot>, Problem> {
        let as_of = (reader.version()?, self.outage());
        let mut kept = self.snapshot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(snapshot) = kept.as_ref().filter(|snapshot| snapshot.as_of == as_of) {
            return Ok(snapshot.clone());
        }
        let ((sessions, newer), notifications) = (reader.all_sessions()?, reader.notifications()?);
        let newer_sessions = newer
            .iter()
            .map(|session| Ok(inbox::newer_session(session, reader.last_change(&session.id)?)))
            .collect::<Result<_, Problem>>()?;
        let sessions = sessions.into_iter().map(|stored| self.newest(stored)).collect();
        let (remote_messages, instance) = (reader.open_remote_messages()?, reader.instance()?);
        Ok(kept
            .insert(Arc::new(Snapshot {
                as_of,
                sessions,
                newer_sessions,
                notifications,
                remote_messages,
                instance,
                ..Snapshot::default()
            }))
            .clone())
    }
}
