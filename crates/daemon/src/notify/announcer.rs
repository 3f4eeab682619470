//! Keeping the notifiers' outboxes in step with the incidents. The sending itself is done off this thread.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use dogwatch_config::web_service::with_default_link;
use dogwatch_config::{Config, Notifier, Paths, TO_COME_BACK};
use dogwatch_core::{Event, Incident, IncidentDetail, IncidentKind, Jobs, Session, SessionId};
use dogwatch_notify::{Alert, Item, Open, Outbox, Plan, Undelivered};
use dogwatch_store::{Notification, Reader, Store};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use uuid::Uuid;

use crate::outage::Outage;
use crate::report::ReportSender;
use crate::runner::supervised::Supervised;

/// Outboxes go by calendar times, and a wait doesn't notice the clock being set or the host asleep.
const MAX_WAIT: Duration = Duration::from_mins(1);

pub struct Announcer {
    /// The incidents of each session that has any, as last committed.
    incidents: BTreeMap<SessionId, Vec<Incident>>,
    /// Agents' notes, each with its sender.
    notes: Vec<(Incident, String)>,
    /// The incidents of other hosts and of messages to them, each with its subject.
    remote: Vec<(Incident, String)>,
    /// The batches that are over, each with its subject.
    batches: Vec<(Incident, String)>,
    /// The incident that nothing can be saved, with its subject.
    outage: Option<(Incident, String)>,
    channels: Vec<Channel>,
    /// The outboxes as they were last saved, by label.
    saved: BTreeMap<String, String>,
    has_changed: bool,
    review_at: Option<Timestamp>,
    runtime: tokio::runtime::Handle,
    reports: ReportSender<Attempt>,
}

/// How one try to send a notification went.
pub struct Attempt {
    channel: Uuid,
    keys: Vec<String>,
    title: String,
    failure: Option<Undelivered>,
}

struct Channel {
    /// Identifies it, since its label can change while a notification is being sent.
    id: Uuid,
    label: String,
    notifier: Notifier,
    outbox: Outbox,
    is_sending: bool,
    removed_at: Option<Instant>,
}

impl Channel {
    fn new(label: String, notifier: &Notifier, outbox: Outbox) -> Self {
        Self {
            id: Uuid::new_v4(),
            label,
            notifier: notifier.clone(),
            outbox,
            is_sending: false,
            removed_at: None,
        }
    }
}

impl Announcer {
    pub fn new(reports: ReportSender<Attempt>) -> Self {
        Self {
            incidents: BTreeMap::new(),
            notes: Vec::new(),
            remote: Vec::new(),
            batches: Vec::new(),
            outage: None,
            channels: Vec::new(),
            saved: BTreeMap::new(),
            has_changed: false,
            review_at: None,
            runtime: tokio::runtime::Handle::current(),
            reports,
        }
    }

    pub fn note_session(&mut self, session: &Session, now: Timestamp) {
        match session.incidents(now) {
            none if none.is_empty() => self.forget(&session.id),
            some if self.incidents.get(&session.id) == Some(&some) => {}
            some => {
                self.incidents.insert(session.id.clone(), some);
                self.has_changed = true;
            }
        }
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.has_changed |= self.incidents.remove(id).is_some();
    }

    pub fn note_outage(&mut self, incident: Option<Incident>) {
        let outage = incident.map(|incident| (incident, "dogwatch".to_owned()));
        self.has_changed |= self.outage != outage;
        self.outage = outage;
    }

    /// Replaces the incidents of other hosts and of messages to them.
    pub fn note_remote(&mut self, incidents: Vec<(Incident, String)>) {
        self.has_changed |= self.remote != incidents;
        self.remote = incidents;
    }

    pub fn note_jobs(&mut self, jobs: &Jobs) {
        let incidents = jobs.incidents();
        self.has_changed |= self.batches != incidents;
        self.batches = incidents;
    }

    fn without_a_session(&self) -> impl Iterator<Item = &(Incident, String)> {
        self.notes.iter().chain(&self.remote).chain(&self.batches).chain(&self.outage)
    }

