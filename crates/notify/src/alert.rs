//! What one notification says. As JSON it is what a webhook and a command get, so fields are only added.

use dogwatch_config::Notifier;
use dogwatch_core::{IncidentDetail, IncidentKind, Need, Reason, RequestId, SessionId};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::text::{fitted, visible};

const LONGEST_TITLE: usize = 400;
const LONGEST_DETAIL: usize = 1200;
const LONGEST_FIELD: usize = 300;
const LONGEST_LINE: usize = 140;
const MOST_LINES: usize = 10;
const MOST_ITEMS: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    pub title: String,
    pub(super) text: String,
    pub(super) link: Option<String>,
    host: String,
    /// Of incidents, those left out of the list too. A test has none.
    count: usize,
    incidents: Vec<Item>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    /// The same in every try, so that a receiver can drop a repeat.
    id: String,
    kind: IncidentKind,
    reason: Option<Reason>,
    session: String,
    session_id: Option<SessionId>,
    title: String,
    detail: String,
    directory: Option<String>,
    justification: Option<String>,
    /// In the order of their numbers.
    options: Vec<String>,
    next: Option<String>,
    request: Option<RequestId>,
    since: Timestamp,
    until: Option<Timestamp>,
    #[serde(skip)]
    jobs: Vec<String>,
}

impl Item {
    pub fn new(
        id: String,
        name: &str,
        session_id: Option<SessionId>,
        news: &IncidentDetail,
        next: Option<String>,
    ) -> Self {
        let ask = news.ask.as_ref();
        let line = |text: &String| fitted(&text.replace('\n', " "), LONGEST_FIELD, visible);
        let question = ask.filter(|ask| ask.need == Need::Question);
        Self {
            directory: ask.and_then(|ask| ask.directory.as_ref()).map(line),
            justification: ask.and_then(|ask| ask.justification.as_ref()).map(line),
            options: question.iter().flat_map(|ask| &ask.options).take(MOST_LINES).map(line).collect(),
            id,
            kind: news.kind,
            reason: news.reason,
            session: name.to_owned(),
            session_id,
            title: fitted(&format!("{name} {}", news.headline), LONGEST_TITLE, visible),
            detail: fitted(news.detail.trim(), LONGEST_DETAIL, visible),
            next,
            request: news.request.clone(),
            since: news.since,
            until: news.until,
            jobs: news.jobs.clone(),
        }
    }

    /// The dashboard's page for it, if it has one.
    fn page(&self) -> Option<String> {
        match &self.jobs[..] {
            [] => self.session_id.as_ref().map(|id| format!("#/session/{id}")),
            [job] => Some(format!("#/job/{job}")),
            _ => Some("#/jobs".to_owned()),
        }
    }

    fn can_wait(&self) -> bool {
        matches!(self.kind, IncidentKind::Finished | IncidentKind::Limit)
    }

    fn in_full(&self) -> String {
        let local = |until: Timestamp| {
            until.to_zoned_datetime(TimeZone::system()).strftime("It resets %a %H:%M %Z.").to_string()
        };
        let next = self.next.as_ref().map(|next| format!("Next: {next}"));
        let detail = Some(self.detail.clone()).filter(|detail| !detail.is_empty());
        // The directory comes first, since a service cuts a long text at its end.
        let directory = self.directory.as_ref().map(|directory| format!("In {directory}:"));
        let why = self.justification.as_ref().map(|why| format!("Why: {why}"));
        let options = self.options.iter().zip(1..).map(|(label, number)| Some(format!("{number}. {label}")));
        let parts = [directory, detail, why].into_iter().chain(options).chain([self.until.map(local), next]);
        let parts: Vec<String> = parts.flatten().collect();
        if parts.is_empty() { self.title.clone() } else { parts.join("\n") }
    }

    /// On one line, so that an agent's text can't pass for another session's entry.
    fn in_brief(&self) -> String {
        let place = self.directory.as_ref().map(|directory| format!(" in {directory}")).unwrap_or_default();
        let line = format!(
            "{}{place}: {}",
            self.title,
            self.detail.split_whitespace().collect::<Vec<_>>().join(" ")
        );
        fitted(line.trim_end_matches(": "), LONGEST_LINE, visible)
    }
}

impl Alert {
    pub fn of(mut incidents: Vec<Item>, notifier: &Notifier, host: String) -> Self {
        incidents.sort_by_key(|item| (item.can_wait(), item.since));
        let count = incidents.len();
        let (title, text) = match &incidents[..] {
            [only] => (only.title.clone(), only.in_full()),
            several => {
                let rest = (count > MOST_LINES).then(|| format!("and {} more", count - MOST_LINES));
                let lines: Vec<String> =
                    several.iter().take(MOST_LINES).map(Item::in_brief).chain(rest).collect();
                (format!("{count} updates from your agents"), lines.join("\n"))
            }
        };
        let first = incidents.first().and_then(Item::page);
        let is_shared = incidents.iter().all(|item| item.page() == first);
        let page = first.filter(|_| is_shared).unwrap_or_default();
        let link = notifier.link.as_ref().map(|link| format!("{}/{page}", link.0));
        incidents.truncate(MOST_ITEMS);
        Self { title, text, link, host, count, incidents }
    }

    pub fn test(notifier: &Notifier, host: String) -> Self {
        let empty = Self::of(Vec::new(), notifier, host);
        Self {
            title: "dogwatch test".to_owned(),
            text: format!("Notifications from {} arrive here.", empty.host),
            ..empty
        }
    }

    pub(super) fn is_urgent(&self) -> bool {
        !self.incidents.iter().all(Item::can_wait)
    }
}