    fn open(&self) -> Open<'_> {
        let mut open = Open::new();
        for Incident { key, news } in
            self.incidents.values().flatten().chain(self.without_a_session().map(|(it, _)| it))
        {
            let kind = open.entry(key).or_default();
            *kind = kind.or(news.as_ref().map(|news| news.kind));
        }
        open
    }

    /// They were saved under the labels of the `earlier` config. The open incidents must have been noted.
    pub fn load_outboxes(&mut self, store: &Reader, earlier: &Config) {
        let saved = store.outboxes().unwrap_or_else(|error| {
            tracing::error!(%error, "can't read what the notifiers are owed");
            BTreeMap::new()
        });
        let open = self.open();
        let channels = earlier.notify.labelled().map(|(label, notifier)| {
            let stored = saved.get(&label).and_then(|json| Outbox::from_json(json));
            Channel::new(label, notifier, stored.unwrap_or_else(|| Outbox::after(&open)))
        });
        (self.channels, self.saved) = (channels.collect(), saved);
    }

    pub fn read_notes(&mut self, store: &Reader) {
        let as_incident = |Notification { id, at, sender, text }| {
            (
                Incident {
                    key: id,
                    news: Some(IncidentDetail::new(IncidentKind::Note, "has a note for you", text, at)),
                },
                sender,
            )
        };
        match store.notifications() {
            Ok(notes) => self.notes = notes.into_iter().map(as_incident).collect(),
            Err(error) => tracing::error!(%error, "can't read the agents' notes"),
        }
        self.has_changed = true;
    }

    /// Takes a new config's notifiers. Each keeps the outbox of an old one with the same settings, or else the same
    /// destination, or else the same label, so that a corrected URL gets what was pending.
    pub fn configure(&mut self, config: &Config) {
        let mut old = std::mem::take(&mut self.channels);
        old.retain(|channel| channel.removed_at.is_none_or(|at| at.elapsed() < TO_COME_BACK));
        let matchers: [fn(&Channel, &str, &Notifier) -> bool; 3] = [
            |old, _, new| old.notifier == *new,
            |old, _, new| old.notifier.has_destination_of(new),
            |old, label, _| old.label == label,
        ];
        let mut wanted: Vec<_> = config.notify.labelled().map(|(label, new)| (label, new, None)).collect();
        for is_match in matchers {
            for (label, new, inherited) in wanted.iter_mut().filter(|(_, _, inherited)| inherited.is_none()) {
                *inherited =
                    old.iter().position(|old| is_match(old, label, new)).map(|place| old.remove(place));
            }
        }
        let mut channels = Vec::new();
        for (label, notifier, inherited) in wanted {
            let mut channel = inherited
                .unwrap_or_else(|| Channel::new(label.clone(), notifier, Outbox::after(&self.open())));
            if channel.notifier != *notifier {
                channel.outbox.forget_failures();
            }
            channels.push(Channel { label, notifier: notifier.clone(), removed_at: None, ..channel });
        }
        let now = Instant::now();
        channels
            .extend(old.into_iter().map(|old| Channel { removed_at: old.removed_at.or(Some(now)), ..old }));
        (self.channels, self.has_changed) = (channels, true);
    }

    /// Starts sending what is due. Returns the time until more may be, or `None` if nothing is pending.
    pub fn poll<'a>(
        &mut self,
        store: &mut Store,
        sessions: impl Iterator<Item = &'a Supervised> + Clone,
        config: &Config,
        paths: &Paths,
    ) -> Option<Duration> {
        let now = Timestamp::now();
        // Only a clock that was set back puts a review further off than the longest wait.
        let is_due = self.review_at.is_some_and(|at| at <= now || at > now + MAX_WAIT);
        if std::mem::take(&mut self.has_changed) || is_due {
            let due = self.review_outboxes(now);
            self.save_outboxes(store, None);
            for (place, owed) in due {
                let items = owed.iter().filter_map(|(key, &since)| self.item(key, since, sessions.clone()));
                let notifier = with_default_link(&self.channels[place].notifier, paths);
                let alert = Alert::of(items.collect(), &notifier, config.fleet.shown_name());
                self.start_sending(place, alert, owed.into_keys().collect());
            }
        }
        Some(self.review_at?.duration_since(now).unsigned_abs())
    }

    /// Returns the places of the channels that are due, each with what it is owed.
    fn review_outboxes(&mut self, now: Timestamp) -> Vec<(usize, BTreeMap<String, Timestamp>)> {
        let mut channels = std::mem::take(&mut self.channels);
        let (open, mut times, mut due) = (self.open(), Vec::new(), Vec::new());
        for (place, channel) in channels.iter_mut().enumerate().filter(|(_, it)| it.removed_at.is_none()) {
            channel.outbox.review(&open, &channel.notifier, now);
            match channel.outbox.plan(&open, &channel.notifier, &now.to_zoned_datetime(TimeZone::system())) {
                _ if channel.is_sending => {}
                Plan::Rest => {}
                Plan::Wait(at) => times.push(at.min(now + MAX_WAIT)),
                Plan::Send(owed) => due.push((place, owed)),
            }
        }
        (self.channels, self.review_at) = (channels, times.into_iter().min());
        due
    }

    fn start_sending(&mut self, place: usize, alert: Alert, keys: Vec<String>) {
        let channel = &mut self.channels[place];
        channel.is_sending = true;
        let (channel, notifier, reports) = (channel.id, channel.notifier.clone(), self.reports.clone());
        self.runtime.spawn(async move {
            let failure = dogwatch_notify::send(&notifier, &alert).await.err();
            reports.send(Attempt { channel, keys, title: alert.title, failure });
        });
    }

    fn item<'a>(
        &self,
        key: &str,
        owed_since: Timestamp,
        mut sessions: impl Iterator<Item = &'a Supervised>,
    ) -> Option<Item> {
        let id = Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{key}@{owed_since}").as_bytes()).to_string();
        if let Some((note, sender)) = self.without_a_session().find(|(note, _)| note.key == key) {
            if self.outage.as_ref().is_some_and(|(outage, _)| outage.key == key) {
                return Some(Item::new(
                    id,
                    sender,
                    None,
                    note.news.as_ref()?,
                    Some(Outage::suggested_action()),
                ));
            }
            let session = sessions.find(|it| it.session.name == *sender).map(|it| it.session.id.clone());
            let news = note.news.as_ref()?;
            return Some(Item::new(id, sender, session, news, news.advice.as_ref().map(ToString::to_string)));
        }
        let told = self.incidents.iter().filter_map(|(session, incidents)| {
            Some((session, incidents.iter().find(|incident| incident.key == key)?.news.as_ref()?))
        });
        let (session, news) = told.min_by_key(|(_, news)| news.since)?;
        let supervised = sessions.find(|it| it.session.id == *session)?;
        let next = crate::inbox::suggested_action(&supervised.session, news, &supervised.policy);
        Some(Item::new(id, &supervised.session.name, Some(session.clone()), news, next))
    }

    pub fn note_attempt(
        &mut self,
        Attempt { channel: id, keys, title, failure }: Attempt,
        store: &mut Store,
    ) {
        let Some(channel) = self.channels.iter_mut().find(|channel| channel.id == id) else {
            return;
        };
        channel.is_sending = false;
        let retry_at = channel.outbox.note_try(&keys, failure.as_ref(), Timestamp::now());
        let (notifier, error) = (channel.label.clone(), failure.map(|failure| failure.cause));
        let has_failed = error.is_some();
        let event = Event::Notified { notifier, title, error, retry_at };
        if has_failed {
            tracing::error!("{event}");
        }
        self.save_outboxes(store, Some(event));
        self.has_changed = true;
    }

    /// If saving fails, notifying goes on from memory.
    fn save_outboxes(&mut self, store: &mut Store, event: Option<Event>) {
        let current = self.channels.iter().filter(|channel| channel.removed_at.is_none());
        let as_row =
            |channel: &Channel| Some((channel.label.clone(), serde_json::to_string(&channel.outbox).ok()?));
        let outboxes = current.filter_map(as_row).collect();
        if outboxes == self.saved && event.is_none() {
            return;
        }
        match store.save_outboxes(&outboxes, event.as_ref(), Timestamp::now()) {
            Ok(()) => self.saved = outboxes,
            Err(error) => tracing::error!(%error, "can't save what the notifiers are owed"),
        }
    }
}
